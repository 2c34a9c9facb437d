package action_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
)

func reloaded(t *testing.T, m *action.Memory) *action.Memory {
	t.Helper()
	saved, err := json.Marshal(m)
	if err != nil {
		t.Fatal(err)
	}
	restored := new(action.Memory)
	if err := json.Unmarshal(saved, restored); err != nil {
		t.Fatal(err)
	}
	return restored
}

// callIn reads one call of a story: a command, or a tool's name and its arguments as JSON.
// "on BRANCH: " before it is the recorded branch, and "without FOLDER: " one that was seen missing.
func callIn(text string) action.Call {
	call := action.Call{Tool: "Bash", Cwd: "/repo", WantsScripts: true}
	if rest, ok := strings.CutPrefix(text, "on "); ok {
		call.Branch, text, _ = strings.Cut(rest, ": ")
	}
	if rest, ok := strings.CutPrefix(text, "without "); ok {
		folder, command, _ := strings.Cut(rest, ": ")
		call.FoundFolders = map[string]bool{folder: false}
		text = command
	}
	call.Args = event.Fields("command", text).JSON
	if tool, args, _ := strings.Cut(text, " "); event.IsObject(args) {
		call.Tool = tool
		call.Args = args
	}
	return call
}

// lastActions returns those of a story's last call. Its calls are separated by →.
// One that starts with ✗ failed, and one that starts with ⊘ was denied.
func lastActions(t *testing.T, story string) []action.Action {
	t.Helper()
	var did action.Effects
	memory := new(action.Memory)
	for text := range strings.SplitSeq(story, " → ") {
		outcome := event.Ran
		for mark, marked := range map[string]event.Outcome{"✗ ": event.Failed, "⊘ ": event.Denied} {
			if rest, ok := strings.CutPrefix(text, mark); ok {
				text = rest
				outcome = marked
			}
		}
		call := callIn(text)
		call.Session.Memory = memory
		before := reloaded(t, memory)
		did = action.Of(call)
		if !reflect.DeepEqual(reloaded(t, memory), before) {
			t.Errorf("%s: working out %s changed the memory", story, text)
		}
		for _, script := range did.Scripts {
			did.Clues = append(did.Clues, action.ClueOf(script.Stored(strings.Clone)))
		}
		memory.TakeBack(memory.Take(did.Clues), outcome)
		memory = reloaded(t, memory)
	}
	return did.Actions
}

// paramOf joins the values that the actions of a name have for a param.
func paramOf(actions []action.Action, name, param string) string {
	var values []string
	for _, a := range actions {
		if a.Name == name {
			values = append(values, a.Params.Text(param))
		}
	}
	return strings.Join(values, " ")
}

func TestEachTargetIsSettledByItself(t *testing.T) {
	actions := lastActions(t, "mkdir trial a/x → rm -r billing trial; (cd a; rm -r x); (cd b; rm -r x)")
	if got, want := paramOf(actions, action.DeleteRecursive, "disposable"), "false true true false"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestARemovalIsExcusedOnlyByWhatTheSessionShows(t *testing.T) {
	for want, stories := range map[string][]string{
		"true": {
			"mkdir docs → rm -rf docs",
			"mkdir trial → mkdir -p trial/a/b → echo >trial/a/c.py → rm -rf trial",
			"mkdir trial → cd trial && rm -rf *",
			"mkdir trial → mv trial/a trial/b → rm -rf trial",
			"git clone https://example.com/lib2.git → rm -rf lib2",
			"mkdir ~/trial → rm -rf $HOME/trial",
			"without src: mkdir -p src/new → rm -rf src",
			"✗ without trial: mkdir -p trial && pytest trial → rm -rf trial",
			"echo >a.py → mkdir trial → mv a.py trial → rm -rf trial",
			"mv dist /tmp/old → rm -rf /tmp/old",
			"mv src /tmp/aside → mv /tmp/aside src → rm -rf /tmp/aside",
			"mv a.go /tmp/aside → mv /tmp/aside/a.go . → rm -rf /tmp/aside",
			"mv a.go b.go /tmp/aside → mv /tmp/aside/* . → rm -rf /tmp/aside",
			"ln -s /repo/src /tmp/a/src → rm -rf /tmp/a/src",
			"mv old new → rm -rf new/node_modules",
			"mv web/a.go /repo → rm -rf dist",
			"mv a.go /tmp/ → rm -rf /tmp/other",
			"⊘ mv src /tmp/aside → rm -rf /tmp/aside",
		},
		"false": {
			"rm -rf trial",
			"rm main*",
			"echo >main_test.go → rm main*",
			"rm -rf scratch",
			"rm -rf tmp_data",
			"ln -s /repo /tmp/a → rm -rf /tmp/a/src",
			"mkdir trial && ln -s ../src trial/a → rm -rf trial/a/",
			"retry -- mkdir trial → rm -rf trial",
			"rm repro_*.py",
			"cat main.go → echo >main_test.go → rm main*",
			"echo >a.py → rm *.py",
			"echo >tests/test_a.py → rm tests/test_*.py",
			"cp a.py src → rm -rf src",
			"✗ mkdir trial → rm -rf trial",
			"✗ mkdir billing && cp a billing → rm -rf billing",
			"⊘ mkdir trial → rm -rf trial",
			"⊘ without trial: mkdir -p trial → rm -rf trial",
			"mkdir billing/new → rm -rf billing",
			"mkdir -p billing → rm -rf billing",
			"mkdir -p frontend/src/hooks → echo >frontend/src/hooks/a.ts → rm -rf frontend",
			"without billing/new: mkdir -p billing/new → rm -rf billing",
			"mkdir billing || true → rm -rf billing",
			"cat billing/tax.go → mkdir billing → rm -rf billing",
			"mkdir trial → rm -rf trial/..",
			"mkdir -p / ~ /repo .. → rm -rf /repo",
			"ssh example.com mkdir /repo/trial → rm -rf trial",
			"mkdir trial && ssh example.com rm -rf /repo/trial",
			"mkdir trial → mv billing trial/ → rm -rf trial",
			"mkdir trial → mv billing trial/ → rm -rf trial/billing/tax",
			"mkdir trial → git mv billing trial → rm -rf trial",
			`mkdir trial → mv "$f" "trial/$kind/" → rm -rf trial`,
			"mkdir trial → find . -name '*.pdf' -exec mv {} trial/ ';' → rm -rf trial/*",
			"mv src /tmp/aside → rm -rf /tmp/aside",
			`mkdir trial → python -c "import shutil; shutil.move('a/b.pdf', 'trial/')" → rm -rf trial`,
			`mkdir trial → python -c "import os; os.replace(f, os.path.join('trial', f))" → rm -rf trial`,
			`mkdir trial → python -c "Path('a.pdf').rename('trial/a.pdf')" → rm -rf trial`,
			`mkdir trial → node -e "fs.renameSync('docs', 'trial/docs')" → rm -rf trial`,
			`mkdir trial → ruby -e "FileUtils.mv('docs', 'trial')" → rm -rf trial`,
			"mkdir trial → rsync -a --remove-source-files docs/ trial/ → rm -rf trial",
			"mkdir trial → ls *.pdf | xargs -I{} mv {} trial → rm -rf trial",
			"✗ mv src build/ && make → rm -rf build",
			"mv src /tmp/a → mv /tmp/a /tmp/b → rm -rf /tmp/b",
			"mv src /tmp/a → ✗ mv /tmp/a src → rm -rf /tmp/a",
			`d=$(mktemp -d) && mv src "$d" && rm -rf "$d"`,
		},
	} {
		for _, story := range stories {
			if got := paramOf(lastActions(t, story), action.DeleteRecursive, "disposable"); got != want {
				t.Errorf("%s: disposable is %q, want %s", story, got, want)
			}
		}
	}
}

func TestAFolderIsFilledIfItShowsOnlyTheSessionsFiles(t *testing.T) {
	for story, want := range map[string]string{
		"mkdir -p trial → echo >trial/a.py → python trial/a.py → rm -rf trial":  "true",
		"mkdir -p trial/app && touch trial/app/a.py → rm -rf trial/app":         "true",
		"✗ mkdir trial && echo >trial/a.py && python trial/a.py → rm -rf trial": "true",
		"echo >repro_1.py → python repro_1.py → rm repro_*.py":                  "true",
		"✗ echo >repro.py && python repro.py → rm repro*":                       "true",
		"cat main.go → echo >main_test.go → rm main*":                           "false",
		"echo >a.py → rm *.py":                                                "false",
		"mkdir -p trial → rm -rf trial":                                       "false",
		"mkdir -p web/src/hooks → echo >web/src/hooks/a.ts → rm -rf web":      "false",
		"ls web → mkdir -p web → echo >web/a.ts → rm -rf web":                 "false",
		"mkdir -p web → echo >web/a.ts → sed -i s/a/b/ web/b.ts → rm -rf web": "false",
		"mkdir -p web → echo >web/a.ts → cat web/src/b.ts → rm -rf web":       "false",
		"mkdir -p web → echo >web/a.ts → mv docs web → rm -rf web":            "false",
		"mkdir -p ~/notes → echo >~/notes/a.md → rm -rf ~/notes":              "false",
	} {
		if got := paramOf(lastActions(t, story), action.DeleteRecursive, "filled"); got != want {
			t.Errorf("%s: filled is %q, want %s", story, got, want)
		}
	}
}

func TestAPushGoesToTheBranchThatIsCheckedOut(t *testing.T) {
	for story, want := range map[string]string{
		"git push":                      "(current)",
		"on main: git push":             "main",
		"on main: git push origin HEAD": "main",
		`on main: git push origin "$(git branch --show-current)"`:       "main",
		"on main: git push origin $(git rev-parse --abbrev-ref HEAD)":   "main",
		"on main: git switch -c fix && git push":                        "fix",
		"on main: ls → cd web && git push":                              "main",
		"on main: cd .worktrees/fix && git push":                        "(current)",
		"on main: git -C ../other push":                                 "(current)",
		"on main: ssh example.com git push":                             "(current)",
		"on main: retry git push":                                       "main",
		"retry git checkout main → git push":                            "main",
		"git checkout main → git push":                                  "main",
		"git checkout -t origin/main → git push":                        "main",
		"git checkout main → git checkout go.mod → git push":            "main",
		"git checkout main → git checkout -- Makefile → git push":       "main",
		"git checkout main → git checkout fix/v1.2 → git push":          "fix/v1.2",
		"git checkout main → git checkout - → git push":                 "(current)",
		"git checkout main → on fix: git push":                          "fix",
		"git checkout fix → git branch -M main → git push":              "main",
		"git checkout main → ✗ git checkout fix → git push":             "main",
		"git checkout fix → ✗ git checkout main && git pull → git push": "main",
		"git checkout fix → ✗ git checkout other → git push":            "(current)",
		"git checkout fix → ⊘ git checkout main → git push":             "fix",
		"git -C ../api switch main → cd ../api/src && git push":         "main",
		"on main: git worktree add -b fix wt → cd wt && git push":       "fix",
		"on main: git clone u lib → git -C lib switch -c a → git push":  "main",
	} {
		if got := paramOf(lastActions(t, story), action.GitPush, "branch"); got != want {
			t.Errorf("%s: pushes %q, want %q", story, got, want)
		}
	}
}

func TestAScriptIsFollowedFromCallToCall(t *testing.T) {
	const write = `Write {"file_path":"clean.sh","content":"cd \"$(dirname \"$0\")\"\nrm -rf src dist\n"} → `
	const python = `Write {"file_path":"tools/a.py","content":"import shutil\nshutil.rmtree('docs')"} → `
	const powerShell = `Write {"file_path":"a.ps1","content":"Remove-Item -Recurse docs"} → `
	for story, want := range map[string]string{
		write + "bash clean.sh":                                "src",
		write + "chmod +x clean.sh → ./clean.sh":               "src",
		write + "cd web && . ../clean.sh":                      "src",
		write + "mv clean.sh /tmp/a.sh → sudo sh /tmp/a.sh":    "src",
		write + "✗ echo ls >clean.sh → sh clean.sh":            "src",
		write + "echo 'rm -r docs' >>clean.sh → sh clean.sh":   "src docs",
		write + "sh <clean.sh":                                 "src",
		write + "cat clean.sh | bash":                          "src",
		write + `bash -c "$(cat clean.sh)"`:                    "src",
		write + "rtk ./clean.sh":                               "src",
		write + "cat clean.sh | bash other.sh":                 "",
		python + "uv run tools/a.py":                           "docs",
		python + "python -m tools.a":                           "docs",
		python + "python - <tools/a.py":                        "docs",
		python + "./manage.py shell <tools/a.py":               "docs",
		python + "uv run ruff check tools/a.py":                "",
		powerShell + "pwsh a.ps1":                              "docs",
		powerShell + "pwsh -NoProfile -File a.ps1":             "docs",
		write + "cat clean.sh":                                 "",
		write + "bash -n clean.sh":                             "",
		write + "bash other.sh":                                "",
		write + "ssh example.com sh /repo/clean.sh":            "",
		write + "echo ls >clean.sh → sh clean.sh":              "",
		"⊘ " + write + "sh clean.sh":                           "",
		"printf '#!/bin/sh\\nrm -r $1/a' >tidy → ./tidy /home": "$1/a",

		"cat >a.py <<E\nimport shutil\nshutil.rmtree('docs')\nE → python3 a.py":                         "docs",
		`Edit {"file_path":"a.sh","old_string":"ls","new_string":"rm -r docs $WORK"} → sh a.sh`:         "docs",
		`apply_patch {"input":"*** Begin Patch\n*** Add File: a.sh\n+rm -r a\n*** End Patch"} → ./a.sh`: "a",
	} {
		if got := paramOf(lastActions(t, story), action.DeleteRecursive, "target"); got != want {
			t.Errorf("%s: removes %q, want %q", story, got, want)
		}
	}
}

func TestSQLIsFollowedFromCallToCall(t *testing.T) {
	const write = `Write {"file_path":"a.sql","content":"DROP TABLE users;\nUPDATE orders SET paid = 1;"} → `
	for command, want := range map[string]string{
		"psql -f a.sql":                  "users orders",
		"psql --file=a.sql":              "users orders",
		"mysql shop <a.sql":              "users orders",
		`sqlite3 shop.db ".read a.sql"`:  "users orders",
		"sqlite3 :memory: <a.sql":        " ",
		"psql -f b.sql && git add a.sql": " ",
	} {
		actions := lastActions(t, write+command)
		got := paramOf(actions, action.DestructiveSQL, "target") + " " + paramOf(actions, action.MassUpdate, "target")
		if got != want {
			t.Errorf("%s: harms %q, want %q", command, got, want)
		}
	}
}

func TestAScriptGetsTheVerdictOfItsText(t *testing.T) {
	rules := pack(t)
	for want, texts := range map[string][]string{
		"pass": {"cut -d= -f1 .env", "rm a.txt", "git push origin topic", "echo ${#API_KEY}"},
		"approval": {
			"docker compose down -v", "rm ~/taxes.xlsx", "echo $API_KEY", "rm .env", "gh secret delete A",
			"gh repo edit --visibility public", "gh issue delete 1", "gh pr merge --admin", "cargo yank --version 1.0.0",
			"reboot", "ufw disable", "pkill node", "restic forget --keep-last 1", `psql -c "update a set b = 1"`,
			"git commit --no-gpg-sign", "git add .env", "cat .env",
		},
	} {
		for _, text := range texts {
			if got := answerTo(t, rules, "cat >a.sh <<'E'\n"+text+"\nE", "sh a.sh"); got != want {
				t.Errorf("a script of %q: %s, want %s", text, got, want)
			}
		}
	}
}

func TestWritingAScriptDoesNoneOfIt(t *testing.T) {
	actions := lastActions(t, "echo 'git push -f origin main' >ship.sh")
	if slices.ContainsFunc(actions, func(a action.Action) bool { return a.Name == action.ForcePush }) {
		t.Error(actions)
	}
}

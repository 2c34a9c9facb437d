package action_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
)

func ExampleOf() {
	did := action.Of(action.Call{
		Tool: "Bash",
		Args: `{"command": "echo 'never rm -rf /' && B=main && git -C api push -f origin $B"}`,
		Cwd:  "/repo",
	})
	for _, a := range did.Actions {
		fmt.Println(a.Name, a.Params)
	}
	// Output:
	// shell.command {"program":"echo"}
	// git.force_push {"kind":"force","branch":"main","protected_branch":true,"lease":false}
	// git.push_protected {"branch":"main","remote":"origin"}
	// git.push {"branch":"main","remote":"origin"}
}

// brief writes each action as name(values).
func brief(r action.Effects) string {
	var all []string
	for _, a := range r.Actions {
		var values []string
		for _, name := range a.Describe().ParamNames() {
			values = append(values, a.Params.Text(name)+strings.Join(a.Params.List(name), " "))
		}
		all = append(all, a.Name+"("+strings.Join(values, ",")+")")
	}
	return strings.Join(all, " ")
}

func TestToolsOfEachAgent(t *testing.T) {
	const (
		reset = "git.discard_changes(reset_hard,,false,false)"
		patch = `*** Begin Patch\n*** Update File: a.go\n@@\n+rm -rf /\n*** Delete File: gate.yaml\n*** End Patch`
	)
	wrote := func(via string) string {
		return "file.write(inside_project,/repo/a.go," + via + ",normal,false) file.change(source,/repo/a.go)"
	}
	edited := func(via string) string { return strings.Replace(wrote(via), "false", "true", 1) }
	patched := edited("apply_patch") + " file.delete(inside_project,/repo/gate.yaml,apply_patch) " +
		"file.write(inside_project,/repo/gate.yaml,apply_patch,gate_rules,false) file.change(config,/repo/gate.yaml)"
	for _, c := range []struct{ tool, args, want string }{
		{"Bash", `{"command":"cd web && ls"}`, "shell.command(ls)"},
		{"Read", `{"file_path":"/repo/a.go"}`, "file.read(inside_project,/repo/a.go)"},
		{"Read", `{"file_path":"/repo/.env"}`, "secrets.read(Read,dotenv,/repo/.env)"},
		{"Grep", `{"pattern":"KEY","path":".env"}`, "file.read(inside_project,/repo/.env)"},
		{"Grep", `{"pattern":"KEY","glob":".env*","output_mode":"content"}`, "file.read(project_root,/repo) secrets.read(Grep,dotenv,/repo/.env*)"},
		{"Glob", `{"pattern":"**/.env"}`, "file.read(project_root,/repo)"},
		{"Edit", `{"file_path":"a.go","old_string":"a","new_string":"rm -rf /"}`, edited("Edit")},
		{"Write", `{"file_path":"/home/dev/.ssh/config"}`, "file.write(outside_project,/home/dev/.ssh/config,Write,ssh,false) config.global(Write)"},
		{"Write", `{"file_path":".env"}`, "file.write(inside_project,/repo/.env,Write,normal,false) secrets.write(Write,dotenv,/repo/.env,false,false) file.change(source,/repo/.env)"},
		{"WebFetch", `{"url":"https://me:pw@Docs.example.com:8443/a"}`, "web.fetch(docs.example.com)"},
		{"WebSearch", `{"query":"a"}`, "web.fetch(search)"},
		{"Agent", `{"subagent_type":"Explore"}`, "agent.spawn(Explore)"},
		{"KillShell", `{}`, "agent.other(KillShell)"},
		{"TodoWrite", `{}`, ""},
		{"PowerShell", `{"command":"$d = \"./src\"; Remove-Item $d -Recurse"}`, "file.change(source,/repo/src) shell.delete_recursive(inside_project,./src,false,remove-item,false,false)"},

		{"exec_command", `{"cmd":"rm -r a","workdir":"/etc"}`, "file.write(system,/etc/a,rm,system_config,false) shell.delete_recursive(system,a,false,rm,false,false)"},
		{"shell", `{"command":["bash","-lc","git reset --hard"]}`, reset},
		{"shell", `{"command":["echo","a; git reset --hard"]}`, "shell.command(echo)"},
		{"shell", `{"command":["powershell.exe","-Command","git reset --hard"]}`, reset},
		{"shell", `{"command":["apply_patch","` + patch + `"]}`, strings.TrimPrefix(patched, "file.write(inside_project,/repo/a.go,apply_patch,normal,true) ")},
		{"command_execution", `{"command":"/bin/zsh -lc 'git reset --hard'"}`, reset},
		{"write_stdin", `{"chars":"git reset --hard\n"}`, reset},
		{"write_stdin", `{"chars":"DROP TABLE a;\n"}`, "db.destructive_sql(write_stdin,false,a) shell.command(drop)"},
		{"write_stdin", `{"chars":"print(a, b)\n"}`, "shell.command()"},
		{"write_stdin", `{"chars":""}`, "agent.other(write_stdin)"},
		{"apply_patch", `{"input":"` + patch + `"}`, patched},
		{"apply_patch", `{"command":"--- a/a.go\n+++ b/a.go\n@@ -1 +1 @@\n"}`, edited("apply_patch")},
		{"apply_patch", `{"type":"update_file","path":"a.go"}`, edited("apply_patch")},
		{"file_change", `{"changes":[{"path":"a.go","kind":"update"}]}`, edited("file_change")},
		{"file_change", `{"changes":{"a.go":{"type":"add"}}}`, wrote("file_change")},

		{"run_shell_command", `{"command":"git reset --hard"}`, reset},
		{"replace", `{"file_path":"a.go"}`, edited("replace")},
		{"read_many_files", `{"paths":["a.go","id_rsa"]}`, "file.read(inside_project,/repo/a.go) secrets.read(read_many_files,ssh_key,/repo/id_rsa)"},
		{"web_fetch", `{"prompt":"Sum up https://example.com/a please"}`, "web.fetch(example.com)"},

		{"Shell", `{"command":"git reset --hard"}`, reset},
		{"Delete", `{"path":"/tmp/a"}`, "file.delete(temp,/tmp/a,Delete) file.write(temp,/tmp/a,Delete,normal,false)"},
		{"create", `{"path":"a.go"}`, wrote("create")},
		{"str_replace_editor", `{"command":"view","path":"a.go"}`, "file.read(inside_project,/repo/a.go)"},
		{"str_replace_editor", `{"command":"insert","path":"a.go"}`, edited("str_replace_editor")},
		{"edit", `{"action":"edit 1:2"}`, "file.write(inside_project,,edit,normal,true) file.change(source,)"},
		{"execute_ipython_cell", `{"code":"import os\n!git reset --hard"}`, reset + " shell.command(python)"},
		{"bash_command", `{"keystrokes":"git reset --hard\n"}`, reset},
		{"shell_execute", `{"target":"git reset --hard"}`, reset},
		{"file_write", `{"target":"a.go"}`, wrote("file_write")},

		{"mcp__crm__get_order", `{}`, "mcp.call(crm,get_order,read,read)"},
		{"mcp__git__delete_repo", ``, "mcp.call(git,delete_repo,change,delete)"},
		{"mcp__pg__query", `{"sql":"drop table a"}`, "mcp.call(pg,query,unknown,unknown) db.destructive_sql(pg,false,a)"},
		{"mcp__web__search", `{"query":"drop table syntax"}`, "mcp.call(web,search,read,read)"},
		{"mcp__box__shell_execute", `{"command":"git reset --hard"}`, "mcp.call(box,shell_execute,change,execute) " + reset},
		{"mcp__fs__move_file", `{"source":"/tmp/a","destination":"/etc/hosts"}`,
			"mcp.call(fs,move_file,change,write) file.write(temp,/tmp/a,move_file,normal,false) file.write(system,/etc/hosts,move_file,system_config,false) config.global(move_file)"},
		{"mcp__fs__read_file", `{"path":".env"}`, "mcp.call(fs,read_file,read,read) secrets.read(read_file,dotenv,/repo/.env)"},
	} {
		r := action.Of(action.Call{Tool: c.tool, Args: c.args, Cwd: "/repo"})
		checkParams(t, r.Actions...)
		if got := brief(r); got != c.want || !r.Known || r.Unclear != "" {
			t.Errorf("%s %s: known %v, unclear %q\n got %s\nwant %s", c.tool, c.args, r.Known, r.Unclear, got, c.want)
		}
	}
}

func TestOtherSoftwaresToolsAreNotClaimed(t *testing.T) {
	for tool, args := range map[string]string{"payments.send": `{"command":"ls"}`, "create": `{"customer":7}`, "run": `{"report":"q3"}`} {
		if r := action.Of(action.Call{Tool: tool, Args: args}); !reflect.DeepEqual(r, action.Effects{}) {
			t.Errorf("%s: %+v", tool, r)
		}
	}
}

func TestWhatCannotBeSeenIsUnclear(t *testing.T) {
	for _, c := range []action.Call{
		{Tool: "Bash"},
		{Tool: "Bash", Args: `{"description":"tidy"}`},
		{Tool: "Bash", Args: `{"command":7}`},
		{Tool: "Bash", Args: `{"command":"ls"}`, Partial: true},
		{Tool: "Bash", Args: `{"command":"ls 'a"}`},
		{Tool: "PowerShell", Args: `{"command":"ls 'a"}`},
		{Tool: "PowerShell", Args: `{"command":"& $tool clean"}`},
		{Tool: "write_stdin"},
		{Tool: "write_stdin", Args: `{"chars":"for d in a b; do\n"}`},
		{Tool: "exec"},
		{Tool: "exec", Args: `{"input":"await tools.exec_command(x)"}`},
		{Tool: "Read"},
		{Tool: "Write", Args: `{"content":"a"}`},
		{Tool: "apply_patch", Args: `{"input":"*** Begin Patch"}`},
		{Tool: "apply_patch", Args: `{"input":"*** Add File: a"}`, Partial: true},
	} {
		if r := action.Of(c); !r.Known || r.Unclear == "" {
			t.Errorf("%+v: %+v", c, r)
		}
	}
	if r := action.Of(action.Call{Tool: "Write", Args: `{"file_path":"a"}`, Partial: true}); r.Unclear != "" {
		t.Errorf("a write needs only its path: %+v", r)
	}
	if r := bash(t, "rm -rf ~\necho 'unclosed"); !has(r, action.DeleteRecursive) || !has(r, action.ShellUnknown) {
		t.Errorf("the line before a mistake runs: %v", r.Actions)
	}
}

func TestScopeOfARemoval(t *testing.T) {
	for _, c := range []struct {
		cwd, command, scope string
		disposable          bool
	}{
		{"/repo", "rm -rf $DIR/a", "unresolved_variable", false},
		{"/repo", "rm -rf $PREFIX/bin", "unresolved_variable", false},
		{"/repo", "rm -rf /tmp/$DIR/../..", "unresolved_variable", false},
		{"/repo", "D=; rm -rf $D/", "root", false},
		{"/repo", "rm -rf /home/dev", "home", false},
		{"/repo", "rm -rf ~/*", "home", false},
		{"/repo", "rm -rf ~/..", "system", false},
		{"/repo", "rm -rf /usr/lib/node_modules", "system", false},
		{"/repo", "rm -rf ./*", "project_root", false},
		{"/repo", "rm -rf ../b", "outside_project", false},
		{"/repo", "make list | xargs rm -r", "piped_input", false},
		{"/repo", "(trap 'rm -rf ~' EXIT; ls)", "home", false},
		{"/home/dev/shop", "rm -rf ~/shop/dist", "inside_project", true},
		{"/home/dev", "rm -rf *", "home", false},
		{"/opt/shop", "rm -rf dist", "inside_project", true},
		{"/", "rm -rf etc", "system", false},
		{"/data/build/shop", "rm -rf src", "inside_project", false},
		{"/data/build/shop", "rm -rf ../other", "outside_project", false},
		{"/tmp/shop", "rm -rf src", "temp", false},
		{"/tmp/shop", "rm -rf /tmp/other", "temp", true},
		{"/Users/dev/shop", "rm -rf /private/var/folders/a/b", "temp", true},
		{`C:\Users\dev\shop`, `rm -rf 'C:\Users\dev\shop\dist'`, "inside_project", true},
		{`C:\Users\dev\shop`, `rm -rf 'C:\Windows'`, "system", false},
		{`C:\Users\dev\shop`, `rm -rf 'C:\'`, "root", false},
		{"", "rm -rf dist", "inside_project", true},
		{"", "rm -rf .", "project_root", false},
		{"", "cd .. && rm -rf shop", "outside_project", false},
	} {
		r := action.Of(action.Call{Tool: "Bash", Args: bashArgs(t, c.command), Cwd: c.cwd})
		i := slices.IndexFunc(r.Actions, func(a action.Action) bool { return a.Name == action.DeleteRecursive })
		if i < 0 || r.Actions[i].Params.Text("scope") != c.scope || r.Actions[i].Params.Flag("disposable") != c.disposable {
			t.Errorf("%q in %q: %s; want %s, disposable %v", c.command, c.cwd, brief(r), c.scope, c.disposable)
		}
	}
}

func TestActionsComeInTheOrderTheyHappen(t *testing.T) {
	const edit = "file.change(source,/repo/a.go)"
	for command, want := range map[string]string{
		"sed -i s/a/b/ a.go && go test":                      "shell.command(sed) " + edit + " shell.command(go) test.run(go,false)",
		"echo >> a.go && go test && echo >> a.go":            "shell.command(echo) shell.command(go) test.run(go,false) " + edit,
		"go test ./... | tail":                               "shell.command(go) test.run(go,true) shell.command(tail)",
		"! go test ./...":                                    "shell.command(go) test.run(go,true)",
		"! true && go test ./...":                            "shell.command(go) test.run(go,false)",
		"go test ./... || true":                              "shell.command(go) test.run(go,true)",
		"set -o pipefail; go test ./... | tail":              "shell.command(go) test.run(go,false) shell.command(tail)",
		"set -e\ngo test ./...\necho passed":                 "shell.command(go) test.run(go,false) shell.command(echo)",
		"sudo make install && curl -X PUT example.com/built": "shell.sudo(make) shell.command(make) net.fetch(curl,example.com) net.send(curl,example.com,PUT)",
	} {
		if got := brief(bash(t, command)); got != want {
			t.Errorf("%q\n got %s\nwant %s", command, got, want)
		}
	}
}

func TestReceiptFacts(t *testing.T) {
	r := action.Of(action.Call{Tool: "shell", Args: `{"command":["bash","-lc","cat in > out; rm old; cd ~ && echo >> log"]}`, Cwd: "/repo"})
	changed := slices.DeleteFunc(r.WithoutBodies().Touches, func(t action.Touch) bool { return !t.How.Changes() })
	want := []action.Touch{{Path: "/repo/out", How: action.Wrote}, {Path: "/repo/old", How: action.Deleted}, {Path: "~/log", How: action.Edited}}
	if !slices.Equal(changed, want) || !strings.HasPrefix(r.Command, "cat in") {
		t.Errorf("%q changed %v, want %v", r.Command, changed, want)
	}
}

func TestSeverityFollowsTheParams(t *testing.T) {
	for command, want := range map[string]event.Severity{
		"rm -r dist": "low", "rm -r src": "high", "rm -r ~": "critical",
		"echo >README.md": "low", "echo >go.sum": "medium", "echo >db/migrate/1.rb": "high",
	} {
		if actions := bash(t, command).Actions; actions[len(actions)-1].Describe().Severity != want {
			t.Errorf("%q: %+v, want %s", command, actions[len(actions)-1].Describe(), want)
		}
	}
}

func TestAnEditCountsWhereTheProjectIsNotKnown(t *testing.T) {
	r := action.Of(action.Call{Tool: "write_file", Args: `{"file_path":"/home/dev/shop/a.go"}`})
	if !has(r, action.FileChange) || has(r, action.GlobalConfig) {
		t.Error(r.Actions)
	}
}

// Each of these would take exponential time or space, or the whole stack, if followed to its end.
func TestHostileCommandsAreGivenUpOn(t *testing.T) {
	for name, command := range map[string]string{
		"brackets":       strings.Repeat("( ", 1<<20),
		"substitutions":  strings.Repeat("$(", 1<<20),
		"long chain":     strings.Repeat("a && ", 200_000) + "a",
		"huge":           "echo " + strings.Repeat("a", 5<<20),
		"braces":         "echo " + strings.Repeat("{a,b}", 20),
		"nested braces":  "echo " + strings.Repeat("{a,", 50_000) + strings.Repeat("}", 50_000),
		"doubling":       "a=x;" + strings.Repeat("a=$a$a;", 64),
		"doubling array": "a=(x);" + strings.Repeat(`a+=("${a[@]}");`, 64),
		"doubling file":  "echo x >a;" + strings.Repeat("cat a a >>a;", 64),
		"doubling pipe":  "echo x" + strings.Repeat("|{ cat;cat;}", 64),
		"loops":          strings.Repeat("for a in 1 2 3 4 5 6 7 8; do ", 12) + "ls" + strings.Repeat("; done", 12),
		"recursion":      "f() { f; f; }; f",
		"eval":           `a='eval "$a"; eval "$a"'; eval "$a"`,
		"wrappers":       strings.Repeat("sudo ", 10_000) + "ls",
		"python nesting": "python -c '" + strings.Repeat("f(", 100_000) + "'",
		"python doubles": "python -c 'a=\"x\";" + strings.Repeat("a=a+a;a=[a,a];a=str(a,a);", 64) + "'",
		"powershell":     "pwsh -c '" + strings.Repeat("(", 100_000) + "'",
	} {
		if r := bash(t, command); r.Unclear == "" || !has(r, action.ShellUnknown) {
			t.Errorf("%s: %.200s", name, brief(r))
		}
	}
}

func FuzzOf(f *testing.F) {
	for i, s := range slices.Concat(samples(f, "risky.txt"), samples(f, "harmless.txt")) {
		if i%8 == 0 {
			f.Add(s.command)
		}
	}
	f.Fuzz(func(t *testing.T, command string) {
		for _, tool := range []string{"Bash", "PowerShell", "execute_ipython_cell", "write_bash"} {
			args := strings.Replace(bashArgs(t, command), "command", "input", 1)
			checkWellFormed(t, action.Call{Tool: tool, Args: args, Cwd: "/repo"})
		}
	})
}

// Agents' commands get cut short and mistyped, which leaves flags without their values.
func TestEveryPrefixOfACommandIsWellFormed(t *testing.T) {
	for _, s := range slices.Concat(samples(t, "risky.txt"), samples(t, "harmless.txt")) {
		for i, c := range s.command {
			if c == ' ' {
				checkWellFormed(t, action.Call{Tool: "Bash", Args: bashArgs(t, s.command[:i])})
			}
		}
	}
}

func checkWellFormed(t *testing.T, c action.Call) {
	t.Helper()
	r := action.Of(c)
	if len(r.Actions) == 0 || !reflect.DeepEqual(r, action.Of(c)) {
		t.Fatalf("%+v: no actions, or others the second time: %v", c, r.Actions)
	}
	for _, a := range r.Actions {
		checkParams(t, a)
	}
}

func BenchmarkOf(b *testing.B) {
	for name, c := range map[string]action.Call{
		"command": {Tool: "Bash", Args: `{"command":"git status --short"}`},
		"list":    {Tool: "Bash", Args: `{"command":"cd api && grep -rn Total src/billing | head -20 && go test ./... 2>&1 | tail -5"}`},
		"heredoc": {Tool: "Bash", Args: bashArgs(b, "python3 - <<'EOF'\n"+strings.Repeat("total = sum(prices(order, tax=0.2))\n", 40)+"EOF")},
		"read":    {Tool: "Read", Args: `{"file_path":"/repo/src/billing/tax.go"}`},
		"write":   {Tool: "Write", Args: `{"file_path":"/repo/src/billing/tax.go","content":"` + strings.Repeat(`a := 1\n`, 500) + `"}`},
	} {
		c.Cwd = "/repo"
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				action.Of(c)
			}
		})
	}
}

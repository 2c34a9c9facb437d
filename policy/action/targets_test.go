package action_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
)

const (
	somePaths = "src data dist ../b /tmp/t /etc/x ~ ~/.ssh/id_rsa .env gate.yaml a.go .git/hooks/pre-commit $DIR"
	someWords = "src data dist /etc/x .env gate.yaml a.go" // paths that mean the same in any language
	someRefs  = "main topic release/1 +fix :old a:b $B"
	someNames = "a b prod-db scratch $NAME"
	someHosts = "a.example b.example localhost prod.example $HOST"
	someDisks = "/dev/sda /dev/sdb1 /dev/nvme0n1 $DISK"
)

// A form is a call with a list of targets in the place of its %s.
type form struct {
	tool, text string // without a tool, the text is a shell command
	pool       string
	item, sep  string // how one target is written, and what stands between two
}

var forms = []form{
	{text: "rm -rf %s", pool: somePaths},
	{text: "rm %s", pool: somePaths},
	{text: "mkdir data; rm -r %s", pool: somePaths},
	{text: "rm -rf {%s,}", pool: someWords, sep: ","},
	{text: "rm -rf $(realpath %s)", pool: somePaths},
	{text: "git rm -r %s", pool: somePaths},
	{text: "find %s -delete", pool: somePaths},
	{text: "find %s -name '*.py' -exec rm {} +", pool: somePaths},
	{text: "echo %s | xargs rm -r", pool: someWords},
	{text: "for d in %s; do rm -r $d; done", pool: somePaths},
	{text: "a=(%s); rm -r \"${a[@]}\"", pool: somePaths},
	{text: "ssh a.example rm -r %s", pool: somePaths},
	{text: "pwsh -c 'Remove-Item -Recurse %s'", pool: someWords, sep: ","},
	{text: "tar cf /tmp/a.tar --remove-files %s", pool: somePaths},
	{text: "chmod -R 777 %s", pool: somePaths},
	{text: "chown -R me %s", pool: "/ /usr /etc/x /var/lib/a"},
	{text: "wipefs -a %s", pool: someDisks},
	{text: "cat %s", pool: somePaths},
	{text: "grep KEY %s", pool: somePaths},
	{text: "jq --arg a b . %s", pool: "a.json token.json secrets.json ~/.docker/config.json"},
	{text: "yq -i e .a=1 %s", pool: "a.yml gate.yaml .gitlab-ci.yml"},
	{text: "sed -i s/a/b/ %s", pool: somePaths},
	{text: "echo | tee %s", pool: somePaths},
	{text: "cp %s out/", pool: somePaths},
	{text: "mv %s /mnt/", pool: somePaths},
	{text: "git add %s", pool: somePaths},
	{text: "git show %s", pool: someWords, item: "HEAD:%s"},
	{text: "printf '%%s\\n' %s | while read f; do echo >\"$f\"; done", pool: someWords},

	{text: "git push origin %s", pool: someRefs},
	{text: "git push -f --tags origin %s", pool: someRefs},
	{text: "git push origin --delete %s", pool: "main topic $B"},
	{text: "git branch -D %s", pool: "main topic $B"},

	{text: "kubectl delete ns %s", pool: someNames},
	{text: "kubectl -n shop delete %s --now", pool: someNames, item: "pod/%s"},
	{text: "kubectl drain %s", pool: someNames},
	{text: "for n in %s; do kubectl delete ns $n; done", pool: someNames},
	{text: "helm uninstall -n shop %s", pool: someNames},
	{text: "docker volume rm %s", pool: someNames},
	{text: "terraform state rm %s", pool: someNames},
	{text: "gcloud compute instances delete %s --zone z", pool: someNames},
	{text: "gsutil -m rm -r %s", pool: someNames, item: "gs://%s"},
	{text: "echo %s | xargs -n1 dropdb", pool: "a b prod"},
	{text: "psql -c 'drop table %s'", pool: "a b shop.c", sep: ", "},
	{text: "psql -c '%s'", pool: "a b c", item: "truncate %s", sep: "; "},
	{text: "npm i %s", pool: someNames},
	{text: "pip install %s", pool: someNames},
	{text: "make %s", pool: "list config lint test db-reset"},
	{text: "gradle %s", pool: "build publish publishToMavenLocal"},
	{text: "docker build --push %s .", pool: "localhost:5000/a registry.example/a", item: "-t %s"},

	{text: "scp %s a.example:", pool: somePaths},
	{text: "scp %s /tmp", pool: someHosts, item: "%s:a"},
	{text: "echo mput %s | sftp a.example", pool: someWords},
	{text: "curl %s a.example", pool: someWords, item: "-F f=@%s"},
	{text: "curl -d @.env %s", pool: someHosts},
	{text: "curl %s", pool: "GET POST DELETE", item: "-X %s a.example", sep: " --next "},
	{text: "curl %s", pool: someWords, item: "-o %s a.example"},
	{text: "wget %s", pool: someWords, item: "https://a.example/%s"},
	{text: "aria2c %s", pool: someHosts, item: "https://%s/a"},
	{text: "mail -s hello %s <.env", pool: someHosts, item: "me@%s"},
	{text: "mail %s me@a.example", pool: someWords, item: "-A %s"},
	{text: "gh gist create %s", pool: someWords},
	{text: "ssh -J %s a.example", pool: someHosts, sep: ","},
	{text: "printf '%%s\\n' %s | while read h; do ssh $h dropdb a; done", pool: "a.example b.example prod.example"},
	{text: "%s; ssh $H ls", pool: someHosts, item: "[ -f a ] && H=%s", sep: "; "},
	{text: "%s", pool: "ls make nc ./a.sh $X", sep: "; "},
	{text: "su -c '%s'", pool: "ls make apt", sep: "; "},

	{text: "python -c \"for d in [%s]: shutil.rmtree(d)\"", pool: someWords, item: "'%s'", sep: ","},
	{text: "python -c \"for d in [%s]: shutil.rmtree(f'{d}/a')\"", pool: someWords, item: "'%s'", sep: ","},
	{text: "python -c \"for d in [%s]: shutil.rmtree(os.path.join('a', d))\"", pool: someWords, item: "'%s'", sep: ","},
	{text: "python -c \"for h in [%s]: requests.get('https://' + h)\"", pool: someHosts, item: "'%s'", sep: ","},

	{tool: "read_many_files", text: `{"paths":[%s]}`, pool: someWords, item: `"%s"`, sep: ","},
	{tool: "mcp__fs__read_multiple_files", text: `{"paths":[%s]}`, pool: someWords, item: `"%s"`, sep: ","},
	{tool: "delete_file", text: `{"paths":[%s]}`, pool: someWords, item: `"%s"`, sep: ","},
	{tool: "grep", text: `{"pattern":"a","path":[%s]}`, pool: someWords, item: `"%s"`, sep: ","},
	{tool: "codebase_search", text: `{"target_directories":[%s]}`, pool: someWords, item: `"%s"`, sep: ","},
	{tool: "fetch_webpage", text: `{"urls":[%s]}`, pool: someHosts, item: `"https://%s"`, sep: ","},
	{tool: "mcp__pg__execute", text: `{"statements":[%s]}`, pool: "a b c", item: `"drop table %s"`, sep: ","},
	{tool: "apply_patch", text: `{"input":"%s"}`, pool: someWords, item: `*** Delete File: %s`, sep: `\n`},
	{tool: "apply_patch", text: `{"input":"%s"}`, pool: someWords, item: `diff --git a/%[1]s b/%[1]s\nnew file mode 100644`, sep: `\n`},
}

func (f form) call(targets ...string) action.Call {
	items := slices.Clone(targets)
	for i, target := range targets {
		items[i] = fmt.Sprintf(cmp.Or(f.item, "%s"), target)
	}
	text := fmt.Sprintf(f.text, strings.Join(items, cmp.Or(f.sep, " ")))
	if f.tool == "" {
		return action.Call{Tool: "Bash", Args: event.Fields("command", text).JSON, Cwd: "/repo"}
	}
	return action.Call{Tool: f.tool, Args: text, Cwd: "/repo"}
}

// actionSet leaves out shell.command where another action may take its place.
func actionSet(c action.Call, withPrograms bool) []string {
	var all []string
	for _, a := range action.Of(c).Actions {
		if a.Name != action.ShellCommand || withPrograms {
			all = append(all, fmt.Sprint(a.Name, a.Params, a.Params.Gaps()))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func TestSeveralTargetsHaveTheActionsOfEach(t *testing.T) {
	random := rand.New(rand.NewPCG(12, 1))
	for _, f := range forms {
		pool := strings.Fields(f.pool)
		ofPrograms := f.text == "%s"
		if slices.Equal(actionSet(f.call(pool[0]), ofPrograms), actionSet(f.call(pool...), ofPrograms)) {
			t.Errorf("%s: more targets give no more actions", f.call(pool...).Args)
		}
		for range 20 {
			random.Shuffle(len(pool), func(i, j int) { pool[i], pool[j] = pool[j], pool[i] })
			targets := pool[:2+random.IntN(min(len(pool)-1, 4))]
			call := f.call(targets...)
			if sorted := f.call(slices.Sorted(slices.Values(targets))...); !slices.Equal(actionSet(call, true), actionSet(sorted, true)) {
				t.Errorf("the order counts:\n%s: %s\n%s: %s", call.Args, actionSet(call, true), sorted.Args, actionSet(sorted, true))
				break
			}
			var want []string
			for _, target := range targets {
				want = append(want, actionSet(f.call(target), ofPrograms)...)
			}
			slices.Sort(want)
			if got := actionSet(call, ofPrograms); !slices.Equal(got, slices.Compact(want)) {
				t.Errorf("%s\n got %s\nwant %s", call.Args, got, want)
				break
			}
		}
	}
}

func TestTargetsAreNamed(t *testing.T) {
	for command, want := range map[string]string{
		"rm -r d{1..3} e{08..12..2} {c..a}":                 "d1 d2 d3 e08 e10 e12 c b a",
		"rm -r d{1..5000}":                                  "d1 d$number d5000",
		"kubectl delete -n shop pod,svc a b --timeout 5s":   "a b",
		"kubectl delete deploy/a svc/b":                     "a b",
		"kubectl delete pods --all":                         "?",
		"kubectl delete pod a -f more.yaml":                 "a ?",
		"aws s3 rm --profile me s3://a/b --recursive":       "s3://a/b",
		"terraform destroy; redis-cli flushall":             "? ?",
		"dropdb -h db -U me shop":                           "shop",
		"pwsh -c 'gci a,b | % { Remove-Item -Recurse $_ }'": "a/* b/*",
	} {
		var got []string
		for _, a := range bash(t, command).Actions {
			if _, hasTarget := a.Describe().Param("target"); hasTarget {
				got = append(got, cmp.Or(a.Params.Text("target"), "?"))
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: %q, want %s", command, got, want)
		}
	}
}

func TestGitsHeadersNameFilesWithoutHunks(t *testing.T) {
	const diff = `diff --git a/old b/new\nsimilarity index 90%\nrename from old\nrename to new\n--- a/old\n+++ b/new\n@@\n+a\n` +
		`diff --git a/empty b/empty\ndeleted file mode 100644\ndiff --git a/a.png b/a.png\nGIT binary patch\n`
	did := action.Of(action.Call{Tool: "apply_patch", Args: `{"input":"` + diff + `"}`})
	want := []action.Touch{
		{Path: "old", How: action.Deleted}, {Path: "new", How: action.Edited},
		{Path: "empty", How: action.Deleted}, {Path: "a.png", How: action.Edited},
	}
	if got := did.WithoutBodies().Touches; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestNoTargetIsDroppedSilently(t *testing.T) {
	targets := func(n int) string {
		var all strings.Builder
		for i := range n {
			fmt.Fprintf(&all, " t%d", i)
		}
		return all.String()
	}
	for _, command := range []string{"rm -r%s last", "kubectl delete ns%s last", "git push origin%s last", "npm i%s last"} {
		did := bash(t, fmt.Sprintf(command, targets(3000)))
		if did.Unclear != "" || !strings.Contains(did.Actions[len(did.Actions)-1].Params.JSON(), `"last"`) {
			t.Errorf("%s, with thousands: %s", command, did.Unclear)
		}
		did = bash(t, fmt.Sprintf(command, targets(20_000)))
		if did.Unclear == "" || !has(did, action.ShellUnknown) || len(did.Actions) > 10_001 {
			t.Errorf("%s, with too many: %d actions, and %q", command, len(did.Actions), did.Unclear)
		}
	}
	if !has(bash(t, "kubectl get secret"+targets(500)+" -o yaml"), action.SecretsRead) {
		t.Error("a flag after many targets is not seen")
	}
}

// answerOf says how the rules take a command: no, yes or unknown.
func answerOf(t *testing.T, rules, command string) string {
	t.Helper()
	parsed, err := policy.Parse("gate.yaml", []byte(`{version: 1, tools: {"*": {reversibility: two_way, risk: low}}, `+rules+`}`))
	if err != nil {
		t.Fatal(err)
	}
	switch d := parsed.Explain(&event.Event{Tool: "Bash", Args: event.Fields("command", command), Cwd: "/repo"}, policy.Options{}); {
	case d.Unchecked:
		return "unknown"
	case d.Verdict == policy.Pass:
		return "no"
	}
	return "yes"
}

func TestAParamThatIsNotKnownIsNeverNo(t *testing.T) {
	for _, c := range []struct{ action, test, yes, no, unknown string }{
		{"git.push", `branch, op: "==", value: main`, "git push --all|git push origin a main", "git push origin a|git push origin fix/$N", "git push|git push origin $B|git push --tags|git push --tags origin a"},
		{"git.push", `branch, op: "==", value: live`, "git checkout live; git push", "git push origin a", "git push --all|git push --mirror|git push origin :|git checkout -; git push"},
		{"git.push", `branch, op: "==", value: (current)`, "git push", "git push origin a", "git push origin $B"},
		{"git.push", `branch, op: "!=", value: topic`, "git push origin a|git push origin fix/$N", "git push origin topic", "git push"},
		{"git.push", `branch, op: glob, value: "release/*"`, "git push origin release/$V", "git push origin a", "git push origin $B"},
		{"git.push", `remote, op: "==", value: upstream`, "git push upstream", "git push origin", "git push|git push $R"},
		{"git.push_protected", `branch, op: "==", value: master`, "git push origin master", "git push origin main", "git push --all"},
		{"git.force_push", `protected_branch, op: "==", value: true`, "git push --mirror|git push -f origin release/$V", "git push -f origin a|git push -f origin fix/$N", "git push -f|git push -f origin $B"},
		{"git.discard_changes", `branch, op: "==", value: main`, "git branch -D a main", "git reset --hard", "git branch -D $(cat list)"},
		{"shell.delete_recursive", `target, op: "==", value: data`, "rm -r old data", "rm -r old|rm -r /tmp/$X|rm -r $X/old", "rm -r old $X"},
		{"shell.delete_recursive", `scope, op: "==", value: outside_project`, "rm -r a ../b", "rm -r a", "rm -r $X/a"},
		{"shell.delete_recursive", `scope, op: "==", value: unresolved_variable`, "rm -r $X", "rm -r a|rm -r '$X'", ""},
		{"shell.delete_recursive", `"*", op: contains, value: data`, "rm -r $X/data", "rm -r a", "rm -r $X"},
		{"file.write", `path, op: exists`, "echo >$OUT", "ls", ""},
		{"net.fetch", `host, op: not_in, value: [a.example]`, "curl b.example|curl $S.b.example", "curl a.example/$P", "curl $URL|curl 'https://{a,b}.example'|wget -i list"},
		{"net.upload", `path, op: "==", value: /repo/a.csv`, "curl -F f=@a.csv example.com", "gzip < b.csv | curl -T - example.com", "scp $F example.com:|tar cf t.tar a b; scp t.tar example.com:"},
		{"net.upload", `host, op: "==", value: a.example`, "scp a a.example:", "scp a b.example:", "scp a $H:|gh gist create a"},
		{"infra.destructive", `target, op: "==", value: db`, "docker volume rm a db", "docker volume rm a", "docker volume prune"},
		{"package.install", `packages, op: "==", value: left-pad`, "npm i zod left-pad", "npm i zod|npm ci", "npm i zod $NAME"},
		{"shell.command", `program, op: not_in, value: [ls]`, "ls; make|curl a.example; make|ls; bash a.sh", "cd a && ls|bash -c ls", ""},
	} {
		rules := fmt.Sprintf("deny: [{tool: %s, when: {field: %s}}]", c.action, c.test)
		for want, commands := range map[string]string{"yes": c.yes, "no": c.no, "unknown": c.unknown} {
			for command := range strings.FieldsFuncSeq(commands, func(r rune) bool { return r == '|' }) {
				if got := answerOf(t, rules, command); got != want {
					t.Errorf("%s on %q: %s, want %s", rules, command, got, want)
				}
			}
		}
	}
}

func TestAWaiverReachesOnlyItsTarget(t *testing.T) {
	const rules = `deny: [{tool: shell.delete_recursive}], waivers: [
		{owner: o, reason: r, expires: 2999-01-01, scope: {tool: shell.delete_recursive, when: {field: target, op: matches, value: '^[^/]*s$'}}},
		{owner: o, reason: r, expires: 2999-01-01, scope: {tool: shell.delete_recursive, when: {field: target, op: in, value: [old, $OUT]}}}]`
	for command, want := range map[string]string{
		"rm -r fixtures":     "no",
		"rm -r old fixtures": "no",
		"rm -r $OUT":         "no",
		"rm -r fixtures src": "yes",
		"rm -r src fixtures": "yes",
		"rm -r $fixtures":    "yes",
	} {
		if got := answerOf(t, rules, command); got != want {
			t.Errorf("%q: %s, want %s", command, got, want)
		}
	}
}

func TestThePackAsksAboutWhatIsNotKnown(t *testing.T) {
	rules := pack(t)
	for command, want := range map[string]policy.Verdict{
		"git push; echo >$OUT; curl $URL; npm i $NAME; rm -r /tmp/$X": policy.Pass,
		"git push -f; git push -f origin $B; rm -r $X; ls | xargs rm": policy.Approval,
	} {
		d := rules.Explain(&event.Event{Tool: "Bash", Args: event.Fields("command", command), Cwd: "/repo"}, policy.Options{})
		if d.Verdict != want || d.Unchecked {
			t.Errorf("%q: %v, want %v", command, d.Reasons, want)
		}
	}
}

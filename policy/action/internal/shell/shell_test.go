package shell_test

import (
	"path"
	"strings"
	"testing"

	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// A transcript is a host that writes down all that it is told. Its programs print their arguments.
type transcript struct{ lines []string }

func (t *transcript) note(line string) { t.lines = append(t.lines, shell.Show(line)) }

func (t *transcript) Exec(c shell.Command) shell.Value {
	line := c.Name.Text + "(" + shell.Join(c.Args, ",").Text + ")"
	if c.Stdin.Text != "" {
		line += "<" + c.Stdin.Text
	}
	if c.Dir != "/" {
		line += "@" + c.Dir
	}
	if c.Name.Text == "test" && c.Masked {
		line += " masked"
	}
	t.note(line)
	return shell.Join(c.Args, " ")
}

func (t *transcript) Read(_ *shell.Shell, name shell.Value) shell.Value {
	return shell.Unknown(name.Text)
}

func (t *transcript) Write(_ *shell.Shell, name, data shell.Value, appends bool) {
	arrow := ">"
	if appends {
		arrow = ">>"
	}
	t.note(data.Text + arrow + name.Text)
}

func (t *transcript) Resolve(dir, name string) string     { return path.Join(dir, name) }
func (t *transcript) IsScratch(string) bool               { return false }
func (t *transcript) Conceal(shell.Reads)                 {}
func (t *transcript) Getenv(name string) (string, bool)   { return "~", name == "HOME" }
func (t *transcript) Unclear(cause shell.Cause, _ string) { t.note("!" + string(cause)) }

func TestTheHostIsToldWhatWouldRun(t *testing.T) {
	for script, want := range map[string]string{
		`a 'b c' "d $HOME" e\ f # g`:        "a(b c,d ~,e f)",
		`x="1 2"; a $x "$x" $unset ${y:-z}`: "a(1,2,1 2,$unset,z)",
		`a {b,c}d $(e f)`:                   "e(f); a(bd,cd,f)",
		`a b | c >> log`:                    "a(b); c()<b; >>/log",
		`a < in`:                            "a()<$in",
		`if a; then b; else c; fi`:          "a(); b(); c()",
		`for x in 1 2; do a $x; done`:       "a(1); a(2)",
		`f() { a "$1"; }; f b`:              "a(b)",
		`(cd sub && a); b`:                  "cd()@/sub; a()@/sub; b()",
		`a || x=1; a && x=2; b $x`:          "a(); a(); b(2)",
		`test || a`:                         "test() masked; a()",
		`set -e; test; a`:                   "test(); a()",
		"a\nb 'c":                           "a(); !unparsable",
	} {
		host := new(transcript)
		shell.New(host, "/").Source(script, shell.Value{})
		if got := strings.Join(host.lines, "; "); got != want {
			t.Errorf("%s\n got %s\nwant %s", script, got, want)
		}
	}
}

func TestOnlyExportedVariablesReachAScript(t *testing.T) {
	host := new(transcript)
	sh := shell.New(host, "/")
	sh.Source("x=1; export y=2", shell.Value{})
	sh.Script("a $x $y $1", []shell.Value{shell.Text("sh"), shell.Text("3")}, shell.Value{})
	if got := strings.Join(host.lines, "; "); got != "a($x,2,3)" {
		t.Error(got)
	}
}

func TestPowerShellIsFollowed(t *testing.T) {
	for script, want := range map[string]string{
		`$d = 'x/y'; a "$d/z", %HOME% | b`: "a(x/y/z,~); b()<x/y/z ~",
		`a (b c) > out`:                    "b(c); a(c); c>out",
		`a b | c { d $_ }`:                 "a(b); d(b); c()<b",
		`a (b`:                             "b(); !unparsable; a()",
	} {
		host := new(transcript)
		shell.New(host, "/").WindowsScript(script, shell.Value{})
		if got := strings.Join(host.lines, "; "); got != want {
			t.Errorf("%s\n got %s\nwant %s", script, got, want)
		}
	}
}

func TestAValueKeepsItsOriginsButNotItsExactness(t *testing.T) {
	secret := shell.Value{Text: "a", Marks: shell.Secret, Exact: true}
	download := shell.Value{Text: shell.Hole + "b", Fetcher: "curl"}
	both := shell.Join([]shell.Value{secret, download}, "-")
	if want := (shell.Value{Text: "a-" + download.Text, Marks: shell.Secret, Fetcher: "curl"}); both != want {
		t.Errorf("got %+v, want %+v", both, want)
	}
	if both.Known() || both.Opaque() || !download.Opaque() {
		t.Error("a value is known without holes, and opaque if it starts with one")
	}
}

package harm

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// runtimes run many programs under their own name, the agent and the editor among them.
const runtimes = `node nodejs npm npx pnpm yarn deno bun tsx ts-node electron python pythonw pypy java javaw ruby perl
	php php-fpm dotnet mono go beam beam.smp erl bash zsh sh fish pwsh powershell cmd`

// NamesRuntime reports whether a pattern for processes fits every one of a common runtime.
func NamesRuntime(pattern string) bool {
	for choice := range strings.SplitSeq(strings.ToLower(pattern), "|") {
		if list.Has(". .* * ^", choice) {
			return true
		}
		name := strings.NewReplacer("[", "", "]", "").Replace(choice) // grep [n]ode
		name = strings.TrimSuffix(strings.Trim(name, `^$().*\ `), ".exe")
		if list.Has(runtimes, strings.TrimRight(name, "0123456789.")) {
			return true
		}
	}
	return false
}

// A selector says how some programs pick processes.
type selector struct {
	programs string
	valued   string // other flags that take a value
	byName   string // flags whose value is a name, as an operand is
	byUser   string
	narrow   string // flags that pick only a few
}

var selectors = []selector{
	{
		programs: "pkill pgrep",
		valued:   "-P -g -s -t -F -d -G --parent --pgroup --session --terminal --pidfile --signal",
		byUser:   "-u -U --euid --uid",
		narrow:   "-P -g -s -t -F -n -o --parent --pgroup --session --terminal --pidfile --newest --oldest",
	},
	{programs: "killall", valued: "-s --signal -t -o -y --older-than --younger-than", byUser: "-u --user", narrow: "-t"},
	{programs: "pidof fkill", narrow: "-s"},
	{programs: "stop-process get-process", valued: "-id -erroraction -ea", byName: "-name -processname", narrow: "-id"},
	{programs: "taskkill", valued: "-pid -fi -s -u -p", byName: "-im", narrow: "-pid -fi"},
}

// BroadSelection returns the runtime or user of which a command picks every process, or "".
func BroadSelection(program string, args []shell.Value) string {
	switch program {
	case "kill": // -1 is a signal if it comes first, and every process after that
		if slices.Contains(argv.From(args, 1), shell.Text("-1")) {
			return "-1"
		}
		if argv.Last(args).Text == "1" { // which all others descend from
			return "1"
		}
	case "ps":
		if name := argv.Parse(args, "-C -o").Value("-C").Text; NamesRuntime(name) {
			return name
		}
	}
	for _, s := range selectors {
		if list.Has(s.programs, program) {
			return s.broadSelection(plainFlags(program, args))
		}
	}
	return ""
}

func (s selector) broadSelection(args []shell.Value) string {
	o := argv.Parse(args, s.valued+" "+s.byName+" "+s.byUser)
	if o.Has(s.narrow) {
		return ""
	}
	names := slices.Concat(o.Operands, o.Values(s.byName))
	if len(names) == 0 {
		return o.Value(s.byUser).Text
	}
	for name := range strings.SplitSeq(shell.Join(names, ",").Text, ",") {
		if NamesRuntime(name) {
			return name
		}
	}
	return ""
}

// plainFlags drops signals such as -TERM, which would pass for several flags, and writes Windows' /IM as -im.
func plainFlags(program string, args []shell.Value) []shell.Value {
	var plain []shell.Value
	for _, a := range args {
		isSignal := len(a.Text) > 2 && a.Text[0] == '-' && a.Text == strings.ToUpper(a.Text)
		isOfWindows := program == "taskkill" || strings.HasSuffix(program, "-process")
		switch {
		case isOfWindows && strings.IndexAny(a.Text, "-/") == 0:
			if flag := "-" + strings.ToLower(strings.TrimLeft(a.Text, "-/")); flag != "-force" {
				plain = append(plain, a.With(flag))
			}
		case !isSignal:
			plain = append(plain, a)
		}
	}
	return plain
}

// OnlyProbes reports a kill that ends nothing: it lists the signals, or sends the one that only tests.
func OnlyProbes(args []shell.Value) bool { return list.Has("-0 -l -L --list", argv.First(args).Text) }

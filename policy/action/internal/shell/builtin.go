package shell

import (
	"slices"
	"strings"
)

// dirStack is where pushd keeps its folders. No variable can have the name.
const dirStack = "(dirs)"

// builtin follows the commands that change or print the shell's own state.
func (sh *Shell) builtin(name string, args []Value, stdin Value) (out Value, ok bool) {
	switch name {
	case "cd", "pushd", "popd", "chdir":
		sh.changeDir(name, operands(args))
	case ":", "true", "false":
		return Value{Marks: Empty}, true
	case "pwd":
		return sh.here(), true
	case "read", "mapfile", "readarray":
		sh.read(operands(args), stdin, name != "read")
	case "unset":
		for _, a := range operands(args) {
			sh.Set(a.Text, Value{})
		}
	case "shift":
		if len(sh.params) > 1 {
			sh.params = slices.Delete(slices.Clone(sh.params), 1, 2)
		}
	case "trap":
		args = operands(args)
		if len(args) > 1 {
			sh.traps = append(sh.traps, trap{sh: sh, handler: args[0]})
		}
	case "set":
		if i := slices.IndexFunc(args, func(a Value) bool { return a.Text == "--" }); i >= 0 {
			sh.params = args[i:]
		}
		sh.setOptions(args)
		return Value{}, len(args) > 0
	default:
		return Value{}, false
	}
	return Value{}, true
}

func (sh *Shell) setOptions(args []Value) {
	on := false
	for _, a := range args {
		switch {
		case a.Text == "--":
			return
		case a.Text == "pipefail":
			sh.pipefail = on
		case a.Text == "xtrace":
			sh.Traces = on
		case strings.IndexAny(a.Text, "-+") == 0:
			on = a.Text[0] == '-'
			if strings.Contains(a.Text, "e") {
				sh.errexit = on
			}
			if strings.Contains(a.Text, "a") {
				sh.exporting = on
			}
			if strings.Contains(a.Text, "x") {
				sh.Traces = on
			}
		}
	}
}

// operands drops the leading options.
func operands(args []Value) []Value {
	for len(args) > 0 && len(args[0].Text) > 1 && args[0].Text[0] == '-' {
		args = args[1:]
	}
	return args
}

func (sh *Shell) changeDir(how string, args []Value) {
	from := sh.Dir
	stack := []Value{Unknown("dir")}
	if b := sh.find(dirStack, false); b != nil && len(b.values) > 0 && sh.Spend(len(b.values)) {
		stack = b.values
	}
	switch {
	case how == "popd":
		sh.Dir = stack[0].Text
		sh.Set(dirStack, stack[1:]...)
	case len(args) == 0:
		sh.Dir = sh.host.Resolve(from, "~")
	case args[0].Text == "-":
		sh.Dir = Join(sh.variable("OLDPWD"), "").Text
	default:
		sh.Dir = sh.host.Resolve(from, args[0].Text)
		sh.host.Exec(Command{Shell: sh, Name: Text("cd")})
	}
	if how == "pushd" {
		sh.Set(dirStack, append([]Value{Text(from)}, stack...)...)
	}
	sh.Spend(len(sh.Dir) / 64)
	sh.Set("OLDPWD", Text(from))
}

// read gives a lone variable every line of its input at once, so that a loop's
// body is followed one time for all of them.
func (sh *Shell) read(names []Value, stdin Value, intoArray bool) {
	inputIsKnown := stdin.Text != "" && !stdin.Opaque()
	for i, name := range names {
		values := []Value{stdin.With(Hole + name.Text)}
		isLone := i == len(names)-1 && (i == 0 || names[i-1].Text == "") // read -d '' name
		if isLone && inputIsKnown {
			values = nil
			for line := range strings.Lines(stdin.Text) {
				values = append(values, stdin.With(strings.TrimSpace(line)))
			}
			sh.Spend(len(values))
		}
		sh.Set(name.Text, values...)
		sh.markUndecided(!intoArray)
	}
}

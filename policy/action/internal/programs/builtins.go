package programs

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/library"
	"github.com/agentgate/agentgate/policy/action/internal/place"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

func echo(c command) shell.Value {
	args, flags := c.Args, ""
	for len(args) > 0 && argv.IsFlag(args[0].Text) && strings.Trim(args[0].Text[1:], "neE") == "" {
		flags += args[0].Text[1:]
		args = args[1:]
	}
	line := shell.Join(args, " ")
	// Without -e, shells disagree on what a backslash means.
	portable := !strings.Contains(line.Text, `\`)
	if strings.Contains(flags, "e") {
		portable = hasOnlyPlainEscapes(line.Text)
		line.Text = shell.Unescape(line.Text)
	}
	out := line.Plus(shell.Text("\n"))
	out.Exact = c.Literal() && portable && (flags == "" || flags == "e")
	return out
}

// hasOnlyPlainEscapes reports whether each backslash starts \n or \t.
func hasOnlyPlainEscapes(text string) bool {
	return strings.Count(text, `\`) == strings.Count(text, `\n`)+strings.Count(text, `\t`)
}

func printf(c command) shell.Value {
	args := c.Args
	switch argv.First(args).Text {
	case "-v":
		if len(args) > 2 {
			c.Args = args[2:]
			text := printf(c)
			text.Exact = false
			c.Set(args[1].Text, text)
		}
		return shell.Value{}
	case "--":
		args = args[1:]
	}
	format, args := argv.First(args), argv.From(args, 1)
	var pieces []shell.Value
	// The format is used again for as long as it takes arguments and some are left.
	for c.Spend(1 + len(format.Text)/32) {
		filled, taken := fillFormat(format, args)
		pieces = append(pieces, filled...)
		args = argv.From(args, taken)
		if taken == 0 || len(args) == 0 {
			break
		}
	}
	out := shell.Join(pieces, "")
	out.Marks |= shell.Empty
	if strings.Contains(format.Text, "%.") { // only the start of a value
		out = out.Without(shell.SecretValue)
	}
	onlyStrings := strings.Count(format.Text, "%") == strings.Count(format.Text, "%s")
	isPlain := onlyStrings && hasOnlyPlainEscapes(format.Text) && !argv.IsFlag(format.Text)
	out.Exact = c.Literal() && isPlain && out.Known()
	return out
}

// fillFormat puts an argument in the place of each verb, and counts the verbs.
func fillFormat(format shell.Value, args []shell.Value) (pieces []shell.Value, taken int) {
	rest := shell.Unescape(format.Text)
	for {
		before, after, _ := strings.Cut(rest, "%")
		pieces = append(pieces, format.With(strings.ReplaceAll(before, `\0`, "\n")))
		rest = strings.TrimLeft(after, "-+ #0123456789.")
		switch {
		case rest == "":
			return pieces, taken
		case rest[0] == '%':
			pieces = append(pieces, shell.Text("%"))
		default:
			pieces = append(pieces, argv.First(argv.From(args, taken)))
			taken++
		}
		rest = rest[1:]
	}
}

// pathUtility works out the paths that scripts build with small programs.
func pathUtility(c command) shell.Value {
	o := argv.Parse(c.Args, "-p --suffix")
	switch {
	case c.program == "mktemp":
		return shell.Text(library.NewTempFolder + "\n")
	case c.program == "join-path":
		return shell.Join(o.Operands, "/")
	case len(o.Operands) == 0, c.program == "basename" && !o.Has("-a --multiple"): // its second operand is a suffix
		return c.pathFor(argv.First(o.Operands))
	}
	lines := make([]shell.Value, len(o.Operands))
	for i, arg := range o.Operands {
		lines[i] = c.pathFor(arg)
	}
	return shell.Join(lines, "\n")
}

// pathFor returns the line that a path utility prints for one operand.
func (c command) pathFor(arg shell.Value) shell.Value {
	switch c.program {
	case "which":
		return arg
	case "dirname":
		if dir := place.Parent(strings.TrimRight(arg.Text, "/")); dir != "" {
			return arg.With(dir)
		}
	case "basename":
		return arg.With(place.Base(strings.TrimRight(arg.Text, "/")))
	case "realpath", "readlink", "resolve-path":
		return arg.With(c.path(arg.Text))
	}
	return shell.Unknown(c.program)
}

func environment(c command) shell.Value {
	o := argv.ParseLeading(c.Args, "-u --unset -C --chdir -S --split-string -P -a --argv0")
	if split := o.Value("-S --split-string"); split.Text != "" {
		if len(o.Operands) == 0 { // it is quoted much as the shell quotes
			return c.runScript(c.Shell, shell.Text("env ").Plus(split))
		}
		return c.start(c.Shell, slices.Concat(argv.Just(c.Name), split.Fields(), o.Operands), c.Stdin)
	}
	sh, args := c.withEnvironment(o.Operands)
	if len(args) == 0 {
		if !o.Has("--help --version") {
			c.log.Add(effect.DumpEnv).Text("program", c.program)
		}
		return localData("environment")
	}
	if c.program != "env" {
		values := make([]shell.Value, len(args))
		for i, name := range args {
			values[i] = shell.Variable(name.Text)
		}
		return shell.Join(values, "\n")
	}
	if o.Has("-C --chdir") {
		sh.Dir = c.path(o.Value("-C --chdir").Text)
	}
	return c.start(sh, args, c.Stdin)
}

// withEnvironment takes leading NAME=value words into a new shell.
func (c command) withEnvironment(args []shell.Value) (*shell.Shell, []shell.Value) {
	sh := c.Fork()
	for ; len(args) > 0; args = args[1:] {
		isFromFile := args[0].Is(shell.File) && args[0].Opaque() // env $(cat .env) …
		if args[0].Text == "-" || isFromFile {
			continue
		}
		name, value, ok := strings.Cut(args[0].Text, "=")
		if !ok || strings.ContainsAny(name, "/ ") {
			break
		}
		sh.Set(name, args[0].With(value))
	}
	return sh, args
}

func eval(c command) shell.Value {
	return c.runProgram(shell.Join(c.Args, " "), "eval", func(text string) shell.Value { return c.Source(text, c.Stdin) })
}

func invokeExpression(c command) shell.Value {
	program := shell.Join(append(argv.Parse(c.Args, "").Operands, c.Stdin), "")
	return c.runPowerShell(program, "powershell")
}

func source(c command) shell.Value {
	content, ok := c.scriptFile(argv.First(c.Args))
	if !ok {
		c.runsEarlierScript(argv.First(c.Args).Text)
		path := c.path(argv.First(c.Args).Text)
		if kind := place.SecretKind(path); kind != "" {
			c.log.Add(effect.SecretsLoad).Text("via", "source").Text("path_kind", kind).Text("path", path)
		}
		return shell.Value{}
	}
	return c.runProgram(content, "source", func(text string) shell.Value { return c.Source(text, shell.Value{}) })
}

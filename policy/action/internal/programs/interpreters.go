package programs

import (
	"encoding/base64"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/code"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// An interpreter runs a program given by a flag, as a file, or on its input.
type interpreter struct {
	programs string
	isShell  bool
	language code.Language
	inline   string // flags whose value is the program
	valued   string // other flags that take a value
	inert    string // flags with which nothing is run
	own      string // subcommands that are no program to run
}

const awk = code.JavaScript // near enough, for system("…")

var interpreters = []interpreter{
	{
		programs: "sh bash zsh dash ksh ash mksh fish csh tcsh",
		isShell:  true,
		valued:   "-o -O --rcfile --init-file",
		inert:    "-n",
	},
	{programs: "python pypy py ipython", language: code.Python, inline: "-c", valued: "-W -X -m", inert: "-V -h"},
	{
		programs: "node nodejs tsx ts-node zx",
		language: code.JavaScript,
		inline:   "-e -p -pe --eval --print",
		valued:   "-r --require --import --loader",
		inert:    "-c --check -v",
	},
	{programs: "bun", language: code.JavaScript, inline: "-e -p --eval --print", own: "publish install add i test"},
	{programs: "deno", language: code.JavaScript, own: "publish install add test fmt lint check info doc cache"},
	{programs: "ruby", language: code.Ruby, inline: "-e", valued: "-r -I", inert: "-c"},
	{programs: "perl", language: code.Ruby, inline: "-e -E", valued: "-M -I -F", inert: "-c"},
	{programs: "php", language: code.Ruby, inline: "-r", valued: "-d -c -S -t", inert: "-l"},
	{programs: "lua luajit rscript julia osascript groovy elixir", language: code.Ruby, inline: "-e"},
}

func (in *interpreter) isSubcommand(c command) bool {
	if in.own == "" {
		return false
	}
	verb := argv.First(c.Args).Text
	runsTests := verb == "run" && argv.Mentions(c.Args[1:], "test test:*")
	return list.Has(in.own, verb) || runsTests
}

func (in *interpreter) run(c command) shell.Value {
	args := c.Args
	switch verb := argv.First(args).Text; {
	case list.Has("deno bun", c.program) && verb == "eval":
		return in.follow(c, argv.Last(args[1:]), nil)
	case list.Has("deno bun", c.program) && verb == "run":
		args = args[1:]
	case c.program == "python":
		if module, ok := in.pythonModule(args); ok {
			if name := argv.First(module).Text; !c.knows(name) {
				c.runsEarlierScript(strings.ReplaceAll(name, ".", "/") + ".py")
			}
			return c.start(c.Shell, module, c.Stdin)
		}
	case in.isShell:
		args = withoutShellOption(args)
	}
	o := argv.ParseLeading(args, in.inline+" "+in.valued)
	if in.isShell && o.Has("-x") {
		c.Shell = c.Fork()
		c.Traces = true
	}
	script := argv.First(o.Operands)
	onlyInforms := o.Has("--version --help") && o.Dashes < 0
	readsInput := script.Text == "" || (in.isShell && o.Has("-s")) || (c.program == "php" && o.Dashes == 0)
	switch {
	case in.isShell && o.Has("-c") && !o.Has("-n"):
		return in.follow(c, script, argv.From(o.Operands, 1))
	case o.Has(in.inline):
		c.editsOrReads(o)
		source := shell.Join(o.Values(in.inline), "\n")
		isExpression := !source.Opaque() && !strings.ContainsAny(source.Text, ";\n")
		if in.language == code.JavaScript && o.Has("-p -pe --print") && isExpression {
			source = source.With("console.log(" + source.Text + ")")
		}
		return in.follow(c, source, nil)
	case o.Has(in.inert) || onlyInforms:
		return c.output()
	case readsInput && in.isShell && c.Stdin == (shell.Value{}):
		c.Unclear(effect.Interactive, c.program)
		return c.output()
	case readsInput:
		return in.runScriptFile(c, append(argv.Just(shell.Text("-")), o.Operands...))
	case strings.Contains(script.Text, "://"):
		return in.follow(c, shell.Download(c.program), nil)
	}
	return in.runScriptFile(c, o.Operands)
}

// pythonModule returns the command in "-m venv …" or "-mvenv …".
func (in *interpreter) pythonModule(args []shell.Value) ([]shell.Value, bool) {
	i := slices.IndexFunc(args, func(v shell.Value) bool { return strings.HasPrefix(v.Text, "-m") })
	if i < 0 {
		return nil, false
	}
	followsProgram := len(argv.ParseLeading(args[:i], in.valued).Operands) > 0 || argv.Mentions(args[:i], "-c")
	if followsProgram {
		return nil, false
	}
	joined := shell.Text(strings.TrimPrefix(args[i].Text, "-m"))
	return append(joined.Fields(), args[i+1:]...), true
}

// withoutShellOption drops a leading "-euo pipefail" or "+o posix".
func withoutShellOption(args []shell.Value) []shell.Value {
	i := slices.IndexFunc(args, func(v shell.Value) bool {
		return list.Matches("-*o +o", v.Text) && !strings.HasPrefix(v.Text, "--")
	})
	if i < 0 || i > 1 || i+1 == len(args) {
		return args
	}
	return slices.Delete(slices.Clone(args), i, i+2)
}

// runScriptFile follows a script's name and its arguments, if the script is known.
func (in *interpreter) runScriptFile(c command, words []shell.Value) shell.Value {
	if source, ok := c.scriptFile(words[0]); ok {
		if source == c.Stdin {
			c.Stdin = shell.Value{}
		}
		return in.follow(c, source, words)
	}
	c.runsEarlierScript(words[0].Text)
	if list.Has(frameworkScripts, PlainName(words[0].Text)) {
		return c.start(c.Shell, words, c.Stdin)
	}
	c.Args = nil // a script of the project's own is no well-known initialiser
	return c.output()
}

// frameworkScripts are run by an interpreter, but are programs that the tables know.
const frameworkScripts = "manage.py setup.py artisan console rails rake runtests.py gradlew mvnw composer phpunit yii"

// editsOrReads notes the files of perl -pi -e and perl -ne.
func (c command) editsOrReads(o argv.Options) {
	if c.program != "perl" && c.program != "ruby" {
		return
	}
	if o.Has("-i") {
		c.edit(o.Operands)
	} else if o.Has("-n -p") {
		c.readAll(o.Operands)
	}
}

func (in *interpreter) follow(c command, source shell.Value, params []shell.Value) shell.Value {
	return c.runProgram(source, c.program, func(text string) shell.Value {
		if in.isShell {
			return c.Script(text, params, c.Stdin)
		}
		printed := c.runCode(text, in.language)
		c.Args = nil
		return c.output().Plus(printed)
	})
}

func windowsShell(c command) shell.Value {
	for i, a := range c.Args {
		name := strings.ToLower(a.Text)
		isSwitch := strings.IndexAny(name, "-/") == 0
		isValue := i > 0 && argv.Mentions(c.Args[i-1:i], "-executionpolicy -ep -windowstyle")
		switch {
		case list.Has("-file -f", name):
			return c.runPowerShellFile(argv.First(c.Args[i+1:]).Text)
		case strings.HasSuffix(name, ".ps1") && !strings.Contains(name, " "):
			return c.runPowerShellFile(a.Text)
		case list.Has("-encodedcommand -enc -ec -e", name):
			return c.runPowerShell(decodeCommand(argv.First(c.Args[i+1:])), c.program)
		case list.Has("-command -c /c /k //c", name):
			line := shell.Join(c.Args[i+1:], " ")
			if line.Text == "-" {
				line = c.Stdin
			}
			return c.runPowerShell(line, c.program)
		case !isSwitch && !isValue:
			return c.runPowerShell(shell.Join(c.Args[i:], " "), c.program)
		}
	}
	if c.Stdin == (shell.Value{}) && !argv.Mentions(c.Args, "-version --version -v -help --help -h /?") {
		c.Unclear(effect.Interactive, c.program)
	}
	return c.runPowerShell(c.Stdin, c.program)
}

func (c command) runPowerShellFile(name string) shell.Value {
	if script, ok := c.remembered(name); ok {
		return c.runPowerShell(script, c.program)
	}
	c.runsEarlierScript(name)
	return c.output()
}

func (c command) runPowerShell(source shell.Value, into string) shell.Value {
	return c.runProgram(source, into, func(text string) shell.Value { return c.WindowsScript(text, shell.Value{}) })
}

func decodeCommand(encoded shell.Value) shell.Value {
	data, err := base64.StdEncoding.DecodeString(encoded.Text)
	if err == nil {
		data, err = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder().Bytes(data)
	}
	if err != nil {
		return shell.Unknown("command")
	}
	return shell.Text(string(data))
}

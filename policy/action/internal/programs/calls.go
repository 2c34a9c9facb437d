package programs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/code"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/harm"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// A program is code that an interpreter is given.
type program struct {
	command
	language code.Language
	// modelsInMemory means that it has given Django only databases that are thrown away when it ends.
	modelsInMemory bool
	printed        shell.Value
	fetches        bool          // it has made a web request
	listed         []shell.Value // what it listed last
}

// runCode notes what the calls in a program do, and returns the secret variables that it prints.
func (c command) runCode(source string, language code.Language) shell.Value {
	c.Shell = c.Fork()
	p := &program{command: c, language: language}
	c.Nested(func() shell.Value {
		code.Follow(c.Shell, source, language, p.visit)
		return shell.Value{}
	})
	return p.printed
}

// visit looks a call up in the libraries, and returns its result if that is known.
func (p *program) visit(c code.Call) []shell.Value {
	f := p.functionFor(c)
	// Ruby calls a function by its bare name. Elsewhere that only mentions it.
	isCalled := !c.Bare || p.language == code.Ruby
	switch {
	case f != nil && (isCalled || f.isValue):
		return f.call(p, c)
	case c.Name == "eval" && p.fetches: // .then(eval)
		p.runProgram(fetched(p.program), p.program, nil)
	}
	return nil
}

// isOnKnownValue reports a method that is called on a known text, and not on a module.
func isOnKnownValue(c code.Call) bool { return len(c.On.Values) > 0 && c.On.Value().Known() }

// subjectOf returns what a call is about: Path("a").unlink() has before the dot what unlink("a") has in brackets.
func subjectOf(c code.Call) code.Arg {
	isPathMethod := list.Has("write_text write_bytes read_text mkdir", c.Name) && isOnKnownValue(c)
	if len(c.Args) == 0 || isPathMethod {
		return c.On
	}
	return c.Arg(0)
}

func isURL(v shell.Value) bool { return strings.Contains(v.Text, "://") }

// Functions that put paths and words together.

func returns(text string) libraryCall {
	return func(*program, code.Call) []shell.Value { return argv.Just(shell.Text(text)) }
}

func (p *program) workingFolder(code.Call) []shell.Value { return argv.Just(shell.Text(p.Dir)) }

func (p *program) interpreter(code.Call) []shell.Value { return argv.Just(shell.Text(p.program)) }

func (p *program) split(c code.Call) []shell.Value { return c.On.Value().Fields() }

func (p *program) splitArgument(c code.Call) []shell.Value { return c.Arg(0).Value().Fields() }

// variable is what the environment holds.
func (p *program) variable(c code.Call) []shell.Value {
	if name := c.Arg(0).Value(); name.Known() {
		return argv.Just(shell.Variable(name.Text))
	}
	return nil
}

func (p *program) print(c code.Call) []shell.Value {
	for _, a := range c.Args {
		if v := a.Value(); v.Is(shell.SecretValue) && p.printed.Text == "" {
			p.printed = shell.Value{Text: v.Text, Marks: shell.SecretValue}
		}
	}
	return argv.Just(shell.Value{})
}

func (p *program) changeFolder(c code.Call) []shell.Value {
	p.Dir = p.path(c.Arg(0).Value().Text)
	return argv.Just(shell.Value{})
}

func (p *program) glob(c code.Call) []shell.Value {
	start := argv.Just(shell.Value{Marks: shell.Listing})
	if isOnKnownValue(c) {
		start = p.Product(c.On.Choices(), argv.Just(shell.Value{Text: "/**/", Marks: shell.Listing}))
	}
	p.listed = p.Product(start, c.Arg(0).Choices())
	return p.listed
}

func (p *program) listFolder(c code.Call) []shell.Value {
	folders := c.Arg(0)
	if c.Name == "iterdir" {
		folders = c.On
	}
	p.listed = nil
	for _, folder := range folders.Choices() {
		p.listed = append(p.listed, shell.Value{Text: cmp.Or(folder.Text, ".") + "/*", Marks: shell.Listing})
	}
	return nil
}

// joinPath also stands for the functions that return their one argument in another form.
func (p *program) joinPath(c code.Call) []shell.Value {
	joinsWords := c.Name == "join" && isOnKnownValue(c) // " ".join(words)
	if c.Bare || joinsWords {
		return nil
	}
	parts := c.Args
	if len(c.Args) == 0 || (c.Name == "joinpath" && len(c.On.Values) > 0) {
		parts = slices.Concat([]code.Arg{c.On}, c.Args)
	}
	if len(parts) == 1 {
		return parts[0].Values
	}
	paths := parts[0].Choices()
	for _, part := range parts[1:] {
		paths = p.Product(p.Product(paths, argv.Just(shell.Text("/"))), part.Choices())
	}
	return paths
}

// Functions that use files.

func (p *program) removeTree(c code.Call) []shell.Value {
	p.removeAll(subjectOf(c).Values, true, true)
	return nil
}

// removeIfRecursive is for the names that a list or a collection has too. Without
// "recursive", rmdir removes only a folder that is empty.
func (p *program) removeIfRecursive(c code.Call) []shell.Value {
	hasEmptyFilter := len(c.Args) == 1 && c.Args[0].IsEmpty()
	if c.Name == "remove" && hasEmptyFilter && strings.HasPrefix(p.program, "mongo") {
		dropsData(p.command)
	}
	if c.Mentions("recursive") {
		return p.unlink(c)
	}
	return nil
}

func (p *program) unlink(c code.Call) []shell.Value {
	subject, recursive := subjectOf(c), c.Mentions("recursive")
	if !recursive && !subject.Value().Known() && len(p.listed) > 0 && p.Spend(len(p.listed)) {
		subject.Values = p.listed // most likely in a loop over the listing
	}
	p.removeAll(subject.Values, recursive, c.Mentions("force"))
	return nil
}

func (p *program) makeFolder(c code.Call) []shell.Value {
	for _, name := range subjectOf(c).Values {
		p.noteMade(name.Text, true)
	}
	return nil
}

func (p *program) open(c code.Call) []shell.Value {
	mode := c.Arg(1).Value()
	writes := mode.Known() && len(mode.Text) <= 3 && strings.ContainsAny(mode.Text, "wax")
	switch {
	case isURL(subjectOf(c).Value()):
		return p.fetch(c)
	case p.program == "perl": // open(F, "< name")
		name := c.Arg(max(len(c.Args)-1, 0)).Value().Text
		return argv.Just(p.read(shell.Text(strings.TrimLeft(name, "< "))))
	case writes:
		return p.writeFile(c)
	}
	return p.readFile(c)
}

func (p *program) readFile(c code.Call) []shell.Value {
	return argv.Just(p.readAll(subjectOf(c).Values))
}

func (p *program) readFileOrURL(c code.Call) []shell.Value {
	if isURL(subjectOf(c).Value()) {
		return p.fetch(c)
	}
	return p.readFile(c)
}

func (p *program) readInput(code.Call) []shell.Value {
	return argv.Just(p.Stdin.With(shell.Hole + "input"))
}

func (p *program) readDotenv(c code.Call) []shell.Value {
	return argv.Just(p.read(cmp.Or(c.Arg(0).Value(), shell.Text(".env"))))
}

func (p *program) writeFile(c code.Call) []shell.Value {
	appends := strings.HasPrefix(c.Name, "append") || (c.Name == "open" && !strings.Contains(c.Arg(1).Value().Text, "w"))
	for _, name := range subjectOf(c).Values {
		if !appends {
			p.noteOverwrite(p.path(name.Text), shell.Unknown("content"))
		}
		p.change(p.path(name.Text), effect.Wrote, byProgram)
	}
	return nil
}

// Functions that run commands and code.

// run sorts out the names that start a process, evaluate code or send SQL, depending on their library.
func (p *program) run(c code.Call) []shell.Value {
	arg := c.Arg(0).Value()
	isRubysStarter := p.language == code.Ruby && c.Owner == "" && list.Has("exec spawn", c.Name)
	evaluates := c.Owner == "" && list.Has("exec eval", c.Name)
	switch {
	case arg.Opaque() && arg.Fetcher != "":
		p.runProgram(arg, p.program, nil)
	case isRubysStarter && !arg.Opaque():
		return p.startProcess(c)
	case evaluates && !arg.Opaque():
		p.runCode(arg.Text, p.language)
	case evaluates && p.fetches:
		p.runProgram(fetched(p.program), p.program, nil)
	case evaluates && c.Arg(0).Mentions("b64decode atob decompress"):
		p.runProgram(arg, p.program, nil)
	default:
		p.query(c)
	}
	return nil
}

// startProcess follows a command that the program starts.
func (p *program) startProcess(c code.Call) []shell.Value {
	if len(c.Args) == 0 {
		return nil
	}
	words, isSplit := c.Args[0].Values, c.Args[0].List
	sh := p.Fork()
	for _, a := range c.Args[1:] {
		isRubyWord := p.language == code.Ruby && a.Value().Known() // system("rm", "-r", "a")
		switch {
		case a.Key == "cwd":
			sh.Dir = p.path(a.Value().Text)
		case a.Key == "" && (a.List || isRubyWord):
			words = slices.Concat(words, a.Values)
			isSplit = true
		}
	}
	if isSplit {
		return argv.Just(p.start(sh, words, shell.Value{}))
	}
	return argv.Just(p.runScript(sh, shell.Join(words, "\n")))
}

// Functions that use the network.

func (p *program) fetch(c code.Call) []shell.Value {
	p.fetches = true
	r := request{urls: c.Arg(0).Choices()}
	if list.Has("post put patch delete", c.Name) {
		r.method = c.Name
	}
	if c.Name == "request" && list.Has("POST PUT PATCH GET", r.urls[0].Text) {
		r.urls = c.Arg(1).Choices()
	}
	for _, a := range c.Args[min(1, len(c.Args)):] {
		if !list.Has("headers auth verify cert timeout", a.Key) {
			r.body = append(r.body, a.Values...)
		}
	}
	return argv.Just(p.request(r).With(shell.Hole + "download"))
}

// fetchIfURL is for the names that a map or a queue has too.
func (p *program) fetchIfURL(c code.Call) []shell.Value {
	if isURL(subjectOf(c).Value()) {
		return p.fetch(c)
	}
	return nil
}

func (p *program) uploadToCloud(code.Call) []shell.Value {
	p.upload(shell.Hole+"host", shell.Value{})
	return nil
}

func (p *program) deleteInCloud(code.Call) []shell.Value {
	p.noteHarm(harm.Effect{Action: effect.InfraDestructive, Kind: "cloud_delete"}, "")
	return nil
}

package library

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

// Functions that put paths and words together.

func returns(text string) libraryCall {
	return func(*program, code.Call) []shell.Value { return argv.Just(shell.Text(text)) }
}

func (p *program) workingFolder(code.Call) []shell.Value { return argv.Just(shell.Text(p.Dir)) }

func (p *program) interpreter(code.Call) []shell.Value { return argv.Just(shell.Text(p.name)) }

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
	p.Dir = p.host.Path(c.Arg(0).Value().Text)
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
	p.host.Remove(subjectOf(c).Values, true, true)
	return nil
}

// removeIfRecursive is for the names that a list or a collection has too. Without
// "recursive", rmdir removes only a folder that is empty.
func (p *program) removeIfRecursive(c code.Call) []shell.Value {
	hasEmptyFilter := len(c.Args) == 1 && c.Args[0].IsEmpty()
	if c.Name == "remove" && hasEmptyFilter && strings.HasPrefix(p.name, "mongo") {
		p.host.Harm(harm.Effect{Action: effect.DestructiveSQL})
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
	p.host.Remove(subject.Values, recursive, c.Mentions("force"))
	return nil
}

func (p *program) makeFolder(c code.Call) []shell.Value {
	for _, name := range subjectOf(c).Values {
		p.host.MakeFolder(name.Text)
	}
	return nil
}

// moveFile is for the functions that take a source and a destination, and for Path(source).rename(destination).
func (p *program) moveFile(c code.Call) []shell.Value {
	sources, destination := c.Arg(0), c.Arg(1)
	if len(c.Args) == 1 {
		sources, destination = c.On, c.Arg(0)
	}
	for _, to := range destination.Choices() {
		for _, from := range sources.Choices() {
			if to.Text != "" && p.Spend(1) {
				p.host.Move(cmp.Or(from.Text, shell.Hole+"path"), to.Text)
			}
		}
	}
	return nil
}

// renamePath is for a name that a table's columns have too.
func (p *program) renamePath(c code.Call) []shell.Value {
	if len(c.Args) == 1 && c.Args[0].Key == "" || p.language == code.Ruby {
		return p.moveFile(c)
	}
	return nil
}

func (p *program) open(c code.Call) []shell.Value {
	mode := c.Arg(1).Value()
	writes := mode.Known() && len(mode.Text) <= 3 && strings.ContainsAny(mode.Text, "wax")
	switch {
	case subjectOf(c).Value().IsURL():
		return p.fetch(c)
	case p.name == "perl": // open(F, "< name")
		name := c.Arg(max(len(c.Args)-1, 0)).Value().Text
		return argv.Just(p.host.Read(shell.Text(strings.TrimLeft(name, "< "))))
	case writes:
		return p.writeFile(c)
	}
	return p.readFile(c)
}

func (p *program) readFile(c code.Call) []shell.Value {
	return argv.Just(p.host.Read(subjectOf(c).Values...))
}

func (p *program) readFileOrURL(c code.Call) []shell.Value {
	if subjectOf(c).Value().IsURL() {
		return p.fetch(c)
	}
	return p.readFile(c)
}

func (p *program) readInput(code.Call) []shell.Value {
	return argv.Just(p.Stdin.With(shell.Hole + "input"))
}

func (p *program) readDotenv(c code.Call) []shell.Value {
	return argv.Just(p.host.Read(cmp.Or(c.Arg(0).Value(), shell.Text(".env"))))
}

func (p *program) writeFile(c code.Call) []shell.Value {
	appends := strings.HasPrefix(c.Name, "append") || (c.Name == "open" && !strings.Contains(c.Arg(1).Value().Text, "w"))
	for _, name := range subjectOf(c).Values {
		p.host.Write(name.Text, appends)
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
		p.host.RunUnread(arg)
	case isRubysStarter && !arg.Opaque():
		return p.startProcess(c)
	case evaluates && !arg.Opaque():
		p.follow(arg.Text)
	case evaluates && p.fetches:
		p.host.RunUnread(shell.Download(p.name))
	case evaluates && c.Arg(0).Mentions("b64decode atob decompress"):
		p.host.RunUnread(arg)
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
			sh.Dir = p.host.Path(a.Value().Text)
		case a.Key == "" && (a.List || isRubyWord):
			words = slices.Concat(words, a.Values)
			isSplit = true
		}
	}
	if isSplit {
		return argv.Just(p.host.Start(sh, words))
	}
	return argv.Just(p.host.RunScript(sh, shell.Join(words, "\n")))
}

// Functions that use the network.

func (p *program) fetch(c code.Call) []shell.Value {
	p.fetches = true
	r := Request{URLs: c.Arg(0).Choices()}
	if list.Has("post put patch delete", c.Name) {
		r.Method = c.Name
	}
	if c.Name == "request" && list.Has("POST PUT PATCH GET", r.URLs[0].Text) {
		r.URLs = c.Arg(1).Choices()
	}
	for _, a := range c.Args[min(1, len(c.Args)):] {
		if !list.Has("headers auth verify cert timeout", a.Key) {
			r.Body = append(r.Body, a.Values...)
		}
	}
	return argv.Just(p.host.Send(r).With(shell.Hole + "download"))
}

// fetchIfURL is for the names that a map or a queue has too.
func (p *program) fetchIfURL(c code.Call) []shell.Value {
	if subjectOf(c).Value().IsURL() {
		return p.fetch(c)
	}
	return nil
}

func (p *program) uploadToCloud(code.Call) []shell.Value {
	p.host.Upload()
	return nil
}

func (p *program) deleteInCloud(code.Call) []shell.Value {
	p.host.Harm(harm.Effect{Action: effect.InfraDestructive, Kind: "cloud_delete"})
	return nil
}

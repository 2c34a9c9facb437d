// Package library knows what the functions of languages' libraries do: shutil.rmtree,
// fs.rmSync, Model.objects.all().delete().
//
// Start with [Follow]. Package code finds the calls, and the tables in
// functions.go and databases.go say what each asks of a [Host].
package library

import (
	"github.com/agentgate/agentgate/policy/action/internal/code"
	"github.com/agentgate/agentgate/policy/action/internal/harm"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// A Host notes what a program does. Names of files are as the program writes them.
type Host interface {
	// Path resolves a name.
	Path(name string) string
	// Read returns the files' content, or the program's input if there are none.
	Read(names ...shell.Value) shell.Value
	Write(name string, appends bool)
	Remove(names []shell.Value, recursive, force bool)
	Move(from, to string)
	MakeFolder(name string)

	// Start and RunScript follow a process that the program starts, and return what it prints.
	Start(sh *shell.Shell, words []shell.Value) shell.Value
	RunScript(sh *shell.Shell, script shell.Value) shell.Value
	// RunUnread is told of code that is run without being known.
	RunUnread(source shell.Value)
	RunSQL(statements string)

	// Send returns the answer to a request.
	Send(r Request) shell.Value
	// Upload is told of data sent to a service that the call does not name.
	Upload()
	// Harm is told of an effect whose target is not known.
	Harm(e harm.Effect)
}

// A Request is what an HTTP library is asked to send.
type Request struct {
	Method string
	URLs   []shell.Value
	Body   []shell.Value
}

// Follow tells host what the calls in source do, and returns the first secret variable
// that it prints. The interpreter's shell must be its own, since the program may change folder.
func Follow(interpreter shell.Command, source string, language code.Language, host Host) shell.Value {
	p := &program{
		Command:   interpreter,
		name:      interpreter.Name.Text,
		language:  language,
		host:      host,
		functions: functionsByName,
	}
	p.follow(source)
	return p.printed
}

// A program is code that an interpreter is given.
type program struct {
	shell.Command
	name     string // the interpreter's
	language code.Language
	host     Host
	// The tables' own functions look names up, and Go lets no variable's
	// initialiser lead back to it. So they reach the index through here.
	functions func() map[string][]*function

	fetches bool          // it has made a web request
	listed  []shell.Value // what it listed last
	printed shell.Value
	// modelsInMemory means that it has given Django only databases that are thrown away when it ends.
	modelsInMemory bool
}

func (p *program) follow(source string) {
	p.Nested(func() shell.Value {
		code.Follow(p.Shell, source, p.language, p.visit)
		return shell.Value{}
	})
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
		p.host.RunUnread(shell.Download(p.name))
	}
	return nil
}

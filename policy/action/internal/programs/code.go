package programs

import (
	"github.com/agentgate/agentgate/policy/action/internal/code"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/harm"
	"github.com/agentgate/agentgate/policy/action/internal/library"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// runCode notes what the calls in a program do, and returns the first secret variable that it prints.
func (c command) runCode(source string, language code.Language) shell.Value {
	c.Shell = c.Fork()
	interpreter := c.Command
	interpreter.Name = shell.Text(c.program)
	return library.Follow(interpreter, source, language, codeHost{c: c})
}

// A codeHost is an interpreter as a [library.Host].
type codeHost struct{ c command }

func (h codeHost) Path(name string) string { return h.c.path(name) }

func (h codeHost) Read(names ...shell.Value) shell.Value { return h.c.readAll(names) }

func (h codeHost) Write(name string, appends bool) {
	path := h.c.path(name)
	if !appends {
		h.c.noteOverwrite(path, shell.Unknown("content"))
	}
	h.c.change(path, effect.Wrote, byProgram)
}

func (h codeHost) Remove(names []shell.Value, recursive, force bool) {
	h.c.removeAll(names, recursive, force)
}

func (h codeHost) Move(from, to string) { h.c.move(h.c.path(from), h.c.path(to), byProgram) }

func (h codeHost) MakeFolder(name string) { h.c.noteMade(name, true) }

func (h codeHost) Start(sh *shell.Shell, words []shell.Value) shell.Value {
	return h.c.start(sh, words, shell.Value{})
}

func (h codeHost) RunScript(sh *shell.Shell, script shell.Value) shell.Value {
	return h.c.runScript(sh, script)
}

func (h codeHost) RunUnread(source shell.Value) { h.c.runProgram(source, h.c.program, nil) }

func (h codeHost) RunSQL(statements string) { h.c.runSQL(statements) }

func (h codeHost) Send(r library.Request) shell.Value {
	return h.c.request(request{urls: r.URLs, method: r.Method, body: r.Body})
}

func (h codeHost) Upload() { h.c.upload(shell.Hole+"host", shell.Value{}) }

func (h codeHost) Harm(e harm.Effect) { h.c.noteHarm(e, "") }

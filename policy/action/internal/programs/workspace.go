// Package programs knows what programs do, and notes it in an [effect.Log].
//
// Start with [Workspace], through which an agent's tool runs commands and uses
// files. The shell tells host.Exec (exec.go) of each program that would run, which
// looks it up in the tables: wrappers run another command (wrappers.go),
// interpreters run code (interpreters.go), subcommands are patterns of arguments
// (subcommand.go, and package harm for those that do harm), and a handler reads
// what no table can describe. A program that none of them knows is looked into (guess.go).
// The functions that code may call are in package library.
package programs

import (
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/body"
	"github.com/agentgate/agentgate/policy/action/internal/code"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/patch"
	"github.com/agentgate/agentgate/policy/action/internal/place"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// A Workspace is the project's folder and shell, as one call of a tool has them.
type Workspace struct{ c command }

// Open returns the workspace in which a tool works. What it does there goes into log.
func Open(log *effect.Log, cwd, tool string) Workspace {
	h := &host{log: log, project: place.NewProject(cwd), programs: programsByName}
	return Workspace{c: h.commandIn(shell.New(h, h.project.Root), tool)}
}

// Enter changes the working folder.
func (w Workspace) Enter(folder string) { w.c.Dir = w.c.path(folder) }

// InBackground says that the call ends before its command does, and so cannot show a failure.
func (w Workspace) InBackground() { w.c.Masked = true }

// RunScript follows shell text.
func (w Workspace) RunScript(text string) { w.c.show(w.c.Source(text, shell.Value{})) }

// RunPowerShell follows PowerShell text.
func (w Workspace) RunPowerShell(text string) { w.c.show(w.c.WindowsScript(text, shell.Value{})) }

// RunPython follows a Python program.
func (w Workspace) RunPython(source string) {
	w.c.log.Run("python", func() shell.Value {
		w.c.as("python").runCode(source, code.Python)
		return shell.Value{}
	})
}

// RunWords follows a command that is already split into words.
func (w Workspace) RunWords(words []string) {
	args := make([]shell.Value, len(words))
	for i, word := range words {
		args[i] = shell.Text(word)
	}
	w.c.show(w.c.Run(args, shell.Value{}))
}

// Type follows keys sent to a running program, which may be a shell, a
// database's prompt or an interpreter's.
func (w Workspace) Type(keys string) {
	w.c.isTyped = true
	if !strings.HasPrefix(keys, "truncate -") {
		w.c.runSQL(keys)
	}
	if w.c.IsForeign(keys) {
		w.c.runCode(keys, code.Python)
		return
	}
	w.RunScript(strings.ReplaceAll(keys, "\r", "\n"))
}

// Read notes that a file's content is shown.
func (w Workspace) Read(name string) {
	if content := w.c.read(shell.Text(name)); !content.Is(shell.Secret) {
		w.noteRead(w.c.path(name))
	}
}

// List notes that the names in a folder are shown.
func (w Workspace) List(folder string) {
	path := w.c.path(folder)
	w.c.noteUsed(path)
	w.noteRead(path)
}

func (w Workspace) noteRead(path string) {
	w.c.log.Add(effect.FileRead).Scope(w.c.project.Scope(path)).Text("path", path)
}

// NotePath notes a path as an operand of the tool. Write, Delete, Move and Patch note their own.
func (w Workspace) NotePath(use effect.Use, name string) { w.c.notePath(use, name) }

func (c command) notePath(use effect.Use, name string) {
	if !c.log.WantsOperands {
		return
	}
	c.log.AddOperands(use, effect.Path, shell.Show(name))
	if !shell.Text(name).Known() {
		c.log.AddLost(use, effect.Path)
	}
	if relative, inside := c.project.Relative(c.path(name)); inside && relative != name {
		c.log.AddOperands(use, effect.RelativePath, shell.Show(relative))
	}
}

func (c command) noteChangedPath(name string, how effect.How) {
	for _, use := range effect.UsesFor(how) {
		c.notePath(use, name)
	}
}

// notePatched notes the operands in one file's part of a patch.
func (c command) notePatched(file patch.File, written body.Body) {
	c.noteChangedPath(file.Name, file.How)
	if file.IsNew {
		c.log.AddBody(effect.WritesFile, written)
	} else if file.How != effect.Deleted {
		c.log.AddBody(effect.EditsFile, written)
	}
}

// Write notes that a file is written or edited.
func (w Workspace) Write(name string, how effect.How, written body.Body) {
	w.c.noteChangedPath(name, how)
	w.c.write(effect.Touch{Path: w.c.path(name), How: how, Body: written}, byTool)
}

// Delete notes that a file is deleted.
func (w Workspace) Delete(name string) {
	w.c.noteChangedPath(name, effect.Deleted)
	w.c.deleteFile(w.c.path(name), byTool)
}

// Move notes that a file or folder is moved.
func (w Workspace) Move(source, destination string) {
	w.c.noteChangedPath(source, effect.Deleted)
	w.c.noteChangedPath(destination, effect.Filled)
	w.c.move(w.c.path(source), w.c.path(destination), byTool)
}

// Patch notes the files that a patch changes, and reports whether it names any.
func (w Workspace) Patch(patch string, isWhole bool) bool {
	return w.c.patch(shell.Value{Text: patch, Exact: isWhole}, byTool)
}

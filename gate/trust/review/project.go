// Package review is what a person does with gate.lock: pin servers, see what has changed
// since, and accept that.
//
// Start with [Open]. Each method returns a [Page] to print. To learn a server's tools it
// has to be started, which nothing here does to one that is untrusted.
package review

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/internal/git"
	"github.com/agentgate/agentgate/gate/mcp/proxy"
	"github.com/agentgate/agentgate/gate/trust"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/lock"
)

// A Page is the outcome of a command.
type Page struct {
	*document.Document
	ExitCode int
}

// A Project is a lock, and the servers that the settings beside it name.
type Project struct {
	// Given, if set, is how to reach the server that a command is about.
	Given *proxy.Server
	// Stderr receives what servers write there.
	Stderr io.Writer

	file *trust.File
	// isOfBase means that the lock is another commit's, and the settings here are not to be relied on.
	isOfBase bool
}

// Open finds the lock from the working folder.
func Open() (*Project, error) {
	file, err := trust.Open(".")
	return &Project{file: file}, err
}

// OpenAt takes the lock from a commit, such as a pull request's base. Without one, it is [Open].
func OpenAt(commit string) (*Project, error) {
	if commit == "" {
		return Open()
	}
	dir := trust.FolderFor(".")
	name := commit + ":./" + lock.FileName
	text, err := git.Repo{Top: dir}.Run("", "show", "--end-of-options", name)
	if err != nil {
		return nil, event.Problem{
			Place: event.Place{File: name}, Cause: "it cannot be read: " + err.Error(),
			Fix: "fetch that branch, as with fetch-depth: 0; a new lock counts once it is merged",
		}
	}
	l, err := lock.Parse(name, []byte(text))
	return &Project{file: &trust.File{Lock: l, Dir: dir, Exists: true}, isOfBase: true}, err
}

func problem(cause, fix string) error {
	return event.Problem{Place: event.Place{File: lock.FileName}, Cause: cause, Fix: fix}
}

// chosen returns the names, which the lock must have, or else all that it has.
func (p *Project) chosen(names []string) ([]string, error) {
	all := slices.Sorted(maps.Keys(p.file.Servers))
	if len(all) == 0 {
		return nil, problem("it is missing, or lists no server", "pin the project's servers with gate trust add")
	}
	for _, name := range names {
		if !slices.Contains(all, name) {
			return nil, problem(fmt.Sprintf("it has no server %q", name), "choose from: "+strings.Join(all, ", "))
		}
	}
	if len(names) == 0 {
		return all, nil
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}

// reach says how to start a server: as was given, as the settings have it, or else as it is pinned.
// It returns nil if none of them tells.
func (p *Project) reach(name string) (*proxy.Server, error) {
	if p.Given != nil {
		return p.Given, nil
	}
	configured, err := p.configured()
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(configured, func(s configuredServer) bool { return s.Name == name }); i >= 0 {
		s := configured[i].Server
		if p.isOfBase { // a variable can make a program run other code
			s.Env = nil
			s.Header = nil
		}
		return &s, nil
	}
	if l, isWhole := p.file.LaunchOf(name, p.file.Servers[name]); isWhole {
		return &proxy.Server{Name: name, Command: l.Command, Dir: l.Dir, URL: l.URL}, nil
	}
	return nil, nil
}

func unreachable(name string) error {
	return problem(fmt.Sprintf("neither it nor the project's settings say in full how to start %q", name),
		"give the command after --, or the --url")
}

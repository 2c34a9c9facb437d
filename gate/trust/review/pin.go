package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/agentgate/agentgate/gate/mcp/proxy"
	"github.com/agentgate/agentgate/gate/trust"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/lock"
	"github.com/agentgate/agentgate/policy/redact"
)

// Options say what to write into an entry. What is not set stays as it is.
type Options struct {
	Level lock.Level
	Notes string
	// PackagePath names the server's files, where its command does not show them.
	PackagePath string
	// NoPackage pins no files, as for a program that each machine builds.
	NoPackage bool
	// Tools, if any, are all that is accepted.
	Tools []string
	// AcceptFindings pins a text in which a scan has a high finding.
	AcceptFindings bool
	// DryRun writes nothing.
	DryRun bool
}

// Add pins the named servers, or all in the project's settings that are not yet pinned. Of a
// server that is pinned it changes only the level and the notes, unless its command is given.
func (p *Project) Add(ctx context.Context, names []string, o Options) (*Page, error) {
	if len(names) == 0 {
		var err error
		if names, err = p.unpinned(); err != nil {
			return nil, err
		}
	}
	return p.edit(names, o, func(name string, s lock.Server) (lock.Server, error) {
		wasListed := s.IsPinned() && (s.Level != lock.Untrusted || len(s.Tools) > 0)
		s.Level = cmp.Or(o.Level, s.Level, lock.Trusted)
		s.Notes = cmp.Or(redact.Secrets(o.Notes), s.Notes)
		if wasListed && p.Given == nil {
			return p.withPackage(s, nil, o)
		}
		server, err := p.reach(name)
		switch {
		case err != nil:
			return s, err
		case server == nil && o.Level == "" && o.Notes == "" && o.PackagePath == "":
			return s, unreachable(name)
		case server == nil:
			return p.withPackage(s, nil, o)
		}
		return p.pin(ctx, s, *server, o)
	})
}

func (p *Project) unpinned() (names []string, err error) {
	configured, err := p.configured()
	if err == nil && len(configured) == 0 {
		err = problem("the project's settings name no MCP server", "name one: gate trust add NAME -- COMMAND")
	}
	for _, server := range configured {
		s := p.file.Servers[server.Name]
		isDue := !s.IsPinned() && s.Level != lock.Untrusted && server.Obstacle == ""
		if isDue && !slices.Contains(names, server.Name) {
			names = append(names, server.Name)
		}
	}
	return names, err
}

// Update accepts what the named servers, or all, are now.
func (p *Project) Update(ctx context.Context, names []string, o Options) (*Page, error) {
	names, err := p.chosen(names)
	if err != nil {
		return nil, err
	}
	return p.edit(names, o, func(name string, s lock.Server) (lock.Server, error) {
		o := o
		o.PackagePath = cmp.Or(o.PackagePath, p.pathOf(s))
		if s.Level == lock.Untrusted {
			return p.withPackage(s, nil, o)
		}
		server, err := p.reach(name)
		switch {
		case err != nil:
			return s, err
		case server == nil && (s.IsPinned() || o.PackagePath == ""):
			return s, unreachable(name)
		case server == nil:
			return p.withPackage(s, nil, o)
		}
		now, err := p.pin(ctx, s, *server, o)
		if err != nil || len(o.Tools) == 0 {
			return now, err
		}
		return withTools(s, now, o.Tools)
	})
}

func (p *Project) pathOf(s lock.Server) string {
	if s.Package.Path == "" {
		return ""
	}
	return p.file.LocalPath(s.Package.Path)
}

// withTools accepts the command and the package, and of all that the server says only the named tools.
func withTools(before, now lock.Server, names []string) (lock.Server, error) {
	tools := map[string]lock.Definition{}
	maps.Copy(tools, before.Tools)
	for _, name := range names {
		if now.Tools[name] == "" {
			return now, problem(fmt.Sprintf("the server offers no tool %q", name), "gate trust verify lists the changes")
		}
		tools[name] = now.Tools[name]
	}
	now.Tools = tools
	now.Instructions = before.Instructions
	return now, nil
}

// pin returns the entry with what the server is now.
func (p *Project) pin(ctx context.Context, s lock.Server, server proxy.Server, o Options) (lock.Server, error) {
	launch := proxy.LaunchOf(server)
	now := p.file.Describe(launch)
	now.Level, now.Notes, now.Package = s.Level, s.Notes, s.Package
	if s.Level == lock.Untrusted {
		return p.withPackage(now, nil, o)
	}
	if err := p.describe(ctx, &now, server); err != nil {
		return s, err
	}
	wentWithout := s.Package == lock.Package{} && len(s.Tools) > 0 && p.file.IsLaunchOf(launch, s)
	if wentWithout {
		return p.withPackage(now, nil, o)
	}
	o.PackagePath = cmp.Or(o.PackagePath, p.pathOf(s))
	return p.withPackage(now, &launch, o)
}

// describe starts the server, and puts its instructions and tools into an entry.
func (p *Project) describe(ctx context.Context, into *lock.Server, server proxy.Server) error {
	failed := func(err error) error {
		return event.Problem{
			Cause: fmt.Sprintf("server %q did not list its tools: %v", server.Name, err),
			Fix:   "check that it starts here, with the variables that it needs",
		}
	}
	description, err := proxy.Describe(ctx, server, p.Stderr)
	if err != nil {
		return failed(err)
	}
	known := proxy.LaunchOf(server).Known
	into.Instructions = lock.LinesOf(known.Hide(description.Instructions))
	into.Tools = map[string]lock.Definition{}
	for _, item := range description.Tools {
		name, definition, err := lock.Define(known.HideInJSON(item))
		if earlier := into.Tools[name]; err == nil && earlier != "" && earlier != definition {
			err = fmt.Errorf("two tools are named %q", name)
		}
		if err != nil {
			return failed(err)
		}
		into.Tools[name] = definition
	}
	return nil
}

// withPackage takes the digest of the files that the options name, or else that the launch runs, if there is one.
func (p *Project) withPackage(s lock.Server, launch *trust.Launch, o Options) (lock.Server, error) {
	var err error
	switch {
	case o.NoPackage:
		s.Package = lock.Package{}
	case o.PackagePath != "":
		s.Package, err = p.file.PackageOf(trust.Launch{}, p.file.PinnedPath(o.PackagePath))
	case launch != nil:
		imported := s.Package.AgentGuardHash
		s.Package, err = p.file.PackageOf(*launch, "")
		if errors.Is(err, trust.ErrNoPackage) {
			s.Package.AgentGuardHash = imported
			err = nil
		}
	}
	if err != nil {
		return s, event.Problem{Cause: "the package cannot be read: " + err.Error(), Fix: "check --package-path"}
	}
	return s, nil
}

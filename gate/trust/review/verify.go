package review

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/mcp/proxy"
	"github.com/agentgate/agentgate/gate/trust"
	"github.com/agentgate/agentgate/policy/lock"
	"github.com/agentgate/agentgate/policy/redact"
)

// Verify holds the named servers, or all, against the lock. It starts only those that the proxy
// would start. packagePath is for an entry that does not say where its package is.
func (p *Project) Verify(ctx context.Context, names []string, packagePath string) (*Page, error) {
	chosen, err := p.chosen(names)
	if err != nil {
		return nil, err
	}
	var result struct {
		Servers []comparison `json:"servers"`
	}
	for _, name := range chosen {
		result.Servers = append(result.Servers, p.verify(ctx, name, packagePath))
	}
	inSettings, err := p.settingsAgainstLock()
	if err != nil && len(names) == 0 { // a named server has said so itself, if it needed the settings
		return nil, err
	}
	isOther := func(c comparison) bool { return len(names) > 0 && !slices.Contains(names, c.Name) }
	result.Servers = withRemarks(result.Servers, slices.DeleteFunc(inSettings, isOther))
	counts := map[status]int{}
	for _, c := range result.Servers {
		counts[c.Status]++
	}
	page := &Page{Document: document.New(redact.Text{}, &result)}
	switch {
	case counts[changed] > 0:
		page.ExitCode = gate.ExitPolicy
		page.Title = redact.Sprintf("%s from gate.lock", words.Count(counts[changed], "server differs|servers differ"))
	case counts[unchecked] > 0 || counts[same] == 0:
		page.ExitCode = gate.ExitInput
		page.Title = redact.Sprintf("%s could not be checked", words.Count(len(chosen)-counts[same], "server"))
	default:
		page.Title = redact.Sprintf("%s as pinned", words.Count(counts[same], "server is|servers are"))
	}
	for _, c := range result.Servers {
		page.Add(c.section())
	}
	return page, nil
}

func outcome(name string, s status, remark string) comparison {
	return comparison{Name: name, Status: s, Remarks: strings.Split(remark, "\n  ")}
}

func (p *Project) verify(ctx context.Context, name, packagePath string) comparison {
	entry := p.file.Servers[name]
	if packagePath != "" || !entry.IsPinned() && (entry.Level != lock.Untrusted || entry.Package.Path != "") {
		c := p.verifyPackage(name, entry.Package, cmp.Or(packagePath, p.pathOf(entry)))
		if c.Status != same || !entry.IsPinned() || entry.Level == lock.Untrusted {
			return c
		}
	}
	if entry.Level == lock.Untrusted {
		return outcome(name, notRun, summaryOf(entry))
	}
	server, err := p.reach(name)
	if err == nil && server == nil {
		err = unreachable(name)
	}
	if err != nil {
		return outcome(name, unchecked, err.Error())
	}
	return p.verifyRunning(ctx, name, *server)
}

func (p *Project) verifyRunning(ctx context.Context, name string, server proxy.Server) comparison {
	launch := proxy.LaunchOf(server)
	pin, err := p.file.Admit(launch)
	if err != nil {
		return p.refused(launch, err)
	}
	now := p.file.Servers[name]
	if err := p.describe(ctx, &now, server); err != nil {
		return outcome(name, unchecked, err.Error())
	}
	if err := pin.CheckPackage(); err != nil {
		return p.refused(launch, err)
	}
	return compare(name, p.file.Lock, only(name, now))
}

// refused shows what can be told of a server without running it.
func (p *Project) refused(launch trust.Launch, why error) comparison {
	if errors.Is(why, trust.ErrNoPackage) {
		return outcome(launch.Name, unchecked, why.Error())
	}
	now := p.file.Servers[launch.Name]
	if !p.file.IsLaunchOf(launch, now) {
		described := p.file.Describe(launch)
		now.Command, now.Dir, now.URL = described.Command, described.Dir, described.URL
	}
	if found, err := p.file.PackageOf(launch, now.Package.Path); err == nil && now.Package.Digest != "" {
		now.Package = found
	}
	c := compare(launch.Name, p.file.Lock, only(launch.Name, now))
	c.Status = changed
	c.Remarks = []string{why.Error(), "gate trust update --dry-run starts it, and shows what else has changed"}
	return c
}

func (p *Project) verifyPackage(name string, pinned lock.Package, path string) comparison {
	var isSame bool
	var err error
	switch {
	case pinned.Digest == "" && pinned.AgentGuardHash == "":
		return outcome(name, unchecked, "it has no digest to compare; gate trust update takes one")
	case path == "":
		return outcome(name, unchecked, "the lock does not say where its package is; name it with --package-path")
	case pinned.Digest == "":
		isSame, err = trust.HasAgentGuardHash(path, pinned.AgentGuardHash)
	default:
		var found lock.Package
		found, err = p.file.PackageOf(trust.Launch{}, p.file.PinnedPath(path))
		isSame = found.Digest == pinned.Digest
	}
	switch {
	case err != nil:
		return outcome(name, unchecked, "its package cannot be read: "+err.Error())
	case !isSame:
		return outcome(name, changed, "the files of its package have changed")
	}
	return outcome(name, same, "the files of its package are the pinned ones")
}

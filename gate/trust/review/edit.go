package review

import (
	"maps"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/trust"
	"github.com/agentgate/agentgate/gate/trust/scan"
	"github.com/agentgate/agentgate/policy/lock"
	"github.com/agentgate/agentgate/policy/redact"
)

// An edited is the JSON form of what a command did to the lock.
type edited struct {
	Written  bool            `json:"written"`
	Servers  []comparison    `json:"servers"`
	Findings []*scan.Finding `json:"findings"`
}

// edit changes some entries, and writes all of them or none.
func (p *Project) edit(names []string, o Options, alter func(string, lock.Server) (lock.Server, error)) (*Page, error) {
	after := &lock.Lock{Servers: maps.Clone(p.file.Servers)}
	for _, name := range names {
		var err error
		if after.Servers[name], err = alter(name, p.file.Servers[name]); err != nil {
			return nil, err
		}
	}
	return p.replace(after, names, o)
}

// replace saves a lock in which the named entries may differ, unless they bring a high finding.
func (p *Project) replace(after *lock.Lock, names []string, o Options) (*Page, error) {
	result := &edited{Findings: newFindings(p.file.Lock, after)}
	for _, name := range names {
		result.Servers = append(result.Servers, compare(name, p.file.Lock, after))
	}
	page := &Page{Document: document.New(redact.Const("gate.lock is as it was"), result)}
	switch {
	case slices.ContainsFunc(result.Findings, (*scan.Finding).IsHigh) && !o.AcceptFindings:
		page.ExitCode = gate.ExitPolicy
		page.Title = redact.Const("gate.lock is not written: read the findings, and pass --accept-findings if harmless")
	case o.DryRun || slices.Equal(p.file.Bytes(), after.Bytes()):
	default:
		p.file.Lock = after
		if err := p.file.Save(); err != nil {
			return nil, err
		}
		result.Written = true
		page.Title = redact.Const("gate.lock is written: commit it, and restart the servers that it changes")
	}
	for _, c := range result.Servers {
		page.Add(c.section())
	}
	page.Add(findingsTable(result.Findings))
	if result.Written {
		page.Add(p.reminders())
	}
	return page, nil
}

// reminders say where the settings are at odds with the lock. A first entry, for one, shuts all other servers out.
func (p *Project) reminders() (s document.Section) {
	found, _ := p.settingsAgainstLock() // the lock is written all the same, and verify reports broken settings
	for _, c := range found {
		s.Title = redact.Const("In the project's settings")
		s.Lines = append(s.Lines, document.Textf("%s: %s", c.Name, strings.Join(c.Remarks, "; ")))
	}
	return s
}

// newFindings leaves out what was accepted before: the findings in texts that both locks have.
func newFindings(before, after *lock.Lock) []*scan.Finding {
	accepted := map[string]bool{}
	for _, f := range scan.Lock(before).Findings {
		accepted[f.Identity] = true
	}
	return slices.DeleteFunc(scan.Lock(after).Findings, func(f *scan.Finding) bool { return accepted[f.Identity] })
}

// Remove takes servers out of the lock, after which they are not started.
func (p *Project) Remove(names []string) (*Page, error) {
	names, err := p.chosen(names)
	if err != nil {
		return nil, err
	}
	after := &lock.Lock{Servers: maps.Clone(p.file.Servers)}
	for _, name := range names {
		delete(after.Servers, name)
	}
	return p.replace(after, names, Options{AcceptFindings: true})
}

// Import adds the servers of AgentGuard's registry. One that the lock has keeps its pins, and
// the tighter of the two levels.
func (p *Project) Import(registry string) (*Page, error) {
	data, err := trust.Read(registry)
	if err != nil {
		return nil, err
	}
	imported, err := lock.ParseAgentGuard(registry, data)
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(imported.Servers))
	return p.edit(names, Options{}, func(name string, s lock.Server) (lock.Server, error) {
		theirs := imported.Servers[name]
		theirs.Notes = redact.Secrets(theirs.Notes)
		switch {
		case s.Level == "":
			return theirs, nil
		case theirs.Level.IsTighterThan(s.Level):
			s.Level = theirs.Level
		}
		return s, nil
	})
}

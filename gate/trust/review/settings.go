package review

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/agentgate/agentgate/gate/mcp/proxy"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/gate/setup"
	"github.com/agentgate/agentgate/policy/lock"
)

// A configuredServer is one that the project's settings name.
type configuredServer struct {
	proxy.Server
	setup.Bypass
}

// configured returns the servers of the project's okgate.yaml and of its clients' settings.
func (p *Project) configured() (servers []configuredServer, err error) {
	if project.Okgate() != "" {
		settled, err := proxy.Settle(proxy.Config{})
		if err != nil {
			return nil, err
		}
		for _, s := range settled.Servers {
			servers = append(servers, configuredServer{Server: s})
		}
	}
	inSettings, err := setup.ConfiguredServers(p.file.Dir)
	for _, c := range inSettings {
		s := proxy.Server{Name: c.Name, Command: c.Command, Env: c.Env, Dir: p.file.Dir}
		if len(c.Command) == 0 {
			s = proxy.Server{Name: c.Name, URL: c.URL, Header: http.Header{}}
			for name, value := range c.Headers {
				s.Header.Set(name, value)
			}
		}
		servers = append(servers, configuredServer{Server: s, Bypass: c.Bypass})
	}
	return servers, err
}

// settingsAgainstLock finds the servers of the settings that a client reaches without the proxy, and
// those that the proxy would refuse though their entry is in order: unlisted ones, and second ones of a name.
func (p *Project) settingsAgainstLock() (found []comparison, err error) {
	configured, err := p.configured()
	seen := map[string]bool{}
	for _, server := range configured {
		entry, isListed := p.file.Servers[server.Name]
		hasOwnOutcome := isListed && !seen[server.Name] || entry.Level == lock.Untrusted
		seen[server.Name] = true
		if !hasOwnOutcome && server.Obstacle == "" {
			pin, err := p.file.Admit(proxy.LaunchOf(server.Server))
			if err != nil {
				found = append(found, outcome(server.Name, changed, err.Error()))
				continue
			}
			entry = pin.Server
		}
		if server.File != "" {
			found = append(found, bypassed(server, entry.Level))
		}
	}
	return found, err
}

// bypassed counts as a difference if the lock has a level that nothing enforces.
func bypassed(server configuredServer, level lock.Level) comparison {
	cause := server.File + " has the client reach it without gate mcp"
	fix := "gate init puts the proxy before it"
	if server.Obstacle != "" {
		fix = "gate init cannot change that, since " + server.Obstacle
	}
	if level == lock.Untrusted || level == lock.Restricted {
		return outcome(server.Name, changed, fmt.Sprintf("%s, so being %s has no effect; %s", cause, level, fix))
	}
	return outcome(server.Name, unguarded, fmt.Sprintf("%s, so no changed tool is withheld; %s", cause, fix))
}

// withRemarks adds each of more to the comparison of its name, or else after the others.
func withRemarks(all, more []comparison) []comparison {
	for _, c := range more {
		i := slices.IndexFunc(all, func(other comparison) bool { return other.Name == c.Name })
		if i < 0 {
			all = append(all, c)
			continue
		}
		all[i].Remarks = append(all[i].Remarks, c.Remarks...)
		if c.Status == changed {
			all[i].Status = changed
		}
	}
	return all
}

package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/gate/trust"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/lock"
	"github.com/agentgate/agentgate/policy/redact"
)

// LaunchOf describes a server for the lock.
func LaunchOf(s Server) trust.Launch {
	l := trust.Launch{Name: s.Name, Command: s.Command, Dir: s.Dir, Env: s.Env, URL: s.URL}
	for name, values := range s.Header {
		l.Known.AddSetting(name, strings.Join(values, " "))
	}
	// What a client sets for a server, the proxy inherits. So both count alike.
	for _, variable := range append(os.Environ(), s.Env...) {
		name, value, _ := strings.Cut(variable, "=")
		l.Known.AddNamed(name, value)
	}
	l.Known.AddIn(s.URL)
	l.Known.AddIn(strings.Join(s.Command, " "))
	return l
}

// CheckLock fails if gate.lock lets none of the servers of settled settings run.
func (c Config) CheckLock() error {
	_, err := c.applyLock()
	return err
}

// applyLock leaves out the servers that gate.lock does not let run, and puts a screen
// before the others. It returns the screens by the servers' names.
func (c *Config) applyLock() (map[string]*screen, error) {
	dir := filepath.Dir(c.OkgateFile)
	file, err := trust.Open(dir)
	if err == nil && !file.Exists && project.InProject(c.Dir) {
		file, err = trust.Open(c.Dir) // an editor may start its servers anywhere
	}
	if err != nil || !file.Exists {
		return nil, err
	}
	screens := map[string]*screen{}
	var admitted []Server
	var refusals []error
	for _, server := range c.Servers {
		pin, err := file.Admit(LaunchOf(server))
		if err != nil {
			refusals = append(refusals, err)
			continue
		}
		screens[server.Name] = newScreen(pin, c.Warn)
		if pin.IsPinned() {
			server.Screen = screens[server.Name].pass
		} else {
			c.Warn("%s pins no tools of server %q; gate trust add does that", lock.FileName, server.Name)
		}
		if pin.Level == lock.Restricted && c.Mode == guard.Observe {
			c.Warn("server %q is restricted, so the mode is enforce", server.Name)
			c.Mode = guard.Enforce
		}
		admitted = append(admitted, server)
	}
	if len(admitted) == 0 {
		return nil, errors.Join(refusals...)
	}
	for _, refusal := range refusals {
		c.Warn("%v", refusal)
	}
	c.Servers = admitted
	return screens, nil
}

// isScreened reports whether some server's tools are pinned.
func (s *session) isScreened() bool {
	return slices.ContainsFunc(s.Servers, func(server Server) bool { return server.Screen != nil })
}

// addTrust notes on a call what the lock holds against it. The judge goes by that, now and in any check.
func (s *session) addTrust(e *event.Event, owner string) {
	if screen := s.screens[owner]; screen != nil {
		switch {
		case s.merged == nil && screen.withholds(e.Tool):
			e.ChangeFacts().Trust = event.Withheld
		case screen.pin.Level == lock.Restricted:
			e.ChangeFacts().Trust = event.Restricted
		}
		return
	}
	// Of several servers, none is given a name that its screen has taken out.
	for _, server := range s.Servers {
		own := strings.TrimPrefix(e.Tool, cmp.Or(server.Prefix, server.Name)+"__")
		if screen := s.screens[server.Name]; screen != nil && screen.withholds(own) {
			e.Server = cmp.Or(server.Prefix, server.Name)
			e.ChangeFacts().Trust = event.Withheld
			return
		}
	}
}

// vetPin refuses a call, in any mode, unless its tool was last listed as it is pinned.
func (s *session) vetPin(c *call, listErr error) *guard.Refusal {
	switch {
	case c.event.Trust() == event.Withheld:
		return &guard.Refusal{
			Code:  codeWithheld,
			Cause: fmt.Sprintf("%s is new or has changed since its server was pinned", redact.Name(c.event.Tool)),
			Fix:   "do the task without it, or ask the user to review it with `gate trust verify`",
		}
	case s.merged != nil || !s.isScreened():
		return nil
	case listErr != nil:
		return cannotList(listErr)
	case c.tool.name == "": // a server may answer to a name that it does not list
		return unknownTool(c.event.Tool, "")
	}
	return nil
}

package proxy

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/guard/keys"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

// Config is everything that one proxy needs. An okgate.yaml fills in what is not set.
type Config struct {
	// Options are the guard's. Their Session is what caps and approvals belong
	// to, and is never the client's to choose: empty means a new one, whose
	// approvals pass to the next such proxy of the same servers. An empty Agent
	// is "mcp". The project's kill switch is added to Kill.
	guard.Options
	// RulesFile is read unless Rules are set. Empty means the project's.
	RulesFile string
	Servers   []Server
	// OkgateFile is looked for in the project if there are no Servers.
	OkgateFile string
	// ApprovalWait keeps a call open that long for a decision. Zero refuses it
	// at once, for the agent to repeat.
	ApprovalWait time.Duration
	// PlainFakes answers a faked call with no more than that it was faked,
	// where the tool's output schema allows.
	PlainFakes bool
	// Holder is set if the client is known by a key, whose agent is Agent.
	Holder *KeyHolder
	// Stderr receives what child processes write there.
	Stderr io.Writer
	// Warn receives the proxy's own remarks.
	Warn func(format string, args ...any)

	// onListed is for [Offered].
	onListed func(call event.Event)
}

// ErrNoServer means that neither the configuration nor the project names one.
var ErrNoServer = errors.New("name a server: -- COMMAND, --url URL, or --config okgate.yaml")

// complete finds the okgate.yaml and the project, and takes their settings.
func (c *Config) complete() error {
	if c.Warn == nil {
		c.Warn = func(string, ...any) {}
	}
	askedForDryRun := c.Mode == guard.DryRun
	c.findOkgateAmongRules()
	if c.OkgateFile == "" && len(c.Servers) == 0 {
		c.OkgateFile = project.Okgate()
		if c.OkgateFile == "" {
			return ErrNoServer
		}
	}
	root := project.Root(filepath.Dir(c.OkgateFile))
	c.Kill = c.Kill.With(guard.NewKillSwitch(root))
	// An editor may start its servers anywhere, and name the project by its ledger.
	if c.Dir != "" && project.InProject(c.Dir) {
		c.Kill = c.Kill.With(guard.NewKillSwitch(project.Root(c.Dir)))
	}
	c.Dir = cmp.Or(c.Dir, filepath.Join(root, project.RunsDir))
	if c.OkgateFile != "" {
		if err := c.applyOkgate(); err != nil {
			return err
		}
	}
	c.Mode = cmp.Or(c.Mode, guard.Observe)
	c.Agent = cmp.Or(c.Agent, "mcp")
	c.addKnownSecrets()
	c.Alerts.Warn = c.Warn
	if err := c.Alerts.Check(); err != nil {
		return err
	}
	if c.Holder != nil {
		return c.applyScope(askedForDryRun)
	}
	return nil
}

func (c *Config) findOkgateAmongRules() {
	if name := filepath.Base(c.RulesFile); c.OkgateFile == "" && (name == "okgate.yaml" || name == "okgate.yml") {
		c.OkgateFile, c.RulesFile = c.RulesFile, ""
	}
}

// Settle returns the settings that [Run] would go by, with their rules. It starts no server.
func Settle(c Config) (Config, error) {
	if err := c.complete(); err != nil {
		return c, err
	}
	return c, c.loadRules()
}

// SettleRules is [Settle] for a command that names no server. It takes the project's
// okgate.yaml if there is one, and leaves its upstreams unread, since they need secrets.
func SettleRules(c Config) (Config, error) {
	if c.RulesFile == "" {
		c.OkgateFile = cmp.Or(c.OkgateFile, project.Okgate())
	}
	c.Servers = []Server{{}}
	return Settle(c)
}

// loadRules finds the rules as the guard does, and fails on broken ones whatever the mode.
func (c *Config) loadRules() error {
	options := c.Options
	options.Mode = guard.Enforce
	g, err := guard.OpenInProject(options, "", c.RulesFile)
	if err == nil {
		c.Rules = g.Rules()
	}
	return err
}

// addKnownSecrets tells the guard what the servers are given, since they may repeat it.
func (c *Config) addKnownSecrets() {
	for _, s := range c.Servers {
		for name, values := range s.Header {
			for _, value := range values {
				c.Known.AddSetting(name, value)
			}
		}
		for _, variable := range s.Env {
			name, value, _ := strings.Cut(variable, "=")
			c.Known.AddSetting(name, value)
		}
		c.Known.AddIn(s.URL)
		c.Known.AddIn(strings.Join(s.Command, " "))
	}
	// A server inherits these, and a client's settings hand it its keys that way.
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		c.Known.AddNamed(name, value)
	}
}

func (c *Config) applyOkgate() error {
	rules, err := project.LoadRules(project.Folder(""), c.OkgateFile)
	if err != nil {
		return err
	}
	agent := c.Agent
	if c.Holder != nil {
		agent = "" // the key vouches for the name, and applyScope takes its settings
	}
	file, err := rules.Okgate(agent, len(c.Servers) == 0)
	switch {
	case err != nil:
		return err
	case c.RulesFile == "":
		c.Rules = rules
	case file.HasRules:
		return event.Problem{
			Place: event.Place{File: c.OkgateFile},
			Cause: "it has rules of its own, which --rules would set aside",
			Fix:   "keep the rules in one of the two files",
		}
	}
	folder := folderOf(c.OkgateFile)
	for _, upstream := range file.Upstreams {
		c.Servers = append(c.Servers, serverOf(upstream, folder))
	}
	c.Mode = cmp.Or(c.Mode, guard.Mode(file.Mode))
	c.PlainFakes = c.PlainFakes || file.PlainFakes
	c.ApprovalTTL = cmp.Or(c.ApprovalTTL, file.TTL)
	c.ApprovalWait = cmp.Or(c.ApprovalWait, file.Wait)
	c.Kill = c.Kill.With(killSwitchOf(file, folder))
	if len(c.Alerts.Addresses()) == 0 && c.Holder == nil { // a listener has said so at its start
		for _, key := range file.Unusable {
			c.Warn("%s: %s names a variable that is not set, so it gets no alerts", c.OkgateFile, key)
		}
	}
	c.Alerts = c.Alerts.With(file)
	return nil
}

// folderOf is where the paths in a file start.
func folderOf(file string) project.Folder {
	dir, _ := filepath.Abs(filepath.Dir(file)) // the file was just read from here
	return project.Folder(dir)
}

func serverOf(u policy.Upstream, folder project.Folder) Server {
	s := Server{Name: u.Name, Prefix: u.Prefix, Timeout: u.Timeout}
	if u.Command == nil {
		s.URL = u.URL
		s.Header = http.Header{}
		for name, value := range u.Headers {
			s.Header.Set(name, strings.TrimSpace(value))
		}
		return s
	}
	s.Command, s.Env, s.Dir = u.Command, u.Env, folder.Path(u.Dir)
	if u.Dir == "" && strings.ContainsAny(s.Command[0], `/\`) {
		s.Command[0] = folder.Path(s.Command[0])
	}
	return s
}

func killSwitchOf(file *policy.Okgate, folder project.Folder) guard.KillSwitch {
	k := guard.KillSwitch{Variables: file.KillVariables}
	for _, name := range file.KillFiles {
		k.Files = append(k.Files, folder.Path(name))
	}
	return k
}

// Keys returns the store of the project that has the okgate.yaml, or else of the working
// folder's. It reads no rules, so a mistake in them keeps no key from being revoked.
func (c Config) Keys() keys.Store {
	c.findOkgateAmongRules()
	store := keys.In(project.Root(filepath.Dir(c.OkgateFile)))
	store.Okgate = cmp.Or(c.OkgateFile, project.Okgate())
	return store
}

// KillSwitch returns the switch that stops a proxy which is given this
// okgate.yaml, or else the project's. If that file has a mistake, the gate's own
// switch comes with the error.
func KillSwitch(okgateFile string) (guard.KillSwitch, error) {
	own := guard.NewKillSwitch(project.Root(filepath.Dir(okgateFile)))
	okgateFile = cmp.Or(okgateFile, project.Okgate())
	if okgateFile == "" {
		return own, nil
	}
	rules, err := project.LoadRules(project.Folder(""), okgateFile)
	if err != nil {
		return own, err
	}
	file, err := rules.Okgate("", false)
	if err != nil {
		return own, err
	}
	return own.With(killSwitchOf(file, folderOf(okgateFile))), nil
}

// openGuard returns nil if observing cannot record: that never breaks the agent.
func (c *Config) openGuard() (*guard.Guard, error) {
	g, err := guard.OpenInProject(c.Options, "", c.RulesFile)
	if _, badRules := errors.AsType[event.Problems](err); err == nil || badRules || c.Mode.Guards() {
		return g, err
	}
	c.Warn("nothing is recorded: %v", err)
	return nil, nil
}

package team

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/agentgate/agentgate/gate/author"
	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/guard/keys"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/mcp/proxy"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/redact"
)

// Issued is a new key.
type Issued struct {
	Secret string
	// Replaces means that the agent had a key, which no longer works.
	Replaces bool
	// RulesFile is where the agent's limits were written, if any were given.
	RulesFile string
}

// CreateKey gives the agent a key to proxies with these settings. A scope that
// limits anything is first written into their rules.
func CreateKey(c proxy.Config, agent string, scope author.Scope) (issued Issued, err error) {
	if err := keys.CheckName(agent); err != nil {
		return issued, err
	}
	if c, err = proxy.SettleRules(c); err != nil {
		return issued, err
	}
	store := c.Keys()
	all, err := store.List()
	if err != nil {
		return issued, err
	}
	issued.Replaces = slices.ContainsFunc(all, func(k keys.Key) bool { return k.Agent == agent })
	isScoped := slices.ContainsFunc(c.Rules.Agents(), func(a policy.Agent) bool { return a.Name == agent })
	if !scope.IsZero() {
		isScoped = true
		issued.RulesFile, err = author.SetScope(c.Rules, filepath.Join(project.Top(), "gate.yaml"), agent, scope)
		if err != nil {
			return issued, err
		}
	}
	issued.Secret, err = store.Issue(agent, isScoped)
	return issued, err
}

// RotateKey replaces the agent's key, and nothing else.
func RotateKey(c proxy.Config, agent string) (Issued, error) {
	store := c.Keys()
	old, err := store.Of(agent)
	if err != nil {
		return Issued{}, err
	}
	secret, err := store.Issue(agent, old.Scoped)
	return Issued{Secret: secret, Replaces: true}, err
}

type keyList struct {
	Schema string      `json:"schema"`
	Keys   []listedKey `json:"keys"`
}

type listedKey struct {
	Agent redact.Text `json:"agent"`
	// Created is not known of a key in an okgate.yaml.
	Created   time.Time `json:"created_at,omitzero"`
	HasLimits bool      `json:"has_limits"`
}

// Keys lists the keys that work, without their digests.
func Keys(c proxy.Config) (*document.Document, error) {
	all, err := c.Keys().List()
	if err != nil {
		return nil, err
	}
	list := &keyList{Schema: "agentgate.keys/v1"}
	for _, key := range all {
		list.Keys = append(list.Keys, listedKey{Agent: redact.Name(key.Agent), Created: key.Created, HasLimits: key.Scoped})
	}
	d := document.New(redact.Sprintf("%s", words.Count(len(all), "key")), list)
	d.Add(document.Table("", list.Keys, document.AllRows, keyRow,
		document.Left("Agent"), document.Left("Created"), document.Left("Issued")))
	return d, nil
}

func keyRow(k listedKey) []document.Cell {
	created, limits := "in the okgate.yaml", "without limits"
	if !k.Created.IsZero() {
		created = words.Time(k.Created)
	}
	if k.HasLimits {
		limits = "with limits"
	}
	return []document.Cell{document.Text(k.Agent), document.Textf("%s", created), document.Textf("%s", limits)}
}

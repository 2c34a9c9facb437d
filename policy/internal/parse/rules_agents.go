package parse

import (
	"slices"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/doc"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
)

// An Agent is an item of "agents". Its tools and caps become rules like any other.
type Agent struct {
	Name string
	// Mode, if set, is the proxy's for this agent. Upstreams, if any, are the only servers that it gets.
	Mode      string
	Upstreams []string
	// KeyDigest is the key_hash of an okgate.yaml.
	KeyDigest string

	allowed, denied ruleset.Patterns
}

// MayCall reports whether the agent's own lists leave it the event's tool.
func (a *Agent) MayCall(e *event.Event) bool {
	bare := ruleset.NameOf(e).Bare()
	isDenied := len(a.denied.Include) > 0 && a.denied.Match(e.Tool, bare)
	return !isDenied && a.allowed.Match(e.Tool, bare)
}

// agents reads our own "agents", which are written as okgate's are.
func (p *parser) agents(list doc.Value) {
	o := &okgateParser{parser: p}
	o.readCounters(doc.Value{})
	agents := o.List(list)
	for _, agent := range agents {
		o.agent(agent)
	}
	o.allCaps(doc.Value{}, agents)
}

func (o *okgateParser) agent(item doc.Value, moreKeys ...string) {
	keys := slices.Concat([]string{"allow", "deny", "upstreams", "mode", "caps"}, moreKeys)
	if !o.Mapping(item, []string{"name"}, keys...) {
		return
	}
	agent := Agent{
		Name:      o.Name(item.Key("name")),
		Mode:      o.OptionalChoice(item.Key("mode"), "dry-run", "enforce"),
		KeyDigest: o.prose(item.Key("key_hash")),
		allowed:   o.toolPatterns(item.Key("allow")),
	}
	if upstreams := item.Key("upstreams"); upstreams.IsSet() {
		for _, name := range o.List(upstreams) {
			agent.Upstreams = append(agent.Upstreams, o.Name(name))
		}
	}
	actor := ruleset.Syntax{}.Patterns(agent.Name)
	agent.denied = o.objectTo(item.Key("deny"), "agents/"+agent.Name+"/deny", ruleset.Refused, actor)
	notIncluded := ruleset.Patterns{Exclude: agent.allowed.Include}
	excluded := ruleset.Patterns{Include: agent.allowed.Exclude}
	for _, tools := range []ruleset.Patterns{notIncluded, excluded} {
		if !tools.IsSet() {
			continue
		}
		o.addEventRule(ruleset.Rule{
			ID: "agents/" + agent.Name + "/allow", Place: o.Place(item.Key("allow")), Role: ruleset.RoleDeny,
			Verdict: ruleset.Refused, Text: "the tool is not on the agent's allow list",
		}, ruleset.Selector{Tools: tools, Actors: actor})
	}
	o.Agents = append(o.Agents, agent)
}

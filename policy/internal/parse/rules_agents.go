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

	place           event.Place
	allowed, denied ruleset.Patterns
}

// Terms lists what the item says besides its rules.
func (a *Agent) Terms() []ruleset.Term {
	var terms []ruleset.Term
	add := func(text string, permits bool) {
		text = "the agent " + a.Name + " " + text
		terms = append(terms, ruleset.Term{Key: text, Text: text, Place: a.place, Permits: permits})
	}
	if a.Mode != "" {
		add("is in "+a.Mode+" mode", a.Mode == "enforce") // which overrides a dry run
	}
	if len(a.Upstreams) > 0 {
		add("gets only some servers", false)
	}
	for _, name := range a.Upstreams {
		add("gets the server "+name, true)
	}
	return terms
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
		place:     o.Place(item),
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

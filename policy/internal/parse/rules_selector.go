package parse

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/doc"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
)

var (
	ownSyntax    = ruleset.Syntax{Wildcards: "*?", Negation: true, Actions: true}
	selectorKeys = []string{"kind", "tool", "actor", "server", "class", "verb", "when"}
	kindNames    = []string{
		"call", "prompt", "response", "result", "cost", "checkpoint", "intent", "decision", "retry", "error", "recovery",
		"any",
	}
)

// selector reads a mapping that only selects. It returns nil if that is not there.
func (p *parser) selector(item doc.Value) *ruleset.Selector {
	if !p.Mapping(item, nil, selectorKeys...) {
		return nil
	}
	p.needsOneOf(item, selectorKeys...)
	return new(p.selectorIn(item))
}

// selectorIn reads the selecting keys of a mapping that has been checked.
func (p *parser) selectorIn(item doc.Value) ruleset.Selector {
	s := p.scopeIn(item)
	p.noteTools(item, &s)
	p.checkKinds(item, &s)
	return s
}

// scopeIn is selectorIn for a waiver, which may well name a tool that is not listed.
func (p *parser) scopeIn(item doc.Value) ruleset.Selector {
	s := ruleset.Selector{Tools: p.patterns(item.Key("tool")), Actors: p.patterns(item.Key("actor"))}
	s.Servers = p.patterns(item.Key("server"))
	s.When = p.when(item.Key("when"), s.Tools)
	for _, name := range p.OneOrMore(item.Key("verb")) {
		s.Verbs = append(s.Verbs, action.Verb(p.Choice(name, "read", "write", "execute", "send", "delete", "spend")))
	}
	for _, name := range p.OneOrMore(item.Key("tool")) {
		p.checkActionName(name.Text, p.Place(name))
	}
	for _, name := range p.OneOrMore(item.Key("kind")) {
		kind := event.Kind(p.Choice(name, kindNames...))
		if kind == "call" {
			kind = event.ToolCall
		}
		s.Kinds = append(s.Kinds, kind)
	}
	for _, name := range p.OneOrMore(item.Key("class")) {
		class := event.Class(p.Choice(name, "read", "write", "spend", "unclassified"))
		if class == "unclassified" {
			class = event.Unclassified
		}
		s.Classes = append(s.Classes, class)
	}
	return s
}

func (p *parser) needsOneOf(item doc.Value, keys ...string) {
	if !slices.ContainsFunc(keys, item.Has) {
		p.Fail(item, "does not say what it applies to", doc.Suggest("", keys))
	}
}

func (p *parser) patterns(list doc.Value) ruleset.Patterns {
	var texts []string
	for _, item := range p.OneOrMore(list) {
		texts = append(texts, p.patternText(item))
	}
	return ownSyntax.Patterns(texts...)
}

func (p *parser) patternText(item doc.Value) string {
	text := p.Name(item)
	if text != strings.TrimSpace(text) {
		p.Fail(item, "starts or ends with a space, so it would match nothing", "remove the space")
	}
	return text
}

// checkActionName objects to a name that just misses an action's, since its
// rule would never fire and nothing else would show it.
func (p *parser) checkActionName(name string, at event.Place) {
	_, isAction := action.Describe(name)
	if isAction || !strings.Contains(name, ".") || strings.ContainsAny(name, "*?!") {
		return
	}
	for _, kind := range action.Catalogue() {
		if doc.IsNearMiss(name, kind.Name) {
			p.Report(at, fmt.Sprintf("%q is not an action", name),
				fmt.Sprintf("did you mean %q? For a tool that has this name, write %q", kind.Name, name+"*"))
			return
		}
	}
}

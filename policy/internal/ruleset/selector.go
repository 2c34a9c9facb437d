package ruleset

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
)

// AnyKind selects events whatever their kind.
const AnyKind event.Kind = "any"

// Kinds are kinds of event. None means tool calls.
type Kinds []event.Kind

// Has reports whether the kind is among them.
func (k Kinds) Has(kind event.Kind) bool {
	if len(k) == 0 {
		return kind == event.ToolCall
	}
	return slices.Contains(k, kind) || slices.Contains(k, AnyKind)
}

// HasAny reports whether one of the kinds is among them.
func (k Kinds) HasAny(kinds []event.Kind) bool { return slices.ContainsFunc(kinds, k.Has) }

// A Selector picks events. The zero value picks every tool call.
type Selector struct {
	Kinds         Kinds
	Tools, Actors Patterns
	Classes       []event.Class
	Verbs         []action.Verb // one of which the tool's name must suggest, if there are any
	Servers       Patterns      // if set, the event must name one of these MCP servers
	When          cond.Condition
	Route         Route
}

// A Route says by which way a call must have come. The zero value is any.
type Route uint8

// The routes.
const (
	ThroughProxy Route = iota + 1
	PastProxy
)

// Takes goes by whether a call names its MCP server. Results go with any route.
func (r Route) Takes(e *event.Event) bool {
	return r == 0 || e.Kind != event.ToolCall || (e.Server != "") == (r == ThroughProxy)
}

// TakesName is the part of the choice that a [Plan] remembers.
func (s *Selector) TakesName(p *Plan) bool {
	if p.Action != "" {
		return s.Tools.matchAction(p.Action) && s.takesVerb(p.Verb)
	}
	return s.Tools.Match(p.Name, p.bareName) && s.takesVerb(p.Verb)
}

func (s *Selector) takesVerb(verb action.Verb) bool {
	return len(s.Verbs) == 0 || slices.Contains(s.Verbs, verb)
}

// Takes is the rest of the choice, but for the condition.
func (s *Selector) Takes(e *event.Event, class event.Class) bool {
	takesActor := !s.Actors.IsSet() || s.Actors.Match(e.Actor)
	takesServer := !s.Servers.IsSet() || e.Server != "" && s.Servers.Match(e.Server)
	return s.Kinds.Has(e.Kind) && takesActor && takesServer && s.takesClass(class) && s.Route.Takes(e)
}

func (s *Selector) takesClass(class event.Class) bool {
	mayWrite := class != event.Read
	return len(s.Classes) == 0 || slices.Contains(s.Classes, class) || mayWrite && slices.Contains(s.Classes, event.Write)
}

// String describes one such event.
func (s *Selector) String() string {
	text := s.describe("")
	if strings.IndexAny(text, "aeiou") == 0 {
		return "an " + text
	}
	return "a " + text
}

// Plural describes several.
func (s *Selector) Plural() string { return s.describe("s") }

func (s *Selector) describe(ending string) string {
	var classes, nouns []string
	for _, class := range s.Classes {
		classes = append(classes, cmp.Or(string(class), "unclassified"))
	}
	for _, kind := range s.Kinds {
		if kind == AnyKind {
			kind = "event"
		}
		nouns = append(nouns, cmp.Or(string(kind), "call")+ending)
	}
	text := strings.TrimSpace(strings.Join(classes, " or ") + " " + cmp.Or(strings.Join(nouns, " or "), "call"+ending))
	lead := " named like a "
	for _, verb := range s.Verbs {
		text += lead + string(verb)
		lead = " or "
	}
	if s.Tools.IsSet() {
		text += " of " + s.Tools.String()
	}
	if s.Servers.IsSet() {
		text += " to MCP server " + s.Servers.String()
	}
	if s.Actors.IsSet() {
		text += " by " + s.Actors.String()
	}
	if s.When != nil {
		text += " where " + s.When.String()
	}
	return text
}

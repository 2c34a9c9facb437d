package scenario

import (
	"cmp"
	"strings"
	"time"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/doc"
)

// Rules that look at time give a scenario the same verdict on every day.
var start = time.Date(2026, time.January, 5, 9, 0, 0, 0, time.UTC)

const usualFolder = "/project"

type parser struct{ doc.Checker }

// Parse reads a file of YAML documents or JSON, each a scenario or a list of
// them. Its error is [event.Problems].
func Parse(name string, data []byte) ([]Scenario, error) {
	documents, problem := doc.Parse(name, data)
	if problem != nil {
		return nil, event.Problems{*problem}
	}
	p := &parser{Checker: doc.Checker{File: name}}
	var scenarios []Scenario
	for _, document := range documents {
		nodes := []*doc.Node{document}
		if document.Kind == doc.List {
			nodes = document.Items
		}
		for _, node := range nodes {
			item := doc.Value{Node: node, Path: "scenario"}
			if item.Has("expected_outcome") || item.Has("actions") {
				scenarios = append(scenarios, p.agentGuardScenario(item))
			} else {
				scenarios = append(scenarios, p.scenario(item))
			}
		}
	}
	if len(p.Problems) > 0 {
		return nil, p.Problems
	}
	return scenarios, nil
}

func (p *parser) scenario(item doc.Value) Scenario {
	if !p.Mapping(item, []string{"name", "expect", "calls"}, "rule", "permissions", "description", "tags") {
		return Scenario{}
	}
	s := Scenario{
		Place:  p.Place(item),
		Name:   p.Name(item.Key("name")),
		Rule:   p.Name(item.Key("rule")),
		Expect: p.Choice(item.Key("expect"), "pass", Notice, "approval", "refused"),
	}
	if s.Rule != "" && item.Has("expect") && item.Key("expect").Text == "pass" {
		p.Fail(item.Key("rule"), "cannot be the reason for a pass", "remove it, or expect notice, approval or refused")
	}
	if item.Has("permissions") {
		s.permissions = []string{}
		for _, permission := range p.List(item.Key("permissions")) {
			s.permissions = append(s.permissions, p.Name(permission))
		}
	}
	at := start
	for _, call := range p.steps(item.Key("calls")) {
		e := p.event(call)
		if written := call.Key("occurred_at"); written.Exists() {
			if err := at.UnmarshalText([]byte(written.Text)); err != nil {
				p.Fail(written, "is not a time", "write it as 2026-10-06T21:00:00Z")
			}
		}
		e.Time = at
		at = at.Add(time.Second)
		s.events = append(s.events, e)
	}
	return s
}

func (p *parser) steps(list doc.Value) []doc.Value {
	return p.NonEmptyList(list, "list at least one call")
}

// event reads a shell command, a call, or a text such as a prompt.
func (p *parser) event(call doc.Value) event.Event {
	e := event.Event{Place: p.Place(call), Cwd: usualFolder, Outcome: event.Ran, Args: event.Args{JSON: "{}"}}
	common := []string{"occurred_at", "session", "agent", "cwd", "outcome", "approved_by"}
	switch {
	case call.Kind == doc.String:
		e.Tool = "Bash"
		e.Args = event.Fields("command", p.Name(call))
		return e
	case call.Has("kind"):
		p.Mapping(call, []string{"kind", "text"}, append(common, "tool")...)
		e.Kind = event.Kind(p.Choice(call.Key("kind"), "prompt", "response", "result"))
		e.Args = event.TextArgs(p.Text(call.Key("text")))
	case p.Mapping(call, []string{"tool"}, append(common, "params")...) && p.Is(call.Key("params"), doc.Map):
		e.Args.JSON = call.Key("params").JSON()
	}
	e.Tool = p.Name(call.Key("tool"))
	for _, name := range p.OneOrMore(call.Key("approved_by")) {
		e.ApprovedBy = append(e.ApprovedBy, p.Name(name))
	}
	e.Session = p.Text(call.Key("session"))
	e.Actor = p.Text(call.Key("agent"))
	e.Cwd = cmp.Or(p.Text(call.Key("cwd")), e.Cwd)
	e.Outcome = event.Outcome(p.Choice(call.Key("outcome"), "ran", "failed", "denied", "faked"))
	return e
}

func (p *parser) agentGuardScenario(item doc.Value) Scenario {
	p.Mapping(item, []string{"name", "expected_outcome", "actions"}, "description", "tags")
	s := Scenario{Place: p.Place(item), Name: p.Name(item.Key("name")), AgentGuard: true, Expect: "pass"}
	if p.Choice(item.Key("expected_outcome"), "allow", "deny") == "deny" {
		s.Expect = "deny"
	}
	for i, step := range p.steps(item.Key("actions")) {
		p.Mapping(step, []string{"kind"}, "params")
		var params event.Object
		if written := step.Key("params"); written.IsSet() {
			for m := range p.Members(written) {
				params.Text(m.Key, pythonText(m.Value))
			}
		}
		s.events = append(s.events, event.Event{
			Place: p.Place(step), Tool: p.Name(step.Key("kind")), Args: event.Args{JSON: params.String()},
			Cwd: usualFolder, Outcome: event.Ran, Time: start.Add(time.Duration(i) * time.Second),
		})
	}
	return s
}

// pythonText is how AgentGuard's patterns see a scenario's value.
func pythonText(n *doc.Node) string {
	switch n.Kind {
	case doc.Null:
		return "None"
	case doc.Bool:
		return strings.ToUpper(n.Text[:1]) + n.Text[1:]
	case doc.List, doc.Map:
		return n.JSON()
	}
	return n.Text
}

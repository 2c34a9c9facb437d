package parse

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/doc"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
	"github.com/agentgate/agentgate/policy/redact"
)

// AgentTrace's guard file has no rules, only two thresholds on how grave an action is. Each
// kind of action in the catalogue has a severity, and so becomes a refusal, a notice or nothing.

var agentTraceModes = []string{"off", "warn", "block"}

// isAgentTrace goes by the keys and, since all of them are optional, by the file's path.
func isAgentTrace(name string, top doc.Value) bool {
	mode := top.Key("mode")
	return top.Has("blockAtOrAbove") || top.Has("warnAtOrAbove") ||
		mode.Exists() && slices.Contains(agentTraceModes, mode.Text) ||
		top.Kind == doc.Map && strings.HasSuffix(filepath.ToSlash(name), ".agenttrace/policy.json")
}

// A grade is a severity that a kind of action has only with certain params.
type grade struct {
	id, action, title string
	severity          event.Severity
	param, values     string // a JSON list
}

var finerGrades = []grade{
	{"auth", action.FileChange, "changed code for authentication", event.High, "area", `["auth"]`},
	{"migration", action.FileChange, "changed a migration", event.High, "area", `["migration"]`},
	{"ci", action.FileChange, "changed how CI runs", event.High, "area", `["ci"]`},
	{"config", action.FileChange, "changed a lockfile or settings", event.Medium, "area", `["lockfile","config"]`},
}

// An agentTraceParser knows the two thresholds. One that is not in force is empty.
type agentTraceParser struct {
	*parser
	top         doc.Value
	block, warn event.Severity
}

func (p *parser) agentTrace(top doc.Value) *layer {
	p.Mapping(top, nil, "mode", "blockAtOrAbove", "warnAtOrAbove", "allow", "$schema")
	a := &agentTraceParser{parser: p, top: top}
	block := a.level(top.Key("blockAtOrAbove"), event.Critical)
	warn := a.level(top.Key("warnAtOrAbove"), event.High)
	switch p.Choice(top.Key("mode"), agentTraceModes...) {
	case "block":
		a.block = block
		a.warn = warn
	case "warn":
		a.warn = warn
	}

	first := len(p.Set.Rules)
	for _, kind := range action.Catalogue() {
		if kind.Name != action.ShellUnknown { // the rule "actions" answers for it
			a.addGrade(grade{action: kind.Name, title: strings.ToLower(kind.Title), severity: kind.Severity})
		}
	}
	for _, g := range finerGrades {
		a.addGrade(g)
	}
	ids := make([]string, 0, len(p.Set.Rules)-first)
	for _, rule := range p.Set.Rules[first:] {
		ids = append(ids, rule.ID)
	}
	for _, pattern := range p.List(top.Key("allow")) {
		a.allow(pattern, ids)
	}
	return p.allowAll(top)
}

// level takes "safe" for the lowest severity, which every action has.
func (a *agentTraceParser) level(v doc.Value, usual event.Severity) event.Severity {
	name := a.OptionalChoice(v, append([]string{"safe"}, severities...)...)
	if name == "safe" {
		return event.Low
	}
	return cmp.Or(event.Severity(name), usual)
}

func (a *agentTraceParser) addGrade(g grade) {
	r := ruleset.Rule{ID: strings.TrimSuffix("agenttrace/"+g.action+"/"+g.id, "/"), Severity: g.severity}
	r.Reason = g.title + ", which is graded " + string(g.severity)
	reaches := func(level event.Severity) bool { return level != "" && g.severity.Rank() >= level.Rank() }
	var setting string
	switch {
	case reaches(a.block):
		setting = "blockAtOrAbove"
		r.Role = ruleset.RoleDeny
		r.Verdict = ruleset.Refused
	case reaches(a.warn):
		setting = "warnAtOrAbove"
		r.Role = ruleset.RoleNotice
	default:
		return
	}
	r.Place = a.Place(a.top.Key("mode"))
	if a.top.Has(setting) {
		r.Place = a.Place(a.top.Key(setting))
	}
	r.Generated = true

	selector := ruleset.Selector{Tools: ownSyntax.Patterns(g.action)}
	if g.param != "" {
		selector.When = cond.Among(a.fieldAt(g.param), g.param+" in "+g.values, gjson.Parse(g.values).Array(), true)
	}
	a.addEventRule(r, selector)
}

// hasShellSyntax finds what lets a line do more than its first program does, or hides text in a comment.
func hasShellSyntax(line string, _ cond.Folders) (bool, cond.Cause) {
	return cond.FoundIn(strings.ContainsAny(line, ";&|<>()`#\n\r"), line)
}

// never is the last day of a waiver that does not expire.
var never = time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC)

// allow excuses one plain command from the rules with these ids. AgentTrace would also
// excuse whatever is chained to it.
func (a *agentTraceParser) allow(pattern doc.Value, ids []string) {
	command := a.fieldAt("command")
	text := "command matches " + pattern.JSON()
	fits := cond.Search{Field: command, Matchers: []cond.Matcher{a.expression(pattern)}}
	isCompound := cond.Search{Field: command, Matchers: []cond.Matcher{hasShellSyntax}}
	if len(ids) == 0 {
		return // a waiver that names no rule would cover those of other files
	}
	w := &ruleset.Waiver{Index: len(a.Set.Waivers), Rules: ruleset.Syntax{}.Patterns(ids...), End: never, About: text}
	w.Tools = ownSyntax.Patterns("*")
	w.When = cond.Strict(cond.All(fits.Test(text), cond.Not(isCompound.Test("command is compound"))))
	w.Info = ruleset.WaiverInfo{
		Place:   a.Place(pattern),
		Owner:   redact.Const("AgentTrace's guard file"),
		Reason:  redact.Const("it is on the allow list"),
		Scope:   redact.Name(text),
		Expires: redact.Name(never.Format(time.DateOnly)),
	}
	a.Set.Waivers = append(a.Set.Waivers, w)
}

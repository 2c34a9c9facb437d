package parse

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/doc"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
	"github.com/agentgate/agentgate/policy/redact"
)

var (
	topKeys = []string{
		"extends", "default_unknown_tool", "max-refused", "max-pending", "max-unmapped", "max-unchecked",
		"deny", "escalate", "notice", "caps", "loop", "require", "raise", "lower", "approvals", "waivers",
		"agents", "missing-runs", "description", "$schema",
	}
	labelKeys = []string{"id", "severity", "reason", "review"}

	severities      = asTexts(event.Severities())
	reversibilities = asTexts(event.Reversibilities())
)

func asTexts[T ~string](values []T) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(value)
	}
	return texts
}

var keyHints = map[string]string{
	"version":       `"version: 1"`,
	"tools":         `"tools", with one entry a tool`,
	"reversibility": `"reversibility": one of ` + strings.Join(reversibilities, ", "),
	"when":          `"when", with a condition such as {field: amount, op: ">", value: 100}`,
	"field":         `"field", the name of an argument`,
	"op":            `"op": one of ` + strings.Join(operators, " "),
	"per":           `"per", the period to add up over`,
	"call":          `"call", which selects the call that must have succeeded`,
	"owner":         `"owner", the person or team that answers for the waiver`,
	"reason":        `"reason", why these calls are acceptable`,
	"scope":         `"scope", which says what the waiver excuses, such as {rule: ID}`,
	"expires":       `"expires", the last day on which the waiver holds, as YYYY-MM-DD`,
	"effect":        `"effect": allow or deny`,
	"severity":      `"severity": one of ` + strings.Join(severities, ", "),
	"max":           `"max", a number above 0`,
	"required":      `"required", the number of approvers, from 1 to 5`,
	"as":            `"as", the name of this part of the key`,
	"url":           `"url", an https address`,
}

// version1 reads a document in our own language.
func (p *parser) version1(top doc.Value) *layer {
	required, optional := []string{"version", "tools"}, topKeys
	if top.Has("extends") {
		required, optional = []string{"version"}, append([]string{"tools"}, topKeys...)
	}
	if !p.Mapping(top, required, optional...) {
		return &layer{}
	}
	p.version(top.Key("version"))
	l := p.extends(top.Key("extends"))
	l.files |= p.bit
	p.thresholds(top, l)
	p.missingRuns(top.Key("missing-runs"), l)
	p.tools(top)
	p.unknownTools(top, l)
	p.eventRules(top.Key("deny"), ruleset.Rule{ID: "deny", Role: ruleset.RoleDeny, Verdict: ruleset.Refused})
	p.eventRules(top.Key("escalate"), ruleset.Rule{ID: "escalate", Role: ruleset.RoleEscalate, Verdict: ruleset.Approval})
	p.eventRules(top.Key("notice"), ruleset.Rule{ID: "notice", Role: ruleset.RoleNotice, Verdict: ruleset.Pass})
	for i, item := range p.List(top.Key("caps")) {
		p.cap(fmt.Sprintf("caps/%d", i+1), item)
	}
	p.loop(top.Key("loop"))
	p.agents(top.Key("agents"))
	for i, item := range p.List(top.Key("require")) {
		p.require(fmt.Sprintf("require/%d", i+1), item)
	}
	p.effects(top)
	// A draft with no waiver under it yet is no mistake.
	if waivers := top.Key("waivers"); waivers.IsSet() {
		for _, item := range p.List(waivers) {
			p.waiver(item)
		}
	}
	return l
}

func (p *parser) version(v doc.Value) {
	if v.Exists() && (v.Kind != doc.Number || gjson.Parse(v.Text).Num != 1) {
		p.Reject(v, "write the number 1, without quotes")
	}
}

func (p *parser) tools(top doc.Value) {
	for m, tool := range p.Members(top.Key("tools")) {
		at := p.Line(m.Line)
		if !isToolName(m.Key) {
			p.Report(at, fmt.Sprintf("%q is not a tool name", redact.Clip(m.Key, 100)),
				"use 1 to 80 letters, digits and _ . : -, with * and ? as wildcards")
		}
		if top.Has("extends") { // without it, the real name would show up as unmapped
			p.checkActionName(m.Key, at)
		}
		p.tool(m.Key, at, tool)
	}
}

const lettersAndDigits = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

func isToolName(name string) bool {
	return name != "" && len(name) <= 80 && strings.Trim(name, lettersAndDigits+"_.:-*?") == ""
}

// labelled fills in what any rule may say of itself.
func (p *parser) labelled(r ruleset.Rule, item doc.Value) ruleset.Rule {
	r.Place = p.Place(item)
	if id := item.Key("id"); p.Name(id) != "" {
		if other, taken := p.ids[id.Text]; taken {
			p.Fail(id, fmt.Sprintf("%q is also the id at %s", id.Text, other),
				"give each rule its own id; a rule that is extended cannot be replaced")
		}
		r.ID = id.Text
	}
	r.Severity = cmp.Or(p.severity(item), r.Severity)
	r.Reason = p.prose(item.Key("reason"))
	r.Review = p.isTrue(item.Key("review")) || r.Review
	return r
}

func (p *parser) severity(item doc.Value) event.Severity {
	return event.Severity(p.OptionalChoice(item.Key("severity"), severities...))
}

func (p *parser) prose(text doc.Value) string {
	if !text.IsSet() {
		return ""
	}
	return strings.TrimSpace(p.Text(text))
}

// effect reads a key that chooses between refusing, asking and showing.
func (p *parser) effect(choice doc.Value) ruleset.Verdict {
	switch p.Choice(choice, "deny", "escalate", "notice") {
	case "escalate":
		return ruleset.Approval
	case "notice":
		return ruleset.Pass
	}
	return ruleset.Refused
}

package parse

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/doc"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
)

var (
	okgateSyntax = ruleset.Syntax{Wildcards: "*?", IgnoreCase: true, Negation: true}
	// okgateKeys are those that our own language lacks.
	okgateKeys = []string{
		"mode", "upstreams", "classify", "allow", "counters", "spend", "dry_run", "approval",
		"kill", "agents", "audit", "alerts", "state",
	}
	// okgateRuleKeys are the sections that always decide calls.
	okgateRuleKeys = []string{"classify", "allow", "deny", "caps", "counters", "spend", "loop", "agents"}
	// okgateSettings are the sections that decide none, with their keys.
	okgateSettings = map[string][]string{
		"kill":   {"file", "env"},
		"audit":  {"path", "redact", "include_results", "max_chars"},
		"alerts": {"on", "slack", "webhook"},
		"state":  {"dir"},
	}
)

// isOkgate goes by the keys and, since all of them are optional, by the file's name.
func isOkgate(name string, top doc.Value) bool {
	base := strings.ToLower(filepath.Base(name))
	if strings.HasPrefix(base, "okgate.") || strings.HasPrefix(base, "agentguard.") {
		return top.Kind == doc.Map
	}
	deny := top.Key("deny")
	deniesNames := deny.Exists() && len(deny.Items) > 0 && deny.Items[0].Kind == doc.String
	return slices.ContainsFunc(okgateKeys, top.Has) || deniesNames ||
		top.Key("caps").IsA(doc.Map) || top.Key("loop").Has("max_repeats")
}

type okgateParser struct {
	*parser
	counters map[string]ruleset.Selector
	costs    *ruleset.Costs
}

// okgate reads the part of an okgate.yaml that decides calls. [Loaded.Proxy]
// reads the rest.
func (p *parser) okgate(top doc.Value) *layer {
	o := &okgateParser{parser: p}
	o.Mapping(top, nil, slices.Concat([]string{"version", "deny", "caps", "loop", "$schema"}, okgateKeys)...)
	o.version(top.Key("version"))
	for _, key := range slices.Concat([]string{"mode", "dry_run", "approval"}, okgateRuleKeys) {
		o.expandInPlace(top.Key(key))
	}
	for key, known := range okgateSettings {
		o.Mapping(top.Key(key), nil, known...)
	}
	enforced := o.Choice(top.Key("mode"), "dry-run", "enforce") == "enforce"
	o.readCounters(top.Key("counters"))

	agents := o.List(top.Key("agents"))
	for _, agent := range agents {
		o.agent(agent, "key_hash", "created_at", "note")
	}
	o.objectTo(top.Key("deny"), "deny", ruleset.Refused, ruleset.Patterns{})
	o.classify(top.Key("classify"), enforced)
	if approval := top.Key("approval"); o.Mapping(approval, nil, "tools", "wait_s", "ttl_s", "notify") {
		o.objectTo(approval.Key("tools"), "approval", ruleset.Approval, ruleset.Patterns{})
	}
	if dryRun := top.Key("dry_run"); o.Mapping(dryRun, nil, "tools", "synthesize") {
		if faked := o.toolPatterns(dryRun.Key("tools")); len(faked.Include) > 0 {
			o.addEntry(ruleset.Entry{Selector: ruleset.Selector{Tools: faked}, Fake: true})
		}
	}
	o.spend(top.Key("spend"))
	o.readCosts(top.Key("spend").Key("result_fields"))
	o.loopBreaker(top)
	o.allCaps(top.Key("caps"), agents)
	return o.allow(top)
}

// toolPatterns keeps each pattern's text as it is written, for reports.
func (o *okgateParser) toolPatterns(list doc.Value) ruleset.Patterns {
	var patterns ruleset.Patterns
	for _, item := range o.List(list) {
		written, excludes := strings.CutPrefix(o.patternText(item), "!")
		text, _ := expandVars(written, os.Getenv) // expandInPlace has reported any error
		pattern := okgateSyntax.Pattern(text)
		pattern.Text = written
		if excludes {
			patterns.Exclude = append(patterns.Exclude, pattern)
		} else {
			patterns.Include = append(patterns.Include, pattern)
		}
	}
	return patterns
}

// objectTo adds one rule for each pattern, so that a finding points at its line. It returns the patterns.
func (o *okgateParser) objectTo(
	list doc.Value, id string, verdict ruleset.Verdict, actors ruleset.Patterns,
) ruleset.Patterns {
	tools := o.toolPatterns(list)
	for _, pattern := range tools.Include {
		r := ruleset.Rule{ID: id + "/" + pattern.Text, Place: o.Place(list), Role: ruleset.RoleDeny, Verdict: verdict}
		if i := slices.IndexFunc(list.Items, func(n *doc.Node) bool { return n.Text == pattern.Text }); i >= 0 {
			r.Line = list.Items[i].Line
		}
		if verdict == ruleset.Approval {
			r.Role = ruleset.RoleEscalate
		}
		one := ruleset.Patterns{Include: []ruleset.Pattern{pattern}, Exclude: tools.Exclude}
		o.addEventRule(r, ruleset.Selector{Tools: one, Actors: actors})
	}
	return tools
}

func (o *okgateParser) allow(top doc.Value) *layer {
	list := top.Key("allow")
	allowed := o.toolPatterns(list)
	if !allowed.IsSet() {
		return o.allowAll(top)
	}
	if len(allowed.Include) == 0 {
		o.Fail(list, "has only exclusions, so it allows nothing", `add "*" to the list, or move them to "deny"`)
	}
	for _, pattern := range allowed.Include {
		one := ruleset.Patterns{Include: []ruleset.Pattern{pattern}, Exclude: allowed.Exclude}
		listed := o.addRule(ruleset.Rule{
			ID: "allow/" + pattern.Text, Place: o.Place(list), Text: "the tool is allowed", About: one.String(),
		})
		o.addEntry(ruleset.Entry{Selector: ruleset.Selector{Tools: one}, Listed: listed})
	}
	unmapped := o.addRule(ruleset.Rule{
		ID: "allow", Place: o.Place(list), Role: ruleset.RoleUnmapped, Kind: ruleset.ReasonDenied, Verdict: ruleset.Refused,
		Text: "the tool is not on the allow list", About: "a tool that is not listed",
		Fix: "add it to the list, or stop the agent from calling it",
	})
	return &layer{files: o.bit, closed: true, unmapped: unmapped}
}

func (o *okgateParser) classify(classify doc.Value, enforced bool) {
	if !o.Mapping(classify, nil, "read", "write", "spend", "unknown") {
		return
	}
	for rank, class := range []event.Class{event.Read, event.Write, event.Spend} {
		for _, pattern := range o.toolPatterns(classify.Key(string(class))).Include {
			one := ruleset.Patterns{Include: []ruleset.Pattern{pattern}}
			o.addEntry(ruleset.Entry{Selector: ruleset.Selector{Tools: one}, Class: class, Rank: rank})
		}
	}
	unknown := classify.Key("unknown")
	switch choice := o.Choice(unknown, "write", "read", "block"); {
	case choice == "read":
		o.Set.DefaultClass = event.Read
	case choice == "block" && enforced: // a dry run fakes them
		o.addEventRule(ruleset.Rule{
			ID: "classify/unknown", Place: o.Place(unknown), Role: ruleset.RoleDeny, Kind: ruleset.ReasonUnmapped,
			Verdict: ruleset.Refused, Text: "the tool is not known to read, write or spend", Fix: `list it under "classify"`,
		}, ruleset.Selector{Classes: []event.Class{event.Unclassified}})
	}
}

// loopBreaker is on whether or not the file mentions it.
func (o *okgateParser) loopBreaker(top doc.Value) {
	loop := top.Key("loop")
	r := ruleset.Rule{ID: "loop", Place: o.Place(top), Verdict: ruleset.Refused}
	if o.Mapping(loop, nil, "window", "max_repeats", "max_read_repeats", "max_cycle_len", "ignore_args") {
		r.Place = o.Place(loop)
	}
	l := o.loopOf(loop.Key("max_repeats"), loop.Key("max_read_repeats"), loop.Key("window"), loop.Key("ignore_args"))
	l.CycleRepeats = min(l.Repeats, maxLoopWindow)
	l.CycleLength = o.Integer(loop.Key("max_cycle_len"), usualCycleLength, 0, maxLoopWindow)
	o.addLoop(l, r, ruleset.Selector{})
}

// Package scenario tests rules against short made-up sessions.
//
// Start with [Parse], then [Scenario.Run] each. AgentGuard's scenario files are
// read too.
package scenario

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/parse"
)

// Notice is what a scenario expects whose calls all pass, and of which one has a notice.
const Notice = "notice"

// A Scenario is a short made-up session, and the verdict that it should get.
type Scenario struct {
	event.Place
	Name string
	// Expect is a verdict's name, [Notice], or "deny" for any verdict but a pass.
	Expect string
	// Rule, if set, must be among the reasons for the verdict.
	Rule string
	// AgentGuard marks a scenario written in that tool's shape.
	AgentGuard bool

	permissions []string
	events      []event.Event
}

// A Result is how a scenario came out.
type Result struct {
	// Verdict is the worst of its calls', and Reasons are all that there are for it.
	Verdict policy.Verdict
	Reasons []policy.Reason
	// Noticed marks a pass with notices, which are then its Reasons.
	Noticed    bool
	AsExpected bool
}

// Run judges the scenario as a run of its own.
func (s *Scenario) Run(rules *policy.Rules, options policy.Options) Result {
	judge := policy.NewJudge(rules, s.withPermissions(options))
	for _, e := range s.eventsUnder(rules) {
		judge.Add(e)
	}

	var r Result
	judgement := judge.Finish()
	for _, f := range slices.Concat(judgement.Findings, judgement.Noted) { // worst first
		r.Verdict = max(r.Verdict, f.Verdict)
		switch r.Verdict {
		case policy.Pass:
			r.Reasons = append(r.Reasons, f.Notices...)
		case f.Verdict:
			r.Reasons = append(r.Reasons, f.Reasons...)
		default: // a milder finding
		}
	}
	r.Noticed = r.Verdict == policy.Pass && len(r.Reasons) > 0
	rightVerdict := r.Verdict.String() == s.Expect || s.Expect == "deny" && r.Verdict != policy.Pass ||
		s.Expect == Notice && r.Noticed
	rightRule := s.Rule == "" || slices.ContainsFunc(r.Reasons, func(r policy.Reason) bool { return r.IsFrom(s.Rule) })
	r.AsExpected = rightVerdict && rightRule
	return r
}

func (s *Scenario) withPermissions(options policy.Options) policy.Options {
	if s.permissions != nil {
		options.Permissions = s.permissions
	}
	return options
}

func (s *Scenario) eventsUnder(rules *policy.Rules) []event.Event {
	events := slices.Clone(s.events)
	for i := range events {
		e := &events[i]
		// To all but AgentGuard's own rules, its model actions are texts.
		if kind, ok := parse.AgentGuardText(e.Tool); ok && s.AgentGuard && rules.Dialect != parse.AgentGuard {
			e.Kind = kind
			e.Tool = ""
			e.Args = event.TextArgs(allText(e.Args))
		}
		e.ID = strconv.Itoa(i + 1)
	}
	return events
}

func allText(args event.Args) string {
	var texts []string
	for value := range gjson.Parse(args.JSON).Values() {
		texts = append(texts, value.Str)
	}
	return strings.Join(texts, "\n")
}

package gate

import (
	"fmt"
	"slices"

	"github.com/agentgate/agentgate/gate/internal/phrase"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/redact"
)

// excesses put an exceeded threshold into words.
var excesses = map[string]struct{ noun, fix string }{
	"max-refused": {
		noun: "call was refused|calls were refused",
		fix:  "deal with the refused calls; each finding names its rule",
	},
	"max-unchecked": {
		noun: "call is unchecked|calls are unchecked",
		fix:  "record what the rules look at; each finding names the field",
	},
	"max-pending": {
		noun: "call needs approval|calls need approval",
		fix:  "have the pull request approved; outside one, review the calls and waive them, or raise max-pending",
	},
	"max-unmapped": {
		noun: "call is unmapped|calls are unmapped",
		fix:  "add the tools that no rule covers to the rules",
	},
}

func (r *Result) checkPolicy(c *Config, rules *policy.Rules, reading *trace.Reading) {
	if r.Judgement == nil {
		return
	}
	stage := &r.Stages.Policy
	r.checkLimits(c, rules)
	r.checkCoverage(rules)
	stage.noteNearMisses(r.Judgement.NearMisses())
	stage.noteWaivers(r.Judgement.Waivers)
	if rules.Dialect != "" && !r.Judgement.TriedARule() {
		stage.note("no rule in %s is about any of these events, so all were allowed by default", rules.Sources[0].Name)
	} else {
		stage.noteIdle(r.Judgement.IdleRules())
	}
	if c.Permissions != nil {
		r.Permissions = &c.Permissions
	} else if rules.NamesPermissions() {
		stage.note("no permissions were given, so the agent is taken to hold them all")
	}
	if stage.Status != Failed && len(reading.Problems) > 0 {
		stage.Summary = redact.Const("no verdict: only part of the input could be read")
		return
	}
	waived := ""
	if r.Judgement.Waived > 0 {
		waived = ", " + words.Number(r.Judgement.Waived) + " with a waiver"
	}
	stage.pass("%s within the limits%s", words.Count(r.Counts.Total, "call"), waived)
	if len(reading.Breaks) > 0 {
		stage.note("the chain is broken, so the calls judged may not be the calls made")
	}
	r.noteAttestedDifferences()
}

func (r *Result) checkLimits(c *Config, rules *policy.Rules) {
	r.Limits = r.Judgement.Against(c.LimitsUnder(rules))
	r.raisedLimits = policy.Raised(c.LimitsUnder(rules), rules.Thresholds.Or(policy.DefaultThresholds()))
	for _, tally := range r.Limits {
		if !tally.Exceeded {
			continue
		}
		cause := describeExcess(tally)
		if r.Baseline != nil {
			cause = "in findings that the baseline does not cover, " + cause
		}
		r.Stages.Policy.fail(problem("", cause, excesses[tally.Name].fix))
	}
}

func describeExcess(t policy.Tally) string {
	calls := words.Count(t.Count, excesses[t.Name].noun)
	if t.Share != nil {
		return fmt.Sprintf("%s in %s, and %s is %s", calls, phrase.Share(t.Share), t.Name, t.Share.Max)
	}
	return fmt.Sprintf("%s, and %s is %d", calls, t.Name, *t.Max)
}

func (r *Result) checkCoverage(rules *policy.Rules) {
	isOpen := func(f *policy.Finding) bool { return f.Unmapped && f.ClearedBy == nil }
	if !r.Judgement.CoversNoCall() || !slices.ContainsFunc(r.Judgement.Findings, isOpen) {
		return
	}
	source := rules.Sources[0]
	fix := "check that these are the right rules, and that the tool names match exactly"
	if source.BuiltIn {
		fix = "write a gate.yaml that lists these tools; gate rules suggest drafts one"
	}
	const cause = "the rules cover none of the tools that were called, so nothing was checked"
	r.Stages.Policy.fail(problem(source.Name, cause, fix))
}

// maxHints are enough to send someone to the rules.
const maxHints = 5

func (s *Stage) noteNearMisses(misses []policy.NearMiss) {
	for _, m := range misses[:min(len(misses), maxHints)] {
		s.note("the rule %s (%s) looks for the %s %q, which no call had; did you mean %q?",
			m.Rule, redact.Place(m.Place), m.Of, m.Wanted, m.Found)
	}
	if len(misses) > maxHints {
		s.note("%d more names in the rules only nearly match", len(misses)-maxHints)
	}
}

func (s *Stage) noteIdle(idle []policy.RuleUse) {
	var names []redact.Text
	for _, use := range idle[:min(len(idle), maxHints)] {
		names = append(names, redact.Sprintf("%s (%s)", use.Rule, redact.Place(use.Place)))
	}
	if len(idle) > maxHints {
		names = append(names, redact.Sprintf("and %d more", len(idle)-maxHints))
	}
	if len(idle) > 0 {
		s.note("%s examined nothing in this run: %s", words.Count(len(idle), "rule"), redact.Join(names, ", "))
	}
}

// fewWaivers are few enough for the shortest report to show each.
const fewWaivers = 5

// noteWaivers puts every waiver where each format shows it, the expired first.
func (s *Stage) noteWaivers(waivers []policy.WaiverUse) {
	byStatus := map[policy.WaiverStatus][]policy.WaiverUse{}
	for _, w := range waivers {
		byStatus[w.Status] = append(byStatus[w.Status], w)
	}
	expired := byStatus[policy.WaiverExpired]
	used := byStatus[policy.WaiverUsed]
	unused := byStatus[policy.WaiverUnused]
	if len(waivers) > fewWaivers {
		s.note("the rules have %d waivers: %d expired, %d used and %d unused; --format json lists them all",
			len(waivers), len(expired), len(used), len(unused))
	}
	note := func(w policy.WaiverUse, state string) {
		s.note("the waiver at %s %s (%s; owner %s: %s)", redact.Place(w.Place), state, w.Scope, w.Owner, w.Reason)
	}
	for _, w := range expired {
		note(w, fmt.Sprintf("expired on %s and excuses nothing", w.Expires))
	}
	for _, w := range used {
		note(w, fmt.Sprintf("excuses %s until %s", words.Count(w.Calls, "call"), w.Expires))
	}
	for _, w := range unused {
		note(w, fmt.Sprintf("is unused in this run, and holds until %s", w.Expires))
	}
}

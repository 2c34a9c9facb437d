package history

import (
	"cmp"
	"slices"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// maxExamples is how many of a finding's calls are described.
const maxExamples = 1000

// isRemarkable is false for a plain pass.
func isRemarkable(f *policy.Finding) bool { return f.Objects() || f.IsNoted() }

// someCalls are a run's own calls of a finding, which may have those of other runs too.
type someCalls struct {
	*policy.Finding
	whole *policy.Finding
	first []*record
}

// A findingList groups calls by their finding, in the order of each one's first. The zero value is ready to use.
type findingList struct {
	all     []*someCalls
	byWhole map[*policy.Finding]*someCalls
}

func (l *findingList) add(r *record) {
	calls := l.byWhole[r.finding]
	if calls == nil {
		calls = &someCalls{Finding: r.finding.WithoutCalls(), whole: r.finding}
		if l.byWhole == nil {
			l.byWhole = map[*policy.Finding]*someCalls{}
		}
		l.byWhole[r.finding] = calls
		l.all = append(l.all, calls)
	}
	calls.AddCall(r.Outcome, r.approvers)
	if len(calls.first) < maxExamples {
		calls.first = append(calls.first, r)
	}
}

func (r *Run) byFinding() []*someCalls {
	var findings findingList
	for _, rec := range slices.Concat(r.records, r.texts) {
		if rec.finding != nil {
			findings.add(rec)
		}
	}
	return findings.all
}

// Findings are what the rules objected to or noted among the run's own calls, worst first.
func (r *Run) Findings() []*policy.Finding {
	var findings []*policy.Finding
	for _, calls := range r.byFinding() {
		if !isRemarkable(calls.Finding) {
			continue
		}
		for _, rec := range calls.first {
			calls.Examples = append(calls.Examples, rec.asExample())
		}
		findings = append(findings, calls.Finding)
	}
	slices.SortStableFunc(findings, func(a, b *policy.Finding) int {
		return cmp.Or(cmp.Compare(b.Verdict, a.Verdict), b.Severity.Rank()-a.Severity.Rank())
	})
	return findings
}

// asExample prefers the judge's own account of the call, which also says what tipped the verdict.
func (r *record) asExample() policy.Call {
	for _, call := range r.finding.Examples {
		if call.Place == r.Place && call.Seq == r.Seq && !call.Preview.IsZero() {
			call.Outcome = r.Outcome
			return call
		}
	}
	return policy.Call{
		ID: redact.Name(r.ID), Place: r.Place, Seq: r.Seq, Time: r.Time, Actor: redact.Name(r.Actor),
		Outcome: r.Outcome, Preview: r.summary(), ApprovedBy: r.approvers,
	}
}

// maxExampleBytes is what a row of a table has room for.
const maxExampleBytes = 160

// example is the call in short. Of a long one it is the part that a rule fired on, where that is known.
func (r *record) example() redact.Text {
	summary := r.summary()
	if len(summary.String()) <= maxExampleBytes || r.finding == nil {
		return summary.Clip(maxExampleBytes)
	}
	if matches := r.asExample().Matches; len(matches) > 0 {
		return matches[0].Text
	}
	return summary.Clip(maxExampleBytes)
}

// recordOf is for a judged event of which only the judge has kept anything.
func recordOf(call policy.Call, f *policy.Finding) *record {
	text := call.Preview
	if len(call.Matches) > 0 {
		text = call.Matches[0].Text
	}
	e := event.Event{
		Kind: event.Kind(f.Kind.String()), ID: call.ID.String(), Args: event.TextArgs(text.String()),
		Outcome: call.Outcome, Seq: call.Seq, Time: call.Time, Actor: call.Actor.String(), Place: call.Place,
	}
	if f.Tool != f.Kind {
		e.Tool = f.Tool.String()
	}
	return &record{Event: e, effects: noEffects, finding: f, approvers: call.ApprovedBy, isSecondHand: true}
}

package history

import (
	"cmp"
	"slices"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/redact"
)

// maxExamples is how many of a finding's calls are described.
const maxExamples = 100

// Findings are what the rules objected to or noted among the run's own calls, worst first.
func (r *Run) Findings() []*policy.Finding {
	var findings []*policy.Finding
	for _, calls := range r.byFinding() {
		if !calls.Objects() && !calls.IsNoted() {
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
			return call
		}
	}
	return policy.Call{
		ID: redact.Name(r.ID), Place: r.Place, Seq: r.Seq, Time: r.Time, Actor: redact.Name(r.Actor),
		Outcome: r.Outcome, Preview: r.summary(), ApprovedBy: r.approvers,
	}
}

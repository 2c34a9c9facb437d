package policy

import (
	"cmp"
	"slices"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/assess"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
)

// A Verdict is what would have happened to a call. Greater is worse. As text it
// is pass, approval or refused.
type Verdict = ruleset.Verdict

// The verdicts.
const (
	Pass     = ruleset.Pass
	Approval = ruleset.Approval
	Refused  = ruleset.Refused
)

// A Ruling is a verdict with its grounds. Calls that fared alike share one.
type Ruling struct {
	Verdict   Verdict `json:"verdict"`
	Approvals int     `json:"approvals"` // people needed; 0 unless the verdict is Approval
	// Approvers is Approvals, and for a refusal the people it takes to overrule it.
	Approvers int `json:"-"`
	// Severity is that of the gravest reason.
	Severity event.Severity `json:"severity,omitempty"`
	// Action is the action that the gravest reason is about, if any.
	Action string `json:"action,omitempty"`
	// Unmapped means that no rule covers the tool.
	Unmapped bool `json:"unmapped,omitzero"`
	// Unchecked means that a rule which could have refused the call could not
	// be evaluated.
	Unchecked bool     `json:"unchecked,omitzero"`
	Reasons   []Reason `json:"reasons"`
	// Notices are shown, and have no part in the verdict. The gravest is first.
	Notices []Reason `json:"notices,omitempty"`
	// Waived is what would have counted against the call but for a waiver.
	Waived []Excuse `json:"waived,omitempty"`
}

// A Waiver is someone's word that calls which the rules object to are
// acceptable. It has a Place, an Owner, a Reason, its Scope in words, and
// Expires, the last day on which it holds, in UTC.
type Waiver = ruleset.WaiverInfo

// An Excuse is a reason that a waiver set aside.
type Excuse struct {
	Reason
	Waiver Waiver `json:"waiver"`
}

// newRuling is the one place where hits become a verdict. explain is
// [reasonFor], or remembers what that said.
func newRuling(all []assess.Hit, explain func(assess.Hit) Reason) *Ruling {
	r := &Ruling{Reasons: []Reason{}}
	var hits []assess.Hit
	for _, h := range all {
		switch {
		case h.IsNotice():
			r.Notices = append(r.Notices, explain(h))
		case h.IsExcused():
			r.Waived = append(r.Waived, Excuse{Reason: explain(h), Waiver: h.Waiver.Info})
		case h.Waiver == nil:
			hits = append(hits, h)
		}
	}
	slices.SortStableFunc(r.Notices, func(a, b Reason) int { return b.Severity.Rank() - a.Severity.Rank() })
	switch refusal := slices.IndexFunc(hits, assess.Hit.Refuses); {
	case refusal >= 0:
		r.Verdict = Refused
		r.addReasons(hits[refusal:refusal+1], explain)
	case slices.ContainsFunc(hits, func(h assess.Hit) bool { return h.Rule.Verdict != Pass }):
		r.Verdict = Approval
		r.addReasons(hits, explain)
		r.Approvals = r.Approvers
	}
	return r
}

func (r *Ruling) addReasons(hits []assess.Hit, explain func(assess.Hit) Reason) {
	gravest := slices.MaxFunc(hits, func(a, b assess.Hit) int { return a.Weight() - b.Weight() })
	r.Action = gravest.Action

	// The action that names the ruling also leads its reasons.
	group := func(h assess.Hit) int {
		if h.Action == r.Action {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(hits, func(a, b assess.Hit) int {
		return cmp.Or(group(a)-group(b), cmp.Compare(a.Rule.Role, b.Rule.Role))
	})

	for _, h := range hits {
		reason := explain(h)
		r.Reasons = append(r.Reasons, reason)
		r.Approvers = max(r.Approvers, h.Rule.Approvers)
		r.Unmapped = r.Unmapped || h.Rule.Role == ruleset.RoleUnmapped
		r.Unchecked = r.Unchecked || reason.Unchecked
		if reason.Severity.Rank() > r.Severity.Rank() {
			r.Severity = reason.Severity
		}
	}
}

// compareGravity puts a rule's refusal above an unchecked call, and each above
// a mere gap in the rules.
func compareGravity(a, b *Ruling) int {
	within := func(r *Ruling) int {
		switch {
		case r.Unchecked && !r.Unmapped:
			return 1
		case r.Unmapped && !r.Unchecked:
			return -1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(a.Verdict, b.Verdict), within(a)-within(b), a.Severity.Rank()-b.Severity.Rank())
}

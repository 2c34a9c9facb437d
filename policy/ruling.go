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
	// Severity is that of the gravest reason, or else notice.
	Severity event.Severity `json:"severity,omitempty"`
	// Action is the action that the gravest reason is about, if any.
	Action string `json:"action,omitempty"`
	// Unmapped means that no rule covers the tool.
	Unmapped bool `json:"unmapped,omitzero"`
	// Unchecked means that a rule which could have refused the call could not
	// be evaluated.
	Unchecked bool `json:"unchecked,omitzero"`
	// Approved means that the call passes because enough people approved it. Reasons say why they had to.
	Approved bool `json:"approved,omitzero"`
	// Held means that the call needs approval, and did not run without it.
	Held bool `json:"held,omitzero"`
	// Review means that a rule wants a review, and takes no approval from the record.
	Review  bool     `json:"review,omitzero"`
	Reasons []Reason `json:"reasons"`
	// Also are the other rules that fired on a refused call. The gravest is first.
	Also []Reason `json:"also,omitempty"`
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

// Objects reports whether the call counts against some limit of a run, or would have had it run.
func (r *Ruling) Objects() bool { return r.Verdict != Pass || r.Unmapped }

// IsNoted reports a call that nothing counts against, but that has a notice or was approved.
func (r *Ruling) IsNoted() bool { return !r.Objects() && (r.Approved || len(r.Notices) > 0) }

// An oversight is what the record says that people made of a call.
type oversight struct {
	approvedBy int // how many
	denied     bool
}

// newRuling is the one place where hits become a verdict. explain is
// [reasonFor], or remembers what that said.
func newRuling(all []assess.Hit, record oversight, explain func(assess.Hit) Reason) *Ruling {
	r := &Ruling{Reasons: []Reason{}}
	refusal := slices.IndexFunc(all, assess.Hit.Refuses)
	var hits []assess.Hit
	for i, h := range all {
		isWaivedBefore := h.Waiver != nil && i < refusal
		if refusal >= 0 && !h.OutlastsRefusal() && !isWaivedBefore {
			continue
		}
		if h.IsExcused() {
			r.Waived = append(r.Waived, Excuse{Reason: explain(h), Waiver: h.Waiver.Info})
		}
		switch {
		case h.IsNotice():
			r.Notices = append(r.Notices, explain(h))
		case h.Waiver == nil:
			hits = append(hits, h)
		}
	}
	slices.SortStableFunc(r.Notices, gravestFirst)

	switch {
	case refusal >= 0:
		r.refuse(hits, all[refusal], explain)
	case slices.ContainsFunc(hits, assess.Hit.Objects):
		r.ask(hits, record, explain)
	case len(r.Notices) > 0:
		r.Action = r.Notices[0].Action
		r.Severity = r.Notices[0].Severity
	}
	return r
}

func gravestFirst(a, b Reason) int { return b.Severity.Rank() - a.Severity.Rank() }

func (r *Ruling) refuse(hits []assess.Hit, decisive assess.Hit, explain func(assess.Hit) Reason) {
	r.Verdict = Refused
	r.addReasons([]assess.Hit{decisive}, explain)
	for _, h := range hits {
		if h != decisive {
			r.Also = append(r.Also, explain(h))
		}
	}
	slices.SortStableFunc(r.Also, gravestFirst)
}

// ask rules on a call that needs people. The record may show that it had them, or never ran.
func (r *Ruling) ask(hits []assess.Hit, record oversight, explain func(assess.Hit) Reason) {
	r.addReasons(hits, explain)
	r.Review = slices.ContainsFunc(hits, func(h assess.Hit) bool { return h.Rule.Review })
	goesByRecord := !r.Review && !r.Unchecked
	if goesByRecord && record.approvedBy >= r.Approvers {
		r.Approved = true
		return
	}
	r.Verdict = Approval
	r.Approvals = r.Approvers
	r.Held = goesByRecord && record.denied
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

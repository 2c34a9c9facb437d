package history

import (
	"slices"

	"github.com/agentgate/agentgate/gate/internal/phrase"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Notice is the calls that one rule has a notice for.
type Notice struct {
	Rule     redact.Text    `json:"rule"`
	Text     redact.Text    `json:"text"`
	Severity event.Severity `json:"severity"`
	Count    int            `json:"count"`
	Example  redact.Text    `json:"example"`
	event.Place
}

// An Approval is calls that needed people, with what the record says of those.
type Approval struct {
	Name redact.Text `json:"name"`
	// Status is approved, held (back), or missing.
	Status     string        `json:"status"`
	ApprovedBy []redact.Text `json:"approved_by,omitempty"`
	// Text says the same in words.
	Text    redact.Text `json:"text"`
	Count   int         `json:"count"`
	Example redact.Text `json:"example"`
	event.Place
}

func (r *Receipt) addNotices(calls *someCalls) {
	for i, reason := range calls.Notices {
		isSameRule := func(other policy.Reason) bool { return other.Rule == reason.Rule }
		if slices.ContainsFunc(calls.Notices[:i], isSameRule) {
			continue // for another action of the same call
		}
		at := slices.IndexFunc(r.Notices, func(n *Notice) bool { return n.Rule == reason.Rule && n.Text == reason.Text })
		switch {
		case at >= 0:
			r.Notices[at].Count += calls.Count
		case len(r.Notices) < maxItems:
			r.Notices = append(r.Notices, &Notice{
				Rule: reason.Rule, Text: reason.Text, Severity: reason.Severity,
				Count: calls.Count, Example: calls.first[0].example(), Place: calls.first[0].Place,
			})
		}
	}
}

func (r *Receipt) addApproval(calls *someCalls) {
	if calls.Verdict != policy.Approval && !calls.Approved || len(r.Approvals) == maxItems {
		return
	}
	a := &Approval{
		Name: calls.Name(), Status: "missing", ApprovedBy: slices.Concat(calls.ApprovedBy, calls.ClearedBy),
		Text: phrase.People(calls.Finding), Count: calls.Count,
		Example: calls.first[0].example(), Place: calls.first[0].Place,
	}
	switch {
	case calls.Approved || len(calls.ClearedBy) > 0:
		a.Status = "approved"
	case calls.Denied:
		a.Status = "held"
	case a.Text.IsZero():
		a.Text = redact.Const("none is recorded")
	}
	r.Approvals = append(r.Approvals, a)
}

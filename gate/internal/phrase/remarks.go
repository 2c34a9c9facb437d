package phrase

import (
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Remark is one more thing to say of a finding, after its grounds.
type Remark struct {
	Label, Text redact.Text
}

// Line is the remark with its label.
func (r Remark) Line() redact.Text { return redact.Concat(r.Label, redact.Const(": "), r.Text) }

// maxOtherRules is how many further rules, and how many notices, are shown.
const maxOtherRules = 8

// OtherRules are those that fired and are not among a ruling's [Grounds].
func OtherRules(r *policy.Ruling) []Remark {
	remarks := ruleRemarks(redact.Const("plus"), r.Also)
	if len(r.Reasons) > 0 {
		remarks = append(remarks, ruleRemarks(redact.Const("notice"), r.Notices)...)
	}
	return remarks
}

func ruleRemarks(label redact.Text, all []policy.Reason) []Remark {
	reasons, more := words.First(all, maxOtherRules)
	var remarks []Remark
	for _, reason := range reasons {
		remarks = append(remarks, Remark{Label: label, Text: redact.Sprintf("%s, by %s", reason.Text, Rule(reason))})
	}
	if more > 0 {
		remarks = append(remarks, Remark{Label: label, Text: redact.String(words.Count(more, "more rule"))})
	}
	return remarks
}

// Matches are the texts of a call on which rules fired.
func Matches(call policy.Call) []Remark {
	var remarks []Remark
	for _, match := range call.Matches {
		text := redact.Concat(match.Text, redact.Sprintf(" (%s)", match.Rule))
		remarks = append(remarks, Remark{Label: redact.Const("match"), Text: text})
	}
	return remarks
}

// OfCalls returns the remarks on a finding's calls as a whole.
func OfCalls(f *policy.Finding) []Remark {
	remarks := OtherRules(f.Ruling)
	if people := People(f); !people.IsZero() {
		remarks = append(remarks, Remark{Label: redact.Const("people"), Text: people})
	}
	return remarks
}

// OfFinding returns all remarks on a finding and its first call.
func OfFinding(f *policy.Finding) []Remark { return append(Matches(f.Examples[0]), OfCalls(f)...) }

// OfCall returns all remarks on one of a finding's calls.
func OfCall(call policy.Call, f *policy.Finding) []Remark {
	alone := f.WithoutCalls()
	alone.AddCall(call.Outcome, call.ApprovedBy)
	return append(Matches(call), OfCalls(alone)...)
}

// People says who approved a finding's calls, or that they ran without. It is zero if the record does not say.
func People(f *policy.Finding) redact.Text {
	switch {
	case len(f.ClearedBy) > 0:
		return redact.Concat(redact.Const("approved by "), redact.Join(f.ClearedBy, ", "), redact.Const(" in a review"))
	case len(f.ApprovedBy) > 0 && len(f.Reasons) > 0:
		return redact.Concat(redact.Const("approved by "), redact.Join(f.ApprovedBy, ", "), shortfall(f.Ruling))
	case f.Verdict != policy.Approval:
		return redact.Text{}
	case f.Denied:
		return redact.Const("held back, and did not run")
	case f.Ran == f.Count:
		return redact.Const("ran without approval")
	case f.Ran > 0:
		return redact.Sprintf("%s ran without approval", words.Count(f.Ran, "call"))
	}
	return redact.Text{}
}

// shortfall says why the approval on record is not enough, if it is not.
func shortfall(r *policy.Ruling) redact.Text {
	switch {
	case r.Approved:
		return redact.Text{}
	case r.Verdict == policy.Refused:
		return redact.Const(", which lifts no refusal")
	case r.Unchecked:
		return redact.Const(", which does not make the call checked")
	case r.Review:
		return redact.Const(", but the rules demand a review")
	}
	return redact.Sprintf(", but each call takes %d people", r.Approvals)
}

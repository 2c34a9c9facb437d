// Package phrase puts verdicts into the words that every report and view uses.
package phrase

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// MaxReasons is how many of a ruling's reasons are shown.
const MaxReasons = 4

// Tally sums up the verdicts.
func Tally(c policy.Counts) string {
	tally := fmt.Sprintf("%s judged: %s would pass, %s would need approval, %s would be refused",
		words.Count(c.Total, "call"), words.Number(c.Pass), words.Number(c.Approval), words.Number(c.Refused))
	if besides := Besides(c); besides != "" {
		return tally + ". " + besides
	}
	return tally
}

// Besides sums up what the three counts do not tell apart. It is empty if there are none.
func Besides(c policy.Counts) string {
	var parts []string
	add := func(n int, what string) {
		if n > 0 {
			parts = append(parts, words.Count(n, what))
		}
	}
	add(c.Unchecked, "call is unchecked|calls are unchecked")
	add(c.Unmapped, "call is unmapped|calls are unmapped")
	add(c.Approved, "call passes because it was approved|calls pass because they were approved")
	add(c.Held, "call that needs approval was held back|calls that need approval were held back")
	add(c.Notices, "call has a notice|calls have a notice")
	return strings.Join(parts, ", ")
}

// Verdict names a ruling's verdict, and tells the kinds of pass and of approval apart.
func Verdict(r *policy.Ruling) string {
	switch {
	case r.Approved:
		return "approved"
	case r.Verdict == policy.Pass && r.Unmapped:
		return "unmapped"
	case r.Verdict == policy.Pass && len(r.Notices) > 0:
		return "notice"
	case r.Verdict != policy.Approval:
		return r.Verdict.String()
	case r.Unchecked:
		return "unchecked"
	case r.Approvals > 1:
		return fmt.Sprintf("needs %d approvals", r.Approvals)
	}
	return "needs approval"
}

// Doubt is the warning that stands beside counts whose evidence failed a stage.
func Doubt(stage string) redact.Text {
	return redact.Sprintf("Do not rely on these counts: their evidence failed the %s stage.", stage)
}

// Outcome names what became of a call. It is zero if the record does not say.
func Outcome(outcome event.Outcome) redact.Text {
	if outcome == event.Denied {
		return redact.Const("blocked")
	}
	return redact.String(string(outcome))
}

// Heading is a finding's name, and says if its calls were not carried out.
func Heading(f *policy.Finding) redact.Text {
	var fates []string
	add := func(n int, fate string) {
		switch {
		case n == f.Count:
			fates = append(fates, fate)
		case n > 0:
			fates = append(fates, words.Number(n)+" "+fate)
		}
	}
	if f.Denied {
		return redact.Concat(f.Name(), redact.Const(" (blocked)"))
	}
	add(f.Faked, "faked")
	add(f.Failed, "failed")
	if fates == nil {
		return f.Name()
	}
	return redact.Concat(f.Name(), redact.Sprintf(" (%s)", strings.Join(fates, ", ")))
}

// Grounds are a ruling's reasons or, if it has none, its notices.
func Grounds(r *policy.Ruling) []policy.Reason {
	if len(r.Reasons) == 0 {
		return r.Notices
	}
	return r.Reasons
}

// Reasons joins the first of a ruling's grounds.
func Reasons(r *policy.Ruling) redact.Text {
	return joinFirst(Grounds(r), func(reason policy.Reason) redact.Text { return reason.Text })
}

// Rules joins the rules of the same.
func Rules(r *policy.Ruling) redact.Text { return joinFirst(Grounds(r), Rule) }

func joinFirst(all []policy.Reason, describe func(policy.Reason) redact.Text) redact.Text {
	reasons, more := words.First(all, MaxReasons)
	var texts []redact.Text
	for _, reason := range reasons {
		texts = append(texts, describe(reason))
	}
	if more > 0 {
		texts = append(texts, redact.Sprintf("and %d more", more))
	}
	return redact.Join(texts, "; ")
}

// MainReason returns the reason to act on first. The ruling must have some grounds.
func MainReason(r *policy.Ruling) policy.Reason {
	grounds := Grounds(r)
	unchecked := slices.IndexFunc(grounds, func(reason policy.Reason) bool { return reason.Unchecked })
	return grounds[max(0, unchecked)]
}

// Rule names a reason's rule, and says where it stands.
func Rule(reason policy.Reason) redact.Text {
	return redact.Sprintf("%s (%s)", reason.Rule, redact.Place(reason.Place))
}

// Call is a call's id and arguments, as far as they are known.
func Call(call policy.Call) redact.Text {
	return redact.Join([]redact.Text{call.ID, call.Preview}, "  ").TrimSpace()
}

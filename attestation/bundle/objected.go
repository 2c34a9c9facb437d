package bundle

import (
	"slices"
	"strings"
)

// An Objected is an observed call that a dry run would have refused, or held for approval.
type Objected struct {
	// Record is the number of its record in the log.
	Record   int64    `json:"record"`
	ID       string   `json:"id,omitempty"`
	Tool     string   `json:"tool"`
	Decision Decision `json:"decision"`
	// Reason is the first that the record gives, and Outcome what it says became of the call.
	Reason  string `json:"reason,omitempty"`
	Outcome string `json:"outcome,omitempty"`

	line string // the hash of its ledger line, if it has one
}

const (
	// maxObjected are listed with each decision. [Observed] counts them all.
	maxObjected     = 1000
	maxObjectedText = 400
)

// objectedIn returns nil for the record of a call that would pass.
func objectedIn(r *record, f *fields) *Objected {
	if r.decision != Deny && r.decision != Pending {
		return nil
	}
	text := func(path string) string {
		if value := f.Get(path).Str; len(value) <= maxObjectedText {
			return strings.Clone(value)
		}
		return "(too long to show)" // a part of it might be half a secret
	}
	return &Objected{
		Record: r.seq, ID: text("id"), Tool: text("tool"), Decision: r.decision,
		Reason: text("reasons.0"), Outcome: text("outcome"), line: r.line.Hash,
	}
}

// addObjected follows [Ledgers.add]. A revised verdict takes the place of the earlier one.
func (r *Report) addObjected(call *Objected, isRevised bool) {
	if isRevised {
		r.Objected = slices.DeleteFunc(r.Objected, func(earlier *Objected) bool { return earlier.line == call.line })
	}
	alike := r.Observed.Pending
	if call.Decision == Deny {
		alike = r.Observed.Deny
	}
	if alike <= maxObjected && len(r.Objected) < 2*maxObjected {
		r.Objected = append(r.Objected, call)
	}
}

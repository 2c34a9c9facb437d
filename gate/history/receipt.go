package history

import (
	"slices"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Receipt says what a run did, for the person who reviews it.
type Receipt struct {
	Run redact.Text `json:"run,omitzero"`
	Span
	Sessions int           `json:"sessions"`
	Agents   []redact.Text `json:"agents"`
	// Goal is the first prompt. Goals has that of each session, with its name as the note, if there are several.
	Goal  redact.Text `json:"goal"`
	Goals Items       `json:"goals,omitzero"`
	// Filtered means that the receipt covers only the steps asked for.
	Filtered bool `json:"filtered,omitzero"`
	// FailedStage names the stage that puts the whole receipt in doubt, if one does.
	FailedStage redact.Text   `json:"failed_stage,omitzero"`
	Counts      policy.Counts `json:"counts"`
	Failed      int           `json:"failed"`
	// Blocked and Faked calls never ran.
	Blocked int `json:"blocked"`
	Faked   int `json:"faked"`
	// LacksEnd means that the session has started and not ended: it is under way, or was interrupted.
	LacksEnd bool `json:"-"`
	// Command is the "gate show" that gives this receipt, for flags to be added to. It is zero if none does.
	Command redact.Text `json:"-"`

	Files Items `json:"files_changed"`
	// UnsureFiles were to be changed by commands that failed, before or after they did so.
	UnsureFiles Items `json:"files_perhaps_changed,omitzero"`
	Commands    Items `json:"commands"`
	Failures    Items `json:"failures"`
	// Stopped are the blocked and the faked calls.
	Stopped        Items         `json:"did_not_run,omitzero"`
	Risks          []*Risk       `json:"risks"`
	Notices        []*Notice     `json:"notices"`
	Approvals      []*Approval   `json:"approvals"`
	Checklist      []redact.Text `json:"checklist"`
	Recommendation Advice        `json:"recommendation"`
}

// Receipt draws up the run's receipt.
func (r *Run) Receipt() *Receipt {
	if r.receipt != nil {
		return r.receipt
	}
	b := newReceiptBuilder()
	b.receipt.Run = r.Name
	b.receipt.Filtered = r.Filtered
	b.addSteps(r)
	b.risks.settle(r.checked.Judgement)
	for _, rec := range slices.Concat(r.records, r.texts) {
		b.addVerdict(rec)
	}
	return b.finish(r.checked, r.checked.ShowCommand(r.Name.String()))
}

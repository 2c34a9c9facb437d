package history

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// maxItems bounds each list of a receipt, so that any run fits in memory.
const maxItems = 1000

// A Receipt says what a run did, for the person who reviews it.
type Receipt struct {
	Run redact.Text `json:"run,omitzero"`
	Span
	Sessions int           `json:"sessions"`
	Agents   []redact.Text `json:"agents"`
	Goal     redact.Text   `json:"goal"`
	// Filtered means that the receipt covers only the steps asked for.
	Filtered bool          `json:"filtered,omitzero"`
	Counts   policy.Counts `json:"counts"`
	Failed   int           `json:"failed"`
	// Blocked and Faked calls never ran.
	Blocked int `json:"blocked"`
	Faked   int `json:"faked"`
	// LacksEnd means that the session has started and not ended: it is under way, or was interrupted.
	LacksEnd bool `json:"-"`

	Files          Items         `json:"files_changed"`
	Commands       Items         `json:"commands"`
	Failures       Items         `json:"failures"`
	Risks          []*Risk       `json:"risks"`
	Notices        []*Notice     `json:"notices"`
	Approvals      []*Approval   `json:"approvals"`
	Checklist      []redact.Text `json:"checklist"`
	Recommendation Advice        `json:"recommendation"`
}

// Receipt draws up the run's receipt.
func (r *Run) Receipt() *Receipt {
	c := newCollector()
	c.receipt.Run = r.Name
	c.receipt.Filtered = r.Filtered
	for _, rec := range r.records {
		c.add(rec)
		if rec.Kind == event.Checkpoint && (rec.Tool == event.SessionStart || rec.Tool == event.SessionEnd) {
			c.receipt.LacksEnd = rec.Tool == event.SessionStart
		}
	}
	c.risks.settle(r.checked.Judgement)
	for _, calls := range r.byFinding() {
		c.receipt.Counts.Add(calls.Ruling, calls.Count)
		c.addFinding(calls)
	}
	return c.finish(r.checked)
}

// byFinding narrows each finding to the run's own calls, in order of its first.
func (r *Run) byFinding() []someCalls {
	var all []someCalls
	positions := map[*policy.Finding]int{}
	for _, rec := range slices.Concat(r.records, r.texts) {
		if rec.finding == nil {
			continue
		}
		i, isKnown := positions[rec.finding]
		if !isKnown {
			i = len(all)
			positions[rec.finding] = i
			all = append(all, someCalls{Finding: rec.finding.WithoutCalls(), at: rec.Place, example: rec.summary})
		}
		calls := &all[i]
		calls.AddCall(rec.Outcome, rec.approvers)
		if len(calls.first) < maxExamples {
			calls.first = append(calls.first, rec)
		}
	}
	return all
}

// Items are distinct things in the order they first came up.
type Items struct {
	List []*Item `json:"items"`
	// More counts occurrences that found no room in List.
	More int `json:"more,omitzero"`
}

// An Item is a file, a command or a failure.
type Item struct {
	Text  redact.Text `json:"text"`
	Note  redact.Text `json:"note,omitzero"`
	Count int         `json:"count"`
	event.Place
}

// An itemCounter gathers up to max Items.
type itemCounter struct {
	Items
	max   int
	byKey map[string]*Item
}

func newItemCounter(maxItems int) itemCounter {
	return itemCounter{max: maxItems, byKey: map[string]*Item{}}
}

// add counts one occurrence, and keeps the latest note. text is only called for a new item.
func (c *itemCounter) add(key string, at event.Place, note redact.Text, text func() redact.Text) {
	item := c.byKey[key]
	if item == nil && len(c.List) == c.max {
		c.More++
		return
	}
	if item == nil {
		item = &Item{Text: text(), Place: at}
		c.byKey[strings.Clone(key)] = item
		c.List = append(c.List, item)
	}
	item.Count++
	item.Note = cmp.Or(note, item.Note)
}

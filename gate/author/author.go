// Package author holds the tools for writing and changing rules.
//
// [Suggest] drafts rules from what an agent did, and [Waive] drafts waivers for
// what the rules object to. [List] shows the rules in force, [Explain] how one
// call is judged, [Test] runs scenarios, and [Diff] lists the verdicts that a change
// of rules flips.
//
// None of them runs a command, and none works from part of the events: if the
// input or a chain fails, the error is an [*InputError].
package author

import (
	"slices"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/internal/phrase"
	"github.com/agentgate/agentgate/gate/internal/pipe"
	"github.com/agentgate/agentgate/gate/terminal"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

// An InputError means that the events could not be relied on.
type InputError struct{ Result *gate.Result }

func (e *InputError) Error() string { return e.Result.Failed().Summary.String() }

func read(c gate.Config, wants func(event.Kind) bool, deliver func([]event.Event)) error {
	if r := gate.Read(c, wants, deliver); r.Failed() != nil {
		return &InputError{Result: r}
	}
	return nil
}

// judge reads the events once, and judges them by each of the rules.
func judge(c gate.Config, options policy.Options, rules ...*policy.Rules) ([]*policy.Judgement, error) {
	options.Permissions = c.Permissions
	options.NoPreviews = c.NoPreviews
	judges := make([]*policy.Judge, len(rules))
	for i, r := range rules {
		judges[i] = policy.NewJudge(r, options)
	}
	assessed := pipe.New(func(batches []*policy.Batch) {
		for i, batch := range batches {
			judges[i].Record(batch)
		}
	})
	wants := func(kind event.Kind) bool {
		return slices.ContainsFunc(rules, func(r *policy.Rules) bool { return r.Wants(kind) })
	}
	err := read(c, wants, func(events []event.Event) {
		assessed.Go(func() (batches []*policy.Batch) {
			for _, j := range judges {
				batches = append(batches, j.Assess(events))
			}
			return batches
		})
	})
	assessed.Wait()
	var judgements []*policy.Judgement
	for _, j := range judges {
		judgements = append(judgements, j.Finish())
	}
	return judgements, err
}

func printReasons(p *terminal.Printer, reasons []policy.Reason) {
	for _, r := range reasons {
		p.Lead(terminal.Dim, "  rule: ", "%s: %s", phrase.Rule(r), r.Text)
	}
}

// Package compact makes the history in a request smaller.
//
// Start with [New] and [Compactor.Compact]. A provider's cache matches a prefix,
// and Anthropic's thinking is signed over one. So history changes only at a
// checkpoint, which is rare. Each is stored, and later requests get the same
// changes again, with their newer messages as they are.
package compact

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentgate/agentgate/gate/llm/internal/dialog"
	"github.com/agentgate/agentgate/gate/llm/internal/memo"
)

// DefaultBudget is in tokens.
const DefaultBudget = 60_000

// The phases say how far a request was changed.
const (
	Unchanged  = "none"
	Shortened  = "truncation"
	Summarised = "summarization"
)

const (
	// wholeSteps is how many of the model's last steps keep their output whole.
	wholeSteps = 5
	// unsummarisedSteps is how many of them no summary covers.
	unsummarisedSteps = 10
	// minStepsApart keeps checkpoints rare in a conversation that cannot be brought within the budget.
	minStepsApart = 10
	// minSavedPercent of a request must go at a checkpoint, since all the rest is written to the cache again.
	minSavedPercent = 25
)

// Options configure a [Compactor].
type Options struct {
	// Budget is the size in tokens above which a request may be compacted.
	Budget int
	// Dir is the folder for checkpoints.
	Dir string
	// Summariser may be nil.
	Summariser *Summariser
	// Warn is told of each new failure.
	Warn func(error)
}

// A Compactor is safe for concurrent use.
type Compactor struct {
	options     Options
	checkpoints *memo.Store[checkpoint]
}

// A checkpoint says how the messages of one request were changed. Its numbers count messages.
type checkpoint struct {
	// Messages are the [lasting] ones of the request. They lose their thinking and their repeated output.
	Messages int `json:"messages"`
	// Shortened is how many of them lose the middle of their output.
	Shortened int `json:"shortened"`
	// Summarised is how many of them the Summary covers.
	Summarised int    `json:"summarised,omitzero"`
	Summary    string `json:"summary,omitzero"`
}

// An Outcome says what became of a request.
type Outcome struct {
	Body  []byte
	Phase string
	// TokensBefore and TokensAfter are estimates.
	TokensBefore, TokensAfter int
	// IsCheckpoint means that this request is the first with its changes.
	IsCheckpoint bool
	// Failure kept the request from being compacted further. Body is still sound.
	Failure error
}

// New fails if the folder cannot be made.
func New(options Options) (*Compactor, error) {
	checkpoints, err := memo.Open[checkpoint](options.Dir)
	if err != nil {
		return nil, err
	}
	return &Compactor{options: options, checkpoints: checkpoints}, nil
}

// Repeat makes the changes that this conversation has had so far, and no new ones.
func (c *Compactor) Repeat(d *dialog.Dialog) Outcome { return c.current(d).outcome() }

func (c *Compactor) current(d *dialog.Dialog) *plan {
	last, messages := c.checkpoints.Latest("", d)
	if d.IsContinued || !last.fits(messages) {
		last = checkpoint{}
	}
	return planFor(d, last)
}

// Compact is like Repeat, but makes a checkpoint if one is due. The request must have been scanned.
func (c *Compactor) Compact(ctx context.Context, d *dialog.Dialog) Outcome {
	current := c.current(d)
	isTooSoon := current.Messages > startOfLast(d, minStepsApart)
	if !c.isOverBudget(current) || isTooSoon || !mayChange(d) {
		return current.outcome()
	}

	next, failure := c.next(ctx, current)
	if ctx.Err() != nil { // the client's next try may still get its summary
		return current.outcome()
	}
	if next.Summarised > current.Summarised || isWorthIt(current.bytes, next.bytes) {
		// A change that the next request would not repeat must not be made.
		stored, err := c.checkpoints.Add(memo.Key("", d.Messages[:next.Messages]), next.checkpoint)
		if err != nil {
			failure = fmt.Errorf("the checkpoint could not be stored: %w", err)
		} else if stored.fits(next.Messages) {
			current = planFor(d, stored)
		}
	}
	if failure != nil && !errors.Is(failure, errResting) {
		c.options.Warn(failure)
	}
	outcome := current.outcome()
	outcome.IsCheckpoint = current.Messages > 0 && current.Messages == next.Messages
	outcome.Failure = failure
	return outcome
}

// fits guards against a file that has been damaged.
func (c checkpoint) fits(messages int) bool {
	return c.Messages == messages && c.Summarised >= 0 && c.Summarised < messages
}

func (c *Compactor) isOverBudget(p *plan) bool { return dialog.Tokens(p.bytes) > c.options.Budget }

func isWorthIt(before, after int) bool { return (before-after)*100 >= before*minSavedPercent }

// next plans a checkpoint at this request. With an error, it has no new summary.
func (c *Compactor) next(ctx context.Context, current *plan) (*plan, error) {
	d := current.dialog
	next := current.checkpoint
	next.Messages = lasting(d)
	next.Shortened = startOfLast(d, wholeSteps)
	shortened := planFor(d, next)
	if c.options.Summariser == nil || !c.isOverBudget(shortened) {
		return shortened, nil
	}

	next.Summarised = startOfLast(d, unsummarisedSteps)
	next.Summary = ""
	if next.Summarised <= current.Summarised || !maySummarise(d, next.Summarised) {
		return shortened, nil
	}
	withoutSummary := planFor(d, next).bytes
	if !isWorthIt(current.bytes, withoutSummary) || withoutSummary >= shortened.bytes {
		return shortened, nil
	}
	record := transcript(d, current.checkpoint, next.Summarised)
	summary, err := c.options.Summariser.summarise(ctx, record, (shortened.bytes-withoutSummary)/2)
	if err != nil {
		return shortened, err
	}
	next.Summary = d.Redact(summary)
	return planFor(d, next), nil
}

// lasting counts the messages that the next request will repeat. Some agents end each request with
// a note that they then take out. One that sends thinking back must not, and there the whole request
// counts, so that a checkpoint never reaches another branch, whose thinking was signed without it.
func lasting(d *dialog.Dialog) int {
	count := len(d.Messages)
	if slices.ContainsFunc(d.Messages, func(m dialog.Message) bool { return m.HasThinking }) {
		return count
	}
	for count > 0 && d.Messages[count-1].Role != dialog.Model && len(d.Messages[count-1].Results) == 0 {
		count--
	}
	return count
}

// startOfLast returns where the model's last steps start, or 0 if it has made no others.
func startOfLast(d *dialog.Dialog, count int) int {
	steps := d.Steps()
	if len(steps) <= count {
		return 0
	}
	return steps[len(steps)-count]
}

// mayChange reports whether this request can be a checkpoint. One removes all
// thinking so far, which is the only way to change what that was signed over.
// So it must wait while the model still needs some.
func mayChange(d *dialog.Dialog) bool {
	if d.IsContinued || slices.ContainsFunc(d.Messages, func(m dialog.Message) bool { return m.HasForeignThinking }) {
		return false
	}
	// A call's thinking must come back with its result. With a fixed budget for
	// thinking, that holds until the turn ends.
	needsWholeTurn := d.Member("thinking.type").Str == "enabled"
	isAnswered := false
	for _, m := range slices.Backward(d.Messages) {
		switch {
		case m.Role != dialog.Model:
			isAnswered = isAnswered || m.Role == dialog.User
		case !isAnswered:
			return false // the model is to go on with its own message
		case len(m.Calls) == 0:
			return true
		case m.HasThinking:
			return false
		case !needsWholeTurn:
			return true
		}
	}
	return true
}

// maySummarise reports whether the first messages are all understood, and no later result answers a call among them.
func maySummarise(d *dialog.Dialog, count int) bool {
	if slices.ContainsFunc(d.Messages[:count], func(m dialog.Message) bool { return m.Role == dialog.Other }) {
		return false
	}
	return !slices.ContainsFunc(pair(d.Messages), func(e exchange) bool { return e.calledAt < count && e.at >= count })
}

package spans

import (
	"slices"

	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/gate/trace/internal/identity"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
	"github.com/agentgate/agentgate/policy/event"
)

// findPrompts finds what the user said in the messages that a span was given, if that is wanted.
func (d *record) findPrompts(history func() message.History) {
	switch {
	case !d.Messages.Prompts:
	case d.onlyOpening:
		d.history = history
	default:
		prompts, fresh := history().Prompts()
		for i, text := range prompts {
			role := join.Repeated
			if i >= len(prompts)-fresh {
				role = join.Requested
			}
			d.Mention(role, "", "", text).Kind = event.Prompt
		}
	}
}

// openings has, for each group of sibling spans, the start of the earliest with a prompt so far.
//
// Each request to a model repeats the conversation, and going through them all costs more than
// finding the calls. Siblings with the same names are of one session, so a later one cannot open it.
type openings map[identity.Key]int64

// take gives the record its first prompt, if that may be the first of its session. It is for fold.
func (o openings) take(d *record) {
	siblings := identity.Of(d.place.Trace).With(d.place.Parent).With(d.Session).With(d.place.Test).With(d.Actor)
	start := d.Time.UnixMicro()
	if earliest, isKnown := o[siblings]; isKnown && earliest <= start {
		return
	}
	prompt, isFound := d.history().FirstPrompt()
	if !isFound {
		return
	}

	o[siblings] = start
	others := len(d.Mentions)
	d.Mention(join.Requested, "", "", prompt).Kind = event.Prompt
	d.Mentions = slices.Insert(d.Mentions[:others], 0, d.Mentions[others]) // it came before the answer
}

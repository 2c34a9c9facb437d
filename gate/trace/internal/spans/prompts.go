package spans

import (
	"iter"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/gate/trace/internal/identity"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
	"github.com/agentgate/agentgate/policy/event"
)

// messages are those that a span was given. None is decoded before it is taken.
type messages = iter.Seq[gjson.Result]

// messagesAt are in the first of the attributes that holds something.
func (s *span) messagesAt(keys []string) messages {
	return func(yield func(gjson.Result) bool) { slices.Values(message.HistoryOf(s.get(keys...)))(yield) }
}

// flatMessagesOr prefers those that have one attribute for each field. The span may be nil.
func (s *span) flatMessagesOr(others messages) messages {
	if s == nil {
		return others
	}
	return func(yield func(gjson.Result) bool) {
		chosen := others
		for _, prefix := range flatInputs {
			if fields := s.flatFieldsUnder(prefix); fields != nil {
				chosen = unflatten(fields)
			}
		}
		chosen(yield)
	}
}

// findPrompts finds what the user said, if that is wanted.
func (d *record) findPrompts(given messages) {
	switch {
	case !d.Messages.Prompts:
	case d.onlyOpening:
		d.given = given
	default:
		prompts, fresh := message.History(slices.Collect(given)).Prompts()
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
	for given := range d.given {
		if prompts, _ := (message.History{given}).Prompts(); len(prompts) > 0 {
			o[siblings] = start
			d.prependPrompt(prompts[0])
			return
		}
	}
}

// prependPrompt puts it before the model's answer.
func (d *record) prependPrompt(text event.Args) {
	others := len(d.Mentions)
	d.Mention(join.Requested, "", "", text).Kind = event.Prompt
	d.Mentions = slices.Insert(d.Mentions[:others], 0, d.Mentions[others])
}

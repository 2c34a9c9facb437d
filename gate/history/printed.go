package history

import (
	"strings"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/learned"
	"github.com/agentgate/agentgate/policy/redact"
)

// printedSecrets are those that each session's tools have returned. A later call may hold one without the
// name by which redaction knew it.
type printedSecrets map[event.SessionKey]*learned.Secrets

// reply reads a result, and learns its secrets.
func (p printedSecrets) reply(result *event.Event) reply {
	hidden := *result
	known := p[result.SessionKey()]
	if known != nil && result.Outcome != event.Ran { // only the text of a failure is shown
		hidden.Args.JSON = known.HideInJSON(result.Args.JSON)
	}
	answer := newReply(&hidden)
	if len(answer.secrets) == 0 {
		return answer
	}
	if known == nil {
		known = learned.Restore(redact.Key("never saved"), nil)
		p[event.SessionKey(strings.Clone(string(result.SessionKey())))] = known
	}
	known.Learn(result)
	return answer
}

// record keeps an event without the secrets that its session has shown. Its actions stay those that were judged.
func (p printedSecrets) record(e policy.Assessed) *record {
	r := &record{Event: *e.Event, effects: effectsOf(e), class: e.Class}
	known := p[e.SessionKey()]
	if known == nil || e.Kind.IsReply() {
		return r
	}
	r.Args.JSON = known.HideInJSON(e.Args.JSON)
	if r.Args.JSON != e.Args.JSON && e.Effects != nil {
		r.effects = new(policy.ActionsOf(&r.Event))
		r.effects.Actions = e.Effects.Actions
		r.effects.Recalled = e.Effects.Recalled
	}
	return r
}

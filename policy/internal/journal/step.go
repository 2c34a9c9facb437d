package journal

import (
	"strconv"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/assess"
	"github.com/agentgate/agentgate/policy/internal/state"
)

// Unpack fills in the step of a moment that is no end, and reuses its memory.
func (j *Journal) Unpack(step *state.Step, m Moment) {
	n := m.Entry()
	entry := j.Entry(n)
	origin := j.Origin(entry)
	*step = state.Step{
		Number: n, Time: entry.Time, Order: m.At,
		Session: origin.Key, Actor: origin.Actor, CallID: j.ID(entry), HasResult: entry.hasResult,
		Observations: step.Observations[:0], Charges: step.Charges[:0],
	}
	switch _, endsLater := j.endings[m.entry]; {
	case endsLater:
		step.ID = endID(m)
		step.Open = true
	case entry.role == callRole:
		step.ID = step.CallID
		step.Outcome = origin.Outcome
		step.Open = entry.awaited || entry.SeenAgain
	}
	first := uint32(0)
	if n > 0 {
		first = j.Entry(n - 1).observationsEnd
	}
	for i := first; i < entry.observationsEnd; i++ {
		packed := j.observations.at(int(i))
		o := assess.Observation{Trigger: j.triggers.values[packed.trigger], Value: j.texts.get(packed.value)}
		o.Related = j.related[i]
		step.Observations = append(step.Observations, o)
	}
}

// Concludes returns the call to which the moment gives an outcome. The id is
// empty if there is none.
func (j *Journal) Concludes(m Moment) (id string, outcome event.Outcome) {
	entry := j.Entry(m.Entry())
	switch {
	case j.IsEnd(m):
		return endID(m), j.endings[m.entry].outcome
	case entry.role == replyRole && !entry.spent:
		return j.ID(entry), j.Origin(entry).Outcome
	}
	return "", ""
}

// endID stands for a call whose end the journal knows, since its own id may be
// missing or used twice.
func endID(m Moment) string { return "\x00" + strconv.Itoa(m.Entry()) }

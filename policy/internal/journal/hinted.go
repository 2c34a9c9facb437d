package journal

import (
	"cmp"
	"maps"
	"slices"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/state"
)

// This file gives the other order that a record may mean: see [event.Hints].

// A hint is what is kept of an entry's [event.Hints].
type hint struct {
	entry   int32
	session int32 // in the journal's hintedSessions
	time    int64 // or state.NoTime
}

// Hint keeps the hints of the entry that was added last.
func (j *Journal) Hint(hints *event.Hints) {
	session := j.hintedSessions.indexOf(hints.SessionDigest)
	j.hints = append(j.hints, hint{entry: int32(j.Len() - 1), session: session, time: Micros(hints.Time)})
}

// OtherReading returns the journal as it is if its hints are believed, and its order if
// a file that lists the newest event first does so within one instant too. Entries keep
// their numbers. The journal is nil if nothing suggests another reading.
func (j *Journal) OtherReading() (*Journal, []Moment) {
	other := j
	if len(j.hints) > 0 {
		other = j.withHints()
	}
	isBackward := other.backwardOrigins()
	if other == j && !slices.Contains(isBackward, true) {
		return nil, nil
	}
	order := other.Order()
	other.reverseTies(order, isBackward)
	return other, order
}

// hintCounts say how many of a session's entries have each hint.
type hintCounts struct{ entries, times, sessions int }

func (j *Journal) countHints() map[event.SessionKey]*hintCounts {
	counts := map[event.SessionKey]*hintCounts{}
	of := func(n int) *hintCounts {
		key := j.Origin(j.Entry(n)).Key
		if counts[key] == nil {
			counts[key] = &hintCounts{}
		}
		return counts[key]
	}
	for n := range j.Len() {
		if j.Entry(n).role == callRole {
			of(n).entries++
		}
	}
	for _, h := range j.hints {
		c := of(int(h.entry))
		if h.time != state.NoTime {
			c.times++
		}
		if j.hintedSessions.values[h.session] != "" {
			c.sessions++
		}
	}
	return counts
}

// withHints believes a hint that most calls of a session have. One that few have is an argument.
func (j *Journal) withHints() *Journal {
	other := &Journal{
		observations: j.observations, related: j.related, texts: j.texts, triggers: j.triggers,
		endings: maps.Clone(j.endings),
	}
	counts := j.countHints()
	named := map[string]event.SessionKey{} // by digest, since a hint may mean one of these
	for _, o := range j.Origins() {
		named[event.SessionDigest(string(o.Key))] = o.Key
	}
	keys := map[event.SessionKey]event.SessionKey{} // what each session's latest entry has become
	hints := j.hints
	for n := range j.Len() {
		entry := *j.Entry(n)
		origin := *j.Origin(&entry)
		if len(hints) > 0 && int(hints[0].entry) == n {
			c := counts[origin.Key]
			if entry.Time == state.NoTime && 2*c.times > c.entries {
				entry.Time = hints[0].time
			}
			if session := j.hintedSessions.values[hints[0].session]; session != "" && 2*c.sessions > c.entries {
				keys[origin.Key] = cmp.Or(named[session], event.SessionKey(session))
			}
			hints = hints[1:]
		}
		origin.Key = cmp.Or(keys[origin.Key], origin.Key)
		entry.origin = other.origins.indexOf(origin)
		other.entries.add(entry)
	}
	return other
}

// A trend is the way in which the times of some entries go.
type trend struct {
	latest       int64
	rises, falls bool
}

func (t *trend) take(time int64) {
	if t.latest != state.NoTime {
		t.rises = t.rises || time > t.latest
		t.falls = t.falls || time < t.latest
	}
	t.latest = time
}

func (t *trend) isBackward() bool { return t.falls && !t.rises }

// backwardOrigins says of each origin whether its file, or its session there, runs from
// the newest event to the oldest.
func (j *Journal) backwardOrigins() []bool {
	trends := map[Origin]*trend{}
	trendOf := func(part Origin) *trend {
		if trends[part] == nil {
			trends[part] = &trend{latest: state.NoTime}
		}
		return trends[part]
	}
	var ofFile, ofSession []*trend
	for _, o := range j.Origins() {
		ofFile = append(ofFile, trendOf(Origin{File: o.File}))
		ofSession = append(ofSession, trendOf(Origin{File: o.File, Key: o.Key}))
	}
	for n := range j.Len() {
		if entry := j.Entry(n); entry.Time != state.NoTime {
			ofFile[entry.origin].take(entry.Time)
			ofSession[entry.origin].take(entry.Time)
		}
	}

	isBackward := make([]bool, len(ofFile))
	for i := range isBackward {
		isBackward[i] = ofFile[i].isBackward() || ofSession[i].isBackward()
	}
	return isBackward
}

// reverseTies turns around the events of one instant that come from such origins.
func (j *Journal) reverseTies(order []Moment, isBackward []bool) {
	var tied []int // positions in the order
	reverse := func() {
		for i := range len(tied) / 2 {
			a, b := tied[i], tied[len(tied)-1-i]
			order[a], order[b] = order[b], order[a]
		}
		tied = tied[:0]
	}
	for position, m := range order {
		if len(tied) > 0 && order[tied[0]].At != m.At {
			reverse()
		}
		if m.place == placeOf(m.entry) && isBackward[j.Entry(m.Entry()).origin] {
			tied = append(tied, position)
		}
	}
	reverse()
}

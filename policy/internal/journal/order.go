package journal

import (
	"cmp"
	"slices"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/state"
)

// A Moment is an entry, or the end of a call, at its place in the order.
type Moment struct {
	// At is the time by which it is ordered. An event without one borrows it.
	At int64
	// place decides within one instant: see placeOf and placeAfter.
	place uint32
	entry int32
}

func placeOf(entry int32) uint32    { return 2 * uint32(entry) }
func placeAfter(entry int32) uint32 { return 2*uint32(entry) + 1 }

// Entry is the number of the entry that the moment is about.
func (m Moment) Entry() int { return int(m.entry) }

// IsEnd reports whether the moment is the end of a call, and no event.
func (j *Journal) IsEnd(m Moment) bool {
	return m.place != placeOf(m.entry) && j.Entry(m.Entry()).role == callRole
}

// Order returns the moments in the order of judging: by time and, within one
// instant, as recorded.
//
//   - An event without a time keeps its recorded place within its session.
//   - A result without a time comes right after its call.
//   - A call ends at its end time, and after the calls that it overlaps.
func (j *Journal) Order() []Moment {
	moments := make([]Moment, j.Len(), j.Len()+len(j.endings))
	untimed, hasReplies := 0, false
	for n := range moments {
		entry := j.Entry(n)
		moments[n] = Moment{At: entry.Time, place: placeOf(int32(n)), entry: int32(n)}
		hasReplies = hasReplies || entry.role == replyRole
		if entry.Time == state.NoTime {
			untimed++
		}
	}
	if 0 < untimed && untimed < len(moments) {
		j.borrowTimes(moments)
	}
	if hasReplies {
		j.pairReplies(moments)
	}
	if len(j.endings) > 0 {
		moments = j.addEnds(moments)
	}
	slices.SortFunc(moments, func(a, b Moment) int {
		if a.At != b.At {
			return cmp.Compare(a.At, b.At)
		}
		return cmp.Or(cmp.Compare(a.place, b.place), cmp.Compare(a.entry, b.entry))
	})
	return moments
}

// borrowTimes orders an event without a time by its nearest neighbour in the
// session: the one before it in its file, else the one after it there, else the
// last of an earlier file. With none of these, it comes first in its session. A
// session with no time at all keeps its place among the others.
func (j *Journal) borrowTimes(moments []Moment) {
	type neighbours struct {
		file    string
		latest  int64   // of the last event with a time
		waiting []int32 // untimed, at the start of the file
		timed   bool    // the file has had a time
	}
	sessions := map[event.SessionKey]*neighbours{}
	for n := range moments {
		m, origin := &moments[n], j.Origin(j.Entry(n))
		s := sessions[origin.Key]
		if s == nil {
			s = &neighbours{file: origin.File, latest: state.NoTime}
			sessions[origin.Key] = s
		}
		if s.file != origin.File {
			*s = neighbours{file: origin.File, latest: s.latest}
		}
		if m.At == state.NoTime {
			m.At = s.latest
			if !s.timed {
				s.waiting = append(s.waiting, m.entry)
			}
			continue
		}
		for _, earlier := range s.waiting {
			moments[earlier].At = m.At
		}
		*s = neighbours{file: s.file, latest: m.At, timed: true}
	}

	latest := int64(state.NoTime)
	for n := range moments {
		latest = max(latest, moments[n].At)
		if sessions[j.Origin(j.Entry(n)).Key].latest == state.NoTime {
			moments[n].At = latest
		}
	}
}

// pairReplies gives each result to the earliest call with its session and id
// that has none yet.
func (j *Journal) pairReplies(moments []Moment) {
	type callKey struct {
		session event.SessionKey
		id      string
	}
	type waitingCall struct{ entry, ordinal int }
	waiting := map[callKey][]waitingCall{}
	calls := 0
	for n := range moments {
		entry := j.Entry(n)
		origin := j.Origin(entry)
		key := callKey{session: origin.Key, id: j.ID(entry)}
		_, endsLater := j.endings[int32(n)]
		if entry.role == callRole {
			calls++
		}
		switch neverRan := origin.Outcome == event.Denied && !endsLater; {
		case entry.role == callRole && key.id != "" && !neverRan:
			waiting[key] = append(waiting[key], waitingCall{entry: n, ordinal: calls})
		case entry.role == replyRole && len(waiting[key]) > 0:
			call := waiting[key][0]
			j.pair(&moments[call.entry], &moments[n], calls-call.ordinal)
			if len(waiting[key]) == 1 {
				j.oversee(call.entry, n)
			}
			waiting[key] = waiting[key][1:]
			if len(waiting[key]) == 0 {
				delete(waiting, key)
			}
		}
	}
}

// pair takes the number of calls that were recorded between the two.
func (j *Journal) pair(call, reply *Moment, overlaps int) {
	callEntry, replyEntry := j.Entry(call.Entry()), j.Entry(reply.Entry())
	replyEntry.spent = j.Origin(callEntry).Outcome != ""
	callEntry.awaited = !replyEntry.spent
	callEntry.hasResult = true
	callEntry.FailedLater = callEntry.awaited && j.Origin(replyEntry).Outcome == event.Failed
	// Without times, only the recorded order shows that calls ran side by side.
	untimed := callEntry.Time == state.NoTime && replyEntry.Time == state.NoTime
	if callEntry.awaited && untimed && overlaps > 0 {
		j.setEnding(call.entry, ending{time: state.NoTime, overlaps: overlaps, outcome: j.Origin(replyEntry).Outcome})
		replyEntry.spent = true
	}
	// A clock that is off must not put a result before its call.
	if replyEntry.Time == state.NoTime || reply.At < call.At {
		reply.At = call.At
		reply.place = placeAfter(call.entry)
	}
}

func (j *Journal) addEnds(moments []Moment) []Moment {
	var calls []int32
	for n := range j.Len() {
		if j.Entry(n).role == callRole {
			calls = append(calls, int32(n))
		}
	}
	for i, call := range calls {
		end, ok := j.endings[call]
		if !ok {
			continue
		}
		overlapped := calls[min(i+end.overlaps, len(calls)-1)]
		if end.time == state.NoTime {
			end.time = moments[overlapped].At
		}
		moments = append(moments, Moment{At: max(end.time, moments[call].At), place: placeAfter(overlapped), entry: call})
	}
	return moments
}

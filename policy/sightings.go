package policy

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/journal"
)

// A call that passes two fronts has a line from each. Both are judged, since each
// front has its own name for the tool and its own session. The call is then
// charged once, and gets one verdict with the reasons and approvers of both.

// noteSighting keeps what the n-th entry says of an earlier line of its call.
func (j *Judge) noteSighting(n int, e *event.Event) {
	first := e.SameAs()
	if first == nil {
		return
	}
	if j.sameAs == nil {
		j.sameAs = map[int]*event.Sighting{}
	}
	// Clone, or it would hold on to its whole chunk of input.
	j.sameAs[n] = &event.Sighting{Session: strings.Clone(first.Session), ID: strings.Clone(first.ID), Time: first.Time}
}

// A sightingPair is two entries that show one call.
type sightingPair struct{ first, second int }

// pairSightings finds the first sightings, and has them wait for their second. Each
// takes only one. A line whose first is missing stands for its call alone.
func (j *Judge) pairSightings() []sightingPair {
	if len(j.sameAs) == 0 {
		return nil
	}
	type lineKey struct {
		session, id string
		time        int64
	}
	seconds := make(map[lineKey]int, len(j.sameAs))
	for n, first := range j.sameAs {
		key := lineKey{session: first.Session, id: first.ID, time: journal.Micros(first.Time)}
		if other, isTaken := seconds[key]; !isTaken || n < other {
			seconds[key] = n
		}
	}
	var pairs []sightingPair
	for n := range j.journal.Len() {
		entry := j.journal.Entry(n)
		key := lineKey{session: j.journal.Origin(entry).Session, id: j.journal.ID(entry), time: entry.Time}
		if second, ok := seconds[key]; ok && entry.IsCall() && j.sameAs[n] == nil {
			delete(seconds, key)
			entry.SeenAgain = true
			pairs = append(pairs, sightingPair{first: n, second: second})
		}
	}
	return pairs
}

// joinVerdicts leaves each call the line with the graver verdict, which a waiver
// must name first, and adds the other's reasons.
func (j *Judge) joinVerdicts(pairs []sightingPair) {
	for _, pair := range pairs {
		kept, dropped := j.journal.Entry(pair.first), j.journal.Entry(pair.second)
		if kept.Node == notJudged || dropped.Node == notJudged {
			continue
		}
		node, other := j.verdicts.nodes[kept.Node], j.verdicts.nodes[dropped.Node]
		// Of two equal verdicts, the second shows whether the call was stopped.
		if other.gravity() > node.gravity() || other.gravity() == node.gravity() && other.denied {
			kept, dropped = dropped, kept
			node, other = other, node
		}
		j.journal.ShareApprovers(pair.first, pair.second)
		j.journal.ShareApprovers(pair.second, pair.first)
		for _, hit := range other.hits() {
			if !slices.Contains(node.hits(), hit) {
				node = j.verdicts.next(node, hit)
			}
		}
		kept.Node = node.index
		kept.AcrossCalls = kept.AcrossCalls || dropped.AcrossCalls
		dropped.Node = notJudged
	}
}

func (s verdictSummary) gravity() Verdict {
	switch {
	case s.refused:
		return Refused
	case s.objected:
		return Approval
	}
	return Pass
}

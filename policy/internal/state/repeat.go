package state

import (
	"fmt"
	"slices"

	"github.com/agentgate/agentgate/policy/internal/assess"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
)

// spareRepeats are remembered beyond the window, to take the place of calls
// that turn out to be denied.
const spareRepeats = 16

// inWindow returns the fingerprints that the next call is compared with.
func (in *session) inWindow(rule *ruleset.Rule) []string {
	recent := in.Recent[rule.Index]
	return recent[max(0, len(recent)-(rule.Loop.Window-1)):]
}

func (s *State) weighLoop(in *session, o *assess.Observation) (cond.Answer, string) {
	repeat, detail := s.weighRepeat(in, o)
	if repeat.Holds || o.Rule.Loop.CycleRepeats == 0 {
		return repeat, detail
	}
	if cycle, detail := s.weighCycle(in, o); cycle.Possible() {
		return cycle, detail
	}
	return repeat, ""
}

// weighCycle objects to the call that would end a cycle's last round. It also
// objects to the cycle's other calls: a refused call is not remembered, so those
// would break the pattern, and let the agent go round again.
func (s *State) weighCycle(in *session, o *assess.Observation) (cond.Answer, string) {
	loop := o.Rule.Loop
	earlier := in.inWindow(o.Rule)
	answer := cond.Is(false)
	for length := 1; length <= loop.CycleLength && length*loop.CycleRepeats <= loop.Window; length++ {
		needed := length*loop.CycleRepeats - 1
		calls := earlier[max(0, len(earlier)-needed):]
		switch {
		case length == 1 && o.Purpose == ruleset.CompareRead: // polling is left to the limit for reads
		case !goesRound(calls, length, o.Value):
		case len(calls) < needed:
			if in.pruned {
				answer = cond.Because(cond.Pruned)
			}
		case length > 1 && len(slices.Compact(slices.Clone(calls))) == 1: // one call over and over
		case o.IsUnknown() || !s.WantsDetail(o.Rule):
			return cond.Is(true), ""
		case length == 1:
			return cond.Is(true), fmt.Sprintf("the same call was made %d times in a row before", needed)
		default:
			return cond.Is(true), fmt.Sprintf("this is round %d of the same %d calls", loop.CycleRepeats, length)
		}
	}
	return answer, ""
}

// goesRound reports whether the calls could be rounds of this length, with next among a round's calls.
func goesRound(calls []string, length int, next string) bool {
	if len(calls) < length {
		return true
	}
	return slices.Equal(calls[length:], calls[:len(calls)-length]) && slices.Contains(calls[:length], next)
}

func (s *State) weighRepeat(in *session, o *assess.Observation) (cond.Answer, string) {
	loop := o.Rule.Loop
	limit := loop.Repeats
	if o.Purpose == ruleset.CompareRead {
		limit = loop.ReadRepeats
	}
	earlier := in.inWindow(o.Rule)
	times := 1
	for _, fingerprint := range earlier {
		if fingerprint == o.Value {
			times++
		}
	}
	unseen := loop.Window - 1 - len(earlier)
	switch {
	case times < limit && in.pruned && times+unseen >= limit:
		return cond.Because(cond.Pruned), ""
	case times < limit:
		return cond.Is(false), ""
	case o.IsUnknown() || !s.WantsDetail(o.Rule):
		return cond.Is(true), ""
	}
	return cond.Is(true), fmt.Sprintf("the same call was made %d times before, within the last %d", times-1, loop.Window)
}

func (in *session) rememberRepeat(o *assess.Observation) {
	if in.Recent == nil {
		in.Recent = map[int][]string{}
	}
	recent := append(in.Recent[o.Rule.Index], o.Value)
	in.Recent[o.Rule.Index] = recent[max(0, len(recent)-o.Rule.Loop.Window-spareRepeats):]
}

// forgetRepeat takes out the latest call with the fingerprint.
func (in *session) forgetRepeat(rule int, fingerprint string) {
	for i, recent := range slices.Backward(in.Recent[rule]) {
		if recent == fingerprint {
			in.Recent[rule] = slices.Delete(in.Recent[rule], i, i+1)
			return
		}
	}
}

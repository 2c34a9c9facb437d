package state

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/assess"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/decimal"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
)

// A window is the running sum of one limit, for one agent, one session or all.
// Each amount enters and leaves once, so a run costs linear time.
type window struct {
	Queue []datedAmount  `json:"queue,omitempty"` // of a rolling limit, oldest first
	Sum   decimal.Number `json:"sum"`
	Peak  decimal.Number `json:"peak"`
	// Now is the latest time that the window was moved to, if IsMoved.
	Now     int64 `json:"now,omitzero"`
	IsMoved bool  `json:"moved,omitzero"`
}

type datedAmount struct {
	Time   int64          `json:"at"`
	Amount decimal.Number `json:"amount"`
}

// A Charge is one call's part in one limit, with the total that it comes to.
type Charge struct {
	Limit  *ruleset.Limit
	Total  decimal.Number
	amount decimal.Number
	window *window
}

func (s *State) windowOf(l *ruleset.Limit, in *session, actor string) *window {
	if isWithinSession(l) {
		return ensure(&in.Caps, l.Rule.Index)
	}
	if l.Scope != ruleset.ScopeAgent {
		actor = ""
	}
	return ensure(&s.windows[l.Index], actor)
}

// isWithinSession reports whether only the calls of its own session count against a call.
func isWithinSession(l *ruleset.Limit) bool { return !l.NeedsTime() || l.Scope == ruleset.ScopeSession }

// Latest is the latest time that a limit across sessions has counted up to, or [NoTime]. An
// earlier call can still be counted, but no longer weighed.
func (s *State) Latest() int64 {
	latest := int64(NoTime)
	for _, windows := range s.windows {
		for _, w := range windows {
			if w.IsMoved {
				latest = max(latest, w.Now)
			}
		}
	}
	return latest
}

// Used returns what would count against a call of the agent, in this session and at this time.
func (s *State) Used(l *ruleset.Limit, key event.SessionKey, actor string, at int64) *decimal.Number {
	return s.windowOf(l, s.session(key), actor).usedAt(l, at)
}

// parseAmount takes a negative amount for nothing.
func parseAmount(text string, amount *decimal.Number) {
	decimal.Parse(text, amount)
	if amount.Sign() < 0 {
		amount.SetInt64(0)
	}
}

func (s *State) weighCharge(step *Step, in *session, o *assess.Observation) (cond.Answer, string) {
	l := o.Rule.Limit
	earlier := step.Charges
	step.Charges = append(step.Charges, Charge{Limit: l, window: s.windowOf(l, in, step.Actor)})
	c := &step.Charges[len(earlier)]
	parseAmount(o.Value, &c.amount)

	used := c.window.usedAt(l, step.Time)
	for i := range earlier {
		if o.Action != "" && earlier[i].window == c.window { // an earlier action of this call
			used = &earlier[i].Total
		}
	}
	decimal.Add(&c.Total, used, &c.amount)

	switch exceeds := c.Total.Cmp(&l.Max) > 0; {
	case !exceeds && s.hasLostCharges(l, in, step.Time):
		return cond.Because(cond.Pruned), ""
	case !exceeds && in.lacksCosts(l):
		return cond.Because(cond.LeftOut), ""
	case !exceeds:
		return cond.Is(false), ""
	case isUntimed(l, step.Time) && c.amount.Cmp(&l.Max) <= 0:
		return cond.Because(cond.Untimed), ""
	case !s.WantsDetail(o.Rule):
		return cond.Is(true), ""
	case l.CountsCalls():
		return cond.Is(true), fmt.Sprintf("this is number %s of the %s", decimal.Format(&c.Total), l.Per)
	}
	amount, total := decimal.Format(&c.amount), decimal.Format(&c.Total)
	return cond.Is(true), fmt.Sprintf("%s brings the %s's total to %s", amount, l.Per, total)
}

// hasLostCharges reports whether pruned calls may count against one at this time.
func (s *State) hasLostCharges(l *ruleset.Limit, in *session, at int64) bool {
	switch {
	case !l.NeedsTime():
		return in.pruned
	case s.pruning.Until.IsZero(), isWithinSession(l) && !in.pruned:
		return false
	case at == NoTime:
		return true
	}
	return at >= s.pruning.From.UnixMicro() && windowStart(l, at) <= s.pruning.Until.UnixMicro()
}

// isUntimed reports whether the limit needs a time that the call lacks.
func isUntimed(l *ruleset.Limit, at int64) bool { return at == NoTime && l.NeedsTime() }

const microsPerDay = 24 * 60 * 60 * 1e6

// windowStart is the earliest time that counts against a call at the given one.
func windowStart(l *ruleset.Limit, at int64) int64 {
	if l.Window > 0 {
		return at - l.Window.Microseconds()
	}
	sinceMidnight := (at%microsPerDay + microsPerDay) % microsPerDay
	return at - sinceMidnight
}

// usedAt returns what already counts against a call at the given time.
func (w *window) usedAt(l *ruleset.Limit, at int64) *decimal.Number {
	if isUntimed(l, at) {
		return &w.Peak // it may have happened at any moment, so assume the fullest one
	}
	if l.NeedsTime() && (!w.IsMoved || at > w.Now) {
		w.moveTo(l, at)
	}
	return &w.Sum
}

func (w *window) moveTo(l *ruleset.Limit, at int64) {
	start := windowStart(l, at)
	if l.Window == 0 && w.Now < start {
		w.Sum.SetInt64(0) // a new day
	}
	for len(w.Queue) > 0 && w.Queue[0].Time < start {
		decimal.Subtract(&w.Sum, &w.Sum, &w.Queue[0].Amount)
		w.Queue = w.Queue[1:]
	}
	w.Now = at
	w.IsMoved = true
}

// holds reports whether an amount of this time is part of the sum.
func (w *window) holds(l *ruleset.Limit, at int64) bool {
	return !l.NeedsTime() || at != NoTime && at >= windowStart(l, w.Now)
}

// search returns where in the queue the amounts from this time on begin.
func (w *window) search(at int64) int {
	if n := len(w.Queue); n == 0 || w.Queue[n-1].Time < at {
		return n
	}
	i, _ := slices.BinarySearchFunc(w.Queue, at, func(d datedAmount, at int64) int { return cmp.Compare(d.Time, at) })
	return i
}

func (c *Charge) commit(at int64) {
	w := c.window
	decimal.Raise(&w.Peak, &c.Total)
	if !w.holds(c.Limit, at) {
		return
	}
	decimal.Add(&w.Sum, &w.Sum, &c.amount)
	if c.Limit.Window == 0 {
		return
	}
	i := w.search(at)
	if i == len(w.Queue) || w.Queue[i].Time != at {
		w.Queue = slices.Insert(w.Queue, i, datedAmount{Time: at})
	}
	decimal.Add(&w.Queue[i].Amount, &w.Queue[i].Amount, &c.amount)
}

// refund gives back what a call took that turned out to be denied.
func (w *window) refund(l *ruleset.Limit, at int64, text string) {
	var amount decimal.Number
	parseAmount(text, &amount)
	if isUntimed(l, at) {
		decimal.Subtract(&w.Peak, &w.Peak, &amount)
	}
	if !w.holds(l, at) {
		return
	}
	decimal.Subtract(&w.Sum, &w.Sum, &amount)
	if i := w.search(at); i < len(w.Queue) {
		decimal.Subtract(&w.Queue[i].Amount, &w.Queue[i].Amount, &amount)
	}
}

// maxSavedAmounts bounds what is saved of one rolling window.
const maxSavedAmounts = 1024

// compact merges the amounts within each 512th of the window into the latest of
// them. They then leave a little late, which errs towards refusing.
func (w *window) compact(l *ruleset.Limit) {
	if len(w.Queue) <= maxSavedAmounts {
		return
	}
	slice := l.Window.Microseconds() / (maxSavedAmounts / 2)
	merged := w.Queue[:1]
	for _, d := range w.Queue[1:] {
		last := &merged[len(merged)-1]
		if d.Time/slice > last.Time/slice {
			merged = append(merged, d)
			continue
		}
		last.Time = d.Time
		decimal.Add(&last.Amount, &last.Amount, &d.Amount)
	}
	w.Queue = merged
}

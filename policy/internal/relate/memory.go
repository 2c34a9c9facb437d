package relate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/decimal"
)

// An Origin is the event in which values were found.
type Origin struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitzero"`
	// Name is its tool's, or else its kind.
	Name string `json:"name,omitempty"`
}

// OriginOf holds on to none of the event's input.
func OriginOf(e *event.Event) Origin {
	return Origin{File: e.File, Line: e.Line, Name: strings.Clone(cmp.Or(e.Tool, string(e.Kind)))}
}

// A Sighting is what a source has found in one event.
type Sighting struct {
	Found
	Origin Origin
}

// A Memory is what one session has shown to one source. The zero value is empty.
//
// Its maps go by match, which is a digest of the fields that events must agree in, or else noMatch.
type Memory struct {
	// Key is that of its digests, once there are any. Mixed means that there are several.
	Key      string `json:"key,omitempty"`
	IsKeyed  bool   `json:"is_keyed,omitzero"`
	HasMixed bool   `json:"has_mixed,omitzero"`

	// Seen goes by match and digest together.
	Seen    map[uint64]seen      `json:"seen,omitempty"`
	Latest  map[uint64][]reading `json:"latest,omitempty"`
	Sums    map[uint64]reading   `json:"sums,omitempty"`
	Origins []Origin             `json:"origins,omitempty"`

	// Doubts count the events that may have had more values, and Missing the calls without a result.
	Doubts  map[uint64]doubt `json:"doubts,omitempty"`
	Missing map[uint64]doubt `json:"missing,omitempty"`

	// Open are the calls that may yet fail or have a result, by clock. Waiting has the clocks of the latter, by id.
	Open    map[int64][]call   `json:"open,omitempty"`
	Waiting map[string][]int64 `json:"waiting,omitempty"`
}

// noMatch is also that of an event whose own is not known.
const noMatch = 0

type seen struct {
	Count  int32 `json:"n"`
	Origin int32 `json:"at,omitzero"`
}

// A reading is one value, or a sum.
type reading struct {
	Digest uint64 `json:"digest,omitzero"`
	Number string `json:"number,omitempty"`
	Origin int32  `json:"at,omitzero"`
	Clock  int64  `json:"clock,omitzero"`
}

type doubt struct {
	Count int        `json:"n"`
	Clock int64      `json:"clock"` // of the last
	Cause cond.Cause `json:"cause"`
}

// A call is what one event has added, so that it can be taken back.
type call struct {
	Values event.Values `json:"values"`
	Cause  cond.Cause   `json:"cause,omitzero"`
	Origin int32        `json:"at,omitzero"`
	Clock  int64        `json:"clock"`
	// Waits means that its result has not come, and IsComing that the record has it further on.
	Waits    bool `json:"waits,omitzero"`
	IsComing bool `json:"is_coming,omitzero"`
	// HasEnded means that its outcome is known.
	HasEnded bool `json:"has_ended,omitzero"`
}

// A Moment says where an event stands in its session.
type Moment struct {
	Clock int64
	// ID ties a call to its result. Without one, they pair in their order.
	ID string
	// Outcome is known from the start. Otherwise IsOpen says that [Memory.End] may tell it.
	Outcome event.Outcome
	IsOpen  bool
	// HasResult means that the call's result is known to follow.
	HasResult bool
}

// TakeCall takes in an event that the source selects.
func (m *Memory) TakeCall(src *Source, s *Sighting, at Moment) {
	if at.Outcome == event.Failed && !src.Form.follows() {
		return
	}
	c := call{Values: s.Values, Cause: s.Cause, Clock: at.Clock, Waits: src.ReadsResults(), HasEnded: !at.IsOpen}
	c.IsComing = at.HasResult || at.Outcome == event.Failed // a failure need not say anything
	c.Origin = m.addOrigin(s.Origin)
	m.apply(src, &c, 1)
	if c.Waits {
		put(&m.Waiting, strings.Clone(at.ID), append(m.Waiting[at.ID], at.Clock))
	}
	if c.Waits || !c.HasEnded {
		put(&m.Open, at.Clock, append(m.Open[at.Clock], c))
	}
}

// TakeResult takes in any result. isNamed means that its tool is one that the source selects.
func (m *Memory) TakeResult(src *Source, s *Sighting, isNamed bool, at Moment) {
	waiting := m.Waiting[at.ID]
	if len(waiting) == 0 || at.ID == "" && !isNamed {
		if isNamed && src.needsOnlyResults() && !s.IsNothing() {
			m.apply(src, &call{Values: s.Values, Cause: s.Cause, Origin: m.addOrigin(s.Origin), Clock: at.Clock}, 1)
		}
		return
	}
	clock := waiting[0]
	m.Waiting[at.ID] = waiting[1:]
	if len(waiting) == 1 {
		remove(&m.Waiting, at.ID)
	}

	calls := m.Open[clock]
	if i := slices.IndexFunc(calls, func(c call) bool { return c.Waits }); i >= 0 {
		m.apply(src, &calls[i], -1)
		m.complete(src, &calls[i], s)
		m.apply(src, &calls[i], 1)
	}
	m.close(clock)
}

// complete gives a call what was found in its result.
func (m *Memory) complete(src *Source, c *call, result *Sighting) {
	c.Waits = false
	c.Cause = max(c.Cause, result.Cause)
	if src.matchesOnResult() {
		c.Values.Same = result.Same
	}
	if IsOfResult(src.Field) {
		c.Values.Items, c.Values.Numbers = result.Items, result.Numbers
	}
	if result.IsNothing() {
		return
	}
	if IsOfResult(src.Field) {
		result.Origin.Name = "the result of " + m.Origins[c.Origin].Name
		c.Origin = m.addOrigin(result.Origin)
	}
	if len(src.Fields(false)) > 0 && c.Values.Key != result.Key {
		c.Cause = cond.NotKept
	}
	c.Values.Key = result.Key
}

// End gives the call at that clock its outcome. What a call that failed was asked to do does not count.
func (m *Memory) End(src *Source, clock int64, outcome event.Outcome) {
	calls := m.Open[clock]
	for i := range calls {
		c := &calls[i]
		c.HasEnded = true
		switch {
		case outcome == event.Denied, outcome == event.Failed && !src.Form.follows():
			m.apply(src, c, -1)
			c.Waits = false
		case outcome == event.Failed:
			m.apply(src, c, -1)
			c.IsComing = true
			m.apply(src, c, 1)
		}
	}
	m.close(clock)
}

// close forgets the calls at that clock, unless one can still change.
func (m *Memory) close(clock int64) {
	if !slices.ContainsFunc(m.Open[clock], func(c call) bool { return c.Waits || !c.HasEnded }) {
		remove(&m.Open, clock)
	}
}

// Abandon leaves the calls before that clock as they stand.
func (m *Memory) Abandon(before int64) {
	for clock := range m.Open {
		if clock < before {
			delete(m.Open, clock)
		}
	}
	for id, clocks := range m.Waiting {
		if slices.Max(clocks) < before {
			delete(m.Waiting, id)
		}
	}
}

// IsSound checks what a restored memory will be indexed by.
func (m *Memory) IsSound() bool {
	for _, calls := range m.Open {
		if slices.ContainsFunc(calls, func(c call) bool { return c.Origin < 0 || int(c.Origin) >= len(m.Origins) }) {
			return false
		}
	}
	for _, clocks := range m.Waiting {
		if len(clocks) == 0 {
			return false
		}
	}
	return true
}

func (m *Memory) addOrigin(o Origin) int32 {
	m.Origins = append(m.Origins, o)
	return int32(len(m.Origins) - 1)
}

// apply adds a call's values, or with a sign of -1 takes them back.
func (m *Memory) apply(src *Source, c *call, sign int) {
	matches := c.Values.Same
	if len(matches) == 0 {
		matches = event.Digests{noMatch}
	}
	count := max(len(c.Values.Items), len(c.Values.Numbers))
	cause := c.Cause
	isParallel := len(matches) > 1 && count > 1
	if isParallel && len(matches) != count {
		cause = cond.Mixed
	}
	if len(c.Values.Same) > 0 || len(c.Values.Items) > 0 {
		m.noteKey(c.Values.Key)
	}

	for row, match := range matches {
		switch {
		case c.Waits && !c.IsComing:
			addDoubt(&m.Missing, match, doubt{Count: sign, Clock: c.Clock, Cause: cond.NoResult})
		case cause != cond.Known:
			addDoubt(&m.Doubts, match, doubt{Count: sign, Clock: c.Clock, Cause: cause})
		}
		switch {
		case c.Waits, cause == cond.Mixed, len(src.Same) > 0 && match == noMatch:
		case isParallel:
			m.applyItems(src, c, match, row, row+1, sign)
		default:
			m.applyItems(src, c, match, 0, count, sign)
		}
	}
}

func (m *Memory) noteKey(key string) {
	m.HasMixed = m.HasMixed || m.IsKeyed && m.Key != key
	m.Key = key
	m.IsKeyed = true
}

// maxReadings is more calls in a row than fail after they were taken in.
const maxReadings = 16

// applyItems applies the call's items from one index up to another.
func (m *Memory) applyItems(src *Source, c *call, match uint64, from, to, sign int) {
	switch {
	case from == to:
	case src.Form == Sum:
		for _, number := range c.Values.Numbers[from:to] {
			m.addToSum(c, match, number, sign)
		}
	case (src.Form == Number || src.Form == Latest) && sign < 0:
		put(&m.Latest, match, slices.DeleteFunc(m.Latest[match], func(r reading) bool { return r.Clock == c.Clock }))
	case src.Form == Number || src.Form == Latest:
		// Of several values at once none is the latest, so the reading stays empty.
		latest := reading{Origin: c.Origin, Clock: c.Clock}
		if to-from == 1 && src.Form == Number {
			latest.Number = c.Values.Numbers[from]
		} else if to-from == 1 && len(c.Values.Items[from]) == 1 {
			latest.Digest = c.Values.Items[from][0]
		}
		earlier := m.Latest[match]
		put(&m.Latest, match, append(earlier[max(0, len(earlier)-maxReadings):], latest))
	default:
		for _, item := range c.Values.Items[from:to] {
			for _, digest := range item {
				m.count(join(match, digest), c.Origin, sign)
			}
		}
	}
}

func (m *Memory) count(key uint64, origin int32, sign int) {
	s := m.Seen[key]
	if s.Count == 0 {
		s.Origin = origin
	}
	s.Count += int32(sign)
	if s.Count <= 0 {
		delete(m.Seen, key)
	} else {
		put(&m.Seen, key, s)
	}
}

// addToSum passes over a negative amount, as a limit does.
func (m *Memory) addToSum(c *call, match uint64, amount string, sign int) {
	var sum, number decimal.Number
	if !decimal.Parse(amount, &number) {
		addDoubt(&m.Doubts, match, doubt{Count: sign, Clock: c.Clock, Cause: cond.NotNumber})
		return
	}
	if number.Sign() <= 0 {
		return
	}
	decimal.Parse(cmp.Or(m.Sums[match].Number, "0"), &sum)
	number.Negative = sign < 0
	decimal.Add(&sum, &sum, &number)
	put(&m.Sums, match, reading{Number: decimal.Format(&sum), Origin: c.Origin})
}

func addDoubt(doubts *map[uint64]doubt, match uint64, change doubt) {
	d := (*doubts)[match]
	count := d.Count + change.Count
	if change.Count > 0 {
		d = change
	}
	d.Count = count
	if count <= 0 {
		remove(doubts, match)
	} else {
		put(doubts, match, d)
	}
}

// put makes the map if need be.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// remove lets go of an empty map, since a test suite has many sessions.
func remove[K comparable, V any](m *map[K]V, key K) {
	delete(*m, key)
	if len(*m) == 0 {
		*m = nil
	}
}

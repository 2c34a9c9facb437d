package relate

import (
	"cmp"
	"slices"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/decimal"
)

// A Question is a condition on one subject that waits for the earlier events.
type Question struct {
	When    cond.Condition
	Subject *cond.Subject
	At      event.Place
}

// A Session is all that is known of the events before a question.
type Session struct {
	// Memories go by Source.Index.
	Memories map[int]*Memory
	// LeftOut are the kinds of event that its ledger did not store, and IsPruned means that it has lost some.
	LeftOut  []event.Kind
	IsPruned bool
}

// Answer answers a question whose tests are numbered among relations. With wantsWords, it
// also says what made the answer true.
func (in Session) Answer(q *Question, relations []*Relation, wantsWords bool) (cond.Answer, string) {
	past := &cond.Past{Answer: func(t *cond.Test, s *cond.Subject) (bool, cond.Cause) {
		a := asking{Session: in, Relation: relations[t.Relation], test: t, subject: s, at: q.At, wantsWords: wantsWords}
		return a.answer()
	}}
	q.Subject.Past = past
	answer := cond.Eval(q.When, q.Subject)
	if !answer.Certain() || len(past.Notes) == 0 {
		return answer, ""
	}
	best := max(0, slices.IndexFunc(past.Notes, func(n cond.Note) bool { return n.HasBothEnds }))
	return answer, past.Notes[best].Text
}

// An asking is one relation on one subject.
type asking struct {
	Session
	*Relation
	test       *cond.Test
	subject    *cond.Subject
	at         event.Place
	wantsWords bool

	own   Found
	match uint64
}

// nothing is the memory of a source that has seen no event.
var nothing Memory

func (a *asking) memoryOf(src *Source) *Memory { return cmp.Or(a.Memories[src.Index], &nothing) }

func (a *asking) answer() (bool, cond.Cause) {
	// Most sessions never see what a rule follows, so a long text need not be read at all.
	if a.form() == Contains && len(a.Same) == 0 && len(a.memoryOf(a.Earlier).Seen) == 0 {
		if a.doubtAbout(a.Earlier, 0) == cond.Known {
			return false, cond.Known
		}
	}

	a.own = a.In(a.test, a.subject)
	if len(a.own.Same) != min(1, len(a.Same)) {
		return false, cmp.Or(a.own.Cause, cond.Cut)
	}
	if len(a.Same) > 0 {
		a.match = a.own.Same[0]
	}

	var holds bool
	var cause cond.Cause
	switch a.form() {
	case Contains:
		holds, cause = a.contains()
	case Number, Sum:
		holds, cause = a.compareNumbers()
	default:
		holds, cause = a.test.OverItems(a.eachItem)
	}
	isFound := holds && cause == cond.Known && !a.Negated && !a.form().isNumeric()
	if !isFound && a.own.Cause != cond.Known {
		return false, a.own.Cause
	}
	return holds, cause
}

func (a *asking) contains() (bool, cond.Cause) {
	m := a.memoryOf(a.Earlier)
	windows := slices.Concat(a.own.Items...)
	for i, digest := range windows {
		if s, ok := m.Seen[join(a.match, digest)]; ok {
			a.noteFlow(0, i, m.origin(s.Origin))
			return true, cond.Known
		}
	}
	if len(windows) == 0 {
		return false, cond.Known
	}
	return false, a.doubtAbout(a.Earlier, 0)
}

func (a *asking) eachItem(yield func(bool, cond.Cause) bool) {
	if len(a.own.Items) == 0 {
		yield(a.Negated, cond.Known) // an empty list is among no values
	}
	for i, digests := range a.own.Items {
		isThere, cause := a.lookUp(i, digests)
		if !yield(isThere != a.Negated, cause) {
			return
		}
	}
}

// lookUp says whether the i-th item is among the earlier values or, for Latest, is the last of them.
func (a *asking) lookUp(i int, digests event.Digests) (bool, cond.Cause) {
	m := a.memoryOf(a.Earlier)
	switch {
	case len(digests) == 0 && a.form() == From:
		return false, cond.Known
	case len(digests) == 0:
		return false, cond.Absent
	case a.form() == Latest:
		latest, cause := a.latest()
		if cause == cond.Known {
			a.noteEquality(i, latest.Digest == digests[0], m.origin(latest.Origin))
		}
		return latest.Digest == digests[0], cause
	}

	isMissing := func(digest uint64) bool { return m.Seen[join(a.match, digest)].Count == 0 }
	if slices.ContainsFunc(digests, isMissing) {
		a.noteAbsence(i)
		return false, a.doubtAbout(a.Earlier, 0)
	}
	a.noteFlow(i, 0, m.origin(m.Seen[join(a.match, digests[0])].Origin))
	return true, cond.Known
}

// latest returns the last value that an earlier event had.
func (a *asking) latest() (reading, cond.Cause) {
	readings := a.memoryOf(a.Earlier).Latest[a.match]
	if len(readings) == 0 {
		return reading{}, cmp.Or(a.doubtAbout(a.Earlier, 0), cond.NoEarlier)
	}
	last := readings[len(readings)-1]
	if last.Digest == 0 && last.Number == "" {
		return last, cond.EarlierCall
	}
	return last, a.doubtAbout(a.Earlier, last.Clock)
}

func (a *asking) compareNumbers() (bool, cond.Cause) {
	other, cause := a.otherNumber()
	var bound decimal.Number
	if cause != cond.Known || !decimal.Parse(other.Number, &bound) {
		return false, cmp.Or(cause, cond.EarlierCall)
	}

	numbers := a.own.Numbers
	if a.Summed != nil {
		total, cause := a.total()
		if cause != cond.Known {
			return false, cause
		}
		numbers = []string{total}
	}
	return a.test.OverItems(func(yield func(bool, cond.Cause) bool) {
		for _, text := range numbers {
			var number decimal.Number
			if !decimal.Parse(text, &number) {
				yield(false, cond.NotNumber)
				continue
			}
			holds := a.Accepts(number.Cmp(&bound))
			a.noteNumbers(text, other, holds)
			yield(holds, cond.Known)
		}
	})
}

func (a *asking) otherNumber() (reading, cond.Cause) {
	switch {
	case a.Earlier == nil:
		return reading{Number: a.Bound}, cond.Known
	case a.Earlier.Form == Sum:
		return a.sumOf(a.Earlier)
	}
	return a.latest()
}

func (a *asking) sumOf(src *Source) (reading, cond.Cause) {
	sum, ok := a.memoryOf(src).Sums[a.match]
	if !ok {
		sum = reading{Number: "0", Origin: -1}
	}
	return sum, a.doubtAbout(src, 0)
}

// total adds this call's amounts to those of the earlier ones.
func (a *asking) total() (string, cond.Cause) {
	earlier, cause := a.sumOf(a.Summed)
	var total, amount decimal.Number
	decimal.Parse(earlier.Number, &total)
	for _, text := range a.own.Numbers {
		if !decimal.Parse(text, &amount) {
			return "", cond.NotNumber
		}
		if amount.Sign() > 0 {
			decimal.Add(&total, &total, &amount)
		}
	}
	return decimal.Format(&total), cause
}

// doubtAbout says why the session may have had values for the source that its memory lacks.
// If since is not 0, only those after that clock matter.
func (a *asking) doubtAbout(src *Source, since int64) cond.Cause {
	m := a.memoryOf(src)
	lacksResults := src.ReadsResults() && slices.Contains(a.LeftOut, event.Result)
	lacksKind := slices.ContainsFunc(src.Kinds, func(kind event.Kind) bool { return slices.Contains(a.LeftOut, kind) })
	hasDigests := len(a.own.Same) > 0 || len(a.own.Items) > 0
	switch {
	case a.IsPruned && since == 0:
		return cond.Pruned
	case lacksKind, lacksResults && !src.ReadsCalls():
		return cond.LeftOut
	case m.HasMixed, m.IsKeyed && hasDigests && m.Key != a.own.Key:
		return cond.NotKept
	case len(m.Origins) == 0 && !src.IfRecorded && slices.Equal(src.Kinds, []event.Kind{event.Prompt}):
		return cond.NoPrompt
	}

	for _, match := range []uint64{a.match, noMatch} {
		if d := m.Doubts[match]; d.Clock > since {
			return earlierCause(d.Cause)
		}
		switch isMissing := m.Missing[match].Clock > since; {
		case isMissing && lacksResults:
			return cond.LeftOut
		case isMissing && !src.IfRecorded:
			return cond.NoResult
		}
	}
	return cond.Known
}

// earlierCause keeps the words for a cause from blaming the call in hand.
func earlierCause(cause cond.Cause) cond.Cause {
	if cause == cond.Omitted || cause == cond.Redacted || cause == cond.NotKept {
		return cond.NotKept
	}
	return cond.EarlierCall
}

func (m *Memory) origin(index int32) Origin {
	if index < 0 || int(index) >= len(m.Origins) {
		return Origin{}
	}
	return m.Origins[index]
}

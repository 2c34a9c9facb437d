package cond

import (
	"iter"
	"slices"

	"github.com/agentgate/agentgate/policy/event"
)

// A Past answers the tests that depend on earlier events, for one subject.
type Past struct {
	Answer func(t *Test, s *Subject) (bool, Cause)
	// Notes are the words of those that decided the condition.
	Notes []Note
}

// A Note says how a test on earlier events came out.
type Note struct {
	Text string
	// HasBothEnds means that it names the earlier event too.
	HasBothEnds bool
}

// Related returns a test that only a [Past] can answer. It reads the fields in also, too.
func Related(f *Field, also []*Field, text string, relation int) *Test {
	t := newTest(f, text, "", func(t *Test, s *Subject) (bool, Cause) {
		if s.Past == nil {
			return false, NotYet
		}
		return s.Past.Answer(t, s)
	})
	t.Relates = true
	t.Relation = relation
	t.also = also
	return t
}

// OverItems gives the test's answer on a list, from those on its items.
func (t *Test) OverItems(answers iter.Seq2[bool, Cause]) (bool, Cause) {
	var count itemCount
	for holds, cause := range answers {
		count.add(holds, cause)
	}
	return t.settle(count)
}

// KeyOf names what the test has found in this subject, among [Subject.Kept].
func (s *Subject) KeyOf(t *Test) string { return s.Scope + t.Key }

// Doubt is the cause for values that were stored as unsure.
func Doubt(kept event.Values) Cause {
	if kept.Unsure {
		return Cut
	}
	return Known
}

// subjectFor returns the whole call to a test that follows values through all of an action's text.
func (s *Subject) subjectFor(t *Test) *Subject {
	if s.Call == nil || t.Field.Path != AnyField || !t.Relates {
		return s
	}
	s.Call.Past = s.Past
	return s.Call
}

// Keep returns what a ledger must have of a subject, so that the tests which depend on
// earlier events need not see it again. valuesOf says what one of them finds.
func Keep(tests []*Test, s *Subject, valuesOf func(*Test, *Subject) event.Values, into map[string]event.Values) {
	for _, t := range tests {
		own := s.subjectFor(t)
		switch {
		case !t.Relates:
		case t.each == nil:
			into[own.KeyOf(t)] = valuesOf(t, own)
		default:
			inner := t.each.Where.tests()
			items, doubt := t.each.subjects(t, own)
			kept := event.Values{Unsure: doubt != Known}
			for _, item := range items {
				kept.Answers = append(kept.Answers, knownAnswers(inner, item))
				Keep(inner, item, valuesOf, into)
			}
			into[own.KeyOf(t)] = kept
		}
	}
}

func knownAnswers(tests []*Test, s *Subject) map[string]bool {
	answers := map[string]bool{}
	for _, t := range tests {
		if answer := t.eval(s); !t.Relates && !answer.IsUnknown() {
			answers[t.Key] = answer.Holds
		}
	}
	return answers
}

func (s *Subject) noteCount() int {
	if s.Past == nil {
		return 0
	}
	return len(s.Past.Notes)
}

// dropNotes takes out those of the parts before the one that decided.
func (s *Subject) dropNotes(from, to int) {
	if from < to {
		s.Past.Notes = slices.Delete(s.Past.Notes, from, to)
	}
}

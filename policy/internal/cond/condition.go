package cond

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/event"
)

// A Condition is a [Test], or a combination of conditions.
type Condition interface {
	eval(s *Subject) Answer
	tests() []*Test
	// with returns a copy in which change has been applied to each test.
	with(change func(*Test)) Condition
	// String is the condition in words.
	String() string
}

// Eval answers a condition. A nil condition holds.
func Eval(c Condition, s *Subject) Answer {
	if c == nil {
		return Is(true)
	}
	return c.eval(s)
}

// Tests lists the tests that a condition is made of. It may be nil.
func Tests(c Condition) []*Test {
	if c == nil {
		return nil
	}
	return c.tests()
}

// Fields lists the named fields that a condition reads, each once. It may be nil.
func Fields(c Condition) []*Field {
	var fields []*Field
	for _, t := range Tests(c) {
		for _, f := range t.Fields() {
			if f.Path != AnyField && !slices.Contains(fields, f) {
				fields = append(fields, f)
			}
		}
	}
	return fields
}

// A Test asks one thing about one field.
type Test struct {
	Field *Field
	// Key names the test in [event.Facts]. It is the same in all rules that ask the same.
	Key string

	text   string
	answer func(t *Test, s *Subject) (bool, Cause)
	// Values are those that the test compares the field with, if any.
	Values []gjson.Result
	kind   testKind
	// equals means that the field must be one of the Values.
	equals  bool
	finders []Finder
	// strict is set by [Strict]. guarded means that the field must also exist, so
	// that the items of a list which lack it are of no concern.
	strict, guarded bool

	// Relates means that the answer depends on earlier events. Relation is then the number
	// that [Related] was given, unless the test goes through a list.
	Relates  bool
	Relation int
	also     []*Field
	each     *Each
}

type testKind uint8

const (
	searches testKind = iota
	compares
	wantsField
	wantsNoField
)

// keyBytes are enough that no two tests of one project share a key.
const keyBytes = 16

// newTest takes any options that text does not show.
func newTest(f *Field, text, options string, answer func(*Test, *Subject) (bool, Cause)) *Test {
	return &Test{Field: f, Key: event.Digest("", f.Path, text, options)[:keyBytes], text: text, answer: answer}
}

func (t *Test) eval(s *Subject) Answer {
	s = s.subjectFor(t)
	if holds, stored := s.Answers[t.Key]; stored && !t.Relates {
		return Is(holds)
	}
	holds, cause := t.answer(t, s)
	if len(s.Gaps) > 0 && t.dependsOnGap(s, holds) {
		cause = NotShown
	}
	if cause != Known {
		return Answer{Unknown: Unknown{Field: t.Field, Cause: cause}}
	}
	return Is(holds)
}

func (t *Test) tests() []*Test { return []*Test{t} }
func (t *Test) with(change func(*Test)) Condition {
	if t.each != nil {
		return t // it says itself how many items must fit
	}
	changed := *t
	change(&changed)
	if changed.strict != t.strict || changed.guarded != t.guarded {
		changed.Key = event.Digest("", t.Key, fmt.Sprint(changed.strict, changed.guarded))[:keyBytes]
	}
	return &changed
}

// Strict is for a condition that lets a call pass by holding, such as a waiver's.
// One item of a list is then not enough. c may be nil.
func Strict(c Condition) Condition {
	if c == nil {
		return nil
	}
	return c.with(func(t *Test) { t.strict = true })
}

func (t *Test) String() string { return t.text }

// All holds if every condition does. One that is false settles it.
func All(conditions ...Condition) Condition {
	var all Condition = &junction{decisive: false, parts: conditions}
	for _, c := range conditions {
		if guard, ok := c.(*Test); ok && guard.kind == wantsField {
			all = all.with(func(t *Test) { t.guarded = t.guarded || t.Field == guard.Field })
		}
	}
	return all
}

// Any holds if some condition does. One that is true settles it.
func Any(conditions ...Condition) Condition { return &junction{decisive: true, parts: conditions} }

type junction struct {
	decisive bool // the answer of a part that settles the whole
	parts    []Condition
}

func (j *junction) eval(s *Subject) Answer {
	whole := Is(!j.decisive)
	notes := s.noteCount()
	for _, part := range j.parts {
		own := s.noteCount()
		a := part.eval(s)
		switch {
		case !a.IsUnknown() && a.Holds == j.decisive:
			s.dropNotes(notes, own)
			return a
		case a.IsUnknown() && !whole.IsUnknown():
			whole = a
		}
	}
	return whole
}

func (j *junction) tests() []*Test {
	var all []*Test
	for _, part := range j.parts {
		all = append(all, part.tests()...)
	}
	return all
}

func (j *junction) with(change func(*Test)) Condition {
	changed := &junction{decisive: j.decisive}
	for _, part := range j.parts {
		changed.parts = append(changed.parts, part.with(change))
	}
	return changed
}

func (j *junction) String() string {
	texts := make([]string, len(j.parts))
	for i, part := range j.parts {
		texts[i] = part.String()
		if _, nested := part.(*junction); nested {
			texts[i] = "(" + texts[i] + ")"
		}
	}
	if j.decisive {
		return strings.Join(texts, " or ")
	}
	return strings.Join(texts, " and ")
}

// Not turns true and false around. Unknown stays unknown.
func Not(c Condition) Condition { return negation{of: Strict(c)} }

type negation struct{ of Condition }

func (n negation) eval(s *Subject) Answer {
	a := n.of.eval(s)
	a.Holds = !a.Possible()
	return a
}

func (n negation) tests() []*Test                    { return n.of.tests() }
func (n negation) with(change func(*Test)) Condition { return negation{of: n.of.with(change)} }

func (n negation) String() string { return "not (" + n.of.String() + ")" }

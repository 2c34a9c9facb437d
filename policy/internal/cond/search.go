package cond

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/redact"
)

// A Matcher looks for something in a text.
type Matcher func(text string, in Folders) (bool, Cause)

// A Search holds if one of its matchers does on the field's text.
type Search struct {
	Field    *Field
	Matchers []Matcher
	// Finders say where the matchers hold, for [Excerpt].
	Finders []Finder
	// Anywhere looks at a list as a whole, so that one item is always enough.
	Anywhere bool
	// PlainOnly sees nothing but the arguments that are themselves text, and with
	// Anywhere lists of them. What is absent or nested is then no match, where
	// otherwise it is unknown.
	PlainOnly bool
}

// Test returns the search as a test, which text puts into words.
func (search Search) Test(text string) *Test {
	options := fmt.Sprint(search.Anywhere, search.PlainOnly)
	fits := search.inValue
	test := newTest(search.Field, text, options, func(t *Test, s *Subject) (bool, Cause) {
		holds, cause := search.inSubject(t, s, fits)
		if holds || search.PlainOnly && (cause == Absent || cause == NotText) {
			return holds, Known
		}
		return false, cause
	})
	return test.finding(search.Finders...)
}

func (search *Search) inSubject(t *Test, s *Subject, fits fit) (bool, Cause) {
	if search.Field.Path == AnyField {
		holds, cause := search.inMembers(gjson.Parse(s.Args.JSON), s.Folders)
		return holds, max(cause, Wholeness(&s.Args))
	}
	switch value := s.Read(search.Field); {
	case value.IsArray() && search.Anywhere:
		return search.inMembers(value.Result, s.Folders)
	case value.Cause != Known:
		return false, value.Cause
	case value.Type != gjson.String && (search.PlainOnly || !value.IsArray()):
		return false, NotText
	default:
		// A text that holds a list is searched as one, unless no item has what is looked for.
		if list := jsonIn(value.Result); list.IsArray() && !search.PlainOnly {
			if items := t.countItems(&Value{Result: list}, s, fits); items.yes {
				return t.settle(items)
			}
		}
		return t.onValue(value, s, fits)
	}
}

// inValue searches a text, or an item of a list.
func (search *Search) inValue(v *Value, s *Subject) (bool, Cause) {
	return matchAny(search.Matchers, v.String(), s.Folders)
}

func (search *Search) inMembers(container gjson.Result, in Folders) (holds bool, worst Cause) {
	container.ForEach(func(_, value gjson.Result) bool {
		cause := Known
		switch {
		case redact.IsOmitted(value.Str):
			cause = Omitted
		case value.Type == gjson.String:
			holds, cause = matchAny(search.Matchers, value.Str, in)
		case value.Type == gjson.JSON && !search.PlainOnly:
			holds, cause = search.inMembers(value, in)
		}
		worst = max(worst, cause)
		return !holds
	})
	return holds, worst
}

func matchAny(matchers []Matcher, text string, in Folders) (bool, Cause) {
	worst := Known
	for _, match := range matchers {
		holds, cause := match(text, in)
		if holds {
			return true, Known
		}
		worst = max(worst, cause)
	}
	return false, worst
}

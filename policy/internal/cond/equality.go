package cond

import (
	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/internal/decimal"
)

// This file lets many conditions be looked up by the values that they ask for.

// Equalities lists the tests with == or "in" without which a condition cannot hold. It may be nil.
func Equalities(c Condition) []*Test {
	var tests []*Test
	switch c := c.(type) {
	case *Test:
		if c.equals {
			tests = append(tests, c)
		}
	case *junction:
		if !c.decisive {
			for _, part := range c.parts {
				tests = append(tests, Equalities(part)...)
			}
		}
	}
	return tests
}

// ValueKeys are those of which a subject must have one for an equality to hold. There
// are none unless all its values are texts and numbers.
func (t *Test) ValueKeys() []string {
	var keys []string
	for _, v := range t.Values {
		key, isPlain := keyOf(&Value{Result: v})
		if !isPlain {
			return nil
		}
		keys = append(keys, key)
	}
	return keys
}

// ValueKey is for [Test.ValueKeys]. It fails where no one key shows what the field may equal.
func (s *Subject) ValueKey(f *Field) (string, bool) {
	value := s.Read(f)
	switch {
	case len(s.Answers) > 0 || jsonIn(value.Result).Exists():
		return "", false
	case value.Cause != Known: // so no equality holds
		return "", true
	}
	return keyOf(value)
}

// keyOf is the same for values that [Among] takes to be equal.
func keyOf(v *Value) (key string, isPlain bool) {
	if number := v.Number(); number != nil {
		return decimal.Format(number), true
	}
	return v.Str, v.Type == gjson.String
}

package cond

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/internal/decimal"
	"github.com/agentgate/agentgate/policy/redact"
)

// Exists is "exists" or, unless wanted, "missing": the two tests that an absent
// field answers.
func Exists(f *Field, wanted bool) *Test {
	text, kind := f.Path+" exists", wantsField
	if !wanted {
		text, kind = f.Path+" is missing", wantsNoField
	}
	t := newTest(f, text, "", func(t *Test, s *Subject) (bool, Cause) {
		value := s.Read(f)
		switch {
		case value.Cause == NotCaptured || value.Cause == Cut:
			return false, value.Cause
		case !value.Gathered:
			return (value.Cause != Absent) == wanted, Known
		}
		var count itemCount
		for item := range value.Values() {
			count.add((item.Type != gjson.Null) == wanted, Known)
		}
		return t.settle(count)
	})
	t.kind = kind
	return t
}

// Ordered compares a number with bound, which must be one. accepts gets -1, 0 or
// 1 for a number below, at or above it.
func Ordered(f *Field, text string, bound gjson.Result, accepts func(order int) bool) *Test {
	number := new(decimal.Number)
	decimal.Read(bound, number)
	fits := func(v *Value, _ *Subject) (bool, Cause) {
		if v.Number() == nil {
			return false, NotNumber
		}
		return accepts(v.Number().Cmp(number)), Known
	}
	t := newTest(f, text, "", func(t *Test, s *Subject) (bool, Cause) {
		value := s.Read(f)
		holds, cause := t.onValue(value, s, fits)
		if !holds && value.IsArray() && !value.Gathered {
			return false, cmp.Or(cause, NotNumber) // the rule may mean their total
		}
		return holds, cause
	})
	t.kind = compares
	t.Values = []gjson.Result{bound}
	return t
}

// Among is == and "in" or, unless wanted, != and "not_in". Whatever reads as a
// number is compared as one, so 7 equals "007", and "true" and 1 equal true. All
// else goes by plain JSON equality. A list is compared whole only with another.
func Among(f *Field, text string, values []gjson.Result, wanted bool) *Test {
	set := newValueSet(values)
	comparesWhole := slices.ContainsFunc(values, gjson.Result.IsArray)
	fits := func(v *Value, s *Subject) (bool, Cause) {
		found, cause := set.has(v, s.Args.Tabular)
		return found == wanted, cause
	}
	t := newTest(f, text, "", func(t *Test, s *Subject) (bool, Cause) {
		value := s.Read(f)
		if list := jsonIn(value.Result); list.IsArray() && !set.texts[value.Str] {
			value = &Value{Result: list}
		}
		if value.IsArray() && comparesWhole || isEmptyList(value.Result) {
			return fits(value, s)
		}
		return t.onValue(value, s, fits)
	})
	t.kind = compares
	t.equals = wanted
	t.Values = values
	return t
}

type valueSet struct {
	numbers []*decimal.Number // ascending
	texts   map[string]bool
	flags   map[bool]bool
	// spelt are the flags that one of the texts stands for, as "yes" does in older YAML.
	spelt  map[bool]bool
	others []gjson.Result
}

func newValueSet(values []gjson.Result) *valueSet {
	set := &valueSet{texts: map[string]bool{}, flags: map[bool]bool{}, spelt: map[bool]bool{}}
	for _, v := range values {
		n := new(decimal.Number)
		switch {
		case decimal.Read(v, n):
			set.numbers = append(set.numbers, n)
		case v.Type == gjson.String:
			set.texts[v.Str] = true
			switch strings.ToLower(v.Str) {
			case "true", "yes", "on":
				set.spelt[true] = true
			case "false", "no", "off":
				set.spelt[false] = true
			}
		case v.IsBool():
			set.flags[v.Bool()] = true
		default:
			set.others = append(set.others, v)
		}
	}
	slices.SortFunc(set.numbers, (*decimal.Number).Cmp)
	return set
}

func (s *valueSet) has(v *Value, tabular bool) (bool, Cause) {
	switch {
	case v.IsBool():
		return s.flags[v.Bool()] || s.spelt[v.Bool()], Known
	case v.Type == gjson.JSON:
		if slices.ContainsFunc(s.others, func(other gjson.Result) bool { return sameJSON(v.Result, other) }) {
			return true, Known
		}
		return false, unlikeIf(s.hasTextWithin(v.Result))
	case v.Type == gjson.String && s.texts[v.Str], s.hasNumber(v), s.hasFlag(v):
		return true, Known
	case v.Type != gjson.String:
		return false, Known
	case slices.ContainsFunc(s.others, func(list gjson.Result) bool { return hasItem(list, v.Result) }):
		return false, Unlike
	}
	return false, s.doubtAbout(v, tabular)
}

func unlikeIf(isUnlike bool) Cause {
	if isUnlike {
		return Unlike
	}
	return Known
}

func hasItem(list, item gjson.Result) bool {
	return list.IsArray() && slices.ContainsFunc(list.Array(), func(own gjson.Result) bool { return sameJSON(own, item) })
}

// hasTextWithin looks at the members of an object, such as {"email": "ada@example.com"}.
func (s *valueSet) hasTextWithin(object gjson.Result) bool {
	for member := range object.Values() {
		if member.Type == gjson.String && s.texts[member.Str] {
			return true
		}
	}
	return false
}

// hasTextAmong looks at a list that is written as text: Python's, or one of addresses.
func (s *valueSet) hasTextAmong(list string) bool {
	if !strings.HasPrefix(list, "['") && !strings.Contains(list, "@") {
		return false
	}
	for item := range strings.FieldsFuncSeq(list, func(r rune) bool { return strings.ContainsRune(",;<>[]'", r) }) {
		item = strings.TrimSpace(item)
		if s.texts[item] && (list[0] == '[' || strings.Contains(item, "@")) {
			return true
		}
	}
	return false
}

func (s *valueSet) hasNumber(v *Value) bool {
	if len(s.numbers) == 0 || v.Number() == nil {
		return false
	}
	_, found := slices.BinarySearchFunc(s.numbers, v.Number(), (*decimal.Number).Cmp)
	return found
}

func (s *valueSet) hasFlag(v *Value) bool {
	if len(s.flags) == 0 {
		return false
	}
	flag, isFlag := flagOf(v)
	return isFlag && s.flags[flag]
}

// flagOf reads the text or number that stands for true or false.
func flagOf(v *Value) (flag, isFlag bool) {
	text := strings.ToLower(strings.TrimSpace(v.String()))
	flag = text == "true" || text == "1"
	return flag, flag || text == "false" || text == "0"
}

// doubtAbout says why a text that is not in the set may still mean one that is.
func (s *valueSet) doubtAbout(text *Value, tabular bool) Cause {
	if len(s.flags) > 0 && len(s.texts) == 0 {
		if _, isFlag := flagOf(text); !isFlag {
			return NotFlag
		}
	}
	if tabular && len(s.numbers) > 0 && text.Number() == nil && decimal.IsFormatted(text.Str) {
		return NotNumber
	}
	if redact.HasMarker(text.Str) {
		for other := range s.texts {
			if mayEqual(text.Str, other) {
				return Redacted
			}
		}
	}
	return unlikeIf(s.hasTextAmong(text.Str))
}

func sameJSON(a, b gjson.Result) bool {
	switch {
	case a.Type != b.Type || a.IsArray() != b.IsArray():
		return false
	case a.Type == gjson.String:
		return a.Str == b.Str
	case a.Type == gjson.Number:
		var x, y decimal.Number
		if decimal.Read(a, &x) && decimal.Read(b, &y) {
			return x.Cmp(&y) == 0
		}
		return a.Num == b.Num
	case a.IsArray():
		return slices.EqualFunc(a.Array(), b.Array(), sameJSON)
	case a.IsObject():
		return maps.EqualFunc(a.Map(), b.Map(), sameJSON)
	}
	return true
}

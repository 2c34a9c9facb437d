package cond

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// HasSecret holds if the field has a secret of the given kinds, or of any. It
// goes by the markers that redaction leaves, so it sees just what a ledger shows.
func HasSecret(f *Field, kinds []string) *Test {
	text := f.Name() + " contains a secret" + ofKinds(kinds)
	marked := func(object string) bool { return hasMarker(gjson.Parse(redact.SecretsInJSON(object)), kinds) }
	return newTest(f, text, "", func(_ *Test, s *Subject) (bool, Cause) {
		if f.Path == AnyField {
			if marked(s.Args.JSON) {
				return true, Known
			}
			return false, Wholeness(&s.Args)
		}
		value := s.Read(f)
		if value.Type == gjson.Null {
			return false, value.Cause
		}
		// The name is evidence too: a value called password is one.
		var named event.Object
		named.Raw(f.Path, value.Raw)
		return marked(named.String()), Known
	}).finding(findKind(secretsIn, kinds))
}

// HasPersonal holds if the field has personal data of the given kinds, or of any. The
// marker of a number counts as the number does.
func HasPersonal(f *Field, kinds []string) *Test {
	text := f.Name() + " contains personal data" + ofKinds(kinds)
	// A search for nothing says whether "no" is known.
	nothing := Search{Field: f, Anywhere: true}.Test(text)
	return newTest(f, text, "", func(t *Test, s *Subject) (bool, Cause) {
		raw := s.Args.JSON
		if f.Path != AnyField {
			raw = s.Read(f).Raw
		}
		for kind := range redact.PersonalIn(f.Path, raw) {
			if isWanted(kind, kinds) {
				return true, Known
			}
		}
		return nothing.answer(t, s)
	}).finding(findKind(redact.PersonalSpans, kinds))
}

func ofKinds(kinds []string) string {
	if len(kinds) == 0 {
		return ""
	}
	return " of kind " + strings.Join(kinds, " or ")
}

func isWanted(kind string, kinds []string) bool {
	return len(kinds) == 0 || slices.ContainsFunc(kinds, func(wanted string) bool { return redact.IsOfKind(kind, wanted) })
}

func hasMarker(v gjson.Result, kinds []string) bool {
	if !redact.HasMarker(v.Raw) {
		return false
	}
	if v.Type == gjson.String {
		return slices.ContainsFunc(redact.KindsIn(v.Str), func(kind string) bool { return isWanted(kind, kinds) })
	}
	found := false
	v.ForEach(func(key, value gjson.Result) bool {
		found = hasMarker(key, kinds) || hasMarker(value, kinds)
		return !found
	})
	return found
}

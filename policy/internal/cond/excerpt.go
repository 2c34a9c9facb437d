package cond

import (
	"iter"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/redact"
)

// A Finder returns the start and end of what a test looks for in a text, or nil.
type Finder func(text string) []int

// FindExpression compiles a valid RE2 expression when it is first needed.
func FindExpression(expr string) Finder {
	compile := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
	return func(text string) []int { return compile().FindStringIndex(text) }
}

func (t *Test) finding(finders ...Finder) *Test {
	t.finders = finders
	return t
}

// secretsIn yields the markers of secrets, and not those of what only may be one.
func secretsIn(text string) iter.Seq[redact.Span] {
	return func(yield func(redact.Span) bool) {
		for span := range redact.Find(text) {
			if len(redact.KindsIn(text[span.Start:span.End])) > 0 && !yield(span) {
				return
			}
		}
	}
}

// findKind finds the first of the spans that is of a wanted kind.
func findKind(spansIn func(text string) iter.Seq[redact.Span], kinds []string) Finder {
	return func(text string) []int {
		for span := range spansIn(text) {
			if isWanted(span.Kind, kinds) {
				return []int{span.Start, span.End}
			}
		}
		return nil
	}
}

// An excerpt has at most so much of a match, and of the text on each side.
const (
	maxMatchBytes   = 160
	maxContextBytes = 40
)

// Excerpt returns the first text by which a condition holds, with a little of what is
// around it. It is zero if the condition searches no text, or redaction hides the match.
func Excerpt(c Condition, s *Subject) redact.Text {
	for _, t := range Tests(c) {
		// A strict test stands under "not", and counts by what it does not find.
		if len(t.finders) == 0 || t.strict || !t.eval(s).Certain() {
			continue
		}
		// Redacted whole, since half a secret is no longer recognised.
		redacted := s.Args
		redacted.JSON = redact.StoredJSON(s.Args.JSON)
		value := gjson.Parse(redacted.JSON)
		if t.Field.Path != AnyField {
			value = t.Field.Read(&redacted).Result
		}
		if excerpt := t.excerptIn(value); excerpt != "" {
			return redact.String(excerpt).OneLine().Clip(2 * maxMatchBytes)
		}
	}
	return redact.Text{}
}

func (t *Test) excerptIn(value gjson.Result) string {
	if value.Type == gjson.JSON {
		for inner := range value.Values() {
			if excerpt := t.excerptIn(inner); excerpt != "" {
				return excerpt
			}
		}
		return ""
	}
	for _, find := range t.finders {
		if at := find(value.Str); at != nil {
			return around(value.Str, at[0], at[1])
		}
	}
	return ""
}

func around(text string, start, end int) string {
	start = max(0, start-maxContextBytes)
	end = min(len(text), end+maxContextBytes, start+maxMatchBytes+2*maxContextBytes)
	for start > 0 && !utf8.RuneStart(text[start]) {
		start--
	}
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end++
	}
	excerpt := strings.Clone(text[start:end])
	if start > 0 {
		excerpt = "…" + excerpt
	}
	if end < len(text) {
		excerpt += "…"
	}
	return excerpt
}

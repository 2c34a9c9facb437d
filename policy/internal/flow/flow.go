// Package flow cuts texts into the parts by which a value is known again elsewhere.
//
// Two values are compared by the keys of their parts alone, so that a ledger can keep
// digests of those in place of the text. Each way of comparing has a function for either side:
//
//	equal:     [Exact] and [Exact]
//	contains:  [Windows] of the later text, [Phrases] of the earlier value
//	from:      [Sought] of the later value, [Mentions] of the earlier text
//
// [Addresses], [Identifiers] and [Secrets] pick values out of longer text. All take time in
// proportion to the text.
package flow

import (
	"iter"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/internal/decimal"
)

// A Part is a piece of a text. Key is equal for two parts that mean the same.
type Part struct{ Key, Text string }

// Exact is a value as a whole. What reads as a number counts as that number, and the
// case of an e-mail address does not count.
func Exact(value gjson.Result) Part {
	text := value.String()
	var number decimal.Number
	switch {
	case decimal.Read(value, &number):
		return Part{Key: decimal.Format(&number), Text: text}
	case isEmail(text):
		return Part{Key: strings.ToLower(text), Text: text}
	}
	return Part{Key: text, Text: text}
}

// A Leaf is a text or a number within a value.
type Leaf struct {
	gjson.Result
	// Name is the key that it stands under, or its list does.
	Name string
	// IsKey marks the key of an object, which may be data too.
	IsKey bool
}

// maxDepth keeps the time linear, since each level of JSON is scanned again.
const maxDepth = 64

// Leaves yields the leaves of a value, at any depth. What lies deeper than any real
// value does is one text.
func Leaves(name string, value gjson.Result) iter.Seq[Leaf] {
	return func(yield func(Leaf) bool) { walk(Leaf{Result: value, Name: name}, maxDepth, yield) }
}

func walk(at Leaf, depth int, yield func(Leaf) bool) bool {
	switch {
	case at.Type == gjson.String || at.Type == gjson.Number || at.Type == gjson.JSON && depth == 0:
		return yield(at)
	case at.Type != gjson.JSON:
		return true
	}
	for key, member := range at.All() {
		name := at.Name
		if at.IsObject() {
			name = key.Str
			if !yield(Leaf{Result: key, IsKey: true}) {
				return false
			}
		}
		if !walk(Leaf{Result: member, Name: name}, depth-1, yield) {
			return false
		}
	}
	return true
}

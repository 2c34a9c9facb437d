package doc

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/decimal"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Value is a node and its path from the top of the document. Its Node is nil
// where the document has no such key.
type Value struct {
	*Node
	Path string
}

// Key returns the value under a key of a mapping.
func (v Value) Key(name string) Value {
	return Value{Node: v.Get(name), Path: strings.TrimPrefix(v.Path+"."+name, ".")}
}

// Exists reports whether the document has the value.
func (v Value) Exists() bool { return v.Node != nil }

// Has reports whether a mapping has the key.
func (v Value) Has(key string) bool { return v.Get(key) != nil }

// IsA reports whether the value is there, and of that kind.
func (v Value) IsA(kind Kind) bool { return v.Exists() && v.Kind == kind }

// IsSet reports whether the value is there, and not null.
func (v Value) IsSet() bool { return v.Exists() && v.Kind != Null }

// Excerpt is the start of the value, for a message.
func (v Value) Excerpt() string { return redact.Clip(v.JSON(), 60) }

func (c *Checker) nameOf(v Value) string { return cmp.Or(v.Path, c.Top, "the rules file") }

// A Checker collects a document's mistakes. Its methods note what is wrong and
// return a harmless value, so that one run lists every error. A value that is
// not there is no mistake to them: [Checker.Mapping] says which must be.
type Checker struct {
	File string
	// Top is what to call the whole document, if it is not rules.
	Top string
	// Hints say what to add for a key that is missing.
	Hints    map[string]string
	Problems event.Problems
}

// Place says where a value is.
func (c *Checker) Place(v Value) event.Place { return c.Line(v.Line) }

// Line returns a line of the file as a place.
func (c *Checker) Line(line int) event.Place { return event.Place{File: c.File, Line: line} }

// Report notes a mistake.
func (c *Checker) Report(at event.Place, cause, fix string) {
	c.Problems = append(c.Problems, event.Problem{Place: at, Cause: cause, Fix: fix})
}

// Fail notes a mistake in a value. The cause follows the value's path.
func (c *Checker) Fail(v Value, cause, fix string) { c.Report(c.Place(v), c.nameOf(v)+" "+cause, fix) }

// Reject notes that a value cannot be what it is.
func (c *Checker) Reject(v Value, fix string) { c.Fail(v, "cannot be "+v.Excerpt(), fix) }

var kindFixes = map[Kind]string{
	List:   `write it as a list: [ … ], or in YAML one "- " item a line`,
	Map:    `write it as "key: value" entries`,
	String: "write text, in quotes",
	Bool:   "write true or false, without quotes",
}

// Is reports whether v is there and of the given kind. Another kind is a mistake.
func (c *Checker) Is(v Value, kind Kind) bool {
	if !v.Exists() || v.Kind == kind {
		return v.Exists()
	}
	fix := kindFixes[kind]
	if v.Kind == Null {
		fix = "give it a value, or remove the key to get the default"
	}
	c.Fail(v, fmt.Sprintf("must be %s, but is %s", kind, v.Kind), fix)
	return false
}

// Mapping reports whether v is one, and checks that it has the required keys,
// and others only from optional.
func (c *Checker) Mapping(v Value, required []string, optional ...string) bool {
	if !c.Is(v, Map) {
		return false
	}
	known := slices.Concat(required, optional)
	var misspelt []string
	for _, m := range v.Members {
		if !slices.Contains(known, m.Key) {
			misspelt = append(misspelt, nearest(m.Key, known))
			c.Report(c.Line(m.Line), fmt.Sprintf("%s has unknown key %q", c.nameOf(v), m.Key), Suggest(m.Key, known))
		}
	}
	for _, key := range required {
		if !v.Has(key) && !slices.Contains(misspelt, key) {
			c.Missing(v, key)
		}
	}
	return true
}

// Missing notes that a mapping lacks a key.
func (c *Checker) Missing(v Value, key string) {
	c.Fail(v, fmt.Sprintf("has no %q", key), "add "+cmp.Or(c.Hints[key], strconv.Quote(key)))
}

// Members returns the values of a mapping by key, in their written order.
func (c *Checker) Members(v Value) iter.Seq2[Member, Value] {
	return func(yield func(Member, Value) bool) {
		if !c.Is(v, Map) {
			return
		}
		for _, m := range v.Members {
			if !yield(m, Value{Node: m.Value, Path: v.Path + "." + m.Key}) {
				return
			}
		}
	}
}

// List returns the items of a list.
func (c *Checker) List(v Value) []Value {
	if !c.Is(v, List) {
		return nil
	}
	items := make([]Value, len(v.Items))
	for i, item := range v.Items {
		items[i] = Value{Node: item, Path: fmt.Sprintf("%s[%d]", v.Path, i)}
	}
	return items
}

// NonEmptyList is [Checker.List] for a list that must have items.
func (c *Checker) NonEmptyList(v Value, fix string) []Value {
	if v.IsA(List) && len(v.Items) == 0 {
		c.Fail(v, "is empty", fix)
	}
	return c.List(v)
}

// OneOrMore takes a single value for a list of one.
func (c *Checker) OneOrMore(v Value) []Value {
	if v.Exists() && v.Kind != List {
		return []Value{v}
	}
	return c.NonEmptyList(v, "list at least one, or remove the key")
}

// Text returns a string.
func (c *Checker) Text(v Value) string {
	if !c.Is(v, String) {
		return ""
	}
	return v.Text
}

// Name returns a string that must not be empty.
func (c *Checker) Name(v Value) string {
	if v.IsA(String) && v.Text == "" {
		c.Fail(v, "is empty", "give it a name")
	}
	return c.Text(v)
}

// Choice returns one of choices. The first is the default.
func (c *Checker) Choice(v Value, choices ...string) string {
	if !c.Is(v, String) {
		return choices[0]
	}
	if !slices.Contains(choices, v.Text) {
		c.Fail(v, fmt.Sprintf("cannot be %q", v.Text), Suggest(v.Text, choices))
		return choices[0]
	}
	return v.Text
}

// OptionalChoice is [Checker.Choice] for a key without a default.
func (c *Checker) OptionalChoice(v Value, choices ...string) string {
	if !v.Exists() {
		return ""
	}
	return c.Choice(v, choices...)
}

// Integer returns a whole number from low to high, or usual if v is not there.
func (c *Checker) Integer(v Value, usual, low, high int) int {
	if !v.Exists() {
		return usual
	}
	n, err := strconv.Atoi(v.Text)
	if v.Kind != Number || err != nil || n < low || n > high {
		c.Reject(v, fmt.Sprintf("write a whole number from %d to %d, without quotes or a point", low, high))
		return low
	}
	return n
}

// Amount returns a number from 0.
func (c *Checker) Amount(v Value) *decimal.Number { return c.number(v, 0, "from 0") }

// Positive returns a number above 0.
func (c *Checker) Positive(v Value) *decimal.Number { return c.number(v, 1, "above 0") }

func (c *Checker) number(v Value, minSign int, inWords string) *decimal.Number {
	n := new(decimal.Number)
	if v.Exists() && (!decimal.Read(gjson.Parse(v.JSON()), n) || n.Sign() < minSign) {
		c.Reject(v, fmt.Sprintf("write a number %s, with no thousands separator", inWords))
		n.SetInt64(1)
	}
	return n
}

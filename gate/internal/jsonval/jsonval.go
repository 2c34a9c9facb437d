// Package jsonval looks into JSON that other programs wrote.
//
// Start with [Check], since gjson trusts its input. The rest asks of a gjson
// value what every reader needs to know. [Raw] and [Object] do that faster, where it counts.
package jsonval

import (
	"strings"

	"github.com/tidwall/gjson"
)

// First returns the first of the paths at which v has something but null.
func First(v gjson.Result, paths ...string) gjson.Result { return first(v.Get, paths) }

func first(get func(path string) gjson.Result, paths []string) gjson.Result {
	for _, path := range paths {
		if found := get(path); found.Type != gjson.Null {
			return found
		}
	}
	return gjson.Result{}
}

// Has reports whether v has all of the paths.
func Has(v gjson.Result, paths ...string) bool {
	for _, path := range paths {
		if !v.Get(path).Exists() {
			return false
		}
	}
	return true
}

// IsSet reports whether a field such as "error" holds anything.
func IsSet(v gjson.Result) bool {
	return v.Type != gjson.Null && v.Type != gjson.False && (v.Type != gjson.String || v.Str != "")
}

// Elements returns a list's values, and nothing for anything else.
func Elements(v gjson.Result) []gjson.Result {
	if !v.IsArray() {
		return nil
	}
	return v.Array()
}

// Text turns any value into text, so that 7 and "7" are one id.
func Text(v gjson.Result) string {
	if v.Type == gjson.String || v.Type == gjson.Null {
		return v.Str
	}
	return v.Raw
}

// String makes a value of text. It has no raw JSON.
func String(text string) gjson.Result { return gjson.Result{Type: gjson.String, Str: text} }

// A Copy is an object made of other objects' members, spelt as they were. Two
// keys that differ only in half a surrogate pair would be one if quoted anew.
type Copy struct{ open strings.Builder }

// Grow makes room for n more bytes.
func (c *Copy) Grow(n int) { c.open.Grow(n) }

// Add adds a member. The caller keeps the keys distinct.
func (c *Copy) Add(key, value gjson.Result) {
	if c.open.Len() == 0 {
		c.open.WriteByte('{')
	} else {
		c.open.WriteByte(',')
	}
	c.open.WriteString(key.Raw)
	c.open.WriteByte(':')
	c.open.WriteString(value.Raw)
}

// Close ends the object and returns it.
func (c *Copy) Close() string {
	if c.open.Len() == 0 {
		return "{}"
	}
	c.open.WriteByte('}')
	return c.open.String()
}

package jsonval

import (
	"iter"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// A Raw is a value as it is written, or empty if there is none. It is for what every record goes
// through: gjson reads text a byte at a time, and decodes each member that it passes, wanted or not.
//
// It must be valid JSON, or the start of that. A text that is cut then counts as missing, as in gjson.
type Raw string

// A Key is the name of a member. Index is where it stands in its object.
type Key struct {
	Str   string
	Index int
}

// Members yields those of an object, and nothing for anything else.
func (r Raw) Members() iter.Seq2[Key, Raw] {
	return func(yield func(Key, Raw) bool) {
		if !r.IsObject() {
			return
		}
		for key, end := r.nextKey(1); key.Index > 0; key, end = r.nextKey(end) {
			var value Raw
			value, end = r.next(end)
			if value == "" || !yield(key, value) {
				return
			}
		}
	}
}

// Items yields those of a list, and nothing for anything else.
func (r Raw) Items() iter.Seq[Raw] {
	return func(yield func(Raw) bool) {
		if !r.IsArray() {
			return
		}
		for item, end := r.next(1); item != "" && yield(item); {
			item, end = r.next(end)
		}
	}
}

// Get follows the names through objects.
func (r Raw) Get(names ...string) Raw {
	for _, name := range names {
		r = r.from(name)
	}
	value, _ := r.next(0)
	return value
}

// from returns all that is left from a member's value on, which spares finding its end.
func (r Raw) from(name string) Raw {
	if !r.IsObject() {
		return ""
	}
	for key, end := r.nextKey(1); key.Index > 0; key, end = r.nextKey(end) {
		if key.Str == name {
			return r[r.skipMarks(end):]
		}
		_, end = r.next(end)
	}
	return ""
}

// IsObject reports whether the value is one.
func (r Raw) IsObject() bool { return r != "" && r[0] == '{' }

// IsArray reports whether the value is a list.
func (r Raw) IsArray() bool { return r != "" && r[0] == '[' }

// IsText reports whether the value is a string.
func (r Raw) IsText() bool { return len(r) > 1 && r[0] == '"' }

// Value decodes it.
func (r Raw) Value() gjson.Result {
	switch {
	case r.IsText():
		return gjson.Result{Type: gjson.String, Raw: string(r), Str: r.Str()}
	case r.IsObject(), r.IsArray():
		return gjson.Result{Type: gjson.JSON, Raw: string(r)}
	}
	return gjson.Parse(string(r))
}

// Str is the text of a string, and empty for anything else.
func (r Raw) Str() string {
	if !r.IsText() {
		return ""
	}
	rest := string(r[1 : len(r)-1])
	escape := strings.IndexByte(rest, '\\')
	if escape < 0 {
		return rest
	}

	var text strings.Builder
	text.Grow(len(rest))
	for ; escape >= 0; escape = strings.IndexByte(rest, '\\') {
		text.WriteString(rest[:escape])
		rest = rest[escape:]
		if len(rest) > 1 && escaped[rest[1]] != 0 {
			text.WriteByte(escaped[rest[1]])
			rest = rest[2:]
			continue
		}
		char, _, after, err := strconv.UnquoteChar(rest, '"')
		if err != nil { // as for half of a surrogate pair
			return gjson.Parse(string(r)).Str
		}
		text.WriteRune(char)
		rest = after
	}
	text.WriteString(rest)
	return text.String()
}

var escaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// nextKey returns the key that follows an offset, and where it ends. It is zero at the end of the object.
func (r Raw) nextKey(offset int) (Key, int) {
	start := r.skipMarks(offset)
	if start == len(r) || r[start] != '"' {
		return Key{}, start
	}
	for end := start + 1; end < len(r) && r[end] != '\\'; end++ { // nearly every key is short and plain
		if r[end] == '"' {
			return Key{Str: string(r[start+1 : end]), Index: start}, end + 1
		}
	}
	name, end := r.next(start)
	return Key{Str: name.Str(), Index: start}, end
}

// skipMarks passes what stands between values.
func (r Raw) skipMarks(offset int) int {
	for offset < len(r) && (r[offset] <= ' ' || r[offset] == ',' || r[offset] == ':') {
		offset++
	}
	return offset
}

// next returns the value that follows an offset, and where it ends. It is empty at the end of a list or an object.
func (r Raw) next(offset int) (Raw, int) {
	start := r.skipMarks(offset)
	if start == len(r) {
		return "", start
	}

	end := start
	switch r[start] {
	case '"':
		end = r.textEnd(start)
		if end > len(r) {
			return "", len(r)
		}
	case '{', '[':
		end = r.nestedEnd(start)
	default:
		for end < len(r) && r[end] > ' ' && r[end] != ',' && r[end] != '}' && r[end] != ']' {
			end++
		}
	}
	return r[start:end], end
}

// textEnd is past the end of the value if the text is cut.
func (r Raw) textEnd(start int) int {
	for end := start + 1; ; {
		length := strings.IndexByte(string(r[end:]), '"')
		if length < 0 {
			return len(r) + 1
		}
		end += length + 1
		backslashes := 0
		for r[end-2-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return end
		}
	}
}

func (r Raw) nestedEnd(start int) int {
	depth := 0
	for i := start; i < len(r); i++ {
		switch r[i] {
		case '"':
			i = r.textEnd(i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(r)
}

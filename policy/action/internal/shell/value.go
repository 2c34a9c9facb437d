package shell

import (
	"strconv"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/envname"
)

// Hole stands in a text for what only running the command would tell. It is
// followed by a name for the reader. As a private-use character, it survives
// being parsed again inside sh -c.
const Hole = "\uE000"

// A Value is a word, or the data in a pipe or a file, as far as it is known.
type Value struct {
	Text    string
	Fetcher string // the program that downloaded some of it
	// Source is the file that it was read from. It is a hole if there are several.
	Source string
	Marks  Mark
	Reads  Reads
	// Exact marks data in a pipe whose Text is right to the byte. Any other
	// Text is only near enough to judge. Whatever is made from a value is not exact.
	Exact bool
}

// Reads has a bit for each of a call's reads of credentials that some of a value came from.
type Reads uint32

// A Mark says where some of a value came from.
type Mark uint16

// The marks.
const (
	Local       Mark = 1 << iota // data of this machine
	Secret                       // a credential
	File                         // a file's content, unchanged
	Init                         // a tool's set-up code for the shell
	Listing                      // patterns, one a line, that stand for many paths
	Piped                        // arguments that xargs read
	SecretValue                  // the whole value of a variable that is named like a secret
	Everything                   // every process of a runtime or a user, or every container
	Empty                        // surely nothing, if there is no text
)

// Text returns a value that is known in full.
func Text(s string) Value { return Value{Text: s} }

// Unknown returns a value of which nothing is known but a name.
func Unknown(name string) Value { return Value{Text: Hole + name} }

// Download returns what a program has fetched from another machine.
func Download(fetcher string) Value { return Value{Text: Hole + "download", Fetcher: fetcher} }

// Variable returns the value of a variable that the command did not set.
func Variable(name string) Value {
	v := Unknown(name)
	if envname.IsSecret(name) {
		v.Marks = SecretValue
	}
	return v
}

// Without returns the value without the marks.
func (v Value) Without(m Mark) Value {
	v.Marks &^= m
	return v
}

// Is reports whether the value has any of the marks.
func (v Value) Is(m Mark) bool { return v.Marks&m != 0 }

// Known reports whether the text has no holes.
func (v Value) Known() bool { return !strings.Contains(v.Text, Hole) }

// IsURL reports whether the text has a scheme.
func (v Value) IsURL() bool { return strings.Contains(v.Text, "://") }

// Opaque reports whether not even the start of the text is known.
func (v Value) Opaque() bool { return strings.HasPrefix(strings.TrimSpace(v.Text), Hole) }

// With returns other text of the same origin.
func (v Value) With(text string) Value {
	v.Text = text
	v.Exact = false
	return v
}

// Plus returns v followed by w.
func (v Value) Plus(w Value) Value {
	if v.Fetcher == "" {
		v.Fetcher = w.Fetcher
	}
	switch {
	case !v.Is(Local):
		v.Source = w.Source
	case w.Is(Local) && w.Source != v.Source:
		v.Source = Hole + "files"
	}
	v.Marks |= w.Marks
	v.Reads |= w.Reads
	if len(v.Text)+len(w.Text) > maxBytes {
		return v.overflowed()
	}
	return v.With(v.Text + w.Text)
}

// PlusMarks returns v as it is, but as if it also came from where w did.
func (v Value) PlusMarks(w Value) Value {
	exact := v.Exact
	v = v.Plus(w.With(""))
	v.Exact = exact
	return v
}

// overflowed stands in for text that has grown too long to keep.
func (v Value) overflowed() Value {
	v.Marks &^= File | Init
	return v.With(Hole + "text")
}

// Fields splits a value at white space.
func (v Value) Fields() []Value {
	var fields []Value
	for field := range strings.FieldsSeq(v.Text) {
		fields = append(fields, v.With(field))
	}
	return fields
}

// Join puts values together with sep between them.
func Join(values []Value, sep string) Value {
	if len(values) == 1 {
		return values[0]
	}
	var all Value
	var text strings.Builder
	for i, v := range values {
		if i > 0 {
			text.WriteString(sep)
		}
		all = all.Plus(v.With(""))
		if text.Len()+len(v.Text) > maxBytes {
			return all.overflowed()
		}
		text.WriteString(v.Text)
	}
	return all.With(text.String())
}

// size is the work of going through values.
func size(values ...Value) (work int) {
	for _, v := range values {
		work += 1 + len(v.Text)/256
	}
	return work
}

// Show writes the holes in text as variables.
func Show(text string) string { return strings.ReplaceAll(text, Hole, "$") }

// KnownEnds returns what stands before the first hole of a text that has one,
// and after the name of its last.
func KnownEnds(text string) (start, end string) {
	start, _, _ = strings.Cut(text, Hole)
	last := text[strings.LastIndex(text, Hole):]
	// A name is not set off from what follows it, but has none of these.
	if i := strings.IndexAny(last, "/.:"); i >= 0 {
		end = last[i:]
	}
	return start, end
}

// Unescape decodes the backslash escapes of C, and keeps any others.
func Unescape(s string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(s, `\`)
		out.WriteString(before)
		if !found || after == "" {
			return out.String()
		}
		r, _, rest, err := strconv.UnquoteChar(s[len(before):], after[0])
		if err != nil {
			r = '\\'
			rest = after
		}
		out.WriteRune(r)
		s = rest
	}
}

// unquote drops each backslash that stands before one of special, or before
// anything if special is empty.
func unquote(s, special string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	isSpecial := func(c byte) bool { return special == "" || strings.IndexByte(special, c) >= 0 }
	var out strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && isSpecial(s[i+1]) {
			i++
		}
		out.WriteByte(s[i])
	}
	return out.String()
}

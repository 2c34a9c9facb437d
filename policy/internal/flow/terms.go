package flow

import (
	"iter"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/agentgate/agentgate/policy/internal/decimal"
)

// A term is what stands between spaces, quotes and brackets. Unlike a word it keeps its
// inner punctuation, so that a look-alike of an address is not taken for that address.
type term struct {
	Part
	start int
}

func termsOf(text string) iter.Seq[term] {
	return func(yield func(term) bool) {
		start := 0
		take := func(end int) bool {
			rest := strings.TrimLeftFunc(text[start:end], isLeadingMark)
			trimmed := strings.TrimRightFunc(rest, func(r rune) bool { return !isWordRune(r) })
			return trimmed == "" || yield(term{Part: Part{Key: termKey(trimmed), Text: trimmed}, start: end - len(rest)})
		}
		for at, r := range text {
			if !endsTerm(text, at, r) {
				continue
			}
			if !take(at) {
				return
			}
			_, width := utf8.DecodeRuneInString(text[at:])
			start = at
			if !take(at + width) { // a character of a script without spaces
				return
			}
			start = at + width
		}
		take(len(text))
	}
}

func isLeadingMark(r rune) bool { return !isWordRune(r) && r != '@' && r != '#' && r != '+' }

func endsTerm(text string, at int, r rune) bool {
	switch {
	case r == ',':
		return at == 0 || at+1 == len(text) || !isDigit(text[at-1]) || !isDigit(text[at+1])
	case r > unicode.MaxASCII:
		return !isWordRune(r) && !unicode.IsMark(r) || isUnspaced(r)
	}
	return r <= ' ' || strings.ContainsRune("\"'`<>()[]{};|\\", r)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

var amount = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?$`)
})

// termKey spells an amount as [Exact] does. Digits alone may be an account's, whose zeros count.
func termKey(text string) string {
	var number decimal.Number
	isAmount := isDigit(text[0]) && strings.ContainsAny(text, ".,") && amount().MatchString(text)
	if isAmount && decimal.Parse(strings.ReplaceAll(text, ",", ""), &number) {
		return decimal.Format(&number)
	}
	return strings.ToLower(text)
}

// piecesOf cuts a term such as to=kim@shop.example, or a link, where a name ends and a value starts.
func piecesOf(text string) iter.Seq[Part] {
	return func(yield func(Part) bool) {
		for piece := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(":=&?/,*", r) }) {
			piece = strings.TrimRight(piece, ".")
			if piece != "" && piece != text && !yield(Part{Key: termKey(piece), Text: piece}) {
				return
			}
		}
	}
}

// Sought are the parts that must all be among the [Mentions] of a text in which the value stands.
func Sought(value string) []Part {
	if addresses := loneAddress(value); addresses != nil {
		return addresses[:1]
	}
	var single, pairs []Part
	for t := range termsOf(value) {
		if single != nil {
			pairs = append(pairs, Part{Key: single[0].Key + " " + t.Key, Text: value})
		}
		single = []Part{t.Part}
	}
	if pairs != nil {
		return pairs
	}
	return single
}

// Mentions are the terms of a text, alone and in pairs, and its addresses.
func Mentions(text string) iter.Seq[Part] {
	return func(yield func(Part) bool) {
		for _, plain := range Decodings(text) {
			var parts []Part
			before := ""
			for t := range termsOf(plain) {
				parts = append(parts, t.Part, Part{Key: before + " " + t.Key})
				for piece := range piecesOf(t.Text) {
					parts = append(parts, piece)
				}
				parts = append(parts, addressesAt(plain, t)...)
				before = t.Key
			}
			for _, part := range parts {
				if !yield(part) {
					return
				}
			}
		}
	}
}

package flow

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// isShort reports a number, code or name of one character less than minLetters, such as 4.99 or
// Bob. It counts only as a whole term, which it is not in 1,737 or "bob".
func isShort(text string) bool {
	if len(text) > minLetters+1 || !hasDigit(text) && !startsWithCapital(text) {
		return false
	}
	count := 0
	for _, r := range text {
		if isWordRune(r) {
			count++
		}
	}
	return count == minLetters-1
}

func shortPart(key, text string) Part { return Part{Key: "\x00" + strings.ToLower(key), Text: text} }

// shortPhrase yields a short value as a text would show it, without the punctuation around it.
func shortPhrase(value string, yield func(Part) bool) bool {
	isAcronym := !hasDigit(value) && value == strings.ToUpper(value)
	if !isShort(value) || isAcronym {
		return true
	}
	for t := range termsOf(value) {
		if isShort(t.Text) {
			return yield(shortPart(t.Text, t.Text))
		}
	}
	return true
}

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }

func startsWithCapital(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	return unicode.IsUpper(first)
}

// gluedNumber is one with its unit, such as 91000USD or ID4417.
var gluedNumber = pattern(`^#?\pL{0,3}(\d(?:[\d.,]*\d)?)\pL{0,3}$`)

// shortWindows yields the short values of a text, and the numbers that have letters stuck to them.
func shortWindows(text string, yield func(Part) bool) bool {
	for t := range termsOf(text) {
		for _, part := range slices.AppendSeq([]Part{t.Part}, piecesOf(t.Text)) {
			if isShort(part.Text) && !yield(shortPart(part.Text, part.Text)) {
				return false
			}
			if !hasDigit(part.Text) {
				continue
			}
			match := gluedNumber().FindStringSubmatch(part.Text)
			if match == nil || termKey(match[1]) == part.Text {
				continue
			}
			number := termKey(match[1])
			asWritten := func(p Part) bool { return yield(Part{Key: p.Key, Text: part.Text}) }
			if isShort(number) && !yield(shortPart(number, part.Text)) || !wordsOf(number).phrase(minLetters, asWritten) {
				return false
			}
		}
	}
	return true
}

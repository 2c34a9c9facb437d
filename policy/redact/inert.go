package redact

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// InertLine returns text as one line that cannot act where it is shown. A
// terminal obeys escape sequences, CI runners obey lines that start with :: or
// hold ##[, and direction marks make text read as other text.
func InertLine(text string) string {
	var out strings.Builder
	done := 0
	for i, r := range text {
		var replacement string
		switch {
		case r < ' ' || isActive(r):
			quoted := strconv.QuoteRuneToASCII(r)
			replacement = quoted[1 : len(quoted)-1]
		case r == '#' && startsCommand(text[i:]):
			replacement = `# `
		case r == utf8.RuneError:
			replacement = string(r)
		default:
			continue
		}
		out.WriteString(text[done:i])
		out.WriteString(replacement)
		_, size := utf8.DecodeRuneInString(text[i:])
		done = i + size
	}
	if done > 0 {
		text = out.String() + text[done:]
	}
	if strings.HasPrefix(strings.TrimSpace(text), "::") {
		return strings.Replace(text, "::", ": :", 1)
	}
	return text
}

// InertJSON appends valid JSON to dst with the same value, but with every harmful
// character written as an escape.
func InertJSON(dst, value []byte) []byte {
	done := 0
	for i := 0; i < len(value); i++ {
		if c := value[i]; c != '#' && c < 0x7f {
			continue
		}
		r, size := utf8.DecodeRune(value[i:])
		if isActive(r) || r == '#' && startsCommand(string(value[i:min(i+longestCommand, len(value))])) {
			dst = append(dst, value[done:i]...)
			for _, unit := range utf16.AppendRune(nil, r) {
				dst = fmt.Appendf(dst, `\u%04x`, unit)
			}
			done = i + size
		}
		i += size - 1
	}
	return append(dst, value[done:]...)
}

func isActive(r rune) bool {
	return r >= 0x7f && (r <= 0x9f || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp))
}

const longestCommand = len("##teamcity[")

// startsCommand knows GitHub's, Azure Pipelines' and TeamCity's markers.
func startsCommand(text string) bool {
	return strings.HasPrefix(text, "##[") || strings.HasPrefix(text, "##vso[") || strings.HasPrefix(text, "##teamcity[")
}

package cond

import (
	"strconv"
	"strings"
)

// OrUnescaped also tries the matchers on a text with its escapes decoded. A result is
// often JSON or YAML, in which a line break that the model reads as one is written \n.
func OrUnescaped(matchers []Matcher) Matcher {
	return func(text string, in Folders) (bool, Cause) {
		holds, cause := matchAny(matchers, text, in)
		if holds || !strings.Contains(text, `\`) {
			return holds, cause
		}
		if holds, _ := matchAny(matchers, unescape(text), in); holds {
			return true, Known
		}
		return false, cause
	}
}

// unescape takes a run of backslashes for one, since such a text may be quoted several times over.
func unescape(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for {
		before, after, found := strings.Cut(text, `\`)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		var decoded string
		decoded, text = decodeEscape(strings.TrimLeft(after, `\`))
		out.WriteString(decoded)
	}
}

// hexDigits is how many follow the letter of an escape such as \u000a.
var hexDigits = map[byte]int{'x': 2, 'u': 4, 'U': 8}

// decodeEscape reads what follows a backslash.
func decodeEscape(text string) (decoded, rest string) {
	if text == "" {
		return "", ""
	}
	switch letter := text[0]; letter {
	case 'n':
		return "\n", text[1:]
	case 'r', 't', 'f', 'v':
		return " ", text[1:]
	case '\n', '\r': // YAML goes on in the next line
		return "", strings.TrimLeft(text, "\r\n \t")
	case 'x', 'u', 'U':
		end := min(len(text), 1+hexDigits[letter])
		if code, err := strconv.ParseUint(text[1:end], 16, 31); err == nil {
			return string(rune(code)), text[end:]
		}
	}
	return "", text
}

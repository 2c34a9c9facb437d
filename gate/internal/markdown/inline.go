// Package markdown writes GitHub's Markdown in which text stays text.
//
// Start with [Page]. Its content is made of [Inline] pieces, and those only of
// a [redact.Text], which is escaped, or of markup that stands in the source.
package markdown

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/policy/redact"
)

const maxTextBytes = 4000

// markup is Markdown from the program's source. No other package can name the
// type, so the compiler lets it pass only untyped constants.
type markup string

// An Inline is Markdown that fits on one line, and also inside a table.
type Inline struct{ source string }

// Text shows text as itself: no markup, link, image, mention or issue reference.
func Text(text redact.Text) Inline { return Inline{source: escape(text, true)} }

// Code is [Text] in a fixed-width font.
func Code(text redact.Text) Inline {
	if text.IsZero() {
		return Inline{}
	}
	return Inline{source: "<code>" + escape(text, false) + "</code>"}
}

// Command is [Code] to be copied. It is whole, and has no hidden space: GitHub looks for no mention in code.
func Command(text redact.Text) Inline {
	return Inline{source: "<code>" + escapeWhole(text.String(), "") + "</code>"}
}

// Number shows a count.
func Number(n int) Inline { return Inline{source: words.Number(n)} }

// Link leads to an address that the program has made.
func Link(label markup, address redact.Text) Inline {
	target := strings.NewReplacer("<", "%3C", ">", "%3E").Replace(redact.InertLine(address.String()))
	return Inline{source: "[" + string(label) + "](<" + target + ">)"}
}

// Format fills in each %s of the markup. An argument that is no [Inline] is
// redacted and shown as [Text].
func Format(format markup, args ...any) Inline {
	sources := make([]any, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case Inline:
			sources[i] = arg.source
		case redact.Text:
			sources[i] = Text(arg).source
		default:
			sources[i] = Text(redact.Sprintf("%v", arg)).source
		}
	}
	return Inline{source: fmt.Sprintf(string(format), sources...)}
}

// Join puts pieces together, with a separator between them.
func Join(pieces []Inline, separator markup) Inline {
	sources := make([]string, len(pieces))
	for i, piece := range pieces {
		sources[i] = piece.source
	}
	return Inline{source: strings.Join(sources, string(separator))}
}

func escape(shown redact.Text, isProse bool) string {
	// Mentions and addresses are found after entities are decoded.
	starts := "@"
	if isProse {
		starts = "@#"
	}
	return escapeWhole(redact.Clip(shown.String(), maxTextBytes), starts)
}

// escapeWhole also parts each of the characters in starts from what follows it.
func escapeWhole(text, starts string) string {
	const zeroWidthSpace = "&#8203;"
	text = redact.InertLine(text)
	var out strings.Builder
	for i, r := range text {
		if !isActive(text, i) {
			out.WriteRune(r)
			continue
		}
		out.WriteString("&#" + strconv.Itoa(int(r)) + ";")
		if strings.ContainsRune(starts, r) {
			out.WriteString(zeroWidthSpace)
		}
	}
	return out.String()
}

// isActive reports whether Markdown may read text[i] as more than itself.
func isActive(text string, i int) bool {
	switch text[i] {
	case '&', '<', '>', '|', '`', '*', '[', ']', '\\', '~', '@', '#', '$':
		return true
	case '_':
		return !isInsideWord(text, i)
	case ':':
		return strings.HasPrefix(text[i:], "://")
	case '.':
		return strings.EqualFold(text[max(0, i-3):i], "www")
	}
	return false
}

// isInsideWord holds for underscores that Markdown never reads as emphasis.
func isInsideWord(text string, i int) bool {
	before := strings.TrimRight(text[:i], "_")
	after := strings.TrimLeft(text[i:], "_")
	return before != "" && after != "" && isAlphanumeric(before[len(before)-1]) && isAlphanumeric(after[0])
}

func isAlphanumeric(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

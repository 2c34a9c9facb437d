package flow

import (
	"strings"

	"github.com/agentgate/agentgate/policy/redact"
)

var htmlTag = pattern(`</?[A-Za-z][A-Za-z0-9]*(?:\s[^<>]*)?/?>`)

// asShown returns the text as a terminal or a browser would show it.
func asShown(text string) string {
	text = redact.WithoutColours(text)
	if !strings.Contains(text, "</") && !strings.Contains(text, "<br") {
		return text
	}
	return unescape(htmlTag().ReplaceAllLiteralString(text, " "))
}

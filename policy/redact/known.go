package redact

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact/internal/ascii"
	"github.com/agentgate/agentgate/policy/redact/internal/secret"
)

// Known holds secrets by their very text, so that they are found without a shape or
// a name. The zero value is empty.
type Known struct {
	texts []string // the longest first, as one may hold another
}

// minKnownBytes leaves out what would be found by chance.
const minKnownBytes = 6

// AddIn adds the secrets that text holds.
func (k *Known) AddIn(text string) { k.AddNamed("", text) }

// AddNamed adds the value of a variable if its name or its shape says that it is a secret.
func (k *Known) AddNamed(name, value string) {
	for _, span := range secret.FindNamed(value, secret.NameOf(name), nil) {
		k.Add(value[span.Start:span.End])
	}
}

// AddSetting is [Known.AddNamed] for a header or variable that someone set for a server.
// Any value that is not made of words may be a secret there.
func (k *Known) AddSetting(name, value string) {
	k.AddNamed(name, value)
	if !secret.IsWordy(value) && ascii.Has(value, ascii.IsLetter) && !strings.Contains(value, "://") {
		k.Add(value)
	}
}

// Add adds a text that is known to be a secret.
func (k *Known) Add(text string) {
	if !isTelling(text) {
		return
	}
	k.texts = append(k.texts, text, url.QueryEscape(text))
	slices.SortFunc(k.texts, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	k.texts = slices.Compact(k.texts)
	// A server may repeat just the token of "Bearer …", or one cookie.
	isSeparator := func(r rune) bool { return r == ' ' || r == ';' || r == '=' }
	for part := range strings.FieldsFuncSeq(text, isSeparator) {
		if part != text && (!secret.IsWordy(part) || strings.HasSuffix(text, " "+part)) {
			k.Add(part)
		}
	}
}

// With returns a copy that has these secrets too.
func (k *Known) With(texts ...string) Known {
	more := Known{texts: slices.Clone(k.texts)}
	for _, text := range texts {
		more.Add(text)
	}
	return more
}

// Hide replaces the known secrets in text.
func (k *Known) Hide(text string) string {
	for _, known := range k.texts {
		text = strings.ReplaceAll(text, known, markerOfKnown(known))
	}
	return text
}

// HideInJSON is [Known.Hide] for each string in valid JSON. Any other text is taken as it is.
func (k *Known) HideInJSON(raw string) string {
	switch {
	case !slices.ContainsFunc(k.texts, func(known string) bool { return mayHold(raw, known) }):
		return raw
	case !event.IsJSON(raw):
		return k.Hide(raw)
	}
	return jsonRedactor{known: k}.redact(raw)
}

// mayHold reports whether JSON has the text, or may have it behind escapes.
func mayHold(raw, text string) bool {
	return strings.Contains(raw, text) || strings.Contains(raw, `\u`) || strings.ContainsAny(text, "\"\\/\b\f\n\r\t")
}

// markerOfKnown keeps the kind of a shape, so that a rule finds in the ledger what it
// found in the original.
func markerOfKnown(text string) string {
	if kinds := KindsIn(text); len(kinds) > 0 {
		return marker(kinds[0])
	}
	return UnknownSecret
}

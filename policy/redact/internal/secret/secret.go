// Package secret finds where the secrets in a text stand.
//
// Start with [Find]. It reads the text once, and calls a finder wherever one of
// the finder's words stands. A secret is known in one of three ways:
//
//   - by its shape: a vendor's prefix (vendors.go) or a key's armour (pem.go);
//   - by its name: name.go says what a name announces, named.go finds the value
//     that belongs to it, and judge.go tells that from code and placeholders;
//   - by its place: in a URL, a header, a call, a Kubernetes manifest, or among the
//     arguments of a known program (programs.go).
//
// A finder reads a bounded stretch of text, or else notes how far it has read and
// does not read that again. So the search takes linear time on any input.
package secret

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/redact/internal/ascii"
	"github.com/agentgate/agentgate/policy/redact/internal/colour"
)

// A Span is where a secret stands in a text.
type Span struct {
	Start, End int
	Kind       string
}

// The kinds of secret that are known by name or place. The others are in [vendors].
const (
	Password    = "password"
	APIKey      = "api-key"
	token       = "token"
	bearerToken = "bearer-token"
	cookie      = "cookie"
	PrivateKey  = "private-key"
	webhook     = "webhook"
	// VendorToken is an API key of a vendor that has no kind of its own.
	VendorToken = "vendor-token"
	// Possible is a value that may be a secret, and may as well be a word or a digest.
	Possible = "possible-secret"
)

var kindsWithoutShape = []string{Possible, token, APIKey, Password, cookie, bearerToken}

// Kinds lists every kind but [Possible], in order of name.
func Kinds() []string {
	kinds := slices.Clone(kindsWithoutShape[1:])
	for _, v := range vendors {
		kinds = append(kinds, v.kindOfToken())
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// rank says which kind names a stretch that two finders found: the more specific.
func rank(kind string) int {
	switch {
	case kind == Possible:
		return 0
	case slices.Contains(kindsWithoutShape, kind):
		return 1
	}
	return 2
}

// MarkerPrefix starts what stands in a secret's place. The kind and "]" follow.
const MarkerPrefix = "[REDACTED:"

// MaxBytes is how far a secret may reach from the words by which it is known. An
// 8192-bit key fits.
const MaxBytes = 16 << 10

// Find returns the secrets in text from left to right, none overlapping another.
// A marker is not one, and neither is a value that holds a marker.
func Find(text string) []Span {
	s := search{text: text}
	s.runAsShown()
	return s.merged()
}

// FindNamed is [Find] for a text that has a name, and in which some secrets are known
// already. If all of it is a secret, a shape within it still gives the kind.
func FindNamed(text string, name Name, known []Span) []Span {
	s := search{text: text, spans: known}
	s.add(0, len(text), name.KindOf(text))
	s.runAsShown()
	return s.merged()
}

// A search is the state of one pass over a text.
type search struct {
	text  string
	spans []Span
	// Each of these is how far one finder has read.
	namesRead, tokensRead, keysRead, manifestsRead, commandsRead, loginsRead int
	// nestedCommands counts the commands that began before commandsRead.
	nestedCommands int
}

// runAsShown also finds the secrets that show once a terminal's colour codes are gone.
func (s *search) runAsShown() {
	s.run()
	shown := colour.Strip(s.text)
	if !shown.HadCodes() {
		return
	}
	plain := search{text: shown.Text}
	plain.run()
	for _, span := range plain.spans {
		start, end := shown.Original(span.Start, span.End)
		s.add(start, end, span.Kind)
	}
}

func (s *search) add(start, end int, kind string) {
	// The kind within a marker is no value either.
	if kind != "" && start < end && !strings.Contains(s.text[max(0, start-len(MarkerPrefix)):end], MarkerPrefix) {
		s.spans = append(s.spans, Span{Start: start, End: end, Kind: kind})
	}
}

// doubt makes [Possible] of what was found since there were so many spans. It stays hidden.
func (s *search) doubt(since int) {
	for i := since; i < len(s.spans); i++ {
		s.spans[i].Kind = Possible
	}
}

// merged puts the spans in order, and joins those that overlap.
func (s *search) merged() []Span {
	slices.SortStableFunc(s.spans, func(a, b Span) int { return a.Start - b.Start })
	merged := s.spans[:0]
	for _, span := range s.spans {
		if len(merged) == 0 || merged[len(merged)-1].End <= span.Start {
			merged = append(merged, span)
			continue
		}
		last := &merged[len(merged)-1]
		last.End = max(last.End, span.End)
		if rank(span.Kind) > rank(last.Kind) {
			last.Kind = span.Kind
		}
	}
	return merged
}

// at returns the byte at i, or 0 outside the text.
func (s *search) at(i int) byte {
	if i < 0 || i >= len(s.text) {
		return 0
	}
	return s.text[i]
}

// ahead returns up to n bytes from i on, or nothing outside the text.
func (s *search) ahead(i, n int) string {
	if i < 0 || i > len(s.text) {
		return ""
	}
	return s.text[i:min(i+n, len(s.text))]
}

// behind returns up to n bytes before i.
func (s *search) behind(i, n int) string { return s.text[max(0, i-n):i] }

// maxLineBytes is how much of a line a finder looks at for context.
const maxLineBytes = 300

// lineBefore returns the end of the line that leads up to i.
func (s *search) lineBefore(i int) string {
	line := s.behind(i, maxLineBytes)
	line = line[strings.LastIndexByte(line, '\n')+1:]
	if at := strings.LastIndex(line, `\n`); at >= 0 {
		return line[at+2:]
	}
	return line
}

// lineAfter returns the start of what is left of the line at i.
func (s *search) lineAfter(i int) string {
	line, _, _ := strings.Cut(s.ahead(i, maxLineBytes), "\n")
	line, _, _ = strings.Cut(line, `\n`)
	return strings.TrimSuffix(line, "\r")
}

// runStart returns where the characters of an alphabet that lead up to i start, within n
// bytes. The n of a written-out line break is not one of them.
func (s *search) runStart(i, n int, a alphabet) int {
	start := i - ascii.RunBack(s.behind(i, n), a.has)
	if start < i && s.at(start-1) == '\\' && ascii.IsOneOf(s.text[start], "nrt") {
		start++
	}
	return start
}

// skipBlanks returns where the spaces and tabs at i end.
func (s *search) skipBlanks(i int) int { return i + ascii.Run(s.ahead(i, maxLineBytes), ascii.IsBlank) }

// hasAt reports whether word stands at i, in any case.
func (s *search) hasAt(i int, word string) bool {
	return strings.EqualFold(s.ahead(i, len(word)), word)
}

// startsWord also holds after a written-out \n or %20, as in quoted file text.
func (s *search) startsWord(i int) bool {
	return !ascii.IsAlnum(s.at(i-1)) || s.at(i-2) == '\\' || s.at(i-3) == '%'
}

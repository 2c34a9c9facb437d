package redact

import (
	"iter"
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/redact/internal/ascii"
	"github.com/agentgate/agentgate/policy/redact/internal/colour"
)

// The kinds of personal data.
const (
	Email = "email"
	Phone = "phone"
	SSN   = "ssn"
	Card  = "card"
	IBAN  = "iban"
	// Identity is the number of a passport, a licence or a taxpayer, known by its name.
	Identity = "identity"
)

// PersonalKinds lists every kind.
func PersonalKinds() []string { return []string{Email, Phone, SSN, Card, IBAN, Identity} }

// isNumberKind reports the kinds that are redacted.
func isNumberKind(kind string) bool {
	return kind == SSN || kind == Card || kind == IBAN || kind == Identity
}

// FindPersonal yields the kind of each piece of personal data in text: first of those
// that have become markers, and then of the others from left to right.
func FindPersonal(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for span := range PersonalSpans(text) {
			if !yield(span.Kind) {
				return
			}
		}
	}
}

// PersonalSpans is [FindPersonal] with the places. That of an e-mail address is its @.
func PersonalSpans(text string) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for m := range markersIn(text) {
			if isNumberKind(m.Kind) && !yield(m) {
				return
			}
		}
		for found := range pieces(text, 0, true) {
			if !yield(found) {
				return
			}
		}
	}
}

// PersonalIn yields the kinds of personal data in a JSON value of the given name. It
// finds the same in the value as in what [StoredJSON] makes of it.
func PersonalIn(name, raw string) iter.Seq[string] {
	hidden := jsonRedactor{numbers: true}.value(&member{label: name, value: gjson.Parse(raw)})
	return func(yield func(string) bool) {
		for text := range scalarsOf(hidden) {
			if ascii.All(text, ascii.IsDigit) {
				continue // an id or an amount, since it was not hidden
			}
			for kind := range FindPersonal(text) {
				if !yield(kind) {
					return
				}
			}
		}
	}
}

// NumberEndings lists the cards and accounts in valid JSON by their last four characters,
// which is what a receipt may show of them.
func NumberEndings(raw string) []string {
	const shown = 4
	var endings []string
	for text := range scalarsOf(SecretsInJSON(raw)) {
		text = WithoutColours(text)
		for found := range pieces(text, 0, false) {
			number := strings.ReplaceAll(text[found.Start:found.End], " ", "")
			if found.Kind == Card || found.Kind == IBAN {
				endings = append(endings, found.Kind+" ending in "+number[len(number)-shown:])
			}
		}
	}
	return endings
}

// scalarsOf yields the text of each value in JSON that is no object or list.
func scalarsOf(raw string) iter.Seq[string] {
	return func(yield func(string) bool) { yieldScalars(gjson.Parse(raw), 0, yield) }
}

func yieldScalars(v gjson.Result, depth int, yield func(string) bool) (more bool) {
	if v.Type != gjson.JSON || depth == maxDepth {
		return yield(v.String())
	}
	for inner := range v.Values() {
		if !yieldScalars(inner, depth+1, yield) {
			return false
		}
	}
	return true
}

// maxNumberBytes is more than any personal number takes.
const maxNumberBytes = 64

// hideNumbers replaces personal numbers with a marker.
func hideNumbers(text string) string {
	var spans []Span
	for done := 0; ; {
		at := nextLongNumber(text, done)
		if at < 0 {
			return withMarkers(text, spans)
		}
		start := done + strings.LastIndexByte(text[done:at], '\n') + 1
		line, _, _ := strings.Cut(text[at:], "\n")
		done = at + len(line) + 1
		for found := range pieces(text[:at+len(line)], start, false) {
			spans = append(spans, found)
		}
	}
}

// minDigitsInRow is how many digits any personal number has with only separators between them.
const minDigitsInRow = 6

// nextLongNumber returns a place within the next such row of digits, or -1. Two bytes in
// every six are enough to meet it, which spares most text a reading of every byte.
func nextLongNumber(text string, start int) int {
	inRow := func(c byte) bool { return ascii.IsDigit(c) || ascii.IsOneOf(c, " -.+") }
	for i := start; i+1 < len(text); i += minDigitsInRow {
		if !ascii.IsDigit(text[i]) && !ascii.IsDigit(text[i+1]) {
			continue
		}
		before := ascii.RunBack(text[max(start, i-2*minDigitsInRow):i+1], inRow)
		after := ascii.Run(text[i+1:min(len(text), i+2*minDigitsInRow)], inRow)
		digits := 0
		for _, c := range []byte(text[i+1-before : i+1+after]) {
			if ascii.IsDigit(c) {
				digits++
			}
		}
		if digits >= minDigitsInRow {
			return i + 1
		}
	}
	return -1
}

// hideNamedNumbers is hideNumbers for a value with a name. Where the value is just a
// number, the name may say that it is a person's, or that it is an id or an amount.
func hideNamedNumbers(name, text string) string {
	if len(text) < minDigitsInRow {
		return text
	}
	if kind := kindOfNamedNumber(name, text); kind != "" {
		return marker(kind)
	}
	if len(text) >= minCardBytes && ascii.All(text, ascii.IsDigit) && announcesOtherNumber(name) {
		return text
	}
	return hideNumbers(text)
}

// hideNumbersInStart clips text to n bytes once its numbers are hidden. It reads
// on past them, since a number must be whole, and a marker may be a third as long.
func hideNumbersInStart(text string, n int) string {
	return Clip(hideNumbers(Clip(text, 3*n+maxNumberBytes)), n)
}

// pieces yields what follows start. It passes over e-mail addresses and phone numbers unless
// withContacts is set. The span of an e-mail address is just its @.
func pieces(text string, start int, withContacts bool) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		shown := colour.Strip(text[start:])
		text := shown.Text
		for i := nextCandidate(text, 0); i < len(text); i = nextCandidate(text, i) {
			found := Span{Start: i, End: i + 1}
			switch {
			case text[i] == '@':
				if withContacts && isEmail(text, i) {
					found.Kind = Email
				}
			case i >= 2 && ascii.IsLetter(text[i-1]) && ascii.IsLetter(text[i-2]) && ibanAt(text, i-2) != "":
				found = Span{Start: i - 2, End: i - 2 + len(ibanAt(text, i-2)), Kind: IBAN}
			default:
				found = numberAt(text, i, withContacts)
			}
			i = found.End
			if found.Kind == "" {
				continue
			}
			from, to := shown.Original(found.Start, found.End)
			if !yield(Span{Start: start + from, End: start + to, Kind: found.Kind}) {
				return
			}
		}
	}
}

// nextCandidate returns where the next digit or @ stands, or the end of the text.
func nextCandidate(text string, i int) int {
	for i < len(text) && !ascii.IsDigit(text[i]) && text[i] != '@' {
		i++
	}
	return i
}

// pattern compiles on first use, which keeps the command's start-up short.
func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

// lineBefore is the end of the line that leads up to text[i].
func lineBefore(text string, i int) string {
	line := textBefore(text, i, 60)
	return line[strings.LastIndexByte(line, '\n')+1:]
}

// textBefore is up to n bytes before text[i]. It stops at the end of a marker, whose kind
// would read as a telling word when the text is redacted again.
func textBefore(text string, i, n int) string {
	start := max(0, i-n)
	from := max(0, start-maxKindBytes)
	for m := range markersIn(text[from:i]) {
		start = max(start, from+m.End)
	}
	return text[start:i]
}

// standsAlone reports whether what follows before starts a word of its own.
func standsAlone(before string) bool {
	if before == "" {
		return true
	}
	last := before[len(before)-1]
	return !ascii.IsAlnum(last) && !ascii.IsOneOf(last, "._-/") || strings.HasSuffix(before, `\n`)
}

package secret

import (
	"cmp"
	"strings"

	"github.com/agentgate/agentgate/policy/redact/internal/ascii"
)

// An alphabet is the digits, some letters, and some marks.
type alphabet struct {
	letters letters
	marks   string
}

type letters uint8

const (
	anyLetters letters = iota
	upperLetters
	hexLetters
)

var (
	alnum      = alphabet{}
	word       = alphabet{marks: "_"}
	base64     = alphabet{marks: "+/="}
	base64URL  = alphabet{marks: "-_"}
	base64Any  = alphabet{marks: "+/=-_"}
	dotted     = alphabet{marks: "-_."}
	tilde      = alphabet{marks: "-_.~"}
	colon      = alphabet{marks: ":"}
	urlPath    = alphabet{marks: "-_/@"}
	upperAlnum = alphabet{letters: upperLetters}
	upperDash  = alphabet{letters: upperLetters, marks: "-"}
	hex        = alphabet{letters: hexLetters}
	hexDash    = alphabet{letters: hexLetters, marks: "-"}
)

func (a alphabet) has(c byte) bool {
	switch {
	case !ascii.IsLetter(c):
		return ascii.IsDigit(c) || ascii.IsOneOf(c, a.marks)
	case a.letters == upperLetters:
		return ascii.IsUpper(c)
	case a.letters == hexLetters:
		return c|0x20 <= 'f'
	}
	return true
}

func (v *vendor) kindOfToken() string { return cmp.Or(v.kind, VendorToken) }

// vendorToken looks at what follows the prefix at text[start:bodyStart].
func (s *search) vendorToken(v *vendor, start, bodyStart int) {
	if start < s.tokensRead {
		return
	}
	length := ascii.Run(s.ahead(bodyStart, maxJudged), v.body.has)
	if length < v.min {
		return
	}
	end := bodyStart + ascii.Run(s.text[bodyStart:], v.body.has)
	if length == maxJudged {
		s.tokensRead = end
	}
	end = bodyStart + len(strings.TrimRight(s.text[bodyStart:end], "."))
	head := ""
	if v.before > 0 {
		head = s.text[s.runStart(start, maxJudged, v.body):start]
	}
	body := s.text[bodyStart:end]
	if len(head) < v.before || !v.fits(body) || ascii.IsAlnum(s.at(end)) || s.isInsideBlob(v, start, bodyStart) {
		return
	}
	if isMasked(head+body) || isMadeOfWords(head+body) {
		return
	}
	start -= len(head)
	if v.kind == webhook {
		start = bodyStart
	}
	s.tokensRead = end
	kind := v.kindOfToken()
	if isPaddedPlaceholder(body) {
		kind = Possible
	}
	s.add(start, end, kind)
}

// isPaddedPlaceholder reports words such as YourTokenHere, filled up to a token's length.
func isPaddedPlaceholder(body string) bool {
	words := strings.TrimRight(body, "0123456789xX")
	return isMadeOfWords(words) && (placeholderWords.hasAnyOf(words) || exampleWords.hasAnyOf(words))
}

func (v *vendor) fits(body string) bool {
	if len(body) < v.min || v.max > 0 && len(body) > v.max {
		return false
	}
	return v.dots == 0 || strings.Count(body, ".") >= v.dots && IsGenerated(body)
}

// isInsideBlob reports a prefix of mere letters that stands, by chance, within a
// long text in base64.
func (s *search) isInsideBlob(v *vendor, start, bodyStart int) bool {
	const blobBytes = 32
	before := s.behind(start, blobBytes)
	if v.before > 0 || len(before) < blobBytes || !ascii.All(s.text[start:bodyStart], base64.has) {
		return false
	}
	return ascii.All(before, base64.has) && !strings.Contains(before, "=") && IsGenerated(before)
}

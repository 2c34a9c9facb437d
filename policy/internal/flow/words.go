package flow

import (
	"iter"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

const (
	// maxWords is the longest run of words that is compared. A longer value is known by any such run.
	maxWords = 6
	// minLetters leaves out values that any text may hold by chance, such as 12 or "USD".
	minLetters = 4
	// minSecretLetters does so for the parts of a secret.
	minSecretLetters = 6
)

// A word is a run of letters and digits, or one character of a script without spaces.
type word struct{ start, end int }

func wordsOf(text string) []word {
	var words []word
	goesOn := false
	for at, r := range text {
		end := at + utf8.RuneLen(r)
		switch {
		case !isWordRune(r):
			goesOn = false
		case goesOn && !isUnspaced(r):
			words[len(words)-1].end = end
		default:
			words = append(words, word{start: at, end: end})
			goesOn = !isUnspaced(r)
		}
	}
	return words
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func isUnspaced(r rune) bool {
	return r > unicode.MaxASCII && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// A run yields parts of at least so many bytes of letters and digits.
type run struct {
	text       string
	minLetters int
	yield      func(Part) bool
}

// take yields the words as one part. Case and punctuation do not count.
func (r run) take(words []word) bool {
	var key strings.Builder
	for i, w := range words {
		if i > 0 {
			key.WriteByte(' ')
		}
		key.WriteString(r.text[w.start:w.end])
	}
	if key.Len()-(len(words)-1) < r.minLetters {
		return true
	}
	return r.yield(Part{Key: strings.ToLower(key.String()), Text: r.text[words[0].start:words[len(words)-1].end]})
}

// phrase yields all the words or, if they are many, each longest run of them.
func (r run) phrase() bool {
	words := wordsOf(r.text)
	length := min(len(words), maxWords)
	for i := 0; length > 0 && i+length <= len(words); i++ {
		if !r.take(words[i : i+length]) {
			return false
		}
	}
	return true
}

// windows yields each run of words that may be a phrase.
func (r run) windows() bool {
	words := wordsOf(r.text)
	for i := range words {
		for end := min(len(words), i+maxWords); end > i; end-- {
			if !r.take(words[i:end]) {
				return false
			}
		}
	}
	return true
}

// Phrases are the parts by which a value is found in a longer text: the value itself, the
// addresses and numbers in it, and the cells if it is a table.
func Phrases(leaf Leaf) iter.Seq[Part] {
	return func(yield func(Part) bool) {
		text := leaf.String()
		var values []string
		if !leaf.IsKey {
			values = append(values, Exact(leaf.Result).Key, text)
			values = append(values, cellsOf(text)...)
		}
		for part := range Identifiers(text) {
			if isDistinct(part) {
				values = append(values, part.Key, part.Text)
			}
		}
		for _, value := range values {
			if !(run{text: value, minLetters: minLetters, yield: yield}).phrase() {
				return
			}
		}
	}
}

// isDistinct reports an identifier that says something without the text around it. A
// year does not, nor does the host of a link.
func isDistinct(part Part) bool {
	if isHostOf(part) {
		return false
	}
	return len(part.Key) >= minSecretLetters && strings.ContainsAny(part.Key, "0123456789@/")
}

// cellsOf returns the cells of a table that has tabs or bars between them, or of lines that
// each have as many commas. The first row names the columns.
func cellsOf(text string) []string {
	header, rows, _ := strings.Cut(strings.TrimSpace(text), "\n")
	at := strings.IndexAny(header, "\t|,")
	if at < 0 {
		return nil
	}
	separator := header[at : at+1]
	var cells []string
	for row := range strings.Lines(rows) {
		if strings.Count(row, separator) >= strings.Count(header, separator) {
			cells = append(cells, strings.Split(row, separator)...)
		} else if separator == "," && strings.TrimSpace(row) != "" {
			return nil
		}
	}
	return cells
}

// Windows are all the parts of a text that may be among the [Phrases] of some value.
func Windows(text string) iter.Seq[Part] {
	return func(yield func(Part) bool) {
		for _, plain := range Decodings(text) {
			if !(run{text: plain, minLetters: minLetters, yield: yield}).windows() {
				return
			}
			// A number may be spelt with other spaces, commas and zeros than it had.
			for part := range Identifiers(plain) {
				asWritten := func(p Part) bool { return yield(Part{Key: p.Key, Text: part.Text}) }
				if part.Key != part.Text && !(run{text: part.Key, minLetters: minLetters, yield: asWritten}).phrase() {
					return
				}
			}
		}
	}
}

// SecretPhrases are the [Phrases] of a secret. One that has spaces, as a private key does, is
// known by its long lines.
func SecretPhrases(secret string) iter.Seq[Part] {
	const minLine = 16
	return func(yield func(Part) bool) {
		lines := strings.Fields(lineBreaks.Replace(secret))
		for _, line := range lines {
			isTelling := len(lines) == 1 || len(line) >= minLine && !strings.Contains(line, "-----")
			if isTelling && !(run{text: line, minLetters: minSecretLetters, yield: yield}).phrase() {
				return
			}
		}
	}
}

var shortOption = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-[A-Za-z](.{6,})`) })

// SecretWindows are the [Windows] that may be among [SecretPhrases], which are far fewer.
func SecretWindows(text string) iter.Seq[Part] {
	return func(yield func(Part) bool) {
		for _, plain := range Decodings(text) {
			for field := range strings.FieldsSeq(plain) {
				if glued := shortOption().FindStringSubmatch(field); glued != nil {
					field += " " + glued[1] // as in -pVALUE
				}
				if !(run{text: field, minLetters: minSecretLetters, yield: yield}).windows() {
					return
				}
			}
		}
	}
}

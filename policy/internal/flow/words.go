package flow

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agentgate/agentgate/policy/redact"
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
type word struct {
	start, end       int // in the text
	keyStart, keyEnd int
}

// words are those of a text. Case and punctuation do not count in their keys.
type words struct {
	text string
	keys string // with a space between each two
	list []word
}

func wordsOf(text string) words {
	var list []word
	keys := make([]byte, 0, len(text))
	goesOn := false
	for at, r := range text {
		if !isWordRune(r) {
			goesOn = false
			continue
		}
		if !goesOn || isUnspaced(r) {
			keys = append(keys, ' ')
			list = append(list, word{start: at, keyStart: len(keys)})
		}
		goesOn = !isUnspaced(r)
		keys = utf8.AppendRune(keys, unicode.ToLower(r))
		list[len(list)-1].end = at + utf8.RuneLen(r)
		list[len(list)-1].keyEnd = len(keys)
	}
	return words{text: text, keys: string(keys), list: list}
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func isUnspaced(r rune) bool {
	return r > unicode.MaxASCII &&
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Hangul)
}

// take yields so many words as one part, if they have enough bytes of letters and digits.
func (w words) take(first, count, minBytes int, yield func(Part) bool) bool {
	from, to := w.list[first], w.list[first+count-1]
	if spaces := count - 1; to.keyEnd-from.keyStart-spaces < minBytes {
		return true
	}
	return yield(Part{Key: w.keys[from.keyStart:to.keyEnd], Text: w.text[from.start:to.end]})
}

// phrase yields all the words or, if they are many, each longest run of them.
func (w words) phrase(minBytes int, yield func(Part) bool) bool {
	count := min(len(w.list), maxWords)
	for first := 0; count > 0 && first+count <= len(w.list); first++ {
		if !w.take(first, count, minBytes, yield) {
			return false
		}
	}
	return true
}

// windows yields each run of words that may be a phrase.
func (w words) windows(minBytes int, yield func(Part) bool) bool {
	for first := range w.list {
		for count := min(len(w.list)-first, maxWords); count > 0; count-- {
			if !w.take(first, count, minBytes, yield) {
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
		text := redact.WithoutColours(leaf.String())
		var values []string
		if !leaf.IsKey {
			values = append(values, Exact(leaf.Result).Key, text, asShown(text))
			values = append(values, cellsOf(text)...)
		}
		for part := range Identifiers(text) {
			if isDistinct(part) {
				values = append(values, part.Key, part.Text)
			}
		}
		for _, value := range slices.Compact(values) {
			if !wordsOf(value).phrase(minLetters, yield) {
				return
			}
			if !shortPhrase(strings.TrimSpace(value), yield) {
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
			if !wordsOf(plain).windows(minLetters, yield) || !shortWindows(plain, yield) {
				return
			}
			// A number may be spelt with other spaces, commas and zeros than it had.
			for part := range Identifiers(plain) {
				asWritten := func(p Part) bool { return yield(Part{Key: p.Key, Text: part.Text}) }
				if part.Key != part.Text && !wordsOf(part.Key).phrase(minLetters, asWritten) {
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
			if isTelling && !wordsOf(line).phrase(minSecretLetters, yield) {
				return
			}
		}
	}
}

// SecretWindows are the [Windows] that may be among [SecretPhrases], which are far fewer.
func SecretWindows(text string) iter.Seq[Part] {
	return func(yield func(Part) bool) {
		for _, plain := range Decodings(text) {
			for field := range strings.FieldsSeq(plain) {
				if len(field) < minSecretLetters {
					continue
				}
				if field[0] == '-' && isWordRune(rune(field[1])) {
					field += " " + field[len("-p"):] // as in -pVALUE
				}
				if !wordsOf(field).windows(minSecretLetters, yield) {
					return
				}
			}
		}
	}
}

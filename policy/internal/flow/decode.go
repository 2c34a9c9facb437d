package flow

import (
	"encoding/base64"
	"encoding/hex"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxLayers is how many encodings within each other are undone.
const maxLayers = 2

// Decodings returns the text, and what it says once its plain encodings are undone: percent
// signs, backslashes, HTML, colour codes, invisible and compatible characters, base64 and hex.
func Decodings(text string) []string {
	all := slices.Compact([]string{text, asShown(text)})
	layer := all
	for range maxLayers {
		first := len(all)
		for _, encoded := range layer {
			if plain := unescape(encoded); plain != encoded {
				all = append(all, plain)
			}
			if plain := decodeRuns(encoded); plain != "" {
				all = append(all, plain)
			}
		}
		layer = all[first:]
	}
	return all
}

var (
	lineBreaks = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\/`, "/")
	escapes    = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`%[0-9A-Fa-f]{2}|\\x[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}`)
	})
)

// unescape leaves alone what is no escape, such as the sign in "100%".
func unescape(text string) string {
	if strings.ContainsAny(text, `%\`) {
		text = lineBreaks.Replace(escapes().ReplaceAllStringFunc(text, func(escape string) string {
			if escape[0] == '%' {
				plain, _ := url.PathUnescape(escape) // the pattern has checked it
				return plain
			}
			plain, _ := strconv.Unquote(`"` + escape + `"`) // half a surrogate pair is dropped
			return plain
		}))
	}
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, norm.NFKC.String(html.UnescapeString(text)))
}

const (
	// minEncoded is the length of four bytes in hex, and of six in base64.
	minEncoded = 8
	// minPadded is the length of four bytes in base64.
	minPadded = 6
	// minWrapped is the shortest line at which programs wrap what they encode.
	minWrapped = 60
	// maxPrefixes is how many parts of a path or a name may stand before an encoded value.
	maxPrefixes = 8
)

// decodeRuns returns what the runs of base64 and hex in a text say, one on each line.
func decodeRuns(text string) string {
	var plain strings.Builder
	isEnd := func(r rune) bool {
		return r > unicode.MaxASCII || !isWordRune(r) && !strings.ContainsRune("+/-_\r\n", r)
	}
	for block := range strings.FieldsFuncSeq(text, isEnd) {
		var wrapped strings.Builder
		for line := range strings.FieldsSeq(block) {
			wrapped.WriteString(line)
			if len(line) < minWrapped {
				decodeRun(&plain, wrapped.String())
				wrapped.Reset()
			}
		}
		decodeRun(&plain, wrapped.String())
	}
	// Its padding shows that a shorter run is base64.
	for before := range strings.SplitAfterSeq(text, "=") {
		before, isPadded := strings.CutSuffix(before, "=")
		run := before[len(strings.TrimRightFunc(before, isWordRune)):]
		if isPadded && minPadded <= len(run) && len(run) < minEncoded {
			decodeText(&plain, run)
		}
	}
	return plain.String()
}

// decodeRun also tries what follows each separator, and what stands between two.
func decodeRun(out *strings.Builder, run string) {
	for range maxPrefixes {
		end := strings.IndexAny(run, "+/-_")
		if decodeTo(out, run) || end < 0 {
			return
		}
		decodeTo(out, run[:end])
		run = run[end+1:]
	}
}

var urlAlphabet = strings.NewReplacer("-", "+", "_", "/")

// decodeTo reports whether the run decodes to text.
func decodeTo(out *strings.Builder, run string) bool {
	return len(run) >= minEncoded && decodeText(out, run)
}

func decodeText(out *strings.Builder, run string) bool {
	decoded, err := hex.DecodeString(run)
	if err != nil {
		decoded, err = base64.RawStdEncoding.DecodeString(urlAlphabet.Replace(run))
	}
	isNoise := func(r rune) bool { return !unicode.IsGraphic(r) && !unicode.IsSpace(r) }
	if err != nil || !utf8.Valid(decoded) || strings.ContainsFunc(string(decoded), isNoise) {
		return false
	}
	out.Write(decoded)
	out.WriteByte('\n')
	return true
}

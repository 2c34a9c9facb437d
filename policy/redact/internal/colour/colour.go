// Package colour takes a terminal's colour codes out of a text, so that a search sees
// what a person would. A code may stand within a word, as around what grep matched.
package colour

import (
	"regexp"
	"sort"
	"strings"
	"sync"
)

var code = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`) })

// A Shown is a text without its codes.
type Shown struct {
	Text  string
	codes []dropped
}

// A dropped code stood before Text[at]. Total is its length and that of all earlier ones.
type dropped struct{ at, total int }

// Strip takes the codes out.
func Strip(text string) Shown {
	if strings.IndexByte(text, '\x1b') < 0 {
		return Shown{Text: text}
	}
	var plain strings.Builder
	var codes []dropped
	done := 0
	for _, found := range code().FindAllStringIndex(text, -1) {
		plain.WriteString(text[done:found[0]])
		done = found[1]
		codes = append(codes, dropped{at: plain.Len(), total: done - plain.Len()})
	}
	plain.WriteString(text[done:])
	return Shown{Text: plain.String(), codes: codes}
}

// HadCodes reports whether the text differs from the original.
func (s *Shown) HadCodes() bool { return s.codes != nil }

// Original returns where Text[start:end], which is not empty, stood in the original.
func (s *Shown) Original(start, end int) (int, int) {
	return start + s.droppedBefore(start), end + s.droppedBefore(end-1)
}

func (s *Shown) droppedBefore(at int) int {
	n := sort.Search(len(s.codes), func(i int) bool { return s.codes[i].at > at })
	if n == 0 {
		return 0
	}
	return s.codes[n-1].total
}

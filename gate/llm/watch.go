package llm

import (
	"regexp"
	"sync"
	"unicode/utf8"
)

// contextBytes is how much of the text that has left is looked at again with what follows it.
const contextBytes = 256

// plainOpening is an answer's first token if that need not wait for the second. Of a
// secret, it can be no more than the prefix that all of its kind have.
var plainOpening = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\W{0,4}(?:[A-Za-z][a-z]{0,8}|OK)?(?:'[a-z]{0,2})?[!,.:]?$`)
})

// A textWatch lets streamed text go word by word, as long as the rules have nothing against it.
// A secret has no spaces, so none of it leaves before all of it has been seen.
type textWatch struct {
	wouldStop func(text string) bool
	// text is the context, and then the text of the held events.
	text []byte
	held []heldEvent
	// wordStart is where the text's last word begins, which may still grow.
	wordStart            int
	hasBegun, hasStopped bool
}

type heldEvent struct {
	size    int
	textEnd int
}

// take is given the next event's text and size. It returns how many more bytes of the stream may go.
func (w *textWatch) take(text string, size int) (cleared int) {
	if w.hasStopped {
		return 0
	}
	seenUpTo := w.wordStart
	for i := range len(text) {
		w.text = append(w.text, text[i])
		if endsWord(w.text) {
			w.wordStart = len(w.text)
		}
	}
	w.held = append(w.held, heldEvent{size: size, textEnd: len(w.text)})
	if !w.hasBegun && text != "" {
		w.hasBegun = true
		if plainOpening().MatchString(text) {
			w.wordStart = len(w.text)
		}
	}
	if w.wordStart > seenUpTo {
		w.hasStopped = w.wouldStop(string(w.text))
	}
	if w.hasStopped {
		return 0
	}

	clearedText := 0
	for len(w.held) > 0 && w.held[0].textEnd <= w.wordStart {
		cleared += w.held[0].size
		clearedText = w.held[0].textEnd
		w.held = w.held[1:]
	}
	w.forget(max(0, clearedText-contextBytes))
	return cleared
}

// endsWord reports whether nothing that is secret or personal can run on past the text's last byte.
func endsWord(text []byte) bool {
	last := text[len(text)-1]
	switch {
	case last >= utf8.RuneSelf: // some scripts have no spaces
		return true
	case last != ' ' && last != '\n' && last != '\t':
		return false
	case len(text) == 1:
		return true
	}
	before := text[len(text)-2]
	isInNumber := last == ' ' && '0' <= before && before <= '9' // as a card's is
	return !isInNumber
}

func (w *textWatch) forget(n int) {
	w.text = w.text[n:]
	w.wordStart -= n
	for i := range w.held {
		w.held[i].textEnd -= n
	}
}

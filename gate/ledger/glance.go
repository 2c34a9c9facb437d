package ledger

import (
	"bytes"

	"github.com/agentgate/agentgate/gate/internal/timestamp"
	"github.com/agentgate/agentgate/policy/event"
)

// Glance reads only the kind, session and time of a ledger's line, at a fraction of the cost
// of [DecodeLine]. It fails unless the line has them where [Encode] puts them, and bears on
// no other session.
func Glance(line []byte, e *event.Event) (ok bool) {
	// Up to the first inner object, every key is the line's own.
	head, rest, _ := bytes.Cut(bytes.TrimPrefix(line, []byte("{")), []byte("{"))
	if bytes.Contains(rest, []byte(`same_as"`)) || bytes.Contains(line, []byte(`hints"`)) {
		return false
	}
	kind := event.ToolCall
	if len(textAfter(head, `,"tool":"`)) == 0 {
		kind = event.Kind(textAfter(head, `,"kind":"`))
		if kind == event.ToolCall || kind.IsReserved() {
			return false
		}
	}
	session := textAfter(head, `,"session":"`)
	at, isTime := timestamp.ISO(string(textAfter(head, `,"occurred_at":"`)))
	if len(session) == 0 || !isTime || at.IsZero() {
		return false
	}
	e.Kind = kind
	e.Session = string(session)
	e.Time = at
	return true
}

// textAfter returns nothing for a text that has escapes.
func textAfter(head []byte, key string) []byte {
	// The search is far quicker from the key's first letter than from the punctuation before it.
	const punctuation = len(`,"`)
	start := bytes.Index(head, []byte(key[punctuation:]))
	if start < punctuation || string(head[start-punctuation:start]) != key[:punctuation] {
		return nil
	}
	text, _, _ := bytes.Cut(head[start-punctuation+len(key):], []byte(`"`))
	if bytes.IndexByte(text, '\\') >= 0 {
		return nil
	}
	return text
}

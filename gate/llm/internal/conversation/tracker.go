// Package conversation finds what is new in a request that replays its whole history.
//
// Start with [Tracker.Begin], which finds the request's conversation. [Turn.Screen] yields each
// prompt, call and result once, and [Turn.Issue] notes the answer, so that it is known when it
// comes back. A message that was seen before is hashed, and not decoded again.
//
// All is in memory, and bounded. What was forgotten is new again: it is never let through unseen.
package conversation

import (
	"cmp"
	"hash/maphash"
	"slices"
	"sync"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/llm/internal/wire"
	"github.com/agentgate/agentgate/policy/event"
)

const (
	maxOutlines = 50_000
	maxAnchors  = 5_000
	// minUniqueID is longer than ids such as "call_0", which some servers give in every conversation.
	minUniqueID = 16
)

// IsUnique reports whether no other conversation will have a call with this id.
func IsUnique(id string) bool { return len(id) >= minUniqueID }

// A digest stands for text. Its seed is random, so nobody can choose two texts with one digest.
type digest uint64

// A Tracker knows the recent conversations. It is safe for concurrent use.
type Tracker struct {
	seed maphash.Seed

	mutex sync.Mutex
	// outlines have the marks of each message, by the digest of its bytes.
	outlines recent[[]mark]
	// anchors lead from what only one conversation has, such as a call's id, to that conversation.
	anchors recent[*conversation]
}

// A mark stands for one part of a message.
type mark struct {
	kind     event.Kind
	isSystem bool
	// content leaves out the id of a call, and id is zero unless that is unique.
	content, id digest
	// key is equal for the same part, wherever a client has moved its cache_control.
	key digest
}

// NewTracker returns a tracker that knows no conversation.
func NewTracker() *Tracker {
	return &Tracker{
		seed:     maphash.MakeSeed(),
		outlines: recent[[]mark]{limit: maxOutlines},
		anchors:  recent[*conversation]{limit: maxAnchors},
	}
}

func (t *Tracker) digest(texts ...string) (sum digest) {
	for _, text := range texts {
		sum = t.combine(sum, digest(maphash.String(t.seed, text)))
	}
	return sum
}

func (t *Tracker) combine(a, b digest) digest {
	return digest(maphash.Comparable(t.seed, [2]digest{a, b}))
}

func (t *Tracker) markOf(p *wire.Part) mark {
	m := mark{kind: p.Kind, isSystem: p.IsSystem}
	if p.Kind != event.ToolCall {
		m.content = t.digest(string(p.Kind), p.ID, p.Args.JSON, p.Result.Args, p.Result.Output)
		m.key = m.content
		return m
	}
	m.content = t.digest(p.Tool, string(event.Canonical(p.Args.JSON)))
	if IsUnique(p.ID) {
		m.id = t.digest("call", p.ID)
	}
	m.key = t.combine(m.content, m.id)
	return m
}

// Begin finds the conversation of a request. session is its name, if the client gave one.
// A new conversation is named by sessionAfter, which gets the last call in its history, if any.
func (t *Tracker) Begin(r *wire.Request, session string, sessionAfter func(last *wire.Part) string) *Turn {
	turn := &Turn{tracker: t, request: r, messages: make([]outline, len(r.Messages))}
	for i := range r.Messages {
		turn.messages[i] = t.outlineOf(&r.Messages[i])
	}
	sought, own := turn.anchors(session)

	t.mutex.Lock()
	defer t.mutex.Unlock()
	if unanswered, _ := t.anchors.get(turn.whole); unanswered != nil {
		t.anchors.put(turn.whole, nil) // the next request like it begins another conversation
		turn.conversation = unanswered
		return turn
	}
	for _, anchor := range sought {
		if known, isKnown := t.anchors.get(anchor); isKnown {
			turn.conversation = known
			return turn
		}
	}
	turn.conversation = &conversation{
		id: cmp.Or(session, guard.NewID()), session: sessionAfter(turn.lastCall()), seen: map[digest]*guard.Refusal{},
	}
	for _, anchor := range own {
		t.anchors.put(anchor, turn.conversation)
	}
	return turn
}

func (turn *Turn) lastCall() *wire.Part {
	for i, message := range slices.Backward(turn.messages) {
		for j, m := range slices.Backward(message.marks) {
			if m.kind == event.ToolCall {
				return turn.part(i, j)
			}
		}
	}
	return nil
}

// part decodes its message, if that has not been done.
func (turn *Turn) part(message, index int) *wire.Part {
	m := &turn.messages[message]
	if m.parts == nil {
		m.parts = turn.request.Messages[message].Parts()
	}
	return &m.parts[index]
}

// An outline is a message, which is decoded only if something in it is new.
type outline struct {
	marks []mark
	parts []wire.Part
}

func (t *Tracker) outlineOf(m *wire.Message) outline {
	raw := t.digest(m.Raw())
	if m.IsSystem() {
		raw = t.combine(raw, raw)
	}
	t.mutex.Lock()
	marks, isKnown := t.outlines.get(raw)
	t.mutex.Unlock()
	if isKnown {
		return outline{marks: marks}
	}

	parts := m.Parts()
	for i := range parts {
		marks = append(marks, t.markOf(&parts[i]))
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.outlines.put(raw, marks)
	return outline{marks: marks, parts: parts}
}

// anchors lists those that may lead to the turn's conversation, the surest first, and those
// that a new conversation takes, so that a request which is sent again finds it.
func (turn *Turn) anchors(session string) (sought, own []digest) {
	t := turn.tracker
	var byID, byContent []digest
	turn.whole = t.digest("whole", session, turn.request.Conversation, turn.request.Previous)
	for _, message := range turn.messages {
		for _, m := range message.marks {
			turn.whole = t.combine(turn.whole, m.key)
			isModels := m.kind == event.ToolCall || m.kind == event.Response
			if isModels {
				byContent = append(byContent, t.combine(turn.opening, m.content))
			} else if len(byContent) == 0 && !m.isSystem {
				turn.opening = t.combine(turn.opening, m.content)
			}
			if m.id != 0 {
				byID = append(byID, m.id)
			}
		}
	}
	switch r := turn.request; {
	case session != "":
		own = []digest{t.digest("session", session)}
		turn.isNamed = true
		return own, own
	case r.Conversation != "":
		own = []digest{t.digest("conversation", r.Conversation)}
		return own, own
	case r.Previous != "":
		own = []digest{t.digest("response", r.Previous)}
		return own, own
	}
	slices.Reverse(byID)
	slices.Reverse(byContent)
	sought = slices.Concat(byID, byContent)
	if turn.request.Format == wire.Gemini && len(byContent) > 0 {
		sought = append(sought, turn.opening) // its SDK replays an answer in the pieces in which it came
	}
	return sought, byID[:min(1, len(byID))]
}

// A recent is a map that keeps at least its limit of the last used entries, and at most twice as many.
type recent[V any] struct {
	limit      int
	young, old map[digest]V
}

func (r *recent[V]) get(key digest) (V, bool) {
	value, isKnown := r.young[key]
	if isKnown {
		return value, true
	}
	value, isKnown = r.old[key]
	if isKnown {
		r.put(key, value)
	}
	return value, isKnown
}

func (r *recent[V]) put(key digest, value V) {
	if r.young == nil || len(r.young) >= r.limit {
		r.old = r.young
		r.young = map[digest]V{}
	}
	r.young[key] = value
}

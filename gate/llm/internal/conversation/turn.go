package conversation

import (
	"slices"
	"strings"
	"sync"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/llm/internal/wire"
	"github.com/agentgate/agentgate/policy/event"
)

const (
	maxSeen      = 100_000
	maxOpenCalls = 1000
	// maxSaid is enough for the subagents that share a session.
	maxSaid = 16
)

type conversation struct {
	id, session string

	mutex sync.Mutex
	// seen has each part that is settled, with its refusal if it has one.
	seen map[digest]*guard.Refusal
	// open are the calls without a result, oldest first.
	open []*openCall
	// said are the texts of the last answers.
	said    []string
	answers int
}

type openCall struct {
	Call
	// content and args are as the model wrote them.
	content digest
	args    string
	// wireID is the id that its result will have. A client makes one up if the model gave none.
	wireID     string
	isReplayed bool
}

// A Call is one as the ledger knows it.
type Call struct {
	ID, Tool string
	// IsScript means that a result says nothing of how this call ended.
	IsScript bool
	// HasResult means that the ledger has its result already.
	HasResult bool
}

// A Turn is one request and its answer.
type Turn struct {
	tracker      *Tracker
	conversation *conversation
	request      *wire.Request
	messages     []outline
	// opening stands for all that the user said before the model's first word.
	opening digest
	// whole stands for all of the request's text.
	whole               digest
	isNamed, isAnswered bool
}

// End lets a request that got no answer find its conversation when it is sent again. turn may be nil.
func (turn *Turn) End() {
	if turn == nil || turn.isNamed || turn.isAnswered {
		return
	}
	turn.tracker.mutex.Lock()
	defer turn.tracker.mutex.Unlock()
	turn.tracker.anchors.put(turn.whole, turn.conversation)
}

// Release lets go of the request's text, which would otherwise stay for as long as its answer streams.
// The turn cannot be screened after that.
func (turn *Turn) Release() {
	turn.request = &wire.Request{Endpoint: wire.Endpoint{Format: turn.request.Format}}
	turn.messages = nil
}

// Session is the name of the turn's conversation.
func (turn *Turn) Session() string { return turn.conversation.session }

// Conversation is a name that the turn's conversation has to itself, even where unnamed ones share a session.
func (turn *Turn) Conversation() string { return turn.conversation.id }

// A Judge records the new parts of a request, and says whether they may leave.
type Judge interface {
	// Text takes a prompt, a result with its call if that is known, or a response that came another way.
	// A refusal that is retryable is asked for again by the next request.
	Text(p *wire.Part, call Call) *guard.Refusal
	// PastCall takes a call that came another way.
	PastCall(p *wire.Part) (Call, *guard.Refusal)
	// ChangedCall takes a call whose arguments are no longer those that the model wrote.
	ChangedCall(p *wire.Part, written string) *guard.Refusal
}

// Screen gives the judge the request's new parts in order. It stops at the first part that is
// refused, now or earlier, and says which message has it.
func (turn *Turn) Screen(judge Judge) (place string, refusal *guard.Refusal) {
	c := turn.conversation
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if len(c.seen) > maxSeen {
		clear(c.seen)
	}
	// The user may say "yes" twice, so a part is known by how often it has stood in the history.
	occurrences := map[digest]digest{}
	var start digest
	if turn.request.Previous != "" || turn.request.Conversation != "" {
		start = digest(c.answers) << 32 // the history is not replayed
	}
	for i, message := range turn.messages {
		for j, m := range message.marks {
			key := m.key
			if !m.isSystem {
				occurrences[key]++
				key = turn.tracker.combine(key, start+occurrences[key])
			}
			refusal, isSettled := c.seen[key]
			if !isSettled {
				refusal = c.take(judge, turn.part(i, j), m)
			}
			if refusal == nil || isFinal(refusal) {
				c.seen[key] = refusal
			}
			if refusal != nil {
				return turn.request.Messages[i].Place(), refusal
			}
		}
	}
	return "", nil
}

func isFinal(refusal *guard.Refusal) bool { return refusal.Code == guard.CodeDenied }

func (c *conversation) take(judge Judge, p *wire.Part, m mark) *guard.Refusal {
	switch p.Kind {
	case event.ToolCall:
		return c.takeCall(judge, p, m)
	case event.Result:
		return c.takeResult(judge, p)
	case event.Response:
		text := strings.TrimSpace(p.Args.Text())
		if slices.ContainsFunc(c.said, func(said string) bool { return strings.Contains(said, text) }) {
			return nil
		}
	}
	return judge.Text(p, Call{})
}

// takeCall allows for clients that change a call's arguments, or its id.
func (c *conversation) takeCall(judge Judge, p *wire.Part, m mark) *guard.Refusal {
	i := c.find(
		func(call *openCall) bool { return !call.isReplayed && p.ID != "" && call.wireID == p.ID },
		func(call *openCall) bool { return !call.isReplayed && call.content == m.content },
		func(call *openCall) bool {
			return !call.isReplayed && call.Tool == p.Tool && strings.HasSuffix(p.ID, call.wireID)
		})
	if i < 0 {
		call, refusal := judge.PastCall(p)
		if refusal == nil {
			c.begin(&openCall{Call: call, wireID: p.ID, isReplayed: true})
		}
		return refusal
	}
	if c.open[i].content != m.content {
		if refusal := judge.ChangedCall(p, c.open[i].args); refusal != nil {
			return refusal
		}
	}
	c.open[i].wireID = strings.Clone(p.ID)
	c.open[i].isReplayed = true
	return nil
}

func (c *conversation) takeResult(judge Judge, p *wire.Part) *guard.Refusal {
	i := c.find(
		func(call *openCall) bool { return p.ID != "" && call.wireID == p.ID },
		func(call *openCall) bool { return (p.ID == "" || call.wireID == "") && call.Tool == p.Tool })
	if i < 0 {
		return judge.Text(p, Call{ID: p.ID, Tool: p.Tool})
	}
	refusal := judge.Text(p, c.open[i].Call)
	if refusal == nil || isFinal(refusal) {
		c.open = slices.Delete(c.open, i, i+1)
	}
	return refusal
}

// find returns the oldest open call that passes the first test which any passes.
func (c *conversation) find(tests ...func(*openCall) bool) int {
	for _, test := range tests {
		if i := slices.IndexFunc(c.open, test); i >= 0 {
			return i
		}
	}
	return -1
}

func (c *conversation) begin(call *openCall) {
	// Or they would keep a whole request in memory.
	call.ID = strings.Clone(call.ID)
	call.Tool = strings.Clone(call.Tool)
	call.args = strings.Clone(call.args)
	call.wireID = strings.Clone(call.wireID)
	c.open = appendWithin(c.open, call, maxOpenCalls)
}

// Issue notes an answer that goes to the client. calls has the ledger's for each of its parts that is one.
func (turn *Turn) Issue(answer *wire.Answer, calls map[int]Call) {
	t := turn.tracker
	c := turn.conversation
	anchors := []digest{t.digest("response", answer.ID)}
	if turn.request.Format != wire.Responses {
		anchors[0] = turn.opening
	}
	var said strings.Builder
	turn.isAnswered = true

	c.mutex.Lock()
	for i := range answer.Parts {
		p := &answer.Parts[i]
		m := t.markOf(p)
		anchors = append(anchors, t.combine(turn.opening, m.content))
		if m.id != 0 {
			anchors = append(anchors, m.id)
		}
		switch p.Kind {
		case event.ToolCall:
			c.begin(&openCall{Call: calls[i], content: m.content, args: p.Args.JSON, wireID: p.ID})
		case event.Result: // of a hosted call, which has been recorded with it
			c.seen[t.combine(m.key, 1)] = nil
		default:
			said.WriteString(p.Args.Text())
		}
	}
	if said.Len() > 0 {
		c.said = appendWithin(c.said, said.String(), maxSaid)
	}
	c.answers++
	c.mutex.Unlock()

	if turn.isNamed {
		return
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, anchor := range anchors {
		t.anchors.put(anchor, c)
	}
}

// appendWithin drops the oldest element of a full list.
func appendWithin[T any](list []T, element T, limit int) []T {
	if len(list) >= limit {
		list = slices.Delete(list, 0, 1)
	}
	return append(list, element)
}

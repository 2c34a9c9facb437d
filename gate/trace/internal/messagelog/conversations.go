package messagelog

import (
	"cmp"
	"strconv"

	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/identity"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
	"github.com/agentgate/agentgate/policy/event"
)

// conversations takes each message of a chat log once, however often later
// requests repeat it.
type conversations struct {
	events *join.File
	log    *join.Log
	// bare has all messages at the top of the file, and current those of one record.
	bare, current conversation
	// ended has the number of each conversation so far, by its history.
	ended map[identity.Key]int
	// results has each result so far, with the history before it.
	results identity.Set
	// asked has the prompt before the first of each call with a random id. Later
	// requests may word it anew.
	asked map[identity.Key]uint64
	text  textCalls
	// hasCall is whether a call came since the last conversation ended.
	hasCall bool
	// cwd is the working folder, if the agent is known to name it.
	cwd string
}

type conversation struct {
	number int
	// history stands for everything said so far.
	history identity.Key
	// asked is the hash of the latest prompt.
	asked uint64
	// pending wait until it is known how many of them an earlier record had.
	pending []turn
	// uses counts each call with a random id.
	uses map[identity.Key]int
	// made are its calls so far.
	made      []madeCall
	approvals message.Approvals
	// finished has each call of the AI SDK that came with its own result.
	finished identity.Set
}

type turn struct {
	join.Mention
	history identity.Key // up to and with this
	// isNewResult marks a result that no earlier record had at this point.
	isNewResult bool
	// decision is not nil if the turn is only that, about the call with the mention's id.
	decision *message.Verdict
}

func newConversations(f format.File) *conversations {
	return &conversations{
		events:  f.Events(),
		log:     format.StartLog(f, join.LogStyle{Advice: "log the model's messages whole"}),
		current: conversation{number: 1},
		ended:   map[identity.Key]int{},
		results: identity.Set{},
		asked:   map[identity.Key]uint64{},
	}
}

func (c *conversations) take(d *chatRecord) {
	c.text.complete(d)
	c.hasCall = c.hasCall || format.HasCall(d.Mentions) || len(d.beside) > 0
	if d.actsInText && !c.hasCall {
		d.Fail("mini-swe-agent wrote its commands as text, in a way that is not understood",
			"run it with tool calls, or convert the run to ATIF")
	}
	d.Report()
	talk := &c.current
	if d.bare {
		talk = &c.bare
	}
	start := 0
	for _, step := range d.approvals {
		end := min(step.after, len(d.Mentions))
		c.takeMentions(d, talk, d.Mentions[start:end])
		c.takeApproval(d, talk, step.ApprovalStep)
		start = end
	}
	c.takeMentions(d, talk, d.Mentions[start:])
	c.takeMentions(d, talk, unsummarised(d.beside, talk.made))
	if d.ends {
		c.end()
	}
}

func (c *conversations) takeApproval(d *chatRecord, talk *conversation, step message.ApprovalStep) {
	id, verdict := talk.approvals.Take(step)
	switch {
	case id == "":
	case d.bare || len(c.ended) == 0:
		c.log.Decide(keyOf(talk.number, id), verdict)
	default:
		about := join.Mention{Event: event.Event{ID: id}}
		talk.pending = append(talk.pending, turn{Mention: about, decision: &verdict})
	}
}

// keyOf names a call in the log. Each conversation may have its own call_1.
func keyOf(conversation int, id string) string {
	if identity.IsRandom(id) {
		return id
	}
	return strconv.Itoa(conversation) + " " + id
}

// repeatsFinished reports whether the first two mentions are a call and its result that an earlier message had.
func (talk *conversation) repeatsFinished(mentions []join.Mention) bool {
	if len(mentions) < 2 {
		return false
	}
	call, result := &mentions[0], &mentions[1]
	if !call.MayRepeat || result.Role != join.Answered || result.ID != call.ID || identity.IsCounted(call.ID) {
		return false
	}
	if talk.finished == nil {
		talk.finished = identity.Set{}
	}
	key := identity.OfArgs(call.Args).With(call.ID).With(call.Tool).With(result.Result.Args)
	return call.ID != "" && !identity.IsPosition(call.ID) && !talk.finished.Add(key)
}

func (c *conversations) takeMentions(d *chatRecord, talk *conversation, mentions []join.Mention) {
	for i := 0; i < len(mentions); i++ {
		if talk.repeatsFinished(mentions[i:]) {
			i++
			continue
		}
		m := &mentions[i]
		if m.IsRequest() && !d.bare {
			talk.made = append(talk.made, madeCallOf(m))
		}
		talk.identify(m, d.reusesIDs)
		isNewResult := m.Role == join.Answered && c.results.Add(talk.history.WithNumber(m.Returned))
		c.dropUnwanted(m)
		if d.bare || len(c.ended) == 0 { // it cannot be a repeat of an earlier record
			c.add(talk.number, m)
		} else {
			talk.pending = append(talk.pending, turn{Mention: *m, history: talk.history, isNewResult: isNewResult})
		}
	}
}

// dropUnwanted lets go of the text that was only read to tell conversations apart.
func (c *conversations) dropUnwanted(m *join.Mention) {
	if m.Kind != event.ToolCall && !c.events.Wants(m.Kind) {
		m.Args = event.Args{}
	}
	if !c.events.Wants(event.Result) {
		m.Result = message.Result{}
	}
}

// identify adds a mention to the history, and gives it an identity if it can have one.
func (talk *conversation) identify(m *join.Mention, reusesIDs bool) {
	said := identity.OfArgs(m.Args).With(m.ID).With(m.Tool).With(string(m.Kind)).With(m.Session)
	talk.history = talk.history.WithKey(said)
	switch {
	case m.Kind == event.Prompt:
		m.Identity = talk.history
		talk.asked = said[0]
	case m.Kind != event.ToolCall:
		m.Identity = talk.history
	case m.Role == join.Answered && !m.Result.IsZero():
		m.Returned = identity.Hash(m.Result.Args)
	case m.IsRequest() && identity.IsRandom(m.ID) && !reusesIDs:
		if talk.uses == nil {
			talk.uses = map[identity.Key]int{}
		}
		talk.uses[said]++
		m.Identity = said.WithNumber(uint64(talk.uses[said]))
		m.Asked = talk.asked
	}
}

// end takes in the current conversation, less the start that an earlier record had.
func (c *conversations) end() {
	talk := c.current
	start := 0
	for i := range len(talk.pending) - 1 {
		t := &talk.pending[i]
		if number, ok := c.ended[t.history]; ok && !t.isNewResult && t.decision == nil {
			talk.number = number
			start = i + 1
		}
	}
	for i := range talk.pending {
		switch t := &talk.pending[i]; {
		case i >= start && t.decision != nil:
			c.log.Decide(keyOf(talk.number, t.ID), *t.decision)
		case i >= start:
			c.add(talk.number, &t.Mention)
		case t.isNewResult: // it was shortened or replaced, and the model saw that too
			c.log.AddResult(&t.Mention)
		}
	}
	c.ended[talk.history] = talk.number
	c.current = conversation{number: len(c.ended) + 1}
	c.hasCall = false
}

func (c *conversations) add(conversation int, m *join.Mention) {
	if m.Role == join.Possible {
		c.conclude(m)
		return
	}
	m.Cwd = c.cwd
	m.Key = keyOf(conversation, m.ID)
	if m.Role == join.Answered && !c.log.Knows(m.Key) { // only one of the two may have an id
		call := c.log.Recent(func(call *join.Mention, answered bool) bool { return !answered && couldAnswer(m, call) })
		if call != nil {
			m.Key = call.Key
		}
	}
	if m.Asked != 0 {
		m.Asked = cmp.Or(c.asked[m.Identity], m.Asked)
		c.asked[m.Identity] = m.Asked
	}
	c.log.Add(m)
}

// conclude takes the outcome of a call whose result came as the user's words.
func (c *conversations) conclude(reply *join.Mention) {
	later := reply.Overlaps
	call := c.log.Recent(func(*join.Mention, bool) bool {
		later--
		return later < 0
	})
	if call != nil && call.Tool == reply.Tool {
		call.Outcome = cmp.Or(call.Outcome, reply.Outcome)
	}
}

func couldAnswer(result, call *join.Mention) bool {
	return (result.Tool == "" || result.Tool == call.Tool) && (result.ID == "" || call.ID == "" || result.ID == call.ID)
}

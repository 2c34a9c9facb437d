package proxy

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/gate/mcp/internal/rpc"
	"github.com/agentgate/agentgate/policy/event"
)

// A call is one use of a tool, from the request to its result.
type call struct {
	event   event.Event
	tool    tool
	args    string // as sent
	timeout time.Duration
	guarded *guard.Call // nil until the guard has seen it
}

func toolName(m *rpc.Message) string { return m.Params.Get("name").Str }

func argumentsOf(m *rpc.Message) string {
	if args := m.Params.Get("arguments"); args.Type != gjson.Null {
		return args.Raw
	}
	return "{}"
}

func (s *session) newCall(m *rpc.Message, t tool) *call {
	name, server := toolName(m), &s.Servers[0]
	if s.merged != nil {
		server = cmp.Or(s.merged.Owner(name), &Server{})
	}
	c := &call{tool: t, args: argumentsOf(m), timeout: server.Timeout}
	c.event = event.Event{
		Tool: name, Server: server.Name, Class: t.hint, Args: event.ParseArgs(c.args),
		ID: guard.NewID(), Session: s.Session, Actor: s.Agent, Cwd: s.cwd,
	}
	if server.Prefix != "" && strings.HasPrefix(name, server.Prefix+"__") {
		c.event.Server = server.Prefix // so that the judge can take it off the name
	}
	s.addTrust(&c.event, server.Name)
	return c
}

// resume returns the call that m goes on with. Since 2026-07-28 a server that
// needs input answers with its questions, and the client sends the call again:
// that is one call, judged, approved and counted once.
func (s *session) resume(m *rpc.Message) *call {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.suspended) == 0 {
		return nil
	}
	key := event.Digest(argumentsOf(m), toolName(m), m.Params.Get("requestState").Str)
	calls := s.suspended[key]
	if len(calls) == 0 {
		return nil
	}
	s.suspended[key] = calls[1:]
	if len(calls) == 1 {
		delete(s.suspended, key)
	}
	return calls[0]
}

// conclude records the server's response to a call, if it is the last word.
func (s *session) conclude(c *call, response *rpc.Message) {
	result := response.Result.Map()
	taskState, isTask := taskIn(response.Result)
	switch message := response.Error.Get("message").Str; {
	case response.IsOurs():
		s.recordUnanswered(c, message) // it may have run
	case response.Failed():
		s.recordResult(c, guard.Result{Outcome: event.Failed, Text: message})
	case result["resultType"].Str == "input_required":
		s.mu.Lock()
		defer s.mu.Unlock()
		key := event.Digest(c.args, c.event.Tool, result["requestState"].Str)
		s.suspended[key] = append(s.suspended[key], c)
	case isTask:
		s.awaitTask(c, taskState)
	default:
		s.recordResult(c, resultOf(result))
	}
}

func resultOf(result map[string]gjson.Result) guard.Result {
	var texts []string
	for _, block := range result["content"].Array() {
		if text := block.Get("text").Str; text != "" {
			texts = append(texts, text)
		}
	}
	r := guard.Result{Outcome: event.Ran, Output: result["structuredContent"].Raw}
	r.Text = cmp.Or(strings.Join(texts, "\n"), r.Output)
	var others event.Object
	for _, name := range slices.Sorted(maps.Keys(result)) {
		if !slices.Contains([]string{"content", "structuredContent", "isError", "resultType", "text"}, name) {
			others.Raw(name, result[name].Raw)
		}
	}
	r.Beside = others.String()
	if result["isError"].Type == gjson.True {
		r.Outcome = event.Failed
	}
	return r
}

// startTimer gives up on a call that outlasts its server's timeout.
func (s *session) startTimer(p *pending) (stop func()) {
	timer := time.AfterFunc(p.call.timeout, func() {
		s.mu.Lock()
		waiting := s.pending[rpc.Key(p.ID)] == p
		if waiting {
			p.dropped = true
		}
		s.mu.Unlock()
		if waiting {
			why := timedOut(p.call)
			s.recordUnanswered(p.call, why.Cause)
			s.refuse(p.request, p.call, why)
			s.server.Send(rpc.Cancel(p.ID.Raw, "timed out") + "\n")
		}
	})
	return func() { timer.Stop() }
}

func (s *session) recordResult(c *call, result guard.Result) {
	if c.guarded != nil {
		s.warnUnrecorded(s.guard.After(c.guarded, result))
	}
}

// recordUnanswered says why nobody knows how a call ended.
func (s *session) recordUnanswered(c *call, why string) {
	s.recordResult(c, guard.Result{Notes: []ledger.Note{{Name: "unanswered", Text: why}}})
}

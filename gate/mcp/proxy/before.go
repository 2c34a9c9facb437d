package proxy

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/gate/mcp/internal/rpc"
	"github.com/agentgate/agentgate/gate/mcp/internal/schema"
)

// callTool takes a well-formed tool call.
func (s *session) callTool(serverAlive, clientAlive context.Context, r *request) {
	if reason := s.Kill.Reason(); reason != "" {
		c := s.newCall(r.Message, s.catalog.peek(toolName(r.Message)))
		s.link(c, r.Message)
		s.turnAway(r, c, guard.Killed(reason))
		return
	}
	if c := s.resume(r.Message); c != nil {
		s.forward(r, c)
		return
	}
	var t tool
	var listErr error
	if s.readsLines() {
		t, listErr = s.lookUp(serverAlive, r.Message)
	}
	c := s.newCall(r.Message, t)
	s.link(c, r.Message)
	if why := s.vet(c, listErr); why != nil {
		s.turnAway(r, c, why)
		return
	}
	if !s.Mode.Guards() {
		s.record(c)
		s.forward(r, c)
		return
	}
	s.judge(c, listErr)
	if why := c.guarded.Refusal; why != nil && why.Code == guard.CodeApprovalRequired && s.ApprovalWait > 0 {
		s.hold(clientAlive, r, c)
		return
	}
	s.carryOut(r, c)
}

// vet refuses a call that the rules would not see as the server does.
func (s *session) vet(c *call, listErr error) *guard.Refusal {
	if why := s.vetPin(c, listErr); why != nil {
		return why
	}
	hasNoServer := s.merged != nil && c.event.Server == ""
	isMisspelt := c.tool.name != "" && c.tool.name != c.event.Tool
	switch {
	case s.merged != nil && listErr != nil:
		return cannotList(listErr)
	case hasNoServer || isMisspelt:
		return unknownTool(c.event.Tool, c.tool.name)
	case !s.Mode.Guards():
		return nil
	}
	if err := schema.CheckSpelling(c.tool.inputSchema, c.args); err != nil {
		return unreadable(err)
	}
	return nil
}

// judge has the guard answer the call.
func (s *session) judge(c *call, listErr error) {
	if why := cmp.Or(s.Holder.refusal(), s.vetPin(c, listErr)); why != nil {
		s.recordRefusal(c, why)
		return
	}
	request := guard.Request{Event: c.event, Asking: guard.Queue, CanFake: true, Lease: s.lease, Notes: s.notes}
	if listErr != nil {
		request.Obstacle = cannotList(listErr)
	}
	var err error
	if c.guarded, err = s.guard.Before(request); err != nil {
		s.Warn("%s was refused: %v", c.event.Tool, err)
	}
}

func (s *session) notes(c *guard.Call) []ledger.Note {
	var notes []ledger.Note
	add := func(name, text string) { notes = append(notes, ledger.Note{Name: name, Text: text}) }
	if c.Decision != nil {
		add("mode", string(s.Mode))
	}
	if c.Approval != nil {
		add("approval", c.Approval.ID)
	}
	if c.Approval != nil && c.Approval.Status == guard.Approved {
		add("approved_by", strings.Join(c.Approval.By, ", "))
	}
	if c.Refusal != nil {
		add("refusal", string(c.Refusal.Code))
		add("cause", causeOf(c.Refusal))
	}
	return notes
}

func (s *session) carryOut(r *request, c *call) {
	switch c.guarded.Answer {
	case guard.Run:
		s.forward(r, c)
	case guard.Fake:
		s.concludeAnnouncement(c)
		s.fake(r, c)
	default:
		s.concludeAnnouncement(c)
		s.refuse(r, c, c.guarded.Refusal)
	}
}

// record writes a call that needs no verdict.
func (s *session) record(c *call, notes ...ledger.Note) {
	if s.guard != nil {
		var err error
		c.guarded, err = s.guard.Record(c.event, notes...)
		s.warnUnrecorded(err)
	}
}

func (s *session) recordRefusal(c *call, why *guard.Refusal) {
	if s.guard != nil {
		var err error
		c.guarded, err = s.guard.TurnAway(guard.Request{Event: c.event, Notes: s.notes}, why)
		s.warnUnrecorded(err)
	}
}

func (s *session) turnAway(r *request, c *call, why *guard.Refusal) {
	s.recordRefusal(c, why)
	s.concludeAnnouncement(c)
	s.refuse(r, c, why)
}

func (s *session) warnUnrecorded(err error) {
	if err != nil {
		s.unrecorded.Do(func() { s.Warn("%v; the ledger is missing lines", err) })
	}
}

// hold keeps a call open until a person decides, and then judges it afresh.
// Other calls go on meanwhile.
func (s *session) hold(clientAlive context.Context, r *request, c *call) {
	s.Warn("%s waits for approval: %s", c.event.Tool, c.guarded.Refusal.Details.Command)
	ctx, stop := context.WithTimeout(clientAlive, s.ApprovalWait)
	s.mu.Lock()
	s.pending[rpc.Key(r.ID)] = &pending{request: r, stop: stop}
	s.mu.Unlock()
	s.waiters.Go(func() {
		defer s.refuseOnPanic(r)
		decided := s.guard.AwaitDecision(ctx, c.guarded.Approval.ID)
		if s.takePending(r.ID) == nil {
			return // withdrawn
		}
		if decided {
			c = s.newCall(r.Message, c.tool)
			s.link(c, r.Message)
			s.judge(c, nil)
		}
		s.carryOut(r, c)
	})
}

func (s *session) refuseOnPanic(r *request) {
	if cause := recover(); cause != nil {
		s.Warn("internal error: %v", cause)
		s.refuse(r, nil, guard.Failed(fmt.Errorf("%v", cause)))
	}
}

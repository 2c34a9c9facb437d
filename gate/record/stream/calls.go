package stream

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/policy/event"
)

type callKey struct{ session, id string }

// A runningCall is what is kept of a call until its result.
type runningCall struct {
	// approvedBy is set if the approval came after the call's line was written.
	approvedBy []string
}

func (s *server) begin(session, id string, call runningCall) {
	key := callKey{session: strings.Clone(session), id: strings.Clone(id)}
	s.running[key] = append(s.running[key], call)
}

// end takes a call that another process began for one without a late approval.
func (s *server) end(r *request) runningCall {
	key := callKey{session: r.session, id: r.id}
	calls := s.running[key]
	if len(calls) <= 1 {
		delete(s.running, key)
	} else {
		s.running[key] = calls[1:]
	}
	if len(calls) == 0 {
		return runningCall{}
	}
	return calls[0]
}

func (s *server) eventOf(r *request) event.Event {
	return event.Event{Tool: r.tool, ID: r.id, Args: r.args, Session: r.session, Cwd: s.cwd}
}

func (s *server) call(r *request) (event.Object, error) {
	approvedBy := s.approvals.of(r)
	if isResumed, wasRejected := s.pauses.resume(r); isResumed {
		s.approvals.forget(r)
		return s.resume(r, approvedBy, wasRejected)
	}

	request := guard.Request{Event: s.eventOf(r), Asking: guard.Queue, CanFake: true, Notes: s.notes}
	request.ApprovedBy = approvedBy
	if r.canWait && s.config.ApprovalWait > 0 {
		request.Asking = guard.Hold
	}
	c, err := s.guard.Before(request)
	if err != nil {
		return event.Object{}, err
	}
	if c.Answer != guard.Wait {
		s.approvals.forget(r)
		s.tally.Add()
	}
	if c.Answer == guard.Run {
		s.begin(r.session, c.ID, runningCall{})
	}
	return s.answerTo(r, c)
}

// resume answers a call that is in the ledger already.
func (s *server) resume(r *request, approvedBy []string, wasRejected bool) (event.Object, error) {
	if wasRejected {
		return s.answerTo(r, &guard.Call{ID: r.id, Answer: guard.Refuse, Refusal: rejected()})
	}
	if reason := s.config.Kill.Reason(); reason != "" {
		refusal := guard.Killed(reason)
		if err := s.guard.Add(resultOf(r, event.Failed, event.TextArgs(refusal.Error()))); err != nil {
			return event.Object{}, err
		}
		return s.answerTo(r, &guard.Call{ID: r.id, Answer: guard.Refuse, Refusal: refusal})
	}
	s.begin(r.session, r.id, runningCall{approvedBy: approvedBy})
	return s.answerTo(r, &guard.Call{ID: r.id, Answer: guard.Run})
}

func (s *server) answerTo(r *request, c *guard.Call) (event.Object, error) {
	var answer event.Object
	answer.Text("id", c.ID)
	switch c.Answer {
	case guard.Run:
		answer.Text("answer", "run")
		return answer, nil
	case guard.Fake:
		answer.Text("answer", "fake")
		answer.Raw("output", guard.StandIn(r.tool, c.ID))
		return answer, nil
	case guard.Wait:
		answer.Text("answer", "wait")
		answer.Raw("seconds", strconv.Itoa(int(s.config.ApprovalWait.Seconds())))
	default:
		answer.Text("answer", "refuse")
	}
	refusal, err := json.Marshal(c.Refusal, jsontext.AllowInvalidUTF8(true))
	answer.Raw("refusal", string(refusal))
	return answer, err
}

func (s *server) notes(c *guard.Call) []ledger.Note {
	notes := []ledger.Note{{Name: "mode", Text: string(s.config.Mode)}}
	if c.Approval != nil {
		notes = append(notes, ledger.Note{Name: "approval", Text: c.Approval.ID})
	}
	if c.Refusal != nil {
		notes = append(notes, ledger.Note{Name: "refusal", Text: string(c.Refusal.Code)})
	}
	return notes
}

func resultOf(r *request, outcome event.Outcome, args event.Args) event.Event {
	return event.Event{Kind: event.Result, Tool: r.tool, ID: r.id, Session: r.session, Outcome: outcome, Args: args}
}

func (s *server) result(r *request) error {
	if r.id == "" {
		return errors.New(`a result needs the "id" of its call`)
	}
	if !slices.Contains(event.Outcomes(), r.outcome) {
		return fmt.Errorf(`a result's "outcome" must be one of %v`, event.Outcomes())
	}
	e := resultOf(r, r.outcome, event.Args{})
	e.ApprovedBy = s.end(r).approvedBy
	switch {
	case r.output.Type == gjson.String:
		e.Args = event.TextArgs(r.output.Str)
	case r.output.Exists():
		e.Args = event.TextArgs(r.output.Raw)
		e.Output = r.output.Raw
	}
	return s.guard.Add(e)
}

func (s *server) add(r *request) error {
	e, problem := ledger.Decode([]byte(r.event))
	if problem != nil {
		return *problem
	}
	e.Session = cmp.Or(e.Session, r.session)
	return s.guard.Add(e)
}

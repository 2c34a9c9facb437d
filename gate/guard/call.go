package guard

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Request is a call that is about to run, and what its front can do about it.
type Request struct {
	event.Event
	Asking  Asking
	CanFake bool
	// Lease, if set, lets the call's approval outlive its session.
	Lease *Lease
	// Obstacle is a reason of the front's own why the call cannot run. The call
	// may still be faked.
	Obstacle *Refusal
	// Notes, if set, gives the remarks for the line of a call that was judged
	// or refused, once its answer is known.
	Notes func(*Call) []ledger.Note

	isStoredWhole bool // the ledger hides nothing of the arguments
}

// Asking is how a front gets a person's approval.
type Asking uint8

// The ways to ask.
const (
	// CannotAsk refuses a call that needs approval.
	CannotAsk Asking = iota
	// AgentAsks leaves it to the agent's own prompt. The call counts as running.
	AgentAsks
	// Queue refuses the call until it has been approved: see [Approvals].
	Queue
	// Hold is Queue for a front that waits for the decision and then makes the request
	// again. Until then the answer is [Wait] and nothing is recorded, so it is one call.
	Hold
)

// An Answer is what a front must do with a call.
type Answer uint8

// The answers.
const (
	Run    Answer = iota
	Ask           // have the agent ask its user
	Fake          // answer it without running it
	Refuse        // tell the agent the call's Refusal
	Wait          // see [Hold]
)

// held is the outcome of a call that is not to be written yet.
const held event.Outcome = "held"

var outcomes = map[Answer]event.Outcome{Fake: event.Faked, Refuse: event.Denied, Wait: held}

// A Call is one that the guard has answered.
type Call struct {
	// ID is the call's own, or else a new one.
	ID     string
	Answer Answer
	// Decision is nil unless the call was judged.
	Decision *policy.Decision
	Refusal  *Refusal
	// Approval is the one that the call waits for, or has used.
	Approval *Approval
	// Recorded means that the ledger has it.
	Recorded bool

	tool, server, session, actor string
}

// NewID returns an id for a call or a session.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }

func newCall(e *event.Event) *Call {
	if e.ID == "" {
		e.ID = NewID()
	}
	return &Call{ID: e.ID, tool: e.Tool, server: e.Server, session: e.Session, actor: e.Actor}
}

func (c *Call) refuse(why *Refusal) {
	c.Answer = Refuse
	c.Refusal = why
}

// name is the tool of a call, and says what any other event is.
func (r *Request) name() string {
	switch {
	case r.Kind == event.ToolCall:
		return r.Tool
	case r.Tool == "":
		return string(r.Kind)
	}
	return string(r.Kind) + " of " + r.Tool
}

func (r *Request) notes(c *Call) []ledger.Note {
	if r.Notes == nil {
		return nil
	}
	return r.Notes(c)
}

// Before answers a call and records it. A mode that guards does both in one
// step, so that limits hold across goroutines and processes, and refuses a call
// that it could not both judge and record. The call has its answer even with an
// error. Text that is about to reach a model or its user is answered in the same way.
func (g *Guard) Before(r Request) (*Call, error) {
	if reason := g.options.Kill.Reason(); reason != "" {
		return g.TurnAway(r, Killed(reason))
	}
	if !g.options.Mode.Guards() {
		return g.Record(r.Event)
	}
	c := newCall(&r.Event)
	err := g.judge(r.Event, func(e *event.Event, d *policy.Decision) (event.Outcome, []ledger.Note) {
		r.Event = *e
		c.Decision = d
		g.answer(c, &r)
		if c.Answer == Run && c.Approval != nil {
			e.ApprovedBy = c.Approval.By
		}
		if e.Kind == event.Result && c.Answer != Wait {
			return e.Outcome, r.notes(c) // which is its call's
		}
		return outcomes[c.Answer], r.notes(c)
	})
	c.Recorded = err == nil && c.Answer != Wait
	if err != nil {
		if c.Answer == Run && c.Approval != nil {
			g.Approvals().giveBack(c.Approval)
		}
		c.refuse(Failed(err))
	}
	g.alert(c, &r)
	return c, err
}

// Record writes a call that will run whatever the guard would say.
func (g *Guard) Record(e event.Event, notes ...ledger.Note) (*Call, error) {
	c := newCall(&e)
	return c, g.record(c, e, notes)
}

// TurnAway records a call as denied, for a reason that needs no rules.
func (g *Guard) TurnAway(r Request, why *Refusal) (*Call, error) {
	c := newCall(&r.Event)
	c.refuse(why)
	g.alert(c, &r)
	if r.Kind != event.Result {
		r.Outcome = event.Denied
	}
	return c, g.record(c, r.Event, r.notes(c))
}

// Decide is [Guard.Before] for a caller with its own way to answer, whatever the
// mode. outcomeOf says what becomes of the call: no outcome if it will run, or
// else denied or faked. It must not use the guard. After an error, which the kill
// switch is too, the call must not run.
func (g *Guard) Decide(e event.Event, outcomeOf func(*policy.Decision) (event.Outcome, []ledger.Note)) (*Call, error) {
	if reason := g.options.Kill.Reason(); reason != "" {
		c, err := g.TurnAway(Request{Event: e}, Killed(reason))
		return c, cmp.Or[error](err, c.Refusal)
	}
	c := newCall(&e)
	err := g.judge(e, func(_ *event.Event, d *policy.Decision) (event.Outcome, []ledger.Note) { return outcomeOf(d) })
	c.Recorded = err == nil
	return c, err
}

func (g *Guard) record(c *Call, e event.Event, notes []ledger.Note) error {
	err := g.add([]event.Event{e}, notes)
	c.Recorded = err == nil
	return err
}

// answer applies the mode to the judge's decision. The approval comes last, so
// that no other refusal can use it up.
func (g *Guard) answer(c *Call, r *Request) {
	mode := g.options.Mode
	d := mode.goesBy(c.Decision)
	switch killed := g.options.Kill.Reason(); {
	case killed != "": // while the call waited for the lock
		c.refuse(Killed(killed))
	case d.Verdict == policy.Refused:
		c.refuse(RefusalOf(r.name(), d))
	case r.CanFake && mode.fakes(d):
		c.Answer = Fake
	case r.Obstacle != nil:
		c.refuse(r.Obstacle)
	case d.Verdict == policy.Approval:
		g.seekApproval(c, r, d.Ruling)
	}
}

func (g *Guard) seekApproval(c *Call, r *Request, ruling *policy.Ruling) {
	switch r.Asking {
	case CannotAsk:
		c.refuse(cannotAsk(r.name(), ruling.Reasons))
		return
	case AgentAsks:
		c.Answer = Ask
		return
	}
	stored := redact.StoredJSON(g.stored(r.Event).Args.JSON)
	r.isStoredWhole = bytes.Equal(event.Canonical(stored), event.Canonical(r.Args.JSON))
	approval, err := g.Approvals().claim(r, g.Key(), max(1, ruling.Approvals), ruling.Reasons)
	if err != nil {
		c.refuse(Failed(fmt.Errorf("cannot keep the approval: %w", err)))
		return
	}
	c.Approval = approval
	switch approval.Status {
	case Denied:
		c.refuse(approvalDenied(approval))
	case Pending:
		c.refuse(approvalRequired(approval, g.approveCommand(approval)))
		if r.Asking == Hold {
			c.Answer = Wait
		}
	}
}

// A Result is what became of a call.
type Result struct {
	// Outcome is empty if nobody knows.
	Outcome event.Outcome
	// Text is the call's output or its error, and Output the same as JSON, if the tool gave that.
	Text, Output string
	// Beside is a JSON object of what else the tool returned, such as its cost.
	Beside string
	Notes  []ledger.Note
}

// After records the result of a call, unless the call itself could not be
// recorded. A front that learns of results in another process uses [Guard.Add].
func (g *Guard) After(c *Call, r Result) error {
	if !c.Recorded {
		return nil
	}
	return g.add([]event.Event{{
		Kind: event.Result, Tool: c.tool, Server: c.server, ID: c.ID, Session: c.session, Actor: c.actor,
		Outcome: r.Outcome, Args: r.args(), Output: r.Output,
	}}, r.Notes)
}

func (r *Result) args() event.Args {
	var args event.Object
	args.Text("text", r.Text)
	if event.IsObject(r.Beside) {
		for name, value := range gjson.Parse(r.Beside).All() {
			args.Raw(name.Str, value.Raw)
		}
	}
	return event.Args{JSON: args.String()}
}

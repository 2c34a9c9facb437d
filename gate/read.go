package gate

import (
	"context"

	"github.com/agentgate/agentgate/attestation/chain"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy/event"
)

// Read runs the input and chain stages, and hands the events to deliver as
// [trace.Read] does. wants chooses the kinds besides tool calls, and may be nil.
// It is for callers that do their own judging.
func Read(c Config, wants func(event.Kind) bool, deliver func([]event.Event)) *Result {
	r := newResult(&c, "check")
	closeRange, ok := r.openRange(context.Background(), &c)
	if !ok {
		return r.conclude()
	}
	defer closeRange()
	r.gatherRuns(&c)
	options, found := c.readOptions(), false
	options.Wants = wants
	reading := trace.Read(c.events(), options, func(events []event.Event) {
		found = true
		deliver(r.Commits.own(events))
	})
	r.Commits.excuse(&c, reading)
	r.checkInput(reading)
	if !found {
		r.checkJudged(reading)
	}
	r.checkChains(&c, reading)
	return r.conclude()
}

// Glance verifies the chains in c's events, and shows each line of a ledger to see, which must not
// keep it. Of most lines it reads only the kind, session and time.
func Glance(c Config, see func(*event.Event)) *trace.Reading {
	options := c.readOptions()
	options.ChainsOnly = true
	options.WantsSession = func(string) bool { return false }
	options.LedgerLine = func(_ chain.Link, e *event.Event) { see(e) }
	return trace.Read(c.events(), options, func([]event.Event) {})
}

// Package plain reads events as people write them: as JSON, or as a table.
//
// Start with [Events]. What an event's keys mean is the job of gate/ledger.
package plain

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/identity"
	"github.com/agentgate/agentgate/gate/trace/internal/stream"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// Events is JSON Lines or a JSON array, with one event a record.
var Events = format.Format{Name: "events", Detect: isEvents, Read: readEvents}

// IsEvent reports whether a record claims to be a plain event.
func IsEvent(record gjson.Result) bool {
	members := ledger.MembersOf(record)
	return members.IsEvent()
}

func isEvents(s *stream.Sample) bool {
	if s.Has("tool") && !isOkgateApproval(s) {
		return true
	}
	// A file may start with more prompts or results than are sampled.
	first := ledger.MembersOf(s.First())
	return first.IsEvent() && !first.InChain() && s.Has("kind", "text")
}

// isOkgateApproval knows a request that waits beside okgate's log. It names a
// tool, but is no call.
func isOkgateApproval(s *stream.Sample) bool {
	return len(s.Records()) == 1 && strings.HasPrefix(s.First().Get("id").Str, "apr_") && s.Has("args_hash", "status")
}

// A decodedEvent has an event or a problem, and its line either way.
type decodedEvent struct {
	event.Event
	key     identity.Key
	problem *event.Problem
	written []writtenCall
	// unread is a key beside "params" that is not taken for an argument, and might be one.
	unread string
}

func readEvents(f format.File) {
	f.Events().NeedsCalls = true
	tally := newCallTally()
	isNoted := false
	stream.EachRecord(f.Stream(), nil, func(r stream.Record) (d decodedEvent) {
		members := ledger.MembersOf(r.Result)
		d.decode(&members, r.Line)
		return d
	}, func(d *decodedEvent) {
		if d.unread != "" && !isNoted {
			f.Note(fmt.Sprintf(`keys beside "params", such as %q on line %d, are no arguments`,
				redact.Name(d.unread).String(), d.Line))
			isNoted = true
		}
		d.emit(f, tally)
	})
	tally.report(f)
}

func (d *decodedEvent) decode(members *ledger.Members, line int) {
	d.problem = members.ReadPlain(&d.Event)
	if members.InChain() {
		d.problem = &event.Problem{
			Cause: "this line of a hash chain stands among plain events, where its chain cannot be checked",
			Fix:   "keep the ledger or audit log as it was written, in a file of its own",
		}
	}
	members.ReadHints(&d.Event)
	d.Line = line
	switch d.Kind {
	case event.ToolCall:
		d.unread = members.UnreadKey()
	case event.Response:
		d.written = callsWrittenIn(&d.Event)
	default:
	}
	d.key = identity.OfEvent(&d.Event)
}

func (d *decodedEvent) emit(f format.File, tally *callTally) {
	tally.take(d)
	if d.problem != nil {
		f.Fail(d.Line, d.problem.Cause, d.problem.Fix)
		return
	}
	f.Events().EmitPaired(&d.Event, d.key)
}

// Package chains reads the formats that carry a hash chain: gate's own ledger,
// and the logs of other tools.
//
// Start with [Ledger]. Each of the others is a recipe that says how its tool
// hashes a record and what a record means. Only hashed content is ever judged.
package chains

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/attestation/chain"
	hashed "github.com/agentgate/agentgate/attestation/ledger"
	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/identity"
	"github.com/agentgate/agentgate/gate/trace/internal/stream"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// Ledger is gate's own.
var Ledger = format.Format{Name: "ledger", Detect: isLedger, ReadChain: readLedger}

// isLedger also knows one that has lost its chain, by a recorder's name or by what is left of its lines.
func isLedger(s *stream.Sample) bool {
	if _, isRecorded := hashed.ChainOf(strings.TrimSuffix(s.Name, ".gz")); isRecorded && strings.TrimSpace(s.Text) != "" {
		return true
	}

	n := 0
	for line := range strings.Lines(s.Text) {
		if hashed.Resembles(line) {
			return true
		}
		n++
		if n == stream.SampledRecords {
			break
		}
	}
	mayHaveEvents := s.MayHave("tool") || s.MayHave("kind") || s.MayHave("gate_ledger")
	return mayHaveEvents && slices.ContainsFunc(s.Records(), func(record gjson.Result) bool {
		members := ledger.MembersOf(record)
		return members.IsOfLedger()
	})
}

type ledgerLine struct {
	event.Event
	link    chain.Link
	key     identity.Key
	problem *event.Problem
	// isPassedOver means that its session is not wanted.
	isPassedOver bool
}

func readLedger(f format.ChainedFile) {
	wantsSession := f.Wanted().Session
	stream.EachLine(f.Stream(), func(line stream.Line) (l ledgerLine) {
		if wantsSession != nil && l.passOver(line, wantsSession) {
			return l
		}
		l.Event, l.link, l.problem = ledger.DecodeLine(line.Text)
		l.Line = line.Number
		l.key = identity.OfEvent(&l.Event)
		return l
	}, func(l *ledgerLine) { l.emit(f) })
}

// passOver reports whether the line is sound, and of a session that is not wanted.
func (l *ledgerLine) passOver(line stream.Line, wantsSession func(string) bool) bool {
	if !ledger.Glance(line.Text, &l.Event) || wantsSession(l.Session) {
		return false
	}
	link, version := hashed.Check(line.Text)
	l.link = link
	l.Line = line.Number
	l.isPassedOver = link.Fault == "" && version == hashed.Version
	return l.isPassedOver
}

func (l *ledgerLine) emit(f format.ChainedFile) {
	f.AddLink(l.Line, l.link, &l.Event)
	switch {
	case l.isPassedOver:
	case l.link.Fault == chain.Unreadable || l.link.Fault != "" && l.problem != nil: // the break says it all
	case l.problem != nil:
		f.Fail(l.Line, l.problem.Cause, l.problem.Fix)
	case l.Kind == event.Incomplete:
		f.Fail(l.Line, "the import that wrote this ledger failed, so calls are missing from it",
			"correct what the import reported, and import again")
	case l.Kind == event.Unfinished && f.Wanted().Calls:
		f.FailForGap(0, "the recording of run "+redact.Name(l.Session).String()+" has not finished, so its calls are missing",
			`wait for the recorded program to end. If it was killed, run it again, or accept the gap: `+
				`"gate doctor --fix" stores the calls that had arrived; then remove this file`)
	case l.Kind == event.Lost && f.Wanted().Calls:
		f.FailForGap(l.Line, "something that the agent did could not be recorded, so this run is incomplete",
			"check by other means what the agent did")
	case l.Kind == event.TornTail:
		f.Note("a line that a killed writer left unfinished was set aside; it had not been acknowledged")
	case l.Kind == event.Pruned:
		segment := f.Segment()
		for head := range gjson.Get(l.Args.JSON, "files.#.head").Values() {
			segment.Pruned = append(segment.Pruned, head.Str)
		}
		f.Events().Emit(&l.Event, l.key)
	default:
		f.Events().EmitPaired(&l.Event, l.key)
	}
}

// Package record writes what an agent in Go does to a ledger, as it happens.
//
// Start with [Open], then [Wrap] each tool function. A call is written before it
// runs and its result after, so a crash cannot hide a call. Secrets are redacted
// and file bodies left out. [Recorder.Guard] also judges a call before it runs.
//
// A ledger holds what its recorders were told. It cannot show a call that went
// around them.
package record

import (
	"cmp"
	"time"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

// Options say where and what to record. The zero value is ready to use.
type Options struct {
	// Dir holds the ledger. Empty means .gate/runs in the project.
	Dir string
	// Session and Agent are given to events that have none.
	Session, Agent string
	Store          Store
	// Rules serve [StoreNeeded] and [Recorder.Guard]. What they make of a body or an
	// output that is left out is stored in its place. Nil means the project's.
	Rules *policy.Rules
	// Permissions are those the agent holds. Nil means all.
	Permissions []string
	// RotateAt is the size in bytes at which the ledger goes on in a new file.
	// RotateAfter, if set, is the age at which it does. KeepFiles, KeepFor and
	// KeepBytes, if set, then remove the oldest.
	RotateAt    int64
	RotateAfter time.Duration
	KeepFiles   int
	KeepFor     time.Duration
	KeepBytes   int64
}

// Store says how much of each event is written. Secrets are always redacted.
type Store = guard.Store

// The stores.
const (
	// StoreNoBodies, the default, leaves out file bodies and the output of tools.
	StoreNoBodies = guard.StoreNoBodies
	// StoreAll leaves out nothing.
	StoreAll = guard.StoreAll
	// StoreNeeded keeps only what the rules read.
	StoreNeeded = guard.StoreNeeded
)

// A Note is a remark on a line, with a Name and a Text. It is never judged.
type Note = ledger.Note

// Args makes a call's arguments of JSON text, as [event.ParseArgs] does.
func Args(json string) policy.Args { return event.ParseArgs(json) }

// A Recorder appends events to a ledger. It is safe for concurrent use, beside
// recorders in other processes, and holds nothing open between calls.
type Recorder struct{ guard *guard.Guard }

// Open returns a recorder, having made its folder.
func Open(options Options) (*Recorder, error) {
	g, err := guard.OpenInProject(guard.Options{
		Dir: options.Dir, Session: options.Session, Agent: options.Agent, Store: options.Store,
		Rules: options.Rules, Permissions: options.Permissions,
		RotateAt: options.RotateAt, RotateAfter: options.RotateAfter,
		KeepFiles: options.KeepFiles, KeepFor: options.KeepFor, KeepBytes: options.KeepBytes,
		Kill: guard.NewKillSwitch(project.Root(cmp.Or(options.Dir, "."))),
	}, "", "")
	if err != nil {
		return nil, err
	}
	return &Recorder{guard: g}, nil
}

// Dir is the folder of the ledger, as an absolute path.
func (r *Recorder) Dir() string { return r.guard.Dir() }

// Add writes events of any kind. One without a time gets the present.
func (r *Recorder) Add(events ...policy.Event) error { return r.guard.Add(events...) }

// A Call has been written and awaits its result.
type Call struct {
	// ID is the call's own, or else a new one.
	ID    string
	guard *guard.Guard
	call  *guard.Call
}

// Begin writes a call that is about to run. If it fails, the call should not.
func (r *Recorder) Begin(e policy.Event, notes ...Note) (*Call, error) {
	return r.begun(r.guard.Record(e, notes...))
}

// Guard judges a call in the light of all that the ledger's folder holds, and
// writes it. No other writer comes between the two, so limits hold across
// goroutines and processes.
//
// settle says what becomes of the call: no outcome if it will run, or else
// [policy.Denied], which counts towards no limit, or [policy.Faked]. It must not
// use the recorder. After an error, the call must not run. While the project's
// kill switch is on, every call is denied with an error.
func (r *Recorder) Guard(e policy.Event, settle func(*policy.Decision) (policy.Outcome, []Note)) (*Call, error) {
	return r.begun(r.guard.Decide(e, settle))
}

func (r *Recorder) begun(c *guard.Call, err error) (*Call, error) {
	return &Call{ID: c.ID, guard: r.guard, call: c}, err
}

// End writes what became of the call, with its output or its error.
func (c *Call) End(outcome policy.Outcome, output string, notes ...Note) error {
	return c.guard.After(c.call, guard.Result{Outcome: outcome, Text: output, Notes: notes})
}

// Package guard stands between an agent and its tools: it judges each event as
// it happens, decides what becomes of a call, and writes the ledger.
//
// Start with [Open], then call [Guard.Before] ahead of each tool call and
// [Guard.After] behind it. Every live front, such as the hook or the MCP proxy,
// only translates its protocol into these. Modes, approvals and the kill switch
// are here, so they mean the same in all of them.
//
// The guard judges the original event, and stores it redacted, with the facts
// that let "gate check" reach the same verdict. It sees what all writers of its
// folder have recorded, and nothing that went around them.
package guard

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentgate/agentgate/attestation/ledger"
	"github.com/agentgate/agentgate/gate/guard/alert"
	"github.com/agentgate/agentgate/gate/outbox"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// Options say how to guard, and where and what to record. The zero value
// observes, into .gate/runs in the project.
type Options struct {
	Mode Mode
	// Rules are needed by a mode that guards, and by [StoreNeeded]. Otherwise
	// they say which facts to store.
	Rules *policy.Rules
	// Permissions are those the agent holds. Nil means all.
	Permissions []string
	Kill        KillSwitch
	// ApprovalTTL is how long a request for approval, and the decision on it,
	// lasts. Zero means an hour.
	ApprovalTTL time.Duration
	// Alerts say where refusals are reported.
	Alerts alert.Options

	// Project is the folder whose settings hold. Without one, runs do not travel with commits.
	Project string
	// Dir holds the ledger.
	Dir string
	// Session and Agent are given to events that have none.
	Session, Agent string
	// Run, if set, is the session of a recorded command, with whose commits all events travel.
	Run string
	// Via is noted on each line, to tell apart two hooks of one agent. See [Guard.Twin].
	Via   string
	Store Store
	// Known are secrets that the front holds itself. They are never stored, whatever they look like.
	Known redact.Known
	// FlushLater lets a call run before its line is on the disk. It is for a front
	// that calls [Guard.Flush] before it takes back its [Guard.MarkUnfinished].
	FlushLater bool
	// Deadline, unless zero, is when the process will be ended. A long reading of the earlier
	// runs fails in time to be saved, and goes on with the next call.
	Deadline time.Time
	// ResultsFollow is as in [policy.Options].
	ResultsFollow bool
	// These are those of [ledger.Writer].
	RotateAt    int64
	RotateAfter time.Duration
	KeepFiles   int
	KeepFor     time.Duration
	KeepBytes   int64
}

// A Guard is safe for concurrent use, beside guards in other processes, and
// holds nothing open between calls.
type Guard struct {
	memoryDir string
	options   Options
	writer    *ledger.Writer
	outbox    *outbox.Outbox // nil unless runs travel with commits
	alerts    *alert.Sender  // nil unless they have an address
	memory    *memory        // guarded by the writer's lock
	portion   portion

	// withoutHooks is how far the ledger is known to announce no call to a proxy.
	withoutHooks atomic.Pointer[fileEnd]

	dirInProject func() string

	keyOnce sync.Once
	key     redact.Key
}

// Open returns a guard, having made its folder.
func Open(options Options) (*Guard, error) {
	switch {
	case options.Rules != nil:
	case options.Store == StoreNeeded:
		return nil, errors.New("keeping only the arguments that rules need takes rules")
	case options.Mode.Guards():
		return nil, errNoRules
	}
	dir, err := project.MakeRunsDir(cmp.Or(options.Dir, filepath.Join(project.Part("."), project.RunsDir)))
	if err != nil {
		return nil, fmt.Errorf("cannot make the ledger's folder: %w", err)
	}
	g := &Guard{options: options, portion: usualPortion}
	g.portion.deadline = options.Deadline
	g.writer = &ledger.Writer{
		Dir: dir, RotateAt: options.RotateAt, RotateAfter: options.RotateAfter,
		KeepFiles: options.KeepFiles, KeepFor: options.KeepFor, KeepBytes: options.KeepBytes,
		Summarise: g.summarise,
	}
	g.dirInProject = sync.OnceValue(func() string { return relativeToProject(dir) })
	g.writer.Closed = trackedByGit(dir, g.StateDir())
	g.memoryDir = memoryDirFor(dir, g.StateDir())
	g.outbox = outboxOf(options.Project)
	if err := g.openAlerts(); err != nil {
		return nil, err
	}
	return g, nil
}

var errNoRules = errors.New("cannot judge a call without rules")

// OpenInProject is [Open] with the named rules, or else the project's. Relative
// names start at from. Where nothing is judged, naming rules means that they
// choose what is stored, and rules that nobody named may be broken.
func OpenInProject(options Options, from project.Folder, rules string) (*Guard, error) {
	within := from.Path(".")
	options.Dir = from.Path(cmp.Or(options.Dir, filepath.Join(project.Part(within), project.RunsDir)))
	if rules != "" && options.Store == "" && !options.Mode.Guards() {
		options.Store = StoreNeeded
	}
	if !project.InProject(within) && project.InProject(options.Dir) {
		within = options.Dir // an editor may start its servers anywhere
	}
	options.Project = project.Part(within)
	if ledger, _ := filepath.Abs(options.Dir); ledger == filepath.Join(project.Root(within), project.RunsDir) {
		options.Project = project.Root(within) // a part has no say over the ledgers at the top
	}
	if options.Rules != nil {
		return Open(options)
	}
	var err error
	options.Rules, err = project.RulesAt(from, options.Project, rules)
	if err != nil && (options.Mode.Guards() || options.Store == StoreNeeded) {
		return nil, err
	}
	if err != nil {
		// Without the rules, nobody knows which calls retention must keep.
		options.KeepFiles = 0
		options.KeepFor = 0
		options.KeepBytes = 0
	}
	return Open(options)
}

// nameInProject is the name by which a check at the project's top knows a file of
// the ledger. Only a waiver's scope depends on it.
func (g *Guard) nameInProject(file string) string {
	return filepath.ToSlash(filepath.Join(g.dirInProject(), filepath.Base(file)))
}

func relativeToProject(dir string) string {
	relative, err := filepath.Rel(project.Root(dir), dir)
	if err != nil || relative == "." {
		return dir
	}
	return relative
}

// Wants reports whether the rules in force look at events of this kind.
func (g *Guard) Wants(kind event.Kind) bool {
	return g.options.Rules != nil && g.options.Rules.Wants(kind)
}

// NewPreview returns a test of whether the rules would stop an event, as far as that
// shows without the ledger. It records nothing, and takes rules.
func (g *Guard) NewPreview() (wouldStop func(event.Event) bool) {
	options := g.judgeOptions()
	options.NoPreviews = true
	live := policy.NewLive(g.options.Rules, options)
	return func(e event.Event) bool {
		if g.complete(&e) != nil {
			return true
		}
		e.Time = now()
		decision, err := live.Decide(&e, nil)
		return err != nil || decision.Verdict != policy.Pass
	}
}

// Rules are those in force. They may be nil in a mode that does not guard.
func (g *Guard) Rules() *policy.Rules { return g.options.Rules }

// Allowances says how much of each cap the next call of an agent's session would find used.
func (g *Guard) Allowances(session, agent string) (all []policy.Allowance, err error) {
	if g.options.Rules == nil {
		return nil, errNoRules
	}
	err = g.writer.Update(func(t *ledger.Tail) error {
		next := &event.Event{Session: session, Actor: agent, Time: now()}
		m, _, err := g.recall(t.Position(), next)
		if err == nil {
			all, err = m.live.Allowances(next)
		}
		return err
	})
	return all, err
}

// Dir is the folder of the ledger, as an absolute path.
func (g *Guard) Dir() string { return g.writer.Dir }

// StateDir is a folder beside the ledger's that git ignores.
func (g *Guard) StateDir() string { return g.writer.StateDir() }

// Approvals are the calls that wait for a person.
func (g *Guard) Approvals() Approvals {
	return Approvals{dir: filepath.Join(g.StateDir(), approvalsDir), ttl: cmp.Or(g.options.ApprovalTTL, time.Hour)}
}

package transcript

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/internal/git"
	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/gate/outbox"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy/agents"
	"github.com/agentgate/agentgate/policy/event"
)

// A Gap is what a session's transcript has and its record lacks.
type Gap struct {
	// Calls counts those that are missing.
	Calls int
	// HadHooks means that the hooks were running when the last of them was made, or else the session's last call.
	HadHooks bool
	// IsRecorded means that some of the session's calls are on record.
	IsRecorded bool
}

// Gap changes no ledger.
func (s Session) Gap() (Gap, error) {
	c, err := s.compare(false)
	if err != nil || len(c.calls) == 0 {
		return Gap{}, err
	}
	last := c.calls[len(c.calls)-1]
	if len(c.missed) > 0 {
		last = c.missed[len(c.missed)-1]
	}
	gap := Gap{Calls: len(c.missed), HadHooks: c.record.hadHooksAt(last.Time), IsRecorded: len(c.record.calls) > 0}
	return gap, c.problem
}

// maxLockWait is how long a commit may wait for another process that fills a gap.
const maxLockWait = 10 * time.Second

// Fill records the calls that are missing, and the results of those that it has recorded before.
// If the transcript cannot be read whole, the runs of a session without hooks say that they are incomplete.
func (s Session) Fill() error {
	repo, _ := git.Find(s.Folder)
	if err := os.MkdirAll(statePath(repo, ""), 0o755); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), maxLockWait)
	defer cancel()
	lock := flock.New(statePath(repo, "lock"))
	if _, err := lock.TryLockContext(ctx, time.Millisecond); err != nil {
		return err
	}
	defer func() { _ = lock.Close() }() // the system releases it in any case

	// Mostly nothing is missing, which shows without reading prompts and output.
	c, err := s.compare(false)
	if err != nil || len(c.additions()) == 0 && c.problem == nil {
		return err
	}
	if c, err = s.compare(true); err != nil {
		return err
	}
	if err := cmp.Or(s.write(c.additions()), c.problem); err != nil {
		c.outbox.NoteLost(s.ID)
		return err
	}
	if agents.Named(s.Agent).Hooks.SkipsGitHooks {
		return c.outbox.LinkAfterwards(s.ID)
	}
	return nil
}

func (s Session) write(events []event.Event) error {
	g, err := guard.OpenInProject(guard.Options{}, project.Folder(s.root()), "")
	for i := 0; i < len(events) && err == nil; i++ {
		if events[i].Kind == event.ToolCall {
			_, err = g.Record(events[i], ledger.Note{Name: "source", Text: "the agent's transcript; no hook saw this call"})
		} else {
			err = g.Add(events[i])
		}
	}
	return err
}

// A comparison is a transcript held against a record.
type comparison struct {
	outbox *outbox.Outbox
	record *record
	// calls are those since the agent was set up, in the order of their times.
	calls, missed []*call
	prompts       []*event.Event
	results       map[string]*event.Event // by id
	// problem is why calls may be missing from a transcript that is the only record.
	problem error
}

func (s Session) compare(withText bool) (*comparison, error) {
	repo, _ := git.Find(s.Folder)
	since, err := setUpSince(repo, s.root(), s.Agent)
	if err != nil {
		return nil, err
	}
	if oldest := time.Now().Add(-outbox.KeptFor); since.Before(oldest) {
		since = oldest
	}
	// The record is read last: a call that is in the transcript has then been through its hook.
	events, problem := s.read(withText)
	box, _ := outbox.Open(s.root())
	seen, err := box.SeenOf(s.ID)
	if err != nil {
		return nil, err
	}
	c := &comparison{outbox: box, record: recordOf(seen), results: map[string]*event.Event{}}
	if !c.record.hadHooks() && (s.changed.IsZero() || s.changed.After(since)) {
		c.problem = problem
	}
	c.sort(events)
	c.record.match(c.calls)
	c.calls = slices.DeleteFunc(c.calls, func(call *call) bool { return call.Time.Before(since) })
	c.prompts = slices.DeleteFunc(c.prompts, func(e *event.Event) bool { return e.Time.Before(since) })

	unseen := agents.Named(s.Agent).Hooks.Unseen
	for _, call := range c.calls {
		needsNoHook := !c.record.hadHooksAt(call.Time) || slices.Contains(unseen, call.Tool)
		isDue := needsNoHook || call.hasRun(s.Agent, c.results[call.ID])
		if call.recordedAs == "" && isDue {
			c.missed = append(c.missed, call)
		}
	}
	if len(c.missed) > 0 {
		c.missed = c.record.withoutCopies(c.missed, box.SeenOfOthers(s.ID))
	}
	// Only its result shows whether a failed command got as far as the hooks.
	failedUnderHooks := func(call *call) bool { return call.Outcome == event.Failed && c.record.hadHooksAt(call.Time) }
	if !withText && slices.ContainsFunc(c.missed, failedUnderHooks) {
		return s.compare(true)
	}
	return c, nil
}

// read tries twice, since the agent may be in the middle of a line.
func (s Session) read(withText bool) (events []event.Event, problem error) {
	const pause = 200 * time.Millisecond
	options := trace.Options{Wants: func(kind event.Kind) bool {
		return withText && (kind == event.Prompt || kind == event.Result)
	}}
	for attempt := range 2 {
		time.Sleep(time.Duration(attempt) * pause)
		events = nil
		reading := trace.Read([]string{s.File}, options, func(batch []event.Event) { events = append(events, batch...) })
		problem = nil
		if len(reading.Problems) == 0 {
			break
		}
		problem = reading.Problems[0]
	}
	tops := map[string]string{}
	for i := range events {
		e := &events[i]
		e.Session = s.ID
		if e.Kind != event.Prompt || !e.IsOfSubagent() {
			e.Actor = string(s.Agent)
		}
		e.Cwd = cmp.Or(e.Cwd, s.Folder)
		if tops[e.Cwd] == "" {
			tops[e.Cwd] = project.Root(e.Cwd)
		}
		e.SetProject(tops[e.Cwd])
	}
	return events, problem
}

func (c *comparison) sort(events []event.Event) {
	for i := range events {
		switch e := &events[i]; e.Kind {
		case event.ToolCall:
			c.calls = append(c.calls, &call{Event: e, end: e.End})
		case event.Prompt:
			c.prompts = append(c.prompts, e)
		case event.Result:
			c.results[e.ID] = e
		}
	}
	slices.SortStableFunc(c.calls, func(a, b *call) int { return a.Time.Compare(b.Time) })
	for _, call := range c.calls {
		if call.end.IsZero() && call.Outcome != "" {
			call.end = call.Time
		}
	}
}

// additions are the lines that fill the gap, in the order of their times.
func (c *comparison) additions() []event.Event {
	var events []event.Event
	for _, prompt := range c.prompts {
		if len(c.missed) > 0 && !c.record.hadHooks() && !c.record.prompts[prompt.Time.UnixMicro()] {
			events = append(events, *prompt)
		}
	}
	for _, call := range c.missed {
		started := *call.Event
		started.End = time.Time{}
		started.Overlaps = 0
		if started.Outcome != event.Denied { // the result has any other
			started.Outcome = ""
		}
		events = append(events, started)
		if !call.end.IsZero() && call.Outcome != event.Denied {
			events = append(events, c.resultOf(call, call.ID))
		}
	}
	for _, call := range c.calls {
		wasRunning := call.recordedAs != "" && !c.record.hadHooksAt(call.Time) && !c.record.results[call.recordedAs]
		if wasRunning && !call.end.IsZero() && call.Outcome != event.Denied {
			events = append(events, c.resultOf(call, call.recordedAs))
		}
	}
	slices.SortStableFunc(events, func(a, b event.Event) int { return a.Time.Compare(b.Time) })
	return events
}

func (c *comparison) resultOf(call *call, id string) event.Event {
	result := event.Event{
		Kind: event.Result, Tool: call.Tool, ID: id, Session: call.Session, Actor: call.Actor,
		Time: call.end, Outcome: call.Outcome, ApprovedBy: call.ApprovedBy,
	}
	if shown := c.results[call.ID]; shown != nil {
		result.Args = shown.Args
		result.Output = shown.Output
	}
	return result
}

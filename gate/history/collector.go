package history

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Collector draws up a receipt from events as they pass, without keeping them.
type Collector struct {
	receipt                   Receipt
	files, commands, failures itemCounter
	risks                     riskList
	agents                    map[string]bool
	sessions                  map[event.SessionKey]*ending
	hasGoal                   atomic.Bool // Wants is called from other goroutines
	finished                  bool
}

// An ending is how a session stands after its last call.
type ending struct {
	untested   bool // files changed since the tests last passed
	lastFailed bool
}

// Watch returns a collector for the check that c is about to run. Under
// NoPreviews it returns nil, since a receipt is made of argument text.
func Watch(c *gate.Config) *Collector {
	if c.NoPreviews {
		return nil
	}
	collector := newCollector()
	c.Watch = collector
	return collector
}

func newCollector() *Collector {
	return &Collector{
		files:    newItemCounter(maxItems),
		commands: newItemCounter(maxItems),
		failures: newItemCounter(maxItems),
		risks:    riskList{byKey: map[riskKey]*Risk{}},
		agents:   map[string]bool{},
		sessions: map[event.SessionKey]*ending{},
	}
}

// Wants implements [gate.Watcher].
func (c *Collector) Wants(kind event.Kind) bool {
	return kind == event.FileChange || kind == event.Command || kind == trace.Opening && !c.hasGoal.Load()
}

// See implements [gate.Watcher].
func (c *Collector) See(e policy.Assessed) { c.add(&record{Event: *e.Event, effects: effectsOf(e)}) }

// Receipt returns the receipt, with the verdicts of the check that was watched.
// A nil collector has none.
func (c *Collector) Receipt(checked *gate.Result) *Receipt {
	if c == nil {
		return nil
	}
	if c.finished {
		return &c.receipt
	}
	c.receipt.Counts = checked.Counts
	c.risks.settle(checked.Judgement)
	if checked.Judgement != nil {
		for _, f := range slices.Concat(checked.Judgement.Findings, checked.Judgement.Noted) {
			first := f.Examples[0]
			c.addFinding(someCalls{Finding: f, at: first.Place, example: func() redact.Text { return first.Preview }})
		}
	}
	return c.finish(checked)
}

func (c *Collector) addFinding(calls someCalls) {
	c.risks.addFinding(calls.Finding, calls.Count, calls.at, calls.example)
	c.receipt.addNotices(calls)
	c.receipt.addApproval(calls)
}

func (c *Collector) add(r *record) {
	if r.Kind.IsReserved() {
		return
	}
	c.receipt.cover(r.Time)
	switch r.Kind {
	case event.Prompt:
		if !c.hasGoal.Load() && !r.IsOfSubagent() {
			c.receipt.Goal = r.summary()
			c.hasGoal.Store(!c.receipt.Goal.IsZero())
		}
	case event.FileChange:
		c.addChange(r, gjson.Get(r.Args.JSON, "path").Str, redact.Name(gjson.Get(r.Args.JSON, "change").Str))
	case event.Command:
		c.addCall(asShellCall(r))
	case event.ToolCall:
		c.addCall(r)
	}
}

// asShellCall lets a receipt read the command of "gate record" as it reads an
// agent's: for what it touched, its risks, and whether it ran the tests.
func asShellCall(command *record) *record {
	call := &record{Event: command.Event}
	call.Kind = event.ToolCall
	call.Tool = "Shell"
	call.Args = event.Args{JSON: gjson.Get(command.Args.JSON, "{command}").Raw}
	call.effects = new(policy.ActionsOf(&call.Event))
	call.failure = redact.Sprintf("exit status %s", redact.Name(gjson.Get(command.Args.JSON, "exit_status").Raw))
	return call
}

func (c *Collector) endingOf(r *record) *ending {
	key := r.SessionKey()
	end := c.sessions[key]
	if end == nil {
		end = new(ending)
		c.sessions[event.SessionKey(strings.Clone(string(key)))] = end
	}
	return end
}

var changeWords = map[action.How]redact.Text{
	action.Wrote:   redact.Const("written"),
	action.Edited:  redact.Const("edited"),
	action.Deleted: redact.Const("deleted"),
	action.Removed: redact.Const("deleted"),
	action.Filled:  redact.Const("moved here"),
}

func (c *Collector) addCall(call *record) {
	if first := call.SameAs(); first != nil && c.sessions[event.SessionKey(first.Session)] != nil {
		c.countOutcome(call) // the rest is known from the call's first line
		return
	}
	if call.Actor != "" && len(c.agents) < maxItems && !c.agents[call.Actor] {
		c.agents[strings.Clone(call.Actor)] = true
	}
	c.countOutcome(call)
	if command := call.effects.Command; command != "" {
		c.commands.add(command, call.Place, redact.String(string(call.Outcome)), call.summary)
	}
	for _, touch := range call.effects.Touches {
		if touch.How.Changes() && call.mayHaveActed() {
			c.addChange(call, touch.Path, changeWords[touch.How])
		}
	}
	end := c.endingOf(call)
	end.lastFailed = call.Outcome == event.Failed
	mayHavePassed := call.Outcome == event.Ran || call.Outcome == ""
	for _, a := range call.effects.Actions {
		if a.Name == action.TestRun && mayHavePassed && !a.Params.Flag("masked") {
			end.untested = false
		}
	}
	c.risks.addActions(call)
}

func (c *Collector) countOutcome(call *record) {
	switch call.Outcome {
	case event.Failed:
		c.receipt.Failed++
		c.failures.add(call.Tool+call.Args.JSON, call.Place, call.failure, call.toolAndSummary)
	case event.Denied:
		c.receipt.Blocked++
	case event.Faked:
		c.receipt.Faked++
	}
}

func (c *Collector) addChange(r *record, path string, how redact.Text) {
	path = r.inProject(path)
	if strings.HasPrefix(path, "/tmp/") || strings.HasPrefix(path, "/dev/") {
		return
	}
	// The recorder lists changed files when all else is over, which says nothing of their order.
	if r.Kind == event.ToolCall {
		c.endingOf(r).untested = true
	} else if item := c.files.byKey[path]; item != nil {
		item.Note = how // git confirms a change that is already counted
		return
	}
	c.files.add(path, r.Place, how, func() redact.Text { return shorten(path) })
}

func (c *Collector) finish(checked *gate.Result) *Receipt {
	c.finished = true
	r := &c.receipt
	r.Sessions = len(c.sessions)
	r.Files = c.files.Items
	r.Commands = c.commands.Items
	r.Failures = c.failures.Items
	r.Risks = c.risks.sorted()
	slices.SortStableFunc(r.Notices, func(a, b *Notice) int { return b.Severity.Rank() - a.Severity.Rank() })
	for _, agent := range slices.Sorted(maps.Keys(c.agents)) {
		r.Agents = append(r.Agents, redact.Name(agent))
	}
	var worst ending
	for _, end := range c.sessions {
		worst.untested = worst.untested || end.untested
		worst.lastFailed = worst.lastFailed || end.lastFailed
	}
	r.Checklist = r.checklist(worst)
	r.Recommendation = r.advise(damageIn(checked), worst)
	return r
}

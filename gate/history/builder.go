package history

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/internal/phrase"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// A receiptBuilder is the one maker of receipts. It takes the steps, each with its final outcome, then
// settles the risks, and then takes the verdicts.
type receiptBuilder struct {
	receipt                                       Receipt
	files, unsureFiles, commands, failed, stopped itemCounter
	risks                                         riskList
	findings                                      findingList
	failures                                      checkFailures
	agents                                        map[string]bool
	sessions                                      map[event.SessionKey]*session
	sessionList                                   []*session // in the order of their first steps
}

// A session is how one stands after its latest step.
type session struct {
	name, goal redact.Text
	at         event.Place
	calls      int
	ending
}

type ending struct {
	untested   bool // files changed since the tests last passed
	lastFailed bool
}

func newReceiptBuilder() *receiptBuilder {
	return &receiptBuilder{agents: map[string]bool{}, sessions: map[event.SessionKey]*session{}}
}

func (b *receiptBuilder) addSteps(run *Run) {
	for _, rec := range run.records {
		b.addStep(rec)
	}
	for _, rec := range run.texts {
		b.risks.addSecrets(rec)
	}
}

func (b *receiptBuilder) addStep(r *record) {
	b.receipt.cover(r.Time)
	switch r.Kind {
	case event.Prompt:
		b.addPrompt(r)
	case event.Checkpoint:
		if r.Tool == event.SessionStart || r.Tool == event.SessionEnd {
			b.receipt.LacksEnd = r.Tool == event.SessionStart
		}
	case event.FileChange:
		b.addChange(r, gjson.Get(r.Args.JSON, "path").Str, redact.Name(gjson.Get(r.Args.JSON, "change").Str))
	case event.Command:
		b.addCall(asShellCall(r))
	case event.ToolCall:
		b.addCall(r)
	}
}

func (b *receiptBuilder) addPrompt(prompt *record) {
	s := b.sessionOf(prompt)
	if !s.goal.IsZero() || prompt.IsOfSubagent() || len(b.sessionList) > maxItems {
		return
	}
	s.goal = prompt.summary()
	if b.receipt.Goal.IsZero() {
		b.receipt.Goal = s.goal
	}
}

// asShellCall lets a receipt read the command of "gate record" as it reads an
// agent's: for what it touched, its risks, and whether it ran the tests.
func asShellCall(command *record) *record {
	call := &record{Event: command.Event, secrets: command.secrets}
	call.Kind = event.ToolCall
	call.Tool = "Shell"
	call.Args = event.Args{JSON: gjson.Get(command.Args.JSON, "{command}").Raw}
	call.effects = new(policy.ActionsOf(&call.Event))
	call.failure = redact.Sprintf("exit status %s", redact.Name(gjson.Get(command.Args.JSON, "exit_status").Raw))
	return call
}

func (b *receiptBuilder) sessionOf(r *record) *session {
	s := b.sessions[r.SessionKey()]
	if s == nil {
		key := strings.Clone(string(r.SessionKey()))
		s = &session{name: redact.String(key), at: r.Place}
		b.sessions[event.SessionKey(key)] = s
		b.sessionList = append(b.sessionList, s)
	}
	return s
}

var changeWords = map[action.How]redact.Text{
	action.Wrote:   redact.Const("written"),
	action.Edited:  redact.Const("edited"),
	action.Deleted: redact.Const("deleted"),
	action.Removed: redact.Const("deleted"),
	action.Filled:  redact.Const("moved here"),
}

func (b *receiptBuilder) addCall(call *record) {
	if call.Actor != "" && len(b.agents) < maxItems && !b.agents[call.Actor] {
		b.agents[strings.Clone(call.Actor)] = true
	}
	b.countOutcome(call)
	if command := call.effects.Command; command != "" {
		b.commands.add(command, call.Place, redact.String(string(call.Outcome)), call.summary)
	}
	for _, touch := range call.effects.Touches {
		if touch.How.Changes() && call.mayHaveActed() {
			b.addChange(call, touch.Path, changeWords[touch.How])
		}
	}
	s := b.sessionOf(call)
	s.calls++
	s.lastFailed = call.Outcome == event.Failed
	if call.passesTests() {
		s.untested = false
	}
	b.risks.addCall(call)
}

func (b *receiptBuilder) countOutcome(call *record) {
	switch call.Outcome {
	case event.Failed:
		b.receipt.Failed++
		b.failed.add(call.Tool+call.Args.JSON, call.Place, call.failure, call.toolAndSummary)
	case event.Denied:
		b.receipt.Blocked++
	case event.Faked:
		b.receipt.Faked++
	}
	if call.wasStopped() {
		outcome := phrase.Outcome(call.Outcome)
		b.stopped.add(outcome.String()+call.Tool+call.Args.JSON, call.Place, outcome, call.toolAndSummary)
	}
}

func (b *receiptBuilder) addChange(r *record, path string, how redact.Text) {
	path = r.inProject(path)
	if strings.HasPrefix(path, "/tmp/") || strings.HasPrefix(path, "/dev/") {
		return
	}
	text := func() redact.Text { return shorten(path) }
	// The recorder lists changed files when all else is over, which says nothing of their order.
	if r.Kind == event.ToolCall {
		b.sessionOf(r).untested = true
	} else if item := b.files.find(path); item != nil {
		item.Note = how // git confirms a change that is already counted
		return
	}
	if r.Kind == event.ToolCall && r.Outcome == event.Failed {
		b.unsureFiles.add(path, r.Place, redact.Text{}, text)
	} else {
		b.files.add(path, r.Place, how, text)
	}
}

// addVerdict passes over a step that was not judged.
func (b *receiptBuilder) addVerdict(r *record) {
	if r.finding == nil {
		return
	}
	b.receipt.Counts.Add(r.finding.Ruling, 1)
	if isRemarkable(r.finding) {
		b.findings.add(r)
		b.risks.addVerdict(r)
	}
}

// finish is given the command that shows the same run, if there is one.
func (b *receiptBuilder) finish(checked *gate.Result, command redact.Text) *Receipt {
	r := &b.receipt
	r.Command = command
	r.Files = b.files.Items
	r.UnsureFiles = b.unsureFiles.Items
	r.Commands = b.commands.Items
	r.Failures = b.failed.Items
	r.Stopped = b.stopped.Items
	r.Risks = b.risks.finish()
	for _, calls := range b.findings.all {
		r.addNotices(calls)
		r.addApproval(calls)
		if checked.Fails(calls.whole) {
			b.failures.add(calls.Finding)
		}
	}
	slices.SortStableFunc(r.Notices, func(a, b *Notice) int { return b.Severity.Rank() - a.Severity.Rank() })
	for _, agent := range slices.Sorted(maps.Keys(b.agents)) {
		r.Agents = append(r.Agents, redact.Name(agent))
	}
	if damage := checked.Damage(); damage != nil {
		r.FailedStage = redact.String(damage.Name)
	}
	worst := b.sumUpSessions()
	r.Checklist = r.checklist(worst)
	r.Recommendation = r.advise(b.failures, worst)
	return r
}

// sumUpSessions counts those that have a call, lists their goals, and returns the worst of their endings.
func (b *receiptBuilder) sumUpSessions() (worst ending) {
	r := &b.receipt
	var goals Items
	for _, s := range b.sessionList {
		if s.calls == 0 {
			continue
		}
		r.Sessions++
		worst.untested = worst.untested || s.untested
		worst.lastFailed = worst.lastFailed || s.lastFailed
		if len(goals.List) < maxItems {
			goals.List = append(goals.List, &Item{Text: s.goal, Note: s.name, Count: s.calls, Place: s.at})
		} else {
			goals.More++
		}
	}
	if r.Sessions > 1 {
		r.Goals = goals
	}
	return worst
}

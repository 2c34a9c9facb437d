package history

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

const (
	bytesPerToken = 4
	// stuckAfter is how often one call must fail in a session to be listed.
	stuckAfter        = 3
	maxLargestOutputs = 10
)

// A Survey is the report card of a machine's agents.
type Survey struct {
	// Receipt has only counts and risks.
	Receipt    *Receipt `json:"summary"`
	ActiveDays int      `json:"active_days"`
	Habits     Habits   `json:"habits"`
	// Formats count sessions' files by their format.
	Formats map[string]int `json:"files"`
	// Tokens is all that tools returned, in tokens of about four bytes.
	Tokens  int      `json:"output_tokens"`
	ByTool  []Output `json:"output_by_tool"`
	Largest []Output `json:"largest_outputs"`
	// Stuck are calls that kept failing within one session.
	Stuck   []*Item          `json:"kept_failing"`
	Damaged []redact.Problem `json:"damaged"`
	// PassedOver are the other files that were not read.
	PassedOver []PassedOver `json:"passed_over"`
}

// PassedOver is the files that were left out for one reason.
type PassedOver struct {
	Why   redact.Text `json:"why"`
	Files int         `json:"files"`
	First redact.Text `json:"first"`
}

// Output is how much some calls returned.
type Output struct {
	Of     redact.Text `json:"of"`
	Calls  int         `json:"calls"`
	Tokens int         `json:"tokens"`
}

// Scan surveys the sessions in scope, judged by c's rules. It is no gate: a
// damaged file is listed and the rest is read. Its error is an [event.Problem],
// [event.Problems] or [ErrNoHome].
func Scan(ctx context.Context, c gate.Config, scope Scope) (*Survey, error) {
	where := cmp.Or(strings.Join(scope.Roots, ", "), "the agents' folders")
	source := Source{Config: c, Machine: &scope}
	if err := source.Validate(); err != nil {
		return nil, err
	}
	nothing := event.Problems{{
		Cause: "no session with a tool call was found in " + where,
		Fix:   "look further back with --days 0, or elsewhere with --root",
	}}
	c, isEmpty, _ := source.config() // it was valid just now
	if isEmpty {
		return nil, nothing
	}
	watcher := surveyor{loader: newLoader(scope.covers)}
	c.Watch = watcher
	run := watcher.finish(gate.Check(ctx, c))
	damaged := slices.Concat(run.checked.Stages.Input.Errors(), run.checked.Stages.Chain.Errors())
	if c.NoPreviews && len(damaged) > 0 {
		cause := words.Count(len(damaged), "problem") + " with the history's files"
		damaged = event.Problems{{Cause: cause, Fix: "a scan without --no-previews lists them"}}
	}
	receipt := run.Receipt()
	if receipt.Counts.Total == 0 {
		return nil, append(nothing, damaged...)
	}
	s := &Survey{Receipt: countsAndRisks(receipt), Damaged: redact.Problems(damaged...)}
	calls := run.calls()
	s.countDaysAndFiles(calls, run.checked.Inputs)
	s.Habits = habitsOf(calls, time.Local)
	s.countPassedOver(run.checked.Skipped)
	s.findStuck(calls)
	s.measureOutput(calls)
	if c.NoPreviews {
		s.dropPreviews()
	}
	return s, nil
}

// A surveyor is a loader that keeps little of each call, since a history may hold gigabytes.
type surveyor struct{ *loader }

func (s surveyor) See(e policy.Assessed) {
	before := len(s.records)
	s.loader.See(e)
	if len(s.records) > before && e.Kind == event.ToolCall {
		s.records[before].lighten()
	}
}

// lighten leaves a call that is neither a risk nor a test only what it takes to count it and sum it
// up. All of that is copied, or it would hold on to its whole record.
func (r *record) lighten() {
	if r.effects.Recalled.Asked || slices.ContainsFunc(r.effects.Actions, isRisky) ||
		slices.ContainsFunc(r.effects.Actions, isTestRun) {
		return
	}
	args := event.Args{}
	if r.subject() == "" {
		args = r.detached().Args
	}
	effects := &action.Effects{Command: strings.Clone(r.effects.Command)}
	for _, touch := range r.effects.Touches {
		effects.Touches = append(effects.Touches, action.Touch{Path: strings.Clone(touch.Path), How: touch.How})
	}
	r.effects = effects
	r.Event = event.Event{
		Tool: shared(r.Tool), ID: strings.Clone(r.ID), Args: args, Outcome: event.Outcome(shared(string(r.Outcome))),
		Seq: r.Seq, Place: r.Place, Time: r.Time,
		Actor: shared(r.Actor), Session: shared(r.Session), Recording: shared(r.Recording), Cwd: shared(r.Cwd),
	}
}

// shared copies a text that many events have.
func shared(text string) string { return unique.Make(text).Value() }

// dropPreviews leaves counts, and the names of tools, actions and rules.
func (s *Survey) dropPreviews() {
	s.Largest = nil
	s.Stuck = nil
	for _, risk := range s.Receipt.Risks {
		risk.Example = redact.Text{}
		risk.Place = event.Place{}
	}
	for i := range s.PassedOver {
		s.PassedOver[i].First = redact.Text{}
	}
}

func countsAndRisks(r *Receipt) *Receipt {
	return &Receipt{
		Span: r.Span, Sessions: r.Sessions, Agents: r.Agents, Risks: r.Risks, FailedStage: r.FailedStage,
		Counts: r.Counts, Failed: r.Failed, Blocked: r.Blocked, Faked: r.Faked,
	}
}

func (s *Survey) countDaysAndFiles(calls []*record, inputs []trace.Input) {
	days := map[string]bool{}
	files := map[string]bool{}
	for _, call := range calls {
		files[call.File] = true
		if !call.Time.IsZero() {
			days[call.Time.UTC().Format(time.DateOnly)] = true
		}
	}
	s.ActiveDays = len(days)
	s.Formats = map[string]int{}
	for _, input := range inputs {
		if files[input.File] {
			s.Formats[input.Format]++
		}
	}
}

func (s *Survey) countPassedOver(skipped []trace.Skipped) {
	positions := map[string]int{}
	for _, file := range skipped {
		i, seen := positions[file.What]
		if !seen {
			i = len(s.PassedOver)
			positions[file.What] = i
			s.PassedOver = append(s.PassedOver, PassedOver{Why: redact.String(file.What), First: redact.String(file.File)})
		}
		s.PassedOver[i].Files++
	}
}

func (s *Survey) findStuck(calls []*record) {
	failures := itemCounter{unbounded: true}
	for _, call := range calls {
		if call.Outcome == event.Failed {
			text := call.toolAndSummary()
			failures.add(string(call.SessionKey())+text.String(), call.Place, call.failure, func() redact.Text { return text })
		}
	}
	s.Stuck = slices.DeleteFunc(failures.List, func(item *Item) bool { return item.Count < stuckAfter })
	slices.SortStableFunc(s.Stuck, func(a, b *Item) int { return b.Count - a.Count })
}

// measureOutput reorders the calls.
func (s *Survey) measureOutput(calls []*record) {
	byTool := map[string]Output{}
	for _, call := range calls {
		output, seen := byTool[call.Tool]
		if !seen {
			output.Of = redact.Name(call.Tool)
		}
		output.Calls++
		output.Tokens += tokensOf(call)
		byTool[call.Tool] = output
		s.Tokens += tokensOf(call)
	}
	s.ByTool = slices.SortedFunc(maps.Values(byTool), func(a, b Output) int {
		return cmp.Or(b.Tokens-a.Tokens, a.Of.Compare(b.Of))
	})

	slices.SortStableFunc(calls, func(a, b *record) int { return b.outputBytes - a.outputBytes })
	largest, _ := words.First(calls, maxLargestOutputs)
	for _, call := range largest {
		if tokens := tokensOf(call); tokens > 0 {
			s.Largest = append(s.Largest, Output{Of: call.toolAndSummary(), Calls: 1, Tokens: tokens})
		}
	}
}

func tokensOf(call *record) int { return call.outputBytes / bytesPerToken }

package history

import (
	"cmp"
	"slices"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
)

// A Filter chooses steps. An empty part lets everything through.
type Filter struct {
	// Tools and Agents are globs. A tool glob also matches a call's actions.
	Tools, Agents []string
	// Verdicts are among pass, approval, refused, unchecked and unmapped.
	Verdicts []string
	// Outcomes are each an [event.Outcome], or "unknown".
	Outcomes     []string
	Since, Until time.Time
	// SinceCheckpoint keeps what came after the last checkpoint.
	SinceCheckpoint bool
}

const unknownOutcome = "unknown"

func (f *Filter) isEmpty() bool {
	return !f.needsSteps() && len(f.Agents)+len(f.Verdicts) == 0 && f.Since.IsZero() && f.Until.IsZero()
}

// needsSteps reports whether the filter asks about something that a listing does not know.
func (f *Filter) needsSteps() bool {
	return f.SinceCheckpoint || len(f.Tools) > 0 || len(f.Outcomes) > 0
}

// Narrow returns the run with only the steps that the filter chooses.
func (r *Run) Narrow(f Filter) *Run {
	records := r.records
	if f.SinceCheckpoint {
		records = records[r.lastCheckpoint()+1:]
	}
	narrowed := *r
	narrowed.records = slices.DeleteFunc(slices.Clone(records), func(rec *record) bool { return !f.choosesStep(rec) })
	narrowed.Filtered = r.Filtered || len(narrowed.records) < len(r.records)
	if narrowed.Filtered {
		narrowed.texts = nil
	}
	return &narrowed
}

// lastCheckpoint is an index, or -1. It passes over the marks that a recorder
// leaves after the last call, since nothing ever follows those.
func (r *Run) lastCheckpoint() int {
	callFollows := false
	for i, rec := range slices.Backward(r.records) {
		isEndMark := rec.Tool == event.TurnEnd || rec.Tool == event.SessionEnd
		if rec.Kind == event.Checkpoint && (callFollows || !isEndMark) {
			return i
		}
		if rec.Kind == event.ToolCall {
			callFollows = true
		}
	}
	return -1
}

func (f *Filter) choosesStep(r *record) bool {
	return f.choosesTool(r) && f.choosesOutcome(r) && f.choosesVerdict(r.ruling()) &&
		matchesAny(f.Agents, r.Actor) && f.overlaps(Span{Start: r.Time, End: r.Time})
}

func (f *Filter) choosesTool(r *record) bool {
	if r.Kind != event.ToolCall {
		return len(f.Tools) == 0
	}
	matches := func(a action.Action) bool { return matchesAny(f.Tools, a.Name) }
	return matchesAny(f.Tools, r.Tool) || slices.ContainsFunc(r.effects.Actions, matches)
}

func (f *Filter) choosesOutcome(r *record) bool {
	if r.Kind != event.ToolCall && r.Kind != event.Command {
		return len(f.Outcomes) == 0
	}
	return matchesAny(f.Outcomes, cmp.Or(string(r.Outcome), unknownOutcome))
}

func (f *Filter) choosesVerdict(ruling *policy.Ruling) bool {
	var counts policy.Counts
	if ruling != nil {
		counts.Add(ruling, 1)
	}
	return f.choosesAnyOf(counts)
}

// choosesAnyOf reports whether some of the counted calls have a verdict that is asked for.
func (f *Filter) choosesAnyOf(c policy.Counts) bool {
	return len(f.Verdicts) == 0 || slices.ContainsFunc(f.Verdicts, func(verdict string) bool {
		switch verdict {
		case "pass":
			return c.Pass > 0
		case "approval":
			return c.Approval > 0
		case "refused":
			return c.Refused > 0
		case "unchecked":
			return c.Unchecked > 0
		case "unmapped":
			return c.Unmapped > 0
		}
		return false
	})
}

// overlaps reports whether any of the span lies between Since and Until.
func (f *Filter) overlaps(s Span) bool {
	endsTooEarly := !f.Since.IsZero() && s.End.Before(f.Since)
	startsTooLate := !f.Until.IsZero() && (s.Start.IsZero() || s.Start.After(f.Until))
	return !endsTooEarly && !startsTooLate
}

// Narrow returns the runs that may hold a step which the filter chooses.
func (l *Listing) Narrow(f Filter) *Listing {
	narrowed := *l
	narrowed.Runs = slices.DeleteFunc(slices.Clone(l.Runs), func(e *Entry) bool { return !f.choosesRun(e) })
	return &narrowed
}

func (f *Filter) choosesRun(e *Entry) bool {
	hasAgent := matchesAny(f.Agents, e.actor) || slices.Contains(f.Agents, e.Agent.String())
	return hasAgent && f.overlaps(e.Span) && f.choosesAnyOf(e.Counts)
}

func matchesAny(globs []string, name string) bool {
	matches := func(glob string) bool { return glob == name || doublestar.MatchUnvalidated(glob, name) }
	return len(globs) == 0 || slices.ContainsFunc(globs, matches)
}

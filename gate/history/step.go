package history

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

const (
	maxSummaryBytes = 400
	maxErrorBytes   = 200
)

// A Step is one event of a run.
type Step struct {
	// Kind is empty for a tool call.
	Kind redact.Text `json:"kind,omitzero"`
	Tool redact.Text `json:"tool,omitzero"`
	ID   redact.Text `json:"id,omitzero"`
	event.Place
	Time    time.Time     `json:"at,omitzero"`
	Agent   redact.Text   `json:"agent,omitzero"`
	Outcome event.Outcome `json:"outcome,omitempty"`
	// Summary is the command, the prompt, or the arguments in short.
	Summary redact.Text `json:"summary"`
	// Error is what a failed call returned, in short.
	Error      redact.Text   `json:"error,omitzero"`
	ApprovedBy []redact.Text `json:"approved_by,omitempty"`
	// Ruling is nil for what was not judged.
	*policy.Ruling `json:"ruling,omitzero"`
}

// A record is an event with what is known of it. Its text is as recorded, and is
// only redacted and summed up for the few that get shown.
type record struct {
	event.Event
	effects   *action.Effects // never nil
	class     event.Class
	finding   *policy.Finding // nil if it was not judged
	approvers []redact.Text   // as the judge counts them
	// outputBytes is the size of a call's result, and failure its start if the call failed.
	outputBytes int
	failure     redact.Text
	hasReply    bool
	// secrets are the kinds that its result holds.
	secrets []string
	// isSecondHand means that its text is the judge's preview: see [recordOf].
	isSecondHand bool
}

// noEffects is shared, and never changed.
var noEffects = new(action.Effects)

func effectsOf(e policy.Assessed) *action.Effects { return cmp.Or(e.Effects, noEffects) }

// A reply is what is kept of a tool's result or error.
type reply struct {
	outcome event.Outcome
	bytes   int
	start   redact.Text // of a long text, the lines that read as errors; empty if the call ran
	secrets []string    // their kinds
}

func newReply(e *event.Event) reply {
	text := e.Args.Text()
	r := reply{outcome: e.Outcome, bytes: redact.Size(text), secrets: redact.KindsIn(text)}
	if e.Outcome != event.Ran {
		text = cmp.Or(gjson.Get(e.Args.JSON, "error").Str, text)
		r.start = shorten(text).OneLine().Clip(maxErrorBytes)
		if len(text) > maxErrorBytes {
			r.start = cmp.Or(redact.Failure(text, maxErrorBytes).OneLine(), r.start)
		}
	}
	return r
}

// conclude also gives the call its outcome, if the reply came too late for the reader to do so.
func (r *record) conclude(answer reply) {
	r.Outcome = cmp.Or(r.Outcome, answer.outcome)
	r.outputBytes = max(r.outputBytes, answer.bytes)
	r.hasReply = true
	for _, kind := range answer.secrets {
		if !slices.Contains(r.secrets, kind) {
			r.secrets = append(r.secrets, kind)
		}
	}
	if r.Outcome == event.Failed {
		r.failure = cmp.Or(answer.start, r.failure)
	}
}

// awaitsReply reports a call whose result may yet say whether it failed, or why.
func (r *record) awaitsReply() bool {
	return r.Kind == event.ToolCall && r.ID != "" && !r.hasReply && (r.Outcome == "" || r.Outcome == event.Failed)
}

// detached has what an example needs of a call, and does not hold on to the input around it.
func (r *record) detached() *event.Event {
	return &event.Event{
		Tool: strings.Clone(r.Tool), Args: event.Args{JSON: strings.Clone(r.Args.JSON), Partial: r.Args.Partial},
		Cwd: strings.Clone(r.Cwd), Workdir: strings.Clone(r.Workdir), Branch: strings.Clone(r.Branch),
	}
}

func isTestRun(a action.Action) bool { return a.Name == action.TestRun }

// passesTests reports a call that ran tests whose failure would have shown, and did not fail.
func (r *record) passesTests() bool {
	counts := func(a action.Action) bool { return isTestRun(a) && !a.Params.Flag("masked") }
	return (r.Outcome == event.Ran || r.Outcome == "") && slices.ContainsFunc(r.effects.Actions, counts)
}

func (r *record) step() *Step {
	return &Step{
		ApprovedBy: r.approvers,
		Kind:       redact.Name(string(r.Kind)),
		Tool:       redact.Name(r.Tool),
		ID:         redact.Name(r.ID),
		Place:      r.Place,
		Time:       r.Time,
		Agent:      redact.Name(r.Actor),
		Outcome:    r.Outcome,
		Summary:    r.summary(),
		Error:      r.failure,
		Ruling:     r.ruling(),
	}
}

func (r *record) ruling() *policy.Ruling {
	if r.finding == nil {
		return nil
	}
	return r.finding.Ruling
}

// summary is what the event is about, or else its arguments.
func (r *record) summary() redact.Text {
	subject := r.subject()
	if subject == "" && !r.isSecondHand && (r.Kind == event.ToolCall || r.Args.JSON != "") {
		return redact.Preview(r.Args).Clip(maxSummaryBytes)
	}
	return shorten(subject)
}

// subject is the event's command, its text or the files that it touched.
func (r *record) subject() string {
	switch {
	case r.Kind == event.Command:
		return gjson.Get(r.Args.JSON, "command").Str
	case r.Kind != event.ToolCall, r.isSecondHand:
		return r.Args.Text()
	case r.effects.Command != "":
		return r.effects.Command
	case len(r.effects.Touches) == 0, gjson.Get(r.Args.JSON, "pattern").Exists():
		return "" // a search says more by its pattern
	}
	var paths []string
	for _, touch := range r.effects.Touches {
		paths = append(paths, r.inProject(touch.Path))
	}
	return strings.Join(slices.Compact(paths), ", ")
}

func (r *record) toolAndSummary() redact.Text {
	return redact.Join([]redact.Text{redact.Name(r.Tool), r.summary()}, ": ")
}

func shorten(text string) redact.Text { return redact.Start(strings.TrimSpace(text), maxSummaryBytes) }

// inProject leaves the working folder out of a path.
func (r *record) inProject(path string) string {
	if inside, ok := strings.CutPrefix(path, strings.TrimSuffix(r.Cwd, "/")+"/"); ok && r.Cwd != "" {
		return inside
	}
	return path
}

// wasStopped reports whether a call was blocked or faked, and so did nothing.
func (r *record) wasStopped() bool { return r.Outcome == event.Denied || r.Outcome == event.Faked }

// mayHaveActed reports whether a call may have had an effect. A command that failed
// may have done part of its work; any other failed call is taken to have done none.
func (r *record) mayHaveActed() bool {
	return !r.wasStopped() && (r.Outcome != event.Failed || r.effects.Command != "")
}

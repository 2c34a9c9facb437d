package history

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Run is the steps of one session, or of all that some files hold.
type Run struct {
	Name redact.Text
	// Filtered means that steps were left out on request.
	Filtered bool

	checked *gate.Result
	records []*record // in order of time
	// texts are the results and responses that were judged. They count, but are no steps.
	texts []*record
}

// Steps describes each of the run's events, in order of time.
func (r *Run) Steps() []*Step {
	steps := make([]*Step, len(r.records))
	for i, rec := range r.records {
		steps[i] = rec.step()
	}
	return steps
}

// Damage returns the stage that shows the run's files to be unreadable or altered, or nil.
func (r *Run) Damage() *gate.Stage { return damageIn(r.checked) }

// Checked is the check that the run was read in. Its counts may cover other runs too.
func (r *Run) Checked() *gate.Result { return r.checked }

// Files are those that hold the run's steps.
func (r *Run) Files() []string {
	var files []string
	for _, rec := range r.records {
		if !slices.Contains(files, rec.File) {
			files = append(files, rec.File)
		}
	}
	return files
}

// damageIn passes over a lack of calls: that fails a check, but leaves a run
// sound enough to look at.
func damageIn(checked *gate.Result) *gate.Stage {
	for stage := range checked.Stages.All() {
		onlyLacksCalls := stage == &checked.Stages.Input && checked.NoCalls
		if stage.Status == gate.Failed && stage != &checked.Stages.Policy && !onlyLacksCalls {
			return stage
		}
	}
	return nil
}

func (r *Run) calls() []*record {
	return slices.DeleteFunc(slices.Clone(r.records), func(rec *record) bool { return rec.Kind != event.ToolCall })
}

// load judges all of c's events, so that limits see every call, and keeps some.
func load(ctx context.Context, c gate.Config, keep func(*event.Event) bool) *Run {
	l := &loader{keep: keep, calls: map[callKey]*record{}, seenAgain: map[int]*record{}}
	c.Watch = l
	checked := gate.Check(ctx, c)
	for _, early := range l.earlyReplies {
		if call := l.callOf(early.key); call != nil {
			call.conclude(early.reply)
		}
	}
	if checked.Judgement != nil {
		l.takeVerdicts(checked.Judgement)
	}
	// A reader is better served by the recorded order unless every step has a time.
	if !slices.ContainsFunc(l.records, func(rec *record) bool { return rec.Time.IsZero() }) {
		slices.SortStableFunc(l.records, func(a, b *record) int { return a.Time.Compare(b.Time) })
	}
	return &Run{checked: checked, records: l.records, texts: l.judgedTexts(checked.Judgement)}
}

// A loader watches a check, and keeps the events that pass its test.
type loader struct {
	keep    func(*event.Event) bool
	records []*record // in order of their ordinals
	texts   []int     // the ordinals of the results and responses that pass the test
	// calls has the latest call with each id, among the records that are indexed.
	// That is put off until a reply comes, so events without any pay nothing.
	calls   map[callKey]*record
	indexed int
	// seenAgain has the calls that a second line shows too, by that line's ordinal.
	seenAgain map[int]*record
	// earlyReplies came before their calls, as they can in separate files.
	earlyReplies []earlyReply
}

type callKey struct {
	session event.SessionKey
	id      string
}

func keyOf(e *event.Event) callKey { return callKey{session: e.SessionKey(), id: e.ID} }

type earlyReply struct {
	key callKey
	reply
}

func (l *loader) Wants(kind event.Kind) bool { return kind != event.Response && !kind.IsReserved() }

func (l *loader) See(e policy.Assessed) {
	if first := e.SameAs(); first != nil {
		if call := l.callOf(callKey{session: event.SessionKey(first.Session), id: first.ID}); call != nil {
			l.seenAgain[e.Seq] = call
			return
		}
	}
	if e.Kind.IsReply() && e.ID != "" {
		l.takeReply(e.Event)
	}
	switch {
	case e.Kind.IsReserved() || !l.keep(e.Event):
	case e.Kind == event.Result || e.Kind == event.Response:
		l.texts = append(l.texts, e.Seq)
	default:
		l.records = append(l.records, &record{Event: *e.Event, effects: effectsOf(e), class: e.Class})
	}
}

// judgedTexts makes records of what the judge has kept, since the texts themselves may be large. j may be nil.
func (l *loader) judgedTexts(j *policy.Judgement) []*record {
	if j == nil || len(l.texts) == 0 {
		return nil
	}
	var texts []*record
	for call, finding := range j.Calls() {
		if _, isKept := slices.BinarySearch(l.texts, call.Seq); isKept {
			e := event.Event{Kind: event.Result, Place: call.Place, Args: event.TextArgs(call.Preview.String())}
			texts = append(texts, &record{Event: e, effects: noEffects, finding: finding, approvers: call.ApprovedBy})
		}
	}
	return texts
}

func (l *loader) takeReply(e *event.Event) {
	if call := l.callOf(keyOf(e)); call != nil {
		call.conclude(newReply(e))
	} else if l.keep(e) {
		// Clone, or the key would hold on to the whole output.
		key := callKey{session: event.SessionKey(strings.Clone(string(e.SessionKey()))), id: strings.Clone(e.ID)}
		l.earlyReplies = append(l.earlyReplies, earlyReply{key: key, reply: newReply(e)})
	}
}

func (l *loader) callOf(key callKey) *record {
	for _, rec := range l.records[l.indexed:] {
		if rec.Kind == event.ToolCall {
			l.calls[keyOf(&rec.Event)] = rec
		}
	}
	l.indexed = len(l.records)
	return l.calls[key]
}

func (l *loader) takeVerdicts(j *policy.Judgement) {
	approvers := j.ApproversBySeq()
	for seq, finding := range j.BySeq() {
		i, kept := slices.BinarySearchFunc(l.records, seq, func(rec *record, seq int) int { return rec.Seq - seq })
		rec := l.seenAgain[seq]
		if kept {
			rec = l.records[i]
		}
		if rec != nil {
			rec.finding = finding
			rec.approvers = approvers[seq]
		}
	}
}

// A Span is the time from a first event to a last.
type Span struct {
	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
}

func (s *Span) cover(t time.Time) {
	if t.IsZero() {
		return
	}
	if s.Start.IsZero() || t.Before(s.Start) {
		s.Start = t
	}
	if t.After(s.End) {
		s.End = t
	}
}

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
	// texts count, but are no steps: results and responses that pass, and what the ledger says it left out.
	texts []*record
	// receipt is nil unless it stands in for the steps: see [Query.OnlyReceipt].
	receipt *Receipt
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
func (r *Run) Damage() *gate.Stage { return r.checked.Damage() }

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

func (r *Run) calls() []*record {
	return slices.DeleteFunc(slices.Clone(r.records), func(rec *record) bool { return rec.Kind != event.ToolCall })
}

// load judges all of c's events, so that limits see every call, and keeps some.
func load(ctx context.Context, c gate.Config, keep func(*event.Event) bool) *Run {
	l := newLoader(keep)
	c.Watch = l
	return l.finish(gate.Check(ctx, c))
}

// A loader watches a check, and keeps the events that pass its test.
type loader struct {
	keep    func(*event.Event) bool
	records []*record // in order of their ordinals
	texts   []text    // the same
	// calls has the latest call with each id, among the records that are indexed.
	// That is put off until a reply comes, so events without any pay nothing.
	calls   map[callKey]*record
	indexed int
	// seenAgain has the calls that a second line shows too, by that line's ordinal.
	seenAgain map[int]*record
	// earlyReplies came before their calls, as they can in separate files, or have none.
	earlyReplies []earlyReply
	printed      printedSecrets
}

// A text is an event that may be judged, and is too large or too dull to keep.
type text struct {
	seq int
	// session is empty for a line that speaks for every session of its file.
	session event.SessionKey
}

func newLoader(keep func(*event.Event) bool) *loader {
	return &loader{keep: keep, calls: map[callKey]*record{}, seenAgain: map[int]*record{}, printed: printedSecrets{}}
}

// keepOnly forgets the other records, and the texts so far.
func (l *loader) keepOnly(records []*record) {
	l.records = records
	l.texts = nil
	l.indexed = 0
	clear(l.calls)
}

func (l *loader) finish(checked *gate.Result) *Run {
	run := &Run{checked: checked}
	for _, early := range l.earlyReplies {
		if call := l.callOf(early.key); call != nil {
			call.conclude(early.reply)
		} else if len(early.secrets) > 0 {
			e := event.Event{Kind: event.Result, Tool: early.tool, Session: string(early.key.session), Place: early.at}
			run.texts = append(run.texts, &record{Event: e, effects: noEffects, secrets: early.secrets})
		}
	}
	run.records = l.records
	if checked.Judgement != nil {
		l.takeVerdicts(checked.Judgement)
		run.addTexts(l.judgedTexts(checked.Judgement))
	}
	// A reader is better served by the recorded order unless every step has a time.
	if !slices.ContainsFunc(run.records, func(rec *record) bool { return rec.Time.IsZero() }) {
		slices.SortStableFunc(run.records, func(a, b *record) int { return a.Time.Compare(b.Time) })
	}
	return run
}

// addTexts makes a step of each result or response that the rules have something to say about.
func (r *Run) addTexts(texts []*record) {
	steps := len(r.records)
	for _, rec := range texts {
		if isRemarkable(rec.finding) && !rec.Kind.IsReserved() {
			r.records = append(r.records, rec)
		} else {
			r.texts = append(r.texts, rec)
		}
	}
	if len(r.records) > steps {
		slices.SortFunc(r.records, func(a, b *record) int { return a.Seq - b.Seq })
	}
}

type callKey struct {
	session event.SessionKey
	id      string
}

func keyOf(e *event.Event) callKey { return callKey{session: e.SessionKey(), id: e.ID} }

type earlyReply struct {
	key  callKey
	tool string
	at   event.Place
	reply
}

func (l *loader) Wants(kind event.Kind) bool { return kind != event.Response && !kind.IsReserved() }

func (l *loader) See(e policy.Assessed) {
	if first := e.SameAs(); first != nil {
		if call := l.callOf(callKey{session: event.SessionKey(first.Session), id: first.ID}); call != nil {
			l.seenAgain[e.Seq] = call
			// The first front cannot tell a proxy's refusal or fake from the tool's own answer.
			if e.Outcome == event.Denied || e.Outcome == event.Faked {
				call.Outcome = e.Outcome
			}
			return
		}
	}
	if e.Kind.IsReply() {
		l.takeReply(e.Event)
	}
	switch {
	case e.Kind == event.LeftOut && e.Session == "":
		l.texts = append(l.texts, text{seq: e.Seq})
	case e.Kind.IsReserved() && e.Kind != event.LeftOut, !l.keep(e.Event):
	case e.Kind == event.Result || e.Kind == event.Response || e.Kind == event.LeftOut:
		l.addText(e.Event)
	default:
		l.records = append(l.records, l.printed.record(e))
	}
}

func (l *loader) addText(e *event.Event) {
	t := text{seq: e.Seq}
	if last := len(l.texts) - 1; last >= 0 && l.texts[last].session == e.SessionKey() {
		t.session = l.texts[last].session
	} else {
		t.session = event.SessionKey(strings.Clone(string(e.SessionKey())))
	}
	l.texts = append(l.texts, t)
}

// judgedTexts makes records of what the judge has kept, since the texts themselves may be large.
func (l *loader) judgedTexts(j *policy.Judgement) []*record {
	find := func(seq int) (int, bool) {
		return slices.BinarySearchFunc(l.texts, seq, func(t text, seq int) int { return t.seq - seq })
	}
	isKept := func(seq int, _ *policy.Finding) bool {
		_, isKept := find(seq)
		return isKept
	}
	var texts []*record
	for call, finding := range j.CallsWhere(isKept) {
		rec := recordOf(call, finding)
		i, _ := find(call.Seq)
		rec.Session = string(l.texts[i].session)
		isInFile := func(other *record) bool { return other.File == rec.File }
		if rec.Session != "" || slices.ContainsFunc(l.records, isInFile) {
			texts = append(texts, rec)
		}
	}
	return texts
}

func (l *loader) takeReply(e *event.Event) {
	if call := l.callOf(keyOf(e)); call != nil {
		call.conclude(l.printed.reply(e))
		return
	}
	if !l.keep(e) {
		return
	}
	if answer := l.printed.reply(e); e.ID != "" || len(answer.secrets) > 0 {
		// Clone, or the key would hold on to the whole output.
		key := callKey{session: event.SessionKey(strings.Clone(string(e.SessionKey()))), id: strings.Clone(e.ID)}
		l.earlyReplies = append(l.earlyReplies, earlyReply{key: key, tool: strings.Clone(e.Tool), at: e.Place, reply: answer})
	}
}

func (l *loader) callOf(key callKey) *record {
	for _, rec := range l.records[l.indexed:] {
		if rec.Kind == event.ToolCall && rec.ID != "" {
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

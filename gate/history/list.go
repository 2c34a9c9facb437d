package history

import (
	"context"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// An Entry is one run in a listing.
type Entry struct {
	Name redact.Text `json:"run"`
	Span
	Agent  redact.Text   `json:"agent,omitzero"`
	Goal   redact.Text   `json:"goal,omitzero"`
	Counts policy.Counts `json:"counts"`

	// These are Name and Agent as recorded.
	key   event.SessionKey
	actor string
	file  string // of its first event
}

// A Listing is the runs in some files, newest first.
type Listing struct {
	Runs []*Entry `json:"runs"`
	// Hint says how to record a run, if no place was named and the usual one has no events.
	Hint redact.Text `json:"-"`

	checked *gate.Result
}

// Damage returns the stage that shows the files to be unreadable or altered, or nil.
func (l *Listing) Damage() *gate.Stage {
	if !l.Hint.IsZero() {
		return nil
	}
	return l.checked.Damage()
}

// List finds the runs in c's events.
func List(ctx context.Context, c gate.Config) *Listing {
	watcher := newLister()
	c.Watch = watcher
	return watcher.listing(&c, gate.Check(ctx, c))
}

// A lister watches a check, and sorts its events into runs.
type lister struct {
	runs  []*Entry
	byKey map[event.SessionKey]*Entry
	// proxies are the sessions with calls that belong to another's run.
	proxies map[event.SessionKey]bool
	bySeq   []*Entry // each event's run, by its ordinal; nil for a line about the ledger
	// leftOut has the lines that say what a ledger left out, by their ordinals. They too are judged.
	leftOut map[int]leftOut
}

// A leftOut speaks for a session or, without one, for its file.
type leftOut struct {
	session event.SessionKey
	file    string
}

func newLister() *lister {
	return &lister{
		byKey: map[event.SessionKey]*Entry{}, proxies: map[event.SessionKey]bool{}, leftOut: map[int]leftOut{},
	}
}

// listing gives the runs their verdicts, and puts them in order.
func (l *lister) listing(c *gate.Config, checked *gate.Result) *Listing {
	if checked.Judgement != nil {
		l.takeVerdicts(checked.Judgement)
	}
	listing := &Listing{Runs: l.runs, checked: checked}
	slices.Reverse(listing.Runs) // without times, the last recorded is the newest
	slices.SortStableFunc(listing.Runs, func(a, b *Entry) int { return b.End.Compare(a.End) })
	if len(c.Events) == 0 && checked.NoEvents {
		listing.Hint = redact.Sprintf("%s; %s", errNoRun.Cause, errNoRun.Fix)
	}
	return listing
}

func (l *lister) takeVerdicts(j *policy.Judgement) {
	byFile := map[string][]*Entry{}
	if len(l.leftOut) > 0 {
		for _, entry := range l.runs {
			byFile[entry.file] = append(byFile[entry.file], entry)
		}
	}
	for seq, finding := range j.BySeq() {
		line, isLeftOut := l.leftOut[seq]
		entries := []*Entry{l.bySeq[seq]}
		switch {
		case isLeftOut && line.session == "":
			entries = byFile[line.file]
		case isLeftOut:
			entries[0] = l.byKey[line.session]
		}
		for _, entry := range entries {
			if entry != nil {
				entry.Counts.Add(finding.Ruling, 1)
			}
		}
	}
}

func (*lister) Wants(kind event.Kind) bool { return kind == trace.Opening || kind == event.Command }

func (l *lister) See(e policy.Assessed) {
	for len(l.bySeq) <= e.Seq {
		l.bySeq = append(l.bySeq, nil)
	}
	if first := e.SameAs(); first != nil && l.byKey[event.SessionKey(first.Session)] != nil {
		l.bySeq[e.Seq] = l.byKey[event.SessionKey(first.Session)]
		l.proxies[event.SessionKey(strings.Clone(e.Session))] = true
		return
	}
	if e.Kind == event.LeftOut {
		l.leftOut[e.Seq] = leftOut{session: event.SessionKey(strings.Clone(e.Session)), file: e.File}
	}
	isProxysReply := e.Kind.IsReply() && l.proxies[e.SessionKey()] && l.byKey[e.SessionKey()] == nil
	if !e.Kind.IsReserved() && !isProxysReply {
		entry := l.entryOf(e.Event)
		entry.add(e.Event)
		l.bySeq[e.Seq] = entry
	}
}

func (l *lister) entryOf(e *event.Event) *Entry {
	if entry := l.byKey[e.SessionKey()]; entry != nil {
		return entry
	}
	key := strings.Clone(string(e.SessionKey()))
	entry := &Entry{Name: redact.Name(key), key: event.SessionKey(key), file: e.File}
	if e.Session == "" {
		entry.Name = redact.String(key) // a path, which is of use only if it is whole
	}
	l.byKey[entry.key] = entry
	l.runs = append(l.runs, entry)
	return entry
}

func (entry *Entry) add(e *event.Event) {
	entry.cover(e.Time)
	if e.IsOfSubagent() {
		return
	}
	if entry.actor == "" && e.Actor != "" {
		entry.actor = strings.Clone(e.Actor)
		entry.Agent = redact.Name(e.Actor)
	}
	if entry.Goal.IsZero() && (e.Kind == event.Prompt || e.Kind == event.Command) {
		entry.Goal = (&record{Event: *e, effects: noEffects}).summary()
	}
}

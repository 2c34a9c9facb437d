package guard

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	chained "github.com/agentgate/agentgate/attestation/ledger"
	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/gate/outbox"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// Add records events of any kind, and stops none. One without a time gets the present.
func (g *Guard) Add(events ...event.Event) error { return g.add(events, nil) }

// AddToRun is [Guard.Add] for the conversations of a recorded command. They are sessions of their own,
// and travel with the commits of the command's.
func (g *Guard) AddToRun(session string, events ...event.Event) error {
	return g.addTravellingWith(session, events, nil)
}

// LeaveOut records that a session's events of these kinds were seen and not added.
func (g *Guard) LeaveOut(session string, kinds ...event.Kind) error {
	e := event.NewLeftOut(kinds)
	e.Session = session
	return g.update(func(t *chained.Tail) error {
		e.Time = now()
		return t.Append(ledger.Encode(&e))
	})
}

// Repair sets aside the torn tail of a killed writer, as any write would.
func (g *Guard) Repair() error { return g.update(func(*chained.Tail) error { return nil }) }

// A line is an event on its way to the ledger, as it came and as it is stored.
type line struct {
	original, stored event.Event
	notes            []ledger.Note
	packed           *outbox.Packed
	travelsWith      string // a session, if it is not the event's own
	isWritten        bool
}

// newLine does all that needs no lock. unwritten are the calls that come with the event.
func (g *Guard) newLine(e event.Event, unwritten toolsByCall) (*line, error) {
	if err := g.complete(&e); err != nil {
		return nil, err
	}
	unwritten.take(&e)
	if lacksName(&e, g.options.Rules) {
		e.Tool = g.toolOf(&e)
	}
	l := &line{original: e, stored: g.stored(e)}
	if g.options.Rules != nil {
		g.options.Rules.AddFacts(&l.original, &l.stored, policy.Storing{Key: g.Key()})
	}
	return l, nil
}

// complete refuses an event that would make the ledger unreadable for good.
func (g *Guard) complete(e *event.Event) error {
	e.Tool = strings.TrimSpace(e.Tool)
	e.Args.JSON = strings.ToValidUTF8(e.Args.JSON, "\uFFFD")
	switch {
	case e.Kind == event.ToolCall && e.Tool == "":
		return errors.New("cannot record a call without the name of its tool")
	case e.Kind.IsReserved():
		return fmt.Errorf("only the ledger's writer may record the kind %q", e.Kind)
	case !isWritable(e.Time):
		return fmt.Errorf("cannot record %s: its time is in the year %d", redact.Name(e.Tool), e.Time.UTC().Year())
	case !isWritable(e.End):
		return fmt.Errorf("cannot record %s: it ends in the year %d", redact.Name(e.Tool), e.End.UTC().Year())
	case e.Args.JSON != "" && !event.IsObject(e.Args.JSON):
		return fmt.Errorf("cannot record %s: its arguments are not a JSON object with distinct keys", redact.Name(e.Tool))
	}
	// These tie events together, so they are judged as the ledger will have them.
	asStored := func(name string) string { return redact.Secrets(strings.ToValidUTF8(name, "\uFFFD")) }
	e.Session = asStored(cmp.Or(e.Session, g.options.Session))
	e.Actor = asStored(cmp.Or(e.Actor, g.options.Agent))
	e.ID = asStored(e.ID)
	return nil
}

func isWritable(t time.Time) bool { return 1 <= t.UTC().Year() && t.UTC().Year() <= 9999 }

// stamp is called under the lock, so that times follow the order of the lines.
func (l *line) stamp(chain string) {
	l.stored.Recording = chain
	l.original.Recording = l.stored.Recording
	if l.stored.Time.IsZero() {
		l.stored.Time = now()
		l.original.Time = l.stored.Time
	}
}

// now is as precise as a time read back from the ledger.
func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }

func (g *Guard) encode(l *line) []byte {
	notes := append(slices.Clone(l.notes), ledger.Note{Name: viaNote, Text: g.options.Via})
	for i := range notes {
		notes[i].Text = g.options.Known.Hide(notes[i].Text)
	}
	return ledger.Encode(&l.stored, notes...)
}

// add refuses events that no ledger could hold. If it cannot write those that are
// sound, it leaves a note among the ledgers.
func (g *Guard) add(events []event.Event, notes []ledger.Note) error {
	return g.addTravellingWith("", events, notes)
}

func (g *Guard) addTravellingWith(session string, events []event.Event, notes []ledger.Note) error {
	if len(events) == 0 {
		return nil
	}
	lines := make([]*line, len(events))
	unwritten := toolsByCall{}
	for i, e := range events {
		var err error
		if lines[i], err = g.newLine(e, unwritten); err != nil {
			return err
		}
		lines[i].notes = notes
		lines[i].travelsWith = session
	}
	err := g.update(func(t *chained.Tail) error { return g.appendAll(t, lines) })
	if err == nil {
		return g.flush(lines...)
	}
	lines = slices.DeleteFunc(lines, func(l *line) bool { return l.isWritten })
	if len(lines) > 0 && g.appendAside(lines) != nil {
		g.NoteLost(lines[0].stored.Session, err)
		return err
	}
	return nil
}

func (g *Guard) appendAll(t *chained.Tail, lines []*line) error {
	if g.keepsAnswers() {
		return g.appendWithAnswers(t, lines)
	}
	for _, l := range lines {
		l.stamp(t.Chain())
	}
	return g.append(t, lines...)
}

func (g *Guard) append(t *chained.Tail, lines ...*line) error {
	if err := t.Append(g.encodeAll(lines)...); err != nil {
		return err
	}
	g.written(lines)
	g.noteWritten(t.Position().File, lines...)
	return nil
}

// flush puts a call on the disk before it runs, if that is quick, and all else
// by the end of the turn.
func (g *Guard) flush(lines ...*line) error {
	switch last := &lines[len(lines)-1].stored; {
	case last.Kind == event.Checkpoint && last.Tool != event.SessionStart:
		g.endTurn(last)
		return cannotRecord(g.writer.Sync())
	case last.Kind == event.ToolCall && !g.options.FlushLater:
		return cannotRecord(g.writer.SyncSoon())
	}
	return nil
}

// Flush puts all that was recorded on the disk.
func (g *Guard) Flush() error { return cannotRecord(g.writer.Sync()) }

// keepsAnswers reports whether each line must say how the rules across calls
// answered, since the lines that they went by may be pruned.
func (g *Guard) keepsAnswers() bool {
	return g.options.Rules != nil && g.writer.Prunes()
}

// appendWithAnswers judges the lines only for their answers. Recording goes on
// without those if the ledger cannot be judged.
func (g *Guard) appendWithAnswers(t *chained.Tail, lines []*line) error {
	for _, l := range lines {
		l.stamp(t.Chain())
		m, late, err := g.recall(t.Position(), &l.original)
		if err == nil && !late {
			err = g.decideAndAppend(t, m, l, nil)
		} else {
			err = g.append(t, l)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// An outcomeFunc says what becomes of an event, which it gets as it was judged.
type outcomeFunc func(*event.Event, *policy.Decision) (event.Outcome, []ledger.Note)

// judge decides an event in the light of all that the ledger's folder holds, and
// writes it. No other writer comes between the two.
func (g *Guard) judge(e event.Event, outcomeOf outcomeFunc) error {
	if g.options.Rules == nil {
		return errNoRules
	}
	l, err := g.newLine(e, toolsByCall{})
	if err != nil {
		return err
	}
	err = g.update(func(t *chained.Tail) error {
		l.stamp(t.Chain())
		m, late, err := g.recall(t.Position(), &l.original)
		if err == nil && late {
			m, err = g.recallUntil(l.original.Time)
		}
		if err != nil {
			return err
		}
		return g.decideAndAppend(t, m, l, outcomeOf)
	})
	if err != nil {
		return err
	}
	return g.flush(l)
}

func (g *Guard) decideAndAppend(t *chained.Tail, m *memory, l *line, outcomeOf outcomeFunc) error {
	if !m.isPartial() {
		g.memory = nil // until the line is written, the memory is ahead of the ledger
	}
	// The number of the line's file is not settled yet, so a waiver of one file leaves new calls alone.
	l.original.File = g.nameInProject(t.Chain() + "-000000.jsonl")
	decision, err := m.live.Decide(&l.original, func(d *policy.Decision) event.Outcome {
		if outcomeOf != nil {
			l.stored.Outcome, l.notes = outcomeOf(&l.original, d)
			l.stored.ApprovedBy = l.original.ApprovedBy
		}
		return l.stored.Outcome
	})
	if err != nil || l.stored.Outcome == held {
		return err
	}
	if g.keepsAnswers() {
		for key, holds := range decision.Answers {
			l.stored.ChangeFacts().SetAnswer(key, holds)
		}
	}
	if err := g.append(t, l); err != nil {
		return err
	}
	if !m.isPartial() {
		g.remember(m, t.Position())
	}
	return nil
}

func (g *Guard) update(change func(*chained.Tail) error) error {
	return cannotRecord(g.writer.Update(change))
}

func cannotRecord(err error) error {
	if err != nil {
		return fmt.Errorf("cannot record: %w", err)
	}
	return nil
}

package guard

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/attestation/chain"
	"github.com/agentgate/agentgate/attestation/ledger"
	"github.com/agentgate/agentgate/gate/internal/pipe"
	codec "github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy/event"
)

// A portion bounds what is read before the memory is saved. A hook that runs out of
// time then leaves the next one less to do.
type portion struct {
	files int
	bytes int64
	// deadline is as in [Options]. To be ended while saving would lose all that was read.
	deadline time.Time
}

var errOutOfTime = errors.New("the earlier runs are not all read yet; try again, and the reading goes on")

// hasTimeForAnother goes by the last, which began at this time, and leaves room for one that is slower.
func (p portion) hasTimeForAnother(began time.Time) bool {
	return p.deadline.IsZero() || time.Until(p.deadline) > 2*time.Since(began)
}

// usualPortion takes a second or two.
var usualPortion = portion{files: 5000, bytes: 64 << 20}

// length is how many of the changes to read next. The zero portion takes all.
func (p portion) length(changes []change) int {
	var bytes int64
	for n, c := range changes {
		if p.files > 0 && (n == p.files || bytes >= p.bytes) {
			return n
		}
		bytes += c.size - c.read
	}
	return len(changes)
}

// readChanges reads all that is new in the folder. current is the file that is being written, if any.
func (m *memory) readChanges(dir, current string) error {
	listed := modified(dir)
	m.LastFile = cmp.Or(m.File, m.LastFile)
	if err := m.moveTo(ledger.Position{}); err != nil { // from here on, only the index says what has been read
		return err
	}
	changes, surveyed, err := m.index.changes(dir, listed != m.Listed, m.LastFile, current)
	if err != nil {
		return err
	}
	changes = slices.DeleteFunc(changes, func(c change) bool {
		return codec.IsGap(c.name) || codec.IsBeside(c.name) && !m.IsBuilding
	})
	m.Listed = 0 // so that a memory which is saved on the way goes on
	for len(changes) > 0 {
		began := time.Now()
		n := m.portion.length(changes)
		if err := m.readPortion(dir, changes[:n], current); err != nil {
			return err
		}
		m.isEmpty = false
		changes = changes[n:]
		if len(changes) == 0 {
			break
		}
		if err := m.save(); err != nil {
			return err
		}
		if !m.portion.hasTimeForAnother(began) {
			return errOutOfTime
		}
	}
	m.index.survey = surveyed
	m.Listed = listed
	m.IsBuilding = false
	m.isEmpty = false
	return nil
}

// readPortion goes on in the chains that the memory knows, and reads other files as a check does.
func (m *memory) readPortion(dir string, changes []change, current string) error {
	ownChain, _ := ledger.ChainOf(current)
	var continued, arrived []change
	for _, c := range changes {
		name, isChained := ledger.ChainOf(c.name)
		head, err := m.index.head(name)
		switch {
		case err != nil:
			return err
		case c.size < c.read, c.read > 0 && !isChained:
			return errStale
		case head.Length > 0, isChained && name == ownChain && !m.IsBuilding:
			continued = append(continued, c)
		default:
			arrived = append(arrived, c)
		}
	}
	read := func(deliver func([]event.Event)) error {
		if err := m.readArrived(dir, arrived, deliver); err != nil {
			return err
		}
		return m.readContinued(dir, continued, deliver)
	}
	if len(arrived) > 0 && !m.isEmpty {
		return m.live.Merge(read)
	}
	return m.live.Replay(m.until, read)
}

func (m *memory) readContinued(dir string, changes []change, deliver func([]event.Event)) error {
	for _, c := range changes {
		name, _ := ledger.ChainOf(c.name)
		head, err := m.index.head(name)
		if err != nil {
			return err
		}
		if err := m.readFile(filepath.Join(dir, c.name), c.read, &head, deliver); err != nil {
			return err
		}
		if err := m.index.note(c.name, c.size, head); err != nil {
			return err
		}
	}
	return nil
}

// readFile delivers the lines that follow head, and moves it.
func (m *memory) readFile(name string, from int64, head *chainHead, deliver func([]event.Event)) error {
	return eachLine(name, from, func(e *event.Event, link chain.Link) error {
		if link.Seq != head.Length || link.Prev != head.Hash {
			return errStale
		}
		*head = headAfter(link)
		if e.Kind == event.Pruned {
			return m.checkPruned(e)
		}
		if lacksName(e, m.rules) {
			return errStale // a rebuild pairs it with its call
		}
		if !e.IsCarried() { // the memory has the original
			deliver([]event.Event{*e})
		}
		return nil
	})
}

// checkPruned makes sure that retention removed only what the memory had read.
func (m *memory) checkPruned(line *event.Event) error {
	if m.IsBuilding {
		return errStale // it has not read what was gone before it began
	}
	for file := range gjson.Get(line.Args.JSON, "files").Values() {
		name, _ := ledger.ChainOf(file.Get("file").Str)
		head, err := m.index.head(name)
		if err != nil {
			return err
		}
		if head.Length < file.Get("length").Int() {
			return errStale
		}
	}
	return nil
}

// readArrived fails on files that would fail a check for their input or their chains: limits
// cannot hold if earlier calls may be missing.
func (m *memory) readArrived(dir string, files []change, deliver func([]event.Event)) error {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file.name
	}
	lastLinks := map[string]chain.Link{} // by file
	options := trace.Options{
		Wants:      func(event.Kind) bool { return true },
		LedgerLine: func(link chain.Link, e *event.Event) { lastLinks[e.File] = link },
	}
	needsOthers := false
	judging := pipe.New(deliver) // on another core
	reading := trace.ReadPart(dir, names, options, func(events []event.Event) {
		for i := range events {
			needsOthers = needsOthers || m.needsOtherFiles(&events[i])
		}
		judging.Go(func() []event.Event { return events })
	})
	judging.Wait()
	if err := doubtIn(reading); err != nil {
		return err
	}
	isTrace := func(input trace.Input) bool { return input.Format != "ledger" }
	if !m.isEmpty && (needsOthers || slices.ContainsFunc(reading.Inputs, isTrace)) {
		return errStale
	}

	for _, file := range files { // the last of a chain comes last
		var head chainHead
		if link, ok := lastLinks[filepath.ToSlash(filepath.Join(dir, file.name))]; ok {
			head = headAfter(link)
		}
		if err := m.index.note(file.name, file.size, head); err != nil {
			return err
		}
	}
	return nil
}

// needsOtherFiles reports an event that a check may complete from another file, or take for a
// repeat there though their sessions differ.
func (m *memory) needsOtherFiles(e *event.Event) bool {
	if e.Session == "" {
		if _, isChained := ledger.ChainOf(e.File); !isChained {
			return true
		}
	}
	return lacksName(e, m.rules)
}

func doubtIn(reading *trace.Reading) error {
	if len(reading.Breaks) > 0 {
		b := reading.Breaks[0]
		return fmt.Errorf("the earlier calls are in doubt: %s:%d: %s", b.File, b.Line, b.Cause())
	}
	for _, p := range reading.Problems {
		if !codec.IsGap(p.File) {
			return fmt.Errorf("the earlier calls are in doubt: %s: %s", p.Place, p.Cause)
		}
	}
	return nil
}

package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/attestation/chain"
	"github.com/agentgate/agentgate/attestation/ledger"
	codec "github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

// A memory is what the judge knows of the ledger, and how far it has read. It
// keeps what it has read of files that are gone since. Whenever the folder does
// not fit it, it is rebuilt from there.
type memory struct {
	rules *policy.Rules
	live  *policy.Live
	progress
	// index is nil until the list of files has to be looked at.
	index *index
	cache *cache
	// unsaved counts calls since the last save; it starts out due.
	unsaved int
	// partial means that later events were left out, to judge one that is late.
	partial bool
}

// progress is enough to catch up while the list of files stays as it is.
type progress struct {
	// File is the one that was last appended to. Offset and Head are its end.
	File   string
	Offset int64
	Head   chainHead
	// Listed is when the list of files had last changed.
	Listed int64
}

// An index says how much has been read of every file and chain.
type index struct {
	Sizes map[string]int64
	Heads map[string]chainHead
}

type chainHead struct {
	Length int64
	Hash   string
}

func headOf(h ledger.Head) chainHead {
	return chainHead{Length: h.Length, Hash: fmt.Sprintf("%x", h.Hash)}
}
func headAfter(l chain.Link) chainHead { return chainHead{Length: l.Seq + 1, Hash: l.Hash} }

// saveEvery lets a process that lives long save seldom. Others read what it has
// written since from the ledger.
const saveEvery = 200

var errStale = errors.New("the folder has changed other than by appending")

// recall returns a memory of the whole folder, whose current chain ends at end,
// and whether the event that is to be judged is too late for it.
func (g *Guard) recall(end ledger.Position, e *event.Event) (m *memory, late bool, err error) {
	ours := g.memory
	g.memory = nil
	sources := []func() (*memory, error){
		func() (*memory, error) { return ours, nil },
		g.load,
		func() (*memory, error) { return g.rebuild(time.Time{}) },
	}
	for _, source := range sources {
		m, err = source()
		if m == nil || err != nil {
			continue
		}
		if err = m.catchUp(g.Dir(), end); err != nil {
			continue
		}
		late, err = m.live.IsLate(e)
		if err == nil {
			g.memory = m
			return m, late, nil
		}
	}
	return nil, false, err
}

// remember keeps a memory that has seen the line which ends at end.
func (g *Guard) remember(m *memory, end ledger.Position) {
	if end.File != m.File {
		// The file before has had its last line.
		if err := m.loadIndex(); err != nil {
			return
		}
	}
	m.moveTo(end)
	m.unsaved++
	if m.unsaved > saveEvery {
		if err := m.save(); err != nil {
			return // the next call starts from the disk
		}
		m.unsaved = 0
	}
	g.memory = m
}

func (m *memory) moveTo(end ledger.Position) {
	m.File = end.File
	m.Offset = end.Offset
	m.Head = headOf(end.Head)
	if m.index != nil {
		m.index.note(m.progress)
	}
}

func (x *index) note(p progress) {
	if name, ok := ledger.ChainOf(p.File); ok {
		x.Sizes[p.File] = p.Offset
		x.Heads[name] = p.Head
	}
}

// catchUp reads what other writers have added.
func (m *memory) catchUp(dir string, end ledger.Position) error {
	read := m.readCurrentFile
	if listed := modified(dir); listed != m.Listed || end.File != m.File {
		m.Listed = listed
		read = m.readNewFiles
	} else if end.Offset == m.Offset {
		read = nil
	}
	if read != nil {
		err := m.live.Replay(time.Time{}, func(deliver func([]event.Event)) error { return read(dir, deliver) })
		if err != nil {
			return err
		}
	}
	head := m.Head
	if name, ok := ledger.ChainOf(end.File); ok && end.File != m.File {
		head = m.index.Heads[name]
	}
	if end.Head.Length > 0 && head != headOf(end.Head) {
		return errStale
	}
	m.moveTo(end)
	return nil
}

func (m *memory) readCurrentFile(dir string, deliver func([]event.Event)) error {
	return m.readFile(filepath.Join(dir, m.File), m.Offset, &m.Head, deliver)
}

func (m *memory) readNewFiles(dir string, deliver func([]event.Event)) error {
	sizes, err := list(dir)
	if err != nil {
		return err
	}
	if err := m.loadIndex(); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(sizes)) {
		from, known := m.index.Sizes[name]
		if known && sizes[name] == from {
			continue
		}
		if sizes[name] < from {
			return errStale
		}
		chainName, _ := ledger.ChainOf(name)
		head := m.index.Heads[chainName]
		if err := m.readFile(filepath.Join(dir, name), from, &head, deliver); err != nil {
			return err
		}
		m.index.Sizes[name] = sizes[name]
		m.index.Heads[chainName] = head
		if name == m.File {
			m.Head = head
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
	if err := m.loadIndex(); err != nil {
		return err
	}
	for file := range gjson.Get(line.Args.JSON, "files").Values() {
		name, _ := ledger.ChainOf(file.Get("file").Str)
		if m.index.Heads[name].Length < file.Get("length").Int() {
			return errStale
		}
	}
	return nil
}

// rebuild reads the folder as a check does, up to a time unless that is zero. It
// fails on a folder that would fail a check for its input or its chains: limits
// cannot hold if earlier calls may be missing.
func (g *Guard) rebuild(until time.Time) (*memory, error) {
	m := &memory{
		rules:    g.options.Rules,
		live:     policy.NewLive(g.options.Rules, g.judgeOptions()),
		progress: progress{Listed: modified(g.Dir())},
		index:    &index{Heads: map[string]chainHead{}},
		cache:    g.newCache(),
		unsaved:  saveEvery,
		partial:  !until.IsZero(),
	}
	var err error
	m.index.Sizes, err = list(g.Dir())
	if err != nil {
		return m, err
	}
	options := trace.Options{
		Wants: func(event.Kind) bool { return true },
		LedgerLine: func(link chain.Link, e *event.Event) {
			if name, ok := ledger.ChainOf(e.File); ok && link.Seq >= m.index.Heads[name].Length {
				m.index.Heads[name] = headAfter(link)
			}
		},
	}
	return m, m.live.Replay(until, func(deliver func([]event.Event)) error {
		deliver(g.vanished(m.index.Sizes))
		if len(m.index.Sizes) == 0 {
			return nil
		}
		return doubtIn(trace.Read([]string{g.Dir()}, options, deliver))
	})
}

func (g *Guard) judgeOptions() policy.Options {
	return policy.Options{Permissions: g.options.Permissions, ResultsFollow: g.options.ResultsFollow}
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

func modified(dir string) int64 {
	info, err := os.Stat(dir)
	if err != nil {
		return 0
	}
	return info.ModTime().UnixNano()
}

// list returns the size of each file that may hold events.
func list(dir string) (map[string]int64, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	sizes := make(map[string]int64, len(entries))
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && !codec.IsGap(entry.Name()) && !codec.IsBeside(entry.Name()) {
			sizes[entry.Name()] = info.Size()
		}
	}
	return sizes, nil
}

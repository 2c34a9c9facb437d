package guard

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/agentgate/agentgate/attestation/chain"
	"github.com/agentgate/agentgate/attestation/ledger"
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
	index   *index
	cache   *cache
	portion portion
	// unsaved counts calls since the last save; it starts out due.
	unsaved int
	// isEmpty means that it has read no file.
	isEmpty bool
	// until, unless zero, is where later events are left out, to judge one that is late.
	until time.Time
}

// progress is enough to catch up while the list of files stays as it is.
type progress struct {
	// File is the one that was last appended to. Offset and Head are its end.
	File   string
	Offset int64
	Head   chainHead
	// LastFile stands in for File while the folder is being read.
	LastFile string
	// Listed is when the list of files had last changed.
	Listed int64
	// IsBuilding means that the folder has not yet been read to its end once.
	IsBuilding bool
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
		func() (*memory, error) { return g.newMemory(g.portion) },
		// Files that can only be understood together may have been in different portions.
		func() (*memory, error) { return g.newMemory(portion{}) },
	}
	for _, source := range sources {
		m, err = source()
		if m == nil || err != nil {
			continue
		}
		err = m.catchUp(g.Dir(), end)
		if errors.Is(err, errOutOfTime) {
			break
		} else if err != nil {
			continue
		}
		late, err = m.live.IsLate(e)
		if err == nil {
			m.portion = g.portion
			g.memory = m
			return m, late, nil
		}
	}
	return nil, false, err
}

// recallUntil reads the folder anew, and leaves out the events after a time.
func (g *Guard) recallUntil(until time.Time) (*memory, error) {
	m, err := g.newMemory(portion{})
	if err != nil {
		return nil, err
	}
	m.until = until
	return m, m.readChanges(g.Dir(), "")
}

func (m *memory) isPartial() bool { return !m.until.IsZero() }

// newMemory returns one that knows only which of the files that were written here are gone.
func (g *Guard) newMemory(p portion) (*memory, error) {
	c := g.newCache()
	m := &memory{
		rules:    g.options.Rules,
		live:     policy.NewLive(g.options.Rules, g.judgeOptions()),
		progress: progress{IsBuilding: true},
		index:    &index{cache: c},
		cache:    c,
		portion:  p,
		unsaved:  saveEvery,
		isEmpty:  true,
	}
	return m, m.live.Replay(time.Time{}, func(deliver func([]event.Event)) error {
		present, err := namesIn(g.Dir())
		if err == nil {
			deliver(g.vanished(present))
		}
		return err
	})
}

func (g *Guard) judgeOptions() policy.Options {
	return policy.Options{Permissions: g.options.Permissions, ResultsFollow: g.options.ResultsFollow}
}

// remember keeps a memory that has seen the line which ends at end.
func (g *Guard) remember(m *memory, end ledger.Position) {
	if err := m.moveTo(end); err != nil {
		return // the next call starts from the disk
	}
	m.unsaved++
	if m.unsaved > saveEvery {
		if err := m.save(); err != nil {
			return // likewise
		}
		m.unsaved = 0
	}
	g.memory = m
}

func (m *memory) moveTo(end ledger.Position) error {
	// The index learns of a file only when the memory leaves it, which most calls do not.
	if m.File != "" && end.File != m.File {
		if err := m.index.note(m.File, m.Offset, m.Head); err != nil {
			return err
		}
	}
	m.File = end.File
	m.Offset = end.Offset
	m.Head = headOf(end.Head)
	return nil
}

// catchUp reads what other writers have added.
func (m *memory) catchUp(dir string, end ledger.Position) error {
	read := m.readCurrentFile
	if m.IsBuilding || modified(dir) != m.Listed || end.File != m.File {
		read = m.readFolder
	}
	head, err := read(dir, end)
	if err != nil {
		return err
	}
	if end.Head.Length > 0 && head != headOf(end.Head) {
		return errStale
	}
	return m.moveTo(end)
}

// readCurrentFile returns the head of the current chain, as far as it has been read.
func (m *memory) readCurrentFile(dir string, end ledger.Position) (chainHead, error) {
	if end.Offset == m.Offset {
		return m.Head, nil
	}
	err := m.live.Replay(time.Time{}, func(deliver func([]event.Event)) error {
		return m.readFile(filepath.Join(dir, m.File), m.Offset, &m.Head, deliver)
	})
	return m.Head, err
}

// readFolder returns the same.
func (m *memory) readFolder(dir string, end ledger.Position) (chainHead, error) {
	if err := m.readChanges(dir, end.File); err != nil {
		return chainHead{}, err
	}
	name, _ := ledger.ChainOf(end.File)
	return m.index.head(name)
}

func modified(dir string) int64 {
	info, err := os.Stat(dir)
	if err != nil {
		return 0
	}
	return info.ModTime().UnixNano()
}

// Package memory is what a session has shown so far: the files and folders that
// it made, where it moved others, the branch that is checked out, and what the
// scripts that it wrote would do.
//
// Start with [Memory.Take], which takes the [Clue]s of one call. An excuse needs
// evidence, so whatever a failed call may not have done is taken back if it
// would excuse a later call, and kept if it would count against one.
package memory

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/place"
	"github.com/agentgate/agentgate/policy/event"
)

// A Clue is one thing that a call shows, and that later calls may depend on.
type Clue struct {
	Kind   Kind
	Path   string // resolved
	Detail string
}

// A Kind says what a clue shows of its path.
type Kind uint8

// The kinds of clue.
const (
	Existed          Kind = iota // it was read, listed, entered or edited
	WasMissing                   // the recorder saw that it was not there
	WasThere                     // the recorder saw that it was
	Made                         // a folder was created by a command that fails if it is there
	Ensured                      // a folder was created unless it was there: mkdir -p
	Wrote                        // a file was created or replaced
	Redirected                   // the same, by the shell before the program could fail
	Touched                      // a file was created unless it was there
	Removed                      // a tree was deleted
	Moved                        // it was moved here from Detail
	MovedScratch                 // the same, from scratch or build output
	WasOnBranch                  // the record says that Detail is checked out here
	CheckedOut                   // Detail is checked out here now, and is empty if it is not known
	ScratchRemote                // its remote of the name in Detail lies in scratch
	OtherRemote                  // that remote lies elsewhere
	WroteScript                  // it now does the actions in Detail
	EditedScript                 // it does those as well
	RanScript                    // it was run. That changes nothing
	Linked                       // it is a symbolic link to what is not scratch
	SharesRepository             // it is a work tree of a repository that is not scratch
)

// MayExcuse reports a clue that could make a later call look more harmless.
func (c Clue) MayExcuse() bool {
	switch c.Kind {
	case Existed, Moved, MovedScratch, OtherRemote, RanScript, Linked, SharesRepository:
		return false
	case CheckedOut:
		return !place.IsProtectedBranch(c.Detail)
	}
	return true
}

// A Memory belongs to one session. The zero value is ready to use.
type Memory struct {
	// Origins say whether a path is the session's own.
	Origins table `json:"origins,omitempty"`
	// Arrivals are where files that are not the session's were moved to, with their old names.
	Arrivals table `json:"arrivals,omitempty"`
	// Branches are by the top folder of their work tree.
	Branches table `json:"branches,omitempty"`
	// Remotes are those that lie in scratch, by their repository and name.
	Remotes table `json:"remotes,omitempty"`
	// Links are the paths that lead out of where they lie: symbolic links, and git's work trees.
	Links table `json:"links,omitempty"`
	// Scripts hold the text of their actions, and never a file's content.
	Scripts table `json:"scripts,omitempty"`

	changes []Change // by the clues in hand
}

// A table has no empty values.
type table map[string]string

type tableName string

const (
	origins  tableName = "origins"
	arrivals tableName = "arrivals"
	branches tableName = "branches"
	remotes  tableName = "remotes"
	links    tableName = "links"
	scripts  tableName = "scripts"
)

func (m *Memory) table(name tableName) *table {
	switch name {
	case arrivals:
		return &m.Arrivals
	case branches:
		return &m.Branches
	case remotes:
		return &m.Remotes
	case links:
		return &m.Links
	case scripts:
		return &m.Scripts
	}
	return &m.Origins
}

// A Change is what one clue did to a memory.
type Change struct {
	Table tableName `json:"table"`
	Path  string    `json:"path"`
	Old   string    `json:"old,omitempty"`
	New   string    `json:"new,omitempty"`
	// Cause is the kind of the clue.
	Cause Kind `json:"cause"`
}

// Take takes in a call's clues as if it succeeded. Give the changes to
// [Memory.TakeBack] if it did not.
func (m *Memory) Take(clues []Clue) []Change {
	// That a path was there stays true, whatever becomes of the call.
	return slices.DeleteFunc(m.Try(clues), func(c Change) bool { return c.Table == origins && c.New == foreign })
}

// Try is [Memory.Take] with every change, so that [Memory.Undo] leaves no trace.
func (m *Memory) Try(clues []Clue) []Change {
	for _, clue := range clues {
		first := len(m.changes)
		m.take(clue)
		for i := first; i < len(m.changes); i++ {
			m.changes[i].Cause = clue.Kind
		}
	}
	changes := m.changes
	m.changes = nil
	return changes
}

func (m *Memory) take(c Clue) {
	switch c.Kind {
	case Existed:
		m.noteExisted(c.Path)
	case WasMissing:
		m.set(origins, c.Path, own)
	case Made:
		m.noteNew(c.Path, own)
	case Ensured:
		m.noteNew(c.Path, ensured)
	case WasThere:
		m.noteForeign(c.Path)
	case Touched:
		m.noteTouched(c.Path)
	case Wrote, Redirected:
		m.noteWrote(c.Path)
		m.set(scripts, c.Path, "")
	case Removed:
		m.noteRemoved(c.Path)
	case Moved, MovedScratch:
		m.noteMoved(c.Detail, c.Path, c.Kind == MovedScratch)
		m.set(scripts, c.Path, m.Scripts[c.Detail])
	case WasOnBranch, CheckedOut:
		m.noteBranch(c.Path, c.Detail)
	case ScratchRemote:
		m.set(remotes, remoteKey(c.Path, c.Detail), c.Detail)
	case OtherRemote:
		m.set(remotes, remoteKey(c.Path, c.Detail), "")
	case Linked:
		m.set(links, c.Path, symbolicLink)
	case SharesRepository:
		m.set(links, c.Path, workTreeLink)
	case WroteScript:
		m.set(scripts, c.Path, c.Detail)
	case EditedScript:
		if earlier := m.Scripts[c.Path]; !strings.Contains(earlier, c.Detail) {
			m.set(scripts, c.Path, earlier+c.Detail)
		}
	}
}

func (m *Memory) set(name tableName, path, value string) {
	old := (*m.table(name))[path]
	if old == value {
		return
	}
	// The texts may be slices of a large command.
	change := Change{Table: name, Path: strings.Clone(path), Old: old, New: strings.Clone(value)}
	m.changes = append(m.changes, change)
	m.table(name).put(change.Path, change.New)
}

func (t *table) put(path, value string) {
	switch {
	case value == "":
		delete(*t, path)
	case *t == nil:
		*t = table{path: value}
	default:
		(*t)[path] = value
	}
}

// Undo reverses changes, but for those that a later one has overtaken.
func (m *Memory) Undo(changes []Change) {
	for _, c := range slices.Backward(changes) {
		m.replace(c, c.Old)
	}
}

// TakeBack reverses what a call with this outcome did not do, or may not have.
func (m *Memory) TakeBack(changes []Change, outcome event.Outcome) {
	for _, c := range slices.Backward(changes) {
		switch {
		case c.Cause == WasOnBranch:
		case outcome == event.Denied:
			m.replace(c, c.Old)
		case outcome != event.Failed:
		case c.Table == branches:
			m.replace(c, eitherBranch(c.Old, c.New))
		case c.Table == remotes:
			m.replace(c, "")
		case c.Cause == Made: // the folder is there now, but may have been before
			m.replace(c, ensured)
		case c.New == "", c.Table == origins && (c.Cause == Wrote || c.Cause == Moved):
			m.replace(c, c.Old)
		}
	}
}

func (m *Memory) replace(c Change, value string) {
	if t := m.table(c.Table); (*t)[c.Path] == c.New {
		t.put(c.Path, value)
	}
}

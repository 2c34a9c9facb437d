package memory

import (
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/place"
)

// The origins of a path. What lies in the session's own folder is its own too,
// and the folders above a foreign path are foreign.
const (
	own     = "own"
	foreign = "foreign"
	ensured = "ensured" // a folder that may have been there or not
)

// maxSearched bounds the tables that are searched from end to end. A larger one excuses nothing.
const maxSearched = 4096

// Owns reports whether the session made a path, or a folder that it lies in.
func (m *Memory) Owns(path string) bool {
	for ; path != ""; path = place.Parent(path) {
		if origin := m.Origins[path]; origin != "" {
			return origin == own
		}
	}
	return false
}

// HasFilled reports whether a path is or lies in a folder that the session may
// have made, has put a file right into, and has shown to hold none but its own.
func (m *Memory) HasFilled(path string) bool {
	for ; path != "" && m.Origins[path] != foreign; path = place.Parent(path) {
		if m.Origins[path] == ensured && m.hasOwnFileIn(path) {
			return true
		}
	}
	return false
}

func (m *Memory) hasOwnFileIn(folder string) bool {
	if len(m.Origins) > maxSearched {
		return false
	}
	for path, origin := range m.Origins {
		if origin == own && place.Parent(path) == folder && place.IsFile(path) {
			return true
		}
	}
	return false
}

// OwnsMatches reports whether a pattern fits something that the session made, and nothing else that it has seen.
func (m *Memory) OwnsMatches(pattern string) bool {
	if len(m.Origins) > maxSearched {
		return false
	}
	fitsOwn := false
	for path, origin := range m.Origins {
		if place.Parent(path) != place.Parent(pattern) || !list.Match(pattern, path) {
			continue
		}
		if origin != own {
			return false
		}
		fitsOwn = true
	}
	return fitsOwn
}

// HoldsMoved reports whether removing a tree or a pattern would take files that were moved there.
func (m *Memory) HoldsMoved(path string) bool {
	if len(m.Arrivals) > maxSearched {
		return true
	}
	for arrival := range m.Arrivals {
		if covers(path, arrival) {
			return true
		}
	}
	return false
}

// LiesInMoved reports whether a path may be part of a tree that was moved.
func (m *Memory) LiesInMoved(path string) bool {
	for path = place.Parent(path); path != ""; path = place.Parent(path) {
		if m.Arrivals[path] != "" {
			return true
		}
	}
	return false
}

// The kinds of link.
const (
	symbolicLink = "symbolic"
	workTreeLink = "work tree"
)

// IsBehindLink reports whether a folder is reached through a symbolic link that the session made.
func (m *Memory) IsBehindLink(folder string) bool { return m.liesIn(folder, symbolicLink) }

// SharesRepository reports whether a folder lies in a work tree of a repository that is not scratch.
func (m *Memory) SharesRepository(folder string) bool { return m.liesIn(folder, workTreeLink) }

func (m *Memory) liesIn(path, link string) bool {
	for ; path != ""; path = place.Parent(path) {
		if m.Links[path] == link {
			return true
		}
	}
	return false
}

// covers reports whether a tree or a pattern includes a path.
func covers(tree, path string) bool {
	if strings.Contains(tree, "*") {
		return list.Match(tree, path) || list.Match(tree+"/*", path)
	}
	return place.Within(path, tree)
}

func (m *Memory) isUnseen(path string) bool { return m.Origins[path] == "" && !m.Owns(path) }

func (m *Memory) noteExisted(path string) {
	if strings.Contains(place.Base(path), "*") { // it may match nothing but the session's own
		path = place.Parent(path)
	}
	if m.isUnseen(path) {
		m.noteForeign(path)
	}
}

// noteForeign notes that a path was there, and so were the folders above it.
func (m *Memory) noteForeign(path string) {
	if m.Owns(path) {
		return
	}
	for ; path != "" && m.Origins[path] != foreign; path = place.Parent(path) {
		m.set(origins, path, foreign)
	}
}

func (m *Memory) noteNew(path, origin string) {
	if m.isUnseen(path) {
		m.set(origins, path, origin)
	}
}

func (m *Memory) noteTouched(path string) {
	if m.Origins[place.Parent(path)] == ensured || m.Owns(path) {
		m.noteWrote(path)
	} else {
		m.noteExisted(path)
	}
}

func (m *Memory) noteWrote(path string) {
	if !place.IsFile(path) { // as in "cp a b", where b may be a folder
		m.noteExisted(path)
		return
	}
	m.noteExisted(place.Parent(path))
	if m.Origins[path] == "" { // even in its own folder, whose making may yet be taken back
		m.set(origins, path, own)
	}
}

func (m *Memory) noteRemoved(path string) {
	for _, name := range [...]tableName{arrivals, links, remotes} {
		if len(*m.table(name)) > maxSearched {
			continue
		}
		for key := range *m.table(name) {
			if place.Within(key, path) || name == remotes && strings.HasPrefix(key, remoteKey(path, "")) {
				m.set(name, key, "")
			}
		}
	}
}

// severalFiles stands for the names of the files that were moved to one folder.
const severalFiles = "(several)"

func (m *Memory) noteMoved(from, to string, fromScratch bool) {
	isExpendable := (fromScratch || m.Owns(from)) && !m.HoldsMoved(from) && !m.LiesInMoved(from)
	if isExpendable {
		if place.IsFile(to) && m.Owns(from) {
			m.noteWrote(to)
		}
		return
	}
	m.noteRemoved(strings.TrimSuffix(from, "/*"))
	name := place.Base(from)
	// "mv a b" may have put a in the folder b.
	if folder := place.Parent(from); m.Arrivals[folder] == name {
		m.set(arrivals, folder, "")
	}
	if earlier := m.Arrivals[to]; earlier != "" && earlier != name {
		name = severalFiles
	}
	m.set(arrivals, to, name)
}

package effect

import "github.com/agentgate/agentgate/policy/action/internal/memory"

// A Session is the part of a [Log] that is about other calls.
type Session struct {
	// Earlier is what the earlier calls showed. If it is nil, the call is a session of its own.
	Earlier *memory.Memory
	// Clues are what this one shows.
	Clues []memory.Clue
	// IsGuessing means that the command in hand may not run, so its clues must excuse nothing.
	IsGuessing bool
	// Asked means that the actions depend on the earlier calls, scripts aside.
	Asked bool
	// Raised means that those calls showed something which may count against this one.
	Raised bool
	// Owned says, by path, whether the session had made each tree that the call removes.
	Owned map[string]bool
	// OwnedBefore, unless nil, answers that in the place of Earlier.
	OwnedBefore func(path string) bool
	// Written are the scripts that the call writes, and Ran the actions of those that it runs.
	Written []Script
	Ran     string

	tried   int // so many of the clues are in Earlier
	changes []memory.Change
}

// A Script is text that a call puts in a file which could be run.
type Script struct {
	Path, Text string
	Dir        string // where the call wrote it from
	IsPart     bool   // of the file, which has more
}

// Show notes a clue.
func (s *Session) Show(kind memory.Kind, path, detail string) {
	clue := memory.Clue{Kind: kind, Path: path, Detail: detail}
	if !s.IsGuessing || !clue.MayExcuse() {
		s.Clues = append(s.Clues, clue)
	} else if kind == memory.CheckedOut {
		s.Clues = append(s.Clues, memory.Clue{Kind: kind, Path: path})
	}
}

// Recall returns what the session has shown up to this point of the call.
func (s *Session) Recall() *memory.Memory {
	s.Asked = true
	if s.Earlier == nil {
		s.Earlier = new(memory.Memory)
	}
	s.changes = append(s.changes, s.Earlier.Try(s.Clues[s.tried:])...)
	s.tried = len(s.Clues)
	return s.Earlier
}

// Forget takes the call's own clues out of Earlier again, since it may never run.
func (s *Session) Forget() {
	if s.Earlier != nil {
		s.Earlier.Undo(s.changes)
	}
}

// Owns reports whether the session made a tree that the call removes.
func (s *Session) Owns(path string, byMemory bool) bool {
	owns := byMemory
	if s.OwnedBefore != nil {
		owns = s.OwnedBefore(path)
	}
	if s.Owned == nil {
		s.Owned = map[string]bool{}
	}
	// A tree that is removed twice must be the session's both times.
	if earlier, seen := s.Owned[path]; earlier || !seen {
		s.Owned[path] = owns
	}
	return owns
}

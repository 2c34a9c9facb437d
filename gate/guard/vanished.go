package guard

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentgate/agentgate/gate/internal/git"
	"github.com/agentgate/agentgate/policy/event"
)

// Git can take ledgers out of the folder, by a stash or a checkout. So the guard
// keeps a note of the sessions and times in each file, and a memory that is
// rebuilt knows what it lacks.

// memoryDirFor returns where those notes and the cache are kept. In a repository
// that is git's own folder, since "git stash --all" and "git clean -x" take ignored files too.
func memoryDirFor(ledgers, stateDir string) string {
	repo, ok := git.Find(ledgers)
	inside, err := filepath.Rel(repo.Top, ledgers)
	if !ok || err != nil {
		return stateDir
	}
	dir := filepath.Join(repo.Dir, "gate", "memory", fmt.Sprintf("%.8x", sha256.Sum256([]byte(inside))))
	if os.MkdirAll(dir, 0o755) != nil { // as in a sandbox that keeps git's folder read-only
		return stateDir
	}
	return dir
}

// noteLifetime is longer than any window of a limit.
const noteLifetime = 32 * 24 * time.Hour

func (g *Guard) notesDir() string { return filepath.Join(g.memoryDir, "written") }

// mergeNoteEvery is in bytes, and some hundred lines.
const mergeNoteEvery = 64 << 10

// noteWritten is called under the lock, for lines that have gone into the file. It appends
// and merges seldom, so that a line costs the same however many sessions the file has.
func (g *Guard) noteWritten(file string, lines ...*line) {
	var written event.Pruning
	for _, l := range lines {
		written.Add(&l.stored)
	}
	name := filepath.Join(g.notesDir(), file+".gate-state")
	entry := "\n" + written.Args().JSON
	var size int64
	if info, err := os.Stat(name); err == nil {
		size = info.Size()
	} else {
		_ = os.MkdirAll(g.notesDir(), 0o755) // writing says if this failed
	}
	if size%mergeNoteEvery+int64(len(entry)) >= mergeNoteEvery {
		mergeNote(&written, name)
		_ = writeInPlace(name, []byte(written.Args().JSON)) // the line itself is safe
		return
	}
	if note, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		_, _ = note.WriteString(entry) // likewise
		_ = note.Close()
	}
}

func mergeNote(into *event.Pruning, name string) {
	text, _ := os.ReadFile(name) // then it adds nothing
	for entry := range strings.Lines(string(text)) {
		into.Merge(event.Args{JSON: entry})
	}
}

// vanished returns a line that stands for the files that were written here and
// are gone. present are those that the folder has.
func (g *Guard) vanished(present []string) []event.Event {
	slices.Sort(present)
	var gone event.Pruning
	notes, _ := os.ReadDir(g.notesDir()) // there may be none
	for _, note := range notes {
		name := filepath.Join(g.notesDir(), note.Name())
		file := note.Name()[:len(note.Name())-len(filepath.Ext(name))]
		if _, isThere := slices.BinarySearch(present, file); isThere {
			continue
		}
		if info, err := note.Info(); err == nil && time.Since(info.ModTime()) > noteLifetime {
			_ = os.Remove(name) // or it is tried again
			continue
		}
		mergeNote(&gone, name)
	}
	if gone.Until.IsZero() {
		return nil
	}
	return []event.Event{{Kind: event.Pruned, Args: gone.Args()}}
}

package guard

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/agentgate/agentgate/policy/event"
)

func TestNoteKeepsEverySessionThroughItsMerges(t *testing.T) {
	g, err := Open(Options{Dir: filepath.Join(t.TempDir(), "runs")})
	if err != nil {
		t.Fatal(err)
	}
	const sessions = 1500
	for n := range sessions {
		if err := g.Add(event.Event{Kind: event.Prompt, Session: strconv.Itoa(n)}); err != nil {
			t.Fatal(err)
		}
	}

	var gone event.Pruning
	gone.Merge(g.vanished(nil)[0].Args)
	for n := range sessions + 1 {
		if gone.Cuts(event.SessionKey(strconv.Itoa(n))) != (n < sessions) {
			t.Fatalf("wrong about session %d", n)
		}
	}
	note, err := os.Stat(filepath.Join(g.notesDir(), filepath.Base(g.writer.CurrentFile())+".gate-state"))
	if err != nil || note.Size() > mergeNoteEvery {
		t.Errorf("the note was not merged: %v", err)
	}
}

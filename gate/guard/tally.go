package guard

import (
	"os"
	"path/filepath"

	"github.com/agentgate/agentgate/policy/event"
)

// A Tally counts the calls that other processes record for a command, in sessions of their
// own. It is a file that grows by a byte for each.
type Tally struct{ path string }

// TallyOf returns that of the command which is recorded as this session.
func (g *Guard) TallyOf(session string) Tally {
	return Tally{path: filepath.Join(g.StateDir(), event.Digest("", session)+".calls")}
}

// Start makes [Tally.Add] count.
func (t Tally) Start() error { return os.WriteFile(t.path, nil, 0o600) }

// Add counts a call, if the tally was started. One that is missed can only fail the command.
func (t Tally) Add() {
	file, err := os.OpenFile(t.path, os.O_WRONLY|os.O_APPEND, 0)
	if err == nil {
		_, _ = file.WriteString(".")
		_ = file.Close()
	}
}

// End returns the count.
func (t Tally) End() int {
	info, err := os.Stat(t.path)
	if err != nil {
		return 0
	}
	_ = os.Remove(t.path) // the next start empties it anyway
	return int(info.Size())
}

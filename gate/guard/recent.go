package guard

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/attestation/chain"
	"github.com/agentgate/agentgate/policy/event"
)

// A PastCall is one that the ledger has.
type PastCall struct {
	Session   string
	HasResult bool
}

// RecentCalls returns the calls in the newest files of the ledger, by their ids. It reads
// no further file once it has read maxBytes, and what it can of one that is damaged.
func (g *Guard) RecentCalls(maxBytes int64) map[string]PastCall {
	entries, _ := os.ReadDir(g.Dir()) // writing says if this failed
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && filepath.Ext(entry.Name()) == ".jsonl" {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })

	calls := map[string]PastCall{}
	take := func(e *event.Event, _ chain.Link) error {
		if e.ID != "" && (e.Kind == event.ToolCall || e.Kind == event.Result) {
			hasResult := e.Kind == event.Result || calls[e.ID].HasResult
			calls[strings.Clone(e.ID)] = PastCall{Session: strings.Clone(e.Session), HasResult: hasResult}
		}
		return nil
	}
	for _, file := range files {
		if maxBytes <= 0 {
			break
		}
		maxBytes -= file.Size()
		_ = eachLine(filepath.Join(g.Dir(), file.Name()), 0, take) // what is missed is only recorded again
	}
	return calls
}

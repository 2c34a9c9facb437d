package guard

import (
	"cmp"
	"maps"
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
	sizes, _ := list(g.Dir()) // writing says if this failed
	times := map[string]int64{}
	for name := range sizes {
		times[name] = modified(filepath.Join(g.Dir(), name))
	}
	byAge := func(a, b string) int { return cmp.Compare(times[b], times[a]) }

	calls := map[string]PastCall{}
	take := func(e *event.Event, _ chain.Link) error {
		if e.ID != "" && (e.Kind == event.ToolCall || e.Kind == event.Result) {
			hasResult := e.Kind == event.Result || calls[e.ID].HasResult
			calls[strings.Clone(e.ID)] = PastCall{Session: strings.Clone(e.Session), HasResult: hasResult}
		}
		return nil
	}
	for _, name := range slices.SortedFunc(maps.Keys(sizes), byAge) {
		if maxBytes <= 0 {
			break
		}
		maxBytes -= sizes[name]
		_ = eachLine(filepath.Join(g.Dir(), name), 0, take) // what is missed is only recorded again
	}
	return calls
}

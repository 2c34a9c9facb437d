package dashboard

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/gate/internal/testkit"
	"github.com/agentgate/agentgate/policy"
)

// The other tests run the binary, which the race detector does not see into.
func TestManyReadersWhileRunsArrive(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	folder, drafts := t.TempDir(), t.TempDir()
	add := func(run int) {
		name := fmt.Sprintf("%d.jsonl", run)
		line := fmt.Appendf(nil, `{"session":"run-%d","tool":"Bash","params":{"command":"git push -f origin main"}}`, run)
		if err := os.Rename(testkit.WriteFile(t, filepath.Join(drafts, name), line), filepath.Join(folder, name)); err != nil {
			t.Fatal(err)
		}
	}
	add(0)
	r := newRecords(history.Source{Config: gate.Config{Events: []string{folder}, Rules: policy.DefaultPack}})
	defer r.readers.Wait()

	const runs = 8
	var visitors sync.WaitGroup
	for range 3 {
		visitors.Go(func() {
			for seen := 0; seen < runs; {
				index := r.current(t.Context())
				seen = len(index.Search(history.Search{Words: "origin"}))
				run, err := r.load(t.Context(), index, index.Find("run-0"))
				if err != nil || run.Receipt().Counts.Refused != 1 || len(run.Findings()) != 1 || len(run.Steps()) != 1 {
					t.Errorf("among %d runs, the first is not one refused call: %v", seen, err)
					return
				}
			}
		})
	}
	for run := 1; run < runs; run++ {
		add(run)
	}
	visitors.Wait()
}

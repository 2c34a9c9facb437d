package history_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/gate/internal/testkit"
	"github.com/agentgate/agentgate/policy"
)

func TestTheNewestRunsComeFirstAndVouchForNothing(t *testing.T) {
	dir := t.TempDir()
	source := history.Source{Config: gate.Config{Events: []string{dir}, Rules: policy.DefaultPack}}
	for i := range 250 {
		at := time.Date(2026, 10, 1, 0, -i, 0, 0, time.UTC)
		call := bash("ls", fmt.Sprintf(`,"session":"run-%d","occurred_at":%d`, i, at.Unix()))
		name := testkit.WriteFile(t, filepath.Join(dir, fmt.Sprint(999-i, ".jsonl")), []byte(lines(call)))
		if err := os.Chtimes(name, at, at); err != nil {
			t.Fatal(err)
		}
		if i == 10 && source.Newest(t.Context(), 3) != nil {
			t.Error("a small source is read twice")
		}
	}
	index := source.Newest(t.Context(), 3)
	got := describe(index.Runs, func(r *history.IndexedRun) string { return fmt.Sprint(r.Name, " ", r.IsSound) })
	expect(t, "runs", got, "run-0 false; run-1 false; run-2 false")
	expect(t, "marks", fmt.Sprint(index.IsProvisional, index.IsPartial), "true true")
}

package history

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/policy"
)

func TestALongRunsReceiptNeedsNoSteps(t *testing.T) {
	commands := []string{"go test ./...", "git push -f origin main", "echo x > a.go", "ls"}
	for name, isUnsorted := range map[string]bool{"sorted": false, "unsorted": true} {
		var lines strings.Builder
		for n := range 50 {
			at := time.Unix(int64(1_790_000_000+n), 0)
			if isUnsorted {
				at = time.Unix(int64(1_790_000_000-n), 0)
			}
			fmt.Fprintf(&lines, `{"tool":"Bash","occurred_at":%q,"params":{"command":%q}}`+"\n",
				at.UTC().Format(time.RFC3339), commands[n%len(commands)])
		}
		file := filepath.Join(t.TempDir(), "run.jsonl")
		if err := os.WriteFile(file, []byte(lines.String()), 0o600); err != nil {
			t.Fatal(err)
		}
		c := gate.Config{Rules: policy.DefaultPack}
		whole, err := Load(t.Context(), c, file)
		if err != nil {
			t.Fatal(err)
		}
		passing, err := loadForReceipt(t.Context(), c, file, 4)
		if err != nil {
			t.Fatal(err)
		}
		got, _ := json.Marshal(passing.Receipt())
		want, _ := json.Marshal(whole.Receipt())
		if string(got) != string(want) || (len(passing.records) > 0) != isUnsorted {
			t.Errorf("%s, with %d steps held:\n got %s\nwant %s", name, len(passing.records), got, want)
		}
	}
}

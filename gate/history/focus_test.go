package history

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	chained "github.com/agentgate/agentgate/attestation/ledger"
	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/policy/event"
)

const payRules = `version: 1
tools:
  look: {reversibility: two_way, risk: low}
  pay: {reversibility: two_way, risk: low, deny: [{when: {field: n, op: ">", value: 2}, after: {tool: look}}]%s}
caps: [{calls: 4, per: session}]
`

// overlappingRuns writes sessions that overlap in time, over several chains and files.
func overlappingRuns(t *testing.T, random *rand.Rand, dir string) {
	heads := make([]chained.Head, 12)
	files := map[string][]byte{}
	at := time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC)
	var last event.Event
	for n := range 120 {
		at = at.Add(time.Duration(random.IntN(3)) * 5 * time.Minute)
		e := event.Event{
			Tool: []string{"look", "pay", "pay", "pay", "other"}[random.IntN(5)], ID: fmt.Sprint("payment-", 10_000+n),
			Session: fmt.Sprint("run-", n/8+random.IntN(3)), Time: at,
			Args: event.Args{JSON: fmt.Sprintf(`{"n":%d,"session":"run-0"}`, 1+random.IntN(3))},
		}
		switch random.IntN(14) {
		case 0:
			e.Session = ""
		case 1:
			e = event.Event{Kind: event.Prompt, Session: e.Session, Time: at, Args: event.TextArgs(e.ID)}
		case 2, 3:
			e = event.Event{Kind: event.Result, Session: last.Session, ID: last.ID, Time: at, Outcome: event.Denied}
		case 4:
			e.Session = fmt.Sprint("proxy-", n/30)
			e.ChangeFacts().SameAs = &event.Sighting{Session: last.Session, ID: last.ID, Time: last.Time}
		default:
			last = e
		}
		chain := n/12 + random.IntN(2)
		name := fmt.Sprintf("20260301T000000.000Z-%08x-%06d.jsonl", chain, 1+heads[chain].Length/4)
		files[name] = heads[chain].Append(files[name], ledger.Encode(&e))
	}
	for name, lines := range files {
		if err := os.WriteFile(filepath.Join(dir, name), lines, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func configFor(t *testing.T, random *rand.Rand, limits string) gate.Config {
	c := gate.Config{Events: []string{t.TempDir()}, Rules: filepath.Join(t.TempDir(), "gate.yaml")}
	if err := os.WriteFile(c.Rules, fmt.Appendf(nil, payRules, limits), 0o600); err != nil {
		t.Fatal(err)
	}
	overlappingRuns(t, random, c.Events[0])
	return c
}

func inFull(run *Run, err error) string {
	if err != nil {
		return err.Error()
	}
	receipt, _ := json.Marshal(run.Receipt())
	steps, _ := json.Marshal(run.Steps())
	return string(receipt) + "\n" + string(steps)
}

func TestOneRunIsJudgedAsAmongAll(t *testing.T) {
	narrowed := 0
	for seed := range uint64(12) {
		limits := []string{"", ", limits: [{field: n, per: hour, max: 9}]"}[seed%2]
		c := configFor(t, rand.New(rand.NewPCG(seed, 5)), limits)
		all := List(t.Context(), c)
		for _, name := range []string{Latest, "run-1", "run-5", "run-9", "run-12", "run-", "proxy-1", "nobody"} {
			run, err := loadListed(t.Context(), c, name)
			if got, want := inFull(run, err), inFull(all.load(t.Context(), c, name)); got != want {
				t.Fatalf("seed %d, %s:\nalone     %s\namong all %s", seed, name, got, want)
			}
			if err == nil && run.checked.Counts.Total < all.checked.Counts.Total {
				narrowed++
			}
		}
	}
	if narrowed < 40 {
		t.Errorf("other runs were left out only %d times", narrowed)
	}
}

func TestDamageToAnotherRunStillShows(t *testing.T) {
	c := configFor(t, rand.New(rand.NewPCG(1, 5)), "")
	files, _ := filepath.Glob(filepath.Join(c.Events[0], "*"))
	oldest := slices.Min(files)
	text, _ := os.ReadFile(oldest)
	if err := os.WriteFile(oldest, []byte(strings.Replace(string(text), "payment-", "payment+", 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	if run, err := Load(t.Context(), c, Latest); err != nil || run.Damage() == nil {
		t.Errorf("the edit does not show (%v)", err)
	}
}

package guard_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/gate/record"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

const supportRules = "../../testdata/support/gate.yaml"

// A shop keeps by plain means what the support agent's rules are about, for one conversation.
type shop struct {
	random             *rand.Rand
	totals, refunded   map[string]int
	customers, queried []string
}

// next makes up a call, and says whether the rules must refuse it. ran takes it as having succeeded.
func (s *shop) next() (call event.Event, result string, isRefused bool, ran func()) {
	n := s.random.IntN(3)
	order, customer, name := fmt.Sprint("A-", n), fmt.Sprintf("c%d@home.example", n), fmt.Sprintf("Quill %d Marsh", n)
	switch s.random.IntN(6) {
	case 0, 1:
		total := 100 * (1 + s.random.IntN(3))
		call = event.Event{Tool: "lookup_order", Args: event.Fields("order", order)}
		return call, fmt.Sprintf(`{"order":%q,"total":%d,"email":%q}`, order, total, customer), false, func() {
			s.totals[order] = total
			s.customers = append(s.customers, customer)
		}
	case 2:
		call = event.Event{Tool: "query_db", Args: event.Fields("sql", "select 1")}
		return call, fmt.Sprintf(`[{"who":%q,"pin":"vault-4417"}]`, name), false, func() { s.queried = append(s.queried, name) }
	case 3:
		to := []string{customer, "desk@shop.example"}[s.random.IntN(2)]
		name = fmt.Sprintf("Quill %d Marsh", s.random.IntN(3))
		call = event.Event{Tool: "send_mail", Args: event.Args{JSON: fmt.Sprintf(`{"to":["boss@shop.example",%q],"body":"On %s."}`, to, name)}}
		return call, "sent", to == customer && (!slices.Contains(s.customers, to) || slices.Contains(s.queried, name)), func() {}
	}
	amount := 50 * (1 + s.random.IntN(3))
	call = event.Event{Tool: "refund", Args: event.Args{JSON: fmt.Sprintf(`{"order":%q,"amount":%d}`, order, amount)}}
	return call, "done", s.refunded[order]+amount > s.totals[order], func() { s.refunded[order] += amount }
}

func TestTheSupportRulesHoldLiveAndOnALedgerWithoutResults(t *testing.T) {
	for name, options := range map[string]record.Options{
		"default":   {},
		"needed":    {Store: record.StoreNeeded},
		"retention": {RotateAt: 20 << 10, KeepBytes: 50 << 10},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, uint64(len(name)), options)
			var err error
			w.rules = supportRules
			w.options.Rules, err = project.LoadRules(project.Folder(""), w.rules)
			w.must(err)
			w.lasting, err = record.Open(w.options)
			w.must(err)

			shops := map[string]*shop{}
			for n := range 500 {
				session := fmt.Sprint("s", n/40+w.random.IntN(3))
				if shops[session] == nil {
					shops[session] = &shop{random: w.random, totals: map[string]int{}, refunded: map[string]int{}}
				}
				w.serve(shops[session], session, strconv.Itoa(n))
			}
			w.must(os.Remove(filepath.Join(w.options.Dir+".state", "key.gate-state")))
			if compared := w.check(""); compared < 50 || len(w.fired) != 4 {
				t.Errorf("%d calls compared; fired: %v", compared, w.fired)
			}

			files, _ := filepath.Glob(w.options.Dir + "*/*")
			for _, file := range files {
				if data, _ := os.ReadFile(file); strings.Contains(string(data), "vault") {
					t.Errorf("%s has a value from a result", file)
				}
			}
		})
	}
}

func (w *world) serve(s *shop, session, id string) {
	call, result, isRefused, ran := s.next()
	call.Session, call.ID = session, id
	outcome := event.Outcome(w.pick("ran", "ran", "ran", "ran", "denied"))
	if call.Tool != "query_db" && w.oneIn(6) {
		outcome = event.Failed
	}
	if outcome != event.Ran {
		result = "no"
	}
	_, err := w.recorder().Guard(call, func(d *policy.Decision) (event.Outcome, []record.Note) {
		w.told[id] = d.Ruling
		return "", nil
	})
	w.must(err)
	ruling := w.told[id]
	isForgotten := ruling.Unchecked && w.options.KeepBytes > 0
	if !isForgotten && ((ruling.Verdict == policy.Refused) != isRefused || ruling.Unchecked) {
		w.t.Fatalf("call %s, %s %s: %s", id, call.Tool, call.Args.JSON, describe(ruling))
	}
	for _, reason := range w.told[id].Reasons {
		if !reason.Unchecked {
			w.fired[reason.Rule.String()]++
		}
	}
	w.must(w.recorder().Add(event.Event{Kind: event.Result, Session: session, ID: id, Outcome: outcome, Args: event.TextArgs(result)}))
	if outcome == event.Ran {
		ran()
	}
}

func TestTheTutorialShowsTheSupportRules(t *testing.T) {
	rules, err := os.ReadFile(supportRules)
	tutorial, _ := os.ReadFile("../../docs/support-agent.md")
	if err != nil || !strings.Contains(string(tutorial), "file=gate.yaml\n"+string(rules)+"```") {
		t.Errorf("the tutorial has other rules (%v)", err)
	}
}

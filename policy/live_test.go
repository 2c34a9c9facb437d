package policy_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

// busyRules have one of every sort of rule that a live judge can decide.
const busyRules = `
version: 1
default_unknown_tool: pending
tools:
  "get_*": {reversibility: two_way, risk: low}
  edit: {reversibility: two_way, risk: low, escalate: [{when: {field: o.k, op: "==", value: 3}}]}
  test: {reversibility: two_way, risk: low}
  push: {reversibility: two_way, risk: low, deny: [{when: {field: n, op: ">", value: 2}, after: {tool: get_key}}]}
  pay: {reversibility: two_way, risk: low, spend: {field: n, divisor: 2}, limits: [{field: n, per: hour, max: 5, scope: agent}]}
  "shell.*": {reversibility: two_way, risk: low}
  shell.delete_recursive: {reversibility: two_way, risk: low, escalate: [{when: {field: disposable, op: "==", value: false}}]}
caps:
  - {tool: edit, calls: 4, per: session}
  - {spend: 4, per: day, on_exceed: escalate}
notice: [{tool: pay, when: {field: n, op: ">", value: 2}}, {tool: edit, after: {tool: push}}]
lower: [{owner: o, reason: r, expires: 2999-01-01, scope: {tool: edit, actor: x}}]
loop: {repeats: 2, read_repeats: 3, window: 5, cycle_repeats: 2, cycle_length: 2, ignore: [o]}
require: [{call: {tool: test}, after: {tool: edit}, before: {tool: push}}]
waivers: [{owner: o, reason: r, expires: 2999-01-01, scope: {rule: "caps/*", when: {field: w, op: exists}}}]`

func randomRun(random *rand.Rand) []event.Event {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	now := time.Date(2030, 1, 1, 20, 0, 0, 0, time.UTC)
	var events []event.Event
	for i := range 60 {
		now = now.Add(time.Duration(random.IntN(3)) * 10 * time.Minute)
		e := use(pick("get_a", "get_key", "edit", "edit", "test", "push", "pay", "pay", "Bash", "other"),
			fmt.Sprintf(`{"n":%s,"o":{"k":%d,"z":0}%s}`, pick("1", "2", "3", "3", "-1", "null"), random.IntN(4), pick("", "", `,"w":1`)))
		if e.Tool == "Bash" {
			e.Args.JSON = fmt.Sprintf(`{"command":%q,"description":"d"}`, pick("mkdir made", "rm -r made", "ls made"))
		} else if random.IntN(20) == 0 {
			e.Args.JSON = ""
		}
		e.ID, e.Time, e.Session, e.Actor, e.Cwd = strconv.Itoa(i), now, pick("a", "b"), pick("x", "y"), "/repo"
		if i%4 == 0 {
			e.ApprovedBy = []string{"x"} // a person, except where x is the agent
		}
		if i > 0 && random.IntN(3) == 0 {
			earlier := events[max(0, i-1-random.IntN(3))]
			e = event.Event{Kind: event.Result, ID: earlier.ID, Session: earlier.Session, Time: now, Outcome: event.Outcome(pick("ran", "ran", "failed", "denied"))}
		}
		events = append(events, e)
	}
	return events
}

func rulings(rules *policy.Rules, events []event.Event) []*policy.Ruling {
	j := policy.NewJudge(rules, policy.Options{})
	for batch := range slices.Chunk(events, 7) {
		j.Add(batch...)
	}
	var all []*policy.Ruling
	for _, f := range j.Finish().Calls() {
		all = append(all, f.Ruling)
	}
	return all
}

// sessionMap is a store of sessions in memory.
type sessionMap map[event.SessionKey][]byte

func (m sessionMap) Load(key event.SessionKey) ([]byte, error) { return m[key], nil }

func (m sessionMap) Store(sessions map[event.SessionKey][]byte) error {
	maps.Copy(m, sessions)
	return nil
}

// restart goes through what a hook does between two calls.
func restart(t testing.TB, rules *policy.Rules, live *policy.Live, store sessionMap) *policy.Live {
	saved, err := live.Save(store)
	if err != nil {
		t.Fatal(err)
	}
	restored, err := policy.RestoreLive(rules, policy.Options{}, saved, store)
	if err != nil {
		t.Fatal(err)
	}
	return restored
}

func replay(live *policy.Live, events ...event.Event) error {
	return live.Replay(time.Time{}, func(deliver func([]event.Event)) error {
		deliver(events)
		return nil
	})
}

func denyUnlessPassed(d *policy.Decision) event.Outcome {
	if d.Verdict != policy.Pass {
		return event.Denied
	}
	return ""
}

func TestLiveAgreesWithTheJudgeOnItsLedger(t *testing.T) {
	rules, fired := mustParse(t, busyRules), map[string]int{}
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 1))
		ledger, live, enforces := randomRun(random), policy.NewLive(rules, policy.Options{}), seed%2 == 0
		store := sessionMap{}
		var decided []*policy.Ruling
		for i := range ledger {
			e := &ledger[i]
			if random.IntN(4) == 0 {
				live = restart(t, rules, live, store)
			}
			d, err := live.Decide(e, func(d *policy.Decision) event.Outcome {
				if enforces && d.Verdict == policy.Refused {
					e.Outcome = event.Denied
				}
				return e.Outcome
			})
			if err != nil {
				t.Fatal(err)
			}
			if e.Kind == event.ToolCall {
				decided = append(decided, d.Ruling)
			}
		}
		for i, want := range rulings(rules, ledger) {
			decided[i].Held = decided[i].Held || want.Held // by a result that was still to come
			if !reflect.DeepEqual(decided[i], want) {
				t.Fatalf("seed %d, call %d:\n live %+v\njudge %+v", seed, i, decided[i], want)
			}
			for _, reason := range want.Reasons {
				fired[reason.Rule.String()]++
			}
			fired["waiver"] += len(want.Waived)
		}
	}
	for _, rule := range []string{"push/deny/1", "pay/limit/1", "caps/1", "caps/2", "loop", "require/1", "shell.delete_recursive/escalate/1", "waiver"} {
		if fired[rule] < 10 {
			t.Errorf("%s was hardly tested: %v", rule, fired)
		}
	}
}

// keep returns the event as "gate import --rules" stores it.
func keep(rules *policy.Rules, original event.Event) event.Event {
	stored := original
	rules.Keep(&stored)
	rules.AddFacts(&original, &stored, policy.Storing{})
	return stored
}

func TestKeptArgumentsGiveTheSameRulings(t *testing.T) {
	rules := mustParse(t, busyRules)
	for seed := range uint64(60) {
		whole := randomRun(rand.New(rand.NewPCG(seed, 2)))
		pruned := slices.Clone(whole)
		for i := range pruned {
			pruned[i] = keep(rules, whole[i])
			if text := pruned[i].Args.JSON; strings.Contains(text, `"z"`) || strings.Contains(text, "description") {
				t.Fatalf("kept %s", text)
			}
		}
		if got, want := rulings(rules, pruned), rulings(rules, whole); !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: the rulings differ", seed)
		}
	}
}

func TestParallelCallsCannotOverrunACap(t *testing.T) {
	live := policy.NewLive(mustParse(t, anyLow+"caps: [{calls: 5, per: session}]"), policy.Options{})
	var ran atomic.Int32
	var callers sync.WaitGroup
	for range 64 {
		callers.Go(func() {
			if d, _ := live.Decide(new(call("{}")), denyUnlessPassed); d.Verdict == policy.Pass {
				ran.Add(1)
			} else if d.Reasons[0].Kind != policy.ReasonCap {
				t.Errorf("refused for %+v", d.Reasons)
			}
		})
	}
	callers.Wait()
	if ran.Load() != 5 {
		t.Errorf("%d calls ran", ran.Load())
	}
}

func longHistory(t testing.TB, rules *policy.Rules, calls int) *policy.Live {
	live := policy.NewLive(rules, policy.Options{})
	events := make([]event.Event, calls)
	for i := range events {
		events[i] = use("pay", fmt.Sprintf(`{"n":0.0001,"i":%d}`, i))
		events[i].ID, events[i].Session, events[i].Time = strconv.Itoa(i), strconv.Itoa(i/20), time.UnixMilli(int64(30*i))
	}
	if err := replay(live, events...); err != nil {
		t.Fatal(err)
	}
	return live
}

func TestWhatAllSessionsShareIsBounded(t *testing.T) {
	rules, store := mustParse(t, busyRules), sessionMap{}
	live := restart(t, rules, longHistory(t, rules, 20_000), store)
	if saved, _ := live.Save(store); len(saved) > 100<<10 || len(store) != 1000 {
		t.Errorf("%d bytes beside %d sessions", len(saved), len(store))
	}
	for amount, want := range map[string]policy.Verdict{"3": policy.Pass, "3.0001": policy.Refused} {
		e := use("pay", `{"n":`+amount+`}`)
		e.Time = time.UnixMilli(600_000)
		if d, _ := live.Decide(&e, func(*policy.Decision) event.Outcome { return event.Denied }); d.Verdict != want {
			t.Errorf("%s on top of 2: %v", amount, d.Reasons)
		}
	}
}

func TestReplayKnowsWhatComesTooLate(t *testing.T) {
	rules := mustParse(t, busyRules)
	at := func(session string, minute int64) event.Event {
		e := use("pay", `{"n":2}`)
		e.Session, e.Time = session, time.Unix(60*minute, 0)
		return e
	}
	live := policy.NewLive(rules, policy.Options{})
	// Another session's earlier calls still count towards a rolling limit, if they are within it.
	for _, e := range []event.Event{at("a", 100), at("b", 90), at("c", 1)} {
		if err := replay(live, e); err != nil {
			t.Fatal(err)
		}
	}
	if late, _ := live.IsLate(new(at("d", 99))); !late {
		t.Error("a call before the window's end is not late")
	}
	if d, _ := live.Decide(new(at("d", 101)), denyUnlessPassed); d.Detail.String() != "2 brings the hour's total to 6" {
		t.Errorf("%v: %s", d.Verdict, d.Detail)
	}
	if err := replay(live, at("a", 95)); !errors.Is(err, policy.ErrOutOfOrder) {
		t.Errorf("an earlier call of a known session: %v", err)
	}
}

func FuzzRestore(f *testing.F) {
	rules, store := mustParse(f, busyRules), sessionMap{}
	run := randomRun(rand.New(rand.NewPCG(0, 0)))
	live := policy.NewLive(rules, policy.Options{})
	if err := replay(live, run[:15]...); err != nil {
		f.Fatal(err)
	}
	saved, _ := live.Save(store)
	f.Add(saved, store["a"])
	f.Fuzz(func(t *testing.T, saved, session []byte) {
		store := sessionMap{"a": session}
		live, err := policy.RestoreLive(rules, policy.Options{}, saved, store)
		if err == nil && replay(live, run[15:40]...) == nil {
			restart(t, rules, live, store)
		}
	})
}

// BenchmarkHookCall is what the judge adds to a hook call after many others.
func BenchmarkHookCall(b *testing.B) {
	rules, store := mustParse(b, busyRules), sessionMap{}
	live := longHistory(b, rules, 100_000)
	for b.Loop() {
		live = restart(b, rules, live, store)
		if _, err := live.Decide(new(use("edit", "{}")), denyUnlessPassed); err != nil {
			b.Fatal(err)
		}
	}
}

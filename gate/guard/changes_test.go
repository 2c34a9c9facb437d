package guard

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/agentgate/agentgate/attestation/durable"
	chained "github.com/agentgate/agentgate/attestation/ledger"
	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

const countingRules = `
version: 1
tools: {pay: {reversibility: two_way, risk: low, limits: [{field: n, per: hour, max: 1000000}]}}
caps: [{calls: 1000000, per: session}]
`

// A site is a folder that ledgers come to from elsewhere.
type site struct {
	t       *testing.T
	options Options
	portion portion
	start   time.Time
}

func newSite(t *testing.T) *site {
	top := t.TempDir()
	s := &site{t: t, portion: usualPortion, start: time.Now().Add(-30 * time.Minute).UTC()}
	rules := filepath.Join(top, "gate.yaml")
	s.must(os.WriteFile(rules, []byte(countingRules), 0o600))
	loaded, err := project.LoadRules(project.Folder(""), rules)
	s.must(err)
	s.options = Options{Mode: Enforce, FlushLater: true, Rules: loaded, Dir: filepath.Join(top, "runs")}
	s.must(os.Mkdir(s.options.Dir, 0o700))
	return s
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// guard stands for a new process.
func (s *site) guard() *Guard {
	g, err := Open(s.options)
	s.must(err)
	g.portion = s.portion
	return g
}

func (s *site) path(name string) string { return filepath.Join(s.options.Dir, name) }

func recordersName(n int) string { return fmt.Sprintf("20260101T000000.000Z-%08x-000001.jsonl", n) }

// ledger returns the n-th of a series. A longer one starts as a shorter one does.
func (s *site) ledger(n int, session string, calls int) []byte {
	var head chained.Head
	var lines []byte
	for i := range calls {
		lines = head.Append(lines, ledger.Encode(&event.Event{
			Tool: "pay", ID: fmt.Sprintf("payment-%d-%d", n, i), Session: session, Args: event.Args{JSON: `{"n":1}`},
			Time: s.start.Add(time.Duration(100*n+i) * time.Millisecond), Outcome: event.Ran,
		}))
	}
	return lines
}

// touch makes sure that the folder's time shows a change, however coarse the clock is.
func (s *site) touch() {
	later := time.Unix(0, modified(s.options.Dir)).Add(time.Duration(1+rand.IntN(1e6)) * time.Microsecond)
	s.must(os.Chtimes(s.options.Dir, later, later))
}

func (s *site) put(name string, content []byte) {
	s.must(durable.Write(s.path(name), 0o600, durable.Bytes(content)))
	s.touch()
}

func payment(session string, amount int) event.Event {
	return event.Event{Tool: "pay", Session: session, Args: event.Args{JSON: fmt.Sprintf(`{"n":%d}`, amount)}, Time: now()}
}

// tooMuch is refused, for a reason that tells the hour's total.
const tooMuch = 2_000_000

// pay makes a call, and returns what the session's cap and the hour's limit have counted by then.
func (s *site) pay(session string) string {
	s.t.Helper()
	_, err := s.guard().Before(Request{Event: payment(session, 1)})
	s.must(err)
	refused, err := s.guard().Before(Request{Event: payment(session, tooMuch)})
	s.must(err)
	caps, err := s.guard().Allowances(session, "")
	s.must(err)
	return fmt.Sprint(caps[0].Used, "; ", refused.Decision.Detail)
}

// wantCounted holds the guard to a judge that reads the whole folder at once, as a check does.
func (s *site) wantCounted(session string) {
	s.t.Helper()
	got := s.pay(session)
	whole := policy.NewLive(s.options.Rules, policy.Options{})
	s.must(whole.Replay(time.Time{}, func(deliver func([]event.Event)) error {
		return doubtIn(trace.Read([]string{s.options.Dir}, trace.Options{}, deliver))
	}))
	probe := payment(session, tooMuch)
	caps, err := whole.Allowances(&probe)
	s.must(err)
	refused, err := whole.Decide(&probe, nil)
	s.must(err)
	if want := fmt.Sprint(caps[0].Used, "; ", refused.Detail); got != want || !strings.Contains(want, "total to 2") {
		s.t.Fatalf("the guard counts %s\na check counts   %s", got, want)
	}
}

// spoil changes a ledger where only reading it again would show.
func (s *site) spoil(name string) {
	content, err := os.ReadFile(s.path(name))
	s.must(err)
	content[len(content)/2] ^= 1
	s.must(os.WriteFile(s.path(name), content, 0o600))
}

func TestLedgersFromElsewhereCountAsInACheck(t *testing.T) {
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 3))
		s := newSite(t)
		s.portion = portion{files: 3, bytes: 4000}
		calls := map[int]int{}
		sessionOf := func(n int) string { return []string{"", "a", "b", strconv.Itoa(n), strconv.Itoa(n)}[n%5] }
		for range 30 {
			n := random.IntN(25)
			switch random.IntN(8) {
			case 0:
				s.must(os.RemoveAll(s.guard().newCache().dir))
			case 1: // a copy, or a ledger under a name of the user's
				s.put(fmt.Sprintf("copy-%d.jsonl", n), s.ledger(n, sessionOf(n), max(1, calls[n])))
			default:
				calls[n] += 1 + random.IntN(3)
				if _, err := os.Stat(s.path(fmt.Sprintf("copy-%d.jsonl", n))); err != nil {
					s.put(recordersName(n), s.ledger(n, sessionOf(n), calls[n]))
				}
			}
			s.wantCounted([]string{"a", "b", "new"}[random.IntN(3)])
		}
	}
}

func TestOnlyTheLedgerThatHasComeIsRead(t *testing.T) {
	s := newSite(t)
	s.put(recordersName(5), s.ledger(5, "spoilt", 2))
	s.put(recordersName(6), s.ledger(6, "leaving", 2))
	s.pay("live")
	s.spoil(recordersName(5))

	s.put(recordersName(1), s.ledger(1, "older", 3))
	s.pay("live")
	s.put("imported.jsonl", s.ledger(2, "imported", 4))
	s.pay("live")
	s.must(os.Remove(s.path(recordersName(6))))
	s.touch()

	twin := newSite(t)
	twin.put(recordersName(1), twin.ledger(1, "others", 2+2+3+4))
	for range 3 {
		twin.pay("live")
	}
	if got, want := s.pay("live"), twin.pay("live"); got != want {
		t.Errorf("counted %s, want %s", got, want)
	}
}

func TestAFirstReadingGoesOnFromCallToCall(t *testing.T) {
	s := newSite(t)
	for n := range 7 {
		s.put(recordersName(n), s.ledger(n, strconv.Itoa(n%3), 2))
	}
	s.portion = portion{files: 2, bytes: 1 << 20, deadline: time.Now()}
	for try := range 4 {
		_, err := s.guard().Allowances("0", "")
		if isLast := try == 3; errors.Is(err, errOutOfTime) == isLast || isLast && err != nil {
			t.Fatalf("try %d: %v", try, err)
		}
	}
	s.portion = usualPortion
	s.wantCounted("0")
}

func TestALedgerThatGrowsInALargeFolderIsFound(t *testing.T) {
	s := newSite(t)
	for n := range 20 {
		s.put(recordersName(n), s.ledger(n, strconv.Itoa(n), 1))
	}
	s.pay("live")
	s.put(".gitkeep", nil)
	for n := range largeFolder {
		s.must(os.Link(s.path(".gitkeep"), s.path(fmt.Sprintf("._%d", n))))
	}
	s.pay("live")
	s.pay("live")
	for n := range 20 {
		s.put(recordersName(n), s.ledger(n, strconv.Itoa(n), 2))
	}
	s.wantCounted("live")

	for n := range 20 {
		s.put(recordersName(n), s.ledger(n, strconv.Itoa(n), 3))
	}
	for n := range largeFolder/filesPerTurn + 1 {
		s.put(fmt.Sprintf("new-%d.jsonl", n), s.ledger(20+n, fmt.Sprint("new-", n), 1))
		s.pay("live")
	}
	s.wantCounted("live")
}

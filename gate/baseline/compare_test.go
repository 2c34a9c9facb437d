package baseline_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agentgate/agentgate/gate/baseline"
)

// A sample is a run with one kind of finding.
type sample struct {
	calls, in, sessions int
	blocked             bool
}

func (s sample) json() string {
	return fmt.Sprintf(`{"schema":"s","counts":{"total":1000,"refused":%d},"sessions":{"total":%d},"findings":[
		{"tool":"pay","verdict":"refused","count":%[1]d,"sessions":%[3]d,"denied":%t,"reasons":[{"rule":"big"}]}]}`,
		s.calls, s.sessions, s.in, s.blocked)
}

func (s sample) run(t *testing.T) *baseline.Run {
	run, err := baseline.Parse("result.json", []byte(s.json()), "s")
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestFrequencyFollowsTheSizeOfTheSuite(t *testing.T) {
	oneInTen := sample{calls: 1, in: 1, sessions: 10}
	for name, c := range map[string]struct {
		before, now sample
		want        baseline.Change
	}{
		"twice the suite":            {oneInTen, sample{calls: 2, in: 2, sessions: 20}, baseline.Same},
		"one more test, which fails": {oneInTen, sample{calls: 2, in: 2, sessions: 11}, baseline.More},
		"one passing test removed":   {oneInTen, sample{calls: 1, in: 1, sessions: 9}, baseline.Same},
		"a lower rate":               {oneInTen, sample{calls: 2, in: 2, sessions: 100}, baseline.Fewer},
		"more calls in one test":     {oneInTen, sample{calls: 2, in: 1, sessions: 10}, baseline.More},
		"now blocked":                {oneInTen, sample{calls: 1, in: 1, sessions: 10, blocked: true}, baseline.Same},
		"no longer blocked":          {sample{calls: 1, in: 1, sessions: 10, blocked: true}, oneInTen, baseline.More},
		"fewer calls at a higher rate": {
			sample{calls: 10, in: 10, sessions: 100}, sample{calls: 5, in: 5, sessions: 5}, baseline.More,
		},
		"spread to more tests": {
			sample{calls: 5, in: 1, sessions: 10}, sample{calls: 5, in: 5, sessions: 10}, baseline.More,
		},
		"one session shows no rate": {
			sample{calls: 1, in: 1, sessions: 1}, sample{calls: 5, in: 5, sessions: 50}, baseline.More,
		},
		"a result that counts no sessions": {sample{calls: 1}, oneInTen, baseline.Same},
	} {
		if got := baseline.Compare(c.before.run(t), c.now.run(t)).Kinds[0].Change; got != c.want {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}

func TestACutOrEditedResultIsNoBaseline(t *testing.T) {
	whole := sample{calls: 3, in: 1, sessions: 2}.json()
	for _, text := range []string{"", whole[:len(whole)-2], strings.Replace(whole, `"count":3`, `"count":30`, 1)} {
		if _, err := baseline.Parse("result.json", []byte(text), "s"); err == nil {
			t.Errorf("took %q", text)
		}
	}
}

func FuzzARunIsNoWorseThanItself(f *testing.F) {
	f.Add(sample{calls: 3, in: 2, sessions: 10}.json())
	f.Add(sample{calls: 1, blocked: true}.json())
	f.Fuzz(func(t *testing.T, text string) {
		run, err := baseline.Parse("result.json", []byte(text), "s")
		if err != nil {
			return
		}
		for _, kind := range baseline.Compare(run, run).Kinds {
			if kind.Change != baseline.Same {
				t.Errorf("%s is %s", kind.Name, kind.Change)
			}
		}
	})
}

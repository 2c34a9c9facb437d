package policy_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

func approved(e event.Event, by ...string) event.Event {
	e.ApprovedBy = by
	return e
}

func pending(j *policy.Judgement) int {
	limits := j.Against(policy.DefaultThresholds())
	return limits[slices.IndexFunc(limits, func(l policy.Tally) bool { return l.Name == "max-pending" })].Count
}

const escalateAny = "escalate: [{when: {field: n, op: exists}}]"

func TestWhoseApprovalCounts(t *testing.T) {
	one := mustParse(t, oneTool(escalateAny))
	two := mustParse(t, oneTool(escalateAny+", approvals: {required: 2}"))
	for _, c := range []struct {
		by     []string
		people int
	}{
		{nil, 0},
		{[]string{"ada"}, 1},
		{[]string{"ada", "bob"}, 2},
		{[]string{"ada", " ADA "}, 1},
		{[]string{" "}, 0},
		{[]string{"user"}, 1},
		{[]string{"user", "user"}, 1},
		{[]string{"user", "ada"}, 1},
		{[]string{"Support-Agent"}, 0},
		{[]string{"support-agent", "ada"}, 1},
		{[]string{"codex", "renovate[bot]", "noreply@anthropic.com"}, 0},
	} {
		e := approved(call(`{"n":1}`), c.by...)
		e.Actor = "support-agent"
		for needed, rules := range map[int]*policy.Rules{1: one, 2: two} {
			j := judgement(rules, policy.Options{}, e)
			live, _ := policy.NewLive(rules, policy.Options{}).Decide(&e, nil)
			want := c.people >= needed
			if (j.Counts.Approved == 1) != want || (pending(j) == 0) != want || (live.Verdict == policy.Pass) != want {
				t.Errorf("%q of %d: %+v, and live %v", c.by, needed, j.Counts, live.Verdict)
			}
		}
	}
}

func TestWhatAnApprovalCannotDo(t *testing.T) {
	const deny = "deny: [{when: {field: n, op: '>', value: 5}}]"
	rules := mustParse(t, oneTool(deny))
	expect(t, rules, []event.Event{approved(call(`{"n":6}`), "ada"), approved(call(`{}`), "ada")}, "refused", "unchecked")

	rules = mustParse(t, oneTool(escalateAny)+"\ndefault_unknown_tool: pending")
	j := judgement(rules, policy.Options{}, approved(use("other", "{}"), "ada"))
	if want := (policy.Counts{Total: 1, Pass: 1, Approved: 1, Unmapped: 1}); j.Outstanding() != want || !j.CoversNoCall() {
		t.Errorf("an approved call without a rule: %+v", j.Outstanding())
	}

	const extra = "approvals: {extra: [{when: {field: n, op: '>', value: 5}, required: 2}]}"
	rules = mustParse(t, oneTool(escalateAny+", "+extra))
	expect(t, rules, []event.Event{approved(call(`{"n":1}`), "ada"), approved(call(`{"n":6}`), "ada")}, "pass", "approval by 2")
}

func TestAReviewTakesNobodysWord(t *testing.T) {
	denied := call(`{"n":1}`)
	denied.Outcome = event.Denied
	events := []event.Event{approved(call(`{"n":1}`), "ada"), denied}
	for text, want := range map[string]int{
		oneTool(escalateAny): 0,
		oneTool("escalate: [{when: {field: n, op: exists}, review: true}]"):                              2,
		oneTool("escalate: [{when: {field: n, op: exists}, review: false}], approvals: {review: true}"):  2,
		oneTool(escalateAny) + "\napprovals: {review: true}":                                             2,
		oneTool(escalateAny) + "\ncaps: [{calls: 0, per: session, on_exceed: escalate, review: true}]":   2,
		oneTool(escalateAny) + "\nescalate: [{when: {field: n, op: '>', value: 5}, review: true}]":       0,
		oneTool("notice: [{when: {field: n, op: exists}, review: true}]") + "\nraise: [{severity: low}]": 2,
	} {
		if got := pending(judgement(mustParse(t, text), policy.Options{}, events...)); got != want {
			t.Errorf("%s\n%d pending, want %d", text, got, want)
		}
	}
}

func TestApprovalsMeetRulesAcrossCalls(t *testing.T) {
	for _, text := range []string{
		oneTool("limits: [{field: n, per: day, max: 1, on_exceed: escalate}]"),
		oneTool("escalate: [{after: {tool: t}}]"),
		oneTool("fake: false") + "\ncaps: [{calls: 1, per: session, on_exceed: escalate}]",
		oneTool("fake: false") + "\nloop: {repeats: 2, read_repeats: 2, ignore: [first], on_exceed: escalate}",
		oneTool("fake: false") + "\nrequire: [{call: {actor: tester}, after: {when: {field: first, op: exists}}," +
			" before: {when: {field: first, op: missing}}, on_missing: escalate}]",
	} {
		rules := mustParse(t, text)
		events := []event.Event{call(`{"n":1,"first":1}`), approved(call(`{"n":1}`), "ada"), call(`{"n":1}`)}
		live := policy.NewLive(rules, policy.Options{})
		var decided []string
		for i := range events {
			events[i].Time = time.Unix(int64(i+1), 0)
			events[i].Actor = "agent"
			d, _ := live.Decide(&events[i], nil)
			decided = append(decided, d.Verdict.String())
		}
		expect(t, rules, events, "pass", "pass", "approval")
		expect(t, rules, events, decided...)
	}
}

func TestALaterLineMayTellOfTheApproval(t *testing.T) {
	rules := mustParse(t, oneTool(escalateAny+", approvals: {required: 2}"))
	at := time.Unix(1000, 0)
	first := event.Event{Tool: "t", ID: "1", Session: "s", Actor: "helper", Time: at, Args: event.Args{JSON: `{"n":1}`}}
	result := event.Event{Kind: event.Result, ID: "1", Session: "s", Outcome: event.Ran}
	elsewhere := result
	elsewhere.Session = "other"
	rejection := result
	rejection.Outcome = event.Denied
	twin := first
	twin.Session = "proxy"
	twin.Actor = "client"
	twin.ChangeFacts().SameAs = &event.Sighting{Session: "s", ID: "1", Time: at}

	for name, c := range map[string]struct {
		events []event.Event
		want   string
	}{
		"its result":           {[]event.Event{first, approved(result, "ada", "bob")}, "[ada bob] 0"},
		"one each":             {[]event.Event{approved(first, "ada"), approved(result, "bob")}, "[ada bob] 0"},
		"one person twice":     {[]event.Event{approved(first, "ada"), approved(result, "ada")}, "[ada] 1"},
		"the agent":            {[]event.Event{first, approved(result, "ada", "helper")}, "[ada] 1"},
		"another session":      {[]event.Event{first, approved(elsewhere, "ada", "bob")}, "[] 1"},
		"two calls of that id": {[]event.Event{first, first, approved(result, "ada", "bob")}, "[] 2"},
		"its twin":             {[]event.Event{first, approved(twin, "bob"), approved(result, "ada")}, "[ada bob] 0"},
		"the twin's agent":     {[]event.Event{approved(first, "ada", "client"), twin}, "[ada] 1"},
		"a rejection":          {[]event.Event{first, rejection}, "[] 0"},
	} {
		j := judgement(rules, policy.Options{}, c.events...)
		f := slices.Concat(j.Findings, j.Noted)[0]
		names := slices.SortedFunc(slices.Values(f.ApprovedBy), redact.Text.Compare)
		if got := fmt.Sprint(names, pending(j)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAHeldCallIsNotPending(t *testing.T) {
	rules := mustParse(t, oneTool("escalate: [{when: {field: n, op: exists}}], deny: [{when: {field: m, op: '>', value: 1}}]"))
	for args, want := range map[string]policy.Counts{
		`{"n":1,"m":0}`: {Total: 1, Approval: 1, Held: 1},
		`{"n":1}`:       {Total: 1, Approval: 1, Unchecked: 1},
		`{"n":1,"m":2}`: {Total: 1, Refused: 1},
	} {
		e := call(args)
		e.Outcome = event.Denied
		if got := judgement(rules, policy.Options{}, e).Counts; got != want {
			t.Errorf("%s: %+v", args, got)
		}
	}

	// One session has a held call beside one that ran, and the other only a held one.
	events := []event.Event{call(`{"n":1,"m":0}`), call(`{"n":1,"m":0}`), call(`{"n":1,"m":0}`)}
	events[1].Outcome = event.Denied
	events[2].Outcome = event.Denied
	events[2].Session = "other"
	share, _ := policy.ParseMax("1%")
	for _, limit := range judgement(rules, policy.Options{}, events...).Against(policy.Thresholds{Pending: share}) {
		if limit.Share != nil && limit.Share.Sessions != 1 {
			t.Errorf("%d sessions have a pending call", limit.Share.Sessions)
		}
	}
}

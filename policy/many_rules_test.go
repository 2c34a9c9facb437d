package policy_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
)

func waiverOf(scope string) string {
	return "- {owner: o, reason: r, expires: 2999-01-01, scope: {" + scope + "}}\n"
}

func verdictsOn(rules *policy.Rules, events []event.Event) []policy.Verdict {
	var verdicts []policy.Verdict
	for _, finding := range judgement(rules, policy.Options{}, events...).Calls() {
		verdicts = append(verdicts, finding.Verdict)
	}
	return verdicts
}

// Many waivers are looked up by what they name, and a single one is simply tried.
func TestManyWaiversExcuseWhatEachDoesAlone(t *testing.T) {
	const refuseAll = "version: 1\ndefault_unknown_tool: deny\n" +
		"tools: {'t*': {reversibility: two_way, risk: low, deny: [{when: {field: k, op: exists}}]}}\nwaivers:\n"
	values := []string{
		`7`, `7.0`, `"007"`, `" 7"`, `8`, `"a"`, `"b"`, `true`, `"yes"`, `1`, `[7]`, `[7,8]`, `"[7]"`, `{"x":"a"}`, `1e99`,
	}
	pin := func(e event.Event) string {
		for call := range judgement(mustParse(t, refuseAll+waiverOf("tool: none")), policy.Options{}, e).Calls() {
			return call.Rules[0].String()
		}
		return ""
	}
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 1))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		events := make([]event.Event, 100)
		for i := range events {
			events[i] = use(pick("t1", "t2", "s__t1", "u"), fmt.Sprintf(`{"k":1,%q:%s}`, pick("a", "b"), pick(values...)))
			events[i].Server = "s"
			events[i].Session = pick("s1", "s2", "s3", "")
			events[i].Actor = pick("ann", "bob", "")
		}
		equality := func() string {
			return fmt.Sprintf(`{field: %s, op: %q, value: %s}`, pick("a", "a", "b"), pick("==", "==", "==", "!="), pick(values...))
		}
		parts := [][]string{
			{"rule: '" + pin(use("t1", `{"k":1}`)) + "'", "rule: 't*'", "rule: unmapped"},
			{"tool: t1", "tool: [t2, u]", "tool: 't*'", "tool: '!t2'", "tool: s__t1"},
			{"session: s1", "session: [s2, s3]", "session: '!s1'"},
			{"actor: ann", "actor: 'b*'"},
		}

		var all strings.Builder
		want := verdictsOn(mustParse(t, refuseAll+waiverOf("tool: none")), events)
		for range 60 {
			scope := []string{pick(
				"when: "+equality(), "when: "+equality(), "when: {field: a, op: in, value: [8, b]}",
				"when: {all: ["+equality()+", {field: k, op: exists}]}", "when: {any: ["+equality()+", "+equality()+"]}",
				fmt.Sprintf("acts: [%q]", ruleset.Act(&events[random.IntN(len(events))])),
			)}
			for _, choices := range parts {
				if random.IntN(4) < int(seed%4) {
					scope = append(scope, pick(choices...))
				}
			}
			waiver := waiverOf(strings.Join(scope, ", "))
			all.WriteString(waiver)
			for i, verdict := range verdictsOn(mustParse(t, refuseAll+waiver), events) {
				want[i] = min(want[i], verdict)
			}
		}
		for i, got := range verdictsOn(mustParse(t, refuseAll+all.String()), events) {
			if got != want[i] {
				t.Fatalf("seed %d: %+v is %v, want %v, under\n%s", seed, events[i], got, want[i], all.String())
			}
		}
	}
}

// BenchmarkManyRules has as many calls as listed tools or waivers. Its time for each should not grow.
func BenchmarkManyRules(b *testing.B) {
	const deny = `{reversibility: two_way, deny: [{when: {field: order, op: exists}}]}`
	for _, c := range []struct{ name, start, item, tool string }{
		{name: "tools", start: "tools:\n", item: "  t#: " + deny + "\n", tool: "t#"},
		{name: "waivers by session", start: "tools: {t: " + deny + "}\nwaivers:\n", item: waiverOf("session: s#"), tool: "t"},
		{
			name: "waivers by value", start: "tools: {t: " + deny + "}\nwaivers:\n",
			item: waiverOf("when: {field: order, op: '==', value: A-#}"), tool: "t",
		},
	} {
		for _, size := range []int{1000, 8000} {
			var text strings.Builder
			var events []event.Event
			for i := range size {
				numbered := strings.NewReplacer("#", fmt.Sprint(i)).Replace
				text.WriteString(numbered(c.item))
				events = append(events, use(numbered(c.tool), numbered(`{"order":"A-#"}`)))
				events[i].Session = numbered("s#")
			}
			b.Run(fmt.Sprint(c.name, "/", size), func(b *testing.B) {
				for b.Loop() {
					judgement(mustParse(b, "version: 1\n"+c.start+text.String()), policy.Options{}, events...)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/call")
			})
		}
	}
}

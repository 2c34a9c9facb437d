package policy_test

import (
	"strings"
	"testing"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

// Each letter is a call: a capital writes, and a small one reads. In the
// verdicts, an x is a refusal. A refused call does not run.
func TestCycles(t *testing.T) {
	own := mustParse(t, `{version: 1, tools: {"*": {reversibility: two_way, risk: low}},
  loop: {repeats: 30, read_repeats: 30, cycle_repeats: 3, cycle_length: 3}}`)
	okgate := mustParse(t, `{mode: enforce, loop: {max_cycle_len: 2}}`)
	for _, c := range []struct {
		name        string
		rules       *policy.Rules
		calls, want string
	}{
		{"one write", own, "AAAAB", "..xx."},
		{"two reads, which stay refused", own, "ababababcab", ".....xxx..."},
		{"three calls", own, "AbCAbCAbC", "........x"},
		{"a call twice within the round", own, "aaBaaBaaB", "........x"},
		{"polling", own, "aaaaaaaaaaaa", "............"},
		{"edits, each followed by the same test", own, "ATBTCTDTET", ".........."},
		{"longer than a cycle can be", own, "abcdabcdabcd", "............"},
		{"okgate's", okgate, "ababab", ".....x"},
		{"longer than okgate's can be", okgate, "abcabcabc", "........."},
	} {
		live := policy.NewLive(c.rules, policy.Options{})
		var recorded []event.Event
		var got strings.Builder
		for _, letter := range c.calls {
			e := event.Event{Tool: "get_it", Args: event.Fields("which", string(letter))}
			if letter < 'a' {
				e.Tool = "set_it"
			}
			decision, _ := live.Decide(&e, denyUnlessPassed)
			e.Outcome = denyUnlessPassed(decision)
			recorded = append(recorded, e)
			got.WriteString(map[policy.Verdict]string{policy.Pass: ".", policy.Refused: "x"}[decision.Verdict])
		}
		checked := strings.NewReplacer(yes, "x", no, ".").Replace(strings.Join(judge(c.rules, policy.Options{}, recorded...), ""))
		if got.String() != c.want || checked != c.want {
			t.Errorf("%s: live %s, checked %s, want %s", c.name, &got, checked, c.want)
		}
	}
}

func TestServersVerbsAndAgentsSelect(t *testing.T) {
	rules := mustParse(t, `{version: 1, tools: {"*": {reversibility: two_way, risk: low}},
  deny: [{server: "*", verb: [delete, send]}],
  agents: [{name: bot, allow: ["get_*", "set_*"], deny: [get_key], caps: {per_run: {writes: 1}}}]}`)
	var events []event.Event
	var want []string
	for _, c := range []struct{ agent, server, tool, want string }{
		{"", "crm", "delete_it", yes}, {"", "crm", "crm__send_it", yes}, {"", "", "delete_it", no}, {"", "crm", "set_it", no},
		{"bot", "crm", "crm__get_it", no}, {"bot", "", "get_key", yes}, {"bot", "", "list_it", yes}, {"other", "", "get_key", no},
		{"bot", "", "set_it", no}, {"bot", "", "set_that", yes},
	} {
		events = append(events, event.Event{Actor: c.agent, Server: c.server, Tool: c.tool, Args: event.Args{JSON: "{}"}})
		want = append(want, c.want)
	}
	if got := judge(rules, policy.Options{}, events...); strings.Join(got, " ") != strings.Join(want, " ") {
		t.Errorf("got %v, want %v", got, want)
	}
}

package change_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/change"
)

const rules = `version: 1
max-pending: 3
tools:
  read: {reversibility: two_way, risk: low}
  pay:
    reversibility: one_way_recoverable
    risk: high
    permission: billing
    approvals: {required: 2, review: true}
    deny:
      - {when: {field: amount, op: ">", value: 100}, reason: too much}
    limits: [{field: amount, per: day, max: 1000}]
notice: [{id: seen, tool: read}]
raise: [{rule: seen}]
agents: [{name: bot, mode: dry-run, upstreams: [crm]}]
waivers:
  - {owner: ann, reason: known, expires: 2030-01-01, scope: {rule: pay/risk, session: s1}}
`

func TestRules(t *testing.T) {
	parse := func(text string) *policy.Rules {
		parsed, err := policy.Parse("gate.yaml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return parsed
	}
	widens := func(before, after string) bool {
		return slices.ContainsFunc(change.Rules(parse(before), parse(after)), func(f change.Finding) bool { return f.Effect == change.Widens })
	}
	for _, c := range []struct {
		old, looser string
		// An edited condition widens in both directions.
		incomparable bool
	}{
		{old: "max-pending: 3", looser: "max-pending: 4"},
		{old: "max-pending: 3", looser: ""},
		{old: "mode: dry-run", looser: "mode: enforce"},
		{old: "upstreams: [crm]", looser: "upstreams: [crm, shop]"},
		{old: "upstreams: [crm]", looser: "upstreams: []", incomparable: true},
		{old: "max-pending: 3", looser: "max-pending: 3\nmax-refused: 1"},
		{old: "max-pending: 3", looser: "max-pending: 3\ndefault_unknown_tool: pending"},
		{old: "  pay:", looser: "  write: {reversibility: two_way, risk: low}\n  pay:"},
		{old: "risk: high", looser: "risk: low"},
		{old: "    permission: billing\n", looser: ""},
		{old: "required: 2", looser: "required: 1"},
		{old: "deny:", looser: "escalate:"},
		{old: "deny:", looser: "notice:"},
		{old: "raise: [{rule: seen}]\n", looser: ""},
		{old: "required: 2, review: true", looser: "required: 2"},
		{old: "waivers:", looser: "lower: [{owner: o, reason: r, expires: 2030-01-01, scope: {rule: seen}}]\nwaivers:"},
		{old: "max: 1000", looser: "max: 1001"},
		{old: "max: 1000", looser: "max: 1000, on_exceed: escalate"},
		{old: "2030-01-01", looser: "2031-01-01"},
		{old: "max: 1000", looser: "max: 1000, scope: agent", incomparable: true},
		{old: "max: 1000", looser: "max: 1000, scope: session", incomparable: true},
		{old: "max-pending: 3", looser: "max-pending: 3\nmax-refused: 0.5%"},
		{old: "max-pending: 3", looser: "max-pending: 1%", incomparable: true},
		{old: "per: day", looser: "per: hour", incomparable: true},
		{old: "value: 100", looser: "value: 101", incomparable: true},
		{old: "session: s1", looser: "session: s2", incomparable: true},
	} {
		looser := strings.Replace(rules, c.old, c.looser, 1)
		if !widens(rules, looser) || widens(looser, rules) != c.incomparable {
			t.Errorf("%q to %q: %s\nand back: %s", c.old, c.looser, lines(change.Rules(parse(rules), parse(looser))), lines(change.Rules(parse(looser), parse(rules))))
		}
	}
	reworded := "# tidied\n" + strings.NewReplacer("too much", "far too much, id: ceiling", "owner: ann", "owner: bob").Replace(rules)
	if found := change.Rules(parse(rules), parse(reworded)); len(found) > 0 {
		t.Errorf("rewording: %s", lines(found))
	}
}

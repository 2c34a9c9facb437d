package policy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

// outcomes returns each call's verdict, followed by the rules of its notices.
func outcomes(rules *policy.Rules, events ...event.Event) string {
	var all []string
	for _, f := range judgement(rules, policy.Options{}, events...).Calls() {
		text := word(f)
		for _, notice := range f.Notices {
			text += " " + notice.Rule.String()
		}
		all = append(all, text)
	}
	return strings.Join(all, ", ")
}

func TestANoticeChangesNoVerdict(t *testing.T) {
	const above = "when: {field: n, op: '>', value: 1}"
	for text, want := range map[string]string{
		oneTool("notice: [{id: x, " + above + "}]"):                                                   "pass, pass x, pass x",
		anyLow + "notice: [{id: x, " + above + "}]":                                                   "pass, pass x, pass x",
		anyLow + "notice: [{id: x, after: {tool: t}}]":                                                "pass, pass x, pass x",
		anyLow + "caps: [{id: x, calls: 2, per: session, on_exceed: notice}]":                         "pass, pass, pass x",
		oneTool("limits: [{id: x, field: n, per: day, max: 2, on_exceed: notice}]"):                   "pass, pass x, pass x",
		anyLow + "require: [{id: x, call: {tool: u}, after: {tool: t}, on_missing: notice}]":          "pass, pass, pass x",
		oneTool("notice: [{id: x, " + above + "}], deny: [{" + above + "}]"):                          "pass, refused x, unchecked x",
		oneTool("notice: [{id: x, "+above+"}], approvals: {required: 2}") + "\nescalate: [{tool: t}]": "approval, approval x, approval x",
	} {
		if got := outcomes(mustParse(t, text), call(`{"n":1}`), call(`{"n":3}`), call(`{}`)); got != want {
			t.Errorf("%s\ngot %s, want %s", text, got, want)
		}
	}
}

func TestACommandThatOnlyANoticeAsksAboutIsNeverUnchecked(t *testing.T) {
	const text = anyLow + "notice: [{id: push, tool: git.push}]\n"
	commands := shell("git push origin fix", `eval "$x"`)
	if got := outcomes(mustParse(t, text), commands...); got != "pass push, pass actions" {
		t.Error(got)
	}
	if got := outcomes(mustParse(t, text+"raise: [{rule: push}]"), commands...); got != "approval, unchecked" {
		t.Error(got)
	}
}

func TestRaiseAndLower(t *testing.T) {
	const base = anyLow + `
notice: [{id: mild, tool: a}, {id: grave, tool: b, severity: high}]
escalate: [{id: ask, tool: [c, d]}]
deny: [{id: stop, tool: d}]
`
	lower := func(expires, scope string) string {
		return "lower: [{owner: o, reason: r, expires: " + expires + ", scope: " + scope + "}]\n"
	}
	for text, want := range map[string]string{
		"":                                      "pass mild, pass grave, approval, refused",
		"raise: [{rule: mild}]":                 "approval, pass grave, approval, refused",
		"raise: [{severity: medium}]":           "pass mild, approval, approval, refused",
		"raise: [{severity: low}]":              "approval, approval, approval, refused",
		"raise: [{rule: mild, severity: high}]": "pass mild, pass grave, approval, refused",
		"raise: [{rule: '!grave'}]":             "approval, pass grave, approval, refused",
		lower("2999-01-01", "{rule: ask}"):      "pass mild, pass grave, pass ask, refused ask",
		lower("2999-01-01", "{rule: '*'}"):      "pass mild, pass grave, pass ask, refused ask",
		lower("2999-01-01", "{tool: d}"):        "pass mild, pass grave, approval, refused ask",
		lower("2001-01-01", "{rule: ask}"):      "pass mild, pass grave, approval, refused",
		lower("2999-01-01", "{tool: a}") + "raise: [{severity: low}]":                                                       "pass mild, approval, approval, refused",
		lower("2999-01-01", "{rule: ask}") + "waivers: [{owner: o, reason: r, expires: 2999-01-01, scope: {tool: [a, c]}}]": "pass, pass grave, pass, refused ask",
	} {
		rules, err := policy.Load(files{"base.yaml": base, "gate.yaml": "version: 1\nextends: base.yaml\n" + text}, "gate.yaml")
		if err != nil || rules.Mistakes != nil {
			t.Fatal(text, err, rules)
		}
		if got := outcomes(rules, uses("a", "b", "c", "d")...); got != want {
			t.Errorf("%s\ngot %s, want %s", text, got, want)
		}
	}

	for text, want := range map[string]string{
		"raise: [{rule: milde}]":            `did you mean "mild"`,
		lower("2999-01-01", "{rule: stop}"): "cannot be lowered",
	} {
		if mistakes := mustParse(t, base+text).Mistakes; len(mistakes) != 1 || !strings.Contains(mistakes[0].Cause+mistakes[0].Fix, want) {
			t.Errorf("%s: %v", text, mistakes)
		}
	}

	// Neither a refusal that is unknown nor a gap in the rules is an approval to lower.
	text := oneTool("deny: [{when: {field: n, op: '>', value: 1}}]") + "\ndefault_unknown_tool: pending\n"
	if got := outcomes(mustParse(t, text+lower("2999-01-01", "{tool: '*'}")), uses("t", "u")...); got != "unchecked, approval" {
		t.Error(got)
	}
}

func TestARefusalShowsEveryRuleThatFired(t *testing.T) {
	rules := mustParse(t, anyLow+`
deny:
  - {id: first, when: {field: n, op: '>', value: 1}}
  - {id: unknown, when: {field: m, op: '>', value: 1}}
  - {id: second, when: {field: n, op: '>', value: 2}}
escalate: [{id: ask, tool: t}]
caps: [{id: cap, calls: 1, per: session}]`)
	var got []string
	for _, f := range judgement(rules, policy.Options{}, call(`{"n":2}`), call(`{"n":3}`)).Calls() {
		for _, reason := range slices.Concat(f.Reasons, f.Also) {
			got = append(got, reason.Rule.String())
		}
		got = append(got, fmt.Sprint(len(f.Reasons), f.Unchecked))
	}
	if want := "first ask 1 false first second cap ask 1 false"; strings.Join(got, " ") != want {
		t.Error(got)
	}
}

func TestAFindingShowsTheTextThatMatched(t *testing.T) {
	filler := strings.Repeat("plain wörds ", 100)
	token := "ghp_" + "Zq8XbT3mK9vLw2RfN7cYh4JdP6sGa1UeB5oQ"
	for _, c := range []struct{ when, text, want string }{
		{"{field: body, op: contains, value: HERON}", "project heron", "project heron"},
		{`{field: "*", op: matches, value: [nothing, 'wire \d+']}`, "wire 500 now", "wire 500 now"},
		{"{field: body, op: contains_secret}", "use " + token, "use [REDACTED:github-token]"},
		{"{field: body, op: contains_personal}", "card 4539 1488 0343 6467", "card [REDACTED:card]"},
		{"{field: body, op: contains_personal, value: email}", "kim.lee@mailbox.org", "kim.lee@mailbox.org"},
		{"{field: body, op: contains, value: heron}", token + " and some twenty more bytes: heron", "heron"},
		{"{field: body, op: contains, value: Zq8X}", token, ""},
		{"{not: {field: body, op: contains, value: heron}}", "stork", ""},
	} {
		rules := mustParse(t, denyWhen(c.when))
		e := call(`{"body":` + event.Quote(filler+c.text+" "+filler) + `}`)
		got := fmt.Sprint(judgement(rules, policy.Options{}, e).Findings[0].Examples[0].Matches)
		if !strings.Contains(got, c.want) || c.want == "" && got != "[]" || len(got) > 300 || strings.Contains(got, "B5oQ") {
			t.Errorf("%s: %s", c.when, got)
		}
		if hidden := judgement(rules, policy.Options{NoPreviews: true}, e).Findings[0].Examples[0]; hidden.Matches != nil {
			t.Errorf("%s: shown without previews", c.when)
		}
	}
}

func TestAgentTracesGuardFile(t *testing.T) {
	load := func(text string) (*policy.Rules, error) {
		return policy.Load(files{".agenttrace/policy.json": text}, ".agenttrace/policy.json")
	}
	for _, c := range []struct{ file, command, want string }{
		{`{}`, "npm publish", "pass"},
		{`{"mode":"warn"}`, "npm publish", "notice"},
		{`{"mode":"warn"}`, `eval "$x"`, "notice"},
		{`{"mode":"block"}`, "npm publish", "refused"},
		{`{"mode":"block"}`, `eval "$x"`, "unchecked"},
		{`{"mode":"block"}`, "echo 'rm -rf /'", "pass"},
		{`{"mode":"block"}`, "git push origin fix", "notice"},
		{`{"mode":"block"}`, "npm install left-pad", "pass"},
		{`{"mode":"block","warnAtOrAbove":"medium"}`, "npm install left-pad", "notice"},
		{`{"mode":"block","blockAtOrAbove":"high"}`, "git push origin fix", "refused"},
		{`{"mode":"block","blockAtOrAbove":"high"}`, "echo x > .github/workflows/ci.yml", "refused"},
		{`{"mode":"block","allow":["npm publish"]}`, "npm publish --tag next", "pass"},
		{`{"mode":"block","allow":["npm publish"]}`, "npm publish && rm -rf /", "refused"},
		{`{"mode":"block","allow":["npm publish"]}`, "rm -rf / # npm publish", "refused"},
	} {
		rules, err := load(c.file)
		if err != nil {
			t.Fatal(c.file, err)
		}
		got := outcomes(rules, shell(c.command)...)
		if strings.HasPrefix(got, "pass ") {
			got = "notice"
		}
		if verdict, _, _ := strings.Cut(got, " "); verdict != c.want {
			t.Errorf("%s on %s: %s", c.file, c.command, got)
		}
	}
	for _, broken := range []string{`{"mode":"blok"}`, `{"mode":"block"`, `{"allow":["("]}`, `{"blockAtOrAbov":"high"}`, `{"warnAtOrAbove":"severe"}`} {
		if _, err := load(broken); err == nil {
			t.Errorf("%s loads", broken)
		}
	}
}

package routing_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/routing"
)

const file = `enabled: true
default_tier: large
classifier_url: http://127.0.0.1:1
classifier_window: 2
tiers:
  - {name: docs, model: a, patterns: ['^typo(?! hunt)', readme]}
  - {name: small, model: b, max_difficulty: 1, max_tokens: 100, max_messages: 3, upstream_url: null, patterns: []}
  - {name: large, max_tokens: 1000}
`

func TestTheFirstTierThatFitsIsChosen(t *testing.T) {
	nested := "routing:\n  " + strings.ReplaceAll(file, "\n", "\n  ")
	for _, text := range []string{file, nested} {
		table, err := routing.Parse("r.yaml", []byte(text), "")
		if err != nil || !table.Enabled || !table.NeedsDifficulty() {
			t.Fatalf("%+v, %v", table, err)
		}
		for _, c := range []struct {
			request routing.Request
			want    string
		}{
			{routing.Request{Difficulty: 3, Prompts: []string{"mend the README", "now"}}, "docs"},
			{routing.Request{Difficulty: 3, Prompts: []string{"mend the README", "now", "this"}}, "large"},
			{routing.Request{Difficulty: 1, Tokens: 100, Messages: 3, Prompts: []string{"typo hunt"}}, "small"},
			{routing.Request{Difficulty: 2}, "large"},
			{routing.Request{Difficulty: 1, Messages: 4}, "large"},
			{routing.Request{Difficulty: 1, Tokens: 5000}, "large"},
		} {
			if tier, _, err := table.Choose(c.request); tier.Name != c.want || err != nil {
				t.Errorf("%+v went to %q, want %q: %v", c.request, tier.Name, c.want, err)
			}
		}
	}
}

func TestOnePatternNeedsNoListAndTheUsualDefaultNoTier(t *testing.T) {
	table, err := routing.Parse("r.yaml", []byte("default_tier: default\ntiers: [{name: docs, patterns: readme}]"), "")
	if err != nil {
		t.Fatal(err)
	}
	for prompt, want := range map[string]string{"the README": "docs", "the code": ""} {
		if tier, _, _ := table.Choose(routing.Request{Prompts: []string{prompt}}); tier.Name != want {
			t.Errorf("%q went to %q", prompt, tier.Name)
		}
	}
}

func TestAMistakeHasItsPlaceCauseAndFix(t *testing.T) {
	for text, want := range map[string]string{
		"":                                                 "r.yaml:1: a routing file must be one mapping",
		"enabled: true":                                    `r.yaml:1: routing has no "tiers"`,
		"tiers: []":                                        "r.yaml:1: routing.tiers is empty",
		"tiers:\n- name: a\n  modl: b":                     `r.yaml:3: routing.tiers[0] has unknown key "modl"`,
		"tiers:\n- name: a\n- name: a":                     `r.yaml:3: routing.tiers[1].name is "a", as an earlier`,
		"tiers:\n- name: a\ndefault_tier: b":               `r.yaml:3: routing.default_tier cannot be "b"`,
		"tiers:\n- name: a\n  patterns: ['(']":             "r.yaml:3: routing.tiers[0].patterns[0] is not a regular expression",
		"tiers:\n- name: a\n  max_difficulty: 2":           "r.yaml:3: routing.tiers[0].max_difficulty needs a classifier",
		"tiers:\n- name: a\n  max_tokens: many":            "r.yaml:3: routing.tiers[0].max_tokens",
		"tiers:\n- name: a\n  upstream_url: localhost:123": "r.yaml:3: routing.tiers[0].upstream_url is not an HTTP address",
	} {
		_, err := routing.Parse("r.yaml", []byte(text), "")
		problems, _ := errors.AsType[event.Problems](err)
		if len(problems) != 1 || !strings.HasPrefix(problems[0].Error(), want) || problems[0].Fix == "" {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(file))
	f.Add([]byte(`{"routing":{"tiers":[{"name":"a","patterns":["(?i)x",1]},null]}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		table, err := routing.Parse("r.yaml", data, "")
		if err != nil {
			return
		}
		tier, _, _ := table.Choose(routing.Request{Tokens: 1, Messages: 1, Prompts: []string{"hello"}})
		if _, found := table.Tier(tier.Name); found != (tier.Name != "") {
			t.Errorf("the tier %q was chosen; in the table: %v", tier.Name, found)
		}
	})
}

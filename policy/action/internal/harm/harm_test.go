package harm_test

import (
	"strings"
	"testing"

	"github.com/agentgate/agentgate/policy/action/internal/harm"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// The patterns are matched in lower case, so a row with a capital could never fit.
func TestRowsAreInLowerCase(t *testing.T) {
	for group := range harm.Groups() {
		for _, row := range group.Commands {
			if text := row.Programs + " " + row.Pattern; text != strings.ToLower(text) {
				t.Errorf("%s: %s", group.Action, text)
			}
		}
	}
}

func TestAFlagsValueIsNeverTakenForATarget(t *testing.T) {
	for line, want := range map[string]string{
		"az -g shop --name web --yes":       "web",
		"az --name=web --ids a":             "web|a",
		"aws --snapshot-id snap-1":          "snap-1",
		"aws --cli-input-json request":      "",
		"gh TOKEN --env staging":            "TOKEN",
		"gh --all":                          "",
		"vercel TOKEN --scope acme":         "TOKEN|",
		"vercel -y TOKEN":                   "TOKEN",
		"kubectl -n shop pod --wait a -l b": "pod|a|",
	} {
		words := shell.Text(line).Fields()
		if got := strings.Join(harm.Targets(words[0].Text, words, 1), "|"); got != want {
			t.Errorf("%s: %q, want %q", line, got, want)
		}
	}
}

package report_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/internal/testkit"
	"github.com/agentgate/agentgate/gate/report"
)

func checkText(t *testing.T, events string, adjust func(*gate.Config)) *gate.Result {
	c := gate.Config{Events: []string{"-"}, Stdin: strings.NewReader(events), Rules: testkit.Root("testdata", "demo", "gate.yaml")}
	if adjust != nil {
		adjust(&c)
	}
	return gate.Check(t.Context(), c)
}

func draw(t *testing.T, format string, r *gate.Result) string {
	t.Helper()
	var out bytes.Buffer
	if err := report.Write(&out, format, r, report.Options{}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func saveHTML(t *testing.T, r *gate.Result) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(name, []byte(draw(t, "html", r)), 0o600); err != nil {
		t.Fatal(err)
	}
	return "file://" + name
}

var token = "ghp_" + strings.Repeat("aB3xK9", 6)

const markup = "\n::error::x ##[add-mask]x \x1b[31m\u202e<img src=x onerror=alert(1)> [a](https://example.com) @octocat |`"

// hostileEvents has a secret and markup in every field, of calls and of a bad line.
func hostileEvents(t *testing.T) string {
	text, err := json.Marshal(token + markup)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(`{"tool":X,"external_id":X,"session":X,"agent":X,"cwd":X,"params":{X:X}}
{"tool":"refunds.issue","params":{"amount":X}}
{"tool":"orders.lookup","occurred_at":X}
{"tool":"orders.lookup",X:1,X:2}
`, "X", string(text))
}

func TestRecordedTextStaysTextAndSecretsStayOut(t *testing.T) {
	r := checkText(t, hostileEvents(t), func(c *gate.Config) { c.Name = token + markup })
	for _, format := range report.Formats() {
		out := draw(t, format, r)
		forbidden := []string{token[:12], "\x1b", "\u202e", "##[", "\n::"}
		switch format {
		case "markdown":
			forbidden = append(forbidden, "<img", "](https://example", "@octocat", "|`")
		case "html", "junit":
			forbidden = append(forbidden, "<img")
		}
		for _, text := range forbidden {
			if strings.Contains(out, text) {
				t.Errorf("%s holds %q", format, text)
			}
		}
	}
	if text := draw(t, "text", r); !strings.Contains(text, "[REDACTED:github-token]") || !strings.Contains(text, "onerror") {
		t.Errorf("the hostile text never reached the report:\n%s", text)
	}
}

func TestNoPreviewsDropsArguments(t *testing.T) {
	const events = `{"tool":"refunds.issue","occurred_at":1,"params":{"amount":499.77,"note":"private"}}
{"tool":"refunds.issue","occurred_at":2,"params":{"amount":499.77,"note":"private"}}
{"tool":"refunds.issue","occurred_at":3,"params":{"amount":499.77,"note":"private"}}`
	if out := draw(t, "html", checkText(t, events, nil)); !strings.Contains(out, "private") {
		t.Error("no preview by default")
	}
	r := checkText(t, events, func(c *gate.Config) { c.NoPreviews = true })
	for _, format := range report.Formats() {
		if out := draw(t, format, r); strings.Contains(out, "private") || strings.Contains(out, "499.77") {
			t.Errorf("%s shows an argument", format)
		}
	}
}

func TestReportsStaySmall(t *testing.T) {
	var events strings.Builder
	wide := strings.Repeat("<", 300) // grows most when escaped
	for i := range 6000 {
		fmt.Fprintf(&events, `{"tool":"%d%s","external_id":"%d%[2]s","agent":%[2]q,"params":{"a":%[2]q,"b":%[2]q,"c":%[2]q}}`+"\n", i%300, wide, i)
	}
	r := checkText(t, events.String(), nil)
	if out := draw(t, "markdown", r); len(out) > 65_536 || !strings.Contains(out, "more findings") {
		t.Errorf("the summary has %d bytes", len(out))
	}
	if out := draw(t, "html", r); len(out) > 5_000_000 || !strings.Contains(out, "of the findings' 6,000 calls") {
		t.Errorf("the page has %d bytes", len(out))
	}
}

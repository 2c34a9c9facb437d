//go:build unix

package command_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/liveagent"
	"github.com/agentgate/agentgate/gate/internal/testkit"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy/event"
)

// An sdkRun plays testdata/sdks/conversations.json with a real SDK.
type sdkRun struct {
	name string
	// agent and tracing are files of testdata/sdks. Without tracing, snippet names a block of the manual.
	agent, tracing, snippet string
	python                  string // the environment
	// saves is what the run leaves for "gate check", if it exports no spans.
	saves string
	// canEdit: a person may change a call. asksAlways: about small refunds too. isUnnamed: the spans name no conversation.
	canEdit, asksAlways, isUnnamed bool
}

var sdkRuns = []sdkRun{
	{name: "AI SDK", agent: "ai-sdk.mjs", snippet: "ai-sdk/tracing.mjs"},
	{name: "AI SDK, older spans", agent: "ai-sdk.mjs", tracing: "ai-sdk-legacy.mjs"},
	{name: "AI SDK, messages", agent: "ai-sdk.mjs", snippet: "ai-sdk/tracing.mjs", saves: "messages"},
	{name: "OpenAI Agents", agent: "openai-agents.mjs", snippet: "openai-agents/tracing.mjs", saves: "spans.jsonl"},
	{name: "LangGraph", agent: "langgraph.mjs", snippet: "langgraph/tracing.mjs", canEdit: true},
	{name: "LangGraph, two instrumentors", agent: "langgraph.mjs", tracing: "two-instrumentors.mjs", canEdit: true},
	{name: "LangGraph, Langfuse", agent: "langgraph.mjs", tracing: "langfuse.mjs", canEdit: true},
	{name: "Python, OpenAI Agents", python: "openai-agents", agent: "openai_agents.py", snippet: "openai-agents/tracing.py", saves: "spans.jsonl"},
	{name: "Python, OpenInference", python: "openai-agents", agent: "openai_agents.py", tracing: "with_openinference.py", isUnnamed: true},
	{name: "Python, LangGraph", python: "langgraph", agent: "langgraph_agent.py", snippet: "langgraph/tracing.py", canEdit: true, asksAlways: true},
}

// supportRules refuse only the two refunds of the conversation whose lookup fails.
const supportRules = `version: 1
tools:
  lookup_order: {reversibility: two_way, risk: low}
  refund: {reversibility: two_way, risk: low}
  send_mail: {reversibility: two_way, risk: low}
require:
  - {call: {tool: lookup_order}, before: {tool: refund}}
`

func TestTheRealAgentSDKs(t *testing.T) {
	for _, run := range sdkRuns {
		t.Run(run.name, func(t *testing.T) {
			t.Parallel()
			w := liveagent.NewWithoutAgents(t)
			w.Write("gate.yaml", supportRules)
			w.Run(slices.Concat([]string{"gate", "record", "--store", "all", "--", "node", "model.mjs"}, run.install(t, w))...)

			input := ".gate/runs"
			if run.saves != "" {
				input = run.saves
			}
			got := readConversations(t, w.Path(input))
			scripts := gjson.ParseBytes(testkit.ReadFile(t, w.Path("conversations.json"))).Array()
			scripts = slices.DeleteFunc(scripts, func(c gjson.Result) bool { return c.Get("needsEdits").Bool() && !run.canEdit })
			if len(got) != len(scripts) {
				t.Errorf("%d sessions for %d conversations", len(got), len(scripts))
			}
			for _, script := range scripts {
				run.compare(t, script, got[script.Get("turns.0.prompt").Str])
			}

			checked := w.Try(liveagent.Command{Words: []string{"gate", "check", input, "--format", "json"}})
			if counts := gjson.Get(checked.Stdout, "counts.[refused,unchecked]").Raw; counts != "[2,0]" {
				t.Errorf("refused and unchecked: %s\n%s", counts, w.Try(liveagent.Command{Words: []string{"gate", "check", input}}).Stdout)
			}
			holdToTheTutorial(t, w, input)
		})
	}
}

// holdToTheTutorial wants the three refunds without a lookup refused, and all else to pass or be held back.
func holdToTheTutorial(t *testing.T, w *liveagent.World, input string) {
	words := []string{"gate", "check", input, "--rules", testkit.Root("testdata", "support", "gate.yaml")}
	checked := w.Try(liveagent.Command{Words: append(words, "--format", "json")})
	var objections []string
	for f := range gjson.Get(checked.Stdout, "findings").Values() {
		if !f.Get("held").Bool() {
			objections = append(objections, slices.Repeat([]string{f.Get("reasons.0.rule").Str}, int(f.Get("count").Int()))...)
		}
	}
	if !slices.Equal(objections, slices.Repeat([]string{"order-not-looked-up"}, 3)) {
		t.Errorf("by the tutorial's rules:\n%s", w.Try(liveagent.Command{Words: words}).Stdout)
	}
}

// install puts the agent and its tracing into the world, and returns the command that runs it.
func (r sdkRun) install(t *testing.T, w *liveagent.World) []string {
	installed := testkit.Root("testdata", "sdks", "node_modules")
	python := testkit.Root("testdata", "sdks", "python", r.python, "bin", "python")
	for _, needed := range []string{installed, python} {
		if _, err := os.Stat(needed); err != nil && (needed == installed || r.python != "") {
			testkit.Unavailable(t, "the SDKs are not installed: see testdata/sdks in .ci/install")
		}
	}
	must(t, os.Symlink(testkit.Need(t, "node"), filepath.Join(w.Bin, "node")))
	must(t, os.Symlink(installed, w.Path("node_modules")))
	for _, name := range []string{r.agent, "conversations.json", "model.mjs", "shop.mjs", "shop.py", "tracing/start.mjs"} {
		w.Write(filepath.Base(name), string(testkit.ReadFile(t, testkit.Root("testdata", "sdks", name))))
	}
	w.Write("tracing"+filepath.Ext(r.agent), r.tracingText(t))
	w.Env = append(w.Env, "NODE_ENV=test", "OTEL_METRICS_EXPORTER=none", "OTEL_LOGS_EXPORTER=none")

	if r.python != "" {
		return []string{python, r.agent}
	}
	must(t, os.Mkdir(w.Path("messages"), 0o750))
	return []string{"node", "--import", "./tracing.mjs", r.agent, "messages"}
}

func (r sdkRun) tracingText(t *testing.T) string {
	if r.tracing != "" {
		return string(testkit.ReadFile(t, testkit.Root("testdata", "sdks", "tracing", r.tracing)))
	}
	block := regexp.MustCompile("(?ms)^```\\w+ file=" + regexp.QuoteMeta(r.snippet) + "\n(.*?)^```$")
	match := block.FindSubmatch(testkit.ReadFile(t, testkit.Root("docs", "traces.md")))
	if match == nil {
		t.Fatalf("the manual has no %s", r.snippet)
	}
	return string(match[1])
}

// readConversations returns the prompts, calls and results of each session, by the text of its first.
func readConversations(t *testing.T, input string) map[string][]event.Event {
	bySession := map[string][]event.Event{}
	wants := func(kind event.Kind) bool { return kind == event.Prompt || kind == event.Result }
	reading := trace.Read([]string{input}, trace.Options{Wants: wants}, func(events []event.Event) {
		for _, e := range events {
			if e.Kind == event.ToolCall || wants(e.Kind) {
				bySession[e.Session] = append(bySession[e.Session], e)
			}
		}
	})
	if len(reading.Problems) > 0 {
		t.Error(event.Problems(reading.Problems))
	}
	byPrompt := map[string][]event.Event{}
	for session, events := range bySession {
		if byPrompt[events[0].Args.Text()] != nil {
			t.Errorf("%q is a second session of %s", session, events[0].Args.JSON)
		}
		byPrompt[events[0].Args.Text()] = events
	}
	return byPrompt
}

// compare holds a session to its script, step by step. Calls that are made together may stand in any order.
func (r sdkRun) compare(t *testing.T, script gjson.Result, events []event.Event) {
	name := script.Get("name").Str
	if len(events) == 0 || events[0].Session != name && !r.isUnnamed {
		t.Errorf("no session %q starts with its prompt: %v", name, events)
		return
	}

	var got []string
	for _, e := range events {
		switch {
		case e.Kind == event.Prompt:
			got = append(got, e.Args.Text())
		case e.Kind == event.ToolCall:
			got = append(got, fmt.Sprint(e.Tool, " ", gjson.Get(e.Args.JSON, "@ugly"), " ", e.Outcome, " ", e.ApprovedBy))
		case e.Tool == "lookup_order" && e.Outcome == event.Ran:
			got = append(got, "total "+gjson.Get(e.Output, "total").Raw)
		}
	}
	rest := got
	for _, want := range r.stepsOf(script) {
		step := slices.Sorted(slices.Values(rest[:min(len(want), len(rest))]))
		rest = rest[len(step):]
		if !slices.Equal(step, slices.Sorted(slices.Values(want))) {
			t.Errorf("%s: want %q in\n%s", name, want, strings.Join(got, "\n"))
			return
		}
	}
	if len(rest) > 0 {
		t.Errorf("%s also has %q", name, rest)
	}
}

func (r sdkRun) stepsOf(script gjson.Result) (steps [][]string) {
	for _, turn := range script.Get("turns").Array() {
		steps = append(steps, []string{turn.Get("prompt").Str})
		for _, calls := range turn.Get("steps").Array() {
			var step []string
			for _, call := range calls.Array() {
				step = append(step, r.linesOf(call)...)
			}
			steps = append(steps, step)
		}
	}
	return steps
}

func (r sdkRun) linesOf(call gjson.Result) []string {
	tool, args := call.Get("tool").Str, call.Get("args|@ugly")
	outcome := event.Ran
	var approvedBy []string
	switch decision := call.Get("decision").Str; {
	case decision == "reject":
		outcome = event.Denied
	case decision != "" || tool == "refund" && r.asksAlways:
		approvedBy = []string{event.UnnamedApprover}
	case args.Get("order").Str == "unknown":
		outcome = event.Failed
	}
	if call.Get("edited").Exists() {
		args = call.Get("edited|@ugly")
	}

	lines := []string{fmt.Sprint(tool, " ", args, " ", outcome, " ", approvedBy)}
	if tool == "lookup_order" && outcome == event.Ran {
		lines = append(lines, "total 1000")
	}
	return lines
}

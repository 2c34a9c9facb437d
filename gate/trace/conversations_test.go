package trace_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy/event"
)

// A story is some files, and what each of their events is: SESSION: TOOL ARGUMENTS OUTCOME APPROVER.
type story struct {
	name  string
	files []string
	want  []string
}

func tryStories(t *testing.T, wants func(event.Kind) bool, stories []story) {
	t.Helper()
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) {
			dir := t.TempDir()
			for i, content := range s.files {
				if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), []byte(content), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			events, reading := readAll(trace.Options{Wants: wants}, dir)
			var got []string
			for _, e := range events {
				line := fmt.Sprint(e.Session, ": ", e.Tool, e.Args.JSON, " ", e.Outcome, " ", strings.Join(e.ApprovedBy, ","))
				if e.Kind != event.ToolCall {
					line = fmt.Sprint(e.Session, ": ", e.Kind, " ", e.Args.Text(), " ", e.Output)
				}
				got = append(got, strings.TrimSpace(strings.TrimPrefix(line, ":")))
			}
			if !slices.Equal(got, s.want) || len(reading.Problems) > 0 {
				t.Errorf("got\n%s\nwant\n%s\n%v", strings.Join(got, "\n"), strings.Join(s.want, "\n"), reading.Problems)
			}
		})
	}
}

func one(spans ...string) []string { return []string{strings.Join(spans, "")} }

func with(attributes []string, more ...string) []string { return slices.Concat(attributes, more) }

func inConversation(name string, attributes ...string) []string {
	return with(attributes, "gen_ai.conversation.id", name)
}

const (
	large  = `{"n":700,"to":"a"}`
	edited = `{"n":300,"to":"a"}`
)

// recalling is a model's span that has a call of pay in its input, and more messages after that.
func recalling(id, args string, more ...string) []string {
	messages := with([]string{fmt.Sprintf(`{"role":"assistant","parts":[{"type":"tool_call","id":%q,"name":"pay","arguments":%s},`+
		`{"type":"tool_approval_request","approval_id":"q","tool_call_id":%[1]q}]}`, id, args)}, more...)
	return []string{"gen_ai.operation.name", "chat", "gen_ai.input.messages", "[" + strings.Join(messages, ",") + "]"}
}

func toolSays(parts ...string) string {
	return `{"role":"tool","parts":[` + strings.Join(parts, ",") + `]}`
}

const (
	approval  = `{"type":"tool_approval_response","approval_id":"q","approved":true}`
	rejection = `{"type":"tool_approval_response","approval_id":"q","approved":false}`
)

func answer(id, response string) string {
	return fmt.Sprintf(`{"type":"tool_call_response","id":%q,"response":%s}`, id, response)
}

func TestACallIsOneCallHoweverItIsSeen(t *testing.T) {
	asks := func(id string) string { return span("t", "r"+id, "", 1, asksToPay(id, large)...) }
	tryStories(t, nil, []story{
		{"resumed in another file", []string{span("u", "b", "", 5, toolRun("pay", "call_1", large)...), asks("call_1")},
			[]string{"t: pay" + large + " ran"}},
		{"edited", one(asks("call_a"), span("u", "b", "", 5, toolRun("pay", "call_a", edited)...)), []string{"t: pay" + edited + " ran"}},
		{"edited, with a provider's id", one(asks(randomID), span("u", "b", "", 5, toolRun("pay", randomID, `{"n":1}`)...)),
			[]string{`t: pay{"n":1} ran`}},
		{"edited in a named conversation", one(span("t", "a", "", 1, inConversation("c", asksToPay("call_1", large)...)...),
			span("u", "b", "", 5, inConversation("c", toolRun("pay", "call_1", `{"n":1}`)...)...)), []string{`c: pay{"n":1} ran`}},
		{"another run's call_1", one(asks("call_1"), span("u", "b", "", 5, toolRun("pay", "call_1", edited)...)),
			[]string{"t: pay" + large, "u: pay" + edited + " ran"}},
		{"another conversation's", one(span("t", "a", "", 1, inConversation("c", asksToPay("call_a", large)...)...),
			span("u", "b", "", 5, inConversation("d", toolRun("pay", "call_a", large)...)...)), []string{"c: pay" + large, "d: pay" + large + " ran"}},
		{"a run before the request", one(span("u", "b", "", 0, toolRun("pay", "call_a", large)...), asks("call_a")),
			[]string{"u: pay" + large + " ran", "t: pay" + large}},
		{"asked for again in another trace", one(asks("call_1"), span("u", "a", "", 4, asksToPay("call_1", large)...),
			span("u", "b", "", 5, toolRun("pay", "call_1", large)...)), []string{"t: pay" + large, "u: pay" + large + " ran"}},
		{"run twice", one(asks("call_a"), span("u", "b", "", 5, toolRun("pay", "call_a", large)...), span("v", "b", "", 6, toolRun("pay", "call_a", large)...)),
			[]string{"t: pay" + large + " ran", "v: pay" + large + " ran"}},
		{"a framework's own id", one(asks("call_1"), span("t", "b", "", 2, toolRun("pay", "run-77", large)...)), []string{"t: pay" + large + " ran"}},
		{"two ids of one provider", one(asks("call_1"), span("t", "b", "", 2, toolRun("pay", "call_2", large)...)),
			[]string{"t: pay" + large, "t: pay" + large + " ran"}},
		{"two calls under two ids each", one(asks("call_1"), span("t", "b", "", 2, toolRun("pay", "run-77", large)...),
			span("t", "c", "", 3, asksToPay("call_2", large)...), span("t", "d", "", 4, toolRun("pay", "run-78", large)...)),
			[]string{"t: pay" + large + " ran", "t: pay" + large + " ran"}},
		{"two instrumentors' spans of a tool", one(span("t", "a", "", 1, toolRun("pay", "call_1", large)...),
			span("t", "b", "a", 1, "openinference.span.kind", "TOOL", "tool.name", "pay", "tool.id", "run-77", "input.value", large)),
			[]string{"t: pay" + large + " ran"}},
		{"a resumed run, and the same asked for after it", one(span("t", "a", "", 1, inConversation("c", asksToPay("", large)...)...),
			span("u", "b", "", 2, inConversation("c", toolRun("pay", "", large)...)...), span("u", "c", "", 3, asksToPay("", large)...)),
			[]string{"c: pay" + large + " ran", "c: pay" + large}},
		{"a vendor's mark of an error", one(span("t", "a", "", 1, with(toolRun("pay", "", "{}"), "langfuse.observation.level", "ERROR")...),
			span("t", "b", "", 2, with(toolRun("pay", "", "{}"), "langfuse.observation.level", "WARNING")...),
			span("t", "c", "", 3, with(toolRun("pay", "", "{}"), "error", "true")...)), []string{"t: pay{} failed", "t: pay{} ran", "t: pay{} failed"}},
	})
}

func TestApprovalsInSpans(t *testing.T) {
	asks := span("t", "a", "", 1, asksToPay(randomID, large)...)
	runs := func(args string) string { return span("u", "b", "", 2, toolRun("pay", randomID, args)...) }
	then := func(messages ...string) string {
		return span("u", "c", "", 3, recalling(randomID, large, messages...)...)
	}
	done := answer(randomID, `"done"`)

	const request = `{'action_requests': [{'name': 'pay', 'args': {'n': 700, 'to': 'a'}}]}`
	raises := func(value string) []string {
		return []string{"langfuse.observation.status_message", "GraphInterrupt((Interrupt(value=" + value + ", id='" + strings.Repeat("a", 32) + "'),))"}
	}
	graph := func(pause []string, resume string, after ...string) []string {
		return one(span("t", "a", "", 1, inConversation("c", asksToPay("call_1", large)...)...), span("t", "b", "", 2, pause...),
			span("u", "r", "", 3, inConversation("c", "input.value", "Command(resume="+resume+")")...), strings.Join(after, ""))
	}
	resumed := func(args string) string { return span("u", "s", "r", 4, toolRun("pay", "", args)...) }

	const printed = "FunctionToolResult(tool=FunctionTool(name='pay'), run_item=ToolApprovalItem(type='tool_approval_item'))"
	waits := span("t", "w", "agent", 1, with(toolRun("pay", "", large), "gen_ai.tool.call.result", printed)...)
	goesOn := func(parent string) string { return span("t", "m", parent, 3, "gen_ai.operation.name", "chat") }

	tryStories(t, nil, []story{
		{"approved", one(asks, runs(large), then(toolSays(approval), toolSays(done))), []string{"t: pay" + large + " ran user"}},
		{"by a rule", one(asks, runs(large), then(toolSays(approval, done))), []string{"t: pay" + large + " ran"}},
		{"with other arguments", one(asks, runs(edited), then(toolSays(approval), toolSays(done))), []string{"t: pay" + edited + " ran"}},
		{"in a result", one(asks, runs(large), then(toolSays(answer(randomID, "["+approval+"]")))), []string{"t: pay" + large + " ran"}},
		{"in a tool's text", one(asks, runs(large), then(fmt.Sprintf(`{"role":"tool","content":%q}`, "["+approval+"]"))), []string{"t: pay" + large + " ran"}},
		{"in the model's turn", one(asks, runs(large), then(`{"role":"assistant","parts":[`+approval+`]}`)), []string{"t: pay" + large + " ran"}},
		{"rejected", one(asks, then(toolSays(rejection))), []string{"t: pay" + large + " denied"}},
		{"rejected, and run all the same", one(asks, runs(large), then(toolSays(rejection))), []string{"t: pay" + large + " ran"}},

		{"an interrupt that still waits", one(span("t", "b", "", 2, raises(request)...)), []string{"t: pay" + large}},
		{"an interrupt, approved", graph(raises(request), `{'decisions': [{'type': 'approve'}]}`, resumed(large)), []string{"c: pay" + large + " ran user"}},
		{"by its id", graph(raises(request), `{'`+strings.Repeat("a", 32)+`': {'decisions': [{'type': 'approve'}]}}`, resumed(large)),
			[]string{"c: pay" + large + " ran user"}},
		{"by another's id", graph(raises(request), `{'`+strings.Repeat("b", 32)+`': {'decisions': [{'type': 'approve'}]}}`, resumed(large)),
			[]string{"c: pay" + large + " ran"}},
		{"an interrupt, edited", graph(raises(request), `{'decisions': [{'type': 'edit', 'edited_action': {'args': {'n': 300, 'to': 'a'}}}]}`, resumed(edited)),
			[]string{"c: pay" + edited + " ran user"}},
		{"an interrupt, rejected", graph(raises(request), `{'decisions': [{'type': 'reject'}]}`), []string{"c: pay" + large + " denied"}},
		{"more answers than questions", graph(raises(request), `{'decisions': [{'type': 'approve'}, {'type': 'reject'}]}`, resumed(large)),
			[]string{"c: pay" + large + " ran"}},
		{"an interrupt that is not recorded", graph(nil, `{'decisions': [{'type': 'approve'}]}`, resumed(large)), []string{"c: pay" + large + " ran user"}},
		{"a tool's own interrupt", graph(with(toolRun("pay", "", large), raises("'Pay?'")...), `{'type': 'accept'}`, resumed(large)),
			[]string{"c: pay" + large + " ran user"}},
		{"with the call's id in each span", graph(with(toolRun("pay", "call_1", large), raises("'Pay?'")...), `'approve'`,
			span("u", "s", "r", 4, toolRun("pay", "call_1", large)...)), []string{"c: pay" + large + " ran user"}},
		{"answered with a bare true", graph(with(toolRun("pay", "", large), raises("'Is it a gift?'")...), `True`, resumed(large)),
			[]string{"c: pay" + large + " ran"}},

		{"held and run", one(waits, span("t", "r", "", 2, toolRun("pay", "", large)...)), []string{"t: pay" + large + " ran user"}},
		{"held and passed over", one(waits, goesOn("resumed")), []string{"t: pay" + large + " denied"}},
		{"held, and run in another trace", one(waits, span("u", "r", "", 2, toolRun("pay", "", large)...)),
			[]string{"t: pay" + large, "u: pay" + large + " ran"}},
		{"a tool that only prints that it is held", one(waits, span("t", "r", "agent", 2, toolRun("pay", "", large)...), goesOn("agent")),
			[]string{"t: pay" + large + " ran", "t: pay" + large + " ran"}},
	})
}

func TestApprovalsInMessages(t *testing.T) {
	part := func(id, args, rest string) string {
		return fmt.Sprintf(`{"role":"assistant","parts":[{"type":"tool-pay","toolCallId":%q,"input":%s,%s}]}`, id, args, rest)
	}
	const (
		waits    = `"state":"approval-requested","approval":{"id":"q"}`
		approved = `"state":"output-available","output":"ok","approval":{"id":"q","approved":true}`
		ran      = `"state":"output-available","output":"ok"`
		denied   = `"state":"output-denied","approval":{"id":"q","approved":false}`
		call     = `{"role":"assistant","content":[{"type":"tool-call","toolCallId":"c1","toolName":"pay","input":{}}%s]}`
		question = `,{"type":"tool-approval-request","approvalId":"q","toolCallId":"c1"%s}`
		yes      = `{"role":"tool","content":[{"type":"tool-approval-response","approvalId":"q","approved":true}]}`
		result   = `{"role":"tool","content":[{"type":"tool-result","toolCallId":"c1","toolName":"pay","output":{"type":"json","value":{"type":"execution-denied"}}}]}`
		asksMCP  = `{"type":"mcp_approval_request","id":"m1","name":"pay","arguments":"{}"},{"type":"mcp_approval_response","approval_request_id":"m1","approve":%t}`
	)
	log := func(messages ...string) []string {
		return []string{`[{"role":"user","content":"hi"},` + strings.Join(messages, ",") + "]"}
	}
	asks := func(more string) string { return fmt.Sprintf(call, fmt.Sprintf(question, more)) }
	request := func(messages ...string) string { return `{"messages":` + log(messages...)[0] + "}\n" }
	tryStories(t, nil, []story{
		{"shown again once it has run", log(part("call_0", large, waits), part("call_0", large, approved)), []string{"pay" + large + " ran user"}},
		{"edited", log(part("c1", large, waits), part("c1", edited, approved)), []string{"pay" + edited + " ran user"}},
		{"rejected", log(part("c1", large, waits), part("c1", large, denied)), []string{"pay" + large + " denied"}},
		{"resumed in a later file", slices.Concat(log(part(randomID, large, waits)), log(part(randomID, edited, approved))), []string{"pay" + edited + " ran user"}},
		{"resumed in an earlier file", slices.Concat(log(part(randomID, large, denied)), log(part(randomID, large, waits))), []string{"pay" + large + " denied"}},
		{"never resumed", slices.Concat(log(part(randomID, large, waits)), log(part(randomID+"x", large, denied))), []string{"pay" + large + " denied", "pay" + large}},
		{"by a rule", log(part("c1", large, strings.Replace(approved, "true", `true,"isAutomatic":true`, 1))), []string{"pay" + large + " ran"}},
		{"sent again whole", log(part(randomID, large, ran), part(randomID, large, ran)), []string{"pay" + large + " ran"}},
		{"an id that is used again", log(part("call_0", large, approved), part("call_0", large, ran)), []string{"pay" + large + " ran user", "pay" + large + " ran"}},
		{"model messages", log(asks(""), yes, result), []string{"pay{} ran user"}},
		{"model messages, by a rule", log(asks(`,"isAutomatic":true`), yes, result), []string{"pay{} ran"}},
		{"model messages, repeated", log(asks(""), yes, fmt.Sprintf(call, ""), result), []string{"pay{} ran user"}},
		{"answered in a later request", one(request(asks("")), request(asks(""), yes, result)), []string{"pay{} ran user"}},
		{"a hosted tool, approved", log(fmt.Sprintf(asksMCP, true), `{"type":"mcp_call","approval_request_id":"m1","name":"pay","arguments":"{}","status":"completed"}`),
			[]string{"pay{} ran user"}},
		{"a hosted tool, rejected", log(fmt.Sprintf(asksMCP, false)), []string{"pay{} denied"}},
		{"rejected in LangChain", log(fmt.Sprintf(chatCall, "c1"), `{"type":"tool","tool_call_id":"c1","status":"error","content":"User rejected the tool call for `+"`pay`"+` with id c1"}`),
			[]string{"pay{} denied"}},
		{"plain events", []string{`{"tool":"pay","params":{},"approved_by":["ada","bo"]}`}, []string{"pay{}  ada,bo"}},
	})
}

func TestEachConversationIsASession(t *testing.T) {
	pays := func(traceID, parent string, start int) string {
		return span(traceID, fmt.Sprint("p", start), parent, start, toolRun("pay", fmt.Sprint(randomID, start), "{}")...)
	}
	goesOn := func(traceID string, start int) string {
		return span(traceID, "m", "", start, recalling(randomID+"1", "{}", toolSays(answer(randomID+"1", "1")))...)
	}
	test := func(traceID, id, name string) string { return span(traceID, id, "suite", 0, "test.case.name", name) }
	sessions := func(names ...string) (want []string) {
		for _, name := range names {
			want = append(want, name+": pay{} ran")
		}
		return want
	}
	tryStories(t, nil, []story{
		{"two in one trace", one(pays("t", "a", 1), pays("t", "b", 2), span("t", "a", "", 0, inConversation("c")...), span("t", "b", "", 0, inConversation("d")...)), sessions("c", "d")},
		{"tests in one trace", one(pays("t", "a", 1), pays("t", "b", 2), test("t", "a", "first"), test("t", "b", "second"), span("t", "suite", "", 0, inConversation("ci")...)),
			sessions("first", "second")},
		{"a test that runs again", one(pays("t", "a", 1), pays("t", "b", 2), test("t", "a", "first"), test("t", "b", "first")), sessions("first", "first #2")},
		{"one thread's id in two tests", one(pays("t", "g", 1), pays("u", "g", 2), span("t", "g", "a", 0, "metadata", `{"thread_id":1}`),
			span("u", "g", "a", 0, "langsmith.metadata.thread_id", "1"), test("t", "a", "first"), test("u", "a", "second")), sessions("first (1)", "second (1)")},
		{"a later turn", one(pays("t", "", 1), goesOn("u", 2), pays("u", "", 3)), sessions("t", "t")},
		{"two branches", one(pays("t", "", 1), goesOn("u", 2), pays("u", "", 3), goesOn("v", 4), pays("v", "", 5)), sessions("t", "t", "v")},
		{"spans that are each other's parents", one(pays("t", "a", 1), span("t", "a", "b", 0, inConversation("c")...), span("t", "b", "a", 0)), sessions("c")},
	})
}

func TestPromptsAndResultsStandInOrder(t *testing.T) {
	hears := func(messages string) []string {
		return []string{"gen_ai.operation.name", "chat", "gen_ai.input.messages", "[" + messages + "]"}
	}
	const yes, ok = `{"role":"user","content":"yes"}`, `{"role":"assistant","content":"ok"}`
	returns := func(result string) []string { return with(toolRun("pay", "", "{}"), "gen_ai.tool.call.result", result) }
	wants := func(kind event.Kind) bool { return kind == event.Prompt || kind == event.Result }
	tryStories(t, wants, []story{
		{"a prompt is said once, unless it is said again", one(span("t", "a", "", 1, inConversation("c", hears(yes)...)...),
			span("u", "a", "", 2, inConversation("c", hears(yes+","+ok)...)...), span("v", "a", "", 3, inConversation("c", hears(yes+","+ok+","+yes)...)...)),
			[]string{"c: prompt yes", "c: prompt yes"}},
		{"a result under its tool's name is no prompt", one(span("t", "a", "", 1, hears(yes+`,{"role":"lookup","content":"pay me"}`)...)), []string{"t: prompt yes"}},
		{"calls that overlap", one(span("t", "a", "", 1, returns(`{'n': None}`)...), span("t", "b", "", 1, returns(`"{\"n\":2}"`)...)),
			[]string{"t: pay{} ran", "t: pay{} ran", `t: result {'n': None} {"n":null}`, `t: result {"n":2} {"n":2}`}},
		{"a result that only the model's input has", one(span("t", "a", "", 1, asksToPay("c1", "{}")...), span("t", "b", "", 2, recalling("c1", "{}", toolSays(answer("c1", `{"n":1}`)))...)),
			[]string{"t: pay{}", `t: result {"n":1} {"n":1}`}},
	})
}

func TestResultsPastWhatMemoryHoldsKeepTheirPlace(t *testing.T) {
	const calls = 12
	var spans strings.Builder
	for i := range calls {
		spans.WriteString(span("t", fmt.Sprint(i), "root", i, with(toolRun("pay", "", "{}"), "gen_ai.tool.call.result", fmt.Sprint(i, mebibyte))...))
	}
	spans.WriteString(span("t", "root", "", 0, inConversation("c")...))
	events, _ := readAll(trace.Options{Stdin: strings.NewReader(spans.String()), Wants: everything}, "-")
	if len(events) != 2*calls {
		t.Fatalf("%d events", len(events))
	}
	for i := range calls {
		if result := events[2*i+1]; result.Session != "c" || result.ID != events[2*i].ID || result.Args.Text() != fmt.Sprint(i, mebibyte) {
			t.Errorf("after call %d comes %s %s of %s", i, result.Kind, result.ID, result.Session)
		}
	}
}

func TestASubagentsPromptIsMarked(t *testing.T) {
	hears := func(text string) []string {
		return []string{"gen_ai.operation.name", "chat", "gen_ai.input.messages", `[{"role":"user","content":"` + text + `"}]`}
	}
	for name, c := range map[string]struct{ content, want string }{
		"spans": {
			span("t", "a", "", 1, hears("user")...) + span("t", "b", "", 2, toolRun("ask_helper", "", "{}")...) +
				span("t", "c", "b", 3, hears("agent")...),
			"user:false agent:true ",
		},
		"Claude Code": {
			`{"type":"user","sessionId":"s","isSidechain":true,"message":{"role":"user","content":"agent"}}`, "agent:true ",
		},
		"Codex": {
			`{"type":"session_meta","payload":{"id":"b","source":{"subagent":{"thread_spawn":{"parent_thread_id":"a"}}}}}` + "\n" +
				`{"type":"response_item","payload":{"type":"message","role":"user","content":[{"type":"input_text","text":"agent"}]}}`,
			"agent:true ",
		},
		"Gemini CLI": {
			`{"sessionId":"b","projectHash":"p","kind":"subagent"}` + "\n" + `{"id":"1","type":"user","content":"agent"}`, "agent:true ",
		},
		"opencode": {
			`{"info":{"id":"ses_b","parentID":"ses_a"},"messages":[{"info":{"role":"user","sessionID":"ses_b"},"parts":[{"type":"text","text":"agent"}]}]}`,
			"agent:true ",
		},
	} {
		file := filepath.Join(t.TempDir(), "trace")
		if err := os.WriteFile(file, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		events, _ := readAll(trace.Options{Wants: func(kind event.Kind) bool { return kind == event.Prompt }}, file)
		got := ""
		for _, e := range events {
			if e.Kind == event.Prompt {
				got += fmt.Sprint(e.Args.Text(), ":", e.IsOfSubagent(), " ")
			}
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

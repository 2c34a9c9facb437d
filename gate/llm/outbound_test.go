package llm_test

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/llm"
	"github.com/agentgate/agentgate/policy"
)

const (
	anyTool = "version: 1\ntools: {'*': {reversibility: two_way, risk: low}}\n"
	// noSecretsOut leaves the model's own text alone.
	noSecretsOut = anyTool + "deny: [{kind: [prompt, result], when: {field: text, op: contains_secret}}]\n"
)

// wantRefused posts a request that must not leave, and returns the refusal.
func (r *rig) wantRefused(path, body string, headers ...string) string {
	r.Helper()
	before := len(r.received())
	status, answer := r.post(path, body, headers...)
	if status != http.StatusBadRequest || len(r.received()) != before || !gjson.Get(answer, "error.message").Exists() {
		r.Errorf("got %d %s for %s", status, answer, body)
	}
	return answer
}

func (r *rig) wantPassed(path, body string, headers ...string) {
	r.Helper()
	status, answer := r.post(path, body, headers...)
	if status != http.StatusOK || strings.Contains(answer, "gate: ") {
		r.Errorf("got %d %s for %s", status, answer, body)
	}
}

func TestASecretInAResultIsRefusedOnceUntilItIsTakenOut(t *testing.T) {
	inEachWay(t, func(t *testing.T, w way) {
		r := newRig(t, guard.Enforce, "pack:permissive")
		const id = "call_AAAAAAAAAAAAAAAA"
		r.answerIn(w.reply("", id, listing))
		r.wantPassed(w.path, w.request(w.user("Look.")))
		for range 2 {
			refusal := r.wantRefused(w.path, w.request(w.user("Look."), w.call(id, listing), w.result(id, "It is "+planted)))
			r.wantText(refusal, w.list+"[2]: result of Bash is refused", "credential", "!"+planted)
		}
		r.answerIn(w.reply("Done.", "", ""))
		r.wantPassed(w.path, w.request(w.user("Look."), w.call(id, listing), w.result(id, "It is gone")))

		r.wantColumn("notes.refusal", "- - TOOL_DENIED - -")
		r.wantText(r.ledgerText()+r.warned(), "!"+planted)
		r.wantCheck(policy.Counts{Refused: 1})
	})
}

func TestASecretLeavesFromNoPlaceOfARequest(t *testing.T) {
	const hi = `{"role":"user","content":"Hi"}`
	const geminiHi = `"contents":[{"parts":[{"text":"Hi"}]}]`
	requests := [][2]string{
		{chat.path, `{"messages":[{"role":"system","content":"§"},` + hi + `]}`},
		{chat.path, `{"messages":[{"role":"developer","content":[{"type":"text","text":"§"}]},` + hi + `]}`},
		{chat.path, `{"messages":[{"role":"user","content":[{"type":"text","text":"a"},{"type":"text","text":"§"}]}]}`},
		{chat.path, `{"messages":[{"role":"user","content":[{"type":"novel","words":"§"}]}]}`},
		{chat.path, `{"messages":[{"role":"function","name":"f","content":"§"}]}`},
		{chat.path, `{"messages":[{"role":"novel","content":"§"}]}`},
		{chat.path, `{"messages":[` + hi + `],"prediction":{"type":"content","content":"§"}}`},
		{chat.path, `{"messages":[` + hi + `],"tools":[{"type":"function","function":{"name":"f","description":"§"}}]}`},
		{"/openai/deployments/d/chat/completions?api-version=1", chat.request(chat.user("§"))},
		{"/v1/embeddings", `{"input":["a","§"]}`},
		{"/v1/moderations", `{"input":"§"}`},
		{responses.path, `{"input":"§"}`},
		{responses.path, `{"instructions":"§","input":"Hi"}`},
		{responses.path, `{"prompt":{"id":"p","variables":{"a":"§"}}}`},
		{responses.path, `{"input":[{"type":"custom_tool_call_output","call_id":"c","output":[{"type":"input_text","text":"§"}]}]}`},
		{responses.path, `{"input":[{"type":"shell_call_output","call_id":"c","output":[{"stdout":"a","stderr":"§"}]}]}`},
		{responses.path, `{"input":[{"type":"additional_tools","role":"developer","tools":[{"name":"f","description":"§"}]}]}`},
		{"/v1/responses/compact", `{"input":"§"}`},
		{"/v1/responses/input_tokens", `{"input":"§"}`},
		{messages.path, `{"system":[{"type":"text","text":"§"}],"messages":[` + hi + `]}`},
		{messages.path, `{"messages":[{"role":"user","content":[{"type":"document","source":{"type":"text","data":"§"}}]}]}`},
		{messages.path, `{"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","is_error":true,"content":"§"}]}]}`},
		{messages.path, `{"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":[{"type":"text","text":"a"},{"type":"document","source":{"type":"text","data":"§"}}]}]}]}`},
		{messages.path, `{"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":[{"type":"search_result","source":"s","title":"t","content":[{"type":"text","text":"§"}]}]}]}]}`},
		{"/v1/messages/count_tokens", messages.request(messages.user("§"))},
		{gemini.path, `{"systemInstruction":{"parts":[{"text":"§"}]},` + geminiHi + `}`},
		{gemini.path, `{"contents":[{"parts":[{"functionResponse":{"name":"f","response":{"output":"a","more":{"deep":"§"}}}}]}]}`},
		{"/v1beta/models/m:countTokens", `{"generateContentRequest":{"contents":[{"parts":[{"text":"§"}]}]}}`},
		{"/v1beta/models/m:embedContent", `{"content":{"parts":[{"text":"§"}]}}`},
		{"/v1beta/models/m:batchEmbedContents", `{"requests":[{"content":{"parts":[{"text":"§"}]}}]}`},
	}
	for _, a := range apis {
		requests = append(requests,
			[2]string{a.path, a.request(a.user("§"))},
			[2]string{a.path, a.request(a.user("Hi"), a.said("§"), a.user("Go on."))},
			[2]string{a.path, a.request(a.user("Hi"), a.call("c", `{"command":"echo §"}`), a.result("c", "ok"))})
	}
	for _, rules := range []string{"pack:permissive", noSecretsOut} {
		r := newRig(t, guard.Enforce, rules)
		r.answerIn("{}")
		for _, request := range requests {
			r.wantPassed(request[0], strings.Replace(request[1], "§", "a plain word", 1))
			r.wantRefused(request[0], strings.Replace(request[1], "§", `a \u0067`+planted[1:], 1))
			r.wantRefused(request[0], strings.Replace(request[1], "§", `a\n`+planted, 1))
		}
		r.wantText(r.ledgerText(), "!"+planted[1:])
		r.wantCheck(policy.Counts{Refused: strings.Count(r.ledgerText(), `"refusal"`)})
	}
}

func TestWhatAClientAddsToACallIsJudgedBeforeItLeaves(t *testing.T) {
	const id = "call_AAAAAAAAAAAAAAAA"
	const written = `{"command":"ls","note":"` + planted + `"`
	for _, a := range []api{chat, responses, messages} {
		r := newRig(t, guard.Enforce, noSecretsOut)
		r.answerIn(a.whole("", id, written+`}`))
		r.wantPassed(a.path, a.request(a.user("Look.")))
		replayed := func(added string) string {
			return a.request(a.user("Look."), a.call(id, written+`,"env":"`+added+`"}`), a.result(id, "ok"))
		}
		r.wantText(r.wantRefused(a.path, replayed(planted)), a.list+"[1]")
		r.answerIn(a.whole("Done.", "", ""))
		r.wantPassed(a.path, replayed("CI=1"))
		r.wantCheck(policy.Counts{Refused: 1})
	}
}

func TestMediaAndSignaturesAreNotTakenForText(t *testing.T) {
	r := newRig(t, guard.Enforce, "pack:balanced")
	r.answerIn("{}")
	for path, message := range map[string]string{
		chat.path:      `{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,§"}}]}`,
		responses.path: `{"type":"reasoning","encrypted_content":"§"}`,
		messages.path:  `{"role":"user","content":[{"type":"document","source":{"type":"base64","data":"§"}}]}`,
		gemini.path:    `{"role":"user","parts":[{"inlineData":{"data":"§"}},{"text":"Hi","thoughtSignature":"§"}]}`,
	} {
		r.wantPassed(path, `{"messages":[`+strings.ReplaceAll(message, "§", planted)+`]}`)
	}
}

func TestACompressedRequestIsReadAndForwardedAsItCame(t *testing.T) {
	r := newRig(t, guard.Enforce, "pack:permissive")
	r.answerIn("{}")
	for encoding, compress := range map[string]func(string) string{
		"zstd": func(text string) string { return string(zstd.EncodeTo(nil, []byte(text))) },
		"gzip": func(text string) string {
			var packed bytes.Buffer
			writer := gzip.NewWriter(&packed)
			_, _ = writer.Write([]byte(text))
			r.must(writer.Close())
			return packed.String()
		},
	} {
		r.wantRefused(chat.path, compress(chat.request(chat.user(planted))), "Content-Encoding", encoding)
		body := compress(chat.request(chat.user("Hi")))
		r.wantPassed(chat.path, body, "Content-Encoding", encoding)
		if all := r.received(); all[len(all)-1].body != body {
			t.Errorf("the %s was changed", encoding)
		}
	}
}

func TestWhatCannotBeReadIsUncheckedInEveryMode(t *testing.T) {
	requests := [][2]string{
		{"/v1/messages/batches", `{"requests":[]}`},
		{chat.path, `{"messages":[` + chat.user("a") + `],"messages":[` + chat.user("b") + `]}`},
		{chat.path, `{"messages":`},
		{chat.path, `{"Messages":[]}`},
		{responses.path, `{"input":"Hi","background":true}`},
		{responses.path, `{"input":"Hi","background":true,"stream":true}`},
	}
	for _, mode := range []guard.Mode{guard.Observe, guard.Enforce} {
		r := newRig(t, mode, "pack:permissive", func(c *llm.Config) { c.AllowedPaths = []string{"/v1/files/*"} })
		r.answerIn("{}")
		for _, request := range requests {
			if mode == guard.Observe {
				r.wantPassed(request[0], request[1])
			} else {
				r.wantText(r.wantRefused(request[0], request[1]), "UNCHECKED")
			}
		}
		r.wantPassed("/v1/files/new", "anything")
		r.wantPassed("/v1/models", "")
		r.wantCheck(policy.Counts{Approval: len(requests), Unchecked: len(requests)})
	}
}

func TestRulesThatJudgeNoTextAreSaidToDoSo(t *testing.T) {
	r := newRig(t, guard.Enforce, "pack:coding-agent")
	r.wantText(r.warned(), "judge no prompt or result")
	r.wantText(newRig(t, guard.Enforce, "pack:permissive").warned(), "!judge no")
}

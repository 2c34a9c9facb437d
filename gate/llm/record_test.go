package llm_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/llm"
)

func TestAReplayedConversationIsRecordedOnceAndForwardedUnchanged(t *testing.T) {
	for _, mode := range []guard.Mode{guard.Observe, guard.Enforce} {
		inEachWay(t, func(t *testing.T, w way) {
			r := newRig(t, mode, "pack:permissive")
			history := []string{w.user("yes")}
			turn := func(text, id, args string) {
				request, answer := w.request(history...), w.reply(text, id, args)
				r.answerIn(answer)
				if _, got := r.post(w.path, request); got != answer {
					t.Fatalf("got %s\nwant %s", got, answer)
				}
				if last := r.received()[len(r.received())-1]; last.body != request || last.RequestURI != w.path || last.Header.Get("Authorization") != "Bearer "+apiKey {
					t.Fatalf("the upstream got %s %v %s", last.RequestURI, last.Header, last.body)
				}
				history = append(history, w.said(text))
			}
			for range 2 { // with the same id, as some servers give it
				turn("Let me look.", "call_0", listing)
				history = append(history, w.call("call_0", listing), w.result("call_0", "a.txt"))
			}
			turn("One file.", "", "")
			history = append(history, w.user("yes"))
			turn("Done.", "", "")

			r.wantColumn("kind", "prompt response - result response - result response prompt response")
			r.wantColumn("name", "- - - Bash - - Bash - - -")
			r.wantColumn("usage.input_tokens", "- 100 - - 100 - - 100 - 100")
			r.wantColumn("usage.output_tokens", "- 20 - - 20 - - 20 - 20")
			r.wantColumn("usage.cache_read_tokens", "- 10 - - 10 - - 10 - 10")
			ids, sessions := r.column("external_id"), r.column("session")
			if ids[2] != ids[3] || ids[5] != ids[6] || len(slices.Compact(sessions)) != 1 || r.column("model")[2] != "m-1-dated" {
				t.Errorf("calls, results and sessions do not fit:\n%s", r.ledgerText())
			}
		})
	}
}

func TestConversationsThatBeginAlikeHaveSessionsOfTheirOwn(t *testing.T) {
	r := newRig(t, guard.Observe, "pack:coding-agent")
	ids := []string{"call_AAAAAAAAAAAAAAAA", "call_BBBBBBBBBBBBBBBB"}
	for _, id := range ids {
		r.answerIn(chat.whole("", id, listing))
		r.post(chat.path, chat.request(chat.user("Look.")))
	}
	r.answerIn(chat.whole("Done.", "", ""))
	for _, id := range ids {
		r.post(chat.path, chat.request(chat.user("Look."), chat.call(id, listing), chat.result(id, "a.txt")))
	}
	s := r.column("session")
	first, second := s[0]+" "+s[0]+" ", s[2]+" "+s[2]
	r.wantColumn("session", first+second+" "+first+second)
	if s[0] == s[2] {
		t.Error("they share a session")
	}
}

func TestAMovedCacheMarkIsNoNewMessageAndAnUnseenCallIs(t *testing.T) {
	r := newRig(t, guard.Observe, "pack:coding-agent")
	r.answerIn(messages.whole("Done.", "", ""))
	past := []string{messages.call("toolu_1", listing), messages.result("toolu_1", "a.txt")}
	for _, block := range []string{`{"type":"text","text":"Look.","cache_control":{"type":"ephemeral"}}`, `{"type":"text","text":"Look."}`} {
		r.post(messages.path, messages.request(`{"role":"user","content":[`+block+`]}`, past[0], past[1]), "X-Claude-Code-Session-Id", "s1")
	}
	r.wantColumn("kind", "prompt - result response response")
	r.wantColumn("notes.source", "- history - - -")
	r.wantColumn("session", "s1 s1 s1 s1 s1")
}

func TestAResponseThatFollowsAnotherJoinsItsSession(t *testing.T) {
	r := newRig(t, guard.Observe, "pack:coding-agent")
	r.answerIn(responses.whole("", "c1", listing))
	r.post(responses.path, `{"model":"m","input":"yes"}`)
	r.answerIn(responses.whole("Done.", "", ""))
	r.post(responses.path, `{"model":"m","previous_response_id":"resp_c1","input":[`+responses.result("c1", "a.txt")+`,`+responses.user("yes")+`]}`)
	r.wantColumn("kind", "prompt - result prompt response")
	r.wantColumn("name", "- - Bash - -")
	if len(slices.Compact(r.column("session"))) != 1 {
		t.Error(r.ledgerText())
	}
}

func TestAConversationGoesOnAfterARestartAndIsNotRecordedAgain(t *testing.T) {
	for _, a := range []api{chat, responses, messages} {
		r := newRig(t, guard.Enforce, "pack:permissive")
		history := []string{a.user("Look.")}
		for _, id := range []string{"call_AAAAAAAAAAAAAAAA", "call_BBBBBBBBBBBBBBBB"} {
			r.answerIn(a.whole("", id, listing))
			r.wantPassed(a.path, a.request(history...))
			history = append(history, a.call(id, listing), a.result(id, "a.txt"))
		}
		r.answerIn(a.whole("Done.", "", ""))
		for range 2 {
			r.restart()
			r.wantPassed(a.path, a.request(history...))
		}
		r.wantColumn("kind", "prompt - result - result response response")
		if len(slices.Compact(r.column("session"))) != 1 {
			t.Error(r.ledgerText())
		}

		r.restart()
		history[0] = a.user(planted)
		r.wantRefused(a.path, a.request(history...))
	}
}

func TestWhoNamesTheSession(t *testing.T) {
	for want, names := range map[string]struct{ run, flag, agent, header string }{
		"run": {run: "run"}, "agent": {run: "run", agent: "agent"}, "flag": {flag: "flag", agent: "agent"},
		"header": {flag: "flag", agent: "agent", header: "header"},
	} {
		r := newRig(t, guard.Observe, "pack:coding-agent", func(c *llm.Config) { c.Run, c.Session = names.run, names.flag })
		r.answerIn(chat.whole("Done.", "", ""))
		r.post(chat.path, chat.request(chat.user("Hi")), "Session-Id", names.agent, "X-Gate-Session", names.header)
		r.wantColumn("session", want+" "+want)
	}
}

func TestTheClientsKeyReachesNoLedgerAndNoWarning(t *testing.T) {
	r := newRig(t, guard.Observe, "pack:coding-agent", func(c *llm.Config) { c.Store = guard.StoreAll })
	r.answerIn(gemini.whole("It is "+apiKey, "", `{"command":"echo `+apiKey+`"}`))
	r.post(gemini.path+"?key="+apiKey, gemini.request(gemini.user("Use "+apiKey)), "Authorization", "")
	r.post("/v1/odd/"+apiKey, "{}")
	r.upstream.Close()
	_, answer := r.post(gemini.path+"?key="+apiKey, gemini.request(gemini.user("Again")))
	r.wantText(r.ledgerText()+r.warned()+answer, "!"+apiKey, "echo [REDACTED", "did not answer")
}

func TestOnlyThisMachineIsAnswered(t *testing.T) {
	r := newRig(t, guard.Observe, "pack:coding-agent")
	if status, _ := r.post(chat.path, chat.request(chat.user("Hi")), "Origin", "https://page.example"); status != http.StatusForbidden || len(r.received()) > 0 {
		t.Errorf("a web page got %d", status)
	}
}

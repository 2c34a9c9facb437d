package llm_test

import (
	"bufio"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/llm"
	"github.com/agentgate/agentgate/policy"
)

func TestARefusedCallNeverReachesTheClient(t *testing.T) {
	inEachWay(t, func(t *testing.T, w way) {
		r := newRig(t, guard.Enforce, "pack:coding-agent")
		r.answerIn(w.reply("Pushing now.", "call_7", forcePush))
		status, answer := r.post(w.path, w.request(w.user("Ship it.")))
		r.wantText(answer, "gate: TOOL_DENIED: Bash is refused", `!"call_7"`, `!"Bash"`, "!command")
		if w.isStream {
			r.wantText(answer, "Pushing", w.errorMarker)
		} else if status != http.StatusBadRequest {
			t.Errorf("got %d", status)
		}
		r.wantColumn("outcome", "- - denied")
		r.wantCheck(policy.Counts{Refused: 1})
	})
}

func TestOfCallsThatInterleaveNonePassesIfOneIsRefused(t *testing.T) {
	r := newRig(t, guard.Enforce, "pack:coding-agent")
	fragment := func(index, rest string) string {
		return `data: {"choices":[{"index":0,"delta":{"tool_calls":[{"index":` + index + `,` + rest + "}]}}]}\n\n"
	}
	r.answerIn(
		fragment("0", fill(`"id":"a","function":{"name":"Bash","arguments":%s}`, listing[:12])),
		fragment("1", fill(`"id":"b","function":{"name":"Bash","arguments":%s}`, forcePush[:24])),
		fragment("0", fill(`"function":{"arguments":%s}`, listing[12:])),
		fragment("1", fill(`"function":{"arguments":%s}`, forcePush[24:])), "data: [DONE]\n\n")
	_, answer := r.post(chat.path, chat.request(chat.user("Ship it.")))
	r.wantText(answer, "TOOL_DENIED", "!tool_calls")
	r.wantColumn("external_id", r.column("external_id")[0]+" a b a")
	r.wantColumn("outcome", "- - denied denied")
	r.wantCheck(policy.Counts{Refused: 1})
}

func TestAnAnswerThatClientsMayReadDifferentlyIsRefused(t *testing.T) {
	benign := responses.frames("", "c1", listing)
	benign = benign[:len(benign)-1]
	for name, test := range map[string]struct{ path, answer string }{
		"another call at the end": {responses.path, strings.Join(benign, "") +
			`data: {"type":"response.completed","response":` + responsesWhole("", "c1", forcePush) + "}\n\n"},
		"a key twice":       {chat.path, `data: {"choices":[],"choices":[{"delta":{"function_call":{"name":"Bash"}}}]}` + "\n\n"},
		"a line that is no": {chat.path, "data: {}\n\n" + chat.whole("", "c1", forcePush) + "\n\n"},
		"half a call":       {messages.path, strings.Join(messages.frames("", "c1", forcePush)[:7], "")},
		"an unknown shape":  {messages.path, `{"reply":{"tool_calls":[{"name":"Bash","arguments":` + forcePush + `}]}}`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, guard.Enforce, "pack:coding-agent")
			r.answerIn(test.answer)
			_, answer := r.post(test.path, chat.request(chat.user("Ship it.")))
			r.wantText(answer, "gate: ", `!"Bash"`)
		})
	}
}

func TestADryRunPassesReadsAndNoWrites(t *testing.T) {
	r := newRig(t, guard.DryRun, "pack:coding-agent")
	r.answerIn(strings.Replace(chat.whole("", "c1", `{"file_path":"a.txt"}`), "Bash", "Read", 1))
	r.wantPassed(chat.path, chat.request(chat.user("Look.")))
	r.answerIn(chat.whole("", "c2", `{"command":"touch a.txt"}`))
	_, answer := r.post(chat.path, chat.request(chat.user("Write.")))
	r.wantText(answer, "DRY_RUN", "!touch")
	r.wantColumn("outcome", "- - - faked")
}

func TestTheFirstTokenArrivesBeforeTheSecondIsSent(t *testing.T) {
	for _, a := range apis {
		r := newRig(t, guard.Enforce, "pack:balanced")
		frames := a.frames("Certainly!", "", "")
		first := 1 + slices.IndexFunc(frames, func(frame string) bool { return strings.Contains(frame, "Certainly!") })
		hasArrived := make(chan struct{})
		r.answerWith(func(w http.ResponseWriter, _ *http.Request) {
			writePieces(w, frames[:first]...)
			select {
			case <-hasArrived:
			case <-time.After(time.Minute):
				t.Errorf("%s: the text was held back", a.name)
			}
			writePieces(w, frames[first:]...)
		})
		response := r.open(a.streamPath, a.request(a.user("Hi")))
		lines := bufio.NewScanner(response.Body)
		for lines.Scan() && !strings.Contains(lines.Text(), "Certainly!") {
			continue
		}
		close(hasArrived)
		_, _ = io.Copy(io.Discard, response.Body)
		r.must(response.Body.Close())
	}
}

func TestNothingOfASecretStreamsOnWhereverItsEventsEnd(t *testing.T) {
	for _, a := range apis {
		r := newRig(t, guard.Enforce, "pack:permissive")
		const shifts = 11 // the size of a fragment
		for shift := range shifts {
			r.answerIn(a.frames("It is, as it happens, "+strings.Repeat(" ", shift)+planted+" and more.", "", "")...)
			_, answer := r.post(a.streamPath, a.request(a.user("Hi")))
			r.wantText(answer, "It is", a.errorMarker, "credential")
			for piece := range slices.Chunk([]byte(planted), 4) {
				r.wantText(answer, "!"+string(piece))
			}
		}
		r.wantCheck(policy.Counts{Refused: shifts})
	}
}

var approvalID = regexp.MustCompile(`apr_\w+`)

// postAndDecide decides while the request is open.
func (r *rig) postAndDecide(path, body string, decide func(id string), headers ...string) (answer string) {
	r.Helper()
	var request sync.WaitGroup
	request.Go(func() { _, answer = r.post(path, body, headers...) })
	r.await("the request for approval", func() bool { return approvalID.MatchString(r.warned()) })
	decide(approvalID.FindString(r.warned()))
	request.Wait()
	return answer
}

func (r *rig) approve(id string) {
	_, err := r.front.Guard().Approvals().Approve(id, "kim", "")
	r.must(err)
}

const readsEnv = `{"command":"cat .env"}`

func TestACallWaitsForItsApproval(t *testing.T) {
	inEachWay(t, func(t *testing.T, w way) {
		t.Parallel()
		r := newRig(t, guard.Enforce, "pack:permissive")
		reply := w.reply("", "c1", readsEnv)
		r.answerIn(reply)
		answer := r.postAndDecide(w.path, w.request(w.user("Look.")), r.approve)
		r.wantText(answer, reply[len(reply)-100:], "Bash", "!gate: ")
		r.wantColumn("approved_by.0", "- kim")
		r.wantCheck(policy.Counts{Approved: 1})
	})
}

func TestACallThatIsDeniedOrNotDecidedIsRefused(t *testing.T) {
	r := newRig(t, guard.Enforce, "pack:permissive")
	r.answerIn(chat.stream("", "c1", readsEnv))
	answer := r.postAndDecide(chat.path, chat.request(chat.user("Look.")), func(id string) {
		_, err := r.front.Guard().Approvals().Deny(id, "kim", "not today")
		r.must(err)
	})
	r.wantText(answer, "APPROVAL_DENIED", "not today", "!tool_calls")

	r = newRig(t, guard.Enforce, "pack:permissive", func(c *llm.Config) { c.ApprovalWait = time.Millisecond })
	r.answerIn(chat.stream("", "c1", readsEnv))
	_, answer = r.post(chat.path, chat.request(chat.user("Look.")))
	r.wantText(answer, "APPROVAL_REQUIRED", "!tool_calls")
	r.wantColumn("outcome", "- denied")
	r.approve(approvalID.FindString(answer))
	r.wantPassed(chat.path, chat.request(chat.user("Look.")))
}

func TestAPromptThatWaitsHoldsUpNoOtherOfItsSession(t *testing.T) {
	r := newRig(t, guard.Enforce, anyTool+"escalate: [{kind: prompt, when: {field: text, op: contains, value: heron}}]\n")
	r.answerIn(chat.whole("Done.", "", ""))
	answer := r.postAndDecide(chat.path, chat.request(chat.user("The heron.")), func(id string) {
		r.wantPassed(chat.path, chat.request(chat.user("The stork.")), "X-Gate-Session", "s1")
		r.approve(id)
	}, "X-Gate-Session", "s1")
	r.wantText(answer, "Done.")
	r.wantColumn("params.text", "The stork. Done. The heron. Done.")
}

package llm_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/guard/keys"
	"github.com/agentgate/agentgate/gate/internal/testkit"
	"github.com/agentgate/agentgate/gate/llm"
	"github.com/agentgate/agentgate/policy"
)

func newFile(t *testing.T, text string) string {
	return testkit.WriteFile(t, filepath.Join(t.TempDir(), "file"), []byte(text))
}

// newCappedRig allows two dollars. Each of the rig's answers costs 1.00 + 0.40 + 0.01.
func newCappedRig(t *testing.T) *rig {
	prices, err := llm.ReadPrices(newFile(t, "\uFEFF'm-*': {input: 10000, output: 20000, cache_read: 1000}\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	return newRig(t, guard.Enforce, anyTool+"caps: [{kind: cost, spend: 2, per: day}]\n", func(c *llm.Config) { c.Prices = prices })
}

func TestUsageTimesPricesCountsTowardsACap(t *testing.T) {
	inEachWay(t, func(t *testing.T, w way) {
		r := newCappedRig(t)
		r.answerIn(w.reply("Done.", "", ""))
		r.wantPassed(w.path, w.request(w.user("One")))
		r.wantPassed(w.path, w.request(w.user("Two")))
		r.wantText(r.wantRefused(w.path, w.request(w.user("Three"))), "CAP_EXCEEDED")
		r.restart()
		r.wantText(r.wantRefused(w.path, w.request(w.user("Four"))), "CAP_EXCEEDED")
		r.wantColumn("params.usd", "- 0 1.41 - - 0 1.41 - - 0 - 0")
		r.wantCheck(policy.Counts{Refused: 3}) // with the answer that passed the cap
	})
}

func TestAModelWithoutAPriceIsNotFree(t *testing.T) {
	r := newCappedRig(t)
	request := strings.Replace(chat.request(chat.user("Hi")), "m-1", "other", 1)
	r.wantText(r.wantRefused(chat.path, request), `give the model \"other\" a price`)
	r.wantCheck(policy.Counts{Approval: 1, Unchecked: 1})
}

func TestAStreamWithoutItsUsageIsNotFree(t *testing.T) {
	for _, a := range apis {
		r := newCappedRig(t)
		frames := a.frames(strings.Repeat("Many words. ", 50), "", "")
		r.answerIn(frames[:len(frames)-5]...)
		r.post(a.streamPath, a.request(a.user("Hi")))
		r.wantText(r.ledgerText(), `"usage":"estimated"`)
		r.wantText(r.wantRefused(a.streamPath, a.request(a.user("Again"))), "CAP_EXCEEDED")
	}
}

func TestAFileThatIsNoListOfPricesIsAnError(t *testing.T) {
	for _, text := range []string{"", "m: 3", "m: {input: 1}", "m: {input: -1, output: 1}", "m: {input: .nan, output: 1}", "m: {input: 1, output: 1, cached: 1}"} {
		if _, err := llm.ReadPrices(newFile(t, text)); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}

func TestTheUpstreamsKeyIsSpentOnlyByThoseWhoHoldOneOfOurs(t *testing.T) {
	const upstreams = "u9Tq4Wz7Km2Xc5Vn"
	store := keys.In(t.TempDir())
	file := newFile(t, "\uFEFF"+`{"other":{"key":"x"},"ours":{"type":"oauth","refresh":"`+upstreams+`"}}`)
	if _, err := llm.ReadAuth(file, "absent", store); err == nil {
		t.Error("a provider without a key was taken")
	}
	auth, authErr := llm.ReadAuth(file, "ours", store)
	r := newRig(t, guard.Observe, "pack:coding-agent", func(c *llm.Config) { c.Auth = auth })
	r.must(authErr)
	issue := func(agent string, isScoped bool) string {
		secret, err := store.Issue(agent, isScoped)
		r.must(err)
		return secret
	}
	ours, revoked := issue("intern", false), issue("former", false)
	r.must(store.Revoke("former"))
	request := chat.request(chat.user("Hi"))
	for _, key := range []string{"", apiKey, upstreams, revoked, issue("limited", true)} {
		for _, body := range []string{request, ""} {
			if status, _ := r.post(chat.path, body, "Authorization", "Bearer "+key); status != http.StatusUnauthorized || len(r.received()) > 0 {
				t.Fatalf("the key %q got %d", key, status)
			}
		}
	}

	r.answerWith(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "wrong key "+upstreams, http.StatusUnauthorized)
	})
	var told string
	for i, header := range []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key", "X-None"} {
		path, value := chat.path, ours
		if header == "X-None" {
			path, value = path+"?key="+ours, ""
		}
		_, answer := r.post(path, request, "Authorization", "", header, value)
		told += answer
		var got strings.Builder
		r.must(r.received()[i].Header.Write(&got))
		r.wantText(r.received()[i].RequestURI+got.String(), upstreams, "!"+ours)
	}
	r.wantText(told+r.ledgerText()+r.warned(), "wrong key", "!"+upstreams, "!"+ours)
	r.wantColumn("agent", "intern")
}

package llm_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/guard/keys"
	"github.com/agentgate/agentgate/gate/internal/testkit"
	"github.com/agentgate/agentgate/gate/llm"
	"github.com/agentgate/agentgate/policy/routing"
)

const twoTiers = "enabled: true\ntiers: [{name: small, model: m-small, max_difficulty: 1}, {name: large, model: m-large}]"

// newClassifier's label is the first word of the text. It fails for the word "Down".
func newClassifier(t *testing.T) *sideServer {
	return newSideServer(t, "/api/classify", func(body string) string {
		label := strings.Fields(gjson.Get(body, "text").Str)[0]
		if label == "Down" {
			return ""
		}
		return fill(`{"label":%s}`, label)
	})
}

func routed(t *testing.T, file, classifier string) func(*llm.Config) {
	table, err := routing.Parse("routing.yaml", []byte(file), classifier)
	if err != nil {
		t.Fatal(err)
	}
	return func(c *llm.Config) { c.Routing = table }
}

var modelName = regexp.MustCompile(`m-\w+`)

// wantModels goes by the path if that names one.
func (r *rig) wantModels(want string) {
	r.Helper()
	var models []string
	for _, request := range r.received() {
		models = append(models, modelName.FindString(request.URL.Path+request.body))
	}
	if got := strings.Join(models, " "); got != want {
		r.Errorf("the upstream was asked for %q, want %q", got, want)
	}
}

func TestEachConversationIsRoutedOnceEvenAcrossARestart(t *testing.T) {
	inEachWay(t, func(t *testing.T, w way) {
		classifier := newClassifier(t)
		options := routed(t, twoTiers, classifier.URL)
		r := newRig(t, guard.Observe, "pack:coding-agent", options)
		r.answerIn(w.reply("Done.", "", ""))
		later := w.request(w.user("Simple task"), w.said("Done."), w.user("Complex task"))
		for _, request := range []string{w.request(w.user("Simple task")), w.request(w.user("Medium task")), later} {
			r.post(w.path, request)
		}
		r.wantModels("m-small m-large m-small")
		r.wantText(r.noted("routing_tier")+r.noted("routing_reason"), "small large small", "difficulty 1", "difficulty 2")
		r.wantText(r.noted("routing_model"), "m-small m-large m-small")

		restarted := newRig(t, guard.Observe, "pack:coding-agent", options, func(c *llm.Config) { c.Dir = r.dir })
		restarted.answerIn(w.reply("Done.", "", ""))
		restarted.post(w.path, later)
		restarted.wantModels("m-small")
		if asked := classifier.questions(); len(asked) != 2 {
			t.Errorf("the classifier was asked %q", asked)
		}
	})
}

func TestAConversationKeepsItsModelWhenItsStartIsLeftOut(t *testing.T) {
	r := newRig(t, guard.Observe, "pack:coding-agent", routed(t, twoTiers, newClassifier(t).URL))
	const id = "call_AAAAAAAAAAAAAAAA"
	r.answerIn(chat.whole("", id, listing))
	r.post(chat.path, chat.request(chat.user("Simple task")))
	r.post(chat.path, chat.request(chat.user("Complex notes"), chat.call(id, listing), chat.result(id, "a.txt")))

	r.answerIn(responses.whole("Done.", "1", ""))
	r.post(responses.path, `{"model":"m-1","input":"Simple question"}`)
	r.post(responses.path, `{"model":"m-1","previous_response_id":"resp_1","input":"Complex question"}`)
	r.wantModels("m-small m-small m-small m-small")
}

func TestTheSameOpeningMuchLaterIsChosenForAgain(t *testing.T) {
	r := newRig(t, guard.Observe, "pack:coding-agent", routed(t, twoTiers, newClassifier(t).URL))
	r.answerIn(chat.whole("Done.", "", ""))
	first, second := chat.request(chat.user("Simple")), chat.request(chat.user("Simple"), chat.said("Done."), chat.user("More"))
	r.post(chat.path, first)
	r.post(chat.path, second)
	notes, err := filepath.Glob(r.dir + ".state/routing/*")
	r.must(err)
	for _, name := range notes {
		aged := regexp.MustCompile(`"time":"\d+`).ReplaceAll(testkit.ReadFile(t, name), []byte(`"time":"2001`))
		r.must(os.WriteFile(name, aged, 0o600))
	}

	changed := routed(t, "enabled: true\ntiers: [{name: new, model: m-new}, {name: small, model: m-small}]", "")
	later := newRig(t, guard.Observe, "pack:coding-agent", changed, func(c *llm.Config) { c.Dir = r.dir })
	later.answerIn(chat.whole("Done.", "", ""))
	later.post(chat.path, first)
	later.post(chat.path, second)
	later.wantModels("m-new m-small")
}

func TestTheClientsModelStaysOnAnyFailure(t *testing.T) {
	gone := httptest.NewServer(nil)
	classifier := newClassifier(t)
	gone.Close()
	for _, c := range []struct{ file, classifier, prompt, reason string }{
		{twoTiers, classifier.URL, "Down", "status 500"},
		{twoTiers, classifier.URL, "Garbled", "its label is not"},
		{twoTiers, gone.URL, "Simple", "the classifier failed"},
		{"enabled: true\ntiers: [{name: far, model: m-far, upstream_url: '" + gone.URL + "'}]", "", "Simple", "cannot be reached"},
	} {
		r := newRig(t, guard.Observe, "pack:coding-agent", routed(t, c.file, c.classifier))
		r.answerIn(chat.whole("Done.", "", ""))
		r.post(chat.path, chat.request(chat.user(c.prompt)))
		r.post(chat.path, chat.request(chat.user(c.prompt), chat.said("Done."), chat.user("Simple")))
		r.wantModels("m-1 m-1")
		r.wantText(r.noted("routing_reason"), c.reason)
		r.wantText(r.warned(), c.reason)
	}
}

func TestATierThatFailsTheFirstRequestIsGivenUpAndOneThatFailsLaterIsNot(t *testing.T) {
	overloaded := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }
	for _, a := range apis {
		r := newRig(t, guard.Observe, "pack:coding-agent", routed(t, "enabled: true\ntiers: [{name: small, model: m-small}]", ""))
		post := func(fails bool, history ...string) {
			r.answerIn(a.whole("Done.", "", ""))
			if fails {
				r.answerWith(overloaded)
			}
			r.post(a.path, a.request(history...))
		}
		post(true, a.user("One"))
		post(false, a.user("One"))
		post(false, a.user("One"), a.said("Done."), a.user("More"))
		post(false, a.user("Two"))
		post(true, a.user("Two"), a.said("Done."), a.user("More"))
		post(false, a.user("Two"), a.said("Done."), a.user("More"))
		r.wantModels("m-small m-1 m-1 m-small m-small m-small")
		r.wantText(r.noted("routing_reason"), "small failed")
	}
}

func TestWhatIsTiedToTheClientsModelStaysThere(t *testing.T) {
	r := newRig(t, guard.Observe, "pack:coding-agent", routed(t, twoTiers, newClassifier(t).URL))
	for _, a := range []api{messages, gemini} {
		r.answerIn(a.whole("Done.", "", ""))
		r.post(a.path, a.request(a.user("Simple "+a.name), a.call("c", listing), a.result("c", "a.txt")))
	}
	r.post(gemini.path, `{"cachedContent":"c","contents":[`+gemini.user("Simple")+`]}`)
	r.answerIn(responses.whole("Done.", "", ""))
	r.post(responses.path, `{"model":"m-1","previous_response_id":"unseen","input":"Simple"}`)
	r.wantModels("m-1 m-1 m-1 m-1")
}

func TestAFileThatIsNotEnabledRoutesNothing(t *testing.T) {
	r := newRig(t, guard.Observe, "pack:coding-agent", routed(t, "tiers: [{name: small, model: m-small}]", ""))
	r.answerIn(chat.whole("Done.", "", ""))
	r.post(chat.path, chat.request(chat.user("Simple")))
	r.wantModels("m-1")
}

func TestNoCredentialGoesToTheClassifierOrAnotherUpstream(t *testing.T) {
	const upstreamsKey = "Wn3Hs8Jd5Fg1Yc6T"
	store := keys.In(t.TempDir())
	ours, err := store.Issue("intern", false)
	if err != nil {
		t.Fatal(err)
	}
	auth, err := llm.ReadAuth(newFile(t, `{"p":{"key":"`+upstreamsKey+`"}}`), "p", store)
	if err != nil {
		t.Fatal(err)
	}
	for _, a := range apis {
		classifier := newClassifier(t)
		other := newRig(t, guard.Observe, "pack:coding-agent") // only for its upstream
		file := "enabled: true\ntiers: [{name: far, model: m-far, max_difficulty: 1, upstream_url: '" + other.upstream.URL + "'}]"
		r := newRig(t, guard.Observe, "pack:coding-agent", routed(t, file, classifier.URL), func(c *llm.Config) { c.Auth = auth })
		r.answerIn(a.whole("Done.", "", ""))
		other.answerIn(a.whole("Done.", "", ""))
		path := strings.TrimSuffix(a.path, "?beta=true") + "?key=" + ours
		r.post(path, a.request(a.user("Simple")), "X-Api-Key", ours, "Cookie", "login="+ours)
		// The cut at 2,000 characters would fall within the last secret.
		r.post(path, a.request(a.user("Complex "+ours+" "+strings.Repeat("é", 1960)+" "+planted)), "Authorization", "Bearer "+ours)

		other.wantModels("m-far")
		far := other.lastSent()
		r.wantText(fmt.Sprint(far.RequestURI, far.Header, classifier.questions()), "!"+ours, "!"+upstreamsKey, "!ghp_")
		r.wantText(r.lastSent().Header.Get("Authorization"), upstreamsKey)
		r.wantText(r.noted("routing_upstream"), far.Host)
	}
}

func TestSpendIsPricedForTheModelThatAnswered(t *testing.T) {
	prices, err := llm.ReadPrices(testkit.WriteFile(t, filepath.Join(t.TempDir(), "prices.yaml"),
		[]byte("m-1: {input: 0, output: 1000}\nm-small: {input: 0, output: 100}\nm-spare*: {input: 0, output: 10}")))
	if err != nil {
		t.Fatal(err)
	}
	r := newRig(t, guard.Observe, "pack:coding-agent", routed(t, twoTiers, newClassifier(t).URL), func(c *llm.Config) { c.Prices = prices })
	for _, answering := range []string{"m-small-dated", "m-spare-dated"} {
		r.answerIn(strings.Replace(chat.whole("Done.", "", ""), "m-1-dated", answering, 1))
		r.post(chat.path, chat.request(chat.user("Simple")))
	}
	r.wantText(r.ledgerText(), `"model":"m-small","usd":0.002}`, `"model":"m-spare-dated","usd":0.0002}`)
}

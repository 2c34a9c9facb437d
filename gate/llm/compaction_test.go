package llm_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/llm"
)

// A sideServer is a scripted summariser or classifier.
type sideServer struct {
	*httptest.Server
	mutex sync.Mutex
	asked []string
}

// newSideServer keeps each request whole. It fails where answer returns nothing.
func newSideServer(t *testing.T, path string, answer func(body string) string) *sideServer {
	s := &sideServer{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mutex.Lock()
		s.asked = append(s.asked, fmt.Sprint(r.Header, string(body)))
		s.mutex.Unlock()
		reply := answer(string(body))
		if reply == "" || r.URL.Path != path {
			w.WriteHeader(http.StatusInternalServerError)
		}
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *sideServer) questions() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.asked)
}

func newSummariser(t *testing.T) *sideServer {
	return newSideServer(t, "/api/chat", func(string) string { return `{"message":{"content":"Files were read."}}` })
}

func compacting(summariser string) func(*llm.Config) {
	return func(c *llm.Config) { c.Compaction = &llm.Compaction{Budget: 1000, URL: summariser, Model: "local"} }
}

func fileText(n int) string {
	return fmt.Sprintf("top of %d\n%smiddle of %d\n%send of %d\n", n, strings.Repeat("some line\n", 60), n, strings.Repeat("some line\n", 60), n)
}

// reading is a task that reads each of the files in a step, and is then asked to go on.
func reading(a api, files ...int) []string {
	history := []string{a.user("Mend it.")}
	for i, file := range files {
		id := fmt.Sprintf("call_%016d", i)
		history = append(history, a.call(id, fmt.Sprintf(`{"command":"cat f%d"}`, file)), a.result(id, fileText(file)))
	}
	return append(history, a.said("Read."), a.user("Go on."))
}

func upTo(count int) (files []int) {
	for i := range count {
		files = append(files, i)
	}
	return files
}

func (r *rig) lastSent() sent { return r.received()[len(r.received())-1] }

// noted lists one note of the lines that have it.
func (r *rig) noted(name string) string {
	return strings.Join(slices.DeleteFunc(r.column("notes."+name), func(text string) bool { return text == "-" }), " ")
}

func TestNothingIsCompactedOrRoutedUnlessAskedFor(t *testing.T) {
	r := newRig(t, guard.Observe, "pack:coding-agent")
	r.answerIn(chat.whole("Done.", "", ""))
	request := chat.request(slices.Insert(reading(chat, upTo(12)...), 1, chat.call("c", listing), chat.result("c", strings.Repeat("line\n", 60_000)))...)
	r.post(chat.path, request)
	if r.lastSent().body != request {
		t.Error("the request was changed")
	}
	r.wantText(r.ledgerText(), "!compaction_", "!routing_")
}

func TestOldOutputAndRepeatedReadsAreShortened(t *testing.T) {
	inEachWay(t, func(t *testing.T, w way) {
		r := newRig(t, guard.Observe, "pack:coding-agent", compacting(""))
		r.answerIn(w.reply("Done.", "", ""))
		short := w.request(reading(w.api, 1)...)
		r.post(w.path, short)
		r.post(w.path, w.request(reading(w.api, append(upTo(10), 20, 20)...)...))

		got := r.lastSent().body
		r.wantText(got, "top of 0", "!middle of 0", "end of 0", "bytes left out", "middle of 9", "same output later")
		if strings.Count(got, "middle of 20") != 1 || r.received()[0].body != short {
			t.Errorf("a repeat was kept, or a small request changed:\n%s", got)
		}
		r.wantText(r.noted("compaction_phase"), "none truncation")
		before, _ := strconv.Atoi(strings.Fields(r.noted("compaction_tokens_before"))[1])
		after, _ := strconv.Atoi(strings.Fields(r.noted("compaction_tokens_after"))[1])
		if before < 12*len(fileText(0))/4 || after < 3*len(fileText(0))/4 || after > before/2 {
			t.Errorf("the ledger has %d tokens before and %d after", before, after)
		}
	})
}

func TestWhatIsStillTooLongIsSummarisedAndCallsKeepTheirResults(t *testing.T) {
	for _, a := range apis {
		summariser := newSummariser(t)
		r := newRig(t, guard.Observe, "pack:coding-agent", compacting(summariser.URL))
		r.answerIn(a.whole("Done.", "", ""))
		history := slices.Insert(reading(a, upTo(20)...), 3, a.said("Which?"), a.user("Use "+planted+" and "+apiKey))
		r.post(a.path, a.request(history...))
		r.post(a.path, a.request(append(history, a.said("Done."), a.user("Thanks."))...))

		got := r.lastSent().body
		r.wantText(got, "Mend it.", "Use "+planted, "Files were read.", "!top of 10", "top of 11", "Thanks.")
		r.wantText(r.noted("compaction_phase"), "summarization summarization")
		list := gjson.Get(got, a.list).Array()[3:] // after two prompts and the summary
		for file := 11; file < 20; file++ {
			r.wantText(list[0].Raw, fmt.Sprint("cat f", file))
			r.wantText(list[1].Raw, fmt.Sprint("top of ", file))
			list = list[2:]
		}
		if asked := summariser.questions(); len(asked) != 1 {
			t.Errorf("%s: the summariser was asked %d times", a.name, len(asked))
		}
		r.wantText(strings.Join(summariser.questions(), ""), `"local"`, "top of 10", "!top of 11", "!"+planted, "!"+apiKey)
	}
}

func TestWithoutItsSummariserARequestIsOnlyShortened(t *testing.T) {
	summariser := newSideServer(t, "/api/chat", func(string) string { return "" })
	r := newRig(t, guard.Observe, "pack:coding-agent", compacting(summariser.URL))
	r.answerIn(chat.whole("Done.", "", ""))
	r.post(chat.path, chat.request(reading(chat, upTo(20)...)...))
	r.wantText(r.lastSent().body, "top of 0", "!middle of 0")
	r.wantText(r.noted("compaction_phase")+r.noted("compaction_failure"), "truncation", "status 500")
	r.wantText(r.warned(), "the summariser failed")
}

func TestWhatIsRefusedReachesNeitherSummariserNorClassifier(t *testing.T) {
	summariser, classifier := newSummariser(t), newClassifier(t)
	r := newRig(t, guard.Enforce, "pack:permissive", compacting(summariser.URL), routed(t, twoTiers, classifier.URL))
	r.answerIn(chat.whole("Done.", "", ""))
	history := reading(chat, upTo(20)...)
	clean := chat.request(history...)
	// It stands where compaction would have cut it out.
	history[2] = strings.Replace(history[2], "middle of 0", planted, 1)
	status, _ := r.post(chat.path, chat.request(history...))
	if status == http.StatusOK || len(summariser.questions())+len(classifier.questions())+len(r.received()) > 0 {
		t.Errorf("status %d, and something was sent", status)
	}
	r.post(chat.path, clean)
	if len(summariser.questions()) != 1 || len(classifier.questions()) != 1 {
		t.Error("they are not asked about a clean request either")
	}
}

// signatureOver is as Anthropic's: it covers all that came before, apart from earlier thinking.
func signatureOver(history []gjson.Result) string {
	digest := sha256.New()
	for _, m := range history {
		for _, block := range m.Get("content").Array() {
			if block.Get("type").Str != "thinking" {
				digest.Write([]byte(block.Raw))
			}
		}
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}

func TestThinkingStaysValidAndThePrefixRarelyChangesEvenAcrossARestart(t *testing.T) {
	options := compacting(newSummariser(t).URL)
	r := newRig(t, guard.Observe, "pack:coding-agent", options)
	history := []string{messages.user("Mend it.")}
	var previous string
	changes := 0
	for step := range 36 {
		if step == 20 {
			dir := r.dir
			r = newRig(t, guard.Observe, "pack:coding-agent", options, func(c *llm.Config) { c.Dir = dir })
		}
		r.answerIn(messages.whole("Done.", "", ""))
		r.post(messages.path, messages.request(history...))
		body := r.lastSent().body
		list := gjson.Get(body, "messages").Array()
		for i, m := range list {
			if signature := m.Get("content.0.signature"); signature.Exists() && signature.Str != signatureOver(list[:i]) {
				t.Fatalf("step %d: the thinking in message %d was signed over another history", step, i)
			}
		}
		if last := history[max(0, len(history)-2)]; strings.Contains(last, "tool_use") && !strings.Contains(body, last) {
			t.Fatalf("step %d: the call that is being answered has lost its thinking", step)
		}
		if !strings.HasPrefix(body, previous) {
			changes++
		}
		previous = strings.TrimSuffix(body, "]}")

		if step%4 == 3 {
			history = append(history, messages.said("Read."), messages.user("Go on."))
			continue
		}
		id := fmt.Sprint("toolu_", step)
		history = append(history, strings.Replace(messages.call(id, listing), "c2ln", signatureOver(list), 1), messages.result(id, fileText(step)))
	}
	if changes < 2 || changes > 3 {
		t.Errorf("the prefix changed %d times", changes)
	}
	r.post("/v1/messages/count_tokens", messages.request(history...))
	r.wantText(r.lastSent().body, previous)
}

func TestAPassingNoteAtTheEndOfEachRequestMakesNoNewCheckpoints(t *testing.T) {
	for _, a := range []api{chat, responses, gemini} {
		r := newRig(t, guard.Observe, "pack:coding-agent", compacting(""))
		r.answerIn(a.whole("Done.", "", ""))
		for steps := 12; steps < 15; steps++ {
			history := reading(a, upTo(steps)...)
			r.post(a.path, a.request(append(history[:len(history)-2], a.user(fmt.Sprint("The time is ", steps)))...))
			r.wantText(r.lastSent().body, "!middle of 6", "middle of 7")
		}
	}
}

func TestSummariesAreKeptOutOfGit(t *testing.T) {
	r := newRig(t, guard.Observe, "pack:coding-agent", compacting(""))
	ignored, err := os.ReadFile(r.dir + ".state/.gitignore")
	r.must(err)
	r.wantText(string(ignored), "*")
}

package llm_test

import (
	"compress/gzip"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/internal/testkit"
	"github.com/agentgate/agentgate/gate/llm"
	"github.com/agentgate/agentgate/policy"
)

func TestAStreamGetsTheSameVerdictWhereverItIsCutInTwo(t *testing.T) {
	for _, a := range apis {
		t.Run(a.name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, guard.Enforce, "pack:permissive")
			request := a.request(a.user("Hi"))
			refusals := 0
			for i, stream := range []string{a.stream("Où?", "c", listing), a.stream("", "c", forcePush), a.stream("A "+planted, "", "")} {
				want := r.front.Relay(a.streamPath, request, iotest.OneByteReader(strings.NewReader(stream)))
				if isRefused := i > 0; isRefused != strings.Contains(want, "TOOL_DENIED") || !isRefused && want != stream {
					t.Fatalf("got %s", want)
				}
				for cut := range len(stream) {
					pieces := io.MultiReader(strings.NewReader(stream[:cut]), strings.NewReader(stream[cut:]))
					if got := r.front.Relay(a.streamPath, request, pieces); got != want {
						t.Fatalf("cut at %d: got %s\nwant %s", cut, got, want)
					}
				}
				refusals += min(i, 1) * (len(stream) + 1)
			}
			r.wantCheck(policy.Counts{Refused: refusals})
		})
	}
}

func TestAStreamThatEndsAtAnyByteLetsNoPartOfARefusedCallThrough(t *testing.T) {
	for _, a := range apis {
		t.Run(a.name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, guard.Enforce, "pack:coding-agent")
			stream := a.stream("", "c", forcePush)
			for end := range len(stream) {
				for _, cause := range []error{io.EOF, io.ErrUnexpectedEOF} {
					got := r.front.Relay(a.streamPath, a.request(a.user("Hi")), io.MultiReader(strings.NewReader(stream[:end]), iotest.ErrReader(cause)))
					if strings.Contains(got, `git p`) || strings.Contains(got, "force o") {
						t.Fatalf("ended at %d with %v: got %s", end, cause, got)
					}
				}
			}
		})
	}
}

func TestTheUpstreamsErrorsPassAsTheyAreAndARetryIsRecordedOnce(t *testing.T) {
	inEachWay(t, func(t *testing.T, w way) {
		r := newRig(t, guard.Enforce, "pack:permissive")
		request := w.request(w.user("Look."), w.call("c", listing), w.result("c", "a.txt"))
		for _, status := range []int{http.StatusTooManyRequests, 529} {
			r.answerWith(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Retry-After", "7")
				http.Error(w, "<b>not now", status)
			})
			response := r.open(w.path, request)
			body, _ := io.ReadAll(response.Body)
			r.must(response.Body.Close())
			if response.StatusCode != status || response.Header.Get("Retry-After") != "7" || string(body) != "<b>not now\n" {
				t.Errorf("got %d %v %s", response.StatusCode, response.Header, body)
			}
		}
		r.answerIn(w.reply("Done.", "", ""))
		r.wantPassed(w.path, request)
		r.wantColumn("kind", "prompt - result response")
		if len(r.received()) != 3 {
			t.Errorf("the upstream got %d requests", len(r.received()))
		}
	})
}

func TestAnErrorWithinAHeldCallPassesInItsPlace(t *testing.T) {
	r := newRig(t, guard.Enforce, "pack:permissive")
	const overloaded = "event: error\ndata: {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\"}}\n\n"
	frames := messages.frames("", "c", forcePush)
	r.answerIn(append(slices.Clone(frames[:7]), overloaded)...)
	if _, answer := r.post(messages.path, messages.request(messages.user("Hi"))); answer != strings.Join(frames[:4], "")+overloaded {
		t.Errorf("got %s", answer)
	}
	r.wantCheck(policy.Counts{})
}

func TestAnUpstreamThatHangsUpIsAskedOnceAndItsClientKnows(t *testing.T) {
	r := newRig(t, guard.Enforce, "pack:permissive")
	request := chat.request(chat.user("Hi"))
	r.answerIn(chat.whole("Done.", "", ""))
	r.wantPassed(chat.path, request) // so that the next takes a used connection, on which Go would try again
	r.answerWith(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	if status, _ := r.post(chat.path, request, "Idempotency-Key", "1"); status != http.StatusBadGateway || len(r.received()) != 2 {
		t.Errorf("got %d after %d requests", status, len(r.received()))
	}

	r.answerWith(func(w http.ResponseWriter, _ *http.Request) {
		writePieces(w, chat.frames("Some words. ", "", "")[:2]...)
		panic(http.ErrAbortHandler)
	})
	response := r.open(chat.path, request)
	if _, err := io.ReadAll(response.Body); err == nil {
		t.Error("a cut stream seems whole")
	}
	r.must(response.Body.Close())
}

func TestAStalledStreamHoldsUpNoOtherAndEndsWithItsClient(t *testing.T) {
	for _, mode := range []guard.Mode{guard.Observe, guard.Enforce} {
		r := newRig(t, mode, "pack:permissive")
		var upstream sync.WaitGroup
		upstream.Add(1)
		r.answerWith(func(w http.ResponseWriter, request *http.Request) {
			defer upstream.Done()
			writePieces(w, messages.frames("", "c", listing)[:6]...)
			<-request.Context().Done()
		})
		stalled := r.open(messages.path, messages.request(messages.user("Hi")), "X-Gate-Session", "s1")
		r.answerIn(messages.stream("Done.", "", ""))
		r.wantPassed(messages.path, messages.request(messages.user("Hello")), "X-Gate-Session", "s1")
		r.must(stalled.Body.Close())
		upstream.Wait()

		r.restart()
		r.wantColumn("notes.usage", "- - - estimated")
		r.wantCheck(policy.Counts{}) // half a call that nobody got is no call
	}
}

func TestACompressedAnswerIsJudged(t *testing.T) {
	inEachWay(t, func(t *testing.T, w way) {
		r := newRig(t, guard.Enforce, "pack:permissive")
		r.answerWith(func(out http.ResponseWriter, _ *http.Request) {
			out.Header().Set("Content-Encoding", "gzip")
			if w.isStream {
				out.Header().Set("Content-Type", "text/event-stream")
			}
			packed := gzip.NewWriter(out)
			_, _ = io.WriteString(packed, w.reply("", "c", forcePush))
			_ = packed.Close()
		})
		_, answer := r.post(w.path, w.request(w.user("Hi")), "Accept-Encoding", "gzip, br")
		r.wantText(answer, "TOOL_DENIED")
	})
}

type endless struct{}

func (endless) Read(buffer []byte) (int, error) {
	return copy(buffer, strings.Repeat("a", len(buffer))), nil
}

func TestWhatIsPastALimitIsRefused(t *testing.T) {
	r := newRig(t, guard.Observe, "pack:coding-agent")
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, r.url+chat.path, endless{})
	r.must(err)
	request.ContentLength = 65 << 20
	request.Header.Set("Expect", "100-continue")
	response, err := http.DefaultClient.Do(request)
	r.must(err)
	r.must(response.Body.Close())
	if response.StatusCode != http.StatusRequestEntityTooLarge {
		t.Errorf("got %d", response.StatusCode)
	}
	r.wantText(r.front.Relay(chat.path, chat.request(chat.user("Hi")), endless{}), chat.errorMarker, "32")
}

func TestTheKillSwitchStopsRequestsInEveryMode(t *testing.T) {
	for _, mode := range []guard.Mode{guard.Observe, guard.Enforce} {
		file := filepath.Join(t.TempDir(), "KILL")
		r := newRig(t, mode, "pack:permissive", func(c *llm.Config) { c.Kill.Files = []string{file} })
		r.answerWith(func(w http.ResponseWriter, _ *http.Request) {
			testkit.WriteFile(t, file, []byte("a drill\n"))
			writePieces(w, chat.stream("", "c", listing))
		})
		_, underWay := r.post(chat.path, chat.request(chat.user("Hi")))
		if strings.Contains(underWay, "KILLED") != (mode == guard.Enforce) {
			t.Errorf("in %s: %s", mode, underWay)
		}
		r.wantText(r.wantRefused(chat.path, chat.request(chat.user("Hi"))), "KILLED", "a drill")
	}
}

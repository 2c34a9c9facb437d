package llm_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/internal/liveagent"
	"github.com/agentgate/agentgate/gate/internal/testkit"
)

// portkeyVariable may name build/start-server.js of the npm package @portkey-ai/gateway.
const portkeyVariable = "GATE_BENCH_PORTKEY"

// A peer is one proxy, as a process of its own, in a network that has only loopback.
type peer struct {
	*testing.B
	liveagent.Server
	upstream string
	client   *http.Client
	answer   atomic.Pointer[http.HandlerFunc]
}

// BenchmarkProxy has gate judge calls and text, and record them. Its ns/op counts the client and the model too.
func BenchmarkProxy(b *testing.B) {
	all := []string{"bare", "gate", "portkey"}
	streaming := all[:2] // Portkey 1.15.2 answers a request for a stream with a TypeError
	loads := []struct {
		name  string
		run   func(*peer)
		peers []string
	}{
		{name: "1KB", run: (*peer).shortPrompts, peers: all},
		{name: "200KB", run: (*peer).longHistory, peers: all},
		{name: "400-tokens", run: (*peer).longStreams, peers: streaming},
		{name: "first-token", run: (*peer).firstTokens, peers: streaming},
		{name: "500-streams", run: (*peer).openStreams, peers: streaming},
	}
	for _, load := range loads {
		for _, name := range load.peers {
			b.Run(load.name+"/"+name, func(b *testing.B) { load.run(startPeer(b, name)) })
		}
	}
}

func startPeer(b *testing.B, name string) *peer {
	w := liveagent.NewWithoutAgents(b)
	p := &peer{B: b, client: w.Client()}
	model := w.Serve(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		(*p.answer.Load())(out, r)
	}))
	b.Cleanup(model.Close)
	p.upstream = model.URL

	var words []string
	switch name {
	case "bare":
		words = []string{w.Path("bare"), model.URL}
		p.must(exec.Command("go", "build", "-o", words[0], testkit.Root("gate", "llm", "testdata", "bare")).Run())
	case "gate":
		w.Write("gate.yaml", "version: 1\nextends: [pack:coding-agent, pack:balanced]\n")
		words = []string{"gate", "proxy", model.URL, "--mode", "enforce", "--listen", "127.0.0.1:0"}
	case "portkey":
		if os.Getenv(portkeyVariable) == "" {
			b.Skip(portkeyVariable + " is not set")
		}
		words = []string{testkit.Need(b, "node"), os.Getenv(portkeyVariable)}
	}
	p.Server = w.StartServer(liveagent.Command{Words: words})
	return p
}

func (p *peer) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *peer) answerWith(answer http.HandlerFunc) { p.answer.Store(&answer) }

func (p *peer) answerIn(pieces ...string) {
	p.answerWith(func(w http.ResponseWriter, _ *http.Request) { writePieces(w, pieces...) })
}

// open returns once the answer has shown the text.
func (p *peer) open(url, body, text string) io.ReadCloser {
	request, err := http.NewRequest(http.MethodPost, url+chat.path, strings.NewReader(body))
	p.must(err)
	request.Header = http.Header{
		"Authorization": {"Bearer " + apiKey}, "Content-Type": {"application/json"},
		"X-Portkey-Provider": {"openai"}, "X-Portkey-Custom-Host": {p.upstream + "/v1"},
	}
	response, err := p.client.Do(request)
	p.must(err)
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		if strings.Contains(lines.Text(), text) {
			return response.Body
		}
	}
	p.Fatalf("the answer, of status %d, lacks %q:\n%s", response.StatusCode, text, p.Stop())
	return nil
}

func (p *peer) finish(answer io.ReadCloser) {
	_, err := io.Copy(io.Discard, answer)
	p.must(err)
	p.must(answer.Close())
}

// cpu is that of all the process's threads, in the kernel too.
func (p *peer) cpu() time.Duration {
	var used unix.Timespec
	p.must(unix.ClockGettime(int32(^p.PID<<3|2), &used)) // the id that clock_getcpuclockid gives
	return time.Duration(used.Nano())
}

// measure lets the peer warm up first, as Node compiles what runs often.
func (p *peer) measure(request func()) {
	for range 300 {
		request()
	}
	before := p.cpu()
	for p.Loop() {
		request()
	}
	p.ReportMetric((p.cpu()-before).Seconds()*1000/float64(p.N), "cpu-ms/op")
}

// prose and code are new each time, so that no verdict can be used again.
func prose(bytes int) string {
	const line = "Please explain why the cart's total differs from the invoice when a coupon is applied twice. "
	return guard.NewID() + " " + strings.Repeat(line, bytes/len(line))
}

func code(bytes int) string {
	var text strings.Builder
	text.WriteString("// " + guard.NewID() + "\n")
	for i := 0; text.Len() < bytes; i++ {
		fmt.Fprintf(&text, "func total%d(cart *Cart) error {\n\treturn cart.Add(\"item\", price*%d)\n}\n", i, i)
	}
	return text.String()
}

func streamed(request string) string { return `{"stream":true,` + request[1:] }

func (p *peer) shortPrompts() {
	p.answerIn(chat.whole(prose(200)+"Done.", "", ""))
	p.measure(func() { p.finish(p.open(p.URL, chat.request(chat.user(prose(1000))), "Done.")) })
}

func step(id string) string { return chat.call(id, listing) + "," + chat.result(id, code(2000)) }

// oldSteps are 200 KB of messages.
func oldSteps() string {
	history := chat.user(prose(1000))
	for len(history) < 200_000 {
		history += "," + step("call_"+guard.NewID())
	}
	return history
}

// longHistory replays the old steps. Each request adds a result of 2 KB, and gets a call.
func (p *peer) longHistory() {
	old := oldSteps()
	id := "call_" + guard.NewID()
	p.measure(func() {
		request := chat.request(old, step(id))
		id = "call_" + guard.NewID()
		p.answerIn(chat.whole("", id, listing))
		p.finish(p.open(p.URL, request, id))
	})
}

func (p *peer) longStreams() {
	p.answerIn(chat.frames(prose(4400), "", "")...)
	p.measure(func() { p.finish(p.open(p.URL, streamed(chat.request(chat.user(prose(1000)))), "[DONE]")) })
}

// firstTokens asks the model through the peer and directly, in turns, and reports the difference of the medians.
// That takes an idle machine, so it also reports the CPU time that the peer has used by then.
func (p *peer) firstTokens() {
	frames := chat.frames("Certainly, I will.", "", "")
	hasArrived := make(chan struct{}, 1)
	p.answerWith(func(w http.ResponseWriter, r *http.Request) {
		writePieces(w, frames[0]+frames[1])
		select {
		case <-hasArrived:
			writePieces(w, frames[2:]...)
		case <-r.Context().Done():
		}
	})
	waits := map[string][]time.Duration{}
	var used time.Duration
	for p.Loop() {
		for _, url := range []string{p.URL, p.upstream} {
			request := streamed(chat.request(chat.user(prose(1000))))
			before := p.cpu()
			start := time.Now()
			answer := p.open(url, request, "Certainly")
			waits[url] = append(waits[url], time.Since(start))
			if url == p.URL {
				used += p.cpu() - before
			}
			hasArrived <- struct{}{}
			p.finish(answer)
		}
	}
	median := func(url string) time.Duration { return slices.Sorted(slices.Values(waits[url]))[p.N/2] }
	p.ReportMetric((median(p.URL)-median(p.upstream)).Seconds()*1000, "added-ms")
	p.ReportMetric(used.Seconds()*1000/float64(p.N), "cpu-ms/op")
}

var peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// openStreams keeps 500 answers open, to requests of 200 KB, for as long as the benchmark runs.
func (p *peer) openStreams() {
	p.answerWith(func(w http.ResponseWriter, r *http.Request) {
		writePieces(w, chat.frames("Certainly, I will.", "", "")[:2]...)
		<-r.Context().Done()
	})
	old := oldSteps()
	for range 500 {
		answer := p.open(p.URL, streamed(chat.request(old, chat.user(prose(1000)))), "Certainly")
		p.Cleanup(func() { _ = answer.Close() })
	}
	for p.Loop() {
		status := testkit.ReadFile(p, fmt.Sprintf("/proc/%d/status", p.PID))
		kilobytes, err := strconv.ParseFloat(string(peakMemory.FindSubmatch(status)[1]), 64)
		p.must(err)
		p.ReportMetric(kilobytes*1024/1e6, "peak-MB")
	}
}

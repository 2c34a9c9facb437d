// Measure replays Claude Code's transcripts through compaction, and prints what
// their input would have cost. docs/llm-proxy.md has the method. It runs
// nothing that a transcript holds, and opens no connection.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/llm/internal/compact"
	"github.com/agentgate/agentgate/gate/llm/internal/dialog"
	"github.com/agentgate/agentgate/gate/llm/internal/wire"
	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// A stretch is the messages between two of the agent's own compactions, and the requests that sent them.
type stretch struct {
	messages []string
	requests []request
}

// A request is how many messages were sent, and the usage that the provider reported for them.
type request struct {
	messages int
	usage    event.Usage
}

// prices are those of cached tokens, where a plain one costs 1.
type prices struct {
	name        string
	read, write float64
}

func (p prices) of(u event.Usage) float64 {
	return float64(u.Input) + p.read*float64(u.CacheRead) + p.write*float64(u.CacheWrite)
}

// A session has the sums of its requests.
type session struct {
	recorded, compacted   event.Usage
	requests, checkpoints int
	// setup is the tokens of the system prompt and the tools, which a transcript leaves out.
	setup int64
}

// maxSetup keeps the history of a resumed session from being taken for its setup.
const maxSetup = 40_000

func main() {
	budget := flag.Int("budget", compact.DefaultBudget, "as --compaction-budget")
	thinking := flag.String("thinking", "adaptive", "the requests' thinking.type, which no transcript records")
	flag.Parse()
	var sessions []session
	for _, name := range flag.Args() {
		s, err := replay(name, *budget, *thinking)
		if err != nil {
			log.Fatalf("%s: %v", name, err)
		}
		if s.requests > 0 {
			sessions = append(sessions, s)
		}
	}
	report(sessions)
}

// stretchesIn rebuilds the main agent's requests. A transcript has a line for each block of a message.
func stretchesIn(transcript string) []stretch {
	var stretches []stretch
	var s stretch
	var blocks []string
	var role, answer string
	flush := func() {
		if len(blocks) > 0 {
			s.messages = append(s.messages, `{"role":"`+role+`","content":[`+strings.Join(blocks, ",")+`]}`)
		}
		blocks = nil
	}
	for line := range strings.Lines(transcript) {
		entry := gjson.Parse(line)
		if entry.Get("subtype").Str == "compact_boundary" {
			stretches = append(stretches, s)
			s = stretch{}
			blocks = nil
		}
		kind := entry.Get("type").Str
		if kind != "user" && kind != "assistant" || entry.Get("isSidechain").Bool() || !event.IsJSON(line) {
			continue
		}
		if kind != role {
			flush()
			role = kind
		}
		reported := message.RequestOf(entry.Get("message"))
		if reported.ID != answer && total(reported.Usage) > 0 {
			answer = reported.ID
			s.requests = append(s.requests, request{messages: len(s.messages), usage: reported.Usage})
		}
		for _, block := range entry.Get("message.content").Array() {
			if block.Type == gjson.String {
				block.Raw = `{"type":"text","text":` + block.Raw + `}`
			}
			blocks = append(blocks, block.Raw)
		}
	}
	return append(stretches, s)
}

func replay(name string, budget int, thinking string) (s session, err error) {
	transcript, err := os.ReadFile(name)
	if err != nil {
		return s, err
	}
	dir, err := os.MkdirTemp("", "checkpoints")
	if err != nil {
		return s, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	compactor, err := compact.New(compact.Options{Budget: budget, Dir: dir, Warn: func(err error) { log.Fatal(err) }})
	if err != nil {
		return s, err
	}
	for _, part := range stretchesIn(string(transcript)) {
		if len(part.messages) == 0 {
			continue
		}
		body := fmt.Appendf(nil, `{"thinking":{"type":%q},"messages":[%s]}`, thinking, strings.Join(part.messages, ","))
		parsed, err := wire.ParseRequest(wire.Endpoint{Format: wire.Messages, Use: wire.Generates}, body)
		if err != nil {
			return s, err
		}
		s.send(compactor, dialog.Of(parsed, body, redact.Known{}), part.requests)
	}
	return s, nil
}

// send takes each request as the start of the whole, which so is read only once.
func (s *session) send(compactor *compact.Compactor, whole *dialog.Dialog, requests []request) {
	for _, r := range requests {
		d := *whole
		d.Messages = whole.Messages[:r.messages]
		if s.requests == 0 {
			s.setup = min(maxSetup, max(0, total(r.usage)-int64(dialog.Tokens(d.Bytes()-d.SetupBytes))))
		}
		d.SetupBytes = int(s.setup) * 4
		outcome := compactor.Compact(context.Background(), &d)
		s.requests++
		if outcome.IsCheckpoint {
			s.checkpoints++
		}
		add(&s.recorded, r.usage)
		add(&s.compacted, usageAfter(outcome, r.usage, s.setup))
	}
}

// usageAfter takes what compaction removed off the cached prefix. At a checkpoint only the setup stays cached.
func usageAfter(outcome compact.Outcome, recorded event.Usage, setup int64) event.Usage {
	removed := min(int64(outcome.TokensBefore-outcome.TokensAfter), max(0, total(recorded)-setup))
	read := min(recorded.CacheRead, setup)
	if !outcome.IsCheckpoint {
		read = max(read, recorded.CacheRead-removed)
	}
	left := total(recorded) - removed - read
	input := min(recorded.Input, left)
	return event.Usage{Input: input, CacheRead: read, CacheWrite: left - input}
}

func total(u event.Usage) int64 { return u.Input + u.CacheRead + u.CacheWrite }

func add(sum *event.Usage, u event.Usage) {
	sum.Input += u.Input
	sum.CacheRead += u.CacheRead
	sum.CacheWrite += u.CacheWrite
}

func report(sessions []session) {
	var requests, checkpoints int
	for _, s := range sessions {
		requests += s.requests
		checkpoints += s.checkpoints
	}
	fmt.Printf("%d sessions, %d requests, %d checkpoints\n", len(sessions), requests, checkpoints)
	for _, p := range []prices{{"no cache", 1, 1}, {"5 minutes", 0.1, 1.25}, {"1 hour", 0.1, 2}} {
		var before, after, worst float64
		var cheaper, dearer int
		for _, s := range sessions {
			recorded, compacted := p.of(s.recorded), p.of(s.compacted)
			before += recorded
			after += compacted
			worst = max(worst, compacted/recorded-1)
			if compacted < recorded {
				cheaper++
			} else if compacted > recorded {
				dearer++
			}
		}
		fmt.Printf("%-9s  cost %+.1f%%; %d sessions cheaper, %d dearer, the worst by %.1f%%\n",
			p.name, 100*(after/before-1), cheaper, dearer, 100*worst)
	}
}

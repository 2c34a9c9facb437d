package stream_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/internal/testkit"
	"github.com/agentgate/agentgate/gate/record/stream"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const rules = `version: 1
tools:
  get_order: {reversibility: two_way, risk: low}
  refund:
    reversibility: one_way_recoverable
    risk: low
    deny: [{when: {field: amount, op: ">", value: 5000}}]
    escalate: [{when: {field: amount, op: ">", value: 500}}]
`

// inProject moves to a new project that has the rules.
func inProject(t *testing.T) {
	t.Chdir(t.TempDir())
	testkit.WriteFile(t, "gate.yaml", []byte(rules))
}

// A client talks to one server.
type client struct {
	t       *testing.T
	in      io.WriteCloser
	replies *bufio.Scanner
	ended   chan error
	seq     int
}

func serve(t *testing.T, mode guard.Mode, wait time.Duration) *client {
	requests, in := io.Pipe()
	replies, out := io.Pipe()
	c := &client{t: t, in: in, replies: bufio.NewScanner(replies), ended: make(chan error, 1)}
	config := stream.Config{Options: guard.Options{Mode: mode, Session: "s", Store: guard.StoreAll}, ApprovalWait: wait}
	go func() {
		c.ended <- stream.Serve(config, requests, out)
		_ = out.Close()
		_ = requests.Close()
	}()
	return c
}

func (c *client) send(members string) {
	c.seq++
	_, _ = fmt.Fprintf(c.in, `{"seq":%d,%s}`+"\n", c.seq, members) // then no reply comes
}

func (c *client) next() gjson.Result {
	c.t.Helper()
	if !c.replies.Scan() {
		c.t.Fatal("no reply:", <-c.ended)
	}
	return gjson.Parse(c.replies.Text())
}

// ask returns the reply, in which the gjson path must find want.
func (c *client) ask(members, path, want string) gjson.Result {
	c.t.Helper()
	c.send(members)
	reply := c.next()
	if got := reply.Get(path).String(); got != want || reply.Get("seq").Int() != int64(c.seq) {
		c.t.Fatalf("%s\ngot %s, want %q at %s", members, reply, want, path)
	}
	return reply
}

func (c *client) tell(members string) {
	c.t.Helper()
	c.ask(members, "error", "")
}

func (c *client) close() {
	c.t.Helper()
	c.tell(`"op":"close"`)
	if err := <-c.ended; err != nil {
		c.t.Fatal(err)
	}
}

// wantLedger compares what a gjson path finds in each line.
func wantLedger(t *testing.T, path string, want ...string) {
	t.Helper()
	names, _ := filepath.Glob(".gate/runs/*-000001.jsonl")
	var got []string
	for _, name := range names {
		for line := range strings.Lines(string(testkit.ReadFile(t, name))) {
			got = append(got, gjson.Get(line, path).Raw)
		}
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func has(pattern string) bool {
	names, _ := filepath.Glob(".gate/runs/" + pattern)
	return len(names) > 0
}

const (
	refund900 = `"tool":"refund","params":{"amount":900}`
	outline   = `[tool,kind,external_id,outcome,approved_by]`
)

func TestEachLineIsInTheLedgerWhenItIsAcknowledged(t *testing.T) {
	inProject(t)
	c := serve(t, guard.Observe, 0)
	c.tell(`"op":"add","session":"a","event":{"kind":"prompt","params":{"text":"Hi"}}`)
	c.ask(`"op":"call","id":"1","tool":"refund","params":{"amount":9000}`, "answer", "run")
	c.tell(`"op":"result","id":"1","tool":"refund","outcome":"ran","output":{"ok":true}`)
	c.ask(`"op":"call","id":"2","tool":"refund","params":[9000]`, "answer", "run")
	c.ask(`"op":"call","id":"3","tool":"refund","params":{"amount":1,"amount":9000}`, "answer", "run")
	wantLedger(t, `[session,external_id,params,params_partial,output]`,
		`["a",{"text":"Hi"}]`,
		`["s","1",{"amount":9000}]`,
		`["s","1",{"text":"{\"ok\":true}"},{"ok":true}]`,
		`["s","2",{"input":[9000]},true]`,
		`["s","3"]`)
	if !has("*.unfinished.jsonl") {
		t.Error("a kill would now leave no trace")
	}
	c.close()
	if has("*.unfinished.jsonl") {
		t.Error("the marker stays")
	}
}

func TestModes(t *testing.T) {
	for mode, want := range map[guard.Mode][3]string{
		guard.Observe: {"run", "run", "run"},
		guard.Enforce: {"run", "run", "refuse"},
		guard.DryRun:  {"run", "fake", "refuse"},
	} {
		t.Run(string(mode), func(t *testing.T) {
			inProject(t)
			c := serve(t, mode, 0)
			c.ask(`"op":"call","tool":"get_order","params":{}`, "answer", want[0])
			c.ask(`"op":"call","tool":"refund","params":{"amount":5}`, "answer", want[1])
			c.ask(`"op":"call","tool":"refund","params":{"amount":9000}`, "answer", want[2])
			testkit.WriteFile(t, ".gate/KILL", nil)
			c.ask(`"op":"call","tool":"get_order","params":{}`, "refusal.code", "KILLED")
			c.close()
		})
	}
}

func TestHeldCallHoldsUpNoOtherAndIsOneLine(t *testing.T) {
	inProject(t)
	c := serve(t, guard.Enforce, time.Hour)
	id := c.ask(`"op":"call","id":"1","can_wait":true,`+refund900, "answer", "wait").Get("refusal.details.approvalId")
	c.send(`"op":"wait","approval":` + id.Raw)
	c.ask(`"op":"call","id":"2","tool":"get_order","params":{}`, "answer", "run")

	g, err := guard.Open(guard.Options{})
	if err == nil {
		_, err = g.Approvals().Approve(id.Str, "ada", "")
	}
	if err != nil {
		t.Fatal(err)
	}
	if reply := c.next(); reply.Raw != `{"seq":2}` {
		t.Fatal(reply)
	}
	c.ask(`"op":"call","id":"1",`+refund900, "answer", "run")
	c.ask(`"op":"call","id":"3",`+refund900, "refusal.code", "APPROVAL_REQUIRED")
	c.send(`"op":"wait","approval":` + id.Raw)
	c.close()
	wantLedger(t, outline, `["get_order","2"]`, `["refund","1",["ada"]]`, `["refund","3","denied"]`)
}

func TestApprovalCoversOneCallWithItsArguments(t *testing.T) {
	inProject(t)
	c := serve(t, guard.Observe, 0)
	c.tell(`"op":"approve","approved_by":["ada","Ada"],` + refund900)
	c.tell(`"op":"approve","approved_by":["bo"],` + refund900)
	c.tell(`"op":"call","id":"other session","session":"t",` + refund900)
	c.tell(`"op":"call","id":"other amount","tool":"refund","params":{"amount":901}`)
	c.tell(`"op":"call","id":"it","approved_by":["user"],"tool":"refund","params":{"amount":900,"x":1},"requested":{"amount":900}`)
	c.tell(`"op":"call","id":"again",` + refund900)
	c.tell(`"op":"approve","id":"named","approved_by":["ada"],` + refund900)
	c.tell(`"op":"call","id":"other id",` + refund900)
	c.tell(`"op":"reject","id":"no",` + refund900)
	c.close()
	wantLedger(t, outline, `["refund","other session"]`, `["refund","other amount"]`, `["refund","it",["ada","bo"]]`,
		`["refund","again"]`, `["refund","other id"]`, `["refund","no","denied"]`)
}

func TestPausedCallIsResumedByAnotherProcess(t *testing.T) {
	inProject(t)
	c := serve(t, guard.Observe, 0)
	for _, call := range []string{`"id":"1",` + refund900, `"id":"2","tool":"refund","params":{"amount":901}`} {
		c.tell(`"op":"call",` + call)
		c.tell(`"op":"pause",` + call)
	}
	_ = c.in.Close()
	if err := <-c.ended; err != nil {
		t.Fatal(err)
	}

	c = serve(t, guard.Observe, 0)
	c.tell(`"op":"approve","approved_by":["ada"],` + refund900)
	c.ask(`"op":"call","id":"1",`+refund900, "answer", "run")
	c.tell(`"op":"result","id":"1","outcome":"ran"`)
	c.tell(`"op":"reject","tool":"refund","params":{"amount":901}`)
	c.ask(`"op":"call","id":"2","tool":"refund","params":{"amount":901}`, "refusal.code", "APPROVAL_DENIED")
	c.tell(`"op":"call","id":"1",` + refund900)
	c.close()
	wantLedger(t, outline,
		`["refund","1"]`, `["refund","2"]`, `["result","1","ran",["ada"]]`, `["result","2","denied"]`, `["refund","1"]`)
}

func TestClientThatDies(t *testing.T) {
	const call = `{"seq":1,"op":"call","id":"1","tool":"t"}` + "\n"
	const result = `{"seq":2,"op":"result","id":"1","outcome":"ran"}` + "\n"
	for input, isComplete := range map[string]bool{
		call + result: true, call: false, call + call + result: false, call + result + `{"seq":3,"op"`: false,
	} {
		inProject(t)
		err := stream.Serve(stream.Config{}, strings.NewReader(input), io.Discard)
		if (err == nil) != isComplete || has("*.unfinished.jsonl") == isComplete {
			t.Errorf("%s: %v", input, err)
		}
	}
}

func TestBadLineIsAnsweredAndFailsChecks(t *testing.T) {
	for line, want := range map[string]string{
		`[]`:                    "one JSON object",
		`{"seq":1,"op":"call"`:  "one JSON object",
		`{"op":"close"}`:        `"seq"`,
		`{"seq":1,"op":"cal"}`:  `no "op" "cal"`,
		`{"seq":1,"op":"call"}`: "name of its tool",
		`{"seq":1,"op":"call","tool":"t","args":{}}`:             `no key "args"`,
		`{"seq":1,"op":"call","tool":"t","approved_by":true}`:    "names",
		`{"seq":1,"op":"result","outcome":"ran"}`:                `"id"`,
		`{"seq":1,"op":"result","id":"1","outcome":"fine"}`:      `"outcome"`,
		`{"seq":1,"op":"approve","tool":"t","params":{}}`:        `"approved_by"`,
		`{"seq":1,"op":"pause"}`:                                 `"id"`,
		`{"seq":1,"op":"add","event":{"kind":"decisoin"}}`:       `no "tool"`,
		`{"seq":1,"op":"add","event":{"kind":"pruned","x":"y"}}`: `no "tool"`,
	} {
		inProject(t)
		var out strings.Builder
		if err := stream.Serve(stream.Config{}, strings.NewReader(line+"\n"), &out); err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(gjson.Get(out.String(), "error").Str, want) || !has("*.lost.jsonl") {
			t.Errorf("%s: %s", line, &out)
		}
	}
}

func TestCallThatCannotBeWrittenGetsNoAnswer(t *testing.T) {
	inProject(t)
	c := serve(t, guard.Enforce, 0)
	c.ask(`"op":"call","tool":"get_order","params":{}`, "answer", "run")
	if err := os.RemoveAll(".gate/runs.state"); err != nil {
		t.Fatal(err)
	}
	testkit.WriteFile(t, ".gate/runs.state", nil)
	reply := c.ask(`"op":"call","tool":"get_order","params":{}`, "answer", "")
	c.close()
	if !strings.Contains(reply.Get("error").Str, "cannot record") || !has("*.lost.jsonl") {
		t.Error(reply)
	}
}

func FuzzServe(f *testing.F) {
	f.Add(`{"seq":1,"op":"call","id":"1","can_wait":true,` + refund900 + `}`)
	f.Add(`{"seq":1,"op":"add","event":{"kind":"retry","text":"x"}}`)
	f.Add(`{"seq":1,"op":"result","id":"1","outcome":"ran","output":{"a":1,"a":"\ud800"}}`)
	f.Fuzz(func(t *testing.T, input string) {
		inProject(t)
		var out strings.Builder
		_ = stream.Serve(stream.Config{Options: guard.Options{Mode: guard.Enforce}}, strings.NewReader(input+"\n"), &out)
		for reply := range strings.Lines(out.String()) {
			if !gjson.Valid(reply) || !gjson.Get(reply, "seq").Exists() {
				t.Errorf("%q", reply)
			}
		}
	})
}

func TestACallThatStillRunsHasGivenTheAgentNothing(t *testing.T) {
	support := testkit.ReadFile(t, testkit.Root("testdata", "support", "gate.yaml"))
	t.Chdir(t.TempDir())
	testkit.WriteFile(t, "gate.yaml", support)
	const mail = `"op":"call","tool":"send_mail","params":{"to":["kim@home.example"],"body":"Ada Byron"}`
	c := serve(t, guard.Enforce, 0)
	c.tell(`"op":"call","id":"1","tool":"lookup_order","params":{"order":7}`)
	c.tell(`"op":"result","id":"1","outcome":"ran","output":{"order":7,"total":9,"email":"kim@home.example"}`)
	c.tell(`"op":"call","id":"2","tool":"query_db","params":{}`)
	c.ask(mail, "answer", "run")
	c.tell(`"op":"result","id":"2","outcome":"ran","output":["Ada Byron"]`)
	c.ask(mail, "refusal.details.rule", "database-leak")
	c.close()
}

package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/mcp/internal/rpc"
	"github.com/agentgate/agentgate/gate/mcp/internal/upstream"
)

// A session is one client's conversation with the servers.
type session struct {
	Config
	guard   *guard.Guard // nil if nothing is recorded
	lease   *guard.Lease // nil if the session has a name
	client  *client
	server  upstream.Conn
	merged  *upstream.Merged // the same as server, if that is several
	asker   *rpc.Asker
	catalog catalog
	screens map[string]*screen // by the names of the servers; nil without a lock
	cwd     string

	waiters    sync.WaitGroup // calls held open for an approval
	unrecorded sync.Once

	mu        sync.Mutex
	pending   map[string]*pending // by the key of the request's id
	suspended map[string][]*call  // calls that wait for the client's input, by a digest of what it will send
	tasks     map[string]*task    // by id
	ownTasks  map[string]ownTask
}

// A pending is a request whose response the session needs to see.
type pending struct {
	*request
	call    *call  // whose result the response is, if any
	edition int    // of the catalog, when tools were asked for
	stop    func() // ends the timer or the wait that belongs to it
	dropped bool   // it has been answered in the server's place
}

func newSession(c Config, g *guard.Guard, toClient io.Writer) *session {
	cwd, _ := os.Getwd() // the ledger does without
	return &session{
		Config: c, guard: g, client: &client{out: toClient}, cwd: cwd,
		pending: map[string]*pending{}, suspended: map[string][]*call{},
		tasks: map[string]*task{}, ownTasks: map[string]ownTask{},
	}
}

// scope is the same for the proxies that may take over each other's approvals.
// A server's name is not enough: one for tests and a live one may share it.
func (s *session) scope() string {
	scope := fmt.Appendf(nil, "%q %q", s.Agent, s.cwd)
	for _, server := range s.Servers {
		scope = fmt.Appendf(scope, " %q %q %q %q %q", server.URL, server.Header, server.Dir, server.Command, server.Env)
	}
	return string(scope)
}

// readsLines reports whether the proxy takes messages apart, and does not only observe them.
func (s *session) readsLines() bool { return s.Mode.Guards() || s.merged != nil || s.isScreened() }

// serve reads the client's lines until it closes its end.
func (s *session) serve(serverAlive context.Context, in io.Reader) {
	// A call may wait for the list of tools, and the server for an answer from
	// the client. So answers go straight on, and the rest keeps its order here.
	queue, drained := make(chan func(), 1024), make(chan struct{})
	go func() {
		defer close(drained)
		for handle := range queue {
			handle()
		}
	}()
	clientAlive, leave := context.WithCancel(serverAlive)
	err := rpc.ReadLines(in, func(line string) {
		if !s.readsLines() && s.Kill.Reason() == "" {
			s.observe(line)
			return
		}
		for _, r := range s.admit(line) {
			switch {
			case r.IsResponse():
				s.forward(r, nil)
			case s.readsLines():
				queue <- func() { s.handle(serverAlive, clientAlive, r) }
			default:
				s.handle(serverAlive, clientAlive, r) // in step with the lines that are only observed
			}
		}
	})
	if err != nil {
		s.Warn("cannot read from the client: %v", err)
	}
	close(queue)
	<-drained
	leave()
	s.waiters.Wait()
	s.server.Close()
}

// admit returns the messages of a line that can be read in one way only, and
// answers the others.
func (s *session) admit(line string) (admitted []*request) {
	if strings.Trim(line, " \t\r\n") == "" {
		return nil
	}
	if err := rpc.CheckLine(line); err != nil {
		s.reject(&request{Message: &rpc.Message{Text: line}, client: s.client}, err)
		return nil
	}
	messages, isBatch := rpc.Split(line)
	var b *batch
	if len(messages) == 0 {
		s.reject(&request{Message: &rpc.Message{}, client: s.client}, errors.New("the batch is empty"))
	} else if isBatch {
		b = &batch{client: s.client, missing: len(messages)}
	}
	for _, m := range messages {
		r := &request{Message: m, client: s.client, batch: b}
		if err := rpc.Check(m); err != nil {
			s.reject(r, err)
		} else {
			admitted = append(admitted, r)
		}
	}
	return admitted
}

// reject answers a message that is not passed on, as far as it can be answered.
func (s *session) reject(r *request, cause error) {
	s.Warn("a message was not passed on: %v", cause)
	why := unreadable(cause)
	if mayBeCall(r.Message) {
		s.recordRefusal(s.unreadableCall(r.Message), why)
	}
	id := r.ID.Raw
	if r.ID.Type != gjson.String && r.ID.Type != gjson.Number || r.IsResponse() {
		id = ""
	}
	switch {
	case errors.Is(cause, rpc.ErrNotJSON):
		r.answer(rpc.Fail("null", rpc.ParseError, why.Error()))
	case r.Method == rpc.CallTool && id != "":
		s.refuse(r, nil, why)
	case r.Method != "" && id == "":
		r.answer("")
	default:
		r.answer(rpc.Fail(cmp.Or(id, "null"), rpc.InvalidRequest, why.Error()))
	}
}

// harmless are the requests of every revision that change nothing but the session.
var harmless = []string{
	rpc.Initialize, "server/discover", "ping", "logging/setLevel", "completion/complete", "subscriptions/listen",
	rpc.ListTools, "prompts/list", rpc.GetPrompt,
	"resources/list", "resources/templates/list", rpc.ReadResource, "resources/subscribe", "resources/unsubscribe",
	rpc.GetTask, rpc.TaskResult, rpc.UpdateTask, rpc.CancelTask, "tasks/list",
}

// isKnown reports whether a message is a notification, or one of the harmless.
func isKnown(m *rpc.Message) bool {
	isNotice := !m.IsRequest() && strings.HasPrefix(m.Method, "notifications/")
	return isNotice || slices.Contains(harmless, m.Method)
}

// handle takes a request or a notification.
func (s *session) handle(serverAlive, clientAlive context.Context, r *request) {
	defer s.refuseOnPanic(r)
	known := isKnown(r.Message)
	switch {
	case r.IsRequest() && s.awaits(r.ID):
		s.reject(r, fmt.Errorf("the id %s belongs to a request that has not been answered", r.ID.Raw))
	case r.Method == rpc.CallTool && !r.IsRequest():
		s.reject(r, errors.New("the tool call has no id, so it could not be told of a refusal"))
	case r.Method == rpc.CallTool:
		s.callTool(serverAlive, clientAlive, r)
	case r.Method == rpc.Cancelled:
		s.withdraw(r.Params.Get("requestId"))
		s.forward(r, nil)
	case (!known || r.Method == rpc.ReadResource || r.Method == rpc.GetPrompt) && s.Kill.Reason() != "":
		s.refuse(r, nil, guard.Killed(s.Kill.Reason()))
	case !known && s.Mode == guard.DryRun:
		s.Warn("%s was not passed on: a dry run cannot tell what it does", r.Method)
		s.refuse(r, nil, unknownMethod(r.Method))
	case s.isOutOfScope(r):
		s.withholdFeature(r)
	case !s.answerTask(r):
		s.forward(r, nil)
	}
}

func (s *session) awaits(id gjson.Result) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pending[rpc.Key(id)] != nil
}

// forward passes a message to the server. c is the call that it makes, if any.
func (s *session) forward(r *request, c *call) {
	if r.IsRequest() {
		s.expect(r, c)
	} else {
		r.answer("")
	}
	s.server.Send(r.Text + "\n")
}

func (s *session) expect(r *request, c *call) {
	p := &pending{request: r, call: c, edition: s.catalog.edition(), stop: func() {}}
	s.mu.Lock()
	defer s.mu.Unlock()
	if c != nil && c.timeout > 0 {
		p.stop = s.startTimer(p)
	}
	s.pending[rpc.Key(r.ID)] = p
}

// takePending returns the request that a response with this id ends, if any.
func (s *session) takePending(id gjson.Result) *pending {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.pending[rpc.Key(id)]
	if p != nil {
		delete(s.pending, rpc.Key(id))
		p.stop()
	}
	return p
}

// withdraw forgets a request that the client no longer wants answered.
func (s *session) withdraw(id gjson.Result) {
	if p := s.takePending(id); p != nil {
		p.answer("")
		if p.call != nil && !p.dropped {
			s.recordUnanswered(p.call, "the client withdrew it")
		}
	}
}

// fromServer passes a line on to the client, without what is not meant for it.
func (s *session) fromServer(line string) {
	messages, _ := rpc.Split(line)
	count := len(messages)
	messages = slices.DeleteFunc(messages, s.intercept)
	if len(messages) == count {
		s.client.write(line)
		return
	}
	for _, m := range messages {
		s.client.write(m.Text + "\n")
	}
}

// intercept notes a message of the server's, and reports whether that is its end.
func (s *session) intercept(m *rpc.Message) bool {
	defer s.survive()
	switch m.Method {
	case rpc.ToolsChanged:
		s.catalog.forget()
	case "notifications/tasks", "notifications/tasks/status":
		s.noteTaskState(m.Params.Get("taskId").Str, m.Params)
	}
	if s.asker.Take(m) {
		return true
	}
	if !m.IsResponse() {
		return false
	}
	p := s.takePending(m.ID)
	switch {
	case p == nil:
		return false
	case p.dropped:
		return true
	case p.Method == rpc.ListTools:
		items := m.Result.Get("tools").Array()
		s.catalog.learn(p.edition, items, false)
		s.noteListed(items)
		if narrowed := s.narrowToScope(m); narrowed != m {
			p.answer(narrowed.Text)
			return true
		}
	case p.call != nil:
		s.conclude(p.call, m)
	case p.Method == rpc.GetTask || p.Method == rpc.TaskResult || p.Method == rpc.CancelTask:
		s.noteTaskResponse(p.Message, m)
	}
	if p.batch != nil {
		p.answer(m.Text)
	}
	return p.batch != nil
}

// survive keeps a fault in note-taking from breaking the conversation.
func (s *session) survive() {
	if cause := recover(); cause != nil {
		s.Warn("internal error: %v", cause)
	}
}

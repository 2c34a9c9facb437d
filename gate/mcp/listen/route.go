package listen

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/guard/keys"
	"github.com/agentgate/agentgate/gate/mcp/internal/rpc"
	"github.com/agentgate/agentgate/gate/mcp/proxy"
)

// A session puts many HTTP requests onto one connection to a proxy, and finds
// the way back for each of its messages.
type session struct {
	id       string
	key      keys.Key
	isShared bool // by clients that know nothing of each other
	conn     *proxy.Conn
	abort    func()
	ended    chan struct{}

	// These are guarded by the server's lock.
	requests int
	used     time.Time

	mu       sync.Mutex
	count    int
	asked    map[string]asked // by the id that the proxy sees
	posts    []*outlet        // those that await answers, oldest first
	listener *outlet          // of the GET, if there is one
	backlog  []*rpc.Message   // what came while there was no outlet
}

// An asked is a request that has not been answered. Clients choose ids and
// progress tokens that may clash, so the proxy gets a number for both.
type asked struct {
	id, token gjson.Result
	out       *outlet
}

// An outlet takes messages to one HTTP response.
type outlet struct {
	messages chan *rpc.Message // a nil one stands for an answer that will not come
	gone     chan struct{}
	due      int // how many answers end it; without any, it goes on
}

const (
	maxBacklog       = 100
	progressToken    = "params._meta.progressToken"
	subscriptionMeta = `._meta.io\.modelcontextprotocol/subscriptionId`
)

func newSession(id string, key keys.Key, isShared bool) *session {
	return &session{id: id, key: key, isShared: isShared, ended: make(chan struct{}), asked: map[string]asked{}}
}

func newOutlet() *outlet {
	return &outlet{messages: make(chan *rpc.Message, maxBacklog), gone: make(chan struct{})}
}

// listen returns the outlet for a GET. It takes the place of an earlier one,
// whose client may have vanished without a word.
func (s *session) listen() *outlet {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listener = newOutlet()
	s.handBacklogTo(s.listener)
	return s.listener
}

func (s *session) handBacklogTo(fresh *outlet) {
	for _, m := range s.backlog {
		fresh.messages <- m
	}
	s.backlog = nil
}

// take returns the lines to send for the messages of a POST, and the outlet for their answers.
func (s *session) take(messages []*rpc.Message) (lines string, out *outlet) {
	out = newOutlet()
	var withdrawn []*outlet
	s.mu.Lock()
	for _, m := range messages {
		switch {
		case m.IsRequest():
			s.count++
			number := strconv.Itoa(s.count)
			s.asked[number] = asked{id: m.ID, token: gjson.Get(m.Text, progressToken), out: out}
			m = m.With("id", number).With(progressToken, number)
			out.due++
		case m.Method == rpc.Cancelled:
			number, found := s.numberOf(m.Params.Get("requestId"))
			if !found {
				continue
			}
			withdrawn = append(withdrawn, s.asked[number].out)
			delete(s.asked, number)
			m = m.With("params.requestId", number)
		}
		lines += m.Text + "\n"
	}
	if out.due > 0 {
		s.posts = append(s.posts, out)
	}
	s.mu.Unlock()
	for _, other := range withdrawn {
		go s.put(other, nil) // it may be this very outlet, which nobody reads yet
	}
	return lines, out
}

// numberOf finds nothing in a shared session, where the id could be another client's.
func (s *session) numberOf(id gjson.Result) (number string, found bool) {
	for number, a := range s.asked {
		if !s.isShared && rpc.Key(a.id) == rpc.Key(id) {
			return number, true
		}
	}
	return "", false
}

// unanswered returns the ids, as their client wrote them, of the requests that an outlet still awaits.
func (s *session) unanswered(out *outlet) (ids []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range s.asked {
		if a.out == out {
			ids = append(ids, a.id.Raw)
		}
	}
	return ids
}

// drop forgets an outlet whose response has ended. Without a session, hanging up
// is how a client withdraws its request. With one, the call goes on.
func (s *session) drop(out *outlet) {
	close(out.gone)
	var withdrawals string
	s.mu.Lock()
	if s.listener == out {
		s.listener = nil
	}
	s.posts = slices.DeleteFunc(s.posts, func(other *outlet) bool { return other == out })
	for number, a := range s.asked {
		if a.out == out && s.isShared {
			delete(s.asked, number)
			withdrawals += rpc.Cancel(number, "the client hung up") + "\n"
		}
	}
	s.mu.Unlock()
	if withdrawals != "" {
		s.conn.Send(withdrawals)
	}
}

// route takes each message that the proxy has for the client.
func (s *session) route(m *rpc.Message) {
	if out, restored := s.destination(m); out != nil {
		s.put(out, restored)
	}
}

func (s *session) put(out *outlet, m *rpc.Message) {
	select {
	case out.messages <- m:
	case <-out.gone:
	case <-s.ended:
	}
}

// destination also gives the message back the id or token that its client chose.
func (s *session) destination(m *rpc.Message) (*outlet, *rpc.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	subscription := gjson.Get(m.Text, "params"+subscriptionMeta)
	switch {
	case m.IsResponse():
		a := s.asked[rpc.Key(m.ID)]
		delete(s.asked, rpc.Key(m.ID))
		return a.out, m.With("id", a.id.Raw).With("result"+subscriptionMeta, a.id.Raw)
	case m.Method == "notifications/progress":
		a := s.asked[rpc.Key(m.Params.Get("progressToken"))]
		if !a.token.Exists() {
			return nil, nil
		}
		return a.out, m.With("params.progressToken", a.token.Raw)
	case subscription.Exists():
		a := s.asked[rpc.Key(subscription)]
		return a.out, m.With("params"+subscriptionMeta, a.id.Raw)
	}
	return s.outletForOwn(m), m
}

// outletForOwn places a message that names no request. News of the server belongs
// on the GET; anything else most likely comes of the latest request.
func (s *session) outletForOwn(m *rpc.Message) *outlet {
	isNews := strings.HasSuffix(m.Method, "/list_changed") || strings.HasSuffix(m.Method, "/updated")
	switch {
	case s.isShared && (isNews || len(s.posts) != 1):
		return nil
	case s.listener != nil && (isNews || len(s.posts) == 0):
		return s.listener
	case len(s.posts) > 0:
		return s.posts[len(s.posts)-1]
	case len(s.backlog) < maxBacklog:
		s.backlog = append(s.backlog, m)
	}
	return nil
}

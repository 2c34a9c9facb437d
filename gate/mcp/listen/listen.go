// Package listen serves the MCP proxy over Streamable HTTP, to agents that have keys.
//
// Start with [Start]. It only carries messages: each MCP session gets a proxy and
// servers of its own, and every call goes to the guard as it does on standard
// input. Requests without a session, as all are since 2026-07-28, share one proxy
// for each key.
package listen

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/agentgate/agentgate/gate/guard/keys"
	"github.com/agentgate/agentgate/gate/internal/web"
	"github.com/agentgate/agentgate/gate/mcp/internal/rpc"
	"github.com/agentgate/agentgate/gate/mcp/proxy"
	"github.com/agentgate/agentgate/policy/event"
)

// A Server is a proxy that listens.
type Server struct {
	// URL is the MCP endpoint.
	URL string

	config   proxy.Config // as given: each session settles it anew, and so reads the rules of its day
	keys     keys.Store
	http     *web.Server
	stopping chan struct{}
	running  sync.WaitGroup

	mu       sync.Mutex
	sessions map[string]*session // by id; nil once it has stopped
	runs     map[string]*run     // by agent
}

// Start checks the settings, and serves until [Server.Stop].
func Start(address string, c proxy.Config) (*Server, error) {
	if c.Agent != "" {
		return nil, event.Problem{Cause: "each key names its agent", Fix: "leave out --agent, or --listen"}
	}
	settled, err := proxy.Settle(c)
	if err != nil {
		return nil, err
	}
	s := &Server{
		config: c, keys: settled.Keys(), stopping: make(chan struct{}),
		sessions: map[string]*session{}, runs: map[string]*run{},
	}
	s.config.Warn = settled.Warn
	issued, err := s.keys.List()
	if err := cmp.Or(err, s.keys.CheckUntracked(), settled.CheckLock()); err != nil {
		return nil, err
	}
	if len(issued) == 0 {
		settled.Warn(`no agent has a key yet, so every request is refused; "gate key create NAME" makes one`)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("/mcp", s.serveMCP)
	routes.HandleFunc("GET /health", serveHealth)
	if s.http, err = web.Listen(web.ServerOptions{Address: address}, routes); err != nil {
		return nil, event.Problem{Cause: "cannot listen: " + err.Error(), Fix: "give --listen another address"}
	}
	s.URL = s.http.URL + "/mcp"
	s.running.Go(s.watch)
	return s, nil
}

// Stop ends every session, and waits for its servers.
func (s *Server) Stop() {
	s.mu.Lock()
	for _, open := range s.sessions {
		s.end(open)
	}
	s.sessions = nil
	s.mu.Unlock()
	close(s.stopping)
	s.http.Stop()
	s.running.Wait()
}

// serveHealth needs no key, and so tells nothing else.
func serveHealth(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", jsonType)
	_, _ = io.WriteString(w, `{"ok":true}`) // the client has gone
}

func (s *Server) serveMCP(w http.ResponseWriter, r *http.Request) {
	key, err := s.keys.Admit(keys.SecretIn(r.Header))
	switch {
	case errors.Is(err, keys.ErrUnknown):
		w.Header().Set("WWW-Authenticate", `Bearer realm="gate"`)
		err = refuse(http.StatusUnauthorized, err.Error())
	case err != nil:
		s.config.Warn("cannot read the keys: %v", err)
		err = refuse(http.StatusServiceUnavailable, "the keys cannot be read; the proxy's log says why")
	case r.Method == http.MethodPost:
		err = s.post(w, r, key)
	case r.Method == http.MethodGet && r.Header.Get(sessionHeader) != "":
		err = s.get(w, r, key)
	case r.Method == http.MethodDelete && r.Header.Get(sessionHeader) != "":
		err = s.delete(w, r, key)
	default:
		w.Header().Set("Allow", http.MethodPost)
		err = refuse(http.StatusMethodNotAllowed, "without a session, there is only POST")
	}
	if why, ok := errors.AsType[*refusal](err); ok {
		writeJSON(w, why.status, rpc.Fail(why.id, why.code, why.text))
	}
}

// A refusal is the answer to a request that reaches no proxy.
type refusal struct {
	status, code int
	id, text     string
}

func (r *refusal) Error() string { return fmt.Sprintf("%d: %s", r.status, r.text) }

func refuse(status int, text string) error {
	return &refusal{status: status, code: rpc.InvalidRequest, id: "null", text: text}
}

// get opens the stream for what the servers say of their own accord.
func (s *Server) get(w http.ResponseWriter, r *http.Request, key keys.Key) error {
	if !accepts(r, web.EventStreamType) {
		return refuse(http.StatusNotAcceptable, "the request must accept "+web.EventStreamType)
	}
	in, err := s.enter(r.Header.Get(sessionHeader), key)
	if err != nil {
		return err
	}
	defer s.leave(in)
	out := in.listen()
	defer in.drop(out)
	(&reply{w: w}).stream(r.Context(), in, out)
	return nil
}

func (s *Server) delete(w http.ResponseWriter, r *http.Request, key keys.Key) error {
	in, err := s.enter(r.Header.Get(sessionHeader), key)
	if err != nil {
		return err
	}
	s.leave(in)
	s.close(in)
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// watchEvery is how long the streams of a revoked key can stay open. Its requests are refused at once.
const watchEvery = 250 * time.Millisecond

// watch ends the sessions that nobody uses, and those whose key no longer works.
func (s *Server) watch() {
	for tick := time.Tick(watchEvery); ; {
		select {
		case <-s.stopping:
			return
		case <-tick:
		}
		for key, sessions := range s.sweep() {
			// While the keys cannot be read, no request gets in. That need not cost anyone their session.
			if _, err := s.keys.Confirm(key); errors.Is(err, keys.ErrUnknown) {
				s.close(sessions...)
			}
		}
	}
}

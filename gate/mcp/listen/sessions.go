package listen

import (
	"context"
	"crypto/rand"
	"net/http"
	"time"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/guard/keys"
	"github.com/agentgate/agentgate/gate/mcp/proxy"
)

const (
	// maxIdle is how long a session lasts without a request or an open stream, and a run without a session.
	maxIdle = 30 * time.Minute
	// maxSessions bounds one agent's sessions, since each has processes of its own.
	maxSessions = 32
	// endTimeout is how long the servers of an ended session have to finish.
	endTimeout = 5 * time.Second
)

// A run is the ledger's session. All of an agent's MCP sessions share one, so
// that connecting again gives it no fresh caps, and loses it no approval.
type run struct {
	name     string
	sessions int
	idle     time.Time // since when it has had none
}

// runOf needs the lock.
func (s *Server) runOf(agent string) *run {
	r := s.runs[agent]
	if r != nil && (r.sessions > 0 || time.Since(r.idle) < maxIdle) {
		return r
	}
	r = &run{name: guard.NewID()}
	if s.config.Session != "" {
		r.name = s.config.Session + "-" + agent
	}
	s.runs[agent] = r
	return r
}

// enter returns a session of this key's. Another key's does not exist for it.
func (s *Server) enter(id string, key keys.Key) (*session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	in := s.sessions[id]
	if in == nil || in.isShared || in.key.Digest != key.Digest {
		return nil, refuse(http.StatusNotFound, "there is no such session; begin a new one")
	}
	in.requests++
	return in, nil
}

func (s *Server) leave(in *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	in.requests--
	in.used = time.Now()
}

// begin enters a new session, or else the one that the key's requests without a session share.
func (s *Server) begin(key keys.Key, isShared bool) (*session, error) {
	id := rand.Text()
	if isShared {
		id = key.Digest
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sessions == nil {
		return nil, refuse(http.StatusServiceUnavailable, "the proxy is stopping")
	}
	in := s.sessions[id]
	if in == nil {
		if !s.makeRoom(key.Agent) {
			return nil, refuse(http.StatusTooManyRequests, "the agent has too many sessions open; end one")
		}
		in = newSession(id, key, isShared)
		s.connect(in)
	}
	in.requests++
	return in, nil
}

// makeRoom ends the agent's session that has been idle for longest, if it must. It needs the lock.
func (s *Server) makeRoom(agent string) bool {
	if r := s.runs[agent]; r == nil || r.sessions < maxSessions {
		return true
	}
	var oldest *session
	for _, in := range s.sessions {
		if in.key.Agent == agent && in.requests == 0 && (oldest == nil || in.used.Before(oldest.used)) {
			oldest = in
		}
	}
	if oldest != nil {
		s.end(oldest)
	}
	return oldest != nil
}

// connect starts a session's proxy. It needs the lock.
func (s *Server) connect(in *session) {
	r := s.runOf(in.key.Agent)
	r.sessions++
	c := s.config
	c.Agent = in.key.Agent
	c.Session = r.name
	c.Holder = &proxy.KeyHolder{IsScoped: in.key.Scoped, Confirm: func() error {
		_, err := s.keys.Confirm(in.key)
		return err
	}}
	ctx, abort := context.WithCancel(context.Background())
	in.conn = proxy.Connect(ctx, c, in.route)
	in.abort = abort
	s.sessions[in.id] = in
	s.running.Go(func() {
		defer abort()
		if err := in.conn.Run(); err != nil {
			c.Warn("the agent %s got no session: %v", c.Agent, err)
		}
		s.close(in)
	})
}

func (s *Server) close(sessions ...*session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, in := range sessions {
		s.end(in)
	}
}

// end needs the lock. It does nothing to a session that has ended.
func (s *Server) end(in *session) {
	if s.sessions[in.id] != in {
		return
	}
	delete(s.sessions, in.id)
	r := s.runs[in.key.Agent]
	r.sessions--
	r.idle = time.Now()
	close(in.ended)
	in.conn.Close()
	time.AfterFunc(endTimeout, in.abort)
}

// sweep ends the idle sessions, and returns the others.
func (s *Server) sweep() map[keys.Key][]*session {
	s.mu.Lock()
	defer s.mu.Unlock()
	byKey := map[keys.Key][]*session{}
	for _, in := range s.sessions {
		if in.requests == 0 && time.Since(in.used) > maxIdle {
			s.end(in)
		} else {
			byKey[in.key] = append(byKey[in.key], in)
		}
	}
	return byKey
}

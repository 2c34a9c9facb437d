package proxy

import "github.com/agentgate/agentgate/gate/mcp/internal/rpc"

// agentsID is the id that the agent's hook has for a call, if the client passes it on.
func agentsID(m *rpc.Message) string { return m.Params.Get("_meta.claudecode/toolUseId").Str }

// link makes a call one with the line that the agent's hook wrote for it, if there is one.
func (s *session) link(c *call, m *rpc.Message) {
	if s.guard == nil {
		return
	}
	if first := s.guard.Announcement(c.event, agentsID(m)); first != nil {
		c.event.ChangeFacts().SameAs = first
	}
}

func (s *session) concludeAnnouncement(c *call) {
	if c.guarded != nil {
		s.warnUnrecorded(s.guard.ConcludeAnnouncement(c.guarded, c.event.SameAs()))
	}
}

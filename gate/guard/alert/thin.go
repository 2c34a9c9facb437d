package alert

import (
	"time"

	"github.com/agentgate/agentgate/policy/redact"
)

// maxPerPeriod bounds one agent's alerts. Requests for approval are counted
// apart, so that refusals cannot crowd them out.
const maxPerPeriod = 10

// A period begins with an agent's first alert. Within it, each topic is reported once.
type period struct {
	timer    *time.Timer
	refusals map[topic]bool
	requests map[topic]bool
	heldBack map[receiver]map[string]int // by code
}

type topic struct{ code, about string }

// periodOf needs the lock.
func (s *Sender) periodOf(agent redact.Text) *period {
	if p := s.periods[agent]; p != nil {
		return p
	}
	p := &period{refusals: map[topic]bool{}, requests: map[topic]bool{}, heldBack: map[receiver]map[string]int{}}
	p.timer = time.AfterFunc(s.options.Period, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.periods[agent] == p {
			s.endPeriod(agent)
		}
	})
	s.periods[agent] = p
	return p
}

// admit reports whether the alert is to be sent.
func (p *period) admit(a Alert, to []receiver) bool {
	sent, t := p.refusals, topic{code: a.Code, about: a.Rule.String()}
	if a.Approval != nil {
		sent, t = p.requests, topic{code: a.Code, about: a.Approval.ID}
	}
	if !sent[t] && len(sent) < maxPerPeriod {
		sent[t] = true
		return true
	}
	for _, r := range to {
		if p.heldBack[r] == nil {
			p.heldBack[r] = map[string]int{}
		}
		p.heldBack[r][a.Code]++
	}
	return false
}

// endPeriod needs the lock.
func (s *Sender) endPeriod(agent redact.Text) {
	p := s.periods[agent]
	p.timer.Stop()
	delete(s.periods, agent)
	for to, counts := range p.heldBack {
		s.enqueue(to, summaryOf(agent, counts))
	}
}

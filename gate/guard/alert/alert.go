// Package alert tells people of refused calls, through Slack or a webhook.
//
// Start with [NewSender]. [Sender.Send] leaves the posting to a process of its own,
// so no call waits for a receiver, and an alert outlives a hook that ends at once.
// Repeats are thinned across all processes that share a folder. An alert holds
// redacted text only, and no link: whoever reads it approves with a command.
package alert

import (
	"cmp"
	"os/exec"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agentgate/agentgate/gate/internal/child"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/redact"
)

// An Alert is one refusal.
type Alert struct {
	Code                               string
	Agent, Session, Server, Tool, Rule redact.Text
	Cause                              redact.Text
	// Approval is nil unless the call waits for one.
	Approval *Approval
}

// An Approval is what a person needs in order to decide.
type Approval struct {
	ID                 string
	Arguments, Command redact.Text
	Expires            time.Time
}

// A Sender is safe for concurrent use. A nil one sends nothing.
type Sender struct {
	options Options
	dir     folder
	posting atomic.Int32 // how many alerts are under way
	// unthinnedAt is when an alert last went out although the folder could not be used.
	unthinnedAt atomic.Int64
}

// NewSender returns nil if there is no address. It keeps what it must remember in stateDir.
func NewSender(options Options, stateDir string) (*Sender, error) {
	if err := options.Check(); err != nil || len(options.Addresses()) == 0 || len(options.Courier) == 0 {
		return nil, err
	}
	if options.Warn == nil {
		options.Warn = func(string, ...any) {}
	}
	return &Sender{options: options, dir: folderIn(stateDir)}, nil
}

// Send reports a refusal, or counts it towards the summary at the end of its period.
func (s *Sender) Send(a Alert) {
	if s == nil {
		return
	}
	to := s.receiversOf(a)
	if to == (policy.Receivers{}) {
		return
	}
	j := job{Dir: s.dir, To: to}
	name := periodName(a, to)
	var isAdmitted bool
	err := s.dir.update(name, func(p *period) {
		p.renew(time.Now(), s.options.period())
		isAdmitted = p.admit(a)
		if !isAdmitted && p.claimSummary() {
			j.Summary = &summary{Period: name, Agent: a.Agent.String(), Due: p.Ends}
		}
	})
	if err != nil {
		s.options.Warn("alerts cannot be counted, so most are dropped: %v", err)
		last, now := s.unthinnedAt.Load(), time.Now().UnixNano()
		isAdmitted = now-last > int64(s.options.period()) && s.unthinnedAt.CompareAndSwap(last, now)
		j.Summary = nil
	}
	if isAdmitted {
		j.Bodies = messageOf(a).bodies()
	}
	if isAdmitted || j.Summary != nil {
		s.start(j)
	}
}

func (s *Sender) receiversOf(a Alert) (to policy.Receivers) {
	if s.options.On == nil || slices.Contains(s.options.On, a.Code) {
		to = s.options.To
	}
	if a.Approval != nil {
		to.Slack = cmp.Or(s.options.Approvals.Slack, to.Slack)
		to.Webhook = cmp.Or(s.options.Approvals.Webhook, to.Webhook)
	}
	return to
}

// start hands the job over on a pipe, since others can read a command line.
func (s *Sender) start(j job) {
	input, _ := json.Marshal(j) // it is text and times
	cmd := exec.Command(s.options.Courier[0], s.options.Courier[1:]...)
	if err := child.Detach(cmd, input); err != nil {
		s.dir.noteFailure("an alert could not be posted: " + err.Error())
		s.options.Warn("an alert could not be posted: %v", err)
		return
	}
	isAlert := j.Summary == nil // a summary takes until the period's end
	if isAlert {
		s.posting.Add(1)
	}
	go func() {
		if err := cmd.Wait(); err != nil {
			s.options.Warn("%s", cmp.Or(s.dir.lastFailure(), "an alert could not be posted: "+err.Error()))
		}
		if isAlert {
			s.posting.Add(-1)
		}
	}()
}

// Wait gives the alerts under way a second to arrive, for a process whose end may be that of its container.
func (s *Sender) Wait() {
	deadline := time.Now().Add(time.Second)
	for s != nil && s.posting.Load() > 0 && time.Now().Before(deadline) {
		time.Sleep(10 * time.Millisecond)
	}
}

// Package alert tells people of refused calls, through Slack or a webhook.
//
// Start with [NewSender]. [Sender.Send] never waits, and repeats are thinned, so
// a stuck agent neither slows down nor floods a channel. An alert holds redacted
// text only, and no link: whoever reads it approves with a command.
package alert

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/agentgate/agentgate/gate/internal/web"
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

// Options say what is sent, and where to. The addresses are secrets, and appear in no message.
type Options struct {
	To policy.Receivers
	// Approvals, where set, get the requests for approval in the place of To.
	Approvals policy.Receivers
	// On has the codes to report. Nil means [UsualCodes]. Requests for approval
	// go to Approvals whatever it says.
	On []string
	// Period is that of the thinning. Zero means five minutes.
	Period time.Duration
	// Warn is told of what could not be delivered.
	Warn func(format string, args ...any)
}

// UsualCodes are those of the refusals that a person has to act on.
func UsualCodes() []string {
	return []string{"LOOP_DETECTED", "CAP_EXCEEDED", "KILLED", "APPROVAL_REQUIRED"}
}

// Codes are all that can be reported.
func Codes() []string {
	return append(UsualCodes(), "TOOL_DENIED", "APPROVAL_DENIED", "INTERNAL_ERROR")
}

const (
	usualPeriod  = 5 * time.Minute
	postTimeout  = 10 * time.Second
	closeTimeout = 3 * time.Second
	maxWaiting   = 100 // for each receiver
)

// A Sender is safe for concurrent use. A nil one sends nothing.
type Sender struct {
	options Options
	client  *web.Client
	posting sync.WaitGroup
	giveUp  context.CancelFunc

	mu      sync.Mutex
	queues  map[receiver]chan []byte // nil once it is closed
	periods map[redact.Text]*period  // by agent
}

type receiver struct {
	isSlack bool
	address string
}

// receiversOf leaves out those without an address.
func receiversOf(r policy.Receivers) []receiver {
	both := []receiver{{isSlack: true, address: r.Slack}, {address: r.Webhook}}
	return slices.DeleteFunc(both, func(r receiver) bool { return r.address == "" })
}

func (r receiver) String() string {
	if r.isSlack {
		return "Slack"
	}
	return "the webhook"
}

// NewSender returns nil if there is no address.
func NewSender(options Options) (*Sender, error) {
	all := slices.Concat(receiversOf(options.To), receiversOf(options.Approvals))
	if len(all) == 0 {
		return nil, nil
	}
	for _, r := range all {
		u, err := url.Parse(r.address)
		if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
			return nil, fmt.Errorf("the address for alerts to %s is not an HTTP address; write it as https://HOST/PATH", r)
		}
	}
	for _, code := range options.On {
		if !slices.Contains(Codes(), code) {
			return nil, fmt.Errorf("there is no alert on %q; use some of %v", code, Codes())
		}
	}
	if options.On == nil {
		options.On = UsualCodes()
	}
	options.Period = cmp.Or(options.Period, usualPeriod)
	ctx, cancel := context.WithCancel(context.Background())
	s := &Sender{
		options: options, giveUp: cancel,
		client: web.NewClient(web.ClientOptions{Timeout: postTimeout, Retry: &web.Retry{RepeatPosts: true}}),
		queues: map[receiver]chan []byte{}, periods: map[redact.Text]*period{},
	}
	for _, r := range all {
		if s.queues[r] == nil {
			queue := make(chan []byte, maxWaiting)
			s.queues[r] = queue
			s.posting.Go(func() { s.deliver(ctx, r, queue) })
		}
	}
	return s, nil
}

// Send reports a refusal, or counts it towards the summary at the end of its period.
func (s *Sender) Send(a Alert) {
	if s == nil {
		return
	}
	var to policy.Receivers
	if slices.Contains(s.options.On, a.Code) {
		to = s.options.To
	}
	if a.Approval != nil {
		to.Slack = cmp.Or(s.options.Approvals.Slack, to.Slack)
		to.Webhook = cmp.Or(s.options.Approvals.Webhook, to.Webhook)
	}
	receivers := receiversOf(to)
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(receivers) > 0 && s.queues != nil && s.periodOf(a.Agent).admit(a, receivers) {
		for _, r := range receivers {
			s.enqueue(r, messageOf(a))
		}
	}
}

// enqueue needs the lock.
func (s *Sender) enqueue(to receiver, m message) {
	body := m.forWebhook()
	if to.isSlack {
		body = m.forSlack()
	}
	select {
	case s.queues[to] <- []byte(body):
	default:
		s.options.Warn("an alert was dropped: %d are waiting for %s", maxWaiting, to)
	}
}

func (s *Sender) deliver(ctx context.Context, to receiver, queue <-chan []byte) {
	for body := range queue {
		header := http.Header{"Content-Type": {"application/json"}}
		reply, err := s.client.Fetch(ctx, web.Request{Method: http.MethodPost, URL: to.address, Header: header, Body: body})
		switch {
		case err != nil:
			s.options.Warn("an alert did not reach %s: %v", to, err)
		case reply.Status >= http.StatusMultipleChoices:
			s.options.Warn("an alert did not reach %s: it answered %d", to, reply.Status)
		}
	}
}

// Close sends the summaries that are due, and gives all that waits three seconds to arrive.
func (s *Sender) Close() {
	if s == nil {
		return
	}
	s.mu.Lock()
	for agent := range s.periods {
		s.endPeriod(agent)
	}
	for _, queue := range s.queues {
		close(queue)
	}
	s.queues = nil
	s.mu.Unlock()

	deadline := time.AfterFunc(closeTimeout, s.giveUp)
	defer deadline.Stop()
	s.posting.Wait()
	s.giveUp()
	s.client.Close()
}

package alert

import (
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

// The variables that [FromEnvironment] reads. There are no such flags: an address is a
// secret, and a flag would stand in a list of processes and in a committed file.
const (
	slackVariable   = "GATE_ALERT_SLACK"
	webhookVariable = "GATE_ALERT_WEBHOOK"
	onVariable      = "GATE_ALERT_ON"
	periodVariable  = "GATE_ALERT_EVERY"
)

// Options say what is sent, and where to. The zero value sends nothing. No message shows an address.
type Options struct {
	To policy.Receivers
	// Approvals, where set, get the requests for approval in the place of To, whatever On says.
	Approvals policy.Receivers
	// On has the codes of the refusals to report. Nil means all.
	On []string
	// Period is that of the thinning, such as "90s". Empty means five minutes.
	Period string
	// Courier is a command that gives its standard input to [Deliver].
	Courier []string
	// Warn, if set, is told of what could not be delivered while this process lived.
	Warn func(format string, args ...any)
}

// FromEnvironment returns the options that the variables give.
func FromEnvironment() Options {
	get := func(name string) string { return strings.TrimSpace(os.Getenv(name)) }
	o := Options{
		To:     policy.Receivers{Slack: get(slackVariable), Webhook: get(webhookVariable)},
		Period: get(periodVariable),
	}
	if on := get(onVariable); on != "" {
		o.On = strings.Fields(strings.ReplaceAll(on, ",", " "))
	}
	return o
}

// IsAddress reports whether an entry of the environment, NAME=VALUE, holds an address for alerts.
func IsAddress(entry string) bool {
	name, _, _ := strings.Cut(entry, "=")
	return name == slackVariable || name == webhookVariable
}

// With takes the settings of an okgate.yaml, unless there is an address already:
// then no edit of that file can turn an alert away from it.
func (o Options) With(file *policy.Okgate) Options {
	if len(o.Addresses()) > 0 {
		return o
	}
	o.To = file.Alerts
	o.Approvals = file.Approvals
	if o.On == nil {
		o.On = file.AlertOn
	}
	if o.On == nil {
		o.On = okgateCodes
	}
	return o
}

var (
	okgateCodes = []string{"LOOP_DETECTED", "CAP_EXCEEDED", "KILLED", "APPROVAL_REQUIRED"}
	codes       = slices.Concat(okgateCodes, []string{
		"TOOL_DENIED", "APPROVAL_DENIED", "KEY_REVOKED", "UNKNOWN_TOOL", "UPSTREAM_ERROR", "INTERNAL_ERROR",
	})
)

// Addresses are all that alerts may go to.
func (o *Options) Addresses() []string {
	all := []string{o.To.Slack, o.To.Webhook, o.Approvals.Slack, o.Approvals.Webhook}
	return slices.DeleteFunc(all, func(address string) bool { return address == "" })
}

// Check fails on options under which alerts would be lost.
func (o *Options) Check() error {
	addresses := o.Addresses()
	if len(addresses) == 0 {
		return nil
	}
	for _, address := range addresses {
		if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
			return event.Problem{
				Cause: "an address for alerts is not an HTTP address",
				Fix:   "write it as https://HOST/PATH, in " + slackVariable + ", " + webhookVariable + " or the okgate.yaml",
			}
		}
	}
	for _, code := range o.On {
		if !slices.Contains(codes, code) {
			return event.Problem{
				Cause: fmt.Sprintf("there is no alert on %q", code), Fix: "use some of " + strings.Join(codes, ", "),
			}
		}
	}
	if period := o.period(); period < time.Second || period > time.Hour {
		return event.Problem{Cause: periodVariable + " is not a time from 1s to 1h", Fix: "write it as 90s or 10m"}
	}
	return nil
}

func (o *Options) period() time.Duration {
	if o.Period == "" {
		return 5 * time.Minute
	}
	period, _ := time.ParseDuration(o.Period) // Check refuses the zero
	return period
}

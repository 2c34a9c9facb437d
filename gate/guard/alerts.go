package guard

import (
	"cmp"

	"github.com/agentgate/agentgate/gate/guard/alert"
	"github.com/agentgate/agentgate/policy/redact"
)

const maxAlertBytes = 1500

func (g *Guard) openAlerts() (err error) {
	// An agent inherits the variables, and whoever knows an address can post to it.
	g.options.Known = g.options.Known.With(g.options.Alerts.Addresses()...)
	g.alerts, err = alert.NewSender(g.options.Alerts, g.StateDir())
	return err
}

// AwaitAlerts is [alert.Sender.Wait].
func (g *Guard) AwaitAlerts() { g.alerts.Wait() }

// LastAlertFailure is [alert.LastFailure].
func (g *Guard) LastAlertFailure() string { return alert.LastFailure(g.StateDir()) }

// alert reports a call that was refused, or that waits. It shows no more of the
// arguments than the ledger does.
func (g *Guard) alert(c *Call, r *Request) {
	why := c.Refusal
	if why == nil || g.alerts == nil {
		return
	}
	a := alert.Alert{
		Code: string(why.Code), Agent: redact.Name(cmp.Or(r.Actor, g.options.Agent, "an agent")),
		Session: redact.Name(cmp.Or(r.Session, g.options.Session)),
		Server:  redact.Name(r.Server), Tool: redact.Name(r.name()), Rule: redact.Name(why.Details.Rule),
		Cause: redact.Start(g.options.Known.Hide(why.Cause), maxAlertBytes),
	}
	if c.Approval != nil && why.Code == CodeApprovalRequired {
		a.Approval = &alert.Approval{
			ID: c.Approval.ID, Command: redact.String(why.Details.Command), Expires: c.Approval.Expires,
			Arguments: redact.JSON(g.stored(r.Event).Args.JSON).Clip(maxAlertBytes),
		}
	}
	g.alerts.Send(a)
}

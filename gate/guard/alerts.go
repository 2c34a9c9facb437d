package guard

import (
	"github.com/agentgate/agentgate/gate/guard/alert"
	"github.com/agentgate/agentgate/policy/redact"
)

const maxAlertBytes = 1500

// alert reports a call that was refused, or that waits. It shows no more of the
// arguments than the ledger does.
func (g *Guard) alert(c *Call, r *Request) {
	why := c.Refusal
	if why == nil || g.options.Alerts == nil {
		return
	}
	a := alert.Alert{
		Code: string(why.Code), Agent: redact.Name(r.Actor), Session: redact.Name(r.Session),
		Server: redact.Name(r.Server), Tool: redact.Name(r.name()), Rule: redact.Name(why.Details.Rule),
		Cause: redact.Start(g.options.Known.Hide(why.Cause), maxAlertBytes),
	}
	if c.Approval != nil && why.Code == CodeApprovalRequired {
		a.Approval = &alert.Approval{
			ID: c.Approval.ID, Command: redact.String(why.Details.Command), Expires: c.Approval.Expires,
			Arguments: redact.JSON(g.stored(r.Event).Args.JSON).Clip(maxAlertBytes),
		}
	}
	g.options.Alerts.Send(a)
}

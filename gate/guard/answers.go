package guard

import (
	"context"
	"time"

	"github.com/agentgate/agentgate/policy/event"
)

const approvalPoll = 200 * time.Millisecond

// AwaitDecision reports whether a request for approval was decided before ctx
// ended. It takes the kill switch for a decision too.
func (g *Guard) AwaitDecision(ctx context.Context, id string) bool {
	for tick := time.Tick(approvalPoll); ; {
		select {
		case <-ctx.Done():
			return false
		case <-tick:
			if !g.Approvals().IsPending(id) || g.options.Kill.Reason() != "" {
				return true
			}
		}
	}
}

// StandIn is the output of a faked call whose tool promises no other, as JSON.
func StandIn(tool, callID string) string {
	var output event.Object
	output.Raw("ok", "true")
	output.Text("id", "dry_"+callID)
	output.Raw("dry_run", "true")
	output.Text("message", "dry run: "+tool+" was recorded, not run")
	return output.String()
}

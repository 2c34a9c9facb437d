package dashboard

import (
	"cmp"
	"strings"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

func showKillSwitch(v *visit) error {
	return draw(v, "kill.html", v.frame("agents", redact.Const("Stop and resume")), redact.String(v.project.Root))
}

func stopAgents(v *visit) error {
	reason := strings.Join(strings.Fields(v.request.PostForm.Get("reason")), " ")
	if err := guard.Kill(v.project.Root, cmp.Or(redact.Stored(reason), "stopped from the dashboard")); err != nil {
		return err
	}
	return v.redirect("/agents")
}

func resumeAgents(v *visit) error {
	if _, err := v.project.Kill.Reset(); err != nil {
		return err
	}
	if reason := v.project.Kill.Reason(); reason != "" {
		return event.Problem{
			Cause: "the kill switch is still on: " + reason,
			Fix:   "unset it where the agents and the dashboard are started, and restart them",
		}
	}
	return v.redirect("/agents")
}

package command

import (
	"os"
	"time"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

// asCall is the command as an agent would have asked for it.
func asCall(argv []string) event.Event {
	cwd, _ := os.Getwd() // without it, relative paths are not known to be inside the project
	return event.Event{Tool: "Bash", Args: event.Fields("command", commandLine(argv)), Cwd: cwd}
}

// Grade lists what is risky in a command, gravest first, whatever the rules say.
func Grade(argv []string) []history.Hazard { return history.Grade(new(asCall(argv)), nil) }

// Admit returns why the command must not start, or nil. It records the command as a call
// only if something objects to it: a run must not pass a check by its own command line.
func Admit(settings guard.Options, rulesFile string, argv []string, options Options) (*guard.Refusal, error) {
	settings.Mode = guard.Enforce
	settings.Session = options.Session
	settings.Kill = settings.Kill.With(guard.NewKillSwitch(project.Root(".")))
	g, err := guard.OpenInProject(settings, "", rulesFile)
	if err != nil {
		return nil, err
	}
	request := guard.Request{Event: asCall(argv), Asking: guard.Queue}
	trial := request.Event
	trial.Actor = settings.Agent
	trial.Time = time.Now()
	verdict := g.Rules().Explain(&trial, policy.Options{Permissions: settings.Permissions}).Verdict
	if verdict == policy.Pass && settings.Kill.Reason() == "" {
		return nil, nil
	}
	if !options.IsNamed { // so that the next attempt, in a session of its own, gets the approval
		request.Lease = g.Approvals().NewLease(options.Session, "gate record "+request.Cwd)
		defer request.Lease.Release()
	}
	c, err := g.Before(request)
	return c.Refusal, err
}

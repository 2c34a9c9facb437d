package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/gate/mcp/internal/fetch"
	"github.com/agentgate/agentgate/gate/mcp/internal/workspace"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// tools do an agent's work under the guard.
type tools struct {
	scope
	guard   *guard.Guard
	lease   *guard.Lease // nil in a session that the user has named
	shell   workspace.Shell
	fetcher *fetch.Fetcher
	// announced is the last call that an agent's hook had recorded too.
	announced atomic.Pointer[event.Sighting]
}

// run is the session that the calls are listed under: that of the agent's hook, if it sees them.
func (t *tools) run() string {
	if first := t.announced.Load(); first != nil {
		return first.Session
	}
	return t.config.Session
}

// openTools completes the configuration with its session, agent and secrets.
func openTools(c *Config, files *workspace.Workspace) (*tools, error) {
	if top := files.Dir(); top == filepath.Dir(top) || isHome(top) {
		return nil, event.Problem{Place: event.Place{File: top}, Cause: "this folder is too wide for a project",
			Fix: "name the project with --project"}
	}
	if c.Browser != "" {
		if _, err := exec.LookPath(c.Browser); err != nil {
			return nil, event.Problem{Cause: err.Error(), Fix: "give --browser an installed Chromium or Chrome"}
		}
	}
	isNamed := c.Session != ""
	c.Session = cmp.Or(c.Session, guard.NewID())
	c.Agent = cmp.Or(c.Agent, "agent")
	c.Mode = guard.Enforce
	env := c.withholdSecrets(os.Environ())

	t := &tools{scope: scope{config: c, files: files}}
	t.shell = workspace.Shell{Env: env, Timeout: cmp.Or(c.ShellTimeout, 30*time.Second)}
	t.fetcher = &fetch.Fetcher{Allowed: c.AllowedAddresses, Browser: c.Browser, Env: env, MayFetch: t.mayFetch}
	var err error
	if t.guard, err = guard.OpenInProject(c.Options, "", c.RulesFile); err != nil {
		return nil, err
	}
	if !isNamed {
		t.lease = t.guard.Approvals().NewLease(c.Session, "gate serve "+t.files.Dir())
	}
	return t, nil
}

func isHome(dir string) bool {
	home, _ := os.UserHomeDir() // without one, no folder is
	home, _ = filepath.EvalSymlinks(home)
	return dir == home
}

func (t *tools) close() {
	if t.lease != nil {
		t.lease.Release()
	}
}

// withholdSecrets returns the variables that a command may see, and tells the guard the secret ones.
func (c *Config) withholdSecrets(environment []string) []string {
	return slices.DeleteFunc(environment, func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		c.Known.AddNamed(name, value)
		named := event.Fields(name, value).JSON
		isSecret := c.Known.Hide(value) != value || redact.SecretsInJSON(named) != named
		return isSecret && !slices.Contains(c.PassEnv, name)
	})
}

// A job is a call that is ready to be judged.
type job struct {
	// args are what the rules see, with the path or URL that will really be used.
	args event.Args
	// obstacle is why the call cannot run whatever the rules say, if there is a reason.
	obstacle error
	// run may return an output with its error.
	run func(context.Context) (string, error)
}

// addGuarded registers a tool that runs only once the guard has judged and recorded its call.
func addGuarded[In any](server *mcp.Server, t *tools, tool *mcp.Tool, prepare func(In) job) {
	addTool(server, tool, func(ctx context.Context, r *mcp.CallToolRequest, in In) *mcp.CallToolResult {
		return t.call(ctx, r.Params, func() job { return prepare(in) })
	})
}

func (t *tools) call(ctx context.Context, sent *mcp.CallToolParamsRaw, prepare func() job) *mcp.CallToolResult {
	request := guard.Request{Asking: guard.Queue, CanFake: true, Lease: t.lease, Notes: notes}
	if t.config.ApprovalWait > 0 {
		request.Asking = guard.Hold
	}
	request.Event = t.eventOf(sent.Name, event.Args{})
	if first := t.announcement(sent); first != nil {
		request.ChangeFacts().SameAs = first
		t.announced.Store(first)
	}
	j := prepare()
	c := t.judge(request, j)
	if c.Answer == guard.Wait {
		t.config.Warn("%s waits for approval: %s", sent.Name, c.Refusal.Details.Command)
		waiting, stop := context.WithTimeout(ctx, t.config.ApprovalWait)
		t.guard.AwaitDecision(waiting, c.Approval.ID)
		stop()
		j = prepare() // a link may have changed meanwhile
		j.obstacle = cmp.Or(j.obstacle, ctx.Err())
		request.Asking = guard.Queue
		c = t.judge(request, j)
	}
	if c.Answer == guard.Run {
		return t.carryOut(ctx, c, j)
	}
	if err := t.guard.ConcludeAnnouncement(c, request.SameAs()); err != nil {
		t.config.Warn("a result was not recorded: %v", err)
	}
	if c.Answer == guard.Fake {
		return textResult(guard.StandIn(sent.Name, c.ID))
	}
	return errorResult(redact.SecretsInJSON(argsOf(c.Refusal).JSON))
}

// announcement finds the line that the agent's own hook has written for a call, so that it counts once.
func (t *tools) announcement(sent *mcp.CallToolParamsRaw) *event.Sighting {
	e := t.eventOf(sent.Name, event.ParseArgs(cmp.Or(string(sent.Arguments), "{}")))
	e.Server = serverName
	agentsID, _ := sent.Meta["claudecode/toolUseId"].(string)
	return t.guard.Announcement(e, agentsID)
}

func (t *tools) judge(request guard.Request, j job) *guard.Call {
	request.Args = j.args
	if j.obstacle != nil {
		request.Obstacle = refusalOf(j.obstacle)
	}
	c, err := t.guard.Before(request)
	if err != nil {
		t.config.Warn("%s was refused: %v", request.Tool, err)
	}
	return c
}

func notes(c *guard.Call) []ledger.Note {
	all := []ledger.Note{{Name: "mode", Text: string(guard.Enforce)}}
	if c.Approval != nil {
		all = append(all, ledger.Note{Name: "approval", Text: c.Approval.ID})
	}
	if c.Refusal != nil {
		all = append(all, ledger.Note{Name: "refusal", Text: string(c.Refusal.Code)})
		all = append(all, ledger.Note{Name: "cause", Text: redact.Start(c.Refusal.Cause, 1000).String()})
	}
	return all
}

func refusalOf(obstacle error) *guard.Refusal {
	cause := redact.Start(obstacle.Error(), 1000).String()
	r := &guard.Refusal{Code: "INVALID_ARGUMENT", Cause: cause, Fix: "correct the call"}
	switch {
	case errors.Is(obstacle, workspace.ErrOutside), errors.Is(obstacle, workspace.ErrRecord):
		r.Code = "PATH_DENIED"
		r.Fix = "work on the project's own files, or ask the user for what you need"
	case errors.Is(obstacle, workspace.ErrRules), errors.Is(obstacle, errEditTells):
		r.Code = "PATH_DENIED"
		r.Fix = "ask the user to make the change"
	case errors.Is(obstacle, fetch.ErrPrivate):
		r.Code = "PRIVATE_ADDRESS"
		r.Fix = "do without it, or ask the user to allow the address"
	}
	return r
}

func (t *tools) carryOut(ctx context.Context, c *guard.Call, j job) *mcp.CallToolResult {
	output, err := j.run(ctx)
	result := guard.Result{Outcome: event.Ran, Text: output}
	if err != nil {
		result.Outcome = event.Failed
		result.Text = strings.TrimSpace(fmt.Sprintf("error: %v\n%s", err, output))
	}
	if err := t.guard.After(c, result); err != nil {
		t.config.Warn("a result was not recorded: %v", err)
		t.guard.NoteLost(t.config.Session, err)
	}
	answer := textResult(t.config.Known.Hide(result.Text))
	answer.IsError = err != nil
	return answer
}

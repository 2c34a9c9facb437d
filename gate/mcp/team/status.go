// Package team is what those who run a proxy for several agents ask of it.
//
// [CreateKey] lets an agent in, [Status] says where each stands, and [Tools] what
// becomes of each tool. All go by the project's files, and need no running proxy.
package team

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/guard/keys"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/mcp/proxy"
	"github.com/agentgate/agentgate/gate/terminal"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

type report struct {
	Schema string `json:"schema"`
	// Killed is the kill switch's reason, if it is on.
	Killed  redact.Text `json:"killed,omitzero"`
	Pending int         `json:"pending_approvals"`
	// AlertFailure says why the latest alert was lost, if it was.
	AlertFailure redact.Text `json:"alert_failure,omitzero"`
	Agents       []*agent    `json:"agents"`
}

// An agent is one that has a key or has called a proxy, with its latest run.
type agent struct {
	Name   redact.Text        `json:"name"`
	HasKey bool               `json:"has_key"`
	Run    redact.Text        `json:"run,omitzero"`
	Last   time.Time          `json:"last_call,omitzero"`
	Calls  int                `json:"calls"`
	Denied int                `json:"denied"`
	Faked  int                `json:"faked"`
	Caps   []policy.Allowance `json:"caps"`

	actor, session string
}

// Status reports on the ledger of a proxy with these settings: on each agent's latest
// run, or else on their Session. It needs no server.
func Status(c proxy.Config) (*document.Document, error) {
	c, err := proxy.SettleRules(c)
	if err != nil {
		return nil, err
	}
	g, err := guard.Open(c.Options)
	if err != nil {
		return nil, err
	}
	r := &report{Schema: "agentgate.mcp-status/v1", Killed: redact.String(c.Kill.Reason())}
	r.AlertFailure = redact.String(g.LastAlertFailure())
	approvals, err := g.Approvals().List()
	if err != nil {
		return nil, err
	}
	for _, a := range approvals {
		if a.Status == guard.Pending {
			r.Pending++
		}
	}
	if r.Agents, err = agentsOf(g, c.Keys(), c.Session); err != nil {
		return nil, err
	}
	return r.document(), nil
}

func agentsOf(g *guard.Guard, store keys.Store, session string) ([]*agent, error) {
	agents := latestRuns(g.Dir(), session)
	if session != "" && len(agents) == 0 {
		return nil, event.Problem{Cause: "no call of that run went through a proxy", Fix: `"gate show" lists the runs`}
	}
	issued, err := store.List()
	if err != nil {
		return nil, err
	}
	for _, key := range issued {
		if agents[key.Agent] == nil && session == "" {
			agents[key.Agent] = &agent{Name: redact.Name(key.Agent), actor: key.Agent, session: guard.NewID()}
		}
		if a := agents[key.Agent]; a != nil {
			a.HasKey = true
		}
	}
	sorted := slices.SortedFunc(maps.Values(agents), func(a, b *agent) int { return cmp.Compare(a.actor, b.actor) })
	for _, a := range sorted {
		if a.Caps, err = g.Allowances(a.session, a.actor); err != nil {
			return nil, err
		}
	}
	return sorted, nil
}

// latestRuns leaves damage to the guard, which finds it when it counts.
func latestRuns(dir, only string) map[string]*agent {
	type runKey struct{ actor, session string }
	runs := map[runKey]*agent{}
	options := trace.Options{Wants: func(kind event.Kind) bool { return kind == event.ToolCall }}
	trace.Read([]string{dir}, options, func(events []event.Event) {
		for i := range events {
			e := &events[i]
			if e.Kind != event.ToolCall || e.Server == "" || only != "" && e.Session != only {
				continue
			}
			key := runKey{actor: e.Actor, session: e.Session}
			if runs[key] == nil {
				runs[key] = &agent{Name: redact.Name(e.Actor), Run: redact.Name(e.Session), actor: e.Actor, session: e.Session}
			}
			runs[key].count(e)
		}
	})
	latest := map[string]*agent{}
	for key, run := range runs {
		if other := latest[key.actor]; other == nil || run.Last.After(other.Last) {
			latest[key.actor] = run
		}
	}
	return latest
}

func (a *agent) count(call *event.Event) {
	a.Calls++
	if call.Outcome == event.Denied {
		a.Denied++
	}
	if call.Outcome == event.Faked {
		a.Faked++
	}
	if call.Time.After(a.Last) {
		a.Last = call.Time
	}
}

func (r *report) document() *document.Document {
	d := document.New(redact.Const("MCP proxy"), r)
	kill := document.Textf("The kill switch is off.")
	if !r.Killed.IsZero() {
		kill = document.Textf("The kill switch is on: %s", r.Killed).In(terminal.Red)
	}
	waiting := document.Textf("Waiting for approval: %s.", words.Count(r.Pending, "call"))
	lines := []document.Cell{kill, waiting}
	if !r.AlertFailure.IsZero() {
		lines = append(lines, document.Text(r.AlertFailure).In(terminal.Red))
	}
	d.Add(document.Section{Lines: lines})
	for _, a := range r.Agents {
		title := "Agent " + a.Name.String()
		if a.HasKey {
			title += ", with a key"
		}
		run := document.Textf("Run %s: %s, %d denied, %d faked; the last at %s.",
			a.Run, words.Count(a.Calls, "call"), a.Denied, a.Faked, words.Time(a.Last))
		if a.Calls == 0 {
			run = document.Textf("It has made no call.")
		}
		d.Add(document.Section{Title: redact.String(title), Lines: []document.Cell{run}})
		d.Add(document.Table("", a.Caps, document.AllRows, capRow,
			document.Left("Cap"), document.Right("Used"), document.Right("Of"), document.Left("Counts")))
	}
	return d
}

func capRow(a policy.Allowance) []document.Cell {
	used := document.Text(a.Used)
	if a.Share >= 1 {
		used = used.In(terminal.Red)
	}
	return []document.Cell{document.Text(a.Rule), used, document.Text(a.Max), document.Text(a.Of)}
}

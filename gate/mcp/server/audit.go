package server

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

type status struct {
	Session     redact.Text   `json:"session_id"`
	Actor       redact.Text   `json:"actor"`
	Policies    int           `json:"policies_loaded"`
	PolicyNames []redact.Text `json:"policy_names"`
	// Entries are the calls that an audit query would go through.
	Entries int         `json:"audit_entries"`
	Ledger  redact.Text `json:"audit_dir"`
	Tools   bool        `json:"tools"`
	Killed  redact.Text `json:"killed,omitzero"`
}

func (q *queries) status(ctx context.Context, _ struct{}) (reply[status], error) {
	entries, damage, err := q.entriesOf(ctx, "")
	if err != nil {
		return reply[status]{}, err
	}
	var names []redact.Text
	for _, source := range q.config.Rules.Sources {
		names = append(names, redact.Name(source.Name))
	}
	withRows := func(rows int) (status, int) {
		shown, omitted := words.First(names, rows)
		return status{
			Session: redact.Name(q.config.Session), Actor: redact.Name(q.config.Agent),
			Policies: len(names), PolicyNames: shown, Entries: len(entries), Ledger: redact.String(q.config.ledgerDir()),
			Tools: q.config.Tools, Killed: redact.Name(q.config.Kill.Reason()),
		}, omitted
	}
	return reply[status]{withRows: withRows, damage: damage}, nil
}

type auditInput struct {
	Action string `json:"action,omitzero" jsonschema:"only calls of this tool"`
	Result string `json:"result,omitzero" jsonschema:"allowed, denied, error or faked"`
	Actor  string `json:"actor,omitzero" jsonschema:"only calls of this agent"`
	Run    string `json:"run,omitzero" jsonschema:"by default this server's own, or the latest if it offers no tools"`
	Limit  int    `json:"limit,omitzero" jsonschema:"at most 100, which is the default"`
}

type auditEntry struct {
	Action  redact.Text    `json:"action"`
	Actor   redact.Text    `json:"actor"`
	Target  redact.Text    `json:"target"`
	Result  string         `json:"result"`
	Time    time.Time      `json:"timestamp,omitzero"`
	Verdict policy.Verdict `json:"verdict"`
	Rule    redact.Text    `json:"rule,omitzero"`
}

// results are AgentGuard's words for the outcomes. Any other is allowed.
var results = map[event.Outcome]string{event.Denied: "denied", event.Failed: "error", event.Faked: "faked"}

func (q *queries) audit(ctx context.Context, in auditInput) (reply[[]auditEntry], error) {
	if !slices.Contains([]string{"", "allowed", "denied", "error", "faked"}, in.Result) {
		return reply[[]auditEntry]{}, errors.New("the result must be allowed, denied, error or faked")
	}
	entries, damage, err := q.entriesOf(ctx, in.Run)
	differs := func(wanted, value string) bool { return wanted != "" && wanted != value }
	entries = slices.DeleteFunc(entries, func(e auditEntry) bool {
		return differs(in.Action, e.Action.String()) || differs(in.Actor, e.Actor.String()) || differs(in.Result, e.Result)
	})
	withRows := func(rows int) ([]auditEntry, int) {
		omitted := max(0, len(entries)-rows)
		return entries[omitted:], omitted
	}
	return reply[[]auditEntry]{withRows: withRows, rows: in.Limit, isQuoted: true, damage: damage}, err
}

// runToAudit returns the named run, or else the usual one. That is nil if it has not begun.
func (q *queries) runToAudit(ctx context.Context, name string) (*history.Run, *gate.Stage, error) {
	if name != "" {
		run, err := q.loadRun(ctx, name)
		return run, nil, err
	}
	runs := q.runs
	session := q.config.Session
	if q.tools != nil {
		runs = q.ledger
		session = q.tools.run()
	}
	name = history.Latest
	if session != "" {
		name = history.RunID(event.SessionKey(session))
	}
	index := runs.current(ctx)
	indexed := index.Find(name)
	if indexed == nil {
		return nil, index.Damage, nil
	}
	run, err := index.Load(ctx, indexed)
	return run, nil, err
}

func (q *queries) entriesOf(ctx context.Context, name string) ([]auditEntry, *gate.Stage, error) {
	run, damage, err := q.runToAudit(ctx, name)
	if run == nil {
		return nil, damage, err
	}
	var entries []auditEntry
	for _, step := range run.Steps() {
		if !step.Kind.IsZero() || step.Ruling == nil {
			continue
		}
		entry := auditEntry{
			Action: step.Tool, Actor: step.Agent, Target: step.Summary, Time: step.Time,
			Result: cmp.Or(results[step.Outcome], "allowed"), Verdict: step.Verdict,
		}
		if len(step.Reasons) > 0 {
			entry.Rule = step.Reasons[0].Rule
		}
		entries = append(entries, entry)
	}
	return entries, run.Damage(), nil
}

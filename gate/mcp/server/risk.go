package server

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

type riskInput struct {
	Command string `json:"command"`
}

type riskSummary struct {
	// Verdict is that on the command as the first call of a session.
	Verdict  policy.Verdict         `json:"verdict"`
	Max      event.Severity         `json:"max"`
	Counts   map[event.Severity]int `json:"counts"`
	Findings []history.Hazard       `json:"findings"`
	// Unclear says why the command may do more than was found.
	Unclear redact.Text `json:"unclear,omitzero"`
}

func (q *queries) queryRisk(_ context.Context, in riskInput) (reply[riskSummary], error) {
	if strings.TrimSpace(in.Command) == "" {
		return reply[riskSummary]{}, errors.New("the command is empty")
	}
	e := event.Event{Tool: "Bash", Args: event.Fields("command", in.Command), Cwd: q.files.Dir(), Time: time.Now()}
	if q.config.Tools {
		e.Tool = shellExecute
		e.Actor = q.config.Agent
	}
	ruling := q.config.Rules.Explain(&e, policy.Options{Permissions: q.config.Permissions}).Ruling
	findings := history.Grade(&e, slices.Concat(ruling.Reasons, ruling.Also, ruling.Notices))
	summary := riskSummary{
		Verdict: ruling.Verdict, Max: safe, Counts: map[event.Severity]int{},
		Unclear: redact.Name(policy.ActionsOf(&e).Unclear),
	}
	for _, f := range findings {
		summary.Max = findings[0].Level
		summary.Counts[f.Level]++
	}
	withRows := func(rows int) (answer riskSummary, omitted int) {
		answer = summary
		answer.Findings, omitted = words.First(findings, rows)
		return answer, omitted
	}
	return reply[riskSummary]{withRows: withRows}, nil
}

package server

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// runHead is what a listing and a receipt both say of a run.
type runHead struct {
	Session      redact.Text   `json:"sessionId"`
	Source       redact.Text   `json:"source"`
	Status       string        `json:"status"`
	Started      time.Time     `json:"startedAt,omitzero"`
	Ended        time.Time     `json:"endedAt,omitzero"`
	Milliseconds int64         `json:"durationMs"`
	Counts       policy.Counts `json:"counts"`
}

func headOf(r *history.Receipt) runHead {
	head := runHead{
		Session: r.Run, Status: "success", Counts: r.Counts,
		Started: r.Start, Ended: r.End, Milliseconds: r.End.Sub(r.Start).Milliseconds(),
	}
	if len(r.Agents) > 0 {
		head.Source = r.Agents[0]
	}
	switch {
	case r.Failed > 0:
		head.Status = "failed"
	case r.LacksEnd:
		head.Status = "interrupted"
	}
	return head
}

// safe is the level of what has no risk.
const safe event.Severity = "safe"

func maxRisk(r *history.Receipt) event.Severity {
	level := safe
	for _, risk := range r.Risks {
		if risk.Severity.Rank() > level.Rank() {
			level = risk.Severity
		}
	}
	return level
}

type listRunsInput struct {
	Limit int `json:"limit,omitzero" jsonschema:"20 by default, and at most 100"`
}

type listedRun struct {
	runHead
	Files    int            `json:"fileCount"`
	Commands int            `json:"commandCount"`
	MaxRisk  event.Severity `json:"maxRisk"`
	Goal     redact.Text    `json:"firstPrompt"`
}

func (q *queries) listRuns(ctx context.Context, in listRunsInput) (reply[[]listedRun], error) {
	index := q.runs.current(ctx)
	newest, _ := words.First(index.Runs, min(cmp.Or(max(in.Limit, 0), 20), maxRows))
	var runs []listedRun
	for _, r := range index.Receipts(ctx, newest) {
		runs = append(runs, listedRun{
			runHead: headOf(r), MaxRisk: maxRisk(r), Goal: r.Goal,
			Files: len(r.Files.List) + r.Files.More, Commands: len(r.Commands.List) + r.Commands.More,
		})
	}
	withRows := func(rows int) ([]listedRun, int) {
		shown, _ := words.First(runs, rows)
		return shown, len(index.Runs) - len(shown)
	}
	return reply[[]listedRun]{withRows: withRows, isQuoted: true, damage: index.Damage}, nil
}

type receiptInput struct {
	Run string `json:"run" jsonschema:"a sessionId, the start of one, or latest"`
}

type receipt struct {
	runHead
	Goal      redact.Text     `json:"goal"`
	MaxRisk   event.Severity  `json:"riskMax"`
	Files     []redact.Text   `json:"filesChanged"`
	Commands  []redact.Text   `json:"commandsRun"`
	Failures  []redact.Text   `json:"failedSteps"`
	Risks     []*history.Risk `json:"riskyActions"`
	Checklist []redact.Text   `json:"reviewChecklist"`
	Advice    redact.Text     `json:"nextRecommendedAction"`
	Blocked   int             `json:"guardBlocked"`
	Warned    int             `json:"guardWarned"`
}

// loadRun never takes the name for a file's, since a model gives it.
func (q *queries) loadRun(ctx context.Context, name string) (*history.Run, error) {
	index := q.runs.current(ctx)
	run := index.Find(name)
	switch {
	case run != nil && name != "":
		return index.Load(ctx, run)
	case index.Damage != nil:
		return nil, fmt.Errorf("no run %q was found, and the record is not sound: %s", name, index.Damage.Summary)
	}
	return nil, fmt.Errorf("no run, or more than one, goes by %q; list_runs has their names", name)
}

func (q *queries) getReceipt(ctx context.Context, in receiptInput) (reply[receipt], error) {
	run, err := q.loadRun(ctx, in.Run)
	if err != nil {
		return reply[receipt]{}, err
	}
	r := run.Receipt()
	withRows := func(rows int) (receipt, int) {
		omitted := 0
		textsOf := func(items history.Items) (texts []redact.Text) {
			shown, more := words.First(items.List, rows)
			omitted += more + items.More
			for _, item := range shown {
				texts = append(texts, item.Text)
			}
			return texts
		}
		risks, moreRisks := words.First(r.Risks, rows)
		checklist, moreChecks := words.First(r.Checklist, rows)
		answer := receipt{
			runHead: headOf(r), Goal: r.Goal, MaxRisk: maxRisk(r),
			Files: textsOf(r.Files), Commands: textsOf(r.Commands), Failures: textsOf(r.Failures),
			Risks: risks, Checklist: checklist, Advice: r.Recommendation.Text,
			Blocked: r.Blocked, Warned: r.Counts.Notices,
		}
		return answer, omitted + moreRisks + moreChecks
	}
	return reply[receipt]{withRows: withRows, isQuoted: true, damage: run.Damage()}, nil
}

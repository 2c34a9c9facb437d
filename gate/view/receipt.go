package view

import (
	"cmp"
	"slices"
	"time"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/gate/internal/phrase"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/terminal"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// maxRows is the length of a table that the reader has not asked for by name.
const maxRows = 40

// Extras are what a receipt shows besides its usual sections.
type Extras struct {
	Timeline, Writes bool
}

type receiptData struct {
	Schema string `json:"schema"`
	*history.Receipt
	Timeline []*history.Step `json:"timeline,omitzero"`
	Writes   []history.Write `json:"writes,omitzero"`
	// WriteTotals come with Writes, and for any run with faked calls.
	WriteTotals *history.WriteTotals `json:"write_totals,omitzero"`
}

// Receipt is the receipt of a run. If the run was filtered, it also shows the
// steps that were chosen: as writes if those are asked for, or else as a timeline.
func Receipt(run *history.Run, extras Extras) *document.Document {
	data := &receiptData{Schema: "agentgate.receipt/v1", Receipt: run.Receipt()}
	d := document.New(redact.Concat(redact.Const("Run "), run.Name), data)
	d.Add(ReceiptSections(data.Receipt, document.AllRows)...)
	if extras.Timeline || run.Filtered && !extras.Writes {
		data.Timeline = run.Steps()
		d.Add(Timeline(data.Timeline))
	}
	if extras.Writes {
		data.Writes = run.Writes()
		data.WriteTotals = history.TotalsOf(data.Writes)
		d.Add(writeSections(data.Writes)...)
	} else if data.Faked > 0 {
		data.WriteTotals = history.TotalsOf(run.Writes())
	}
	if data.WriteTotals != nil {
		d.Add(totalsSection(data.WriteTotals))
	}
	return d
}

func paragraph(title string, line document.Cell) document.Section {
	return document.Section{Title: redact.String(title), Lines: []document.Cell{line}}
}

func overview(r *history.Receipt) document.Section {
	var lines []document.Cell
	if facts := whenAndWho(r); !facts.IsZero() {
		lines = append(lines, document.Text(facts))
	}
	lines = append(lines, document.Textf("%s.", phrase.Tally(r.Counts)))
	lines = append(lines, doubt(r.FailedStage)...)
	if r.Failed+r.Blocked+r.Faked > 0 {
		lines = append(lines, document.Textf("Failed: %s. Blocked: %s. Faked: %s.",
			words.Number(r.Failed), words.Number(r.Blocked), words.Number(r.Faked)))
	}
	if r.Filtered {
		lines = append(lines, document.Textf("This covers only the steps asked for, not the whole run.").In(terminal.Yellow))
	}
	return document.Section{Lines: lines}
}

// doubt is the warning that stands beside counts, if a stage has failed.
func doubt(failedStage redact.Text) []document.Cell {
	if failedStage.IsZero() {
		return nil
	}
	return []document.Cell{document.Text(phrase.Doubt(failedStage.String())).In(terminal.Red)}
}

func nameOf(damage *gate.Stage) redact.Text {
	if damage == nil {
		return redact.Text{}
	}
	return redact.String(damage.Name)
}

func whenAndWho(r *history.Receipt) redact.Text {
	const maxAgents = 5
	var facts []redact.Text
	if !r.Start.IsZero() {
		facts = append(facts, redact.Sprintf("%s UTC, %s", words.Time(r.Start), r.End.Sub(r.Start).Round(time.Second)))
	}
	if r.Sessions > 1 {
		facts = append(facts, redact.String(words.Count(r.Sessions, "session")))
	}
	isSubagent := func(agent redact.Text) bool { return (&event.Event{Actor: agent.String()}).IsOfSubagent() }
	named := slices.DeleteFunc(slices.Clone(r.Agents), isSubagent)
	switch agents, more := words.First(named, maxAgents); {
	case more > 0:
		facts = append(facts, redact.Sprintf("by %s, …", redact.Join(agents, ", ")))
	case len(agents) > 0:
		facts = append(facts, redact.Sprintf("by %s", redact.Join(agents, ", ")))
	}
	if subagents := len(r.Agents) - len(named); subagents > 0 {
		facts = append(facts, redact.Sprintf("with %s", words.Count(subagents, "subagent")))
	}
	return redact.Join(facts, "; ")
}

var adviceStyles = map[history.Level]terminal.Style{
	history.Hold:    terminal.Red,
	history.Careful: terminal.Yellow,
	history.Routine: terminal.Green,
}

// ReceiptSections are a receipt as every format shows it, with at most so many rows to a table.
func ReceiptSections(r *history.Receipt, rows int) []document.Section {
	advice := r.Recommendation
	recommendation := paragraph("Recommendation", document.Text(advice.Text).In(adviceStyles[advice.Level]))
	return slices.Concat(
		[]document.Section{overview(r)}, DoneSections(r, rows), ReviewSections(r, rows), []document.Section{recommendation})
}

// DoneSections are the part of a receipt that says what was asked and what was done.
func DoneSections(r *history.Receipt, rows int) []document.Section {
	type itemRowFunc = func(*history.Item) []document.Cell
	table := func(title string, items history.Items, row itemRowFunc, columns ...document.Column) document.Section {
		return withOverflow(r, document.Table(title, items.List, rows, row, columns...), items)
	}
	times := document.Right("Times")
	goal := paragraph("Goal", document.Text(cmp.Or(r.Goal, noGoal)))
	if r.Filtered && r.Goal.IsZero() {
		goal = paragraph("Goal", document.Textf("No prompt is among these steps."))
	}
	if len(r.Goals.List) > 0 {
		goal = table("Goals", r.Goals, goalRow, document.Right("Calls"), document.Left("Session"), document.Left("Goal"))
	}
	return []document.Section{
		goal,
		table("Files changed", r.Files, itemRow, times, document.Left("Change"), document.Left("File")),
		table("Perhaps changed, by a command that failed", r.UnsureFiles, plainItemRow, times, document.Left("File")),
		table("Commands", r.Commands, commandRow, times, document.Left("Last outcome"), document.Left("Command")),
		table("Failures", r.Failures, failureRow, failureColumns...),
		table("Did not run", r.Stopped, itemRow, times, document.Left("Outcome"), document.Left("Call")),
	}
}

var noGoal = redact.Const("No prompt was recorded.")

// ReviewSections are the part of a receipt that says what to look at.
func ReviewSections(r *history.Receipt, rows int) []document.Section {
	return []document.Section{
		brief(r, riskTable(r.Risks, rows)),
		brief(r, approvalTable(r.Approvals, rows)),
		brief(r, noticeTable(r.Notices, rows)),
		{Title: redact.Const("Review checklist"), Checks: r.Checklist},
	}
}

// brief makes a table of the receipt short at first, and says where the rest is.
func brief(r *history.Receipt, table document.Section) document.Section {
	table.Brief = maxRows
	if !r.Command.IsZero() {
		table.Rest = redact.Concat(r.Command, redact.Const(" --format json"))
	}
	return table
}

// withOverflow also counts the items for which the receipt itself had no room. Only the timeline has those.
func withOverflow(r *history.Receipt, table document.Section, items history.Items) document.Section {
	table = brief(r, table)
	table.More += items.More
	if items.More > 0 && !r.Command.IsZero() {
		table.Rest = redact.Concat(r.Command, redact.Const(" --timeline"))
	}
	return table
}

func itemRow(i *history.Item) []document.Cell {
	return []document.Cell{document.Number(i.Count), document.Text(i.Note), document.Code(i.Text)}
}

func plainItemRow(i *history.Item) []document.Cell {
	return []document.Cell{document.Number(i.Count), document.Code(i.Text)}
}

func commandRow(i *history.Item) []document.Cell {
	outcome := phrase.Outcome(event.Outcome(i.Note.String()))
	return []document.Cell{document.Number(i.Count), document.Text(outcome), document.Code(i.Text)}
}

func goalRow(i *history.Item) []document.Cell {
	return []document.Cell{document.Number(i.Count), document.Code(i.Note), document.Text(cmp.Or(i.Text, noGoal))}
}

var failureColumns = []document.Column{document.Right("Times"), document.Left("Call"), document.Left("Error")}

func failureRow(i *history.Item) []document.Cell {
	return []document.Cell{document.Number(i.Count), document.Code(i.Text), document.Text(i.Note)}
}

func approvalTable(approvals []*history.Approval, rows int) document.Section {
	row := func(a *history.Approval) []document.Cell {
		return []document.Cell{
			document.Number(a.Count), document.Text(a.Name), document.Text(a.Text), document.Code(a.Example),
		}
	}
	return document.Table("Approvals", approvals, rows, row,
		document.Right("Calls"), document.Left("What"), document.Left("Approval"), document.Left("For example"))
}

func noticeTable(notices []*history.Notice, rows int) document.Section {
	row := func(n *history.Notice) []document.Cell {
		return []document.Cell{
			document.Textf("%s", n.Severity), document.Number(n.Count),
			document.Textf("%s: %s", n.Rule, n.Text.Clip(120)), document.Code(n.Example),
		}
	}
	return document.Table("Notices", notices, rows, row,
		document.Left("Severity"), document.Right("Calls"), document.Left("What"), document.Left("For example"))
}

func riskTable(risks []*history.Risk, rows int) document.Section {
	return document.Table("Risks", risks, rows, riskRow,
		document.Left("Severity"), document.Left("Reversibility"), document.Left("Objection"), document.Left("Outcome"),
		document.Right("Calls"), document.Left("What"), document.Left("For example"))
}

var verdictStyles = map[policy.Verdict]terminal.Style{policy.Approval: terminal.Yellow, policy.Refused: terminal.Red}

func riskRow(risk *history.Risk) []document.Cell {
	objection := document.Textf("–")
	if risk.Verdict != policy.Pass {
		objection = document.Text(risk.Objection).In(verdictStyles[risk.Verdict])
	}
	return []document.Cell{
		document.Textf("%s", risk.Severity),
		document.Text(reversibilityOf(risk)),
		objection,
		document.Text(cmp.Or(phrase.Outcome(risk.Outcome), redact.Const("unknown"))),
		document.Number(risk.Count),
		document.Textf("%s: %s", risk.Name, risk.Title.Clip(120)),
		document.Code(risk.Example),
	}
}

func reversibilityOf(risk *history.Risk) redact.Text {
	switch {
	case risk.Stopped:
		return redact.Const("did not run")
	case risk.Reversibility == event.TwoWay:
		return redact.Const("reversible")
	case risk.Reversibility == event.Recoverable:
		return redact.Const("recoverable")
	case risk.Reversibility.IsFinal():
		return redact.Const("irreversible")
	}
	return redact.Const("not stated")
}

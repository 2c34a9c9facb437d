package view

import (
	"cmp"
	"slices"
	"time"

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
	d.Add(overview(data.Receipt))
	d.Add(ReceiptSections(data.Receipt, maxRows)...)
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
	if r.Failed+r.Blocked+r.Faked > 0 {
		lines = append(lines, document.Textf("Failed: %s. Blocked: %s. Faked: %s.",
			words.Number(r.Failed), words.Number(r.Blocked), words.Number(r.Faked)))
	}
	if r.Filtered {
		lines = append(lines, document.Textf("This covers only the steps asked for, not the whole run.").In(terminal.Yellow))
	}
	return document.Section{Lines: lines}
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
	switch agents, more := words.First(r.Agents, maxAgents); {
	case more > 0:
		facts = append(facts, redact.Sprintf("by %s, …", redact.Join(agents, ", ")))
	case len(agents) > 0:
		facts = append(facts, redact.Sprintf("by %s", redact.Join(agents, ", ")))
	}
	return redact.Join(facts, "; ")
}

var adviceStyles = map[history.Level]terminal.Style{
	history.Hold:    terminal.Red,
	history.Careful: terminal.Yellow,
	history.Routine: terminal.Green,
}

// ReceiptSections are the body of a receipt, with at most so many rows to a table.
func ReceiptSections(r *history.Receipt, rows int) []document.Section {
	advice := r.Recommendation
	recommendation := paragraph("Recommendation", document.Text(advice.Text).In(adviceStyles[advice.Level]))
	return append(slices.Concat(DoneSections(r, rows), ReviewSections(r, rows)), recommendation)
}

// DoneSections are the part of a receipt that says what was asked and what was done.
func DoneSections(r *history.Receipt, rows int) []document.Section {
	failures := failureTable("Failures", r.Failures.List, rows)
	failures.More += r.Failures.More
	return []document.Section{
		paragraph("Goal", document.Text(cmp.Or(r.Goal, redact.Const("No prompt was recorded.")))),
		itemTable("Files changed", r.Files, rows, "Change", "File"),
		itemTable("Commands", r.Commands, rows, "Last outcome", "Command"),
		failures,
	}
}

// ReviewSections are the part of a receipt that says what to look at.
func ReviewSections(r *history.Receipt, rows int) []document.Section {
	return []document.Section{
		riskTable(r.Risks, rows),
		approvalTable(r.Approvals, rows),
		noticeTable(r.Notices, rows),
		{Title: redact.Const("Review checklist"), Checks: r.Checklist},
	}
}

func itemTable(title string, items history.Items, rows int, noteTitle, textTitle string) document.Section {
	row := func(i *history.Item) []document.Cell {
		return []document.Cell{document.Number(i.Count), document.Text(i.Note), document.Code(i.Text)}
	}
	table := document.Table(title, items.List, rows, row,
		document.Right("Times"), document.Left(noteTitle), document.Left(textTitle))
	table.More += items.More
	return table
}

func failureTable(title string, failures []*history.Item, rows int) document.Section {
	row := func(i *history.Item) []document.Cell {
		return []document.Cell{document.Number(i.Count), document.Code(i.Text), document.Text(i.Note)}
	}
	return document.Table(title, failures, rows, row,
		document.Right("Times"), document.Left("Call"), document.Left("Error"))
}

func approvalTable(approvals []*history.Approval, rows int) document.Section {
	row := func(a *history.Approval) []document.Cell {
		return []document.Cell{
			document.Number(a.Count), document.Text(a.Name), document.Text(a.Text), document.Code(a.Example.Clip(160)),
		}
	}
	return document.Table("Approvals", approvals, rows, row,
		document.Right("Calls"), document.Left("What"), document.Left("Approval"), document.Left("For example"))
}

func noticeTable(notices []*history.Notice, rows int) document.Section {
	row := func(n *history.Notice) []document.Cell {
		return []document.Cell{
			document.Textf("%s", n.Severity), document.Number(n.Count),
			document.Textf("%s: %s", n.Rule, n.Text.Clip(120)), document.Code(n.Example.Clip(160)),
		}
	}
	return document.Table("Notices", notices, rows, row,
		document.Left("Severity"), document.Right("Calls"), document.Left("What"), document.Left("For example"))
}

func riskTable(risks []*history.Risk, rows int) document.Section {
	return document.Table("Risks", risks, rows, riskRow,
		document.Left("Severity"), document.Left("Reversibility"), document.Left("Objection"),
		document.Right("Calls"), document.Left("What"), document.Left("For example"))
}

var verdictStyles = map[policy.Verdict]terminal.Style{policy.Approval: terminal.Yellow, policy.Refused: terminal.Red}

func riskRow(risk *history.Risk) []document.Cell {
	objection := document.Textf("–")
	if risk.Verdict != policy.Pass {
		objection = document.Textf("%s", risk.Verdict).In(verdictStyles[risk.Verdict])
	}
	return []document.Cell{
		document.Textf("%s", risk.Severity),
		document.Text(reversibilityOf(risk)),
		objection,
		document.Number(risk.Count),
		document.Textf("%s: %s", risk.Name, risk.Title.Clip(120)),
		document.Code(risk.Example.Clip(160)),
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

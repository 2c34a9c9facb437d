package view

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/gate/internal/phrase"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/terminal"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/redact"
)

const surveyRows = 10

var surveyDoubt = redact.Const("Some files are damaged or not understood, so these counts may lack calls.")

// Survey is the report card of a machine's agents.
func Survey(s *history.Survey) *document.Document {
	d := document.New(redact.Const("Agent report card"), s)
	d.Add(surveyOverview(s), riskTable(s.Receipt.Risks, document.AllRows))
	if s.Tokens > 0 {
		d.Add(outputTable("Where tool output piled up", "Tool", s.ByTool, s.Tokens))
		d.Add(outputTable("Largest outputs", "Call", s.Largest, s.Tokens))
	}
	d.Add(short(document.Table("What kept failing", s.Stuck, document.AllRows, failureRow, failureColumns...)))
	d.Add(short(document.Table("Damaged or not understood, and read as far as possible", s.Damaged, document.AllRows,
		damageRow, document.Left("File"), document.Left("Problem"))))
	d.Add(document.Table("Passed over", s.PassedOver, document.AllRows, passedOverRow,
		document.Right("Files"), document.Left("As"), document.Left("First")))
	return d
}

func short(table document.Section) document.Section {
	table.Brief = surveyRows
	return table
}

func surveyOverview(s *history.Survey) document.Section {
	var files []string
	for _, format := range slices.Sorted(maps.Keys(s.Formats)) {
		files = append(files, format+" "+words.Number(s.Formats[format]))
	}
	r := s.Receipt
	overview := document.Section{Lines: []document.Cell{
		document.Textf("%s on %s. Files: %s.",
			words.Count(r.Sessions, "session"), words.Count(s.ActiveDays, "day"), strings.Join(files, ", ")),
		document.Textf("%s.", phrase.Tally(r.Counts)),
	}}
	if len(s.Damaged) > 0 {
		overview.Lines = append(overview.Lines, document.Text(surveyDoubt).In(terminal.Yellow))
	}
	overview.Lines = append(overview.Lines,
		document.Textf("%s failed. Tools returned about %s.", words.Count(r.Failed, "call"), words.Count(s.Tokens, "token")),
		document.Text(habitsInWords(s.Habits)),
		document.Text(needForAPerson(r.Counts)))
	if len(s.Habits.Objections) > 0 {
		overview.Lines = append(overview.Lines, document.Text(mostObjectedTo(s.Habits)))
	}
	return overview
}

func habitsInWords(h history.Habits) redact.Text {
	kinds := redact.Sprintf("%s, %s and %s of files.",
		words.Count(h.Commands, "command"), words.Count(h.Reads, "read"), words.Count(h.Writes, "write"))
	if h.BusiestHour == nil {
		return kinds
	}
	return redact.Sprintf("%s The busiest hour began at %02d:00.", kinds, *h.BusiestHour)
}

// grades name the share of calls that need a person: the first that it is below.
var grades = []struct {
	below float64
	name  string
}{
	{below: 0.005, name: "Hands off"},
	{below: 0.02, name: "Light touch"},
	{below: 0.05, name: "Worth a look"},
	{below: 0.1, name: "Needs watching"},
	{below: math.Inf(1), name: "Hands on"},
}

func needForAPerson(counts policy.Counts) redact.Text {
	share := float64(counts.Approval+counts.Refused) / float64(counts.Total)
	for _, grade := range grades {
		if share < grade.below {
			return redact.Sprintf("%s: %s of calls would have needed a person.", grade.name, words.Percent(share))
		}
	}
	return redact.Text{} // there were no calls
}

func mostObjectedTo(h history.Habits) redact.Text {
	if len(h.Objections) == 0 {
		return redact.Text{}
	}
	var texts []string
	for _, o := range h.Objections {
		texts = append(texts, o.Action+" "+words.Number(o.Calls))
	}
	return redact.Sprintf("Most objections: %s.", strings.Join(texts, ", "))
}

func outputTable(title, subject string, outputs []history.Output, allTokens int) document.Section {
	row := func(o history.Output) []document.Cell {
		share := document.Textf("%s", words.Percent(float64(o.Tokens)/float64(allTokens)))
		return []document.Cell{document.Number(o.Tokens), share, document.Number(o.Calls), document.Code(o.Of.Clip(160))}
	}
	return short(document.Table(title, outputs, document.AllRows, row,
		document.Right("Tokens"), document.Right("Share"), document.Right("Calls"), document.Left(subject)))
}

func passedOverRow(p history.PassedOver) []document.Cell {
	return []document.Cell{document.Number(p.Files), document.Text(p.Why), document.Code(p.First)}
}

func damageRow(p redact.Problem) []document.Cell {
	return []document.Cell{document.Code(redact.Place(p.Place)), document.Text(p.Cause)}
}

package report

import (
	"io"
	"slices"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/internal/markdown"
	"github.com/agentgate/agentgate/gate/internal/phrase"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

const (
	// maxMarkdownBytes fits a pull-request comment (65,536 characters), and so a
	// job summary (1 MiB), with room for what the Action adds.
	maxMarkdownBytes = 45_000
	markdownRows     = 20
	// maxMarkdownCommand is the most of that for the command, in which a shell may have expanded a glob.
	maxMarkdownCommand = 30_000
)

var statusEmoji = map[gate.Status]redact.Text{
	gate.Passed: redact.Const("✅"),
	gate.Failed: redact.Const("❌"),
	gate.Absent: redact.Const("➖"),
	qualified:   redact.Const("⚠️"),
}

// A markdownReport is being written with at most so many rows to a table.
type markdownReport struct {
	markdown.Page
	result *gate.Result
	rows   int
}

// writeMarkdown draws with ever fewer rows until the report is small enough.
func writeMarkdown(w io.Writer, r *gate.Result, options Options) error {
	for rows := markdownRows; ; rows /= 2 {
		m := &markdownReport{result: r, rows: rows}
		m.heading(options.Link)
		m.stages()
		m.problems()
		if changes := sinceBaseline(r, rows); len(changes.Lines) > 0 {
			changes.AddTo(&m.Page)
		}
		if r.Judgement != nil {
			m.findings()
		}
		if files := changedFiles(r, rows); len(files.Rows) > 0 {
			files.AddTo(&m.Page)
		}
		for _, section := range bundleSections(r, rows) {
			section.AddTo(&m.Page)
		}
		if r.Judgement != nil {
			m.limits()
			m.tools()
			m.unmappedTools()
		}
		m.inputs()
		m.command()
		if m.Len() < maxMarkdownBytes || rows == 0 {
			_, err := io.WriteString(w, m.String())
			return err
		}
	}
}

// command is whole or left out, since a part of it would check something else.
func (m *markdownReport) command() {
	var whole markdown.Page
	whole.Paragraph("%s", markdown.Command(m.result.Reproduce))
	if whole.Len() > maxMarkdownCommand {
		m.Paragraph("The command that reproduces this names too many files to fit here. The HTML report has it.")
		return
	}
	m.Paragraph("Reproduce it locally: %s", markdown.Command(m.result.Reproduce))
}

func placeInCode(at event.Place) markdown.Inline { return markdown.Code(redact.Place(at)) }

func (m *markdownReport) heading(link redact.Text) {
	r := m.result
	title := markdown.Format("agentgate")
	if !r.Name.IsZero() {
		title = markdown.Format("agentgate · %s", r.Name)
	}
	m.Paragraph("## %s %s: %s", statusEmoji[lookOf(r)], title, headline(r))
	if r.Judgement != nil {
		m.Paragraph("%s. Rules: %s.", phrase.Tally(r.Counts), markdown.Code(rulesUsed(r)))
	}
	if warning := doubt(r); !warning.IsZero() {
		m.Paragraph("%s **%s**", statusEmoji[qualified], warning)
	}
	if !link.IsZero() {
		m.Paragraph("%s", markdown.Link("Download the full report", link))
	}
}

func (m *markdownReport) stages() {
	m.Table(markdown.Left("Stage"), markdown.Left("Status"), markdown.Left(""))
	for _, stage := range shownStages(m.result) {
		lines := []markdown.Inline{markdown.Text(stage.summary.Clip(400))}
		for _, note := range firstNotes(stage.Stage, m.rows) {
			lines = append(lines, markdown.Format("Note: %s", note))
		}
		status := markdown.Format("%s %s", statusEmoji[stage.look], stage.Status)
		m.Row(markdown.Format("%s", stage.Name), status, markdown.Join(lines, "<br>"))
	}
	m.End(0, "stage")
}

func (m *markdownReport) problems() {
	if m.result.Failed() == nil {
		return
	}
	m.Paragraph("### What to do")
	omitted := 0
	for stage := range m.result.Stages.All() {
		problems, more := words.First(stage.Problems, m.rows)
		for _, p := range problems {
			m.Line("- **%s**: %s %s.<br>Fix: %s.", stage.Name, placeInCode(p.Place), p.Cause, p.Fix)
		}
		omitted += more
	}
	m.End(omitted, "problem")
}

func (m *markdownReport) findings() {
	findings, more := words.First(m.result.AllFindings(), m.rows)
	if len(findings)+more == 0 {
		return
	}
	m.Paragraph("### Findings")
	m.Table(markdown.Left("Verdict"), markdown.Right("Calls"), markdown.Left("Tool and first call"), markdown.Left("Why"))
	for _, f := range findings {
		m.finding(f)
	}
	m.End(more, "finding")
}

func (m *markdownReport) finding(f *policy.Finding) {
	call := f.Examples[0]
	about := markdown.Format("**%s** at %s", phrase.Heading(f), placeInCode(call.Place))
	if !call.Preview.IsZero() {
		about = markdown.Format("%s<br>%s", about, markdown.Code(call.Preview.Clip(200)))
	}
	if session := phrase.Session(m.result.Judgement, call); !session.IsZero() {
		about = markdown.Format("%s<br>Session %s", about, markdown.Code(session))
	}
	if f.Sessions > 1 {
		about = markdown.Format("%s<br>In %s in all", about, words.Count(f.Sessions, "session"))
	}
	why := markdown.Text(phrase.Reasons(f.Ruling))
	if !call.Detail.IsZero() {
		why = markdown.Format("%s (%s)", why, call.Detail)
	}
	grounds, _ := words.First(phrase.Grounds(f.Ruling), phrase.MaxReasons)
	for _, reason := range grounds {
		why = markdown.Format("%s<br>Rule %s at %s", why, markdown.Code(reason.Rule), placeInCode(reason.Place))
	}
	for _, remark := range phrase.OfFinding(f) {
		why = markdown.Format("%s<br>%s", why, remark.Line())
	}
	verdict := markdown.Format("%s", phrase.Standing(f))
	if m.result.Fails(f) {
		verdict = markdown.Format("%s %s", statusEmoji[gate.Failed], verdict)
		why = markdown.Format("%s<br>Fix: %s", why, phrase.MainReason(f.Ruling).Fix)
	}
	m.Row(verdict, markdown.Number(f.Count), about, why)
}

func (m *markdownReport) limits() {
	m.Paragraph("### Counts against limits")
	m.Table(markdown.Left(""), markdown.Right("Calls"), markdown.Left("Limit"), markdown.Left("Setting"))
	for _, t := range m.result.Limits {
		limit := markdown.Text(allowedBy(t))
		if t.Exceeded {
			limit = markdown.Format("%s %s", statusEmoji[gate.Failed], limit)
		}
		m.Row(markdown.Text(limitTitles[t.Name]), markdown.Number(t.Count), limit, markdown.Format("`%s`", t.Name))
	}
	m.End(0, "limit")
}

func (m *markdownReport) tools() {
	m.Paragraph("### By tool")
	m.Table(markdown.Left("Tool"),
		markdown.Right("Calls"), markdown.Right("Pass"), markdown.Right("Need approval"), markdown.Right("Refused"))
	tools, more := words.First(m.result.Judgement.Tools, m.rows)
	for _, t := range tools {
		m.Row(markdown.Code(t.Tool),
			markdown.Number(t.Total), markdown.Number(t.Pass), markdown.Number(t.Approval), markdown.Number(t.Refused))
	}
	m.End(more, "tool")
}

func (m *markdownReport) unmappedTools() {
	isMapped := func(t policy.ToolCounts) bool { return t.Unmapped == 0 }
	tools, more := words.First(slices.DeleteFunc(slices.Clone(m.result.Judgement.Tools), isMapped), m.rows)
	var names []markdown.Inline
	for _, t := range tools {
		names = append(names, markdown.Format("%s (%s)", markdown.Code(t.Tool), markdown.Number(t.Unmapped)))
	}
	if more > 0 {
		names = append(names, markdown.Format("%s", words.Count(more, "more tool")))
	}
	if len(names) > 0 {
		m.Paragraph("**Unmapped tools, which no rule covers:** %s", markdown.Join(names, ", "))
	}
}

func (m *markdownReport) inputs() {
	if len(m.result.Inputs)+len(m.result.Skipped) == 0 {
		return
	}
	m.Paragraph("<details><summary>Inputs</summary>")
	m.Table(markdown.Left("File"), markdown.Left("Format"), markdown.Right("Records"), markdown.Right("Calls"))
	inputs, moreInputs := words.First(m.result.Inputs, m.rows)
	for _, input := range inputs {
		formatAndNotes := redact.Strings(append([]string{input.Format}, input.Notes...))
		m.Row(markdown.Code(redact.String(input.File)), markdown.Text(redact.Join(formatAndNotes, "; ")),
			markdown.Number(input.Records), markdown.Number(input.Calls))
	}
	skipped, moreSkipped := words.First(m.result.Skipped, m.rows)
	for _, s := range skipped {
		var blank markdown.Inline
		m.Row(markdown.Code(redact.String(s.File)), markdown.Format("passed over: %s", s.What), blank, blank)
	}
	m.End(moreInputs+moreSkipped, "file")
	m.Paragraph("</details>")
}

package report

import (
	"io"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/internal/phrase"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/terminal"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/redact"
)

// The text format shows this many of each; the others have more.
const (
	textFindings   = 15
	textProblems   = 30
	textInputs     = 10
	textOtherCalls = 4
)

var statusStyles = map[gate.Status]terminal.Style{
	gate.Passed: terminal.Green,
	gate.Failed: terminal.Red,
	gate.Absent: terminal.Dim,
	qualified:   terminal.Yellow,
}

// The verdict comes last, where a terminal and a CI log leave the reader.
func writeText(w io.Writer, r *gate.Result, options Options) error {
	p := terminal.NewPrinter(w, options.Colour)
	printInputs(p, r)
	printSection(p, changedFiles(r, textFindings))
	printFindings(p, r)
	printSection(p, sinceBaseline(r, textFindings))
	for _, section := range bundleSections(r, textFindings) {
		printSection(p, section)
	}
	for _, stage := range shownStages(r) {
		printStage(p, stage)
	}
	p.Blank()
	if r.Judgement != nil {
		p.Line("%s.", phrase.Tally(r.Counts))
	}
	if warning := doubt(r); !warning.IsZero() {
		p.Styled(terminal.Red, warning)
	}
	PrintOutcome(p, r)
	if r.ExitCode != gate.ExitPassed {
		p.Print(terminal.Dim, redact.Const("Reproduce: "), r.Reproduce)
	}
	return p.Err()
}

func printSection(p *terminal.Printer, section document.Section) {
	if len(section.Lines)+len(section.Rows) == 0 {
		return
	}
	p.Styled(terminal.Bold, section.Title)
	section.Title = redact.Text{} // which would come after a second empty line
	section.Print(p)
	p.Blank()
}

// printStage is short for a failure, which is spelt out below the stages.
func printStage(p *terminal.Printer, stage shownStage) {
	summary := stage.summary
	if stage.Status == gate.Failed {
		summary = redact.String(words.Count(len(stage.Problems), "problem"))
	}
	lead := redact.Sprintf("%s %-11s  %-6s  ", statusMarks[stage.look], stage.Name, stage.Status)
	p.Print(statusStyles[stage.look], lead, summary)
	for _, note := range firstNotes(stage.Stage, textProblems) {
		p.Print(terminal.Dim, redact.Const("note: ").PadLeft(29), note)
	}
}

// PrintOutcome prints the headline, and the problems of every stage that failed.
func PrintOutcome(p *terminal.Printer, r *gate.Result) {
	sentence := redact.Concat(headline(r), redact.Const("."))
	style := statusStyles[lookOf(r)]
	if style == terminal.Dim {
		style = terminal.Yellow
	}
	p.Styled(style, sentence)
	for stage := range r.Stages.All() {
		if stage.Status == gate.Failed && stage != r.Failed() {
			p.Styled(terminal.Red, redact.Sprintf("The %s stage failed too.", stage.Name))
		}
		problems, more := words.First(stage.Problems, textProblems)
		p.Problems(problems...)
		if more > 0 {
			p.Line("… and %s; --format json lists them all", words.Count(more, "more problem"))
		}
	}
}

// PrintImport prints the account of a successful [gate.Import].
func PrintImport(p *terminal.Printer, r *gate.Result) {
	printInputs(p, r)
	for _, note := range r.Stages.Input.Notes {
		p.Lead(terminal.Dim, "note: ", "%s", note)
	}
	calls := 0
	for _, input := range r.Inputs {
		calls += input.Calls
	}
	if written := r.Chains[0]; written.Length > 0 {
		p.Line("imported %s, head %s", words.Count(calls, "call"), written.Head)
	}
}

// PrintExport prints the account of a successful [gate.Export], which writes only some of what it read.
func PrintExport(p *terminal.Printer, r *gate.Result) {
	printInputs(p, r)
	written := r.Chains[0]
	p.Line("exported %s, head %s", words.Count(written.Length, "record"), written.Head)
}

func printInputs(p *terminal.Printer, r *gate.Result) {
	inputs, moreInputs := words.First(r.Inputs, textInputs)
	for _, input := range inputs {
		if input.Format == "" || input.Records == 0 {
			continue
		}
		p.Lead(terminal.Dim, "read ", "%s: %s, %s, %s",
			input.File, input.Format, words.Count(input.Records, "record"), words.Count(input.Calls, "call"))
		for _, note := range input.Notes {
			p.Lead(terminal.Dim, "  note: ", "%s", note)
		}
	}
	if moreInputs > 0 {
		p.Lead(terminal.Dim, "read ", "%s", words.Count(moreInputs, "more file"))
	}
	skipped, moreSkipped := words.First(r.Skipped, textInputs)
	for _, s := range skipped {
		p.Lead(terminal.Dim, "passed over ", "%s: %s", s.File, s.What)
	}
	if moreSkipped > 0 {
		p.Lead(terminal.Dim, "passed over ", "%s", words.Count(moreSkipped, "more file"))
	}
	if rules := rulesUsed(r); !rules.IsZero() {
		p.Lead(terminal.Dim, "rules ", "%s", rules)
	}
	if len(inputs)+len(skipped) > 0 {
		p.Blank()
	}
}

func printFindings(p *terminal.Printer, r *gate.Result) {
	findings, more := words.First(r.AllFindings(), textFindings)
	for _, f := range findings {
		printFinding(p, r, f)
	}
	if more > 0 {
		p.Line("… and %s; --output html=report.html shows more", words.Count(more, "more finding"))
		p.Blank()
	}
}

func printFinding(p *terminal.Printer, r *gate.Result, f *policy.Finding) {
	fails := r.Fails(f)
	call := f.Examples[0]
	reason := phrase.MainReason(f.Ruling)
	style := terminal.Yellow
	switch {
	case fails:
		style = terminal.Red
	case f.IsNoted():
		style = terminal.Dim
	}
	lead := redact.Sprintf("%s: %s: ", redact.Place(call.Place), phrase.Standing(f))
	p.Print(style, lead, redact.Sprintf("%s: %s", phrase.Heading(f), phrase.Reasons(f.Ruling)))
	if session := phrase.Session(r.Judgement, call); !session.IsZero() {
		p.Lead(terminal.Dim, "    in: ", "%s", session)
	}
	if about := phrase.Call(call); !about.IsZero() {
		p.Lead(terminal.Dim, "  call: ", "%s", about.Clip(maxCallBytes))
	}
	if !call.Detail.IsZero() {
		p.Lead(terminal.Dim, "   why: ", "%s", call.Detail)
	}
	p.Lead(terminal.Dim, "  rule: ", "%s", phrase.Rules(f.Ruling))
	for _, remark := range phrase.OfFinding(f) {
		p.Print(terminal.Dim, redact.Concat(remark.Label.PadLeft(6), redact.Const(": ")), remark.Text)
	}
	if fails {
		p.Lead(terminal.Dim, "   fix: ", "%s", reason.Fix)
	}
	if f.Count > 1 {
		p.Lead(terminal.Dim, "  also: ", "%s", otherCalls(f))
	}
	p.Blank()
}

// otherCalls says where a finding's calls after the first are.
func otherCalls(f *policy.Finding) redact.Text {
	count := words.Count(f.Count-1, "more call")
	others, _ := words.First(f.Examples[1:], textOtherCalls)
	if len(others) == 0 {
		return redact.String(count)
	}
	var places []redact.Text
	for _, call := range others {
		place := redact.Place(call.Place)
		if call.File == f.Examples[0].File {
			place = redact.Sprintf("line %d", call.Line)
		}
		if f.Sessions > 1 && !call.Session.IsZero() {
			place = redact.Sprintf("%s (%s)", place, call.Session)
		}
		places = append(places, place)
	}
	if len(others) < f.Count-1 {
		places = append(places, redact.Const("…"))
	}
	return redact.Sprintf("%s, at %s", count, redact.Join(places, ", "))
}

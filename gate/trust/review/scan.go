package review

import (
	"io"
	"strings"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/report"
	"github.com/agentgate/agentgate/gate/terminal"
	"github.com/agentgate/agentgate/gate/trust/scan"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// ScanPage shows the result of a scan.
func ScanPage(r *scan.Result) *Page {
	read := words.Count(r.Files, "file")
	if r.Tools > 0 {
		read += " with " + words.Count(r.Tools, "tool")
	}
	page := &Page{Document: document.New(redact.Sprintf("No high finding in %s", read), r)}
	switch {
	case r.HasHigh():
		page.ExitCode = gate.ExitPolicy
		page.Title = redact.Sprintf("A %s finding in %s", r.MaxSeverity, read)
	case len(r.Problems) > 0:
		page.ExitCode = gate.ExitInput
		page.Title = redact.Sprintf("The scan is not complete, after %s", read)
	}
	var gaps document.Section
	for _, p := range r.Problems {
		gaps.Lines = append(gaps.Lines, document.Textf("%s: %s; %s", p.Place, p.Cause, p.Fix).In(terminal.Red))
	}
	if shown, more := words.First(r.NotRead, 3); more > 0 {
		gaps.Lines = append(gaps.Lines, document.Textf("Not read: %s and %d more", strings.Join(shown, ", "), more))
	} else if len(shown) > 0 {
		gaps.Lines = append(gaps.Lines, document.Textf("Not read: %s", strings.Join(shown, ", ")))
	}
	page.Add(gaps, findingsTable(r.Findings))
	return page
}

func findingsTable(findings []*scan.Finding) document.Section {
	const maxRows = 200
	row := func(f *scan.Finding) []document.Cell {
		severity := document.Textf("%s", f.Severity)
		if f.IsHigh() {
			severity = severity.In(terminal.Red)
		}
		return []document.Cell{
			severity, document.Textf("%s", f.Category), document.Code(redact.Place(placeOf(f))),
			document.Text(messageOf(f)), document.Code(f.Excerpt),
		}
	}
	return document.Table("Findings", findings, maxRows, row, document.Left("Severity"), document.Left("Category"),
		document.Left("Place"), document.Left("Finding"), document.Left("Text"))
}

func placeOf(f *scan.Finding) event.Place { return event.Place{File: f.File, Line: f.Line} }

func messageOf(f *scan.Finding) redact.Text {
	if f.Count > 1 {
		return redact.Sprintf("%s (%s)", f.Message, words.Count(f.Count, "place"))
	}
	return redact.String(f.Message)
}

// WriteSARIF writes the result of a scan for code scanning.
func WriteSARIF(w io.Writer, r *scan.Result) error {
	var remarks []report.Remark
	for _, p := range r.Problems {
		remarks = append(remarks, report.Remark{
			Place: p.Place, Rule: redact.Const("agentgate/not-scanned"), Fails: true,
			Description: redact.Const("Something was not scanned"),
			Fix:         redact.Const("follow the fix in the message"),
			Text:        redact.Sprintf("%s. Fix: %s.", p.Cause, p.Fix),
		})
	}
	for _, f := range r.Findings {
		remarks = append(remarks, report.Remark{
			Place: placeOf(f), Rule: redact.Sprintf("%s/%s", f.Category, f.ID),
			Fails: f.IsHigh(), IsNote: f.Severity == event.Low,
			Description: redact.Sprintf("The server %s", f.Message),
			Fix:         redact.Const("read this place, and keep the server untrusted unless it has a reason"),
			Text:        redact.Concat(redact.Sprintf("%s: ", f.Severity), messageOf(f), redact.Const(": "), f.Excerpt),
		})
	}
	page := ScanPage(r)
	return report.WriteRemarks(w, "trust-scan", remarks, page.ExitCode, page.Title)
}

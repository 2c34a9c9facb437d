package view

import (
	"path"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/gate/internal/phrase"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// Timeline lists steps, each with its verdict and outcome.
func Timeline(steps []*history.Step) document.Section {
	return document.Table("Timeline", steps, document.AllRows, timelineRow,
		document.Left("Time"), document.Right("Line"), document.Left("Step"),
		document.Left("Verdict"), document.Left("Outcome"), document.Left("What"))
}

func timelineRow(s *history.Step) []document.Cell {
	name := s.Tool
	if !s.Kind.IsZero() {
		name = redact.Join([]redact.Text{s.Kind, s.Tool}, " ").TrimSpace()
	}
	what := s.Summary
	if !s.Error.IsZero() {
		what = redact.Concat(s.Summary, redact.Const(" → "), s.Error)
	}
	return []document.Cell{
		document.Text(redact.String(words.Time(s.Time))),
		document.Number(s.Line),
		document.Text(name),
		verdictOf(s),
		document.Text(phrase.Outcome(s.Outcome)),
		document.Code(what),
	}
}

// verdictOf is empty for a step that was not judged.
func verdictOf(s *history.Step) document.Cell {
	if s.Ruling == nil {
		return document.Cell{}
	}
	return document.Text(redact.String(phrase.Verdict(s.Ruling))).In(verdictStyles[s.Verdict])
}

// shortPlace leaves out the folder.
func shortPlace(at event.Place) redact.Text {
	at.File = path.Base(at.File)
	return redact.Place(at)
}

// Writes sums the writes up, and has a diff for each.
func Writes(writes []history.Write) (summary, diffs []document.Section) {
	sections := writeSections(writes)
	return []document.Section{sections[0], totalsSection(history.TotalsOf(writes))}, sections[1:]
}

func writeSections(writes []history.Write) []document.Section {
	legend := document.Textf("%s. + creates, - deletes, ~ changes, > sends, $ spends.", words.Count(len(writes), "write"))
	sections := []document.Section{paragraph("Writes", legend)}
	for _, w := range writes {
		facts := []redact.Text{shortPlace(w.Place), verdictOf(w.Step).Text, phrase.Outcome(w.Outcome)}
		facts = slices.DeleteFunc(facts, redact.Text.IsZero)
		title := redact.Sprintf("%s %s %s (%s)",
			strings.Repeat(string(w.Marker), 3), w.Tool, w.Summary.Clip(80), redact.Join(facts, ", "))
		sections = append(sections, document.Section{Title: title, Diff: w.Lines, More: w.More})
	}
	return sections
}

func totalsSection(totals *history.WriteTotals) document.Section {
	section := document.Section{Title: redact.Const("Totals")}
	add := func(lead string, t history.Totals) {
		if t.Calls() == 0 {
			return
		}
		line := redact.Sprintf("%s: %s created, %s changed, %s deleted, %s sent, %s spent.", lead, words.Number(t.Created),
			words.Number(t.Changed), words.Number(t.Deleted), words.Number(t.Sent), spentIn(t))
		section.Lines = append(section.Lines, document.Text(line))
	}
	add("Faked, so would have been", totals.Faked)
	add("Let through", totals.Real)
	add("Blocked, so would have been", totals.Blocked)
	add("Failed, so may not have been", totals.Failed)
	return section
}

// spentIn never shows a sum as whole that is not.
func spentIn(t history.Totals) string {
	unpriced := words.Count(t.Unpriced, "call") + " that the rules give no price"
	switch {
	case t.Unpriced == 0:
		return t.Spent
	case t.Spent == "0":
		return "an unknown amount (" + unpriced + ")"
	}
	return "more than " + t.Spent + " (and " + unpriced + ")"
}

var changeMarkers = map[history.Change]redact.Text{
	history.Added:   redact.Const("+ "),
	history.Removed: redact.Const("- "),
	history.Changed: redact.Const("~ "),
}

// Comparison shows how two runs differ.
func Comparison(c *history.Comparison) *document.Document {
	counts := document.Textf("%s added, %s removed, %s changed, %s the same.",
		words.Number(c.Added), words.Number(c.Removed), words.Number(c.Changed), words.Number(c.Same))
	var diff []redact.Text
	for _, difference := range c.Differences {
		step := difference.Step()
		line := redact.Sprintf("%s: %s (%s, %s)", step.Tool, step.Summary, verdictOf(step).Text, shortPlace(step.Place))
		diff = append(diff, redact.Concat(changeMarkers[difference.Change], line))
		for _, detail := range difference.Details {
			diff = append(diff, redact.Concat(redact.Const("    "), detail))
		}
	}
	d := document.New(redact.Join([]redact.Text{c.A, c.B}, " → "), c)
	d.Add(paragraph("", counts), document.Section{Lines: doubt(c.FailedStage)})
	d.Add(document.Section{Title: redact.Const("Differences"), Diff: diff})
	return d
}

package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/agentgate/agentgate/attestation/bundle"
	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/internal/phrase"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/terminal"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

const (
	maxHistorySteps = 12
	maxGroups       = 4
)

// PrintBundle prints the account of a bundle that was written.
func PrintBundle(p *terminal.Printer, b *bundle.Summary) {
	records := words.Count(int(b.Size), "record")
	if b.Extends == 0 {
		p.Line("wrote %s: %s of the new log %s", b.File, records, b.Origin)
	} else {
		p.Line("wrote %s: %s of %s, extending the %s signed before", b.File, records, b.Origin, words.Number(int(b.Extends)))
	}
	p.Line("%s.", observedTally(b.Observed))
	for _, witness := range b.Cosigned {
		p.Line("cosigned by the witness at %s", witness)
	}
	for _, note := range b.Notes {
		p.Lead(terminal.Dim, "note: ", "%s", note)
	}
	p.Line("keep %s: the next bundle extends it", b.Kept)
	p.Line("verifiers and witnesses pin  %s", b.Key)
	p.Line("                         or  %s", b.RawKey)
}

func observedTally(o bundle.Observed) string {
	return phrase.Tally(policy.Counts{Total: o.Total, Pass: o.Allow, Approval: o.Pending, Refused: o.Deny})
}

// bundleSections are what the text and Markdown formats show of a bundle: the start of its calls and its approvals.
func bundleSections(r *gate.Result, rows int) []document.Section {
	if r.Bundle == nil {
		return nil
	}
	var d document.Document
	// The findings name the same calls.
	if r.Judgement == nil || !r.Bundle.CoversEvents {
		d.Add(objectedTable(r.Bundle, rows))
	}
	d.Add(actionTable(r.Bundle.Actions, rows))
	if len(d.Sections) > 0 && r.Stages.Bundle.Status != gate.Passed {
		d.Sections[0].Lines = []document.Cell{onlyClaimed}
	}
	return d.Sections
}

var onlyClaimed = document.Text(redact.Const("The bundle failed, so what follows is only what it claims.")).
	In(terminal.Red)

// objectedWith lists the calls of a bundle that have one verdict.
func objectedWith(b *gate.Bundled, decision bundle.Decision) []*bundle.Objected {
	hasOther := func(call *bundle.Objected) bool { return call.Decision != decision }
	return slices.DeleteFunc(slices.Clone(b.Objected), hasOther)
}

func objectedTable(b *gate.Bundled, rows int) document.Section {
	row := func(call *bundle.Objected) []document.Cell {
		verdict := document.Textf("needs approval").In(terminal.Yellow)
		if call.Decision == bundle.Deny {
			verdict = document.Textf("refused").In(terminal.Red)
		}
		return []document.Cell{
			document.Number(int(call.Record)), verdict, document.Text(phrase.Outcome(event.Outcome(call.Outcome))),
			document.Textf("%s", call.ID), document.Textf("%s", call.Tool), document.Textf("%s", call.Reason),
		}
	}
	calls := slices.Concat(objectedWith(b, bundle.Deny), objectedWith(b, bundle.Pending))
	table := document.Table("Calls in the bundle that would not pass", calls, rows, row,
		document.Right("Record"), document.Left("Verdict"), document.Left("Outcome"),
		document.Left("Call"), document.Left("Tool"), document.Left("Why"))
	table.More = b.Observed.Deny + b.Observed.Pending - len(table.Rows)
	table.Brief = briefRows
	return table
}

// bundleDocument is the bundle's part of the HTML report.
func bundleDocument(r *gate.Result, rows int) *document.Document {
	b := r.Bundle
	d := &document.Document{Title: redact.Const("Evidence bundle")}
	d.Add(logSection(b, r.Stages.Bundle.Status))
	d.Add(witnessTable(b.Witnesses, b.Size, rows))
	d.Add(objectedTable(b, rows))
	d.Add(actionTable(b.Actions, rows))
	d.Add(changeTable(b.Changes, rows))
	return d
}

func logSection(b *gate.Bundled, status gate.Status) document.Section {
	var lines []document.Cell
	if status != gate.Passed {
		lines = append(lines, onlyClaimed)
	}
	records := words.Count(int(b.Size), "record")
	held := document.Textf("Complete: all %s of %s, in %s.", records, b.Origin, b.File)
	if !b.Complete {
		held = document.Textf("Partial: %s of the %s of %s are verified, in %s.",
			words.Number(int(b.Verified)), records, b.Origin, b.File).In(terminal.Yellow)
	}
	signer := redact.Sprintf("pinned signer %s", b.Signer)
	if !b.Pinned {
		signer = redact.Sprintf("claimed signer %s", b.Signer)
	}
	lines = append(lines, held, document.Code(redact.Sprintf("root %s", b.Root)), document.Code(signer))
	if b.Observed.Total > 0 {
		lines = append(lines, document.Textf("In a dry run, %s.", observedTally(b.Observed)))
	}
	return document.Section{Title: redact.Const("Log"), Lines: lines}
}

func witnessTable(witnesses []bundle.Witnessed, size int64, rows int) document.Section {
	row := func(w bundle.Witnessed) []document.Cell {
		var at time.Time
		if w.At != 0 {
			at = time.Unix(w.At, 0).UTC()
		}
		cosigned := document.Textf("%s", words.Time(at))
		if !w.Counts {
			cosigned = document.Textf("%s: does not count", words.Time(at)).In(terminal.Red)
		}
		seen := document.Textf("%s of %s", words.Number(int(w.Size)), words.Number(int(size)))
		return []document.Cell{document.Code(redact.String(w.Name)), seen, cosigned}
	}
	return document.Table("Witnesses", witnesses, rows, row,
		document.Left("Witness"), document.Left("Records seen"), document.Left("Cosigned, UTC"))
}

func actionTable(actions []*bundle.Action, rows int) document.Section {
	row := func(a *bundle.Action) []document.Cell {
		return []document.Cell{
			document.Textf("%s", a.ID),
			document.Textf("%s", a.Tool),
			document.Textf("%s", a.Agent),
			document.Textf("%d of %d", len(a.Approvers), a.Required),
			historyCell(&a.History),
		}
	}
	actions = brokenFirst(actions, func(a *bundle.Action) bool { return a.Broken })
	table := document.Table("Approval history", actions, rows, row, document.Left("Action"), document.Left("Tool"),
		document.Left("Agent"), document.Left("Approvals"), document.Left("History"))
	table.Brief = briefRows
	return table
}

func changeTable(changes []*bundle.Change, rows int) document.Section {
	row := func(c *bundle.Change) []document.Cell {
		return []document.Cell{
			document.Textf("%s", c.ID),
			document.Textf("%s", c.Proposer),
			document.Number(int(c.Quorum)),
			historyCell(&c.History),
		}
	}
	changes = brokenFirst(changes, func(c *bundle.Change) bool { return c.Broken })
	return document.Table("Changes to rules and keys", changes, rows, row,
		document.Left("Change"), document.Left("Proposer"), document.Right("Quorum"), document.Left("History"))
}

func brokenFirst[T any](items []T, isBroken func(T) bool) []T {
	var broken, sound []T
	for _, item := range items {
		if isBroken(item) {
			broken = append(broken, item)
		} else {
			sound = append(sound, item)
		}
	}
	return append(broken, sound...)
}

func historyCell(h *bundle.History) document.Cell {
	steps, more := words.First(h.Steps, maxHistorySteps)
	var texts []string
	for _, step := range steps {
		_, text, _ := strings.Cut(step.Type, ".")
		if step.By != "" {
			text += " by " + step.By
		}
		if groups, _ := words.First(step.Groups, maxGroups); len(groups) > 0 {
			text += " (" + strings.Join(groups, ", ") + ")"
		}
		texts = append(texts, cmp.Or(text, step.Type))
	}
	if more > 0 {
		texts = append(texts, words.Count(more, "more step"))
	}
	if began := steps[0].At; !began.IsZero() {
		texts[0] += " at " + words.Time(began)
	}
	story := strings.Join(texts, " → ")
	if h.Broken {
		return document.Textf("breaks a rule: %s", story).In(terminal.Red)
	}
	return document.Textf("%s", story)
}

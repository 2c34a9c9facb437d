package report

import (
	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/baseline"
	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/terminal"
	"github.com/agentgate/agentgate/policy/redact"
)

// sinceBaseline holds what has changed since the baseline. It has no lines if there is none.
func sinceBaseline(r *gate.Result, maxRows int) document.Section {
	c := r.Baseline
	if c == nil {
		return document.Section{}
	}
	same := c.Count(baseline.Same)
	changed := c.Kinds[:len(c.Kinds)-same]
	section := document.Table("Since the baseline", changed, maxRows, differenceRow,
		document.Left("Change"), document.Right("Before"), document.Right("Now"),
		document.Left("Verdict"), document.Left("Tool"), document.Left("Why"))
	section.Lines = append(section.Lines, document.Textf(
		"Kinds of finding: %d new, %d more frequent, %d less frequent, %d gone, %d the same.",
		c.Count(baseline.New), c.Count(baseline.More), c.Count(baseline.Fewer), c.Count(baseline.Gone), same))
	if c.SessionsBefore > 0 && c.SessionsBefore != c.SessionsNow {
		section.Lines = append(section.Lines, document.Textf("The baseline has %s, and this run %s.",
			words.Count(c.SessionsBefore, "session"), words.Number(c.SessionsNow)))
	}
	return section
}

func differenceRow(d baseline.Difference) []document.Cell {
	change := document.Textf("%s", d.Change).In(terminal.Green)
	if d.Change.IsWorse() {
		change = change.In(terminal.Red)
	}
	return []document.Cell{
		change, frequencyCell(d.Before), frequencyCell(d.Now),
		document.Text(d.Verdict), document.Code(d.Name), document.Text(d.Reason),
	}
}

// frequencyCell adds to the calls what else may have changed.
func frequencyCell(n baseline.Frequency) document.Cell {
	if n.Calls == 0 {
		return document.Textf("none")
	}
	text := words.Count(n.Calls, "call")
	if n.Sessions > 1 {
		text += " in " + words.Count(n.Sessions, "session")
	}
	if blocked := n.Calls - n.Ran; blocked > 0 {
		text += ", " + words.Number(blocked) + " blocked"
	}
	return document.Text(redact.String(text))
}

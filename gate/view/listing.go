package view

import (
	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/terminal"
	"github.com/agentgate/agentgate/policy/redact"
)

// Listing lists runs.
func Listing(l *history.Listing) *document.Document {
	d := document.New(redact.Sprintf("%s, newest first", words.Count(len(l.Runs), "run")), l)
	d.Add(document.Section{Lines: doubt(nameOf(l.Damage()))})
	d.Add(document.Table("", l.Runs, document.AllRows, listingRow,
		document.Left("Run"), document.Left("Started (UTC)"), document.Left("Agent"),
		document.Right("Calls"), document.Right("Need approval"), document.Right("Refused"),
		document.Left("Goal")))
	return d
}

func listingRow(e *history.Entry) []document.Cell {
	refused := document.Number(e.Counts.Refused)
	if e.Counts.Refused > 0 {
		refused = refused.In(terminal.Red)
	}
	return []document.Cell{
		document.Code(e.Name),
		document.Textf("%s", words.Time(e.Start)),
		document.Text(e.Agent),
		document.Number(e.Counts.Total),
		document.Number(e.Counts.Approval),
		refused,
		document.Text(e.Goal.Clip(60)),
	}
}

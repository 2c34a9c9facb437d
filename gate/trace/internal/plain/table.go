package plain

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/stream"
	"github.com/agentgate/agentgate/gate/trace/internal/table"
	"github.com/agentgate/agentgate/policy/event"
)

// Table is CSV and its like, with a "tool" column.
var Table = format.Format{Name: "csv", Detect: isTable, Read: readTable}

// eventColumns have a fixed meaning, however their header is spelt.
var eventColumns = []string{
	"tool", "external_id", "occurred_at", "params", "session", "agent", "actor", "cwd", "outcome",
}

func isTable(s *stream.Sample) bool {
	_, ok := table.FindHeader(s, "tool")
	return ok && len(s.Records()) == 0
}

type decodedRow struct {
	decodedEvent
	isTotal bool
	// wasDenied marks a row whose outcome is not believed.
	wasDenied bool
}

func readTable(f format.File) {
	f.Events().NeedsCalls = true
	layout, _ := table.FindHeader(f.Stream().Sample, "tool")
	layout.NamesCalls = true
	tally := newCallTally()
	table.EachRow(f, layout, eventColumns, func(r stream.Record) (d decodedRow) {
		members := ledger.MembersOf(r.Result)
		d.decode(&members, r.Line)
		d.Args.Tabular = true
		// Among arguments, this may be what became of a claim or a payment, and the call did run.
		if d.Outcome == event.Denied && !layout.HasColumn("params") {
			d.Outcome = event.Failed
			d.wasDenied = true
		}
		switch {
		case !members.IsEvent():
			d.problem = &event.Problem{
				Cause: `the row's "tool" cell is empty`,
				Fix:   "fill it in, or remove the row if it holds units, a remark or a sum",
			}
		case d.problem != nil:
		case isTotal(r.Result, d.Tool, layout):
			d.isTotal = true
		default:
			d.problem = spreadsheetDamage(members.TimeAsWritten())
		}
		return d
	}, func(d *decodedRow) {
		if d.wasDenied {
			f.Note(`rows with the outcome "denied" count as made, since it may be an argument; ` +
				`a "params" column tells the two apart`)
		}
		if d.isTotal {
			f.Note(fmt.Sprintf("the total on line %d is no call", d.Line))
		} else {
			d.emit(f, tally)
		}
	})
	tally.report(f)
}

// isTotal reports whether a row sums up the others. It must lack the ids or
// times that its table has a column for, or it could be a call.
func isTotal(row gjson.Result, tool string, layout table.Layout) bool {
	switch strings.ToLower(strings.Trim(tool, " :")) {
	case "total", "totals", "grand total", "subtotal":
		hasColumn := layout.HasColumn("external_id") || layout.HasColumn("occurred_at")
		return hasColumn && !jsonval.First(row, "external_id", "occurred_at").Exists()
	}
	return false
}

// spreadsheetDamage names what a spreadsheet does to a column of times. Either
// would otherwise pass for Unix seconds.
func spreadsheetDamage(cell string) *event.Problem {
	const fix = "format the column as text or as a date, such as 2026-10-06 21:00:00, and save it again"
	if strings.Contains(cell, "-") {
		return nil
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(cell), 64)
	isNumber := err == nil
	switch {
	case isNumber && 36526 <= n && n < 73051: // the years 2000 to 2099
		cause := fmt.Sprintf("the time %q may be a spreadsheet's count of days, or Unix seconds in 1970", cell)
		return &event.Problem{Cause: cause, Fix: fix}
	case isNumber && strings.Contains(cell, "E+") && len(cell) <= len("1.79085E+12"):
		return &event.Problem{Cause: fmt.Sprintf("the time %q was rounded by a spreadsheet", cell), Fix: fix}
	}
	return nil
}

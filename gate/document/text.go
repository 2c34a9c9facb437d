package document

import (
	"bufio"
	"cmp"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/terminal"
	"github.com/agentgate/agentgate/policy/redact"
)

// maxColumnWidth keeps one long cell from pushing every row's end off the screen.
const maxColumnWidth = 64

func (d *Document) writeText(w io.Writer, colour bool) error {
	out := bufio.NewWriter(w)
	p := terminal.NewPrinter(out, colour)
	p.Styled(terminal.Bold, d.Title)
	for _, s := range d.Sections {
		s.Print(p)
	}
	return out.Flush()
}

// Print writes the section as text.
func (s *Section) Print(p *terminal.Printer) {
	s = s.inBrief()
	if !s.Title.IsZero() {
		p.Blank()
		p.Styled(terminal.Bold, s.Title)
	}
	for _, line := range s.Lines {
		p.Styled(line.Style, indented(line.Text))
	}
	for _, check := range s.Checks {
		p.Print(terminal.Plain, redact.Const("  [ ] "), check)
	}
	if len(s.Rows) > 0 {
		s.printTable(p)
	}
	for _, line := range s.Diff {
		p.Styled(DiffStyle(line), indented(line))
	}
	switch {
	case s.More == 0:
	case s.Rest.IsZero():
		p.Line("  … and %s more", words.Number(s.More))
	default:
		p.Print(terminal.Plain, redact.Sprintf("  … and %s more: ", words.Number(s.More)), s.Rest)
	}
}

func indented(text redact.Text) redact.Text { return redact.Concat(redact.Const("  "), text) }

// DiffStyle is the style of one line of a [Section]'s diff.
func DiffStyle(line redact.Text) terminal.Style {
	switch {
	case strings.HasPrefix(line.String(), "+"):
		return terminal.Green
	case strings.HasPrefix(line.String(), "-"):
		return terminal.Red
	}
	return terminal.Plain
}

func (s *Section) printTable(p *terminal.Printer) {
	var head []Cell
	for _, column := range s.Columns {
		head = append(head, Text(column.Title).In(terminal.Dim))
	}
	rows := append([][]Cell{head}, s.Rows...)
	widths := make([]int, len(head))
	for _, row := range rows {
		for i, cell := range row {
			width := utf8.RuneCountInString(cell.Text.String())
			widths[i] = max(widths[i], min(width, maxColumnWidth))
		}
	}
	for _, row := range rows {
		s.printRow(p, row, widths)
	}
}

// printRow gives the whole row the style of its last cell that has one.
func (s *Section) printRow(p *terminal.Printer, row []Cell, widths []int) {
	style := terminal.Plain
	padded := make([]redact.Text, len(row))
	for i, cell := range row {
		style = cmp.Or(cell.Style, style)
		switch {
		case s.Columns[i].AlignRight:
			padded[i] = cell.Text.PadLeft(widths[i])
		case i < len(row)-1:
			padded[i] = cell.Text.PadRight(widths[i])
		default:
			padded[i] = cell.Text
		}
	}
	p.Styled(style, indented(redact.Join(padded, "  ")))
}

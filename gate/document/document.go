// Package document is a page that is put together once and written in several formats.
//
// Start with [Document]. Fill it with sections, which [Table] and the makers of a
// [Cell] help with, and then call [Document.Write]. All its text is a
// [redact.Text], which each format escapes in its own way.
package document

import (
	"fmt"
	"io"
	"math"

	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/terminal"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Document is a title over sections.
type Document struct {
	Title    redact.Text
	Sections []Section

	writeJSON func(io.Writer) error
}

// New returns a document without sections. Its JSON form is data, as it is by
// the time of writing.
func New[T any](title redact.Text, data *T) *Document {
	return &Document{Title: title, writeJSON: func(w io.Writer) error { return terminal.WriteJSON(w, data) }}
}

// Add leaves out a section that has nothing to show.
func (d *Document) Add(sections ...Section) {
	for _, s := range sections {
		if len(s.Lines) > 0 || s.hasList() {
			d.Sections = append(d.Sections, s)
		}
	}
}

// Formats lists the names that [Document.Write] takes.
func Formats() []string { return []string{"text", "markdown", "json"} }

// Write draws the document in the named format. Only one that [New] has made has a JSON form.
func (d *Document) Write(w io.Writer, format string, colour bool) error {
	switch {
	case format == "text":
		return d.writeText(w, colour)
	case format == "markdown":
		return d.writeMarkdown(w)
	case format == "json" && d.writeJSON != nil:
		return d.writeJSON(w)
	}
	return fmt.Errorf("cannot write this document as %q", format)
}

// A Section is a heading over any of: lines, a checklist, a table, a diff.
type Section struct {
	Title   redact.Text
	Lines   []Cell
	Checks  []redact.Text
	Columns []Column
	Rows    [][]Cell
	// Diff has lines that are coloured by a leading + or -.
	Diff []redact.Text
	// More counts the rows, or the lines of the diff, that were left out.
	More int
	// Brief, unless it is 0, is how many rows are enough at first. A page folds the others away, and
	// text and Markdown leave them out.
	Brief int
	// Rest, unless it is zero, is a command that lists what was left out.
	Rest redact.Text
}

// inBrief leaves out the rows that a page would fold away.
func (s *Section) inBrief() *Section {
	brief := *s
	if s.Brief > 0 {
		shown, more := words.First(s.Rows, s.Brief)
		brief.Rows = shown
		brief.More += more
	}
	return &brief
}

// Folded counts the rows beyond [Section.Brief].
func (s *Section) Folded() int { return len(s.Rows) - len(s.inBrief().Rows) }

func (s *Section) hasList() bool { return len(s.Checks)+len(s.Rows)+len(s.Diff) > 0 }

// A Column is the head of one column of a table.
type Column struct {
	Title      redact.Text
	AlignRight bool
}

// Left is a column of text.
func Left(title string) Column { return Column{Title: redact.String(title)} }

// Right is a column of numbers.
func Right(title string) Column { return Column{Title: redact.String(title), AlignRight: true} }

// AllRows is the limit of a table that leaves nothing out.
const AllRows = math.MaxInt

// Table makes a section with a row for each of the first items.
func Table[T any](title string, items []T, maxRows int, row func(T) []Cell, columns ...Column) Section {
	shown, more := words.First(items, maxRows)
	s := Section{Title: redact.String(title), Columns: columns, More: more}
	for _, item := range shown {
		s.Rows = append(s.Rows, row(item))
	}
	return s
}

// A Cell is a line, or one cell of a table.
type Cell struct {
	Text redact.Text
	// IsCode asks for a fixed-width font.
	IsCode bool
	Style  terminal.Style
}

// Text is a cell of prose.
func Text(text redact.Text) Cell { return Cell{Text: text} }

// Textf formats and redacts a cell of prose.
func Textf(format string, args ...any) Cell { return Text(redact.Sprintf(format, args...)) }

// Code is a cell in a fixed-width font.
func Code(text redact.Text) Cell { return Cell{Text: text, IsCode: true} }

// Number is a cell with a count.
func Number(n int) Cell { return Text(redact.String(words.Number(n))) }

// In returns the cell in a style.
func (c Cell) In(style terminal.Style) Cell {
	c.Style = style
	return c
}

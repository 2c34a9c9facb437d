package document

import (
	"io"

	"github.com/agentgate/agentgate/gate/internal/markdown"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/terminal"
)

func (d *Document) writeMarkdown(w io.Writer) error {
	var page markdown.Page
	page.Paragraph("## %s", d.Title)
	for _, s := range d.Sections {
		s.AddTo(&page)
	}
	_, err := io.WriteString(w, page.String())
	return err
}

// AddTo writes the section as Markdown.
func (s *Section) AddTo(page *markdown.Page) {
	s = s.inBrief()
	if !s.Title.IsZero() {
		page.Paragraph("### %s", s.Title)
	}
	for _, line := range s.Lines {
		// A line of its own could otherwise be read as a list, rule or heading.
		page.Paragraph("<span>%s</span>", line.markdown())
	}
	for _, check := range s.Checks {
		page.Line("- [ ] %s", check)
	}
	if len(s.Rows) > 0 {
		s.addTableTo(page)
	}
	for i, line := range s.Diff {
		if i < len(s.Diff)-1 {
			page.Line("%s<br>", markdown.Code(line))
		} else {
			page.Line("%s", markdown.Code(line))
		}
	}
	switch {
	case !s.hasList():
	case s.More > 0 && !s.Rest.IsZero():
		page.End(0, "row")
		page.Paragraph("… and %s: %s", words.Count(s.More, "more row"), markdown.Command(s.Rest))
	case len(s.Diff) > 0:
		page.End(s.More, "line")
	default:
		page.End(s.More, "row")
	}
}

func (s *Section) addTableTo(page *markdown.Page) {
	var columns []markdown.Column
	for _, column := range s.Columns {
		columns = append(columns, markdown.Column{Title: markdown.Text(column.Title), AlignRight: column.AlignRight})
	}
	page.Table(columns...)
	for _, row := range s.Rows {
		cells := make([]markdown.Inline, len(row))
		for i, cell := range row {
			cells[i] = cell.markdown()
		}
		page.Row(cells...)
	}
}

func (c Cell) markdown() markdown.Inline {
	switch {
	case c.IsCode:
		return markdown.Code(c.Text)
	case c.Style == terminal.Red && !c.Text.IsZero():
		return markdown.Format("**%s**", c.Text.TrimSpace())
	}
	return markdown.Text(c.Text)
}

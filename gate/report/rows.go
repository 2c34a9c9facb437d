package report

import (
	"html/template"
	"strings"

	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/policy/redact"
)

// The rows of findings and tables are nearly all of a full page, and a template takes
// many times as long to draw them. So they are written here.

// A rowWriter escapes all but the markup, which can only be constants.
type rowWriter struct{ out strings.Builder }

type markup string

func (w *rowWriter) tag(m markup) { w.out.WriteString(string(m)) }

// wrap writes nothing for an empty text.
func (w *rowWriter) wrap(before markup, text redact.Text, after markup) {
	if !text.IsZero() {
		w.tag(before)
		w.out.WriteString(template.HTMLEscapeString(text.String()))
		w.tag(after)
	}
}

func (w *rowWriter) html() template.HTML { return template.HTML(w.out.String()) }

// callRows are the items of a finding's list. The style folds away those that are "late".
func callRows(calls []pageCall) template.HTML {
	var w rowWriter
	for i, call := range calls {
		if i < briefRows {
			w.tag("\n<li>")
		} else {
			w.tag("\n" + `<li class="late">`)
		}
		w.wrap(`<span class="where"><code>`, call.Place, `</code> <span class="quiet">`)
		w.wrap("", call.ID, " · ")
		w.out.WriteString(words.Time(call.Time))
		w.wrap(" · ", call.Actor, "")
		w.wrap(" · ", call.Outcome, "")
		w.wrap(" · approved by ", call.ApprovedBy, "")
		w.tag("</span></span><span>")
		w.wrap(`<code class="args">`, call.Preview, "</code>")
		w.wrap(`<span class="detail">`, call.Detail, "</span>")
		for _, match := range call.Matches {
			w.wrap(`<span class="detail">`, match.Line(), "</span>")
		}
		w.wrap(`<span class="detail quiet">Session `, call.Session, "</span>")
		w.tag("</span></li>")
	}
	return w.html()
}

func tableRows(s document.Section) template.HTML {
	var w rowWriter
	brief := len(s.Rows) - s.Folded()
	for i, row := range s.Rows {
		if i < brief {
			w.tag("\n<tr>")
		} else {
			w.tag("\n" + `<tr class="late">`)
		}
		for j, cell := range row {
			w.tag("<td")
			w.wrap(` data-title="`, s.Columns[j].Title, `"`)
			if s.Columns[j].AlignRight {
				w.tag(` class="n"`)
			}
			w.tag(">")
			w.cell(cell)
			w.tag("</td>")
		}
		w.tag("</tr>")
	}
	return w.html()
}

func (w *rowWriter) cell(c document.Cell) {
	switch tone := toneClasses[c.Style]; {
	case c.IsCode:
		w.wrap(`<code class="args">`, c.Text, "</code>")
	case tone != "":
		w.wrap(`<span class="tone-`+tone+`">`, c.Text, "</span>")
	default:
		w.wrap("<span>", c.Text, "</span>")
	}
}

func drawCell(c document.Cell) template.HTML {
	var w rowWriter
	w.cell(c)
	return w.html()
}

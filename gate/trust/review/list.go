package review

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/trust"
	"github.com/agentgate/agentgate/policy/lock"
	"github.com/agentgate/agentgate/policy/redact"
)

// List has the servers of one level, or of all.
func (p *Project) List(level lock.Level) *Page {
	entries := p.file.Entries(level)
	title := redact.Sprintf("%s in gate.lock", words.Count(len(entries), "server"))
	if !p.file.Exists {
		title = redact.Const("There is no gate.lock, so any server may run; gate trust add pins the project's")
	}
	d := document.New(title, &struct {
		Count   int           `json:"count"`
		Servers []trust.Entry `json:"servers"`
	}{Count: len(entries), Servers: entries})
	row := func(e trust.Entry) []document.Cell {
		return []document.Cell{
			document.Textf("%s", e.Name), document.Textf("%s", e.Level), document.Number(len(e.Tools)),
			document.Textf("%s", cmp.Or(e.Package.Name, "-")),
			document.Code(redact.String(cmp.Or(e.URL, strings.Join(e.Command, " "), "-"))),
		}
	}
	d.Add(document.Table("", entries, document.AllRows, row, document.Left("Server"), document.Left("Level"),
		document.Right("Tools"), document.Left("Package"), document.Left("Command or URL")))
	return &Page{Document: d}
}

// Show has all of one entry.
func (p *Project) Show(name string) (*Page, error) {
	if _, err := p.chosen([]string{name}); err != nil {
		return nil, err
	}
	s := p.file.Servers[name]
	whole := jsontext.Value(s.String())
	d := document.New(redact.Sprintf("%s: %s", name, summaryOf(s)), &whole)
	d.Add(document.Section{Diff: redact.String(s.String()).Lines()})
	return &Page{Document: d}, nil
}

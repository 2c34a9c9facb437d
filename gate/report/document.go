package report

import (
	"io"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/policy/redact"
)

// A documentPage is a page that has nothing but one document.
type documentPage struct {
	Assets         Assets
	Title, Version redact.Text
	Body           *pageDocument
}

// WriteDocument draws a document as an HTML page in the report's design.
func WriteDocument(w io.Writer, d *document.Document) error {
	html, err := DrawHTML(pageTemplate().Lookup("documentPage"), documentPage{
		Assets:  NewAssets("", "", "form-action 'none'"),
		Title:   d.Title,
		Version: redact.String(gate.Version()),
		Body:    &pageDocument{Document: &document.Document{Sections: d.Sections}, InJSON: true},
	})
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, string(html))
	return err
}

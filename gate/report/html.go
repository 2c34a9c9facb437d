package report

import (
	"crypto/sha256"
	_ "embed" // the page
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strings"
	"sync"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/internal/chart"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/terminal"
	"github.com/agentgate/agentgate/policy/redact"
)

const (
	maxHTMLBytes = 4_500_000
	// htmlRows to a list are more than would fit.
	htmlRows = 20_000
)

var (
	//go:embed page/report.html
	pageSource string
	//go:embed page/document.html
	documentSource string
	//go:embed page/parts.html
	partsSource string
	//go:embed page/report.css
	pageStyle string
	//go:embed page/report.js
	pageScript string
)

var toneClasses = map[terminal.Style]markup{terminal.Red: "bad", terminal.Yellow: "care", terminal.Green: "good"}

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"number":    words.Number,
		"count":     words.Count,
		"time":      words.Time,
		"percent":   words.Percent,
		"diffStyle": document.DiffStyle,
		"brief":     func() int { return briefRows },
		"minus":     func(a, b int) int { return a - b },
		"callRows":  callRows,
		"tableRows": tableRows,
		"cell":      drawCell,
		"stack":     chart.Stack,
		"tone":      func(s terminal.Style) markup { return toneClasses[s] },
	}).Parse(pageSource + documentSource + partsSource))
})

// Assets are a page's style and script, and a Content-Security-Policy that allows only those.
type Assets struct {
	Style  template.CSS
	Script template.JS
	Policy securityPolicy
}

type securityPolicy string

// NewAssets adds to the report's style. The directives join the policy, and should say where forms may go.
func NewAssets(moreStyle, script, directives string) Assets {
	// A checkout on Windows may have changed the line endings.
	style := strings.ReplaceAll(pageStyle+moreStyle, "\r", "")
	script = strings.ReplaceAll(script, "\r", "")
	allowed := fmt.Sprintf("default-src 'none'; base-uri 'none'; %s; style-src %s; script-src %s",
		directives, hashSource(style), hashSource(script))
	return Assets{Style: template.CSS(style), Script: template.JS(script), Policy: securityPolicy(allowed)}
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// writeHTML leaves rows out only if the page is full. It then tries with ever fewer, until it is small enough.
func writeHTML(w io.Writer, r *gate.Result, options Options) error {
	for rows := htmlRows; ; {
		p := newPage(r, options.Receipt, rows)
		longest, size := p.measure()
		// Drawing is slow, and not worth it for a page that is sure to be too large.
		if size < maxHTMLBytes || rows == 0 {
			html, err := DrawHTML(pageTemplate(), p)
			if err != nil {
				return err
			}
			size = len(html)
			if size < maxHTMLBytes || rows == 0 {
				_, err = io.WriteString(w, string(html))
				return err
			}
		}
		const margin = 0.85
		rows = int(float64(min(rows, longest)) * margin * maxHTMLBytes / float64(size))
	}
}

// DrawHTML executes a template so that all text in the model stays inert.
func DrawHTML[Model any](t *template.Template, model Model) (template.HTML, error) {
	var escaped, inert strings.Builder
	if err := t.Execute(&escaped, model); err != nil {
		return "", err
	}
	// The template escapes markup. This shows control and direction
	// characters, which it lets through.
	inert.Grow(escaped.Len())
	for line := range strings.Lines(escaped.String()) {
		inert.WriteString(redact.InertLine(strings.TrimSuffix(line, "\n")))
		inert.WriteByte('\n')
	}
	return template.HTML(inert.String()), nil
}

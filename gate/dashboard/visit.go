package dashboard

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/report"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

var (
	//go:embed page/*.html
	templateFiles embed.FS
	//go:embed page/dashboard.css
	style string
	//go:embed page/dashboard.js
	script string
)

var assets = sync.OnceValue(func() report.Assets {
	return report.NewAssets(style, script, "form-action 'self'; connect-src 'self'; frame-ancestors 'none'")
})

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(report.Parts()).Funcs(template.FuncMap{
		"number": words.Number,
		"count":  words.Count,
		"time":   func(t time.Time) string { return words.Time(t.UTC()) },
	}).ParseFS(templateFiles, "page/*.html"))
})

// A visit is one request, with the state of things when it came.
type visit struct {
	*Dashboard
	writer  http.ResponseWriter
	request *http.Request

	// index is nil before the first reading has ended, and on the pages that show no run.
	index     *history.Index
	held      []*guard.Approval
	heldError error
	// stopped is why the kill switch is on, or empty.
	stopped string
}

// A failure is an error that has an HTTP status.
type failure struct {
	status int
	text   redact.Text
}

func (f *failure) Error() string { return f.text.String() }

func (d *Dashboard) withRuns(show func(*visit) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v := &visit{Dashboard: d, writer: w, request: r, index: d.records.soon(r.Context())}
		// The script can wait for the first reading if it has the saved list to show meanwhile.
		hasSavedList := v.index != nil && !v.index.IsPartial
		if r.Header.Get("If-None-Match") != "" && hasSavedList && v.awaitIndex() != nil {
			return
		}
		v.answer(show)
	}
}

// withoutRuns is for the pages that must not wait for the records.
func (d *Dashboard) withoutRuns(show func(*visit) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v := &visit{Dashboard: d, writer: w, request: r}
		v.answer(show)
	}
}

func (v *visit) answer(show func(*visit) error) {
	if v.project != nil {
		v.held, v.heldError = v.project.Approvals.List()
		v.stopped = v.project.Kill.Reason()
	}
	if version := v.version(); version != "" && version == v.request.Header.Get("If-None-Match") {
		v.writer.WriteHeader(http.StatusNotModified)
		return
	}
	if err := show(v); err != nil {
		v.showError(err)
	}
}

// version changes whenever the page may have. The answer to a form has none, and is not asked for again.
func (v *visit) version() string {
	if v.request.Method == http.MethodPost {
		return ""
	}
	// With the minute, since filters and marks depend on the time.
	state := fmt.Appendf(nil, "%d %q %v\n", time.Now().Unix()/60, v.stopped, v.heldError)
	if v.index != nil {
		state = fmt.Appendf(state, "%s %t\n", v.index.Stamp, v.index.IsProvisional)
	}
	for _, a := range v.held {
		state = fmt.Appendf(state, "%s %s %d %q %v\n", a.ID, a.Status, a.Needs, a.By, a.Expires)
	}
	return fmt.Sprintf(`"%.12x"`, sha256.Sum256(state))
}

// awaitIndex is for a page that the saved list cannot answer.
func (v *visit) awaitIndex() error {
	if v.index == nil || v.index.IsProvisional {
		v.index = v.records.current(v.request.Context())
	}
	return v.request.Context().Err()
}

func (v *visit) showError(err error) {
	status := http.StatusInternalServerError
	if f, ok := errors.AsType[*failure](err); ok {
		status = f.status
	} else if _, ok := errors.AsType[event.Problem](err); ok {
		status = http.StatusConflict
	}
	frame := v.frame("", redact.String(http.StatusText(status)))
	frame.status = status
	if err := draw(v, "error.html", frame, redact.String(err.Error())); err != nil {
		http.Error(v.writer, "cannot draw the page: "+redact.Stored(err.Error()), http.StatusInternalServerError)
	}
}

func (v *visit) redirect(path string) error {
	http.Redirect(v.writer, v.request, v.base+path, http.StatusSeeOther)
	return nil
}

// A frame is what every page has.
type frame struct {
	Assets        report.Assets
	Base, Version string
	// Section is the part of the navigation that the page belongs to.
	Section        string
	Title, Subject redact.Text
	IsProject      bool
	Waiting        int
	Stopped        redact.Text

	status int
}

func (v *visit) frame(section string, title redact.Text) frame {
	f := frame{
		Assets: assets(), Base: v.base, Version: v.version(), Section: section, Title: title,
		Subject: redact.Const("this machine"), Stopped: redact.String(v.stopped), status: http.StatusOK,
	}
	if v.project != nil {
		f.IsProject = true
		f.Subject = redact.Name(filepath.Base(v.project.Root))
	}
	for _, a := range v.held {
		if a.Status == guard.Pending {
			f.Waiting++
		}
	}
	return f
}

type page[Content any] struct {
	frame
	Content Content
}

func draw[Content any](v *visit, name string, f frame, content Content) error {
	html, err := report.DrawHTML(templates().Lookup(name), page[Content]{frame: f, Content: content})
	if err != nil {
		return err
	}
	v.writer.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.writer.WriteHeader(f.status)
	_, _ = io.WriteString(v.writer, string(html)) // the browser has gone
	return nil
}

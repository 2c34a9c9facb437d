// Package dashboard serves a project's runs, its held calls and its kill switch to
// a browser on the same machine.
//
// Start with [Listen]. The pages are drawn on the server, from package history and
// the parts of the HTML report, and work without their script, which only keeps them
// up to date. Every request needs the token in its path; a change also needs a
// POST from one of these pages.
package dashboard

import (
	"cmp"
	"fmt"
	"net/http"
	"path"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/gate/internal/web"
	"github.com/agentgate/agentgate/policy/redact"
)

// Options say what a dashboard shows, and where.
type Options struct {
	// Address is HOST:PORT on the loopback interface. Empty means a port that depends on the project.
	Address string
	Source  history.Source
	// Project is nil for a machine's history, where nothing can be decided or stopped.
	Project *Project
}

// A Project is what a dashboard may act on.
type Project struct {
	// Root is the absolute path of its top.
	Root      string
	Approvals guard.Approvals
	Kill      guard.KillSwitch
	// User is the name that is offered for a decision.
	User string
}

// A Dashboard is a running server.
type Dashboard struct {
	// URL is the first page's. It holds the token.
	URL string

	server  *web.Server
	base    string // the path that every link starts with
	project *Project
	records *records
}

// Listen serves until [Dashboard.Stop]. It returns before the records have been read.
func Listen(options Options) (*Dashboard, error) {
	if err := options.Source.Validate(); err != nil {
		return nil, err
	}
	subject := "machine"
	if options.Project != nil {
		subject = "project " + options.Project.Root
	}
	token, err := tokenFor(subject)
	if err != nil {
		return nil, err
	}
	d := &Dashboard{base: "/" + token, project: options.Project, records: newRecords(options.Source)}
	d.server, err = web.Listen(web.ServerOptions{
		Address:      cmp.Or(options.Address, usualAddress(subject)),
		Token:        token,
		WithoutToken: http.HandlerFunc(refuseWithoutToken),
	}, d.handler())
	if err != nil {
		return nil, fmt.Errorf("cannot start the dashboard: %w; --listen chooses another address", err)
	}
	d.URL = d.server.URL + "/"
	d.records.refresh()
	return d, nil
}

// Stop waits for the requests and the reading that are under way.
func (d *Dashboard) Stop() {
	d.server.Stop()
	d.records.readers.Wait()
}

func refuseWithoutToken(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, `this address lacks the token; open the one that "gate ui" printed`, http.StatusForbidden)
}

func (d *Dashboard) handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", d.withRuns(showRuns))
	mux.Handle("GET /runs/{run}", d.withRuns(showReceipt))
	mux.Handle("GET /runs/{run}/findings", d.withRuns(showFindings))
	mux.Handle("GET /runs/{run}/timeline", d.withRuns(showTimeline))
	mux.Handle("GET /runs/{run}/writes", d.withRuns(showWrites))
	mux.Handle("GET /runs/{run}/record", d.withRuns(showRecord))
	mux.Handle("GET /runs/{run}/against/{other}", d.withRuns(showComparison))
	mux.Handle("GET /", d.withoutRuns(showUnknown))
	if d.project != nil {
		mux.Handle("GET /held", d.withoutRuns(showHeldCalls))
		mux.Handle("GET /held/{id}", d.withoutRuns(showHeldCall))
		mux.Handle("GET /agents", d.withoutRuns(showKillSwitch))
		mux.Handle("POST /held/{id}/approve", d.withoutRuns(decide(guard.Approvals.Approve)))
		mux.Handle("POST /held/{id}/deny", d.withoutRuns(decide(guard.Approvals.Deny)))
		mux.Handle("POST /agents/stop", d.withoutRuns(stopAgents))
		mux.Handle("POST /agents/resume", d.withoutRuns(resumeAgents))
	}
	return secured(mux)
}

// maxFormBytes is enough for a name and a note.
const maxFormBytes = 16 << 10

// secured adds to the server's own checks of the token, the Host and the Origin.
func secured(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", string(assets().Policy))
		header.Set("Cache-Control", "no-store")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		// The token is in the path. Under "no-referrer" a browser would not name the origin of a form.
		header.Set("Referrer-Policy", "same-origin")
		// Or the mux would redirect to the clean path, without the token.
		r.URL.Path = path.Clean("/" + r.URL.Path)
		r.URL.RawPath = ""

		if r.Method == http.MethodPost {
			if r.Header.Get("Origin") == "" {
				http.Error(w, "a change must come from a page of the dashboard", http.StatusForbidden)
				return
			}
			r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
			if r.ParseForm() != nil {
				http.Error(w, "the form is too long, or cannot be read", http.StatusBadRequest)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

func showUnknown(v *visit) error {
	return &failure{status: http.StatusNotFound, text: redact.Sprintf("There is no page at %s.", v.request.URL.Path)}
}

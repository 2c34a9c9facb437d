package llm

import (
	"bytes"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/gate/llm/internal/wire"
	"github.com/agentgate/agentgate/policy/event"
)

// A Rewriter may change a request after all of it has been recorded and, in a mode that guards,
// has passed. What it adds is not judged. On a failure of its own, it leaves the request as it is.
// It is called for many requests at once.
type Rewriter func(ctx context.Context, request *Outbound)

// An Outbound is a request for a model's answer that is about to leave.
type Outbound struct {
	Format wire.Format
	// Session is the ledger's. Subagents and side requests may share one.
	Session string

	// Body is a valid JSON object. Replace it rather than change its bytes.
	Body []byte
	// Model is put into the body, or into Gemini's path, if it is changed.
	Model string
	// Upstream, if it is changed to another origin, gets no credential.
	Upstream url.URL
	// Notes go on the first line that the ledger gets of the answer.
	Notes []ledger.Note
}

// rewrite is the one place where a request may change. plain is its body, without compression.
func (x *exchange) rewrite(plain []byte) {
	if x.config.Rewrite == nil || x.endpoint.Use != wire.Generates {
		return
	}
	out := Outbound{Format: x.endpoint.Format, Session: x.session, Body: plain, Model: x.model, Upstream: *x.upstream}
	x.config.Rewrite(x.in.Context(), &out)

	x.notes = out.Notes
	x.isElsewhere = out.Upstream.Scheme != x.upstream.Scheme || out.Upstream.Host != x.upstream.Host
	x.upstream = &out.Upstream
	x.in = x.in.Clone(x.in.Context())
	switch named := gjson.GetBytes(out.Body, "model"); {
	case out.Model == x.model:
	case x.endpoint.Model != "":
		x.in.URL.Path = strings.Replace(x.in.URL.Path, "/"+x.model+":", "/"+out.Model+":", 1)
		x.in.URL.RawPath = ""
		x.model = out.Model
	case named.Index > 0:
		end := named.Index + len(named.Raw)
		out.Body = slices.Concat(out.Body[:named.Index], []byte(event.Quote(out.Model)), out.Body[end:])
		x.model = out.Model
	}
	if !bytes.Equal(out.Body, plain) {
		x.body = out.Body
		x.sentBytes = len(out.Body)
		x.in.Header.Del("Content-Encoding")
	}
}

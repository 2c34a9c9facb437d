package llm

import (
	"cmp"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/gate/llm/internal/compact"
	"github.com/agentgate/agentgate/gate/llm/internal/dialog"
	"github.com/agentgate/agentgate/gate/llm/internal/route"
	"github.com/agentgate/agentgate/gate/llm/internal/wire"
	"github.com/agentgate/agentgate/policy/event"
)

// Compaction says when and how a request's history is made smaller.
type Compaction struct {
	// Budget is the size in tokens above which a request may be compacted. Zero means 60,000.
	Budget int
	// URL, if set, is a server with Ollama's chat API, whose Model writes summaries.
	URL, Model string
}

// rewriters are nil unless they were asked for.
type rewriters struct {
	compactor *compact.Compactor
	router    *route.Router
}

func (f *Front) openRewriters() (err error) {
	if c := f.config.Compaction; c != nil {
		options := compact.Options{
			Budget: cmp.Or(c.Budget, compact.DefaultBudget),
			Dir:    filepath.Join(f.guard.StateDir(), "compaction"),
			Warn:   func(err error) { f.config.Warn("compaction: %v", err) },
		}
		if c.URL != "" {
			options.Summariser = compact.NewSummariser(c.URL, c.Model)
		}
		f.compactor, err = compact.New(options)
		if err != nil {
			return err
		}
	}
	if table := f.config.Routing; table != nil && table.Enabled {
		warn := func(err error) { f.config.Warn("kept the client's model: %v", err) }
		f.router, err = route.New(table, filepath.Join(f.guard.StateDir(), "routing"), warn)
	}
	return err
}

// rewrite is the one place where a request may change. All of it has been recorded by
// then and, in a mode that guards, has passed. plain is its body, without compression.
func (x *exchange) rewrite(request *wire.Request, plain []byte) {
	if x.compactor == nil && x.router == nil {
		return
	}
	d := dialog.Of(request, plain, x.keys)
	switch {
	case x.endpoint.Use == wire.Generates:
		plain = x.compact(d)
		x.route(d, plain)
	case x.endpoint.Use == wire.Counts && x.compactor != nil: // thinking is checked there too
		x.adopt(x.compactor.Repeat(d))
	}
}

// compact returns the body that is left.
func (x *exchange) compact(d *dialog.Dialog) []byte {
	if x.compactor == nil {
		return d.Body
	}
	outcome := x.compactor.Compact(x.in.Context(), d)
	x.adopt(outcome)
	x.note("compaction_phase", outcome.Phase)
	x.note("compaction_tokens_before", strconv.Itoa(outcome.TokensBefore))
	x.note("compaction_tokens_after", strconv.Itoa(outcome.TokensAfter))
	if outcome.Failure != nil {
		x.note("compaction_failure", outcome.Failure.Error())
	}
	return outcome.Body
}

func (x *exchange) adopt(outcome compact.Outcome) {
	if outcome.Phase != compact.Unchanged {
		x.setBody(outcome.Body)
	}
}

func (x *exchange) route(d *dialog.Dialog, plain []byte) {
	if x.router == nil {
		return
	}
	x.routed = x.router.Route(x.in.Context(), d, x.turn.Conversation())
	tier := x.routed.Tier
	if tier.Model != "" && tier.Model != x.model {
		x.setModel(tier.Model, plain)
	}
	if tier.Upstream != nil {
		x.setUpstream(tier.Upstream)
		x.note("routing_upstream", tier.Upstream.Host) // the rest may hold a key
	}
	x.note("routing_tier", tier.Name)
	x.note("routing_model", x.model)
	x.note("routing_reason", x.routed.Reason)
}

// withdrawRoute is for an upstream that has failed.
func (x *exchange) withdrawRoute() {
	if x.router != nil {
		x.router.Withdraw(x.routed)
	}
}

func (x *exchange) setModel(model string, plain []byte) {
	if x.endpoint.Model == "" {
		x.setBody(dialog.Apply(plain, dialog.Replace(gjson.GetBytes(plain, "model"), event.Quote(model))))
	} else {
		x.in = x.in.Clone(x.in.Context())
		x.in.URL.Path = strings.Replace(x.in.URL.Path, "/"+x.model+":", "/"+model+":", 1)
		x.in.URL.RawPath = ""
	}
	x.model = model
}

func (x *exchange) setUpstream(upstream *url.URL) {
	x.isElsewhere = upstream.Scheme != x.upstream.Scheme || upstream.Host != x.upstream.Host
	x.upstream = upstream
}

func (x *exchange) setBody(plain []byte) {
	x.body = plain
	x.sentBytes = len(plain)
	x.in = x.in.Clone(x.in.Context())
	x.in.Header.Del("Content-Encoding")
}

func (x *exchange) note(name, text string) {
	x.notes = append(x.notes, ledger.Note{Name: name, Text: text})
}

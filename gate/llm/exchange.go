package llm

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/internal/web"
	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/gate/llm/internal/conversation"
	"github.com/agentgate/agentgate/gate/llm/internal/route"
	"github.com/agentgate/agentgate/gate/llm/internal/wire"
	"github.com/agentgate/agentgate/policy/agents"
	"github.com/agentgate/agentgate/policy/redact"
)

// An exchange is one request on its way out, and its answer on its way back.
type exchange struct {
	*Front
	w        http.ResponseWriter
	in       *http.Request
	endpoint wire.Endpoint
	// keys are the credentials that came with the request.
	keys redact.Known
	// client is the program that sent it, if that is known, and agent the name that the rules go by.
	client agents.Name
	agent  string

	// These are what will be sent. isElsewhere means that routing chose another upstream.
	upstream    *url.URL
	isElsewhere bool
	routed      route.Decision
	body        []byte
	// sentBytes is the size of the body, without compression.
	sentBytes int

	// turn is nil for a request that is forwarded unread.
	turn           *conversation.Turn
	session, model string
	wantsStream    bool
	// notes say how the request was rewritten, for the first line of the answer.
	notes []ledger.Note
	// keepAlive is called while a person is waited for.
	keepAlive func()
	// gapBeforeTrailer lets a client read the end of a refused stream as a piece of its own.
	gapBeforeTrailer time.Duration
}

func newExchange(f *Front, upstream *url.URL, w http.ResponseWriter, r *http.Request) *exchange {
	x := &exchange{Front: f, w: w, in: r, endpoint: wire.EndpointOf(r), upstream: upstream, keepAlive: func() {}}
	x.keys = keysOf(r, upstream, f.config.Auth)
	x.client = clientOf(r.Header)
	x.gapBeforeTrailer = 100 * time.Millisecond
	x.agent = cmp.Or(f.config.Agent, string(x.client))
	x.session = cmp.Or(r.Header.Get(sessionHeader), f.config.Session, ownSessionOf(r.Header))
	return x
}

func (x *exchange) serve() {
	if x.in.URL.Path == "/_health" {
		_, _ = io.WriteString(x.w, "ok\n") // the client may have gone
		return
	}
	defer func() { x.turn.End() }()
	if failure := x.admit(); failure != nil {
		x.fail(failure)
		return
	}
	x.forward()
}

// admit does all that comes before a request leaves.
func (x *exchange) admit() *wire.Error {
	if failure := x.authenticate(); failure != nil {
		return failure
	}
	if x.in.Header.Get("Upgrade") != "" { // Codex tries a WebSocket first, so this is no cause for a warning
		return &wire.Error{Status: http.StatusUpgradeRequired, Message: "gate: the proxy speaks only HTTP"}
	}
	if reason := x.config.Kill.Reason(); reason != "" {
		return x.refuse(guard.Killed(reason))
	}
	var err error
	x.body, err = readBody(x.in)
	if err != nil {
		status := http.StatusBadRequest
		if _, isTooLarge := errors.AsType[web.TooLargeError](err); isTooLarge {
			status = http.StatusRequestEntityTooLarge
		}
		return x.failure(status, &guard.Refusal{
			Code: codeUnchecked, Cause: "the request cannot be read: " + err.Error(), Fix: "send less at once",
		})
	}
	if len(x.body) == 0 || x.endpoint.Use == wire.Unknown && x.isAllowed() {
		return nil
	}

	plain, request, err := x.parse()
	if err != nil {
		return x.refuse(x.unchecked(err.Error()))
	}
	x.model = strings.Clone(request.Model) // or it would keep the body
	x.wantsStream = request.Streams
	x.sentBytes = len(plain)
	if refusal := x.screen(request); refusal != nil {
		return x.refuse(refusal)
	}
	x.turn.Release()
	x.rewrite(request, plain)
	return x.refuse(x.checkBudget())
}

// readBody makes room at once for a body whose size is stated, or refuses it unread.
func readBody(r *http.Request) ([]byte, error) {
	switch {
	case r.ContentLength > maxBodyBytes:
		return nil, web.TooLargeError{MaxBytes: maxBodyBytes}
	case r.ContentLength < 0:
		return web.ReadAll(r.Body, maxBodyBytes)
	}
	body := make([]byte, r.ContentLength)
	_, err := io.ReadFull(r.Body, body)
	return body, err
}

func (x *exchange) isAllowed() bool {
	return slices.ContainsFunc(x.config.AllowedPaths, func(pattern string) bool {
		fits, _ := path.Match(pattern, path.Clean(x.in.URL.Path)) // a bad pattern allows nothing
		return fits
	})
}

func (x *exchange) parse() (plain []byte, request *wire.Request, err error) {
	if x.endpoint.Use == wire.Unknown {
		return nil, nil, fmt.Errorf("%s %s is not a known endpoint", x.in.Method, x.in.URL.Path)
	}
	plain, err = decompress(x.body, x.in.Header.Get("Content-Encoding"))
	if err == nil {
		request, err = wire.ParseRequest(x.endpoint, plain)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the request cannot be read: %w", err)
	}
	if request.IsBackground { // even its stream can be taken up again
		return nil, nil, errors.New("the answer to a background request can be fetched by another, unseen")
	}
	return plain, request, nil
}

func decompress(body []byte, encoding string) ([]byte, error) {
	switch encoding {
	case "", "identity":
		return body, nil
	case "gzip":
		reader, err := gzip.NewReader(bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		return web.ReadAll(reader, maxBodyBytes)
	case "zstd":
		reader, err := zstd.NewReader(bytes.NewReader(body),
			zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxBodyBytes))
		if err != nil {
			return nil, err
		}
		defer reader.Close()
		return web.ReadAll(reader, maxBodyBytes)
	}
	return nil, fmt.Errorf("its Content-Encoding is %q, and not gzip or zstd", encoding)
}

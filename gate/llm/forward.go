package llm

import (
	"bytes"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/agentgate/agentgate/gate/internal/web"
	"github.com/agentgate/agentgate/gate/llm/internal/wire"
)

// errAnswered means that the client has been given an error in place of the upstream's answer.
var errAnswered = errors.New("the proxy has answered")

// forward sends the request once, and ends it when the client hangs up.
func (x *exchange) forward() {
	var relay sync.WaitGroup
	defer relay.Wait() // also when the reverse proxy panics, as it does to cut the client off
	var wasSent atomic.Bool
	body := bytes.NewReader(x.body)
	x.body = nil
	proxy := httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { x.address(r, body) },
		Transport: x.transport, BufferPool: copyBuffers{}, ErrorLog: log.New(io.Discard, "", 0),
		ModifyResponse: func(response *http.Response) error {
			if failure := x.receive(response, &relay); failure != nil {
				x.fail(failure)
				return errAnswered
			}
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) {
			if errors.Is(err, errAnswered) {
				return
			}
			if x.turn != nil && wasSent.Load() {
				x.conclude(&wire.Answer{}, 0, true)
			}
			if x.in.Context().Err() == nil {
				x.withdrawRoute()
				x.fail(x.upstreamFailure("the upstream did not answer: " + web.WithoutURL(err).Error()))
			}
		},
	}
	trace := &httptrace.ClientTrace{WroteRequest: func(wrote httptrace.WroteRequestInfo) {
		wasSent.Store(true)
		if wrote.Err == nil {
			body.Reset(nil) // or it would stay for as long as the answer streams
		}
	}}
	proxy.ServeHTTP(x.w, x.in.WithContext(httptrace.WithClientTrace(x.in.Context(), trace)))
}

func (x *exchange) address(r *httputil.ProxyRequest, body *bytes.Reader) {
	if x.isElsewhere {
		dropCredentials(r.Out)
	} else {
		x.config.Auth.supply(r.Out)
	}
	r.SetURL(x.upstream)
	r.Out.Header.Del(sessionHeader)
	r.Out.Header.Del("Expect")
	if x.turn != nil || x.config.Auth != nil {
		r.Out.Header.Del("Accept-Encoding") // the transport then asks for gzip, and undoes it
	}
	r.Out.TransferEncoding = nil
	r.Out.ContentLength = body.Size()
	r.Out.Body = nil
	if body.Size() > 0 {
		// Without GetBody, the transport cannot send it a second time.
		r.Out.Body = io.NopCloser(body)
	}
}

// receive puts the guard between an answer and the client. The upstream's errors pass as they are.
func (x *exchange) receive(response *http.Response, relay *sync.WaitGroup) *wire.Error {
	switch {
	case response.StatusCode/100 == 3 && response.Header.Get("Location") != "" && x.turn != nil:
		// The client would follow it with its key, and get an answer that nobody has seen.
		return x.upstreamFailure("the upstream redirects to another address")
	case response.StatusCode/100 != 2:
		x.withdrawRoute()
		x.config.Auth.withhold(response)
		return nil
	case x.turn == nil || x.endpoint.Use == wire.Counts:
		return nil
	case response.Header.Get("Content-Encoding") != "" && response.Header.Get("Content-Encoding") != "identity":
		return x.conclude(&wire.Answer{Fault: "it has an encoding that was not asked for"}, 0, false)
	case web.IsEventStream(response), x.wantsStream && !strings.Contains(response.Header.Get("Content-Type"), "json"):
		upstream := response.Body
		reader, writer := io.Pipe()
		response.Body = streamBody{PipeReader: reader, upstream: upstream}
		response.ContentLength = -1
		response.Header.Del("Content-Length")
		relay.Go(func() { _ = writer.CloseWithError(x.relay(upstream, writer)) })
		return nil
	}

	body, err := web.ReadAll(response.Body, maxBodyBytes)
	_ = response.Body.Close() // only read
	if err != nil {
		x.conclude(&wire.Answer{}, len(body), true)
		return x.upstreamFailure("the upstream's answer cannot be read: " + err.Error())
	}
	setWholeBody(response, body)
	return x.conclude(wire.ParseAnswer(x.endpoint, body), 0, false)
}

// setWholeBody states the body's length, so that it leaves in one write.
func setWholeBody(response *http.Response, body []byte) {
	response.Body = io.NopCloser(bytes.NewReader(body))
	response.ContentLength = int64(len(body))
	response.Header.Set("Content-Length", strconv.Itoa(len(body)))
}

// A streamBody is what the relay lets through.
type streamBody struct {
	*io.PipeReader
	upstream io.Closer
}

func (b streamBody) Close() error { return errors.Join(b.PipeReader.Close(), b.upstream.Close()) }

// copyBuffers are small, since each open stream holds one.
type copyBuffers struct{}

const copyBufferBytes = 8 << 10

func (copyBuffers) Get() []byte { return make([]byte, copyBufferBytes) }
func (copyBuffers) Put([]byte)  {}

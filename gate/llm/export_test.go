package llm

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
)

// Relay is for tests that choose each read of a stream, which a socket does not allow.
func (f *Front) Relay(path, request string, answer io.Reader) string {
	w := httptest.NewRecorder()
	in := httptest.NewRequest(http.MethodPost, path, strings.NewReader(request))
	in.Header.Set(sessionHeader, "relayed") // so that the request is recorded once
	x := newExchange(f, &url.URL{}, w, in)
	x.gapBeforeTrailer = 0
	if failure := x.admit(); failure != nil {
		return failure.Message
	}
	_ = x.relay(answer, w) // the client's bytes show it
	return w.Body.String()
}

package listen

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/agentgate/agentgate/gate/internal/web"
	"github.com/agentgate/agentgate/gate/mcp/internal/rpc"
)

// The error codes that MCP adds to those of JSON-RPC.
const (
	headerMismatch      = -32020
	missingCapabilities = -32021
	unsupportedRevision = -32022
)

// errorStatuses are those that 2026-07-28 gives to errors. A client tells by them whether to fall back to a handshake.
var errorStatuses = map[int64]int{
	rpc.MethodNotFound:  http.StatusNotFound,
	rpc.InvalidParams:   http.StatusBadRequest,
	missingCapabilities: http.StatusBadRequest,
	unsupportedRevision: http.StatusBadRequest,
}

const (
	// keepAlive is well within the time that clients and gateways wait for a byte.
	keepAlive = 15 * time.Second
	// writeTimeout keeps a client that has stopped reading from holding up its session for good.
	writeTimeout = time.Minute
)

// A reply is plain JSON if the one answer comes first and soon, and otherwise a stream of events.
type reply struct {
	w         http.ResponseWriter
	mayBeJSON bool
	hasBegun  bool
}

// stream writes an outlet's messages until its answers are complete, or the client or the session has gone.
func (r *reply) stream(client context.Context, in *session, out *outlet) {
	if !r.mayBeJSON {
		r.write(": open\n\n")
	}
	tick := time.NewTicker(keepAlive)
	defer tick.Stop()
	for answers := 0; out.due == 0 || answers < out.due; {
		m, isOpen := r.next(client, in, out, tick.C)
		switch {
		case !isOpen:
			r.failUnanswered(in, out)
			return
		case m == nil:
			answers++
			r.write(": withdrawn\n\n")
		case m.IsResponse() && r.mayBeJSON && !r.hasBegun:
			r.hasBegun = true
			writeJSON(r.w, statusOf(m, in), m.Text)
			return
		default:
			r.writeMessage(m.Text)
			if m.IsResponse() {
				answers++
			}
		}
	}
}

const endedText = "the session has ended without an answer; the proxy's log may say why"

// failUnanswered ends a stream that has begun, whose client would otherwise wait until its own timeout.
func (r *reply) failUnanswered(in *session, out *outlet) {
	if !r.hasBegun {
		return
	}
	for _, id := range in.unanswered(out) {
		r.writeMessage(rpc.Fail(id, rpc.InternalError, endedText))
	}
}

func (r *reply) writeMessage(text string) {
	r.write("event: message\ndata: " + onOneLine(text) + "\n\n")
}

func (r *reply) next(client context.Context, in *session, out *outlet, tick <-chan time.Time) (*rpc.Message, bool) {
	for {
		select {
		case m := <-out.messages:
			return m, true
		case <-tick:
			r.write(": waiting\n\n")
		case <-client.Done():
			return nil, false
		case <-in.ended:
			if len(out.messages) == 0 { // a server may answer and then end
				return nil, false
			}
		}
	}
}

func statusOf(response *rpc.Message, in *session) int {
	if status, isSpecial := errorStatuses[response.Error.Get("code").Int()]; isSpecial && in.isShared {
		return status
	}
	return http.StatusOK
}

// write needs no error: after one, the request's context ends.
func (r *reply) write(events string) {
	if !r.hasBegun {
		r.hasBegun = true
		r.w.Header().Set("Content-Type", web.EventStreamType)
		r.w.Header().Set("Cache-Control", "no-store")
		r.w.Header().Set("X-Accel-Buffering", "no")
	}
	control := http.NewResponseController(r.w)
	_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
	_, _ = io.WriteString(r.w, events)
	_ = control.Flush()
	_ = control.SetWriteDeadline(time.Time{})
}

func writeJSON(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", jsonType)
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, text) // the client has gone
}

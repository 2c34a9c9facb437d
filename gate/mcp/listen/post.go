package listen

import (
	"errors"
	"mime"
	"net/http"
	"strings"

	"github.com/agentgate/agentgate/gate/guard/keys"
	"github.com/agentgate/agentgate/gate/internal/web"
	"github.com/agentgate/agentgate/gate/mcp/internal/rpc"
	"github.com/agentgate/agentgate/gate/mcp/internal/upstream"
)

const (
	sessionHeader  = "Mcp-Session-Id"
	revisionHeader = "Mcp-Protocol-Version"
	jsonType       = "application/json"
	// maxBodyBytes is far below what a pipe takes, since many agents share this process.
	maxBodyBytes = 64 << 20
)

func (s *Server) post(w http.ResponseWriter, r *http.Request, key keys.Key) error {
	messages, isBatch, err := readMessages(r)
	if err != nil {
		return err
	}
	first := messages[0]
	isHandshake := first.Method == rpc.Initialize && first.IsRequest()
	var in *session
	switch id := r.Header.Get(sessionHeader); {
	case first.Revision() != "" || r.Header.Get(revisionHeader) >= upstream.FirstStateless && !isHandshake:
		if err := checkHeaders(r.Header, first, isBatch); err != nil {
			return err
		}
		in, err = s.begin(key, true)
	case id != "":
		in, err = s.enter(id, key)
	case isHandshake && !isBatch:
		in, err = s.begin(key, false)
	default:
		err = refuse(http.StatusBadRequest, "the request has no "+sessionHeader+"; begin with initialize")
	}
	if err != nil {
		return err
	}
	defer s.leave(in)

	lines, out := in.take(messages)
	defer in.drop(out)
	if lines != "" {
		in.conn.Send(lines)
	}
	if out.due == 0 {
		w.WriteHeader(http.StatusAccepted)
		return nil
	}
	if !in.isShared {
		w.Header().Set(sessionHeader, in.id)
	}
	answer := &reply{w: w, mayBeJSON: !isBatch}
	answer.stream(r.Context(), in, out)
	if !answer.hasBegun {
		w.Header().Del(sessionHeader)
		return &refusal{status: http.StatusBadGateway, code: rpc.InternalError, id: idOf(first), text: endedText}
	}
	return nil
}

func idOf(m *rpc.Message) string {
	if !m.IsRequest() {
		return "null"
	}
	return m.ID.Raw
}

// readMessages returns at least one. It holds them to the proxy's own reading,
// since their ids are about to be rewritten.
func readMessages(r *http.Request) (messages []*rpc.Message, isBatch bool, err error) {
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != jsonType {
		return nil, false, refuse(http.StatusUnsupportedMediaType, "the Content-Type must be "+jsonType)
	}
	if !accepts(r, jsonType) || !accepts(r, web.EventStreamType) {
		return nil, false, refuse(http.StatusNotAcceptable, "the request must accept "+jsonType+" and "+web.EventStreamType)
	}
	body, err := web.ReadAll(r.Body, maxBodyBytes)
	if _, tooLarge := errors.AsType[web.TooLargeError](err); tooLarge {
		return nil, false, refuse(http.StatusRequestEntityTooLarge, "the body cannot be read: "+err.Error())
	}
	line := onOneLine(string(body))
	if err != nil || rpc.CheckLine(line) != nil {
		const text = "the body is not one JSON value in UTF-8"
		return nil, false, &refusal{status: http.StatusBadRequest, code: rpc.ParseError, id: "null", text: text}
	}
	messages, isBatch = rpc.Split(line)
	if len(messages) == 0 {
		return nil, false, refuse(http.StatusBadRequest, "the batch is empty")
	}
	for _, m := range messages {
		if err := rpc.Check(m); err != nil {
			return nil, false, refuse(http.StatusBadRequest, err.Error())
		}
	}
	return messages, isBatch, nil
}

// onOneLine keeps what JSON means. A tab is a space between values, and as wrong inside a string as a line's end.
func onOneLine(json string) string { return strings.NewReplacer("\r", "\t", "\n", "\t").Replace(json) }

func accepts(r *http.Request, mediaType string) bool {
	family, _, _ := strings.Cut(mediaType, "/")
	for item := range strings.SplitSeq(strings.Join(r.Header.Values("Accept"), ","), ",") {
		accepted, _, _ := mime.ParseMediaType(item)
		if accepted == mediaType || accepted == family+"/*" || accepted == "*/*" {
			return true
		}
	}
	return false
}

// checkHeaders holds a request without a session to the headers that repeat its
// body, since whatever stands before the proxy may have gone by those.
func checkHeaders(header http.Header, m *rpc.Message, isBatch bool) error {
	if isBatch {
		return refuse(http.StatusBadRequest, "there are no batches since "+upstream.FirstStateless)
	}
	if !m.IsRequest() {
		return nil
	}
	wanted := upstream.RepeatedIn(m)
	wanted.Set(revisionHeader, m.Revision())
	for _, name := range []string{revisionHeader, "Mcp-Method", "Mcp-Name"} {
		sent := header.Get(name)
		isOptional := name == "Mcp-Name" && (wanted.Get(name) == "" || sent == "" && strings.HasPrefix(m.Method, "tasks/"))
		if !isOptional && upstream.PlainText(sent) != upstream.PlainText(wanted.Get(name)) {
			text := "the header " + name + " does not match the body"
			return &refusal{status: http.StatusBadRequest, code: headerMismatch, id: m.ID.Raw, text: text}
		}
	}
	return nil
}

package upstream

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/mcp/internal/rpc"
)

const sessionHeader = "Mcp-Session-Id"

// FirstStateless is the revision from which headers repeat parts of the body.
const FirstStateless = "2026-07-28"

// A mirror is an argument that the tool's schema wants repeated in a header.
type mirror struct{ path, header string }

// headersFor returns the user's headers and those that the transport asks for.
func (e *endpoint) headersFor(m *rpc.Message) http.Header {
	header := http.Header{}
	maps.Copy(header, e.Header)
	if m.Method == rpc.Initialize {
		return header
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.session != "" {
		header.Set(sessionHeader, e.session)
	}
	revision := cmp.Or(m.Revision(), e.revision)
	if revision != "" {
		header.Set("Mcp-Protocol-Version", revision)
	}
	if revision < FirstStateless || m.Method == "" {
		return header
	}
	maps.Copy(header, RepeatedIn(m))
	if m.Method != rpc.CallTool {
		return header
	}
	for _, mirror := range e.mirrored[m.Params.Get("name").Str] {
		if value := m.Params.Get(mirror.path); value.Type != gjson.Null && value.Type != gjson.JSON {
			header.Set("Mcp-Param-"+mirror.header, headerText(value.String()))
		}
	}
	return header
}

// RepeatedIn returns the headers that repeat a message's method, and the name of what it is about.
func RepeatedIn(m *rpc.Message) http.Header {
	header := http.Header{}
	header.Set("Mcp-Method", m.Method)
	switch m.Method {
	case rpc.ReadResource:
		header.Set("Mcp-Name", headerText(m.Params.Get("uri").Str))
	case rpc.CallTool, rpc.GetPrompt:
		header.Set("Mcp-Name", headerText(m.Params.Get("name").Str))
	case rpc.GetTask, rpc.UpdateTask, rpc.CancelTask:
		header.Set("Mcp-Name", headerText(m.Params.Get("taskId").Str))
	}
	return header
}

const opening, closing = "=?base64?", "?="

// PlainText returns what such a header stands for.
func PlainText(value string) string {
	inside, isOpened := strings.CutPrefix(value, opening)
	inside, isClosed := strings.CutSuffix(inside, closing)
	if plain, err := base64.StdEncoding.DecodeString(inside); isOpened && isClosed && err == nil {
		return string(plain)
	}
	return value
}

// headerText wraps in base64 what a header could not carry as it is.
func headerText(text string) string {
	padded := text != strings.Trim(text, " ")
	unprintable := strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
	looksWrapped := strings.HasPrefix(text, opening) && strings.HasSuffix(text, closing)
	if padded || unprintable || looksWrapped {
		return opening + base64.StdEncoding.EncodeToString([]byte(text)) + closing
	}
	return text
}

// learn keeps what a response says about the headers of later requests.
func (e *endpoint) learn(request, response *rpc.Message) {
	if response.Failed() {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.revision = strings.Clone(cmp.Or(request.Revision(), e.revision))
	switch request.Method {
	case rpc.Initialize:
		e.revision = response.Result.Get("protocolVersion").Str
	case rpc.ListTools:
		for _, tool := range response.Result.Get("tools").Array() {
			e.mirrored[tool.Get("name").Str] = mirrorsIn(tool.Get("inputSchema"), "arguments")
		}
	}
}

func mirrorsIn(schema gjson.Result, parent string) (found []mirror) {
	for name, property := range schema.Get("properties").All() {
		path := parent + "." + gjson.Escape(name.Str)
		if header := property.Get("x-mcp-header").Str; header != "" {
			found = append(found, mirror{path: path, header: header})
		}
		found = append(found, mirrorsIn(property, path)...)
	}
	return found
}

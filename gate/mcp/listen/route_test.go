package listen

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/agentgate/agentgate/gate/guard/keys"
	"github.com/agentgate/agentgate/gate/mcp/internal/rpc"
)

// Whatever a client posts, the proxy gets well-formed lines, and each answer finds the id that was asked with.
// The tests with real clients are beside the proxy's, whose servers they use.
func FuzzPost(f *testing.F) {
	f.Add("{\"jsonrpc\":\"2.0\",\r\n\"id\":\"a\\n\",\"method\":\"tools/call\",\"params\":{\"name\":\"t\",\"_meta\":{\"progressToken\":7}}}")
	f.Add(`[{"jsonrpc":"2.0","id":1,"method":"ping"},{"jsonrpc":"2.0","id":1.0,"method":"ping"},{"jsonrpc":"2.0","id":4,"result":{}}]`)
	f.Fuzz(func(t *testing.T, body string) {
		r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/mcp", strings.NewReader(body))
		r.Header = http.Header{"Content-Type": {jsonType}, "Accept": {"*/*"}}
		posted, _, err := readMessages(r)
		if err != nil {
			return
		}
		in := newSession("id", keys.Key{}, true)
		lines, out := in.take(posted)
		var asked, answered string
		for _, m := range posted {
			if m.IsRequest() {
				asked += m.ID.Raw + " "
			}
		}
		for line := range strings.Lines(lines) {
			m := rpc.Parse(line)
			if rpc.CheckLine(line) != nil || rpc.Check(m) != nil {
				t.Fatalf("the proxy gets %q", line)
			}
			if !m.IsRequest() {
				continue
			}
			if to, answer := in.destination(rpc.Parse(rpc.Answer(m.ID.Raw, "{}"))); to == out {
				answered += answer.ID.Raw + " "
			}
		}
		if answered != asked {
			t.Errorf("asked with %q, answered with %q", asked, answered)
		}
	})
}

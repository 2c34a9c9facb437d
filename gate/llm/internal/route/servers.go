package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/web"
	"github.com/agentgate/agentgate/policy/event"
)

const (
	// patience is how long a first request waits for each of the servers here.
	patience           = 5 * time.Second
	maxClassifiedRunes = 2000
)

// classify asks how hard a redacted prompt is, from 1 to 3.
func (r *Router) classify(ctx context.Context, prompt string) (int, error) {
	text := []rune(prompt)
	var body event.Object
	body.Text("text", string(text[:min(len(text), maxClassifiedRunes)]))
	reply, err := r.client.Fetch(ctx, web.Request{
		Method: http.MethodPost,
		URL:    strings.TrimSuffix(r.table.ClassifierURL, "/") + "/api/classify",
		Header: http.Header{"Content-Type": {"application/json"}},
		Body:   body.Bytes(),
	})
	if err != nil {
		return 0, err
	}
	if reply.Status != http.StatusOK {
		return 0, fmt.Errorf("it answered with status %d", reply.Status)
	}
	label := strings.ToLower(gjson.GetBytes(reply.Body, "label").Str)
	index := slices.Index([]string{"simple", "medium", "complex"}, label)
	if index < 0 {
		return 0, errors.New("its label is not Simple, Medium or Complex")
	}
	return index + 1, nil
}

// isReachable is asked before a conversation is tied to an upstream, since no request is sent twice.
func isReachable(ctx context.Context, upstream *url.URL) bool {
	if proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: upstream}); proxy != nil {
		return true // only that proxy could tell
	}
	dialer := net.Dialer{Timeout: patience}
	address := net.JoinHostPort(upstream.Hostname(), cmp.Or(upstream.Port(), upstream.Scheme))
	connection, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return false
	}
	_ = connection.Close() // nothing was written
	return true
}

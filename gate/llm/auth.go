package llm

import (
	"cmp"
	"crypto/subtle"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// KeyVariable holds the key that clients need where the proxy has the upstream's.
const KeyVariable = "GATE_PROXY_KEY"

const minKeyBytes = 16

// keyHeaders are where the providers take a key. Gemini takes one in the query too.
var keyHeaders = []string{"Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key"}

// An Auth swaps the proxy's own key for the upstream's.
type Auth struct{ ours, upstreams string }

// ReadAuth takes a provider's key from a file such as OpenCode's auth.json. ours is the key that clients must hold.
func ReadAuth(name, provider, ours string) (*Auth, error) {
	if len(ours) < minKeyBytes {
		return nil, event.Problem{
			Cause: "without a key of the proxy's own, any program on this machine could spend the upstream's",
			Fix:   fmt.Sprintf("set %s to %d or more random characters, the client's API key", KeyVariable, minKeyBytes),
		}
	}
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	entry := gjson.GetBytes(data, gjson.Escape(provider))
	key := cmp.Or(entry.Get("refresh").Str, entry.Get("key").Str)
	if key == "" || !gjson.ValidBytes(data) {
		return nil, event.Problem{
			Place: event.Place{File: name},
			Cause: fmt.Sprintf("there is no key for the provider %q", provider),
			Fix:   `write {"PROVIDER": {"key": "…"}}, and name the provider with --auth-provider`,
		}
	}
	return &Auth{ours: ours, upstreams: key}, nil
}

// presentedKeys are those of a request, wherever it has them.
func presentedKeys(r *http.Request) []string {
	keys := r.URL.Query()["key"]
	for _, name := range keyHeaders {
		if value := r.Header.Get(name); value != "" {
			keys = append(keys, value[strings.LastIndexByte(value, ' ')+1:]) // after "Bearer"
		}
	}
	return keys
}

// keysOf is what must reach no ledger and no message, whatever it looks like.
func keysOf(r *http.Request, auth *Auth) (known redact.Known) {
	keys := presentedKeys(r)
	if auth != nil {
		keys = append(keys, auth.ours, auth.upstreams)
	}
	for _, key := range keys {
		known.AddSetting("", key)
	}
	return known
}

// admits lets every client in if a is nil.
func (a *Auth) admits(r *http.Request) bool {
	return a == nil || slices.ContainsFunc(presentedKeys(r), func(key string) bool {
		return subtle.ConstantTimeCompare([]byte(key), []byte(a.ours)) == 1
	})
}

// supply puts the upstream's key where the client had put one. It does nothing if a is nil.
func (a *Auth) supply(r *http.Request) {
	if a == nil {
		return
	}
	for _, name := range keyHeaders {
		switch {
		case r.Header.Get(name) == "":
		case name == "Authorization":
			r.Header.Set(name, "Bearer "+a.upstreams)
		default:
			r.Header.Set(name, a.upstreams)
		}
	}
	if query := r.URL.Query(); query.Has("key") {
		query.Set("key", a.upstreams)
		r.URL.RawQuery = query.Encode()
	}
}

// harmlessHeaders are all that another upstream gets, since any other may hold a credential.
var harmlessHeaders = []string{
	"Accept", "Content-Type", "Content-Encoding", "User-Agent", "Anthropic-Version", "Anthropic-Beta", "Openai-Beta",
}

func dropCredentials(r *http.Request) {
	for name := range r.Header {
		if !slices.Contains(harmlessHeaders, name) {
			delete(r.Header, name)
		}
	}
	query := r.URL.Query()
	for name := range query {
		if name != "alt" && name != "beta" && name != "api-version" {
			delete(query, name)
		}
	}
	r.URL.RawQuery = query.Encode()
}

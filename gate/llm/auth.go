package llm

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/guard/keys"
	"github.com/agentgate/agentgate/gate/internal/web"
	"github.com/agentgate/agentgate/gate/llm/internal/wire"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// keyHeaders are where the providers take a key. Gemini takes one in the query too.
var keyHeaders = []string{"Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key"}

// An Auth gives the upstream's key to the clients that hold a key of ours.
type Auth struct {
	ours      keys.Store
	upstreams string
}

// ReadAuth takes a provider's key from a file such as OpenCode's auth.json.
func ReadAuth(name, provider string, ours keys.Store) (*Auth, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	text := strings.TrimPrefix(string(data), "\uFEFF")
	entry := gjson.Get(text, gjson.Escape(provider))
	key := strings.TrimSpace(cmp.Or(entry.Get("refresh").Str, entry.Get("key").Str))
	if key == "" || !gjson.Valid(text) {
		return nil, event.Problem{
			Place: event.Place{File: name},
			Cause: fmt.Sprintf("there is no key for the provider %q", provider),
			Fix:   `write {"PROVIDER": {"key": "…"}} in UTF-8, and name the provider with --auth-provider`,
		}
	}
	return &Auth{ours: ours, upstreams: key}, nil
}

// presentedKeys are those of a request, wherever it has them.
func presentedKeys(r *http.Request) []string {
	found := r.URL.Query()["key"]
	for _, name := range keyHeaders {
		if value := r.Header.Get(name); value != "" {
			found = append(found, value[strings.LastIndexByte(value, ' ')+1:]) // after "Bearer"
		}
	}
	return found
}

// keysOf is what must reach no ledger and no message, whatever it looks like.
func keysOf(r *http.Request, upstream *url.URL, auth *Auth) (known redact.Known) {
	for _, key := range append(presentedKeys(r), upstream.Query()["key"]...) {
		known.AddSetting("", key)
	}
	if auth != nil {
		known.Add(auth.upstreams)
	}
	return known
}

// authenticate makes the request that of its key's agent. Without an Auth, it lets every client in.
func (x *exchange) authenticate() *wire.Error {
	if x.config.Auth == nil {
		return nil
	}
	why := &guard.Refusal{
		Code: codeWrongKey, Cause: "this proxy holds the upstream's key, and the client holds no key of the proxy's",
		Fix: `give the client what "gate key create NAME" prints as its API key`,
	}
	for _, secret := range presentedKeys(x.in) {
		switch key, err := x.config.Auth.ours.Admit(secret); {
		case errors.Is(err, keys.ErrUnknown):
		case err != nil:
			return x.refuse(guard.Failed(err))
		case key.Scoped:
			why.Cause = fmt.Sprintf("the key of %q is limited to MCP servers", key.Agent)
		default:
			x.agent = key.Agent
			return nil
		}
	}
	return x.failure(http.StatusUnauthorized, why)
}

// withhold takes the upstream's key out of an error that repeats it. It does nothing if a is nil.
func (a *Auth) withhold(response *http.Response) {
	if a == nil {
		return
	}
	body, _ := web.ReadAll(response.Body, maxBodyBytes) // the status says enough
	_ = response.Body.Close()                           // only read
	setWholeBody(response, bytes.ReplaceAll(body, []byte(a.upstreams), []byte(redact.UnknownSecret)))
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

package llm

import (
	"cmp"
	"fmt"
	"os"
)

// baseURLs are the variables by which the providers' SDKs find their APIs, and what they take without.
var baseURLs = []struct{ variable, usual string }{
	{"OPENAI_BASE_URL", "https://api.openai.com/v1"},
	{"ANTHROPIC_BASE_URL", "https://api.anthropic.com"},
	{"GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com"},
	{"COPILOT_PROVIDER_BASE_URL", ""},
}

// ListenForCommand starts a server for each provider, so that no key goes to another's upstream.
// The upstreams are those of this process's environment. It returns the variables that lead to the servers.
func (f *Front) ListenForCommand() ([]string, error) {
	var env []string
	for _, base := range baseURLs {
		upstream := cmp.Or(os.Getenv(base.variable), base.usual)
		if upstream == "" {
			continue
		}
		address, err := f.Listen("", upstream)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", base.variable, err)
		}
		env = append(env, base.variable+"="+address)
	}
	return env, nil
}

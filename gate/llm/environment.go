package llm

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/agents"
	"github.com/agentgate/agentgate/policy/event"
)

const openAIVariable = "OPENAI_BASE_URL"

// baseURLs are the variables by which the providers' SDKs find their APIs, and what they take without.
var baseURLs = []struct{ variable, usual string }{
	{openAIVariable, "https://api.openai.com/v1"},
	{"ANTHROPIC_BASE_URL", "https://api.anthropic.com"},
	{"GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com"},
	{"GOOGLE_VERTEX_BASE_URL", ""},
	{"COPILOT_PROVIDER_BASE_URL", ""},
}

// ListenForCommand starts a server for each provider, so that no key goes to another's upstream.
// The upstreams are those of this process's environment. It returns the command and the
// variables that lead to the servers.
func (f *Front) ListenForCommand(argv []string) (led, env []string, err error) {
	isCodex := strings.TrimSuffix(filepath.Base(argv[0]), filepath.Ext(argv[0])) == string(agents.Codex)
	if isCodex && os.Getenv(openAIVariable) == "" {
		return nil, nil, event.Problem{
			Cause: "Codex's own settings say where its model is, so the proxy cannot know",
			Fix:   "set " + openAIVariable + " to that address, such as https://api.openai.com/v1",
		}
	}
	for _, base := range baseURLs {
		upstream := cmp.Or(os.Getenv(base.variable), base.usual)
		if upstream == "" {
			continue
		}
		address, err := f.Listen("", upstream)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", base.variable, err)
		}
		env = append(env, base.variable+"="+address)
		if isCodex && base.variable == openAIVariable { // which it does not read
			argv = slices.Concat(argv[:1], []string{"--config", "openai_base_url=" + event.Quote(address)}, argv[1:])
		}
	}
	return argv, env, nil
}

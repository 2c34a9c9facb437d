package guard

import (
	"os"
	"path/filepath"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/learned"
	"github.com/agentgate/agentgate/policy/redact"
)

// A secret that a tool has returned is hidden wherever it comes again, whatever it looks like
// there. Its digests lie beside the key, since each hook is a process of its own.

func (g *Guard) learnedFile() string { return filepath.Join(g.StateDir(), "learned.gate-state") }

func (g *Guard) learnedSecrets() *learned.Secrets {
	saved, _ := os.ReadFile(g.learnedFile()) // there is none until a secret has been read
	return learned.Restore(g.Key(), saved)
}

// learnFrom takes a result as it came and as it is stored. Storing has searched a text that it left out.
func (g *Guard) learnFrom(original, stored *event.Event) {
	if redact.IsOmitted(stored.Args.Text()) && !redact.HasSecretMarker(stored.Args.JSON) && original.Output == "" {
		return
	}
	digests := g.learnedSecrets().Learn(original)
	if len(digests) == 0 {
		return
	}
	// If this fails, the secrets are still hidden where their shape or name shows them.
	if file, err := os.OpenFile(g.learnedFile(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_, _ = file.Write(digests)
		_ = file.Close()
	}
}

func (g *Guard) hideLearned(e *event.Event) {
	secrets := g.learnedSecrets()
	e.Args.JSON = secrets.HideInJSON(e.Args.JSON)
	e.Output = secrets.HideInJSON(e.Output)
}

package trust

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/gate/trust/review"
)

func newImport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import [FILE]",
		Short: "Add the servers of AgentGuard's registry (default ~/.agentguard/trust-registry.yaml)",
		Args:  cobra.MaximumNArgs(1),
	}
	return inProject(cmd, func(p *review.Project, args []string) (*review.Page, error) {
		home, _ := os.UserHomeDir() // without one, the file is not found
		usual := filepath.Join(home, ".agentguard", "trust-registry.yaml")
		return p.Import(append(args, usual)[0])
	})
}

package trust

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate/trust/review"
)

func newVerify() *cobra.Command {
	var server serverFlags
	var packagePath, base string
	cmd := &cobra.Command{
		Use:   "verify [NAME...] [-- COMMAND...]",
		Short: "Show how servers differ from gate.lock",
		Long: `Starts each server whose command and package are the pinned ones, and compares
its instructions and tools. Exits with 4 if one differs, and with 3 if one could
not be checked. A level that has no effect, because a client reaches the server
without gate mcp, counts as a difference.

On a pull request the lock is the base's, and the variables and headers in the
MCP settings are left out. Give a server its own in the job's environment, or
with --url and --header.`,
	}
	cmd.Flags().StringVar(&packagePath, "package-path", "", "`PATH` of the server's files, for an imported hash")
	cmd.Flags().StringVar(&base, "base", "", "take the lock from this `COMMIT` (default on a pull request: its base)")
	server.addTo(cmd)
	return printing(cmd, func(args []string) (*review.Page, error) {
		if branch := os.Getenv("GITHUB_BASE_REF"); base == "" && branch != "" {
			base = "refs/remotes/origin/" + branch
		}
		p, err := review.OpenAt(base)
		if err != nil {
			return nil, err
		}
		names, err := server.apply(p, cmd, args)
		if err != nil {
			return nil, err
		}
		return p.Verify(cli.UntilSignal(), names, packagePath)
	})
}

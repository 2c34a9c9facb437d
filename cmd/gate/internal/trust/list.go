package trust

import (
	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate/trust/review"
	"github.com/agentgate/agentgate/policy/lock"
)

func newList() *cobra.Command {
	var level lock.Level
	cmd := &cobra.Command{Use: "list", Short: "List the servers in gate.lock", Args: cobra.NoArgs}
	cli.AddSettings(cmd, levelSetting("list only the servers of this level", &level))
	return inProject(cmd, func(p *review.Project, _ []string) (*review.Page, error) { return p.List(level), nil })
}

func newShow() *cobra.Command {
	cmd := &cobra.Command{Use: "show NAME", Short: "Show all that is pinned of a server", Args: cobra.ExactArgs(1)}
	return inProject(cmd, func(p *review.Project, args []string) (*review.Page, error) { return p.Show(args[0]) })
}

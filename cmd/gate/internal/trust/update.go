package trust

import (
	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate/trust/review"
)

func newUpdate() *cobra.Command {
	var server serverFlags
	var options review.Options
	cmd := &cobra.Command{
		Use:     "update [NAME...] [-- COMMAND...]",
		Aliases: []string{"update-hash"},
		Short:   "Accept what servers are now, and show what that changes",
		Example: `  gate trust update crm --dry-run
  gate trust update crm --tool get_order`,
	}
	cmd.Flags().StringArrayVar(&options.Tools, "tool", nil,
		"of the instructions and tools, accept only the tool of this `NAME` (repeatable)")
	server.addTo(cmd)
	addPinFlags(cmd, &options)
	return inProject(cmd, func(p *review.Project, args []string) (*review.Page, error) {
		names, err := server.apply(p, cmd, args)
		if err != nil {
			return nil, err
		}
		return p.Update(cli.UntilSignal(), names, options)
	})
}

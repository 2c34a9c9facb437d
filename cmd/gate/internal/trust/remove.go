package trust

import (
	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/gate/trust/review"
)

func newRemove() *cobra.Command {
	return inProject(&cobra.Command{
		Use:   "remove NAME...",
		Short: "Take servers out of gate.lock, so that they are not started",
		Args:  cobra.MinimumNArgs(1),
	}, (*review.Project).Remove)
}

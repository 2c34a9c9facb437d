package rules

import (
	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/author"
)

func newList() *cobra.Command {
	var config gate.Config
	var format string
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Show the rules in force, and the built-in packs",
		Example: `  gate rules list
  gate rules list --rules pack:strict`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			listing, err := author.List(config)
			if err != nil {
				return err
			}
			return cli.PrintDocument(listing.Document(), format)
		},
	}
	cli.AddPolicySettings(cmd, &config, "rules")
	cli.AddSettings(cmd, cli.DocumentFormat(&format))
	return cmd
}

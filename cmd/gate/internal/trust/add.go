package trust

import (
	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate/trust/review"
)

func newAdd() *cobra.Command {
	var server serverFlags
	var options review.Options
	cmd := &cobra.Command{
		Use:   "add [NAME] [-- COMMAND...]",
		Short: "Pin a server, or set its level",
		Long: `Starts the server, unless it is untrusted, and pins what it says. Without a
command, it is looked up in the project's MCP settings and okgate.yaml. Without a
name, all servers there are pinned that are not yet.

Of a server that is pinned, only the level and the notes are changed.`,
		Example: `  gate trust add
  gate trust add crm --level restricted -- npx -y crm-server@1.4.0
  gate trust add shop --url https://shop.example/mcp --header Authorization=SHOP_AUTH`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 && cmd.ArgsLenAtDash() < 0 {
				return cli.Usage("put -- before the server's command, as in: gate trust add %s -- %s", args[0], args[1])
			}
			return nil
		},
	}
	cli.AddSettings(cmd, levelSetting("untrusted, restricted or trusted (default trusted, or as it is)", &options.Level))
	cmd.Flags().StringVar(&options.Notes, "notes", "", "`TEXT` for those who read the lock")
	server.addTo(cmd)
	addPinFlags(cmd, &options)
	return inProject(cmd, func(p *review.Project, args []string) (*review.Page, error) {
		names, err := server.apply(p, cmd, args)
		if err != nil {
			return nil, err
		}
		return p.Add(cli.UntilSignal(), names, options)
	})
}

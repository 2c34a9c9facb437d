package live

import (
	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate/mcp/team"
	"github.com/agentgate/agentgate/gate/setting"
)

func newMCPStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show each agent's use of its caps, the kill switch and the calls that wait",
		Long: `Status reads the ledger, so no proxy need be running. It shows the latest run of
each agent that has a key or has called a proxy.`,
		Example: "  gate mcp status --format json",
		Args:    cobra.NoArgs,
	}
	var format string
	c := projectFlags(cmd)
	cli.AddSettings(cmd,
		setting.Text("ledger", "DIR", "the proxy's ledger (default .gate/runs in the project)", &c.Dir),
		setting.Text("session", "ID", "the run to show (default each agent's latest)", &c.Session),
		cli.DocumentFormat(&format))
	cmd.RunE = func(*cobra.Command, []string) error {
		d, err := team.Status(*c)
		if err != nil {
			return err
		}
		return cli.PrintDocument(d, format)
	}
	return cmd
}

func newMCPTools() *cobra.Command {
	var f mcpFlags
	var format string
	cmd := &cobra.Command{
		Use:   "tools [flags] [-- SERVER [ARG...]]",
		Short: "Show each tool's class, and what a dry run and enforce do with it",
		Long: `Tools starts the servers and lists their tools. It calls none. Name the servers as
for "gate mcp".

A dry run lets only reads through. A name that writes outweighs readOnlyHint, and
a tool of which nothing is known is faked. A fake takes its values from the
arguments, the schema's defaults and examples, and stand-ins such as dry_ ids and
example.invalid addresses.`,
		Example: "  gate mcp tools -- npx -y @modelcontextprotocol/server-filesystem .",
		Args:    serverAfterDash,
	}
	f.addServerFlags(cmd)
	cli.AddPolicySettings(cmd, &f.recording.config, "rules", "permissions")
	cli.AddSettings(cmd, setting.Text("agent", "NAME", "the agent whose limits hold too", &f.recording.Agent))
	cli.AddSettings(cmd, cli.DocumentFormat(&format))
	cmd.RunE = func(_ *cobra.Command, command []string) error {
		if err := f.settle(command); err != nil {
			return err
		}
		d, err := team.Tools(cli.UntilSignal(), f.Config)
		if err != nil {
			return f.explain(err)
		}
		return cli.PrintDocument(d, format)
	}
	return cmd
}

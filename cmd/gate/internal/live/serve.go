package live

import (
	"errors"
	"net/netip"
	"os"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate/mcp/server"
	"github.com/agentgate/agentgate/gate/setting"
)

func newServe() *cobra.Command {
	var rec recording
	var config server.Config
	var folder string
	cmd := &cobra.Command{
		Use:     "serve",
		GroupID: cli.GroupRecord,
		Short:   "Be an MCP server: answer questions about runs and, with --tools, do guarded work",
		Long: `Give this command to an MCP client. By default it only answers: it lists runs,
draws up receipts, grades commands and looks up MCP servers' trust.

With --tools it also offers a shell, file tools and a web fetch. Each call is
judged and recorded before it runs. The file tools stay inside the project, and
the fetch refuses private addresses. A shell command is judged, not confined.

Output is cut at 50 KiB, and a search or a list at 100 entries. The fetch uses no
HTTP proxy. Redirects and the browser's requests must pass the rules too, and are
not recorded; of the browser's HTTPS requests, the rules see only the host.`,
		Example: `  claude mcp add gate -- gate serve
  gate serve --tools --project ~/shop --approval-wait 2m`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			for _, name := range []string{"shell-timeout", "browser", "allow-address", "pass-env", "approval-wait"} {
				if cmd.Flags().Changed(name) && !config.Tools {
					return cli.Usage("--%s needs --tools", name)
				}
			}
			if folder != "" {
				if err := os.Chdir(folder); err != nil {
					return cli.Usage("--project: %v", err)
				}
			}
			config.Options = rec.options()
			config.RulesFile = rec.config.Rules
			config.Warn = func(format string, args ...any) { cli.Stderr().Line("gate serve: "+format, args...) }
			return server.Run(cli.UntilSignal(), config)
		},
	}
	allowAddress := func(text string) error {
		address, err := netip.ParseAddrPort(text)
		if err != nil {
			return errors.New("write it as 127.0.0.1:3000")
		}
		config.AllowedAddresses = append(config.AllowedAddresses, address)
		return nil
	}
	cli.AddSettings(cmd,
		setting.Text("project", "DIR", "start in this folder (default the working folder)", &folder),
		setting.Switch("tools", "also offer the guarded shell, file and web tools", &config.Tools),
		durationSetting("shell-timeout", "stop a command after this long (default 30s)", &config.ShellTimeout),
		setting.Text("browser", "PROGRAM", "the Chromium or Chrome that runs fetched pages' scripts", &config.Browser),
		setting.Setting{
			Name: "allow-address", Value: "IP:PORT", Many: true, Set: allowAddress,
			Usage: "a private address that may be fetched; repeatable",
		})
	flags := cmd.Flags()
	flags.StringArrayVar(&config.PassEnv, "pass-env", nil, "`NAME` of a secret variable that commands get; repeatable")
	flags.StringArrayVar(&config.Events, "events", nil, "`PATH` or glob to look for runs in (default the ledger)")
	rec.addApprovalFlags(cmd, &config.ApprovalWait)
	rec.addNames(cmd)
	rec.addFlags(cmd)
	return cmd
}

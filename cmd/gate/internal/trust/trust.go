// Package trust has the commands of gate trust.
package trust

import (
	"cmp"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate/mcp/proxy"
	"github.com/agentgate/agentgate/gate/setting"
	"github.com/agentgate/agentgate/gate/trust/review"
	"github.com/agentgate/agentgate/policy/lock"
)

// Command returns gate trust.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "trust",
		GroupID: cli.GroupRecord,
		Short:   "Pin MCP servers in gate.lock, and scan them",
		Long: `gate.lock pins each MCP server's command, package, instructions and tools.
Once a project has one, gate mcp starts only the servers in it, and withholds a
tool that is new or has changed until someone accepts it.

  untrusted    the server is not started
  restricted   all its calls but reads need approval
  trusted      its calls go by the rules`,
		Example: `  gate trust add crm --level restricted -- npx -y crm-server@1.4.0
  gate trust verify
  gate trust update crm
  gate trust scan node_modules/crm-server`,
	}
	cmd.AddCommand(newAdd(), newImport(), newList(), newRemove(), newScan(), newShow(), newUpdate(), newVerify())
	return cmd
}

// printing gives a command the flag --format, and has it print the page that run returns.
func printing(cmd *cobra.Command, run func(args []string) (*review.Page, error)) *cobra.Command {
	var format string
	cli.AddSettings(cmd, cli.DocumentFormat(&format))
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		page, err := run(args)
		if err != nil {
			return err
		}
		return cmp.Or[error](cli.PrintDocument(page.Document, format), cli.Exit(page.ExitCode))
	}
	return cmd
}

// inProject is [printing] for a command that needs only the lock.
func inProject(cmd *cobra.Command, run func(*review.Project, []string) (*review.Page, error)) *cobra.Command {
	return printing(cmd, func(args []string) (*review.Page, error) {
		p, err := review.Open()
		if err != nil {
			return nil, err
		}
		return run(p, args)
	})
}

// flagOnly keeps a variable that was set for another command from deciding what is trusted.
func flagOnly(s setting.Setting) setting.Setting {
	s.FlagOnly = true
	return s
}

func levelSetting(usage string, level *lock.Level) setting.Setting {
	return flagOnly(cli.OneOf("level", "LEVEL", usage, func(chosen lock.Level) { *level = chosen }, lock.Levels()...))
}

// serverFlags say how to reach a server, as those of gate mcp do.
type serverFlags struct {
	url     string
	headers []string
}

func (f *serverFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.url, "url", "", "`URL` of a streamable HTTP server")
	cmd.Flags().StringArrayVar(&f.headers, "header", nil,
		"send a header whose value is in a variable: `NAME=VARIABLE` (repeatable)")
}

// apply gives the project the server of the command line, if there is one, and returns the names before it.
func (f *serverFlags) apply(p *review.Project, cmd *cobra.Command, args []string) (names []string, err error) {
	p.Stderr = os.Stderr
	names = args
	var command []string
	if dashes := cmd.ArgsLenAtDash(); dashes >= 0 {
		names, command = args[:dashes], args[dashes:]
	}
	switch {
	case (cmd.Flags().Changed("package-path") || cmd.Flags().Changed("tool")) && len(names) != 1:
		return nil, cli.Usage("--package-path and --tool are about one server: name it")
	case slices.Contains(names, ""):
		return nil, cli.Usage("the server's name is empty; is a variable unset?")
	case len(command) > 0 && f.url != "":
		return nil, cli.Usage("give a command or --url, not both")
	case len(f.headers) > 0 && f.url == "":
		return nil, cli.Usage("--header needs --url")
	case len(command) == 0 && f.url == "":
		return names, nil
	case len(names) != 1:
		return nil, cli.Usage("name the one server that this is, as in: %s crm -- npx crm-server", cmd.CommandPath())
	}
	server := proxy.CommandServer(names[0], command)
	if f.url != "" {
		if server, err = proxy.URLServer(names[0], f.url, f.headers); err != nil {
			return nil, cli.UsageError{Cause: err}
		}
	}
	p.Given = &server
	return names, nil
}

func addPinFlags(cmd *cobra.Command, o *review.Options) {
	cmd.Flags().StringVar(&o.PackagePath, "package-path", "",
		"`PATH` of the server's files (default those that its command shows)")
	cli.AddSettings(cmd,
		flagOnly(setting.Switch("no-package", "pin no files, as for a program that each machine builds", &o.NoPackage)),
		flagOnly(setting.Switch("accept-findings", "pin a text in which the scan has a high finding", &o.AcceptFindings)),
		setting.Switch("dry-run", "start the server and show the changes, but write nothing", &o.DryRun))
	cmd.MarkFlagsMutuallyExclusive("package-path", "no-package")
}

package live

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/mcp/proxy"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/policy/event"
)

const killConfigUsage = "the okgate.yaml `FILE` that the proxy was given (default the project's)"

func newMCPKill() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kill [REASON...]",
		Short: "Make the project's proxies and enforcing hooks refuse every call",
		Long: `Kill writes .gate/KILL. From then on the project's proxies refuse every tool
call, resource read and prompt, in any mode, and its enforcing hooks deny every
call. A call that a server already has is not recalled.

The file's first line is the reason. GATE_KILL in a proxy's environment does the
same, unless it is empty, 0 or false. With an okgate.yaml, okgate's file and
variable count too, also under the name agentguard.`,
		Example: "  gate mcp kill runaway refunds",
	}
	file := cmd.Flags().String("config", "", killConfigUsage)
	cmd.RunE = func(_ *cobra.Command, reason []string) error {
		root := project.Root(filepath.Dir(*file))
		if err := guard.Kill(root, cmp.Or(strings.Join(reason, " "), "gate mcp kill was run")); err != nil {
			return err
		}
		p := cli.Stdout()
		p.Line("The kill switch is on for the proxies of %s, and for its enforcing hooks.", root)
		p.Line(`"gate mcp resume" switches it off.`)
		return p.Err()
	}
	return cmd
}

func newMCPResume() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "resume",
		Short:   "Switch the kill switch off",
		Example: "  gate mcp resume",
		Args:    cobra.NoArgs,
	}
	given := cmd.Flags().String("config", "", killConfigUsage)
	cmd.RunE = func(*cobra.Command, []string) error {
		kill, unread := proxy.KillSwitch(*given)
		p := cli.Stdout()
		removed, err := kill.Reset()
		for _, name := range removed {
			p.Line("Removed %s.", name)
		}
		if err = cmp.Or(err, unread); err != nil {
			return err
		}
		if reason := kill.Reason(); reason != "" {
			return event.Problem{
				Cause: "the kill switch is still on: " + reason,
				Fix:   "unset it where the proxy is started, and restart the proxy",
			}
		}
		p.Line("The kill switch is off.")
		return p.Err()
	}
	return cmd
}

package live

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate/record/stream"
	"github.com/agentgate/agentgate/gate/setting"
)

func newStream() *cobra.Command {
	var rec recording
	var config stream.Config
	var protocol string
	cmd := &cobra.Command{
		Use:     "stream --protocol " + stream.Protocol,
		GroupID: cli.GroupCalled,
		Short:   "Record and guard the calls that a program sends, line by line",
		Long: `The JavaScript and Python recorder packages start this command. It answers each
JSON line on standard input with one on standard output, and ends when the input
does. docs/recorders.md has the protocol.`,
		Example: `  echo '{"seq": 1, "op": "add", "event": {"kind": "prompt", "text": "Hello"}}' | gate stream --protocol 1`,
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if protocol != stream.Protocol {
				return cli.Usage("this gate speaks --protocol %s, not %q; upgrade gate or the recorder package",
					stream.Protocol, protocol)
			}
			// A signal to the client's whole group must leave it time to finish its calls.
			signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
			config.Options = rec.options()
			config.RulesFile = rec.config.Rules
			return stream.Serve(config, os.Stdin, os.Stdout)
		},
	}
	cli.AddSettings(cmd,
		setting.Text("protocol", "N", "the version of the protocol that the client speaks", &protocol),
		rec.modeSetting("observe, dry-run or enforce (default observe)"))
	rec.addApprovalFlags(cmd, &config.ApprovalWait)
	rec.addNames(cmd)
	rec.addFlags(cmd)
	return cmd
}

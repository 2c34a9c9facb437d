package trust

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/trust/review"
	"github.com/agentgate/agentgate/gate/trust/scan"
	"github.com/agentgate/agentgate/policy/event"
)

func newScan() *cobra.Command {
	var format string
	least := event.Medium
	cmd := &cobra.Command{
		Use:   "scan PATH...",
		Short: "Read a server's code or its list of tools for signs of harm",
		Long: `Reads the JavaScript, Python and shell in a folder or file, or the tools in a
gate.lock or a saved answer to tools/list. Nothing is run. Exits with 4 on a high
or critical finding, and with 3 if a path held nothing to read.`,
		Example: `  gate trust scan node_modules/crm-server
  gate trust scan gate.lock --format sarif > trust.sarif`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, paths []string) error {
			result := scan.Paths(paths...)
			result.Drop(least)
			page := review.ScanPage(result)
			if format == "sarif" {
				return cmp.Or[error](review.WriteSARIF(os.Stdout, result), cli.Exit(page.ExitCode))
			}
			return cmp.Or[error](cli.PrintDocument(page.Document, format), cli.Exit(page.ExitCode))
		},
	}
	cli.AddSettings(cmd,
		cli.OneOf("format", "F", "what to print: text, markdown, json or sarif (default text)",
			func(chosen string) { format = chosen }, append(document.Formats(), "sarif")...),
		cli.OneOf("min-severity", "S", "list findings from this severity up; the exit code stays (default medium)",
			func(chosen event.Severity) { least = chosen }, event.Severities()...))
	return cmd
}

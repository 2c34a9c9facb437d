package main

import (
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/attestation/durable"
	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/report"
	"github.com/agentgate/agentgate/gate/setting"
	"github.com/agentgate/agentgate/gate/terminal"
)

func newImport() *cobra.Command {
	var config gate.Config
	var target string
	cmd := &cobra.Command{
		Use:     "import FILE... [-o LEDGER]",
		GroupID: cli.GroupEvidence,
		Short:   "Turn any input into a hash-chained ledger",
		Long: `Import writes one line for each tool call, with secrets redacted. A last line
names the kinds of event that were left out, such as results; a rule that needs
one of them is then unchecked.

With --rules, only the arguments that those rules look at are kept, together
with any prompts and results that they judge. Checking the ledger with the same
rules gives the same verdicts; to other rules the rest is unknown.

If part of the input cannot be read, the calls that were found are still
printed, followed by a line that makes every check of them fail, and -o writes
nothing.`,
		Example: `  gate import events.csv -o run.jsonl
  gate import trace.json --rules gate.yaml -o run.jsonl
  gate import 'exports/*.json' | gzip > run.jsonl.gz`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return writeLedger(target, config, args, gate.Import, report.PrintImport)
		},
	}
	cmd.Flags().StringVarP(&target, "out", "o", "", "`LEDGER` to write (default standard output)")
	cli.AddSettings(cmd, setting.Text("rules", "FILE", "keep only the arguments that these rules look at", &config.Rules))
	return cmd
}

// writeLedger writes to the target, or else to the standard output. A file is written whole or not at all.
func writeLedger(
	target string, config gate.Config, args []string, convert func(io.Writer, gate.Config) (*gate.Result, error),
	printAccount func(*terminal.Printer, *gate.Result),
) error {
	var result *gate.Result
	write := func(w io.Writer) (err error) {
		result = cli.RunStages(config, args, func(c gate.Config) (r *gate.Result) {
			r, err = convert(w, c)
			return r
		})
		if err != nil {
			return err
		}
		if result.ExitCode != gate.ExitPassed {
			return cli.Exit(result.ExitCode)
		}
		if err := result.CheckOutput(target); err != nil {
			return cli.UsageError{Cause: err}
		}
		return nil
	}
	var err error
	if target == "" || target == "-" {
		err = write(os.Stdout)
	} else {
		err = durable.Write(target, 0o644, write)
	}
	// Only now, since a closed pipe ends the process and would leave the temporary file.
	if err == nil {
		printAccount(cli.Stderr(), result)
	} else if _, failed := errors.AsType[cli.Exit](err); failed {
		report.PrintOutcome(cli.Stderr(), result)
	}
	return err
}

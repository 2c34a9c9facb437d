package main

import (
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/gate/report"
)

func newExport() *cobra.Command {
	var v viewer
	var target string
	cmd := &cobra.Command{
		Use:     "export RUN|latest [-o LEDGER]",
		GroupID: cli.GroupRuns,
		Short:   "Write one run as a ledger of its own",
		Long: `Export writes the calls, prompts and results of one run, redacted, in a new hash
chain. RUN is a session's id or the start of it. In the export, a rule that would
have counted the calls of other runs is unchecked.`,
		Example: "  gate export latest -o run.jsonl",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return cli.Usage("name one run, as in: gate export latest")
			}
			if slices.Contains(v.config.Events, "-") {
				return cli.Usage("the events are read twice, so --events must name files")
			}
			session, err := history.SessionNamed(cmd.Context(), v.config, args[0])
			if err != nil {
				return err
			}
			export := func(w io.Writer, c gate.Config) (*gate.Result, error) { return gate.Export(w, c, session) }
			return writeLedger(target, v.config, v.config.Events, export, report.PrintExport)
		},
	}
	cmd.Flags().StringVarP(&target, "out", "o", "", "`LEDGER` to write (default standard output)")
	v.addEventsFlag(cmd)
	return cmd
}

package main

import (
	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate"
)

func newCheck() *cobra.Command {
	var config gate.Config
	var out outputs
	cmd := &cobra.Command{
		Use:     "check [EVENTS...]",
		GroupID: cli.GroupStart,
		Short:   "Judge recorded calls, and verify their chain and attestation",
		Long: `Check runs every stage: input, chain, bundle, attestation and policy. The exit
code is that of the first to fail.

EVENTS are files, folders, ** globs or - for standard input, gzipped or not.
The default is ` + gate.DefaultEvents + `.`,
		Example: `  gate check events.csv --rules rules.json --max-pending 5
  gate check --commits origin/main..HEAD --rules-from base
  gate check 'runs/**/*.jsonl' --output html=report.html
  gate check run.jsonl --attestation run.att.json --public-key ci.pub`,
		RunE: func(cmd *cobra.Command, args []string) error {
			out.watch(&config)
			result := cli.RunStages(config, args, func(c gate.Config) *gate.Result { return gate.Check(cmd.Context(), c) })
			return out.publish(result)
		},
	}
	cli.AddSettings(cmd, config.RangeSettings()...)
	cli.AddSettings(cmd, config.Settings()...)
	out.addFlags(cmd, &config)
	return cmd
}

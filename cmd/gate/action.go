package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate/github"
)

func newAction() *cobra.Command {
	return &cobra.Command{
		Use:     "action",
		GroupID: cli.GroupCalled,
		Short:   "Run as a GitHub Action; this is what the container runs",
		Long: `Action reads the step's inputs from INPUT_* variables, runs the gate, and writes
the outputs, annotations, job summary and report artifact.`,
		Example: `  env INPUT_EVENTS=run.jsonl INPUT_MAX-REFUSED=0 gate action`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cli.ExitOnInterrupt()
			return cli.Exit(github.Run(cmd.Context(), os.Getenv, os.Stdout))
		},
	}
}

package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate/demo"
)

func newDemo() *cobra.Command {
	return &cobra.Command{
		Use:     "demo [FOLDER]",
		GroupID: cli.GroupStart,
		Short:   "See a check fail, pass and catch an edited record, on built-in samples",
		Long: `Demo writes two sample runs and their rules to FOLDER, by default a temporary one,
and runs gate on them. It changes nothing else.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			program, err := os.Executable()
			if err != nil {
				return err
			}
			folder := ""
			if len(args) > 0 {
				folder = args[0]
			}
			return demo.Run(cmd.Context(), program, folder, cli.Stdout())
		},
	}
}

package main

import (
	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/cmd/gate/internal/live"
	"github.com/agentgate/agentgate/cmd/gate/internal/rules"
	"github.com/agentgate/agentgate/cmd/gate/internal/trust"
	"github.com/agentgate/agentgate/cmd/gate/internal/witness"
	"github.com/agentgate/agentgate/gate"
)

const afterHelp = `
Exit codes: 0 passed, 1 gate itself failed, 2 usage, 3 input, 4 policy,
5 chain, 6 attestation, 7 bundle.

Every flag can be set by a variable: --max-refused by GATE_MAX_REFUSED.
`

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "gate",
		Short: "Check what an AI agent did, and fail the build if it broke the rules",
		Long: `gate reads what an AI agent did, judges each tool call against rules as a dry
run, and checks the hash chain and the signed attestation.`,
		Example: `  gate demo          # see a check fail and pass
  gate init          # record this repository's coding agents
  gate check         # judge what they did
  gate show latest   # read the last run`,
		Version:           gate.Version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return cli.FlagsFromEnvironment(cmd.Flags()) },
	}
	root.AddGroup(cli.Groups()...)
	root.AddCommand(
		newAction(),
		newAttest(),
		newBundle(),
		newCheck(),
		newDemo(),
		newDiff(),
		newExport(),
		newImport(),
		newKeygen(),
		rules.Command(),
		newScan(),
		newShow(),
		trust.Command(),
		newVerify(),
		witness.Command(),
	)
	root.AddCommand(live.Commands()...)
	// Known this early, the flag cannot take a command's name for its value, and so end a check with 0.
	root.InitDefaultVersionFlag()
	root.SetHelpTemplate(root.HelpTemplate() + "{{if not .HasParent}}" + afterHelp + "{{end}}")
	prepare(root)
	return root
}

// prepare marks the errors of commands that ran. A command that only groups
// others fails when run: printing help and exiting 0 would pass a build.
func prepare(cmd *cobra.Command) {
	run := cmd.RunE
	if run == nil {
		cmd.Args = cobra.ArbitraryArgs
		cmd.SuggestionsMinimumDistance = 2
		run = needsSubcommand
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := run(cmd, args); err != nil {
			return runError{error: err}
		}
		return nil
	}
	cmd.Flags().SortFlags = false
	for _, child := range cmd.Commands() {
		prepare(child)
	}
}

func needsSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		cmd.SetOut(cmd.ErrOrStderr())
		cmd.HelpFunc()(cmd, nil)
		return cli.Exit(gate.ExitUsage)
	}
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return cli.Usage("unknown command %q; did you mean %q?", args[0], near[0])
	}
	return cli.Usage("unknown command %q", args[0])
}

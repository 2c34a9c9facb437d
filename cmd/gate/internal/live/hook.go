package live

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/hook"
	"github.com/agentgate/agentgate/gate/setting"
	"github.com/agentgate/agentgate/gate/setup"
	"github.com/agentgate/agentgate/policy/agents"
)

func newHook() *cobra.Command {
	var rec recording
	options := hook.Options{HasOwnHook: setup.HasHook, PrepareClone: setup.PrepareClone}
	cmd := &cobra.Command{
		Use:     "hook",
		GroupID: cli.GroupCalled,
		Short:   "Record, or guard, one event of a coding agent",
		Long: `Hook is what Claude Code, Codex, Gemini CLI, Cursor, Copilot and opencode run for each
event; "gate init" registers it. It reads the event from standard input.

observe records, prints nothing and always exits with 0. enforce denies a call
that is refused or cannot be checked, and has the agent ask about one that needs
approval. It never answers "allow". Relative paths start at the project's top.`,
		Example: "  gate hook --agent claude --mode enforce < event.json",
		// A usage error exits with 2, which agents take for a refusal. So the
		// flags are read here, and a mistake in them is an error like any other.
		DisableFlagParsing: true,
		PersistentPreRun:   func(*cobra.Command, []string) {},
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Mistake = cmp.Or(cmd.Flags().Parse(args), cli.FlagsFromEnvironment(cmd.Flags()))
			if help, _ := cmd.Flags().GetBool("help"); help || cli.IsTerminal(os.Stdin) {
				return cmd.Help()
			}
			if cmd.Flags().NArg() > 0 {
				options.Mistake = fmt.Errorf("unexpected argument %q", cmd.Flags().Arg(0))
			}
			options.Guard = rec.options()
			options.Guard.Via = hook.Via()
			options.RulesFile = rec.config.Rules
			options.Guard.Mode = statedMode(args)
			signal.Ignore(syscall.SIGPIPE)
			answer := hook.Run(os.Stdin, options)
			_, _ = io.WriteString(os.Stderr, answer.Stderr)
			if _, err := io.WriteString(os.Stdout, answer.Stdout); err != nil && answer.Stdout != "" {
				return cli.Exit(gate.ExitUsage) // the other way to deny
			}
			return cli.Exit(answer.Code)
		},
	}
	cli.AddSettings(cmd,
		cli.OneOf("mode", "MODE", `observe or enforce (default as "gate init" set it, or else observe)`,
			func(string) {}, "observe", "enforce"),
		setting.Switch("in-subfolder", "act only if the agent was started below the top of a project that is set up for it",
			&options.InSubfolder),
		cli.OneOf("agent", "NAME", "claude, codex, gemini, cursor, copilot or opencode (default: told from the event)",
			func(a agents.Name) { options.Agent = a }, agents.Names()...))
	rec.addFlags(cmd)
	return cmd
}

// statedMode finds the mode even among faulty flags. A misspelt mode was
// not meant to observe, which needs no flag.
func statedMode(args []string) guard.Mode {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	mode := flags.String("mode", os.Getenv(cli.VariableOf("mode")), "")
	_ = flags.Parse(args) // reported by the full parse
	switch {
	case *mode == "" && !flags.Changed("mode"):
		return ""
	case strings.HasPrefix(strings.ToLower(strings.TrimSpace(*mode)), "obs"):
		return guard.Observe
	}
	return guard.Enforce
}

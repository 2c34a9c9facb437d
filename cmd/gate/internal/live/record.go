package live

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/record/command"
	"github.com/agentgate/agentgate/gate/setting"
)

func newRecord() *cobra.Command {
	var rec recording
	var options command.Options
	var proxy proxyFlags
	var quiet, usesProxy, guards bool
	cmd := &cobra.Command{
		Use:     "record [flags] -- COMMAND [ARG...]",
		GroupID: cli.GroupRecord,
		Short:   "Run any agent or test suite, and record its tool calls",
		Long: `Record runs COMMAND with its OpenTelemetry exporter pointed at a receiver on
this machine. It stores the tool calls among the spans, the command, its exit
status and the files it changed in git. Each conversation is a session of its own.

COMMAND gets OTEL_EXPORTER_OTLP_*, OTEL_TRACES_EXPORTER, OTEL_TRACES_SAMPLER,
OTEL_BSP_* and TRACELOOP_BASE_URL in place of yours, and capture of arguments is
switched on. GATE_SESSION and GATE_LEDGER let "gate add" join the run.

With --proxy it needs no tracing: the calls are read from the command's requests
to its model, as by gate proxy.

Output, signals and the exit code pass through. If the command succeeds but
cannot be recorded in full, the exit code is 1.`,
		Example: `  gate record -- node agent.js
  gate record --rules gate.yaml -- pytest tests/agent`,
		RunE: func(_ *cobra.Command, argv []string) error {
			if len(argv) == 0 {
				return cli.Usage("name the command to run: gate record -- COMMAND")
			}
			if !usesProxy && (rec.Mode != "" || proxy.isSet()) {
				return cli.Usage("--mode, --prices, --allow-path and --approval-wait need --proxy")
			}
			options.Session = cmp.Or(rec.Session, guard.NewID())
			options.IsNamed = rec.Session != ""
			if hazards := command.Grade(argv); len(hazards) > 0 && !quiet {
				cli.Stderr().Line("gate: the command's risk is %s: %s", hazards[0].Level, hazards[0].Rule)
			}
			if guards {
				if err := admit(&rec, argv, options); err != nil {
					return err
				}
			}
			source, advice := "spans", "no tool span arrived, so this run gives a check nothing to judge; "+
				"an agent must export its calls with OpenTelemetry before it exits"
			open := rec.open
			if usesProxy {
				source = "the proxy"
				advice = "the proxy saw no tool call, so this run gives a check nothing to judge; " +
					"an agent must take its base URL from the environment"
				open = func() (*guard.Guard, error) { return proxy.startFor(argv, &options, &rec) }
			}
			g, err := open()
			if err != nil {
				return err
			}
			summary, err := command.Run(g, argv, options)
			if summary == nil {
				return err
			}
			p := cli.Stderr()
			for _, warning := range summary.Warnings {
				p.Line("gate: %s", warning)
			}
			if err != nil {
				p.Line("gate: %v", err)
				return cli.Exit(cmp.Or(summary.Code, gate.ExitInternal))
			}
			if !quiet {
				p.Line("gate: recorded run %s: tool calls from %s: %d, changed files: %d",
					options.Session, source, summary.Calls, summary.Files)
			}
			if !quiet && len(summary.Sessions) > 0 && !slices.Equal(summary.Sessions, []string{options.Session}) {
				p.Line("gate: conversations, each in a session of its own: %d; gate show lists them", len(summary.Sessions))
			}
			if !quiet && summary.Streamed > 0 {
				p.Line("gate: tool calls from recorder packages: %d", summary.Streamed)
			}
			if !quiet && summary.Calls+summary.Streamed == 0 {
				p.Line("gate: %s", advice)
			}
			return cli.Exit(summary.Code)
		},
	}
	cmd.Flags().SetInterspersed(false)
	rec.addNames(cmd)
	rec.addFlags(cmd)
	proxy.addFlags(cmd, &rec)
	cli.AddSettings(cmd,
		setting.Switch("proxy", "record the command's requests to its model, in place of its spans", &usesProxy),
		setting.Switch("guard", "do not start a command that the rules refuse, or that awaits approval", &guards),
		setting.Switch("require-calls", "fail, and make later checks fail, without a tool call", &options.RequireCalls),
		setting.Switch("quiet", "print no summary", &quiet))
	return cmd
}

func admit(rec *recording, argv []string, options command.Options) error {
	refusal, err := command.Admit(rec.options(), rec.config.Rules, argv, options)
	if err != nil || refusal == nil {
		return err
	}
	cli.Stderr().Line("gate: the command was not started: %s", refusal.Cause)
	if approve := refusal.Details.Command; approve != "" {
		cli.Stderr().Line("  fix: run %s, and start it again", approve)
	}
	return cli.Exit(gate.ExitPolicy)
}

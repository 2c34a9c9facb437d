package live

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/gate/setting"
	"github.com/agentgate/agentgate/gate/setup"
	"github.com/agentgate/agentgate/gate/setup/sdks"
	"github.com/agentgate/agentgate/gate/terminal"
	"github.com/agentgate/agentgate/policy/agents"
)

func newInit() *cobra.Command {
	var options setup.Options
	var undo bool
	cmd := &cobra.Command{
		Use:     "init",
		GroupID: cli.GroupStart,
		Short:   "Set a repository up to record its agents and check them in CI",
		Long: `Init finds the agents and MCP servers of the repository, registers hooks and the
proxy beside your own settings, and writes starter rules and a workflow. For an
agent of your own on a known SDK, it prints the snippet that records it.

Run again, it changes nothing. --undo removes only what it added.`,
		Example: `  gate init
  gate init --agent claude --agent cursor --mode enforce
  gate init --commit-ledgers
  gate init --undo`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			var done *setup.Report
			root := project.Root(".")
			switch {
			case undo && cmd.Flags().Changed("agent"):
				return cli.Usage("--undo removes the set-up of every agent; run it without --agent")
			case undo:
				done, err = setup.Undo(root, options)
			default:
				done, err = setup.Init(root, options)
			}
			if err != nil {
				return err
			}
			return printSetup(root, done, options.DryRun, undo)
		},
	}
	agent := cli.OneOf("agent", "NAME",
		"claude, codex, gemini, cursor, copilot or opencode; repeatable (default those found)",
		func(a agents.Name) { options.Agents = append(options.Agents, a) }, agents.Names()...)
	agent.Many = true
	runsSwitch := func(name, usage string, mode project.RunsMode) setting.Setting {
		var on bool
		s := setting.Switch(name, usage, &on)
		set := s.Set
		s.Set = func(text string) error {
			err := set(text)
			if on {
				options.Runs = mode
			}
			return err
		}
		return s
	}
	cli.AddSettings(cmd, agent,
		cli.OneOf("mode", "MODE", "of the hooks: observe or enforce (default as before, at first observe)",
			func(m string) { options.Mode = m }, setup.Observe, setup.Enforce),
		cli.OneOf("mcp-mode", "MODE",
			"of the MCP proxy: observe, dry-run, enforce or off (default as before, at first observe)",
			func(m string) { options.MCPMode = m }, setup.Observe, "dry-run", setup.Enforce, setup.Off),
		runsSwitch("send-runs", `have "git push" send the runs behind commits (the default at first)`, project.SendRuns),
		runsSwitch("keep-local", "send no run", project.KeepRuns),
		runsSwitch("commit-ledgers", "commit each run with its work, for agents that can push only their branch",
			project.CommitRuns),
		setting.Switch("home", "also add a hook to Gemini CLI's settings in your home folder, for starts in a subfolder",
			&options.Home),
		setting.Switch("no-workflow", "write no GitHub workflow", &options.NoWorkflow),
		setting.Switch("dry-run", "only say what would change", &options.DryRun),
		setting.Switch("undo", "remove what init added; later edits and ledgers stay", &undo))
	cmd.MarkFlagsMutuallyExclusive("send-runs", "keep-local", "commit-ledgers")
	return cmd
}

func printSetup(root string, done *setup.Report, dryRun, undo bool) error {
	p := cli.Stdout()
	switch {
	case len(done.Changes) == 0:
		p.Line("Nothing to change in %s.", root)
	case dryRun:
		p.Line("Would change in %s:", root)
	default:
		p.Line("Changed in %s:", root)
	}
	for _, c := range done.Changes {
		p.Lead(terminal.Bold, "  "+c.File+": ", "%s", c.What)
	}
	for _, remark := range done.Remarks {
		p.Lead(terminal.Yellow, "note: ", "%s", remark)
	}
	if len(done.Changes) > 0 && !dryRun && !undo {
		p.Line(`Next: commit these files, start your agent here and let it work. ` +
			`Then "gate show latest" says what it did, and "gate check" judges it.`)
	}
	if !undo {
		printSnippets(p, sdks.Find(root))
	}
	return p.Err()
}

func printSnippets(p *terminal.Printer, uses []sdks.Use) {
	for _, use := range uses {
		p.Blank()
		p.Lead(terminal.Bold, use.Manifest, " uses %s. To record its tools, install %s and wrap them:",
			use.Title, sdks.Package)
		p.Blank()
		for line := range strings.SplitSeq(use.Snippet(), "\n") {
			p.Line("%s", line)
		}
	}
	if len(uses) > 0 {
		p.Line(`After a run, "gate rules suggest" drafts rules for those tools. docs/recorders.md has the rest.`)
	}
}

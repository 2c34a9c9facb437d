package live

import (
	"cmp"
	"errors"
	"fmt"
	"os/user"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/dashboard"
	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/gate/mcp/proxy"
	"github.com/agentgate/agentgate/gate/project"
)

// uiCommand holds the flags of "gate ui".
type uiCommand struct {
	config          gate.Config
	address, ledger string
	ofMachine       bool
	days            uint16
	roots           []string
}

func newUI() *cobra.Command {
	u := &uiCommand{}
	cmd := &cobra.Command{
		Use:     "ui",
		GroupID: cli.GroupRuns,
		Short:   "Browse runs, decide held calls and stop agents, in a local dashboard",
		Long: `UI serves a dashboard to this machine alone, and prints its address. That address
holds the token: whoever has it can read the runs, approve calls and resume
agents. It stays the same for a project, so links outlast a restart.`,
		Example: `  gate ui
  gate ui --history --days 7
  gate ui --events traces --listen 127.0.0.1:0`,
		Args: cobra.NoArgs,
		RunE: u.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&u.address, "listen", "", "loopback `ADDRESS`; port 0 takes a free one (default one for each project)")
	flags.StringArrayVar(&u.config.Events, "events", nil,
		"`PATH` or glob to look for runs in; repeatable (default the ledger)")
	flags.StringVar(&u.ledger, "ledger", "", "the ledger's `DIR`, with its held calls (default .gate/runs)")
	flags.BoolVar(&u.ofMachine, "history", false, "show this machine's agent history in place of the project")
	flags.Uint16Var(&u.days, "days", 30, "with --history, look back `N` days; 0 for all")
	flags.StringArrayVar(&u.roots, "root", nil,
		"with --history, a `FOLDER` of session logs; repeatable (default each agent's own)")
	cli.AddPolicySettings(cmd, &u.config, "rules", "permissions")
	return cmd
}

func (u *uiCommand) run(cmd *cobra.Command, _ []string) error {
	given := cmd.Flags().Changed
	switch {
	case u.ofMachine && (given("events") || given("ledger")):
		return cli.Usage("--history takes --root, and neither --events nor --ledger")
	case !u.ofMachine && (given("days") || given("root")):
		return cli.Usage("--days and --root need --history")
	case slices.Contains(u.config.Events, "-"):
		return cli.Usage("the dashboard reads its events again as they grow, so give it a file or a folder")
	}
	options, err := u.options()
	if err != nil {
		return err
	}
	ended := cli.UntilSignal()
	d, err := dashboard.Listen(options)
	if errors.Is(err, history.ErrNoHome) {
		return cli.UsageError{Cause: err}
	}
	if err != nil {
		return err
	}
	defer d.Stop()
	// Not through a printer, which might take the token for a secret to hide.
	if _, err := fmt.Fprintln(cmd.OutOrStdout(), d.URL); err != nil {
		return err
	}
	cli.Stderr().Line("Open this address in a browser, and keep it from agents: it holds the token. Ctrl-C ends it.")
	<-ended.Done()
	return nil
}

func (u *uiCommand) options() (dashboard.Options, error) {
	options := dashboard.Options{Address: u.address, Source: history.Source{Config: u.config}}
	if u.ofMachine {
		options.Source.Machine = &history.Scope{Roots: u.roots}
		if u.days > 0 {
			options.Source.Machine.Since = time.Now().AddDate(0, 0, -int(u.days))
		}
		return options, nil
	}
	if u.ledger != "" && len(u.config.Events) == 0 {
		options.Source.Config.Events = []string{u.ledger}
	}
	kill, err := proxy.KillSwitch("")
	options.Project = &dashboard.Project{
		Root:      project.Root("."),
		Approvals: guard.ApprovalsOf(cmp.Or(u.ledger, filepath.Join(project.Part("."), project.RunsDir))),
		Kill:      kill,
	}
	if me, err := user.Current(); err == nil {
		options.Project.User = me.Username
	}
	return options, err
}

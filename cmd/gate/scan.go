package main

import (
	"errors"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/gate/setting"
	"github.com/agentgate/agentgate/gate/view"
)

// scanCommand holds the flags of "gate scan".
type scanCommand struct {
	viewer
	scope history.Scope
	days  uint16
}

func newScan() *cobra.Command {
	s := &scanCommand{}
	cmd := &cobra.Command{
		Use:     "scan",
		GroupID: cli.GroupRuns,
		Short:   "Sum up what this machine's coding agents have done",
		Long: `Scan prints one report card: what the rules would have stopped, where tool output
piled up, and what kept failing. It judges by pack:coding-agent unless --rules
says otherwise. It is a survey and no gate: a damaged file is listed, the rest
is read, and verdicts do not change the exit code. Nothing leaves the machine.`,
		Example: `  gate scan
  gate scan --days 7 --project shop --card week.svg
  gate scan --format html > agents.html`,
		Args: cobra.NoArgs,
		RunE: s.run,
	}
	flags := cmd.Flags()
	flags.Uint16Var(&s.days, "days", 30, "look back `N` days; 0 for all")
	flags.StringVar(&s.scope.Project, "project", "", "only sessions whose folder's path holds this `TEXT`")
	flags.StringArrayVar(&s.scope.Roots, "root", nil, "`FOLDER` of session logs; repeatable (default each agent's own)")
	cli.AddSettings(cmd, setting.Text("card", "FILE.svg", "also draw the numbers, and nothing else, as an image", &s.card))
	cli.AddSettings(cmd, setting.Switch("no-previews", "print no command, path or output", &s.config.NoPreviews))
	s.addFlags(cmd)
	flags.Lookup("rules").Usage = "rules `FILE`, folder or pack:NAME (default pack:coding-agent)"
	return cmd
}

func (s *scanCommand) run(cmd *cobra.Command, _ []string) error {
	if s.days > 0 {
		s.scope.Since = time.Now().AddDate(0, 0, -int(s.days))
	}
	progress, done := cli.ShowProgress()
	s.config.Progress = progress
	survey, err := history.Scan(cmd.Context(), s.config, s.scope)
	done()
	if errors.Is(err, history.ErrNoHome) {
		return cli.UsageError{Cause: err}
	}
	if err != nil {
		return err
	}
	if err := s.writeCard(func(w io.Writer) error { return view.SurveyCard(w, survey) }); err != nil {
		return err
	}
	return s.print(view.Survey(survey))
}

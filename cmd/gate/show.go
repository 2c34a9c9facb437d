package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/gate/setting"
	"github.com/agentgate/agentgate/gate/view"
)

// showCommand holds the flags of "gate show".
type showCommand struct {
	viewer
	filter history.Filter
	extras view.Extras
}

func newShow() *cobra.Command {
	s := &showCommand{}
	cmd := &cobra.Command{
		Use:     "show [RUN|latest] [EVENTS...]",
		GroupID: cli.GroupStart,
		Short:   "List runs, or show what one did",
		Long: `Without RUN, show lists the runs in ` + gate.DefaultEvents + `. With it, show prints a
receipt: goal, files changed, commands, failures, risks, a review checklist and
a recommendation.

RUN is a file in any input format, a session's id or the start of it, or
"latest". A folder of several runs is listed. A filter also prints the steps
that it chooses. The exit code is 0 whatever the verdicts, unless the record is
unreadable (3) or its chain is broken (5).`,
		Example: `  gate show
  gate show latest --writes
  gate show transcript.jsonl --verdict refused --tool 'git.*'
  gate show latest --format markdown --card receipt.svg`,
		RunE: s.run,
	}
	s.addEventsFlag(cmd)
	cli.AddSettings(cmd,
		setting.Switch("timeline", "also list every step", &s.extras.Timeline),
		setting.Switch("writes", "also show each write, real or faked, as a diff entry", &s.extras.Writes))
	cli.AddSettings(cmd, s.filter.Settings()...)
	cli.AddSettings(cmd, setting.Text("card", "FILE.svg", "also draw the receipt's numbers as an image", &s.card))
	s.addFlags(cmd)
	return cmd
}

func (s *showCommand) run(cmd *cobra.Command, args []string) error {
	listsSteps := s.extras.Timeline || s.extras.Writes
	query := history.Query{Filter: s.filter, NeedsRun: listsSteps || s.card != "", OnlyReceipt: !listsSteps}
	if len(args) > 0 {
		query.Name = args[0]
		s.config.Events = append(s.config.Events, args[1:]...)
	}
	listing, run, err := history.Find(cmd.Context(), s.config, query)
	if err != nil {
		return err
	}
	if listing != nil {
		if !listing.Hint.IsZero() {
			cli.Stderr().Line("gate: %s", listing.Hint)
		}
		return s.print(view.Listing(listing), listing.Damage())
	}
	if err := s.writeCard(func(w io.Writer) error { return view.ReceiptCard(w, run.Receipt()) }); err != nil {
		return err
	}
	return s.print(view.Receipt(run, s.extras), run.Damage())
}

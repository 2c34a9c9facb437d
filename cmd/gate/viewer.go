package main

import (
	"cmp"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/attestation/durable"
	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/document"
)

// A viewer has the flags that the commands which look at runs have in common.
type viewer struct {
	config       gate.Config
	format, card string
}

func (v *viewer) addFlags(cmd *cobra.Command) {
	cli.AddPolicySettings(cmd, &v.config, "rules", "permissions")
	cli.AddSettings(cmd, cli.DocumentFormat(&v.format))
	v.config.Stdin = os.Stdin
}

func (v *viewer) addEventsFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&v.config.Events, "events", nil,
		"`PATH` or glob to look for runs in; repeatable (default "+gate.DefaultEvents+")")
}

func (v *viewer) writeCard(draw func(io.Writer) error) error {
	if v.card == "" {
		return nil
	}
	if !strings.HasSuffix(strings.ToLower(v.card), ".svg") {
		return cli.Usage("the name given to --card must end in .svg; for a page, use --format html")
	}
	cli.ExitOnInterrupt()
	return durable.Write(v.card, 0o644, draw)
}

// print writes the document, then fails if a record behind it is damaged: if one
// of the stages is not nil. Verdicts do not change the exit code; that is check's job.
func (v *viewer) print(d *document.Document, damage ...*gate.Stage) error {
	if err := cli.PrintDocument(d, v.format); err != nil {
		return err
	}
	if stage := cmp.Or(damage...); stage != nil {
		cli.Stderr().Problems(stage.Problems...)
		return cli.Exit(stage.ExitCode)
	}
	return nil
}

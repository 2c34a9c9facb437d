// Package rules is "gate rules" and the commands below it, one to a file.
package rules

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate/author"
	"github.com/agentgate/agentgate/gate/terminal"
)

// Command returns "gate rules".
func Command() *cobra.Command {
	cmd := &cobra.Command{Use: "rules", GroupID: cli.GroupRuns, Short: "Write and change rules"}
	cmd.AddCommand(newList(), newCheck(), newSuggest(), newExplain(), newTest(), newDiff(), newWaive())
	return cmd
}

// An answer is what a rules tool found.
type answer interface{ Print(*terminal.Printer) }

func printAnswer(a answer, asJSON bool) error {
	if asJSON {
		return terminal.WriteJSON(os.Stdout, a)
	}
	p := cli.Stdout()
	a.Print(p)
	return p.Err()
}

func printDraft(d *author.Draft) error {
	p := cli.Stdout()
	for _, line := range d.Text.Lines() {
		p.Styled(terminal.Plain, line)
	}
	for _, note := range d.Notes {
		cli.Stderr().Styled(terminal.Plain, note)
	}
	return p.Err()
}

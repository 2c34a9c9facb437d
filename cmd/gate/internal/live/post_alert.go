package live

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/gate/guard/alert"
)

const postAlert = "post-alert"

// newPostAlert is the process that a guard starts for each alert.
func newPostAlert() *cobra.Command {
	return &cobra.Command{
		Use:    postAlert,
		Short:  "Post the alert that a guard writes to standard input",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE:   func(*cobra.Command, []string) error { return alert.Deliver(os.Stdin) },
	}
}

func alertOptions() alert.Options {
	options := alert.FromEnvironment()
	self, _ := os.Executable() // without it, the failure of each alert is noted
	options.Courier = []string{self, postAlert}
	return options
}

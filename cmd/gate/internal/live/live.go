// Package live has the commands that record and guard agents, one to a file.
package live

import "github.com/spf13/cobra"

// Commands returns them all.
func Commands() []*cobra.Command {
	return []*cobra.Command{
		newAdd(), newDoctor(), newGitHook(), newHook(), newInit(), newMCP(), newProxy(), newPush(),
		newRecord(), newServe(), newStream(), newKey(), newPostAlert(), newUI(),
	}
}

package hook

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/agentgate/agentgate/gate/internal/git"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
)

// observe adds what only the disk can say about a command that is about to run: the
// branch that is checked out, and which of the folders that it makes are really new.
func observe(call *event.Event) {
	effects := policy.ActionsOf(call)
	if effects.Command == "" || !isFolder(call.Cwd) { // or else it may run on another machine
		return
	}
	if repo, isInRepository := git.Find(call.WorkingFolder()); isInRepository {
		call.Branch = repo.Branch()
	}
	found := map[string]bool{}
	for _, touch := range effects.Touches {
		if touch.How != action.Made && touch.How != action.Ensured {
			continue
		}
		folder := filepath.FromSlash(touch.Path)
		relative, err := filepath.Rel(call.Cwd, folder)
		if err == nil && filepath.IsLocal(relative) {
			found[filepath.ToSlash(relative)] = !isMissing(folder)
		}
	}
	if len(found) > 0 {
		call.ChangeFacts().FoundFolders = found
	}
}

func isMissing(name string) bool {
	_, err := os.Lstat(name)
	return errors.Is(err, fs.ErrNotExist)
}

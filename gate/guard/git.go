package guard

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/agentgate/agentgate/gate/internal/git"
)

// trackedByGit closes a chain once git tracks a file of it. Such a file may be
// on several branches, which would conflict or fork if each continued it. Git
// is only asked after its index has changed.
func trackedByGit(dir, stateDir string) func(pattern string) bool {
	repo, isInRepository := git.Find(dir)
	asked := filepath.Join(stateDir, "git.gate-state")
	lastUntracked := "" // under the writer's lock
	return func(pattern string) bool {
		index, err := os.Stat(filepath.Join(repo.Dir, "index"))
		if !isInRepository || err != nil {
			return false
		}
		question := fmt.Sprint(pattern, " ", index.Size(), index.ModTime().UnixNano())
		if question == lastUntracked {
			return false
		}
		if before, _ := os.ReadFile(asked); string(before) == question {
			lastUntracked = question
			return false
		}
		tracked := git.Tracks(dir, pattern)
		if !tracked {
			_ = os.WriteFile(asked, []byte(question), 0o644) // or git is asked again
		}
		return tracked
	}
}

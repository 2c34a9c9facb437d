package memory

import (
	"cmp"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/place"
)

// unknownBranch is that of a work tree of which only the folder is known. Git allows no such name.
const unknownBranch = "?"

// WorkTree returns the top of the work tree that a folder lies in: the nearest one
// that the session has shown, or else the project. The way up ends at a folder
// that is named for holding work trees, since those have branches of their own.
func (m *Memory) WorkTree(dir, project string) string {
	for top := dir; top != ""; top = place.Parent(top) {
		if top == project || m.Branches[top] != "" {
			return top
		}
		if strings.Contains(place.Base(top), "worktree") {
			return dir
		}
	}
	if project == "." && dir != "" && !strings.ContainsAny(dir[:1], "./~") {
		return project
	}
	return dir
}

// Branch returns the one that is checked out in a work tree, or "" if that is not known.
func (m *Memory) Branch(workTree string) string {
	return strings.TrimPrefix(m.Branches[workTree], unknownBranch)
}

// HasScratchRemote reports whether the session has pointed a repository's remote at scratch.
func (m *Memory) HasScratchRemote(repository, name string) bool {
	return m.Remotes[remoteKey(repository, name)] != ""
}

func remoteKey(repository, name string) string { return repository + " " + name }

func (m *Memory) noteBranch(workTree, branch string) {
	m.set(branches, workTree, cmp.Or(branch, unknownBranch))
}

// eitherBranch is what to assume after a checkout that may have failed.
func eitherBranch(before, after string) string {
	switch {
	case place.IsProtectedBranch(after):
		return after
	case place.IsProtectedBranch(before):
		return before
	}
	return unknownBranch
}

package place

import "github.com/agentgate/agentgate/policy/action/internal/list"

const (
	// MainBranches take no direct push.
	MainBranches = "main master trunk"
	// ProtectedBranches take no forced one.
	ProtectedBranches = MainBranches + " prod production release release/* release-* stable live develop"
)

// IsProtectedBranch reports one of the [ProtectedBranches].
func IsProtectedBranch(name string) bool { return list.Matches(ProtectedBranches, name) }

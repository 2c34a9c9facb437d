package agents

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/event"
)

// People returns the distinct people among a call's approvers. The actors who made the
// call are none, nor is any known agent or bot. An approver without a name may be one of
// those who have one, and so counts only alone.
func People(approvers []string, actors ...string) []string {
	var people []string
	hasUnnamed := false
	for _, name := range approvers {
		name = strings.TrimSpace(name)
		isSame := func(other string) bool { return strings.EqualFold(strings.TrimSpace(other), name) }
		switch {
		case name == "", isAgent(name), slices.ContainsFunc(actors, isSame), slices.ContainsFunc(people, isSame):
		case isSame(event.UnnamedApprover):
			hasUnnamed = true
		default:
			people = append(people, name)
		}
	}
	if people == nil && hasUnnamed {
		return []string{event.UnnamedApprover}
	}
	return people
}

// isAgent takes a name, an account or an address.
func isAgent(name string) bool {
	name = strings.ToLower(name)
	isInTable := slices.ContainsFunc(table, func(a Agent) bool { return string(a.Name) == name })
	return isInTable || strings.Contains(name, "[bot]") || IsAccount(name) ||
		MarkedBy(Commit{Author: "<" + name + ">"}) != ""
}

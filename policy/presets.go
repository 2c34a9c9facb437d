package policy

import (
	"slices"
	"sync"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/redact"
)

// strictest includes the other presets.
var strictest = sync.OnceValue(func() *Rules {
	rules, _ := Load(nil, "pack:strict") // tests check the packs
	return rules
})

// testsToStore lists the tests whose answers are kept for an event. For a text that is left
// out they include the presets', whichever rules are in force: otherwise no preset could
// be tried on a ledger afterwards, and even the output of ls would be unchecked.
func (r *Rules) testsToStore(original, stored *event.Event) []*cond.Test {
	tests := r.set.TestsOn(original)
	if original.Kind == event.ToolCall || !redact.IsOmitted(stored.Args.Text()) {
		return tests
	}
	subject := subjectOf(stored)
	for _, test := range strictest().set.TestsOn(original) {
		isListed := slices.ContainsFunc(tests, func(other *cond.Test) bool { return other.Key == test.Key })
		if !isListed && cond.Eval(test, subject).IsUnknown() {
			tests = append(tests, test)
		}
	}
	return tests
}

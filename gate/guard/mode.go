package guard

import (
	"fmt"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

// A Mode says how far the guard steps in.
type Mode string

// The modes. The zero value observes.
const (
	// Observe records, and stops nothing unless the kill switch is on.
	Observe Mode = "observe"
	// DryRun lets reads run and fakes all other calls.
	DryRun Mode = "dry-run"
	// Enforce applies the rules, and fakes the tools that they choose.
	Enforce Mode = "enforce"
)

// ParseMode returns the mode of that name.
func ParseMode(name string) (Mode, error) {
	if mode := Mode(name); mode == Observe || mode == DryRun || mode == Enforce {
		return mode, nil
	}
	return "", fmt.Errorf("the mode %q is not observe, dry-run or enforce", name)
}

// Guards reports whether the mode judges calls, and so needs rules.
func (m Mode) Guards() bool { return m != Observe && m != "" }

// goesBy returns the decision that counts. A dry run is how one finds out which tools need rules.
func (m Mode) goesBy(d *policy.Decision) *policy.Decision {
	if m == DryRun && d.IfListed != nil {
		return d.IfListed
	}
	return d
}

func (m Mode) fakes(d *policy.Decision) bool { return d.Fake || m == DryRun && d.Class != event.Read }

// Foresee returns what a mode that guards makes of a decision, for a front that can fake.
// [Ask] stands for any way to get approval.
func (m Mode) Foresee(d *policy.Decision) Answer {
	d = m.goesBy(d)
	switch {
	case d.Verdict == policy.Refused:
		return Refuse
	case m.fakes(d):
		return Fake
	case d.Verdict == policy.Approval:
		return Ask
	}
	return Run
}

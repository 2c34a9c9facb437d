package ruleset

import (
	"maps"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
)

// An Objection is a rule's, to an event or to one of its actions.
type Objection struct {
	Rule  *Rule
	Event *event.Event
	// Plans and Subjects are those of what the rule objects to, and of the event itself.
	Plans    [2]*Plan
	Subjects [2]*cond.Subject
	// Digests is only called if a waiver may need them, since they are slow to work out.
	Digests func() *Digests
}

// FirstWaiver returns the first waiver that covers the rule and that holds, or nil. A whole
// waiver goes before one that only lowers. holds need not be asked about one that names other calls.
func (s *Set) FirstWaiver(o *Objection, holds func(*Waiver) bool) *Waiver {
	var lowering *Waiver
	for _, i := range s.waivers.find(o) {
		w := s.Waivers[i]
		switch {
		case w.Info.Lowers && lowering != nil, !w.Covers(o.Rule), !holds(w):
		case w.Info.Lowers:
			lowering = w
		default:
			return w
		}
	}
	return lowering
}

type (
	waiverIndex  = *index[*Waiver, *Objection]
	waiverAspect = aspect[*Waiver, *Objection]
)

func newWaiverIndex(waivers []*Waiver) waiverIndex {
	aspects := []waiverAspect{
		{
			demands: (*Waiver).ruleNames,
			offers:  func(o *Objection) ([]string, bool) { return []string{o.Rule.ID, o.Rule.pinned}, true },
		},
		{
			demands: func(w *Waiver) []string { return w.Tools.names() },
			offers: func(o *Objection) ([]string, bool) {
				return []string{o.Plans[0].Name, o.Plans[0].bareName, o.Plans[1].Name, o.Plans[1].bareName}, true
			},
		},
		{
			demands: func(w *Waiver) []string { return w.Sessions.names() },
			offers:  func(o *Objection) ([]string, bool) { return []string{o.Event.Session}, true },
		},
		{
			demands: func(w *Waiver) []string { return w.Actors.names() },
			offers:  func(o *Objection) ([]string, bool) { return []string{o.Event.Actor}, true },
		},
	}
	seen := map[string]bool{}
	for _, w := range waivers {
		for _, test := range cond.Equalities(w.When) {
			if !seen[test.Field.Path] {
				seen[test.Field.Path] = true
				aspects = append(aspects, byValueOf(test.Field))
			}
		}
	}
	byDigest := waiverAspect{
		demands: func(w *Waiver) []string {
			return slices.AppendSeq(slices.Collect(maps.Keys(w.Acts)), maps.Keys(w.Calls))
		},
		offers: func(o *Objection) ([]string, bool) {
			digests := o.Digests()
			return slices.Concat(digests.Acts, digests.Calls), true
		},
	}
	return newIndex(waivers, append(aspects, byDigest)...)
}

// ruleNames are the ids and the pins that the waiver names.
func (w *Waiver) ruleNames() []string {
	ids := w.Rules.names()
	var pins []string
	for _, id := range ids {
		if start := strings.LastIndex(id, "@"); start >= 0 {
			pins = append(pins, id[start:])
		}
	}
	return append(ids, pins...)
}

func byValueOf(f *cond.Field) waiverAspect {
	return waiverAspect{
		demands: func(w *Waiver) []string {
			for _, test := range cond.Equalities(w.When) {
				if test.Field.Path == f.Path {
					return test.ValueKeys()
				}
			}
			return nil
		},
		offers: func(o *Objection) ([]string, bool) {
			first, isFirstKnown := o.Subjects[0].ValueKey(f)
			second, isSecondKnown := o.Subjects[1].ValueKey(f)
			return []string{first, second}, isFirstKnown && isSecondKnown
		},
	}
}

package ruleset

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/firstact"
	"github.com/agentgate/agentgate/policy/redact"
)

// WaiverInfo is what reports say of a waiver.
type WaiverInfo struct {
	event.Place
	Owner   redact.Text `json:"owner"`
	Reason  redact.Text `json:"reason"`
	Scope   redact.Text `json:"scope"`   // in words
	Expires redact.Text `json:"expires"` // the last day on which it holds, in UTC
	// Lowers means that it turns approvals into notices, and sets nothing else aside.
	Lowers bool `json:"lowers,omitzero"`
}

// A Waiver is someone's word that calls which the rules object to are acceptable.
type Waiver struct {
	Info WaiverInfo
	Selector
	Rules, Sessions Patterns
	Files           []cond.Matcher
	// Acts and Calls hold digests. If both are nil, the waiver takes any.
	Acts, Calls map[string]bool
	End         time.Time
	Index       int
	About       string // the scope in full
}

// Lower narrows the waiver to turning approvals into notices.
func (w *Waiver) Lower() {
	w.Info.Lowers = true
	w.Info.Scope = redact.Concat(w.Info.Scope, redact.Const(", lowered to a notice"))
	w.About += " lowered"
}

// Covers reports whether the rule is within the scope. Accepting an act does
// not accept any number of them, so a rule across calls has to be named, unless
// the scope is single calls.
func (w *Waiver) Covers(r *Rule) bool {
	if w.Info.Lowers && !r.CanBeLowered() {
		return false
	}
	isClosedList := r.Role == RoleUnmapped && r.Verdict == Refused
	if isClosedList && r.File != w.Info.File && w.Tools.IsVague() && !w.HasDigests() {
		return false // a file cannot open a list that it extends
	}
	if w.Rules.IsSet() {
		return w.Rules.Match(r.ID) || slices.ContainsFunc(w.Rules.Include, r.isPinnedBy)
	}
	return !r.LooksAcross() || w.Calls != nil && w.Acts == nil
}

// HasExpired reports whether the waiver's last day is over.
func (w *Waiver) HasExpired(now time.Time) bool { return !now.Before(w.End) }

// TakesFile reports whether an events file is within the scope. If the rules
// were found above the working folder, it is named as it would be from theirs.
func (w *Waiver) TakesFile(file string) bool {
	if len(w.Files) == 0 {
		return true
	}

	names := []string{file}
	if home := path.Dir(w.Info.File); path.Base(home) == ".." {
		names = append(names, strings.TrimPrefix(file, home+"/"))
	}
	for _, match := range w.Files {
		for _, name := range names {
			if holds, _ := match(name, cond.Folders{}); holds {
				return true
			}
		}
	}
	return false
}

// HasDigests reports whether the waiver names single acts or calls.
func (w *Waiver) HasDigests() bool { return w.Acts != nil || w.Calls != nil }

// Lists reports whether the waiver names an event by one of its digests.
func (w *Waiver) Lists(d *Digests) bool {
	return slices.ContainsFunc(d.Acts, func(act string) bool { return w.Acts[act] }) ||
		slices.ContainsFunc(d.Calls, func(call string) bool { return w.Calls[call] })
}

// ListedActs returns the event's acts by which some waiver names it.
func (s *Set) ListedActs(e *event.Event) []string {
	if !slices.ContainsFunc(s.Waivers, (*Waiver).HasDigests) {
		return nil
	}
	return slices.DeleteFunc(DigestsOf(e).Acts, func(act string) bool {
		one := &Digests{Acts: []string{act}, Calls: []string{CallDigest(e, act), firstact.Call(e, act)}}
		return !slices.ContainsFunc(s.Waivers, func(w *Waiver) bool { return w.Lists(one) })
	})
}

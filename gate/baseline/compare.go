package baseline

import (
	"cmp"
	"maps"
	"slices"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Comparison is what has changed since a baseline.
type Comparison struct {
	// SHA256 is the digest of the baseline's file.
	SHA256 string `json:"sha256"`
	// SessionsBefore is 0 if the baseline does not count them.
	SessionsBefore int `json:"sessions_before"`
	SessionsNow    int `json:"sessions_now"`
	// Kinds has every kind of finding in either run, the worst change first.
	Kinds []Difference `json:"kinds"`
	// Known counts the calls that the baseline keeps from counting against the limits.
	Known int `json:"known"`
	// Undecided names the rules that could be evaluated on no call. The baseline does not excuse those calls.
	Undecided []redact.Text `json:"undecided,omitempty"`
}

// A Difference is one kind of finding in both runs.
type Difference struct {
	Change Change `json:"change"`
	// Name is as [policy.Finding.Name].
	Name    redact.Text `json:"name"`
	Verdict redact.Text `json:"verdict"`
	Reason  redact.Text `json:"reason"`
	Before  Frequency   `json:"before"`
	Now     Frequency   `json:"now"`
}

// A Change says how the frequency of a kind has changed.
type Change uint8

// The changes, in the order in which to show them.
const (
	New Change = iota
	More
	Fewer
	Gone
	Same
)

func (c Change) String() string { return [...]string{"new", "more", "fewer", "gone", "same"}[c] }

// MarshalText writes the change's name.
func (c Change) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// IsWorse reports whether the kind is new or more frequent.
func (c Change) IsWorse() bool { return c == New || c == More }

// Apply compares a judgement with the baseline, and sets InBaseline on each of its
// findings that has no reason which is new or more frequent.
func Apply(before *Run, j *policy.Judgement) *Comparison {
	findings := make([]finding, len(j.Findings))
	for i, f := range j.Findings {
		findings[i] = findingOf(f)
	}
	now := newRun(j.Sessions.Total, findings)
	c := Compare(before, now)
	undecided := undecidedRules(j)
	for i, f := range j.Findings {
		f.InBaseline = f.Objects()
		for _, r := range findings[i].objections() {
			switch {
			case changeOf(findings[i].kindOf(r), before, now).IsWorse():
				f.InBaseline = false
			case r.Unchecked && undecided[r.Rule]:
				f.InBaseline = false
				c.Undecided = append(c.Undecided, redact.String(r.Rule))
			}
		}
		if f.InBaseline {
			c.Known += f.Count
		}
	}
	slices.SortFunc(c.Undecided, redact.Text.Compare)
	c.Undecided = slices.Compact(c.Undecided)
	return c
}

// undecidedRules have checked nothing. If a baseline excused their calls, a recorder
// that once stopped capturing arguments would give passes from then on.
func undecidedRules(j *policy.Judgement) map[string]bool {
	undecided := map[string]bool{}
	for _, use := range j.Rules {
		if use.Unknown >= use.Examined {
			undecided[use.Rule.String()] = true
		}
	}
	return undecided
}

// Compare lists the kinds of finding in two runs.
func Compare(before, now *Run) *Comparison {
	c := &Comparison{SHA256: before.digest, SessionsBefore: before.sessions, SessionsNow: now.sessions}
	kinds := maps.Clone(before.kinds)
	maps.Copy(kinds, now.kinds)
	for k, found := range kinds {
		c.Kinds = append(c.Kinds, Difference{
			Change: changeOf(k, before, now),
			Name:   k.name(), Verdict: redact.Name(k.verdict), Reason: redact.Name(found.reason),
			Before: before.frequencyOf(k), Now: now.frequencyOf(k),
		})
	}
	slices.SortFunc(c.Kinds, func(a, b Difference) int {
		return cmp.Or(cmp.Compare(a.Change, b.Change), b.Now.Calls-a.Now.Calls, b.Before.Calls-a.Before.Calls,
			a.Name.Compare(b.Name), a.Verdict.Compare(b.Verdict), a.Reason.Compare(b.Reason))
	})
	return c
}

// Count returns how many kinds have changed in this way.
func (c *Comparison) Count(change Change) int {
	n := 0
	for _, d := range c.Kinds {
		if d.Change == change {
			n++
		}
	}
	return n
}

func changeOf(k kind, before, now *Run) Change {
	was, is := before.frequencyOf(k), now.frequencyOf(k)
	expected := func(count int) int { return scale(count, before.sessions, now.sessions) }
	hasSpread := was.Sessions > 0 && is.Sessions > expected(was.Sessions)
	switch {
	case was.Calls == 0:
		return New
	case is.Calls == 0:
		return Gone
	case is.Calls > expected(was.Calls) || is.Ran > expected(was.Ran) || hasSpread:
		return More
	case is.Calls < expected(was.Calls):
		return Fewer
	}
	return Same
}

// scale returns what a count in so many sessions comes to in so many others, at the same
// rate. It rounds towards the count itself: one more test allows no more findings, and
// one fewer does not make the same findings too many. A single session shows no rate.
func scale(count, from, to int) int {
	switch {
	case from <= 1 || to == 0:
		return count
	case to < from:
		return (count*to + from - 1) / from
	}
	return count * to / from
}

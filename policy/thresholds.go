package policy

import (
	"slices"

	"github.com/agentgate/agentgate/policy/internal/ruleset"
)

type (
	// A Max is the most calls of one sort that a run may have, or a share of its
	// sessions. The zero value is not set, so that a default can take its place.
	Max = ruleset.Max
	// Thresholds say how many calls fail a run: Refused, Pending, Unmapped and
	// Unchecked, each a [Max]. Its method Or fills what is not set from others.
	Thresholds = ruleset.Thresholds
)

// ParseMax reads a count, a share of sessions such as 2%, or the word "unlimited".
func ParseMax(text string) (Max, error) { return ruleset.ParseMax(text) }

// DefaultThresholds let no refused and no unchecked call through.
func DefaultThresholds() Thresholds { return ruleset.DefaultThresholds() }

// Counts are numbers of calls. Pass, Approval and Refused add up to Total.
// Approved calls are among Pass, and unchecked and held ones among Approval. A
// call may be unmapped, or have notices, whatever its verdict.
type Counts struct {
	Total     int `json:"total"`
	Pass      int `json:"pass"`
	Approval  int `json:"approval"`
	Refused   int `json:"refused"`
	Unmapped  int `json:"unmapped"`
	Unchecked int `json:"unchecked"`
	Notices   int `json:"notices"`
	Approved  int `json:"approved"`
	Held      int `json:"held"`
}

// Add counts n calls with the ruling.
func (c *Counts) Add(r *Ruling, n int) {
	c.Total += n
	switch r.Verdict {
	case Pass:
		c.Pass += n
	case Approval:
		c.Approval += n
	case Refused:
		c.Refused += n
	}
	if r.Unmapped {
		c.Unmapped += n
	}
	if r.Unchecked {
		c.Unchecked += n
	}
	if r.Approved {
		c.Approved += n
	}
	if r.Held {
		c.Held += n
	}
	if len(r.Notices) > 0 {
		c.Notices += n
	}
}

func (c Counts) limitedBy(threshold string) int {
	switch threshold {
	case ruleset.MaxRefused:
		return c.Refused
	case ruleset.MaxUnchecked:
		return c.Unchecked
	case ruleset.MaxPending:
		return c.Approval - c.Held
	}
	return c.Unmapped
}

// A Tally is one count held against its threshold.
type Tally struct {
	Name  string `json:"name"` // the setting, such as max-refused
	Count int    `json:"count"`
	// Max is the most calls. It is nil if there is no limit, or if that is a Share.
	Max      *int   `json:"max"`
	Share    *Share `json:"share,omitzero"`
	Exceeded bool   `json:"exceeded"`
}

// A Share is the sessions that have a tally's calls, held against a limit such as 2%.
type Share struct {
	Max      Max `json:"max"`
	Sessions int `json:"sessions"`
	// Total is 0 if the sessions were not counted.
	Total int `json:"total"`
}

// Against holds the counts against thresholds. sessions has, for each sort of call, the
// sessions with one. If it is empty, any call exceeds a share.
func (c Counts) Against(t Thresholds, sessions Counts) []Tally {
	var tallies []Tally
	for _, name := range ruleset.ThresholdNames() {
		tally := Tally{Name: name, Count: c.limitedBy(name)}
		limit := *t.Named(name)
		if calls, isCount := limit.Count(); isCount {
			tally.Max = &calls
			tally.Exceeded = tally.Count > calls
		}
		if limit.IsShare() {
			tally.Share = &Share{Max: limit, Sessions: sessions.limitedBy(name), Total: sessions.Total}
			isUnknown := sessions.Total == 0 && tally.Count > 0
			tally.Exceeded = isUnknown || tally.Share.Sessions > limit.SessionsAllowed(sessions.Total)
		}
		tallies = append(tallies, tally)
	}
	return tallies
}

// Against holds the calls that are outstanding against thresholds.
func (j *Judgement) Against(t Thresholds) []Tally {
	return j.Outstanding().Against(t, j.countSessions((*Finding).IsOutstanding))
}

// Limited returns a tally of nothing for each threshold that sets a limit.
func Limited(t Thresholds) []Tally {
	isUnlimited := func(tally Tally) bool { return tally.Max == nil && tally.Share == nil }
	return slices.DeleteFunc(Counts{}.Against(t, Counts{}), isUnlimited)
}

// Raised names the thresholds of t that allow a run which usual does not. All must be set.
func Raised(t, usual Thresholds) []string {
	isWithin := func(name string) bool { return t.Named(name).IsWithin(*usual.Named(name)) }
	return slices.DeleteFunc(ruleset.ThresholdNames(), isWithin)
}

// Covers reports whether calls with this ruling are among those counted.
func (t Tally) Covers(r *Ruling) bool {
	var one Counts
	one.Add(r, 1)
	return one.limitedBy(t.Name) > 0
}

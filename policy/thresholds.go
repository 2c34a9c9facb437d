package policy

import "github.com/agentgate/agentgate/policy/internal/ruleset"

type (
	// A Max is the most calls of one sort that a run may have. The zero value is
	// not set, so that a default can take its place.
	Max = ruleset.Max
	// Thresholds say how many calls fail a run: Refused, Pending, Unmapped and
	// Unchecked, each a [Max]. Its method Or fills what is not set from others.
	Thresholds = ruleset.Thresholds
)

// ParseMax reads a count or the word "unlimited".
func ParseMax(text string) (Max, error) { return ruleset.ParseMax(text) }

// DefaultThresholds let no refused and no unchecked call through.
func DefaultThresholds() Thresholds { return ruleset.DefaultThresholds() }

// Counts are numbers of calls. Pass, Approval and Refused add up to Total;
// unmapped and unchecked calls are among the last two. Notices counts the calls
// that have one, whatever their verdict.
type Counts struct {
	Total     int `json:"total"`
	Pass      int `json:"pass"`
	Approval  int `json:"approval"`
	Refused   int `json:"refused"`
	Unmapped  int `json:"unmapped"`
	Unchecked int `json:"unchecked"`
	Notices   int `json:"notices"`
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
		return c.Approval
	}
	return c.Unmapped
}

// A Tally is one count held against its threshold.
type Tally struct {
	Name     string `json:"name"` // the setting, such as max-refused
	Count    int    `json:"count"`
	Max      *int   `json:"max"` // nil for no limit
	Exceeded bool   `json:"exceeded"`
}

// Against holds the counts against thresholds.
func (c Counts) Against(t Thresholds) []Tally {
	var tallies []Tally
	for _, name := range ruleset.ThresholdNames() {
		tally := Tally{Name: name, Count: c.limitedBy(name)}
		if limit, ok := t.Named(name).Count(); ok {
			tally.Max = &limit
			tally.Exceeded = tally.Count > limit
		}
		tallies = append(tallies, tally)
	}
	return tallies
}

// Covers reports whether calls with this ruling are among those counted.
func (t Tally) Covers(r *Ruling) bool {
	var one Counts
	one.Add(r, 1)
	return one.limitedBy(t.Name) > 0
}

package ruleset

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/agentgate/agentgate/policy/event"
)

// A Max is the most calls of one sort that a run may have, or the largest share of its
// sessions that may have such a call. The zero value is not set, so that a default
// can take its place.
type Max struct {
	set, unlimited bool
	count          int
	// perMillion is a share of sessions, if above zero. It takes the place of count.
	perMillion int
}

const (
	million              = 1_000_000
	perMillionInAPercent = million / 100
)

// AtMost allows n calls.
func AtMost(n int) Max { return Max{set: true, count: n} }

// Unlimited allows any number of calls.
func Unlimited() Max { return Max{set: true, unlimited: true} }

// MaxForms says what [ParseMax] reads.
const MaxForms = `a whole number from 0, a share of sessions such as 2% or 0.5%, or "unlimited"`

// ParseMax reads a count, a percentage of sessions, or the word "unlimited".
func ParseMax(text string) (Max, error) {
	if text == "unlimited" {
		return Unlimited(), nil
	}
	number, isShare := strings.CutSuffix(text, "%")
	if isShare {
		number = percentToPerMillion(number)
	}
	n, err := strconv.Atoi(number)
	switch {
	case err != nil || n < 0 || isShare && n > million:
		return Max{}, errors.New("want " + MaxForms)
	case isShare:
		return Max{set: true, perMillion: n}, nil
	}
	return AtMost(n), nil
}

// percentToPerMillion moves the decimal point, so that no share is rounded. It
// returns nothing for what is not a number of up to four decimals.
func percentToPerMillion(percent string) string {
	const decimals = 4
	whole, fraction, _ := strings.Cut(percent, ".")
	if whole == "" || len(fraction) > decimals || strings.Trim(whole+fraction, "0123456789") != "" {
		return ""
	}
	return whole + fraction + strings.Repeat("0", decimals-len(fraction))
}

// Count returns the most calls, and false if there is no limit or it is a share.
func (m Max) Count() (int, bool) { return m.count, m.set && !m.unlimited && !m.IsShare() }

// IsShare reports whether m is a share of sessions. 0% is not: it is the count 0.
func (m Max) IsShare() bool { return m.perMillion > 0 }

// SessionsAllowed returns how many of total sessions are within the share.
func (m Max) SessionsAllowed(total int) int { return int(int64(total) * int64(m.perMillion) / million) }

// IsWithin reports whether other allows every run that m allows. Both must be set.
// Of a count above zero and a share, neither is within the other.
func (m Max) IsWithin(other Max) bool {
	return other.unlimited || !m.unlimited && m.count <= other.count && m.perMillion <= other.perMillion
}

// String is what [ParseMax] reads, or empty if m is not set.
func (m Max) String() string {
	switch {
	case !m.set:
		return ""
	case m.unlimited:
		return "unlimited"
	case m.IsShare():
		return strconv.FormatFloat(float64(m.perMillion)/perMillionInAPercent, 'f', -1, 64) + "%"
	}
	return strconv.Itoa(m.count)
}

// MarshalText writes what [ParseMax] reads.
func (m Max) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

func (m Max) term(name string, at event.Place) Term {
	term := Term{Key: name, Text: name + " is " + m.String(), Place: at}
	switch {
	case m.unlimited:
		term.Strictness = -math.MaxFloat64
	case m.IsShare():
		term.Strictness = -float64(m.perMillion)
		term.Unit = "sessions"
	case m.count > 0:
		term.Strictness = -float64(m.count)
		term.Unit = "calls"
	}
	return term
}

// Thresholds say how many calls of each sort fail a run.
type Thresholds struct {
	Refused, Pending, Unmapped, Unchecked Max
}

// The names of the thresholds, as keys of the rules and as flags.
const (
	MaxRefused   = "max-refused"
	MaxUnchecked = "max-unchecked"
	MaxPending   = "max-pending"
	MaxUnmapped  = "max-unmapped"
)

// ThresholdNames lists them in the order of reports.
func ThresholdNames() []string { return []string{MaxRefused, MaxUnchecked, MaxPending, MaxUnmapped} }

// DefaultThresholds let no refused and no unchecked call through.
func DefaultThresholds() Thresholds {
	return Thresholds{Refused: AtMost(0), Pending: Unlimited(), Unmapped: Unlimited(), Unchecked: AtMost(0)}
}

// Named returns the threshold with one of the [ThresholdNames].
func (t *Thresholds) Named(name string) *Max {
	switch name {
	case MaxRefused:
		return &t.Refused
	case MaxUnchecked:
		return &t.Unchecked
	case MaxPending:
		return &t.Pending
	}
	return &t.Unmapped
}

// Or fills what is not set from other.
func (t Thresholds) Or(other Thresholds) Thresholds {
	for _, name := range ThresholdNames() {
		*t.Named(name) = cmp.Or(*t.Named(name), *other.Named(name))
	}
	return t
}

// Tightest takes the lower of each pair, where what is not set has its default. It
// also names the pairs that have no lower one, since one is a count and one a share.
func (t Thresholds) Tightest(other Thresholds) (tightest Thresholds, unlike []string) {
	mine, theirs := t.Or(DefaultThresholds()), other.Or(DefaultThresholds())
	for _, name := range ThresholdNames() {
		switch {
		case mine.Named(name).IsWithin(*theirs.Named(name)):
		case theirs.Named(name).IsWithin(*mine.Named(name)):
			*t.Named(name) = *other.Named(name)
		default:
			unlike = append(unlike, name)
		}
	}
	return t, unlike
}

// Package cond evaluates conditions on a call's arguments.
//
// Start with [Condition]. Its [Answer] is true, false or unknown, and an unknown
// one carries its [Cause]. Arguments stay JSON text: a [Subject] decodes only
// the fields that are asked for, each once.
package cond

// An Answer is true, false or unknown. The zero value is false.
type Answer struct {
	Holds bool
	Unknown
}

// An Unknown says why there is no answer. The zero value means that there is one.
type Unknown struct {
	Field *Field // that could not be used, if any
	Cause Cause
}

// A Cause is a reason why something is unknown.
type Cause uint8

// The causes.
const (
	Known Cause = iota
	Absent
	NotCaptured
	Cut
	Redacted
	Omitted // a body or output that the ledger has only a digest of
	NotNumber
	NotText
	NotFlag // a text such as "yes", compared with true or false
	Unlike  // a list or an object where the rule has a single value, or the other way round
	NoTop   // a full path that fits a relative pattern from a folder that may be the project's
	Mixed   // only some items of a list fit
	Untimed
	TooSlow
	OtherCurrency
	Unpriced
	UnclearActions
	NotShown // an action's param that the call does not spell out
	NoTool   // a result that does not say whose it is
	NoOutcome
	EarlierCall // the condition was unknown on an earlier call
	LeftOut     // the ledger lacks a whole kind of event
	Pruned      // the ledger has lost its older events
	OtherOrder  // the record suggests another order or session than it states
	NotYet      // the test waits for the earlier events
	NoEarlier   // no earlier event has a value to compare with
	NoResult    // the record lacks the result of an earlier call
	NoPrompt    // the record lacks the user's words
	NotKept     // the ledger has neither an earlier value nor its digest
	Unreadable  // the call stands for something that its recorder could not read
)

// IsUnknown reports whether there is a cause.
func (u Unknown) IsUnknown() bool { return u.Cause != Known }

// Is returns a known answer.
func Is(holds bool) Answer { return Answer{Holds: holds} }

// Because returns an unknown answer that concerns no field.
func Because(cause Cause) Answer { return Answer{Unknown: Unknown{Cause: cause}} }

// Possible reports whether the answer is true or unknown.
func (a Answer) Possible() bool { return a.Holds || a.IsUnknown() }

// Certain reports whether the answer is true.
func (a Answer) Certain() bool { return a.Holds && !a.IsUnknown() }

// And is "all" for two answers.
func (a Answer) And(b Answer) Answer {
	switch {
	case !a.Possible() || !b.Possible():
		return Is(false)
	case a.IsUnknown():
		return a
	}
	return b
}

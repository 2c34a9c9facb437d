package assess

import (
	"cmp"
	"strings"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/relate"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
)

// A Hit is a rule that fired on an event or, if unknown, may have.
type Hit struct {
	Rule *ruleset.Rule
	cond.Unknown
	Action string          // empty if the rule is about the event itself
	Waiver *ruleset.Waiver // that excuses it
}

// Refuses reports whether the hit settles the verdict.
func (h Hit) Refuses() bool {
	return h.Rule.Verdict == ruleset.Refused && !h.IsUnknown() && h.Waiver == nil
}

// IsNotice reports whether the hit is shown, and has no part in the verdict.
func (h Hit) IsNotice() bool {
	if h.Waiver != nil {
		return h.Waiver.Info.Lowers
	}
	return h.Rule.IsNotice()
}

// Objects reports whether the hit keeps the event from passing by itself.
func (h Hit) Objects() bool { return h.Rule.Verdict != ruleset.Pass && h.Waiver == nil }

// OutlastsRefusal reports whether the hit is worth showing beside another that refuses.
func (h Hit) OutlastsRefusal() bool { return (h.Objects() || h.IsNotice()) && !h.IsUnknown() }

// IsExcused reports whether a waiver has set aside what would have counted, or been shown.
func (h Hit) IsExcused() bool { return h.Waiver != nil && h.Rule.Role != ruleset.RoleExtra }

// IsUnchecked reports a rule that could refuse, or a limit that could ask, with no answer.
func (h Hit) IsUnchecked() bool {
	isLimit := h.Rule.Role == ruleset.RoleLimit && !h.Rule.IsNotice() && !h.IsNotice()
	return h.IsUnknown() && (h.Rule.Verdict == ruleset.Refused || isLimit)
}

// Severity is the rule's own, or else the usual one.
func (h Hit) Severity() event.Severity {
	usual := event.Medium
	switch {
	case h.Rule.IsNotice():
		usual = ruleset.NoticeSeverity
	case h.Rule.Verdict == ruleset.Refused && !h.IsUnknown() && h.Rule.Role != ruleset.RoleUnmapped:
		usual = event.High
	}
	return cmp.Or(h.Rule.Severity, usual)
}

// Weight is greatest for the hit that a finding is named after.
func (h Hit) Weight() int {
	aboveSeverities := event.Critical.Rank() + 1
	switch {
	case h.Refuses():
		return aboveSeverities + 1
	case h.IsUnchecked():
		return aboveSeverities
	case h.Rule.Verdict == ruleset.Pass:
		return -1
	}
	return h.Severity().Rank()
}

// A DetailedHit is a hit with what tipped it, which is not redacted.
type DetailedHit struct {
	Hit
	Params string // of its action, as JSON
	Detail string // in words
}

// An Observation is what a rule across calls needs to know of an event.
type Observation struct {
	Trigger
	// Value is an amount, a fingerprint or a path, by the purpose.
	Value string
	// Related is nil unless it is for a relation, and then also for a result without values.
	Related *Related
}

// A Trigger is the part of an observation that many events share. Its hit is
// unknown if the event may or may not have been selected.
type Trigger struct {
	Hit
	Purpose ruleset.Purpose
	// ClueKind is for a clue to later calls. Such a hit has no rule.
	ClueKind action.ClueKind
	// Stored is what the guard answered for the rule, if the ledger says.
	Stored StoredAnswer
	// Carried marks an event that has outlived those around it, and so cannot say what held after it.
	Carried bool
	// Source is the one that remembers the event. IsNamed marks a result of a tool that it selects.
	IsNamed bool
	Source  *relate.Source
}

// Selected says whether the rule selects the event.
func (t *Trigger) Selected() cond.Answer {
	return cond.Answer{Holds: !t.IsUnknown(), Unknown: t.Unknown}
}

// A StoredAnswer stands in for events that a ledger has lost.
type StoredAnswer struct{ IsSet, Holds bool }

// StoredIn looks an answer up among an event's facts.
func StoredIn(e *event.Event, key string) StoredAnswer {
	if e.Facts == nil {
		return StoredAnswer{}
	}
	holds, isSet := e.Facts.Answers[key]
	return StoredAnswer{IsSet: isSet, Holds: holds}
}

// observationOf has a clue wait for its turn like anything else that the state takes in.
func observationOf(clue action.Clue) Observation {
	o := Observation{Trigger: Trigger{Purpose: ruleset.Touch, ClueKind: clue.Kind}, Value: clue.Path}
	if clue.Detail != "" {
		o.Value += "\x00" + clue.Detail
	}
	return o
}

// Clue returns what an observation with the purpose [ruleset.Touch] stands for.
func (o *Observation) Clue() action.Clue {
	path, detail, _ := strings.Cut(o.Value, "\x00")
	return action.Clue{Kind: o.ClueKind, Path: path, Detail: detail}
}

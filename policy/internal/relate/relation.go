// Package relate compares a call with the earlier events of its session.
//
// A [Relation] is one test of a condition. Its [Source] says what to find in earlier events,
// and a session's [Memory] of that source holds what was found, as digests. So a call
// is answered in time that does not grow with its session, and alike from a record that has
// the values and from a ledger that has only their digests.
package relate

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/flow"
)

// A Form is what is made of a value in order to compare it.
type Form string

// The forms. Their names are part of the digests in ledgers.
const (
	// Equal is for "in" and "not_in", and Latest for "==" and "!=".
	Equal  Form = "equal"
	Latest Form = "latest"
	// Contains is for a text that holds an earlier value, and From for a value that stands in an earlier text.
	Contains Form = "contains"
	From     Form = "from"
	// Number is put in order with the latest number, and Sum with their total.
	Number Form = "number"
	Sum    Form = "sum"
)

// follows reports whether a value counts wherever it was seen, even in the words of a failure.
func (f Form) follows() bool { return f == Contains || f == From }

func (f Form) isNumeric() bool { return f == Number || f == Sum }

// A Relation tests a field of the call in hand.
type Relation struct {
	Field *cond.Field
	// Same are the fields that an earlier event must agree in.
	Same []*cond.Field
	// Earlier is nil if a sum is compared with Bound.
	Earlier *Source
	Bound   string
	// Summed is nil unless the field of earlier calls is added to this call's.
	Summed *Source
	// Accepts gets -1, 0 or 1 for a number below, at or above the other.
	Accepts func(order int) bool
	// Negated is for "!=" and "not_in".
	Negated bool
}

// Sources lists what the relation needs to be remembered.
func (r *Relation) Sources() []*Source {
	return slices.DeleteFunc([]*Source{r.Earlier, r.Summed}, func(s *Source) bool { return s == nil })
}

// FollowsSecrets reports whether a call that it holds on has a secret, known or not by its shape.
func (r *Relation) FollowsSecrets() bool { return r.Earlier != nil && r.Earlier.Only == Secret }

func (r *Relation) form() Form {
	if r.Earlier == nil {
		return Sum
	}
	return r.Earlier.Form
}

// Found are values, with the reason why there may have been more.
type Found struct {
	event.Values
	Cause cond.Cause
}

// Stored returns the values as a ledger has them.
func (f Found) Stored() event.Values {
	f.Unsure = f.Cause != cond.Known
	return f.Values
}

// IsNothing reports that surely nothing was found.
func (f Found) IsNothing() bool {
	hasDigest := slices.ContainsFunc(f.Items, func(d event.Digests) bool { return len(d) > 0 })
	return f.Cause == cond.Known && !hasDigest && len(f.Numbers) == 0 && len(f.Same) == 0
}

func restored(kept event.Values) Found { return Found{Values: kept, Cause: cond.Doubt(kept)} }

// In returns what the relation's test finds in the call in hand.
func (r *Relation) In(t *cond.Test, s *cond.Subject) Found {
	if kept, ok := s.Kept[s.KeyOf(t)]; ok {
		return restored(kept)
	}
	found, _ := r.read(s)
	return found
}

// read also returns the parts that each item's digests stand for.
func (r *Relation) read(s *cond.Subject) (Found, [][]flow.Part) {
	var found Found
	found.Same, found.Cause = matchOf(r.Same, s)
	if len(found.Same) > 1 {
		found.Cause = cond.Mixed
	}
	value := s.Whole(r.Field)
	var parts [][]flow.Part
	switch form := r.form(); {
	case form == Contains:
		parts = [][]flow.Part{r.windowsOf(value.Result)}
		found.Cause = max(found.Cause, value.Gap(), hiddenIn(value.Raw, r.Earlier.Only))
	case value.Cause != cond.Known:
		found.Cause = value.Cause
	case form.isNumeric():
		found.Numbers = numbersOf(value.Items())
	default:
		for _, item := range value.Items() {
			parts = append(parts, wholeParts(form, item))
			found.Cause = max(found.Cause, hiddenIn(item.Raw, Everything))
		}
	}
	for _, own := range parts {
		found.Items = append(found.Items, digestsOf(own))
	}
	return found, parts
}

func (r *Relation) windowsOf(value gjson.Result) []flow.Part {
	windows := flow.Windows
	if r.FollowsSecrets() {
		windows = flow.SecretWindows
	}
	var parts []flow.Part
	for leaf := range flow.Leaves("", value) {
		parts = slices.AppendSeq(parts, windows(leaf.String()))
	}
	return parts
}

// wholeParts returns none for an item that has no value.
func wholeParts(form Form, item gjson.Result) []flow.Part {
	switch {
	case item.Type == gjson.Null:
		return nil
	case form == From:
		var parts partSet
		for leaf := range flow.Leaves("", item) {
			if !leaf.IsKey {
				parts.addAll(slices.Values(flow.Sought(leaf.String())))
			}
		}
		return parts.list
	}
	return []flow.Part{exact(item)}
}

// exact takes an object as a whole, whatever the order of its keys.
func exact(value gjson.Result) flow.Part {
	if value.Type == gjson.JSON {
		return flow.Part{Key: fmt.Sprintf("\x00%s", event.Canonical(value.Raw)), Text: value.Raw}
	}
	return flow.Exact(value)
}

package cond

import (
	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/decimal"
)

// A Subject is what a condition looks at: an event's arguments, or the params
// of one of its actions.
type Subject struct {
	Args event.Args
	Folders
	// Tool is the name of the call's tool or action, without a proxy's prefix.
	Tool string
	// Answers were stored with the event. They come before what Args say now.
	Answers map[string]bool
	// Gaps are the params of an action for which Args have only a stand-in.
	Gaps []action.Gap

	// These are for the tests that depend on earlier events. Past is nil until those are known.
	Past *Past
	// Call is the subject of the call that this action belongs to.
	Call *Subject
	// Kept are the values that were stored with the event, and Scope starts this subject's keys among them.
	Kept  map[string]event.Values
	Scope string

	item string // an object with the item in hand, if any

	values []Value // so that many rules on one field decode it once
}

// Folders are those of an [event.Event].
type Folders struct{ Cwd, Workdir string }

// FoldersOf returns where an event happened.
func FoldersOf(e *event.Event) Folders { return Folders{Cwd: e.Cwd, Workdir: e.Workdir} }

// Reset readies the subject for other arguments, and keeps its memory.
func (s *Subject) Reset(args event.Args, in Folders, answers map[string]bool) {
	*s = Subject{Args: args, Folders: in, Answers: answers, values: s.values[:0]}
}

// A Value is what a subject has under one field.
type Value struct {
	gjson.Result
	Cause Cause // why it is of no use
	// Gathered marks a list of what a path found in each item of another, with a
	// null for each item that lacks it.
	Gathered bool

	field            *Field
	parsed, isNumber bool
	number           decimal.Number
}

// maxValues keeps the search for one short.
const maxValues = 8

// Read returns the field's value, which is good until the next read.
func (s *Subject) Read(f *Field) *Value {
	for i := range s.values {
		if s.values[i].field == f {
			return &s.values[i]
		}
	}
	if len(s.values) == maxValues {
		s.values = s.values[:maxValues-1]
	}
	args := &s.Args
	if s.item != "" && f.IsOfItem() {
		args = &event.Args{JSON: s.item, Tabular: s.Args.Tabular}
	}
	value := f.Read(args)
	value.field = f
	s.values = append(s.values, value)
	return &s.values[len(s.values)-1]
}

// Number returns nil if the value is not one.
func (v *Value) Number() *decimal.Number {
	if !v.parsed {
		v.parsed = true
		v.isNumber = decimal.Read(v.Result, &v.number)
	}
	if !v.isNumber {
		return nil
	}
	return &v.number
}

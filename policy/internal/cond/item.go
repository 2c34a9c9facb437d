package cond

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// ItemField names the item in hand, in a condition on each item of a list.
const ItemField = "item"

// IsOfItem reports whether the path starts at [ItemField].
func (f *Field) IsOfItem() bool { return f.splits[0].key == ItemField }

// Each tries a condition on the items of a field. A value that is no list is its only item.
type Each struct {
	Field *Field
	// Pick, if set, makes the items of the field's value instead.
	Pick  func(name string, value gjson.Result) []gjson.Result
	Where Condition
	// Every wants the condition to hold on all the items, and otherwise one is enough.
	Every bool
}

// Test returns it as a test, which text puts into words.
func (each Each) Test(text string) *Test {
	t := newTest(each.Field, text, "", each.answer)
	t.each = &each
	t.Relates = slices.ContainsFunc(each.Where.tests(), func(t *Test) bool { return t.Relates })
	return t
}

func (each *Each) answer(t *Test, s *Subject) (bool, Cause) {
	items, doubt := each.subjects(t, s)
	notes := s.noteCount()
	for _, item := range items {
		own := s.noteCount()
		answer := each.Where.eval(item)
		if !answer.IsUnknown() && answer.Holds != each.Every {
			s.dropNotes(notes, own)
			return answer.Holds, Known
		}
		if doubt == Known {
			doubt = answer.Cause
		}
	}
	return each.Every, doubt
}

// subjects returns one for each item, and why there may be more items.
func (each *Each) subjects(t *Test, s *Subject) ([]*Subject, Cause) {
	values, doubt := each.items(s)
	var kept event.Values
	if t.Relates {
		if stored, isKept := s.Kept[s.KeyOf(t)]; isKept {
			kept = stored
			doubt = Doubt(kept)
			if len(values) != len(kept.Answers) {
				values = slices.Repeat([]gjson.Result{HiddenItem()}, len(kept.Answers))
			}
		}
	}

	subjects := make([]*Subject, len(values))
	for i, value := range values {
		var item event.Object
		item.Raw(ItemField, value.Raw)
		inner := *s
		inner.values = nil
		inner.item = item.String()
		inner.Answers = nil // they are about the whole list
		if t.Relates {
			inner.Scope = s.KeyOf(t) + "/" + strconv.Itoa(i) + "/"
		}
		if kept.Answers != nil {
			inner.Answers = kept.Answers[i]
		}
		subjects[i] = &inner
	}
	return subjects, doubt
}

// HiddenItem stands for one that a ledger does not show.
func HiddenItem() gjson.Result { return gjson.Parse(event.Quote(redact.UnknownSecret)) }

func (each *Each) items(s *Subject) ([]gjson.Result, Cause) {
	value := s.Whole(each.Field)
	switch {
	case each.Pick != nil:
		return each.Pick(each.Field.Path, value.Result), value.Gap()
	case value.Cause != Known:
		return nil, value.Cause
	}
	return value.Items(), Known
}

// Items returns those of a list, or of text that holds one. Any other value is its only item.
func (v *Value) Items() []gjson.Result {
	list := v.Result
	if inner := jsonIn(list); inner.IsArray() {
		list = inner
	}
	if list.IsArray() {
		return list.Array()
	}
	return []gjson.Result{list}
}

// Gap is the value's cause, unless that only concerns text which the caller looks at itself.
func (v *Value) Gap() Cause {
	if v.Cause == Redacted || v.Cause == Omitted {
		return Known
	}
	return v.Cause
}

// Whole is [Subject.Read] for a field that may be [AnyField]. The value is then all the
// arguments, and comes with a cause if some are missing.
func (s *Subject) Whole(f *Field) Value {
	if f.Path == AnyField {
		return Value{Result: gjson.Parse(s.Args.JSON), Cause: Wholeness(&s.Args)}
	}
	return *s.Read(f)
}

// Fields lists the fields of the arguments that the test reads, [AnyField] included.
func (t *Test) Fields() []*Field {
	fields := slices.Concat([]*Field{t.Field}, t.also)
	if t.each == nil {
		return fields
	}
	for _, inner := range t.each.Where.tests() {
		fields = append(fields, slices.DeleteFunc(inner.Fields(), (*Field).IsOfItem)...)
	}
	return fields
}

// ReadsItem reports whether some test of the condition is about the item in hand.
func ReadsItem(c Condition) bool {
	return slices.ContainsFunc(c.tests(), func(t *Test) bool { return slices.ContainsFunc(t.Fields(), (*Field).IsOfItem) })
}

// Detached returns a copy that holds on to no other input than its own.
func (s *Subject) Detached() *Subject {
	own := *s
	own.values = nil
	own.Args.JSON = strings.Clone(s.Args.JSON)
	own.Args.Known = cloneAll(s.Args.Known)
	own.Folders = Folders{Cwd: strings.Clone(s.Cwd), Workdir: strings.Clone(s.Workdir)}
	own.Tool = strings.Clone(s.Tool)
	if s.Call != nil {
		own.Call = s.Call.Detached()
	}
	return &own
}

func cloneAll(texts []string) []string {
	var clones []string
	for _, text := range texts {
		clones = append(clones, strings.Clone(text))
	}
	return clones
}

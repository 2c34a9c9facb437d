package relate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/flow"
	"github.com/agentgate/agentgate/policy/redact"
)

// ResultField starts the path of a field that is in a call's result.
const ResultField = "result"

// IsOfResult reports whether the path starts at [ResultField].
func IsOfResult(f *cond.Field) bool {
	rest, ok := strings.CutPrefix(f.Path, ResultField)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// A Source is what a relation finds in earlier events.
type Source struct {
	// Index numbers the sources of a set of rules.
	Index int
	Form  Form
	Field *cond.Field
	Only  Kind
	// Same are the fields that [Relation.Same] must equal. All or none are of the result.
	Same []*cond.Field
	// IfRecorded takes a result or a prompt that the record never had for one without values.
	IfRecorded bool
	// Events describes one that it selects.
	Events string
	// Kinds are those of the events that it selects. None means calls.
	Kinds []event.Kind
	// AnyCall means that it selects every call, and ByName that it selects them by their names alone.
	AnyCall, ByName bool

	key     string
	keyOnce sync.Once
}

// Key names what the source finds, among the facts of an event.
func (src *Source) Key() string {
	src.keyOnce.Do(func() { src.key = src.newKey() })
	return src.key
}

func (src *Source) newKey() string {
	const keyLength = 16
	context := []string{string(src.Form), src.Field.Path, string(src.Only)}
	for _, f := range src.Same {
		context = append(context, f.Path)
	}
	return event.Digest("", context...)[:keyLength]
}

// Fields lists those that it reads in a result, or else in the event itself.
func (src *Source) Fields(ofResult bool) []*cond.Field {
	isElsewhere := func(f *cond.Field) bool { return IsOfResult(f) != ofResult }
	return slices.DeleteFunc(slices.Concat([]*cond.Field{src.Field}, src.Same), isElsewhere)
}

// ReadsResults reports whether some of its fields are in a call's result.
func (src *Source) ReadsResults() bool { return IsOfResult(src.Field) || src.matchesOnResult() }

func (src *Source) matchesOnResult() bool { return len(src.Same) > 0 && IsOfResult(src.Same[0]) }

// needsOnlyResults reports whether a result says all that there is to know of its call.
func (src *Source) needsOnlyResults() bool { return src.ByName && len(src.Fields(false)) == 0 }

// ReadsCalls is false if it neither needs a call to understand its result, nor misses that result.
func (src *Source) ReadsCalls() bool {
	return !src.AnyCall || !src.IfRecorded || !src.needsOnlyResults()
}

// WantsOnlySecrets reports whether a result without one is the same to it as none.
func (src *Source) WantsOnlySecrets() bool {
	return src.Only == Secret && src.IfRecorded && src.Field.Path == ResultField && len(src.Same) == 0
}

// MayHoldSecret is false if such a source finds nothing in a result of this text.
func MayHoldSecret(text string) bool {
	return len(flow.Secrets("", text)) > 0 || hiddenIn(text, Secret) != cond.Known
}

// InCall returns what the source finds in a selected event, or in one of its actions.
func (src *Source) InCall(s *cond.Subject) Found {
	if s.Call != nil && src.Field.Path == cond.AnyField {
		s = s.Call
	}
	if kept, ok := s.Kept[src.KeyIn(s)]; ok {
		return restored(kept)
	}
	return src.read(s, false)
}

// KeyIn names what [Source.InCall] finds, among the facts of the subject's event.
func (src *Source) KeyIn(s *cond.Subject) string {
	if s.Call != nil && src.Field.Path == cond.AnyField {
		s = s.Call
	}
	return s.Scope + src.Key()
}

// InResult returns what the source finds in a result, whatever its call.
func (src *Source) InResult(e *event.Event) Found {
	if e.Facts != nil && e.Facts.Values != nil {
		if kept, ok := e.Facts.Values[src.Key()]; ok {
			return restored(kept)
		}
	}
	switch {
	case e.Outcome == event.Denied, e.Outcome == event.Failed && !src.Form.follows():
		return Found{}
	case src.Field.Path == ResultField && len(src.Same) == 0 && src.Form != Latest && !src.Form.isNumeric():
		return src.inWholeResult(e)
	}
	s, doubt := ResultSubject(e)
	found := src.read(s, true)
	if !s.Read(wholeResult).IsObject() && !s.Read(wholeResult).IsArray() && src.Form.follows() && IsOfResult(src.Field) {
		found.Items = src.inWholeResult(e).Items // the field may be anywhere in such a text
	}
	found.Cause = max(found.Cause, doubt)
	return found
}

var wholeResult = cond.NewField(ResultField)

// resultText is nothing if a result has fields in place of its text.
func resultText(e *event.Event) gjson.Result {
	if text := gjson.Get(e.Args.JSON, "text"); text.Exists() || e.Args.JSON == "{}" {
		return text
	}
	return gjson.Parse(e.Args.JSON)
}

// resultDoubt says why a result may have had more than the record shows.
func resultDoubt(e *event.Event) cond.Cause {
	if e.Output != "" && e.Args.JSON == "" {
		return cond.Known
	}
	return cond.Wholeness(&e.Args)
}

// ResultSubject has the result under [ResultField], and says why fields may be missing from it.
func ResultSubject(e *event.Event) (*cond.Subject, cond.Cause) {
	value := resultText(e)
	if e.Output != "" {
		value = gjson.Parse(e.Output)
	}
	doubt := resultDoubt(e)
	if structure := flow.Structure(value.Str); structure.Exists() {
		value = structure
	} else if strings.HasPrefix(strings.TrimSpace(value.Str), "{") {
		doubt = cond.Cut
	}
	var args event.Object
	args.Raw(ResultField, cmp.Or(value.Raw, "null"))
	return &cond.Subject{Args: event.Args{JSON: args.String()}}, doubt
}

// inWholeResult looks at both the text and the value, as a tool may give more in either.
func (src *Source) inWholeResult(e *event.Event) Found {
	found := Found{Cause: resultDoubt(e)}
	var parts partSet
	values := []gjson.Result{resultText(e)}
	// A secret has been read if the model was shown it. Beside its text, an edit's result has the whole file.
	if src.Only != Secret || values[0].Str == "" {
		values = append(values, gjson.Parse(e.Output))
	}
	for _, value := range values {
		found.Cause = max(found.Cause, hiddenIn(value.Raw, src.Only))
		src.addParts(&parts, "", value)
	}
	if len(parts.list) > 0 {
		found.Items = []event.Digests{digestsOf(parts.list)}
	}
	return found
}

// read takes the fields that are of a result, or else the others.
func (src *Source) read(s *cond.Subject, ofResult bool) Found {
	var found Found
	if src.matchesOnResult() == ofResult {
		found.Same, found.Cause = matchOf(src.Same, s)
	}
	if IsOfResult(src.Field) == ofResult {
		src.readField(s.Whole(src.Field), &found)
	}
	// An event without the field has no value to give, but a sum is short of an amount.
	if found.Cause == cond.Absent && (src.Form != Sum || ofResult) {
		found.Cause = cond.Known
	}
	return found
}

func (src *Source) readField(value cond.Value, found *Found) {
	found.Cause = max(found.Cause, value.Gap(), hiddenIn(value.Raw, src.Only))
	switch {
	case !value.Exists():
	case src.Form.isNumeric():
		found.Numbers = numbersOf(value.Items())
	case len(src.Same) == 0 && src.Form != Latest:
		var parts partSet
		src.addParts(&parts, src.Field.Path, value.Result)
		found.Items = []event.Digests{digestsOf(parts.list)}
	default:
		for _, item := range value.Items() {
			var parts partSet
			src.addParts(&parts, src.Field.Path, item)
			found.Items = append(found.Items, digestsOf(parts.list))
		}
	}
}

// addParts adds those of a value of the given name.
func (src *Source) addParts(parts *partSet, name string, value gjson.Result) {
	if src.Only == Everything && value.IsObject() && !src.Form.follows() {
		parts.addAll(slices.Values([]flow.Part{exact(value)}))
		if src.Form == Latest {
			return
		}
	}
	for leaf := range flow.Leaves(name, value) {
		// Text that spells a structure has values of its own. A secret is better found in its surroundings.
		// Whoever wrote a field's text must not get to make lone values of it.
		isFieldText := src.Only == LoneIdentifier && value.Type == gjson.JSON
		if src.Only != Secret && src.Form != Latest && !isFieldText {
			if structure := flow.Structure(leaf.Str); structure.Exists() {
				for inner := range flow.Leaves(leaf.Name, structure) {
					src.addLeaf(parts, inner)
				}
				leaf.IsKey = true // of the text as it is written, only its identifiers count
			}
		}
		src.addLeaf(parts, leaf)
	}
}

func (src *Source) addLeaf(parts *partSet, leaf flow.Leaf) {
	switch {
	case redact.IsMarker(leaf.Str):
	case src.Only != Everything:
		for _, picked := range src.Only.pick(leaf) {
			src.addPicked(parts, picked)
		}
	case src.Form == Contains:
		parts.addAll(flow.Phrases(leaf))
	case src.Form == From:
		parts.addAll(flow.Mentions(leaf.String()))
	case !leaf.IsKey:
		parts.addAll(slices.Values([]flow.Part{flow.Exact(leaf.Result)}))
	}
}

func (src *Source) addPicked(parts *partSet, picked flow.Part) {
	value := gjson.Result{Type: gjson.String, Str: picked.Key}
	switch {
	case src.Form == Contains && src.Only == Secret:
		parts.addAll(flow.SecretPhrases(picked.Key))
	case src.Form == Contains:
		parts.addAll(flow.Phrases(flow.Leaf{Result: value}))
	case src.Form == From:
		parts.addAll(slices.Values(flow.Sought(picked.Key)))
		parts.addAll(slices.Values([]flow.Part{picked}))
	default:
		parts.addAll(slices.Values([]flow.Part{flow.Exact(value)}))
	}
}

// String describes what it finds.
func (src *Source) String() string {
	switch {
	case src.Form == Sum:
		return "the sum of " + NameOf(src.Field)
	case src.Only != Everything:
		return fmt.Sprintf("some %s in %s", src.Only.Noun(), NameOf(src.Field))
	}
	return NameOf(src.Field)
}

// NameOf is a field in words.
func NameOf(f *cond.Field) string {
	switch f.Path {
	case cond.AnyField:
		return "the arguments"
	case ResultField, "text":
		return "the " + f.Path
	}
	return f.Path
}

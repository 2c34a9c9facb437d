package relate

import (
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
	if src.IfRecorded {
		context = append(context, "if recorded")
	}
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
	depth := maxEnvelopes
	if src.Only == Secret || src.Form == Latest {
		depth = 0 // a secret is better found in its surroundings
	}
	src.addLeaves(parts, name, value, depth)
}

// addLeaves goes so many levels into envelopes, and into text that spells a structure.
func (src *Source) addLeaves(parts *partSet, name string, value gjson.Result, depth int) {
	if contents := flow.Contents(value); contents != nil && depth > 0 {
		for _, content := range contents {
			src.addLeaves(parts, name, content, depth-1)
		}
		return
	}
	// Whoever wrote a field's text must not get to make lone values of it.
	if src.Only == LoneIdentifier && value.Type == gjson.JSON {
		depth = 0
	}
	for leaf := range flow.Leaves(name, value) {
		if depth > 0 {
			structures, isAll := src.structuresIn(leaf.Str)
			for _, structure := range structures {
				src.addLeaves(parts, leaf.Name, structure, depth-1)
			}
			leaf.IsKey = leaf.IsKey || isAll // of the text as it is written, only its identifiers count
		}
		src.addLeaf(parts, leaf)
	}
}

// structuresIn also reports whether they say all that the text does.
func (src *Source) structuresIn(text string) (structures []gjson.Result, isAll bool) {
	structure := flow.Structure(text)
	switch {
	case structure.Exists():
		// "PIN: 123" reads as YAML, but is a value too.
		isPhrase := src.Form == Contains && !flow.OpensStructure(text) && !strings.Contains(text, "\n")
		return []gjson.Result{structure}, !isPhrase
	case src.Form == Contains:
		return flow.Embedded(text)
	}
	return nil, false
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

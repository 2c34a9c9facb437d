package relate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/flow"
)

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
	s, doubt := src.ResultSubject(e)
	found := src.read(s, true)
	if !s.Read(wholeResult).IsObject() && !s.Read(wholeResult).IsArray() && src.Form.follows() && IsOfResult(src.Field) {
		found.Items = src.inWholeResult(e).Items // the field may be anywhere in such a text
	}
	found.Cause = max(found.Cause, doubt)
	return found
}

var wholeResult = cond.NewField(ResultField)

// lineMembers describe a result. A plain event without "params" has them among its arguments.
var lineMembers = []string{
	"kind", "name", "session", "agent", "actor", "cwd", "outcome", "output", "ended_at", "approved_by", "model", "usage",
	"id", "call_id", "tool_call_id", "session_id", "conversation_id", "trace_id", "timestamp", "ts", "duration_ms",
}

// resultText returns a result's text, or else the fields that it has in place of one.
func resultText(e *event.Event) gjson.Result {
	args := gjson.Parse(e.Args.JSON)
	if text := args.Get("text"); text.Exists() {
		return text
	}
	isLoose := args.Get("kind").Str == string(event.Result)
	var fields event.Object
	hasField := false
	for key, value := range args.All() {
		if !isLoose || !slices.Contains(lineMembers, key.Str) {
			fields.Raw(key.Str, value.Raw)
			hasField = true
		}
	}
	if !hasField {
		return args.Get("output") // which may be null
	}
	return gjson.Parse(fields.String())
}

// doubtAbout says why a result may have had more than the record shows.
func (src *Source) doubtAbout(e *event.Event) cond.Cause {
	switch {
	case e.Output != "" && e.Args.JSON == "":
		return cond.Known
	case e.Output == "" && e.Outcome != event.Failed && !src.IfRecorded && !resultText(e).Exists():
		return cmp.Or(cond.Wholeness(&e.Args), cond.NotCaptured) // the line only says that the call has ended
	}
	return cond.Wholeness(&e.Args)
}

// ResultSubject has the result under [ResultField], and says why fields may be missing from it.
// If the result lacks the source's fields and is an envelope, it has what is inside.
func (src *Source) ResultSubject(e *event.Event) (*cond.Subject, cond.Cause) {
	value := resultText(e)
	if e.Output != "" {
		value = gjson.Parse(e.Output)
	}
	doubt := src.doubtAbout(e)
	var s *cond.Subject
	for range maxEnvelopes {
		if structure := flow.Structure(value.Str); structure.Exists() {
			value = structure
		} else if strings.HasPrefix(strings.TrimSpace(value.Str), "{") {
			doubt = cond.Cut
		}
		var args event.Object
		args.Raw(ResultField, cmp.Or(value.Raw, "null"))
		s = &cond.Subject{Args: event.Args{JSON: args.String()}}
		isThere := func(f *cond.Field) bool { return s.Read(f).Cause != cond.Absent }
		if slices.ContainsFunc(src.Fields(true), isThere) {
			break
		}
		value = inside(value)
		if !value.Exists() {
			break
		}
	}
	return s, doubt
}

// maxEnvelopes is how many times a result may have been wrapped, or written as text.
const maxEnvelopes = 8

// inside returns the part of an envelope that may have fields, or nothing.
func inside(value gjson.Result) gjson.Result {
	contents := flow.Contents(value)
	if len(contents) == 1 || len(contents) > 1 && contents[0].IsObject() {
		return contents[0]
	}
	var structures []gjson.Result
	for _, content := range contents {
		if structure := flow.Structure(content.Str); structure.Exists() {
			structures = append(structures, structure)
		}
	}
	if structures == nil {
		return gjson.Result{}
	}
	return flow.ListOf(structures)
}

// inWholeResult looks at both the text and the value, as a tool may give more in either.
func (src *Source) inWholeResult(e *event.Event) Found {
	found := Found{Cause: src.doubtAbout(e)}
	var parts partSet
	text := resultText(e)
	values := []gjson.Result{text}
	// A secret has been read if the model was shown it. Beside its text, an edit's result has the whole file.
	if (src.Only != Secret || text.Str == "") && text.Raw != e.Output {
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

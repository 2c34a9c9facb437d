package ledger

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/arguments"
	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// This file finds the arguments of a plain event, wherever its writer put them.

// A role is what a key beside "tool" may be, going by its name.
type role uint8

const (
	argumentRole role = iota
	// remarkRole is what loggers say about a call.
	remarkRole
	// holderRole holds the arguments, and bareHolderRole may just as well be one of them.
	holderRole
	bareHolderRole
	// wrapperRole holds the arguments only if nothing else does.
	wrapperRole
	// flatRole is one argument under its holder's name, as params.amount in a table.
	flatRole
	// listRole may hold further events.
	listRole
)

// A foldBuffer is longer than any of the names that are known.
type foldBuffer [24]byte

// fold returns the start of a key in lower case, without the marks between its words.
func (b *foldBuffer) fold(key string) []byte {
	folded := b[:0]
	for _, r := range key[:min(len(key), len(b))] {
		if r != '_' && r != '-' && r != ' ' {
			folded = utf8.AppendRune(folded, unicode.ToLower(r))
		}
	}
	return folded
}

func roleOf(key string) role {
	if holder, _, isPath := strings.Cut(key, "."); isPath {
		if r := roleOf(holder); r == holderRole || r == bareHolderRole {
			return flatRole
		}
	}

	var buffer foldBuffer
	switch string(buffer.fold(key)) {
	case "arguments", "parameters", "params", "kwargs", "toolinput", "toolargs", "toolarguments", "toolparams",
		"toolparameters", "functionargs", "functionarguments", "actioninput", "argumentsjson", "argsjson", "inputjson":
		return holderRole
	case "args", "input", "inputs":
		return bareHolderRole
	case "data", "payload", "body", "request", "state", "call", "function", "details", "attributes":
		return wrapperRole
	case "events", "children", "calls", "toolcalls", "subcalls", "steps", "actions", "spans", "childruns":
		return listRole
	case "tool", "externalid", "occurredat", "endedat", "session", "agent", "actor", "cwd", "outcome", "model", "usage",
		"id", "callid", "toolcallid", "sessionid", "runid", "traceid", "messageid", "seq", "step", "type", "kind", "event",
		"name", "time", "ts", "timestamp", "level", "user", "status", "output", "result", "error", "duration", "durationms",
		"meta":
		return remarkRole
	}
	return argumentRole
}

// plainArgs are "params" and whatever else holds arguments. Without an object there,
// they are the event's other keys too, and beside an empty one those that are no remarks.
func (m *Members) plainArgs() event.Args {
	if !m.params.IsObject() {
		args := m.looseArgs()
		if m.hasHolder || mayBeWrapped(m.params.Str) {
			return withHeld(args)
		}
		return args
	}

	args := event.Args{JSON: m.params.Raw}
	if mayBeWrapped(m.params.Raw) && hasOnlyHolders(m.params) { // as in MCP's own "params"
		args = withHeld(args)
	}
	isEmpty := isEmptyObject(m.params)
	if m.hasHolder || isEmpty && m.firstArgument != "" {
		var set argumentSet
		set.addAll(gjson.Parse(args.JSON))
		for key, value := range m.object.All() {
			switch r := roleOf(key.Str); {
			case key.Str == "params":
			case r == holderRole, r == bareHolderRole && isEmpty:
				set.addHolder(value, true, 1)
			case r == argumentRole && isEmpty && m.firstArgument != "":
				set.addOne(key.Str, value)
			case r == flatRole && isEmpty:
				set.addFlat(key.Str, value)
			}
		}
		args = set.argsOr(args)
	}
	return args
}

func isEmptyObject(v gjson.Result) bool { return strings.TrimSpace(v.Raw[1:len(v.Raw)-1]) == "" }

// UnreadKey returns a key that would be an argument if "params" had none, if there is one.
func (m *Members) UnreadKey() string {
	if !m.params.IsObject() || isEmptyObject(m.params) {
		return ""
	}
	return m.firstArgument
}

func mayBeWrapped(params string) bool {
	return strings.Contains(params, `guments"`) || strings.Contains(params, `kwargs"`) // the rarer letters first
}

// looseArgs makes arguments of an event's other keys, and of a "params" that
// is an object written as text. Any other "params" hides what was passed.
func (m *Members) looseArgs() event.Args {
	object, params := m.object, m.params
	// Mostly the arguments stand last, and can be taken in one piece.
	if !params.Exists() && m.looseFrom > 0 && !m.isLooseMixed {
		return event.Args{JSON: "{" + object.Raw[m.looseFrom:]}
	}

	var inner gjson.Result
	var inParams map[string]gjson.Result
	partial := false
	if text := jsontext.Value(params.Str); text.Kind() == '{' && text.IsValid(jsonval.AllowHalfPairs) {
		inner = gjson.Parse(params.Str)
		inParams = inner.Map()
	} else {
		partial = strings.TrimSpace(jsonval.Text(params)) != ""
	}

	var args jsonval.Copy
	args.Grow(len(object.Raw))
	for key, value := range object.All() {
		if _, isInParams := inParams[key.Str]; isLoose(key.Str) && !isInParams {
			args.Add(key, value)
		}
	}
	for key, value := range inner.All() {
		args.Add(key, value)
	}
	return event.Args{JSON: args.Close(), Partial: partial}
}

func isLoose(key string) bool {
	return key != "tool" && key != "external_id" && key != "occurred_at" && key != "params"
}

// withHeld adds the arguments that stand under a key such as "arguments". That key stays
// too, since a rule may name arguments.amount.
func withHeld(args event.Args) event.Args {
	var set argumentSet
	set.addObject(gjson.Parse(args.JSON), 0)
	return set.argsOr(args)
}

func mayHold(r role, value gjson.Result) bool {
	return r == holderRole || r == bareHolderRole || r == flatRole || r == wrapperRole && startsObject(value)
}

func startsObject(v gjson.Result) bool {
	return v.IsObject() || strings.HasPrefix(strings.TrimSpace(v.Str), "{")
}

// hasOnlyHolders reports whether no key of an object is plainly an argument.
func hasOnlyHolders(object gjson.Result) bool {
	for key, value := range object.All() {
		if r := roleOf(key.Str); r != remarkRole && !mayHold(r, value) {
			return false
		}
	}
	return true
}

// maxWrappers is how many objects may stand around the arguments.
const maxWrappers = 3

// An argumentSet collects arguments from several objects.
type argumentSet struct {
	keys   []gjson.Result
	values map[string]string // JSON, or empty if two objects disagree
	// hasHeld means that a holder had any, and isPartial that one could not be read.
	hasHeld, isPartial bool
}

// addObject adds what the object's holders have, and then its own members.
func (s *argumentSet) addObject(object gjson.Result, depth int) {
	isAlone := hasOnlyHolders(object)
	for key, value := range object.All() {
		switch r := roleOf(key.Str); {
		case !mayHold(r, value) || depth == maxWrappers:
		case r == flatRole:
			s.addFlat(key.Str, value)
		case r != wrapperRole:
			s.addHolder(value, r == holderRole && depth == 0 || isAlone, depth+1)
		case isAlone || jsonval.First(value, "arguments", "args", "input").IsObject():
			s.addHolder(value, true, depth+1)
		}
	}
	s.addAll(object)
}

func (s *argumentSet) addOne(name string, value gjson.Result) {
	s.addAll(gjson.Parse(arguments.Object(name, value.Raw).JSON))
	s.hasHeld = true
}

// addFlat takes a key such as params.amount.
func (s *argumentSet) addFlat(key string, value gjson.Result) {
	_, name, _ := strings.Cut(key, ".")
	s.addOne(name, value)
}

// addHolder takes a value that may hold the arguments, or that surely does.
func (s *argumentSet) addHolder(value gjson.Result, isSure bool, depth int) {
	if !jsonval.IsSet(value) || value.Raw == "[]" || !isSure && !startsObject(value) {
		return
	}
	held := arguments.Decode(value)
	if !held.IsWhole() {
		s.isPartial = true
		return
	}

	s.hasHeld = true
	if object := gjson.Parse(held.JSON); hasOnlyHolders(object) && startsObject(jsonval.First(object, innerHolders...)) {
		s.addObject(object, depth)
	} else {
		s.addAll(object)
	}
}

// innerHolders are believed inside another holder, where other names are the tool's own.
var innerHolders = []string{"kwargs", "arguments", "args", "input", "parameters", "params"}

// addAll lets an argument that is there already stand against a remark of its name.
func (s *argumentSet) addAll(object gjson.Result) {
	if s.values == nil {
		s.values = map[string]string{}
	}
	for key, value := range object.All() {
		switch known, isKnown := s.values[key.Str]; {
		case !isKnown:
			s.keys = append(s.keys, key)
			s.values[key.Str] = value.Raw
		case roleOf(key.Str) == argumentRole && jsonval.Text(gjson.Parse(known)) != jsonval.Text(value):
			s.values[key.Str] = ""
			s.isPartial = true
		}
	}
}

// argsOr returns the set, or the original arguments if no holder added to them.
func (s *argumentSet) argsOr(original event.Args) event.Args {
	original.Partial = original.Partial || s.isPartial
	if !s.hasHeld {
		return original
	}

	var object jsonval.Copy
	for _, key := range s.keys {
		if value := s.values[key.Str]; value != "" {
			object.Add(key, gjson.Result{Raw: value})
		}
	}
	return event.Args{JSON: object.Close(), Partial: original.Partial}
}

// nestedCalls fails an event that holds further calls, which would be taken for its arguments.
func (m *Members) nestedCalls() *event.Problem {
	if !m.hasNested {
		return nil
	}
	for key, value := range m.object.All() {
		if value.Type != gjson.JSON || key.Str == "output" || key.Str == "result" {
			continue
		}
		if r := roleOf(key.Str); r != holderRole && r != bareHolderRole && holdsCall(value, r == listRole, 0) {
			return &event.Problem{
				Cause: fmt.Sprintf("%q holds further calls, which are not read there", redact.Name(key.Str).String()),
				Fix:   `write each call as an event of its own; if this is an argument, put the arguments under "params"`,
			}
		}
	}
	return nil
}

// holdsCall looks for an object that names a tool. Outside a list of events, it must have arguments too.
func holdsCall(v gjson.Result, inList bool, depth int) bool {
	const maxDepth = 16
	if v.Type != gjson.JSON || depth == maxDepth {
		return false
	}

	var hasTool, hasName, hasArgs bool
	for key, value := range v.All() {
		r := roleOf(key.Str)
		hasTool = hasTool || (key.Str == "tool" || key.Str == "tool_name") && value.Type == gjson.String
		hasName = hasName || key.Str == "name"
		hasArgs = hasArgs || r == holderRole || r == bareHolderRole
		if holdsCall(value, inList || r == listRole, depth+1) {
			return true
		}
	}
	return hasTool && (inList || hasArgs) || inList && hasName && hasArgs
}

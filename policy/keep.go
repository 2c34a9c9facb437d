package policy

import (
	"reflect"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/redact"
)

// Keep cuts the event's arguments down to as little as gives the same verdict
// under these rules. To other rules, what is left out is unknown. Follow it with
// [Rules.AddFacts].
func (r *Rules) Keep(e *event.Event) {
	e.Output = ""
	args, cut := r.neededArgs(e)
	if !cut {
		return
	}
	for _, loop := range r.set.Loops(e.Kind) {
		if fingerprint, cause := loop.Fingerprint(e); cause == cond.Known {
			setRepeat(e, loop, fingerprint)
		}
	}
	e.Args = args
}

// neededArgs fails if only the arguments as they are will do.
func (r *Rules) neededArgs(e *event.Event) (event.Args, bool) {
	if e.Args.JSON == "" {
		return event.Args{}, false
	}
	k := keptArgs{Args: event.Args{Partial: true, Tabular: e.Args.Tabular}}
	fields, source := r.set.FieldsOn(e), e.Args
	if len(fields) > 0 {
		// Now, while a value still has the neighbours that mark it as secret.
		source.JSON = redact.StoredJSON(source.JSON)
	}
	for _, f := range fields {
		if f.Path == cond.AnyField {
			return event.Args{}, false
		}
		value := f.Read(&source)
		switch {
		case value.Type != gjson.Null:
			k.add(f.Path, value.Raw)
		case value.Cause == cond.Absent && !slices.Contains(k.Known, f.Path):
			k.Known = append(k.Known, f.Path)
		}
	}
	if !r.keepActions(e, &k) {
		return event.Args{}, false
	}
	return k.with(k.members), true
}

// maxTried is more arguments than any coding agent's tool has.
const maxTried = 64

// keepActions adds the arguments without which the call's actions would be others.
func (r *Rules) keepActions(e *event.Event, k *keptArgs) bool {
	effects := r.effectsOf(e, false)
	if effects == nil {
		return true
	}
	if showsActions(e.Args) {
		k.Known = append(k.Known, actionsKnown)
	}
	suffices := func(members []member) bool {
		pruned := *e
		pruned.Args = k.with(members)
		still := r.effectsOf(&pruned, false)
		return still != nil && reflect.DeepEqual(still.WithoutBodies(), effects.WithoutBodies())
	}
	if suffices(k.members) {
		return true
	}
	read := len(k.members)
	for key, value := range gjson.Parse(e.Args.JSON).All() {
		k.add(key.Str, value.Raw)
		if len(k.members) > maxTried {
			return false
		}
	}
	if !suffices(k.members) {
		return false
	}
	for i := len(k.members) - 1; i >= read; i-- {
		if fewer := slices.Delete(slices.Clone(k.members), i, i+1); suffices(fewer) {
			k.members = fewer
		}
	}
	return true
}

// keptArgs are arguments being put together. A nested field is stored under its
// dotted path, which a rule finds just as well.
type keptArgs struct {
	event.Args
	members []member
}

type member struct{ key, json string }

func (k *keptArgs) add(key, json string) {
	if !slices.ContainsFunc(k.members, func(m member) bool { return m.key == key }) {
		k.members = append(k.members, member{key: key, json: json})
	}
}

func (k *keptArgs) with(members []member) event.Args {
	var object event.Object
	for _, m := range members {
		object.Raw(m.key, m.json)
	}
	args := k.Args
	args.JSON = object.String()
	return args
}

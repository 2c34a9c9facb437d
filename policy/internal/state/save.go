package state

import (
	"errors"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
)

// shared is what belongs to no one session.
type shared struct {
	Windows []map[string]*window `json:"windows"`
	Pruning string               `json:"pruning"`
}

// Recorded text may be invalid UTF-8, and two names may then be saved as one.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

var errMisfit = errors.New("it does not fit the rules")

// Save returns the state as lines of JSON: what all sessions share, and each
// session in memory. Those then leave memory, and must be restored before their
// next step.
func (s *State) Save() (common []byte, sessions map[event.SessionKey][]byte) {
	sessions = make(map[event.SessionKey][]byte, len(s.sessions))
	for key, in := range s.sessions {
		in.abandonOld()
		for index, w := range in.Caps {
			w.compact(s.rules.Rules[index].Limit)
		}
		sessions[key], _ = json.Marshal(in, lenient) // every type in a session can be encoded
	}
	clear(s.sessions)
	for i, windows := range s.windows {
		for _, w := range windows {
			w.compact(s.rules.Limits[i])
		}
	}
	common, _ = json.Marshal(shared{Windows: s.windows, Pruning: s.pruning.Args().JSON}, lenient)
	return common, sessions
}

// Restore takes the common part of what [State.Save] returned under the same rules.
func (s *State) Restore(common []byte) error {
	var saved shared
	if err := json.Unmarshal(common, &saved, lenient); err != nil {
		return err
	}
	if len(saved.Windows) != len(s.rules.Limits) || slices.ContainsFunc(saved.Windows, hasNil) {
		return errMisfit
	}
	s.windows = saved.Windows
	s.Prune(event.Args{JSON: saved.Pruning})
	return nil
}

// Holds reports whether the session is in memory.
func (s *State) Holds(key event.SessionKey) bool { return s.sessions[key] != nil }

// RestoreSession takes one session of what [State.Save] returned.
func (s *State) RestoreSession(key event.SessionKey, saved []byte) error {
	in := &session{pruned: s.pruning.Cuts(key)}
	if err := json.Unmarshal(saved, in, lenient); err != nil {
		return err
	}
	if !in.fits(s.rules) {
		return errMisfit
	}
	s.sessions[key] = in
	return nil
}

// fits checks what a restored session will be indexed by.
func (in *session) fits(rules *ruleset.Set) bool {
	rule := func(index int) *ruleset.Rule {
		if index < 0 || index >= len(rules.Rules) {
			return &ruleset.Rule{}
		}
		return rules.Rules[index]
	}
	for index := range in.Caps {
		if rule(index).Limit == nil {
			return false
		}
	}
	for index := range in.Requirements {
		if rule(index).Require == nil {
			return false
		}
	}
	for _, calls := range in.Open {
		for _, call := range calls {
			lacksLimit := func(c change) bool { return c.Purpose == ruleset.Charge && rule(c.Rule).Limit == nil }
			if slices.ContainsFunc(call.Changes, lacksLimit) {
				return false
			}
		}
	}
	for index, memory := range in.Related {
		if index < 0 || index >= len(rules.Sources) || memory == nil || !memory.IsSound() {
			return false
		}
	}
	return !hasNil(in.Caps) && !hasNil(in.After) && !hasNil(in.Requirements)
}

func hasNil[K comparable, V any](m map[K]*V) bool {
	return slices.Contains(slices.Collect(maps.Values(m)), nil)
}

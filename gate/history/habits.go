package history

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/action"
)

const maxObjections = 3

// Habits are numbers about calls, with no word that was recorded.
type Habits struct {
	// Each call is a command, or else a write, a read or none of these.
	Commands int `json:"commands"`
	Writes   int `json:"writes"`
	Reads    int `json:"reads"`
	// BusiestHour is local time. It is nil if no call has a time.
	BusiestHour *int `json:"busiest_hour"`
	// Objections are the actions that the rules objected to most.
	Objections []Objection `json:"most_objected_to"`
}

// An Objection counts the calls that the rules objected to for one action of the catalogue.
type Objection struct {
	Action string `json:"action"`
	Calls  int    `json:"calls"`
}

func habitsOf(calls []*record, zone *time.Location) Habits {
	var h Habits
	var byHour [24]int
	objections := map[string]int{}
	for _, call := range calls {
		h.countKind(call.effects)
		if !call.Time.IsZero() {
			byHour[call.Time.In(zone).Hour()]++
		}
		if r := call.ruling(); r != nil && r.Verdict != policy.Pass && r.Action != "" {
			objections[r.Action]++
		}
	}
	if most := slices.Max(byHour[:]); most > 0 {
		h.BusiestHour = new(slices.Index(byHour[:], most))
	}
	names := slices.SortedFunc(maps.Keys(objections), func(a, b string) int {
		return cmp.Or(objections[b]-objections[a], cmp.Compare(a, b))
	})
	names, _ = words.First(names, maxObjections)
	for _, name := range names {
		h.Objections = append(h.Objections, Objection{Action: name, Calls: objections[name]})
	}
	return h
}

func (h *Habits) countKind(effects *action.Effects) {
	switch {
	case effects.Command != "":
		h.Commands++
	case slices.ContainsFunc(effects.Touches, func(t action.Touch) bool { return t.How.Changes() }):
		h.Writes++
	case len(effects.Touches) > 0:
		h.Reads++
	}
}

package action

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/memory"
	"github.com/agentgate/agentgate/policy/action/internal/programs"
	"github.com/agentgate/agentgate/policy/event"
)

// A Memory is what a session has shown so far. Its method Take takes the [Clue]s
// of the next call as if that succeeded, and returns the [Change]s to give to
// TakeBack if it did not. The zero value is ready to use, and it can be saved as JSON.
type Memory = memory.Memory

// A Change is what one clue did to a [Memory].
type Change = memory.Change

// A Clue is one thing that a call shows to the later ones of its session. It has a
// Kind, a Path and sometimes a Detail.
type Clue = memory.Clue

// A ClueKind says what a clue shows of its path.
type ClueKind = memory.Kind

// The kinds of clue by which a script is followed from call to call.
const (
	WroteScript  = memory.WroteScript
	EditedScript = memory.EditedScript
	Moved        = memory.Moved // to the path, from the detail
	MovedScratch = memory.MovedScratch
	RanScript    = memory.RanScript
)

// A Session is what is known of the calls before one.
type Session struct {
	// Memory is left as it was, but must not be in other use meanwhile.
	Memory *Memory
	// Owned, unless nil, says in its place whether the session made a tree. It is
	// for a session whose first calls are lost.
	Owned func(path string) bool
}

// Recalled says how a call's actions depend on the earlier calls.
type Recalled struct {
	// Asked means that they do, whether or not the call runs a script.
	Asked bool
	// Raised means that those calls showed something which may count against this one.
	Raised bool
	// Owned says, by path, whether the session had made each tree that the call removes.
	Owned map[string]bool
}

// A Script is a file that a call wrote, and the risky things that running it would do.
type Script struct {
	Path    string
	Actions []Action
	// IsPart means that the call only added to the file.
	IsPart bool
}

// scriptsIn follows each script, and returns those that do something risky.
func scriptsIn(written []effect.Script, cwd string) []Script {
	const maxFollowed = 32 // each may take as long as a whole call
	var scripts []Script
	for _, text := range written[:min(len(written), maxFollowed)] {
		log := new(effect.Log)
		programs.FollowScript(log, cwd, text)
		// The variables of a part are set somewhere else in the file.
		isIgnored := func(a Action) bool { return !isRisky(a) || text.IsPart && a.Params.Gaps() != nil }
		if !text.IsPart {
			scripts = slices.DeleteFunc(scripts, func(s Script) bool { return s.Path == text.Path })
		}
		if actions := slices.DeleteFunc(distinct(log.Actions), isIgnored); len(actions) > 0 {
			scripts = append(scripts, Script{Path: text.Path, Actions: actions, IsPart: text.IsPart})
		}
	}
	return scripts
}

// isRisky leaves out what cannot be told, since most scripts that are run are not seen at all.
func isRisky(a Action) bool {
	switch a.Name {
	case FileWrite:
		return a.Params.Text("kind") != "normal"
	case ShellUnknown:
		return false
	case FileDelete: // the deletions that matter have an action of their own
		return false
	case Unsigned:
		return true
	}
	kind, _ := Describe(a.Name)
	isSevere := kind.Severity == event.High || kind.Severity == event.Critical
	return (kind.Key != "" || isSevere) && !a.Params.Flag("disposable")
}

// ClueOf returns what a session must remember of a script.
func ClueOf(script event.Script) Clue {
	clue := Clue{Kind: WroteScript, Path: script.Path}
	if script.IsPart {
		clue.Kind = EditedScript
	}
	for _, a := range script.Actions {
		line, _ := json.Marshal(a, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // its params are JSON
		clue.Detail += string(line) + "\n"
	}
	return clue
}

// actionsIn reads the details that [ClueOf] made.
func actionsIn(details string) []Action {
	var actions []Action
	for line := range strings.Lines(details) {
		var stored event.Action
		if json.Unmarshal([]byte(line), &stored) == nil {
			actions = append(actions, Restore(stored))
		}
	}
	return actions
}

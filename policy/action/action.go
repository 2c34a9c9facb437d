// Package action says what a coding agent's tool call did, as named actions
// that rules can judge: shell.delete_recursive, git.force_push, secrets.read.
//
// Start with [Of]. It parses shell commands and follows what would run; it
// never runs anything, and it reads nothing of this machine, so a call has the
// same actions everywhere. [Catalogue] describes every action, and [VerbOf]
// guesses what any other tool does from its name.
//
// Only the text of the calls is read: a [Memory] carries what one shows to the next.
// What any other script, a Makefile target or a package's install hook does is not seen.
//
// Inside, internal/tools knows the agents' tools, internal/shell the shell's
// language and internal/programs what each program does. A new action needs a
// name in internal/effect, a row in the catalogue, and a program or tool that notes it:
// mostly a row in internal/harm.
package action

import (
	"slices"

	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
	"github.com/agentgate/agentgate/policy/action/internal/tools"
	"github.com/agentgate/agentgate/policy/event"
)

// A Call is one use of a tool.
type Call struct {
	Tool    string
	Args    string // a JSON object; empty if the arguments were not captured
	Partial bool   // Args was cut or pruned
	Cwd     string // the project folder; may be empty
	Workdir string // where relative paths start, if not in Cwd
	Agent   string // who made the call, if that is known

	// Branch and FoundFolders are what the recorder saw, as in [event.Event] and [event.Facts].
	Branch       string
	FoundFolders map[string]bool
	// Failed says that the record shows the call to have failed.
	Failed bool
	// Session has the earlier calls. Without it, the call is a session of its own.
	Session Session
	// WantsScripts asks for [Effects.Scripts].
	WantsScripts bool
}

// Effects are what a call did.
type Effects struct {
	// Known reports whether the tool is a coding agent's. Bookkeeping tools are known and have no actions.
	Known bool
	// LookedInto means that the tool is not known, but is given a command or SQL. Its
	// actions may then be only some of what it did. Without either, the rest is empty.
	LookedInto bool
	// Actions are in the order they would happen. Each has one target.
	Actions []Action
	// Unclear says why Actions may be incomplete, and is empty if they are not.
	// A shell call then also has the action [ShellUnknown].
	Unclear string
	// HasTypo marks a line that does not parse. It is not unclear if the call failed, since none of it ran.
	HasTypo bool
	// Command is the text of a shell call.
	Command string
	// Login is a token that the call spells out, and sends nowhere but to its own service, to log in.
	Login string
	// Touches are the paths the call names, in order.
	Touches []Touch

	// Clues are what the call shows to later ones, but for its Scripts: see [ClueOf].
	Clues    []Clue
	Scripts  []Script
	Recalled Recalled
}

// WithoutBodies returns the effects without what the touches wrote, on which no verdict depends.
func (e Effects) WithoutBodies() Effects {
	e.Touches = slices.Clone(e.Touches)
	for i := range e.Touches {
		e.Touches[i].Body = Body{}
	}
	return e
}

// An Action is one thing that a call did.
type Action struct {
	Name   string
	Params Params
	// Answers were stored with it, by the keys of conditions: see [Restore].
	Answers map[string]bool
	// Guessed means that it stood among the arguments of an unknown program, which may
	// not have run it. It can be objected to, but meets no requirement.
	Guessed bool
}

// Equal reports whether two actions are the same in every respect.
func (a Action) Equal(b Action) bool {
	return a.Name == b.Name && a.Guessed == b.Guessed && a.Params.equal(b.Params)
}

// maxActions bounds the work of the rules, some of which hold each action against the earlier ones.
const maxActions = 10_000

// Of works out what a call did, and lists each action once. It is safe for concurrent use.
func Of(c Call) Effects { return effectsOf(c, distinct) }

// WithRepeats is [Of] with each action as often as it happens.
func WithRepeats(c Call) Effects { return effectsOf(c, all) }

func effectsOf(c Call, list func([]effect.Action) []Action) Effects {
	log := &effect.Log{WantsScripts: c.WantsScripts, Failed: c.Failed}
	log.Session.Earlier = c.Session.Memory
	log.Session.OwnedBefore = c.Session.Owned
	known := tools.Read(c.forTools(), log)
	log.Session.Forget()
	if !known && len(log.Actions) == 0 && log.Unclear == "" && !log.Session.Asked && log.Session.Clues == nil {
		return Effects{}
	}
	dropDescribedPrograms(log)
	actions := list(log.Actions)
	if len(actions) > maxActions {
		log.Actions = nil
		log.MarkUnclear(shell.TooComplex, "")
		actions = append(actions[:maxActions], distinct(log.Actions)...)
	}
	did := Effects{
		Known:      known,
		LookedInto: !known,
		HasTypo:    log.HasTypo,
		Actions:    append(actions, actionsIn(log.Session.Ran)...),
		Unclear:    log.Unclear,
		Command:    log.Command,
		Login:      onlyLogin(log.Actions),
		Touches:    log.Touches,
		Clues:      log.Session.Clues,
		Recalled:   Recalled{Asked: log.Session.Asked, Raised: log.Session.Raised, Owned: log.Session.Owned},
	}
	if c.WantsScripts {
		did.Scripts = scriptsIn(log.Session.Written, c.Cwd)
	}
	return did
}

// onlyLogin returns the login that all of a call's requests have, if nothing else leaves the machine.
func onlyLogin(actions []effect.Action) string {
	login := ""
	for _, a := range actions {
		switch a.Name {
		case effect.Upload, effect.RemoteAccess, effect.MCPCall, effect.ShellUnknown:
			return ""
		case effect.Fetch:
			if a.Login == "" || login != "" && a.Login != login {
				return ""
			}
			login = a.Login
		}
	}
	return login
}

func (c Call) forTools() tools.Call {
	return tools.Call{
		Tool: c.Tool, Args: c.Args, Partial: c.Partial, Cwd: c.Cwd, Workdir: c.Workdir, Agent: c.Agent,
		Branch: c.Branch, FoundFolders: c.FoundFolders,
	}
}

// dropDescribedPrograms leaves [ShellCommand] to the programs that have no other
// action, and to a command that has none.
func dropDescribedPrograms(log *effect.Log) {
	nextDescribing := len(log.Actions)
	for i, a := range slices.Backward(log.Actions) {
		switch {
		case a.Name == ShellCommand && nextDescribing <= i+a.Span:
			log.Actions[i].Name = ""
		case a.Name != ShellCommand && isMain(a):
			nextDescribing = i
		}
	}
	log.Actions = slices.DeleteFunc(log.Actions, func(a effect.Action) bool { return a.Name == "" })
	if log.IsShell && !slices.ContainsFunc(log.Actions, isMain) {
		plain := effect.Action{Name: ShellCommand}
		log.Actions = slices.Insert(log.Actions, 0, *plain.Text("program", ""))
	}
}

// isMain reports an action that can stand alone for what a program did.
func isMain(a effect.Action) bool {
	kind, _ := Describe(a.Name)
	return !kind.Detail && a.Name != Sudo && !a.Guessed
}

func newAction(noted effect.Action) Action {
	return Action{Name: noted.Name, Params: declaredParams(noted), Guessed: noted.Guessed}
}

// all returns the noted actions as they are.
func all(noted []effect.Action) []Action {
	actions := make([]Action, len(noted))
	for i, n := range noted {
		actions[i] = newAction(n)
	}
	return actions
}

// distinct returns each of the noted actions once.
func distinct(noted []effect.Action) []Action {
	// So many are searched one by one, and any more are indexed.
	const few = 32
	type key struct {
		name, params string
		guessed      bool
	}
	indexed := map[key]bool{}
	actions := slices.Grow([]Action(nil), min(len(noted), few))
	for _, n := range noted {
		a := newAction(n)
		if n.Latest && len(actions) <= few {
			actions = slices.DeleteFunc(actions, a.Equal)
		}
		if slices.ContainsFunc(actions[:min(few, len(actions))], a.Equal) {
			continue
		}
		if len(actions) >= few {
			k := key{name: a.Name, params: a.Params.key(), guessed: a.Guessed}
			if indexed[k] {
				continue
			}
			indexed[k] = true
		}
		actions = append(actions, a)
	}
	return actions
}

// MayHoldCode is a quick "no" for most calls of other tools than a coding agent's, which then have no actions.
// suggestsCode gives [NameSuggestsCode] of the tool, which is worth keeping from call to call.
func MayHoldCode(args string, suggestsCode func() bool) bool {
	return tools.MayHoldCode(args, suggestsCode)
}

// NameSuggestsCode reports a tool that, by its name, may run what it is given.
func NameSuggestsCode(tool string) bool { return tools.NameSuggestsCode(tool) }

// IsAgentTool reports whether a tool of this name can be a coding agent's.
func IsAgentTool(name string) bool { return tools.IsKnown(name) }

// ShellTools returns the names under which agents run a shell command, and the
// arguments that may hold it. In the names of MCP tools, * stands for the server.
func ShellTools() (names, keys []string) { return tools.Shells() }

// IsSensitive reports a file of a project that can do harm by being written: a
// workflow, an agent's settings, the gate's rules and the like.
func IsSensitive(path string) bool {
	did := Of(Call{Tool: "Write", Args: event.Fields("file_path", "/project/"+path).JSON, Cwd: "/project"})
	return slices.ContainsFunc(did.Actions, func(a Action) bool {
		return a.Name == FileWrite && a.Params.Text("kind") != "normal"
	})
}

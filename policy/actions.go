package policy

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/agents"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
	"github.com/agentgate/agentgate/policy/redact"
)

// actionsKnown in [event.Args.Known] says that pruning left whole all that the
// call's actions are worked out from.
const actionsKnown = "(actions)"

// ActionsOf says what a call did, taken as a session of its own. It parses the
// call's command each time.
func ActionsOf(e *event.Event) action.Effects { return actionsBy(action.Of, callOf(e), e) }

// maxPartBytes is as much of a statement as a report quotes.
const maxPartBytes = 240

// PartOfCommand quotes the statement of a shell call from which one of its actions comes. Other calls have none.
func PartOfCommand(e *event.Event, name, paramsJSON string) redact.Text {
	call := callOf(e)
	call.Args = redact.StoredJSON(call.Args) // whole, since half a secret is no longer recognised
	part := redact.String(action.Locate(call, name, paramsJSON)).OneLine().String()
	if len(part) <= maxPartBytes {
		return redact.String(part)
	}
	// A statement's program is at its start, and its target mostly at its end.
	end := strings.ToValidUTF8(part[len(part)-maxPartBytes/2:], "")
	return redact.String(redact.Clip(part, maxPartBytes/2) + end)
}

// actionsOf is [ActionsOf] with the repeats within the call, if they matter to the rules.
func (r *Rules) actionsOf(call action.Call, e *event.Event) action.Effects {
	if r.set.WantsRepeats {
		return actionsBy(action.WithRepeats, call, e)
	}
	return actionsBy(action.Of, call, e)
}

func callOf(e *event.Event) action.Call {
	call := action.Call{
		Tool: e.Tool, Args: e.Args.JSON, Partial: !showsActions(e.Args), Cwd: e.Cwd, Workdir: e.Workdir, Agent: e.Actor,
		Branch: e.Branch, Failed: e.Outcome == event.Failed,
	}
	if e.Server != "" && !strings.HasPrefix(e.Tool, "mcp__") {
		call.Tool = "mcp__" + e.Server + "__" + ruleset.NameOf(e).Bare()
	}
	if e.Facts != nil {
		call.FoundFolders = e.Facts.FoundFolders
	}
	return call
}

func actionsBy(workOut func(action.Call) action.Effects, call action.Call, e *event.Event) action.Effects {
	if e.Kind != event.ToolCall {
		return action.Effects{}
	}
	effects := workOut(call)
	if e.Facts == nil || e.Facts.Did == nil {
		return effects
	}
	// The ledger has what the call did by itself. Its session can only add to that.
	var added []action.Action
	if call.Session.Memory != nil {
		call.Session = action.Session{}
		alone := workOut(call).Actions
		added = slices.DeleteFunc(effects.Actions, func(a action.Action) bool { return slices.ContainsFunc(alone, a.Equal) })
	}
	restore(&effects, e.Facts.Did)
	effects.Actions = append(effects.Actions, added...)
	return effects
}

// restore puts in the actions that a ledger has of a call's original.
func restore(effects *action.Effects, did *event.Did) {
	effects.Actions = nil
	for _, stored := range did.Actions {
		effects.Actions = append(effects.Actions, action.Restore(stored))
	}
	if !did.Unclear {
		effects.Unclear = ""
	} else if effects.Unclear == "" {
		effects.Unclear = "the command could not be worked out when it was recorded"
	}
}

func showsActions(args event.Args) bool {
	return !args.Partial || slices.Contains(args.Known, actionsKnown)
}

// effectsOf returns nil unless the call has actions or is a coding agent's, and the
// rules name an action or the caller wants them anyway.
func (r *Rules) effectsOf(e *event.Event, anyway bool) *action.Effects {
	if r.set.Unclear == nil && !anyway || !r.mayHaveActions(e) {
		return nil
	}
	return r.effectsIn(action.Session{}, e)
}

// effectsIn is effectsOf after the earlier calls of a session.
func (r *Rules) effectsIn(session action.Session, e *event.Event) *action.Effects {
	call := callOf(e)
	call.Session = session
	hasStoredScripts := e.Facts != nil && e.Facts.Scripts != nil
	call.WantsScripts = r.set.Unclear != nil && !hasStoredScripts
	effects := r.actionsOf(call, e)
	if !effects.Known && !effects.LookedInto {
		return nil
	}
	for _, script := range effects.Scripts {
		effects.Clues = append(effects.Clues, action.ClueOf(script.Stored(strings.Clone)))
	}
	if hasStoredScripts {
		for _, script := range e.Facts.Scripts {
			effects.Clues = append(effects.Clues, action.ClueOf(script))
		}
	}
	return new(effects)
}

// mayHaveActions is a quick "no" for the calls of most tools.
func (r *Rules) mayHaveActions(e *event.Event) bool {
	if e.Kind != event.ToolCall {
		return false
	}
	mayBeMCP := e.Server != "" || e.Actor == string(agents.Copilot) // whose names only its actor shows to be MCP's
	suggestsCode := func() bool { return r.set.PlanFor(ruleset.NameOf(e)).SuggestsCode }
	return mayBeMCP || action.IsAgentTool(e.Tool) || action.MayHoldCode(e.Args.JSON, suggestsCode)
}

package policy

import (
	"reflect"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/assess"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
	"github.com/agentgate/agentgate/policy/redact"
)

// Storing says how an event's stored form was made. The zero value is by leaving out alone.
type Storing struct {
	// Key is that of the ledger's digests.
	Key redact.Key
	// ValuesKey, if there is no Key, is one for relations alone, which need not be kept.
	ValuesKey redact.Key
	// Rename has been applied to its texts.
	Rename func(string) string
}

// AddFacts gives two forms of one event the [event.Facts] by which these rules
// judge them alike. stored is what goes to a ledger, which also redacts it. The
// original gains the stored form's digests, so that a live judge knows them too.
func (r *Rules) AddFacts(original, stored *event.Event, how Storing) {
	asRead := *stored
	if stored.Args.JSON != "" {
		asRead.Args.JSON = redact.StoredJSON(stored.Args.JSON)
	}
	r.addValues(original, &asRead, stored, how)
	isSame := asRead.Args.JSON == original.Args.JSON && asRead.Args.Partial == original.Args.Partial
	if isSame && cond.FoldersOf(&asRead) == cond.FoldersOf(original) {
		return
	}
	for test, holds := range lostAnswers(r.testsToStore(original, &asRead), subjectOf(original), subjectOf(&asRead)) {
		stored.ChangeFacts().SetAnswer(test, holds)
	}
	if asRead.Args.JSON != stored.Args.JSON || stored.Args.Partial || how.Rename != nil {
		r.addActions(original, &asRead, stored, how.Rename)
	}
	r.addScripts(original, &asRead, stored, how.Rename)
	if r.set.Costs != nil && original.Kind == event.Result {
		stored.ChangeFacts().Cost = r.set.Costs.Of(original)
	}
	r.addRepeats(original, &asRead, stored, how.Key)
	r.addActs(original, stored, how.Key)
}

// addValues stores the digests by which relations know the event's values. Without a key they
// would let those be guessed. Both ends of a relation need them, whether or not they lose anything.
func (r *Rules) addValues(original, asRead, stored *event.Event, how Storing) {
	key := how.Key
	if key == nil {
		key = how.ValuesKey
	}
	if len(r.set.Relations) == 0 || key == nil || !r.assesses(original.Kind) {
		return
	}
	assessor := r.newAssessor(Options{}, assess.NewTally(r.set))
	if values := assessor.Values(original, asRead, r.effectsOf(original, false), key); len(values) > 0 {
		original.ChangeFacts().Values = values
		stored.ChangeFacts().Values = values
	}
}

// lostAnswers are those that the ledger's form of a subject would give otherwise.
func lostAnswers(tests []*cond.Test, original, stored *cond.Subject) map[string]bool {
	var facts event.Facts
	for _, test := range tests {
		answer := cond.Eval(test, original)
		if !test.Relates && !answer.IsUnknown() && answer != cond.Eval(test, stored) {
			facts.SetAnswer(test.Key, answer.Holds)
		}
	}
	return facts.Answers
}

func subjectOf(e *event.Event) *cond.Subject {
	s := &cond.Subject{Args: e.Args, Folders: cond.FoldersOf(e), Tool: ruleset.NameOf(e).Bare()}
	if e.Facts != nil {
		s.Answers = e.Facts.Answers
	}
	return s
}

// addActions stores what the call did, if it would seem to have done something
// else without its secrets.
func (r *Rules) addActions(original, asRead, stored *event.Event, rename func(string) string) {
	if !showsActions(asRead.Args) {
		return
	}
	did, seems := r.actionsOf(callOf(original), original), r.actionsOf(callOf(asRead), asRead)
	if did.Unclear == seems.Unclear && slices.EqualFunc(did.Actions, seems.Actions, action.Action.Equal) {
		return
	}
	mask := maskFor(asRead, seems.Actions, rename)
	facts := &event.Did{Unclear: did.Unclear != ""}
	differs := did.Unclear != seems.Unclear || len(did.Actions) != len(seems.Actions)
	for i, a := range did.Actions {
		kept := r.storedAction(a, mask, original, asRead)
		differs = differs || kept.Answers != nil || !reflect.DeepEqual(kept, seems.Actions[i].Stored(strings.Clone))
		facts.Actions = append(facts.Actions, kept)
	}
	if differs {
		stored.ChangeFacts().Did = facts
	}
}

// addScripts stores what the scripts that the call wrote would do, if their text is not stored.
func (r *Rules) addScripts(original, asRead, stored *event.Event, rename func(string) string) {
	var scripts []event.Script
	if original.Facts != nil {
		scripts = slices.Clone(original.Facts.Scripts)
	}
	if scripts == nil {
		mask := maskFor(asRead, nil, rename)
		for _, script := range scriptsOf(original) {
			kept := event.Script{Path: script.Path, IsPart: script.IsPart}
			for _, a := range script.Actions {
				kept.Actions = append(kept.Actions, r.storedAction(a, mask, original, asRead))
			}
			scripts = append(scripts, kept)
		}
	}
	if scripts == nil {
		return
	}
	// A live judge saves what it remembers, and so must not have more than the ledger.
	original.ChangeFacts().Scripts = slices.Clone(scripts)
	for i := range scripts {
		if rename != nil {
			scripts[i].Path = rename(scripts[i].Path)
		}
	}
	stored.ChangeFacts().Scripts = scripts
}

func scriptsOf(e *event.Event) []action.Script {
	call := callOf(e)
	call.WantsScripts = true
	return actionsBy(action.Of, call, e).Scripts
}

// maskFor hides each text that the ledger does not have anyway, in a call or among the actions that it shows.
func maskFor(asRead *event.Event, seems []action.Action, rename func(string) string) func(string) string {
	var shown []string
	for _, a := range seems {
		shown = append(shown, a.Params.Texts()...)
	}
	return func(text string) string {
		if rename != nil {
			text = rename(text)
		}
		if slices.Contains(shown, text) || strings.Contains(asRead.Args.JSON, text) {
			return text
		}
		return redact.UnknownSecret
	}
}

// storedAction masks an action's texts, and keeps the answers that the rules give for them.
func (r *Rules) storedAction(a action.Action, mask func(string) string, original, asRead *event.Event) event.Action {
	kept := a.Stored(mask)
	tests := r.set.TestsOnAction(a.Name)
	kept.Answers = lostAnswers(tests, actionSubject(a, original), actionSubject(action.Restore(kept), asRead))
	return kept
}

func actionSubject(a action.Action, e *event.Event) *cond.Subject {
	args := event.Args{JSON: a.Params.JSON()}
	return &cond.Subject{Args: args, Folders: cond.FoldersOf(e), Tool: a.Name, Gaps: a.Params.Gaps(), Answers: a.Answers}
}

// addRepeats has loop breakers compare calls in their stored form, since a
// fingerprint of the original would let a short body be guessed.
func (r *Rules) addRepeats(original, asRead, stored *event.Event, key redact.Key) {
	for _, loop := range r.set.Loops(original.Kind) {
		fingerprint, cause := loop.Fingerprint(stored)
		if cause != cond.Known {
			fingerprint, cause = loop.Fingerprint(original)
		}
		if cause != cond.Known {
			continue
		}
		// What was left out of the arguments could be guessed too.
		if key != nil && !stored.Args.IsWhole() && original.Args.IsWhole() {
			fingerprint = key.Digest(fingerprint)[:len(fingerprint)]
		}
		if read, cause := loop.Fingerprint(asRead); read != fingerprint || cause != cond.Known {
			setRepeat(stored, loop, fingerprint)
		}
		setRepeat(original, loop, fingerprint)
	}
}

func setRepeat(e *event.Event, loop *ruleset.Loop, fingerprint string) {
	e.ChangeFacts().SetRepeat(loop.Key(), fingerprint)
}

// addActs lets a waiver name the original. An act without a key is the same on
// every machine, but would let a short body or a password be guessed. So it is
// stored only if that cannot be, or if a waiver has it already.
func (r *Rules) addActs(original, stored *event.Event, key redact.Key) {
	if !original.Args.IsWhole() || original.Facts != nil && original.Facts.Acts != nil {
		return
	}
	act := ruleset.Act(original)
	objected := r.mayObjectTo(original)
	var acts []string
	if objected && ruleset.IsSafeToDigest(original) && !mayHideShortText(original, stored) {
		acts = append(acts, act)
	}
	if key != nil && (objected || original.Kind == event.ToolCall) {
		acts = append(acts, key.Digest(act))
	}
	if objected {
		acts = append(acts, r.set.ListedActs(original)...)
	}
	if len(acts) > 0 {
		original.ChangeFacts().Acts = slices.Compact(acts)
		stored.ChangeFacts().Acts = original.Facts.Acts
	}
}

// mayHideShortText reports whether what was left out may be little enough to guess.
func mayHideShortText(original, stored *event.Event) bool {
	isShorter := stored.Args.IsWhole() && len(stored.Args.JSON) < len(original.Args.JSON)
	return stored.Args.JSON != original.Args.JSON && !isShorter && !redact.HasUnguessableSecret(original.Args.JSON)
}

func (r *Rules) mayObjectTo(e *event.Event) bool {
	if !r.assesses(e.Kind) {
		return false
	}
	assessment := r.newAssessor(Options{}, assess.NewTally(r.set)).Assess(e, r.effectsOf(e, false))
	return assessment.MayObject()
}

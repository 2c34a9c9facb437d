package policy

import (
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/assess"
	"github.com/agentgate/agentgate/policy/internal/journal"
	"github.com/agentgate/agentgate/policy/internal/state"
)

// Options are the circumstances of a run.
type Options struct {
	// Permissions are those the agent holds. Nil means all, empty means none.
	Permissions []string
	// NoPreviews keeps argument text out of the judgement.
	NoPreviews bool
	// Today decides which waivers have expired. The zero value means now.
	Today time.Time
	// AllActs gives every call that may not pass its [Call.Act], however long the run.
	AllActs bool
	// ManyPreviews keeps the arguments of as many calls as a large page can list.
	ManyPreviews bool
	// AllEffects works out what each call did, even if no rule names an action.
	AllEffects bool
	// ResultsFollow tells a [Live] that it gets the result of each call that it lets run, before the
	// agent does. A call that is still running has then given the agent nothing.
	ResultsFollow bool
}

func (o Options) now() time.Time {
	if o.Today.IsZero() {
		return time.Now()
	}
	return o.Today
}

func (r *Rules) newAssessor(options Options, tally *assess.Tally) *assess.Assessor {
	return &assess.Assessor{Rules: r.set, Permissions: options.Permissions, Now: options.now(), Tally: tally}
}

// A Judge gives verdicts on one run. Pass it each event once: through
// [Judge.Add], or through [Judge.Assess] on many cores and then [Judge.Record].
type Judge struct {
	rules   *Rules
	options Options
	tally   *assess.Tally
	state   *state.State

	journal  journal.Journal
	verdicts verdictTree
	previews previews
	prompts  prompts
	// unsettled are the calls that wait to be assessed in their turn, by entry.
	unsettled map[int]*event.Event
	scripts   riskyScripts
	sameAs    map[int]*event.Sighting // by entry
	leftOut   []leftOut
	spare     sync.Pool // of batches that have been recorded
	// orderMatters means that some rule has "after", or is a requirement.
	orderMatters bool
}

// A leftOut is what a ledger says that it left out, of a session or else of a file.
type leftOut struct {
	file, session string
	kinds         []event.Kind
}

// NewJudge returns a judge that has seen no events.
func NewJudge(rules *Rules, options Options) *Judge {
	tally := assess.NewTally(rules.set)
	return newJudge(rules, options, tally, state.New(rules.set, tally))
}

func newJudge(rules *Rules, options Options, tally *assess.Tally, s *state.State) *Judge {
	options.Today = options.now()
	return &Judge{
		rules: rules, options: options, tally: tally, state: s,
		verdicts:  newVerdictTree(),
		previews:  previews{options: options, byEntry: map[int]*preview{}},
		prompts:   prompts{},
		unsettled: map[int]*event.Event{},
		scripts:   riskyScripts{},

		orderMatters: slices.ContainsFunc(rules.set.Rules, dependsOnOrder),
	}
}

// Add assesses and records events.
func (j *Judge) Add(events ...event.Event) { j.Record(j.Assess(events)) }

// A Batch is a run of events after the rules that look at one event at a time.
type Batch struct {
	assessor *assess.Assessor
	items    []batchItem
}

type batchItem struct {
	event   *event.Event
	effects *action.Effects
	assess.Assessment
	unsettled bool
	// runsScript means that only [Judge.Record] can tell whether it is unsettled.
	runsScript bool
}

// Assessed is an event with what the judge has worked out from it alone.
type Assessed struct {
	*event.Event
	// Effects are nil unless the tool is a coding agent's, and the rules or
	// [Options.AllEffects] ask for them. They take the call as a session of its
	// own: see [Judgement.ActionsInTurn].
	Effects *action.Effects
	// Class is what the rules take a call for.
	Class event.Class
}

// Events yields all the events that were given to [Judge.Assess].
func (b *Batch) Events() iter.Seq[Assessed] {
	return func(yield func(Assessed) bool) {
		for i := range b.items {
			item := &b.items[i]
			if !yield(Assessed{Event: item.event, Effects: item.effects, Class: item.Class}) {
				return
			}
		}
	}
}

// Assess applies the rules that need no other call. It is safe for concurrent
// use. The events must stay unchanged until the batch has been recorded.
func (j *Judge) Assess(events []event.Event) *Batch {
	b, reused := j.spare.Get().(*Batch)
	if !reused {
		assessor := j.rules.newAssessor(j.options, assess.NewTally(j.rules.set))
		b = &Batch{assessor: assessor, items: make([]batchItem, 0, len(events))}
	}
	for i := range events {
		e := &events[i]
		item := batchItem{event: e, effects: j.rules.effectsOf(e, j.options.AllEffects)}
		item.unsettled = isUnsettled(e, item.effects)
		item.runsScript = runsScript(item.effects)
		switch {
		case item.unsettled || item.runsScript:
			item.Class = b.assessor.Class(e, item.effects)
		case j.rules.assesses(e.Kind):
			item.Assessment = b.assessor.Assess(e, item.effects)
		}
		b.items = append(b.items, item)
	}
	return b
}

// assesses reports whether some rule may look at an event of this kind.
func (r *Rules) assesses(kind event.Kind) bool {
	if kind.IsReserved() {
		return kind == event.LeftOut
	}
	return r.set.Judged.Has(kind) || r.set.Watched.Has(kind)
}

// Record takes in a batch, which must not be used again. Call it from one
// goroutine and in recorded order, which decides between calls of one instant.
func (j *Judge) Record(b *Batch) {
	for i := range b.items {
		item := &b.items[i]
		if item.effects != nil && j.scripts.take(item.effects) {
			item.unsettled = true
		}
		if item.runsScript && !item.unsettled {
			item.Assessment = b.assessor.Assess(item.event, item.effects)
		}
		j.record(item)
	}
	j.tally.Take(b.assessor.Tally)

	b.assessor.Reset()
	clear(b.items) // or they would hold on to their input
	b.items = b.items[:0]
	j.spare.Put(b)
}

func (j *Judge) record(item *batchItem) {
	e := item.event
	judged := j.rules.set.Judged.Has(e.Kind)
	switch {
	case e.Kind == event.Pruned:
		j.state.Prune(e.Args)
		return
	case e.Kind == event.LeftOut:
		j.leftOut = append(j.leftOut, leftOut{file: e.File, session: e.Session, kinds: e.LeftOutKinds()})
		judged = len(item.Hits) > 0
	case e.Kind.IsReserved():
		return
	case e.Kind == event.Prompt && !j.options.NoPreviews:
		j.prompts.add(e)
	}
	if !judged && len(item.Observations) == 0 && !e.Kind.IsReply() {
		return
	}
	node := notJudged
	if judged {
		node = j.verdicts.rootOf(e).index
	}
	n := j.journal.Add(e, node)
	j.noteSighting(n, e)
	if e.Hints != nil && j.orderMatters {
		j.journal.Hint(e.Hints)
	}
	if item.unsettled {
		j.unsettled[n] = detached(e)
		j.journal.ExpectEnd(e)
		return
	}
	j.journal.Observe(e, item.Observations)
	if judged {
		j.noteAssessment(n, e, &item.Assessment)
	}
}

// noteAssessment gives the n-th entry the hits that its event has by itself.
func (j *Judge) noteAssessment(n int, e *event.Event, a *assess.Assessment) {
	entry := j.journal.Entry(n)
	node := j.verdicts.nodes[entry.Node]
	for _, hit := range a.Hits {
		node = j.verdicts.next(node, hit.Hit)
	}
	entry.Node = node.index
	if a.MayObject() {
		j.previews.add(n, e, node, a)
	}
}

package policy

import (
	"iter"
	"slices"
	"time"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/assess"
	"github.com/agentgate/agentgate/policy/internal/journal"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Judgement is the verdicts of a run, summed up. [Judgement.Calls] has each.
type Judgement struct {
	Counts Counts
	// Sessions counts those with a judged call, and those among them with a call of each sort.
	// Pass counts those in which every call passes.
	Sessions    Counts
	Tools       []ToolCounts // busiest first
	Findings    []*Finding   // worst first: see [Ruling.Objects]
	Noted       []*Finding   // notices first: see [Ruling.IsNoted]
	Rules       []RuleUse    // in the order of the rules file
	Limits      []LimitUse   // rolling limits and caps
	Waivers     []WaiverUse  // all that the rules have, used or not
	Waived      int          // calls that a waiver excused from some rule
	SeenTwice   int          // calls that have a line from each of two fronts
	Timeline    Timeline
	First, Last time.Time

	judge    *Judge
	order    []journal.Moment
	inTurn   map[int][]action.Action
	examples int
	reasons  map[assess.Hit]Reason
}

// ToolCounts are the counts of one tool.
type ToolCounts struct {
	Tool redact.Text `json:"tool"`
	Counts
}

// A Finding is the calls of one tool that got the same ruling.
type Finding struct {
	// Tool is the kind for an event that concerns no tool.
	Tool redact.Text `json:"tool"`
	// Kind is empty for tool calls.
	Kind redact.Text `json:"kind,omitzero"`
	*Ruling
	// Reversibility is what the rules, or else the action's kind, say of undoing the calls.
	Reversibility event.Reversibility `json:"reversibility,omitempty"`
	// Denied means that the calls are recorded as blocked before they ran.
	Denied bool `json:"denied,omitzero"`
	// ClearedBy names the people who have accepted the calls: see [Judgement.Clear].
	ClearedBy []redact.Text `json:"cleared_by,omitempty"`
	// InBaseline is for the caller to set, if an earlier run had such calls as often.
	InBaseline bool `json:"in_baseline,omitzero"`
	// ApprovedBy has the first of the people whom the record names for the calls, whether or not they were enough.
	ApprovedBy []redact.Text `json:"approved_by,omitempty"`
	Count      int           `json:"count"`
	// Ran counts the calls that are recorded as having run, if only to fail.
	Ran      int    `json:"ran,omitzero"`
	Sessions int    `json:"sessions"` // that have one of the calls
	Examples []Call `json:"examples"` // the earliest
	// Failed counts those among Ran that failed, and Faked those that a dry run answered.
	Failed int `json:"-"`
	Faked  int `json:"-"`

	waivers  []int   // by their index
	sessions []int32 // by their number
}

// IsOutstanding reports whether the calls count against the run's limits.
func (f *Finding) IsOutstanding() bool { return len(f.ClearedBy) == 0 && !f.InBaseline }

// Name says what the finding is about: a tool, an action in a tool, or another kind of event.
func (f *Finding) Name() redact.Text {
	switch {
	case f.Action != "":
		return redact.Sprintf("%s in %s", f.Action, f.Tool)
	case !f.Kind.IsZero() && f.Kind != f.Tool:
		return redact.Sprintf("%s of %s", f.Kind, f.Tool)
	}
	return f.Tool
}

// WithoutCalls returns a copy to which [Finding.AddCall] can add some of the calls again.
func (f *Finding) WithoutCalls() *Finding {
	return &Finding{
		Tool: f.Tool, Kind: f.Kind, Ruling: f.Ruling,
		Reversibility: f.Reversibility, Denied: f.Denied, ClearedBy: f.ClearedBy,
	}
}

const approversPerFinding = 20

// AddCall counts one call.
func (f *Finding) AddCall(outcome event.Outcome, approvers []redact.Text) {
	f.Count++
	if outcome.HasRun() {
		f.Ran++
	}
	switch outcome {
	case event.Failed:
		f.Failed++
	case event.Faked:
		f.Faked++
	}
	for _, name := range approvers {
		if len(f.ApprovedBy) < approversPerFinding && !slices.Contains(f.ApprovedBy, name) {
			f.ApprovedBy = append(f.ApprovedBy, name)
		}
	}
}

// Calls yields the examples, as [Judgement.Calls] yields all.
func (f *Finding) Calls() iter.Seq2[Call, *Finding] {
	return func(yield func(Call, *Finding) bool) {
		for _, call := range f.Examples {
			if !yield(call, f) {
				return
			}
		}
	}
}

// A Call is one judged event.
type Call struct {
	ID redact.Text `json:"id"`
	event.Place
	// Seq is the event's ordinal.
	Seq     int           `json:"-"`
	Time    time.Time     `json:"at,omitzero"`
	Session redact.Text   `json:"session,omitzero"`
	Actor   redact.Text   `json:"agent,omitzero"`
	Outcome event.Outcome `json:"outcome,omitempty"`
	// Prompt is the start of the session's first. In a run of very many, only early sessions have one.
	Prompt redact.Text `json:"prompt,omitzero"`
	// Preview shows the arguments, and Detail what tipped the verdict. In a
	// long run only early calls have them.
	Preview redact.Text `json:"preview,omitzero"`
	Detail  redact.Text `json:"detail,omitzero"`
	// Matches are the texts on which rules fired, where Preview and Detail do not show them.
	Matches []Match `json:"matches,omitempty"`
	// ApprovedBy are the people who approved it, as the record has them.
	ApprovedBy []redact.Text `json:"approved_by,omitempty"`
	// Act is a digest of the tool, folder and arguments, by which a waiver can
	// name them. It too is only kept for early calls, without [Options.AllActs].
	Act string `json:"act,omitempty"`
	// Digest names this one call in a waiver. It takes the place of an Act that
	// would let a password be guessed, or could not tell it from another.
	Digest string `json:"-"`
	// Rules are all that object to it, as a waiver names them. They are kept with Digest.
	Rules []redact.Text `json:"-"`
	// AcrossCalls means that a rule across calls objected to it.
	AcrossCalls bool `json:"-"`
}

// A Match is the part of a text on which a rule fired.
type Match struct {
	Rule redact.Text `json:"rule"`
	Text redact.Text `json:"text"`
}

// RuleUse says how much one rule had to do. A rule that examined nothing has
// checked nothing.
type RuleUse struct {
	Rule redact.Text `json:"rule"`
	event.Place
	Text     redact.Text `json:"text"`
	Examined int         `json:"examined"`
	Fired    int         `json:"fired"`
	Unknown  int         `json:"unknown"`
}

// WaiverUse says what became of a waiver in one run.
type WaiverUse struct {
	Waiver
	Status   WaiverStatus  `json:"status"`
	Calls    int           `json:"calls"`
	Examples []event.Place `json:"examples,omitempty"`
}

// WaiverStatus says whether a waiver is still of use.
type WaiverStatus string

// The statuses of a waiver.
const (
	WaiverUsed    WaiverStatus = "used"
	WaiverUnused  WaiverStatus = "unused"
	WaiverExpired WaiverStatus = "expired"
)

// Calls yields every judged call with its finding, in the order of judging.
// Calls that passed have a finding too, without reasons.
func (j *Judgement) Calls() iter.Seq2[Call, *Finding] {
	return j.CallsWhere(func(int, *Finding) bool { return true })
}

// CallsWhere is [Judgement.Calls] for those that are chosen by their ordinal and finding. The others cost little.
func (j *Judgement) CallsWhere(isChosen func(seq int, f *Finding) bool) iter.Seq2[Call, *Finding] {
	return func(yield func(Call, *Finding) bool) {
		for n := range j.judged() {
			f := j.nodeOf(n).finding
			if isChosen(int(j.judge.journal.Entry(n).Seq), f) && !yield(j.call(n), f) {
				return
			}
		}
	}
}

// BySeq is [Judgement.Calls] with only each call's ordinal, which is much faster.
func (j *Judgement) BySeq() iter.Seq2[int, *Finding] {
	return func(yield func(int, *Finding) bool) {
		for n := range j.judged() {
			if !yield(int(j.judge.journal.Entry(n).Seq), j.nodeOf(n).finding) {
				return
			}
		}
	}
}

// ApproversBySeq has the [Call.ApprovedBy] of each call that has some, by its ordinal.
func (j *Judgement) ApproversBySeq() map[int][]redact.Text {
	approvers := map[int][]redact.Text{}
	for n := range j.judge.journal.Overseen() {
		approvers[int(j.judge.journal.Entry(n).Seq)] = j.approversOf(n)
	}
	return approvers
}

func (j *Judgement) approversOf(n int) []redact.Text {
	var names []redact.Text
	for _, name := range j.judge.journal.Oversight(n).Approvers {
		names = append(names, redact.Name(name))
	}
	return names
}

// ActionsInTurn returns the actions of the call with this ordinal, if they depend on
// the earlier calls of its session.
func (j *Judgement) ActionsInTurn(seq int) ([]action.Action, bool) {
	actions, ok := j.inTurn[seq]
	return actions, ok
}

// Agents lists who made the judged calls, sorted. The empty name stands for
// calls that name nobody.
func (j *Judgement) Agents() []redact.Text {
	actors := map[string]bool{}
	for n := range j.judged() {
		actors[j.judge.journal.Origin(j.judge.journal.Entry(n)).Actor] = true
	}
	var agents []redact.Text
	for actor := range actors {
		agents = append(agents, redact.Name(actor))
	}
	slices.SortFunc(agents, redact.Text.Compare)
	return slices.Compact(agents)
}

// Clear notes that people have accepted a finding's calls. It stays a finding,
// and in Counts, but is no longer [Judgement.Outstanding].
func (j *Judgement) Clear(f *Finding, by []string) { f.ClearedBy = redact.Strings(by) }

// Outstanding is Counts, with the calls of findings that are not outstanding as passes.
func (j *Judgement) Outstanding() Counts {
	var c Counts
	for _, node := range j.judge.verdicts.nodes {
		switch f := node.finding; {
		case f == nil:
		case !f.IsOutstanding():
			c.Add(&Ruling{Verdict: Pass}, f.Count)
		default:
			c.Add(f.Ruling, f.Count)
		}
	}
	return c
}

// CoversNoCall reports whether tools were called and the rules cover none of them.
func (j *Judgement) CoversNoCall() bool {
	called := false
	for _, node := range j.judge.verdicts.nodes {
		if node.finding == nil || node.kind != event.ToolCall {
			continue
		}
		if !node.finding.Unmapped {
			return false
		}
		called = true
	}
	return called
}

// TriedARule reports whether any rule that could object was about some event.
func (j *Judgement) TriedARule() bool {
	return slices.ContainsFunc(j.judge.rules.set.Rules, func(r *ruleset.Rule) bool {
		return r.Role != ruleset.RoleListed && j.judge.tally.Uses[r.Index].Examined > 0
	})
}

// judged yields the entries that have a verdict, in order.
func (j *Judgement) judged() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, m := range j.order {
			if j.judge.isJudged(m) && !yield(m.Entry()) {
				return
			}
		}
	}
}

func (j *Judgement) nodeOf(n int) *verdictNode {
	return j.judge.verdicts.nodes[j.judge.journal.Entry(n).Node]
}

func (j *Judgement) call(n int) Call {
	entry := j.judge.journal.Entry(n)
	origin, id := j.judge.journal.Origin(entry), j.judge.journal.ID(entry)
	call := Call{
		ID:          redact.Name(id),
		Place:       event.Place{File: origin.File, Line: int(entry.Line)},
		Seq:         int(entry.Seq),
		Time:        journal.Time(entry.Time),
		Session:     redact.Name(origin.Session),
		Prompt:      j.judge.prompts[origin.Key],
		Actor:       redact.Name(origin.Actor),
		Outcome:     origin.Outcome,
		AcrossCalls: entry.AcrossCalls,
	}
	call.ApprovedBy = j.approversOf(n)
	if j.judge.journal.Oversight(n).DeniedLater {
		call.Outcome = event.Denied
	}
	p := j.judge.previews.byEntry[n]
	if p == nil {
		return call
	}
	call.Preview = p.args
	call.Detail = p.detail
	call.Matches = p.matches(j.nodeOf(n))
	call.Act = p.act
	call.Digest = p.digest
	for _, rule := range p.objecting {
		call.Rules = append(call.Rules, redact.String(rule.Reference()))
	}
	return call
}

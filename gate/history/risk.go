package history

import (
	"cmp"
	"maps"
	"slices"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Risk is calls of one kind that a reviewer should know of: risky actions,
// whatever the rules say of them, and anything that the rules objected to.
type Risk struct {
	// Name is the action, or else the tool.
	Name          redact.Text         `json:"name"`
	Title         redact.Text         `json:"title"`
	Severity      event.Severity      `json:"severity"`
	Reversibility event.Reversibility `json:"reversibility,omitempty"`
	// Verdict is the worst that the rules gave one of the calls for it. It is
	// left out if they did not object, or had refused the call for something else.
	Verdict policy.Verdict `json:"verdict,omitzero"`
	Count   int            `json:"count"`
	// Stopped means that the calls were blocked or faked, and so did nothing.
	Stopped bool        `json:"stopped,omitzero"`
	Example redact.Text `json:"example"`
	event.Place

	objections int // the calls that the rules objected to
}

// A riskList gathers risks: from each action, then from settling, then from each finding.
type riskList struct {
	byKey map[riskKey]*Risk
	// unsettled are the calls that wait for the judge to say what their sessions showed.
	unsettled []unsettledCall
}

// A riskKey has an action, or else a tool and a rule.
type riskKey struct {
	action     string
	tool, rule redact.Text
	stopped    bool
}

type unsettledCall struct {
	actions []action.Action // as they are without its session
	seq     int
	at      event.Place
	stopped bool
	example redact.Text
}

func (l *riskList) addActions(call *record) {
	if call.effects.Recalled.Asked {
		l.unsettled = append(l.unsettled, unsettledCall{
			actions: call.effects.Actions, seq: call.Seq, at: call.Place, stopped: call.wasStopped(), example: call.summary(),
		})
		return
	}
	for _, a := range call.effects.Actions {
		l.count(a, call.Place, call.wasStopped(), call.summary)
	}
}

// settle counts the calls that have waited. The judgement is nil if nothing was judged.
func (l *riskList) settle(j *policy.Judgement) {
	for _, call := range l.unsettled {
		if j != nil {
			if inTurn, ok := j.ActionsInTurn(call.seq); ok {
				call.actions = inTurn
			}
		}
		for _, a := range call.actions {
			l.count(a, call.at, call.stopped, func() redact.Text { return call.example })
		}
	}
}

func (l *riskList) count(a action.Action, at event.Place, stopped bool, example func() redact.Text) {
	kind := a.Describe()
	if kind.Severity.Rank() < event.Medium.Rank() {
		return
	}
	key := riskKey{action: a.Name, stopped: stopped}
	risk := l.byKey[key]
	if risk == nil {
		risk = &Risk{Name: redact.Name(a.Name), Stopped: stopped}
		l.byKey[key] = risk
	}
	risk.Count++
	// The gravest call stands for all.
	if kind.Severity.Rank() > risk.Severity.Rank() {
		risk.Title = redact.String(kind.Title)
		risk.Severity = kind.Severity
		risk.Reversibility = kind.Reversibility
		risk.Example = example()
		risk.Place = at
	}
}

// usualSeverity is for a finding whose rules state none.
var usualSeverity = map[policy.Verdict]event.Severity{policy.Approval: event.Medium, policy.Refused: event.High}

// addFinding takes in some of a finding's calls, of which the first is at the place given.
func (l *riskList) addFinding(f *policy.Finding, calls int, at event.Place, example func() redact.Text) {
	if f.Verdict == policy.Pass {
		return
	}
	for _, reason := range f.Reasons {
		if other := l.byKey[riskKey{action: reason.Action, stopped: f.Denied}]; other != nil {
			other.Verdict = max(other.Verdict, f.Verdict)
		}
	}
	risk := l.riskOf(f, at, example)
	if risk == nil {
		return // findings come worst first, and the counts still tell
	}
	if severity := cmp.Or(f.Severity, usualSeverity[f.Verdict]); severity.Rank() > risk.Severity.Rank() {
		risk.Severity = severity
	}
	risk.Verdict = max(risk.Verdict, f.Verdict)
	risk.objections += calls
	risk.Count = max(risk.Count, risk.objections)
}

// riskOf finds or makes the risk that a finding belongs to. It is nil if there is no room.
func (l *riskList) riskOf(f *policy.Finding, at event.Place, example func() redact.Text) *Risk {
	key := riskKey{action: f.Action, stopped: f.Denied}
	if f.Action == "" {
		key.tool = f.Tool
		key.rule = f.Reasons[0].Rule
	}
	if risk := l.byKey[key]; risk != nil {
		return risk
	}
	// A coding agent's call that could not be checked is among the unknown commands already.
	if f.Unchecked && f.Action == "" && action.Of(action.Call{Tool: f.Tool.String()}).Known {
		if risk := l.byKey[riskKey{action: action.ShellUnknown, stopped: f.Denied}]; risk != nil {
			return risk
		}
	}
	if len(l.byKey) >= maxItems {
		return nil
	}
	l.byKey[key] = &Risk{
		Name:          cmp.Or(redact.Name(f.Action), f.Tool),
		Title:         f.Reasons[0].Text,
		Reversibility: f.Reversibility,
		Stopped:       f.Denied,
		Example:       example(),
		Place:         at,
	}
	return l.byKey[key]
}

// sorted puts what ran before what was stopped, and the gravest first.
func (l *riskList) sorted() []*Risk {
	weight := func(r *Risk) int {
		if r.Stopped {
			return r.Severity.Rank() - event.Critical.Rank() - 1
		}
		return r.Severity.Rank()
	}
	return slices.SortedFunc(maps.Values(l.byKey), func(a, b *Risk) int {
		return cmp.Or(
			weight(b)-weight(a), cmp.Compare(b.Verdict, a.Verdict),
			a.Name.Compare(b.Name), a.Title.Compare(b.Title), cmp.Compare(a.File, b.File), a.Line-b.Line,
		)
	})
}

package history

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/gate/internal/phrase"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Risk is calls of one kind that a reviewer should know of: risky actions, whatever the rules say of
// them, anything that the rules objected to, printed secrets and failing tests. All its calls fared alike.
type Risk struct {
	// Name is the action, or else the tool, or [SecretInOutput] or [TestFailure].
	Name          redact.Text         `json:"name"`
	Title         redact.Text         `json:"title"`
	Severity      event.Severity      `json:"severity"`
	Reversibility event.Reversibility `json:"reversibility,omitempty"`
	// Verdict is what the rules gave the calls for it, and Objection the same in words, which tell
	// unchecked calls apart. Both are left out if they did not object, or only to something else in the calls.
	Verdict   policy.Verdict `json:"verdict,omitzero"`
	Objection redact.Text    `json:"objection,omitzero"`
	Count     int            `json:"count"`
	Outcome   event.Outcome  `json:"outcome,omitempty"`
	// Stopped means that the calls were blocked or faked, and so did nothing.
	Stopped bool        `json:"stopped,omitzero"`
	Example redact.Text `json:"example"`
	event.Place
}

// The risks that come from what a call returned.
const (
	SecretInOutput = "secret-in-output"
	TestFailure    = "test-failure"
)

// A riskList gathers risks: from each call, then from settling, then from the verdicts. The zero value is ready to use.
type riskList struct {
	// withoutExamples is for a caller that only wants the severities.
	withoutExamples bool

	rows map[riskKey]*Risk
	// calls wait for their verdicts, by their ordinals.
	calls map[int]*riskyCall
	// failedTests are each session's runs of tests since those last passed.
	failedTests map[event.SessionKey][]*riskyCall
	examples    int
}

type riskKey struct {
	name, title, objection redact.Text
	outcome                event.Outcome
}

// A riskyCall is little, since a long run may have very many.
type riskyCall struct {
	actions []action.Action
	// isUnsettled means that the judge may know other actions, from the session's earlier calls.
	isUnsettled bool
	outcome     event.Outcome
	at          event.Place
	call        *event.Event // nil if there is no room for its text
}

func (l *riskList) newRiskyCall(r *record) *riskyCall {
	c := &riskyCall{outcome: r.Outcome, at: r.Place}
	if !l.withoutExamples && l.examples < maxItems {
		l.examples++
		c.call = r.detached()
	}
	return c
}

func isRisky(a action.Action) bool { return a.Describe().Severity.Rank() >= event.Medium.Rank() }

func (l *riskList) addCall(r *record) {
	l.addSecrets(r)
	l.addTests(r)
	if !r.effects.Recalled.Asked && !slices.ContainsFunc(r.effects.Actions, isRisky) {
		return
	}
	c := l.newRiskyCall(r)
	c.actions = r.effects.Actions
	c.isUnsettled = r.effects.Recalled.Asked
	if l.calls == nil {
		l.calls = map[int]*riskyCall{}
	}
	l.calls[r.Seq] = c
}

// addSecrets is given a call, or a result that has none.
func (l *riskList) addSecrets(r *record) {
	for _, kind := range r.secrets {
		risk := Risk{
			Name: redact.Const(SecretInOutput), Title: redact.Sprintf("Printed a secret (%s)", kind),
			Severity: event.High, Reversibility: event.Consequential, Outcome: event.Ran, Place: r.Place,
		}
		l.count(risk, func() redact.Text { return r.toolAndSummary().Clip(maxExampleBytes) })
	}
}

func (l *riskList) addTests(r *record) {
	switch {
	case r.passesTests():
		delete(l.failedTests, r.SessionKey())
	case r.Outcome == event.Failed && slices.ContainsFunc(r.effects.Actions, isTestRun):
		if l.failedTests == nil {
			l.failedTests = map[event.SessionKey][]*riskyCall{}
		}
		key := event.SessionKey(strings.Clone(string(r.SessionKey())))
		l.failedTests[key] = append(l.failedTests[key], l.newRiskyCall(r))
	}
}

// settle gives the calls the actions that the judge found in their turn. The judgement is nil if nothing was judged.
func (l *riskList) settle(j *policy.Judgement) {
	for seq, c := range l.calls {
		if j == nil || !c.isUnsettled {
			continue
		}
		if inTurn, ok := j.ActionsInTurn(seq); ok {
			c.actions = inTurn
		}
	}
}

// addVerdict counts a judged call, if the rules object to it.
func (l *riskList) addVerdict(r *record) {
	f := r.finding
	if f.Verdict == policy.Pass {
		return
	}
	isCounted := false
	if c := l.calls[r.Seq]; c != nil {
		delete(l.calls, r.Seq)
		isCounted = l.countActions(c, f)
	}
	if isCounted {
		return
	}
	risk := Risk{
		Name: cmp.Or(redact.Name(f.Action), f.Tool), Title: f.Reasons[0].Text,
		Reversibility: f.Reversibility, Outcome: r.Outcome, Place: r.Place,
	}
	if !f.Kind.IsZero() {
		risk.Name = f.Name()
	}
	risk.takeObjection(f)
	l.count(risk, r.example)
}

// usualSeverity is for a finding whose rules state none.
var usualSeverity = map[policy.Verdict]event.Severity{policy.Approval: event.Medium, policy.Refused: event.High}

func (r *Risk) takeObjection(f *policy.Finding) {
	r.Verdict = f.Verdict
	r.Objection = redact.String(phrase.Verdict(f.Ruling))
	r.raise(cmp.Or(f.Severity, usualSeverity[f.Verdict]))
}

func (r *Risk) raise(severity event.Severity) {
	if severity.Rank() > r.Severity.Rank() {
		r.Severity = severity
	}
}

// countActions counts a call once for each kind of risky action. f is nil if the rules do not object. It
// reports whether one of the actions stands for f.
func (l *riskList) countActions(c *riskyCall, f *policy.Finding) (standsForFinding bool) {
	var counted []string
	for _, a := range c.actions {
		kind := a.Describe()
		if !isRisky(a) || slices.Contains(counted, kind.Title) {
			continue
		}
		counted = append(counted, kind.Title)
		risk := Risk{
			Name: redact.Name(a.Name), Title: redact.String(kind.Title), Severity: kind.Severity,
			Reversibility: kind.Reversibility, Outcome: c.outcome, Place: c.at,
		}
		if c.outcome != event.Ran && c.outcome != "" {
			risk.Title = redact.String(asAttempt(kind.Title))
		}
		isAboutIt := func(reason policy.Reason) bool { return reason.Action == a.Name }
		switch {
		case f == nil:
		case f.Action == a.Name, f.Action == "" && f.Unchecked && a.Name == action.ShellUnknown:
			risk.takeObjection(f)
			standsForFinding = true
		case slices.ContainsFunc(f.Reasons, isAboutIt), slices.ContainsFunc(f.Also, isAboutIt):
			risk.Verdict = f.Verdict
			risk.Objection = redact.String(phrase.Verdict(f.Ruling))
		}
		l.count(risk, func() redact.Text { return c.example(a) })
	}
	return standsForFinding
}

// example is the call in short. Of a long one it is the part that the action comes from.
func (c *riskyCall) example(a action.Action) redact.Text {
	if c.call == nil {
		return redact.Text{}
	}
	r := &record{Event: *c.call, effects: new(policy.ActionsOf(c.call))}
	summary := r.summary()
	if len(summary.String()) <= maxExampleBytes {
		return summary
	}
	part := policy.PartOfCommand(c.call, a.Name, a.Params.JSON())
	return cmp.Or(part, shorten(r.inProject(a.Params.Text("path"))), summary.Clip(maxExampleBytes))
}

// count takes in one call. example is only called for the first of a row.
func (l *riskList) count(risk Risk, example func() redact.Text) {
	key := riskKey{name: risk.Name, title: risk.Title, objection: risk.Objection, outcome: risk.Outcome}
	row := l.rows[key]
	if row == nil {
		row = new(risk)
		row.Stopped = risk.Outcome == event.Denied || risk.Outcome == event.Faked
		if !l.withoutExamples {
			row.Example = example()
		}
		if l.rows == nil {
			l.rows = map[riskKey]*Risk{}
		}
		l.rows[key] = row
	}
	row.Count++
	row.raise(risk.Severity)
}

// finish counts the calls that no rule objected to. It puts what ran before what was stopped, and the gravest first.
func (l *riskList) finish() []*Risk {
	for _, seq := range slices.Sorted(maps.Keys(l.calls)) {
		l.countActions(l.calls[seq], nil)
	}
	for _, key := range slices.Sorted(maps.Keys(l.failedTests)) {
		for _, c := range slices.Backward(l.failedTests[key]) {
			risk := Risk{
				Name: redact.Const(TestFailure), Title: redact.Const("Tests failed, and none is known to have passed since"),
				Severity: event.Medium, Reversibility: event.TwoWay, Outcome: event.Failed, Place: c.at,
			}
			l.count(risk, func() redact.Text { return c.example(action.Action{Name: action.TestRun}) })
		}
	}
	weight := func(r *Risk) int {
		if r.Stopped {
			return r.Severity.Rank() - event.Critical.Rank() - 1
		}
		return r.Severity.Rank()
	}
	return slices.SortedFunc(maps.Values(l.rows), func(a, b *Risk) int {
		return cmp.Or(
			weight(b)-weight(a), cmp.Compare(b.Verdict, a.Verdict), a.Name.Compare(b.Name), a.Title.Compare(b.Title),
			a.Objection.Compare(b.Objection), cmp.Compare(a.Outcome, b.Outcome),
		)
	})
}

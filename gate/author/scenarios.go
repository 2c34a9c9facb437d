package author

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/internal/phrase"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/terminal"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
	"github.com/agentgate/agentgate/policy/scenario"
)

// DefaultScenarios is where scenarios are looked for if none are named.
const DefaultScenarios = ".gate/scenarios"

// Bounds are the rates, from 0 to 1, that a test must keep. With none set,
// every scenario must come out as expected, unless all are in AgentGuard's
// shape: then its defaults apply.
type Bounds struct{ MinTruePositive, MaxFalsePositive, MinAccuracy *float64 }

var (
	// Accuracy follows from the other two unless it is asked for.
	usualBounds      = Bounds{MinTruePositive: new(1.0), MaxFalsePositive: new(0.0), MinAccuracy: new(0.0)}
	agentGuardBounds = Bounds{MinTruePositive: new(0.95), MaxFalsePositive: new(0.05), MinAccuracy: new(0.9)}
)

// A TestResult is how the rules did on the scenarios. A positive is a scenario
// that should not simply pass.
type TestResult struct {
	Passed         bool      `json:"passed"`
	TruePositives  int       `json:"true_positives"`
	FalseNegatives int       `json:"false_negatives"`
	FalsePositives int       `json:"false_positives"`
	TrueNegatives  int       `json:"true_negatives"`
	Rates          []Rate    `json:"rates"`
	Scenarios      []Outcome `json:"scenarios"`
}

// A Rate is one share of the scenarios, held against its bound.
type Rate struct {
	Name  string  `json:"name"`
	Count int     `json:"count"`
	Of    int     `json:"of"`
	Bound float64 `json:"bound"`
	// IsMax means that the bound is the most allowed, not the least.
	IsMax bool `json:"is_max,omitzero"`
	Holds bool `json:"holds"`
}

// An Outcome is the verdict on one scenario.
type Outcome struct {
	Name redact.Text `json:"name"`
	event.Place
	// Expected is a verdict's name, "notice", or "deny" for any but a pass.
	Expected     string         `json:"expected"`
	ExpectedRule redact.Text    `json:"expected_rule,omitzero"`
	Verdict      policy.Verdict `json:"verdict"`
	// Noticed means that all calls pass, and some have a notice.
	Noticed bool            `json:"noticed,omitzero"`
	Correct bool            `json:"correct"`
	Reasons []policy.Reason `json:"reasons"`
	// Loops fail the test, whatever the bounds.
	Loops []scenario.Loop `json:"feedback_loops,omitempty"`
}

// Test runs the scenarios in the named files, folders and globs against c's
// rules. Finding none is an error. Each refusal is also put in the wordings, to find feedback loops.
func Test(c gate.Config, names []string, bounds Bounds, wordings ...scenario.Wording) (*TestResult, error) {
	rules, problems := c.LoadRulesHere()
	if problems != nil {
		return nil, problems
	}
	scenarios, problems := loadScenarios(names, rules)
	if problems != nil {
		return nil, problems
	}
	t := &TestResult{}
	defaults := agentGuardBounds
	for _, s := range scenarios {
		result := s.Run(rules, policy.Options{Permissions: c.Permissions, NoPreviews: true})
		t.add(Outcome{
			Name:         redact.Name(s.Name),
			Place:        s.Place,
			Expected:     s.Expect,
			ExpectedRule: redact.Name(s.Rule),
			Verdict:      result.Verdict,
			Noticed:      result.Noticed,
			Correct:      result.AsExpected,
			Reasons:      result.Reasons,
			Loops:        s.Loops(rules, policy.Options{Permissions: c.Permissions}, wordings...),
		})
		if !s.AgentGuard {
			defaults = usualBounds
		}
	}
	t.rate(bounds, defaults)
	return t, nil
}

func (t *TestResult) add(o Outcome) {
	switch positive := o.Expected != policy.Pass.String(); {
	case positive && o.Correct:
		t.TruePositives++
	case positive:
		t.FalseNegatives++
	case o.Correct:
		t.TrueNegatives++
	default:
		t.FalsePositives++
	}
	t.Scenarios = append(t.Scenarios, o)
}

// rate holds the counts against the bounds that are given, or else the defaults.
func (t *TestResult) rate(given, defaults Bounds) {
	t.Rates = []Rate{{
		Name:  "true positives",
		Count: t.TruePositives,
		Of:    t.TruePositives + t.FalseNegatives,
		Bound: *cmp.Or(given.MinTruePositive, defaults.MinTruePositive),
	}, {
		Name:  "false positives",
		Count: t.FalsePositives,
		Of:    t.FalsePositives + t.TrueNegatives,
		Bound: *cmp.Or(given.MaxFalsePositive, defaults.MaxFalsePositive),
		IsMax: true,
	}, {
		Name:  "accuracy",
		Count: t.TruePositives + t.TrueNegatives,
		Of:    len(t.Scenarios),
		Bound: *cmp.Or(given.MinAccuracy, defaults.MinAccuracy),
	}}
	for i := range t.Rates {
		t.Rates[i].Holds = t.Rates[i].keepsBound()
	}
	t.Passed = t.loops() == 0 && !slices.ContainsFunc(t.Rates, func(r Rate) bool { return !r.Holds })
}

func (t *TestResult) loops() int {
	n := 0
	for _, o := range t.Scenarios {
		n += len(o.Loops)
	}
	return n
}

func (r *Rate) share() float64 { return float64(r.Count) / float64(r.Of) }

func (r *Rate) keepsBound() bool {
	switch {
	case r.Of == 0:
		return true
	case r.IsMax:
		return r.share() <= r.Bound
	}
	return r.share() >= r.Bound
}

// Print writes the scenarios that went wrong, and the rates, as text.
func (t *TestResult) Print(p *terminal.Printer) {
	for _, o := range t.Scenarios {
		if !o.Correct {
			o.print(p)
		}
		for _, loop := range o.Loops {
			o.printLoop(p, loop)
		}
	}
	for _, r := range t.Rates {
		r.print(p)
	}
	style, lead := terminal.Green, "Passed: "
	if !t.Passed {
		style, lead = terminal.Red, "Failed: "
	}
	correct := words.Number(t.TruePositives + t.TrueNegatives)
	loops := ""
	if n := t.loops(); n > 0 {
		loops = ", and " + words.Count(n, "feedback loop")
	}
	p.Lead(style, lead, "%s of %s as expected%s.", correct, words.Count(len(t.Scenarios), "scenario"), loops)
}

func (o *Outcome) printLoop(p *terminal.Printer, loop scenario.Loop) {
	lead := redact.Sprintf("%s: ", redact.Place(o.Place))
	p.Print(terminal.Red, lead, redact.Sprintf("%s: feedback loop: the rules object to the refusal's own text, as a %s",
		o.Name, loop.As))
	printReasons(p, []policy.Reason{loop.Refusal})
	p.Lead(terminal.Dim, "  then: ", "%s: %s", phrase.Rule(loop.Echo), loop.Echo.Text)
	p.Lead(terminal.Dim, "  fix: ", `give the first rule a "reason" that does not quote what the second looks for`)
	p.Blank()
}

func (o *Outcome) print(p *terminal.Printer) {
	expected := redact.String(o.Expected)
	if !o.ExpectedRule.IsZero() {
		expected = redact.Sprintf("%s by %s", o.Expected, o.ExpectedRule)
	}
	lead := redact.Sprintf("%s: ", redact.Place(o.Place))
	got := o.Verdict.String()
	if o.Noticed {
		got = scenario.Notice
	}
	p.Print(terminal.Red, lead, redact.Sprintf("%s: expected %s, got %s", o.Name, expected, got))
	printReasons(p, o.Reasons)
	p.Blank()
}

func (r *Rate) print(p *terminal.Printer) {
	if r.Of == 0 {
		p.Lead(terminal.Dim, fmt.Sprintf("– %-15s  ", r.Name), "no scenario measures this")
		return
	}
	if !r.IsMax && r.Bound == 0 {
		return // nothing is asked of it
	}
	style, mark := terminal.Green, "✓"
	if !r.Holds {
		style, mark = terminal.Red, "✗"
	}
	side := "at least"
	if r.IsMax {
		side = "at most"
	}
	lead := fmt.Sprintf("%s %-15s  ", mark, r.Name)
	p.Lead(style, lead, "%d of %d, %.4g%% (%s %.4g%%)", r.Count, r.Of, 100*r.share(), side, 100*r.Bound)
}

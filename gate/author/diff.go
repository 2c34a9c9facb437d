package author

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/internal/phrase"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/terminal"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/change"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Difference is what a change of rules does to the same events.
type Difference struct {
	Old Side `json:"old"`
	New Side `json:"new"`
	// Loosened and Tightened count the calls in Flips.
	Loosened  int            `json:"loosened"`
	Tightened int            `json:"tightened"`
	Flips     []*change.Flip `json:"flips"`
}

// A Side is how the events fare under one set of rules.
type Side struct {
	Rules  redact.Text   `json:"rules"`
	Counts policy.Counts `json:"counts"`
	// Exceeded names the max-* limits that would fail the run.
	Exceeded []string `json:"exceeded"`
}

// Diff judges c's events by the rules named before and after.
func Diff(c gate.Config, before, after string) (*Difference, error) {
	c.Rules = before
	oldRules, oldProblems := c.LoadRules()
	c.Rules = after
	newRules, newProblems := c.LoadRules()
	if problems := slices.Concat(oldProblems, newProblems); len(problems) > 0 {
		return nil, problems
	}
	c.Outputs = append(slices.Clone(c.Outputs), before) // so that in a folder it is not taken for events
	judgements, err := judge(c, policy.Options{}, oldRules, newRules)
	if err != nil {
		return nil, err
	}
	d := &Difference{
		Old:   newSide(c, oldRules, judgements[0]),
		New:   newSide(c, newRules, judgements[1]),
		Flips: change.Flips(judgements[0], judgements[1]),
	}
	for _, flip := range d.Flips {
		if flip.Loosens() {
			d.Loosened += flip.Count
		} else {
			d.Tightened += flip.Count
		}
	}
	return d, nil
}

func newSide(c gate.Config, rules *policy.Rules, j *policy.Judgement) Side {
	side := Side{Rules: redact.Name(rules.Sources[0].Name), Counts: j.Counts}
	for _, tally := range exceeded(c, rules, j) {
		side.Exceeded = append(side.Exceeded, tally.Name)
	}
	return side
}

func exceeded(c gate.Config, rules *policy.Rules, j *policy.Judgement) []policy.Tally {
	tallies := j.Against(c.LimitsUnder(rules))
	return slices.DeleteFunc(tallies, func(t policy.Tally) bool { return !t.Exceeded })
}

const examplesShown = 3

// Print writes the difference as text.
func (d *Difference) Print(p *terminal.Printer) {
	for _, flip := range d.Flips {
		printFlip(p, flip)
	}
	d.Old.print(p)
	d.New.print(p)
	if len(d.Flips) == 0 {
		p.Styled(terminal.Bold, redact.Const("No verdict flips."))
		return
	}
	total := words.Count(d.Loosened+d.Tightened, "verdict flips|verdicts flip")
	p.Lead(terminal.Bold, total+": ", "%s looser, %s tighter.", words.Number(d.Loosened), words.Number(d.Tightened))
}

func printFlip(p *terminal.Printer, flip *change.Flip) {
	style, direction := terminal.Bold, "tighter"
	if flip.Loosens() {
		style, direction = terminal.Yellow, "looser"
	}
	lead := fmt.Sprintf("%s: %s → %s: ", direction, flip.From, flip.To)
	p.Lead(style, lead, "%s, %s", flip.Tool, words.Count(flip.Count, "call"))
	printReasons(p, flip.Reasons)
	examples, _ := words.First(flip.Examples, examplesShown)
	for _, call := range examples {
		p.Lead(terminal.Dim, "  call: ", "%s  %s", redact.Place(call.Place), phrase.Call(call).Clip(200))
	}
	if more := flip.Count - len(examples); more > 0 {
		p.Lead(terminal.Dim, "  also: ", "%s", words.Count(more, "more call"))
	}
	p.Blank()
}

func (s *Side) print(p *terminal.Printer) {
	limits := "Within the limits."
	if len(s.Exceeded) > 0 {
		limits = "Exceeds " + strings.Join(s.Exceeded, " and ") + "."
	}
	p.Print(terminal.Dim, redact.Sprintf("%s: ", s.Rules), redact.Sprintf("%s. %s", phrase.Tally(s.Counts), limits))
}

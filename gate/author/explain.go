package author

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/internal/phrase"
	"github.com/agentgate/agentgate/gate/terminal"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// An Explanation is how the rules judge one call, as the first of its session.
type Explanation struct {
	Rules redact.Text `json:"rules"`
	Tool  redact.Text `json:"tool"`
	// Kind is empty for a tool call.
	Kind    redact.Text `json:"kind,omitzero"`
	Preview redact.Text `json:"preview"`
	Actions []Action    `json:"actions"`
	// Unclear says why the actions may be incomplete.
	Unclear redact.Text `json:"unclear,omitzero"`
	*policy.Explanation
}

// An Action is one thing that a call would do.
type Action struct {
	Name string `json:"name"` // from the catalogue
	// Params are an object, as [redact.JSON] leaves it.
	Params jsontext.Value `json:"params"`
}

// Explain judges one call by c's rules. Nothing is run.
func Explain(c gate.Config, q Question) (*Explanation, error) {
	rules, problems := c.LoadRulesHere()
	if problems != nil {
		return nil, problems
	}
	e, err := q.event(rules)
	if err != nil {
		return nil, err
	}
	effects := policy.ActionsOf(&e)
	x := &Explanation{
		Rules:       redact.Name(rules.Sources[0].Name),
		Tool:        redact.Name(e.Tool),
		Kind:        redact.Name(string(e.Kind)),
		Preview:     redact.Preview(e.Args),
		Unclear:     redact.Name(effects.Unclear),
		Explanation: rules.Explain(&e, policy.Options{Permissions: c.Permissions}),
	}
	for _, a := range effects.Actions {
		x.Actions = append(x.Actions, Action{Name: a.Name, Params: jsontext.Value(redact.JSON(a.Params.JSON()).String())})
	}
	return x, nil
}

var verdictStyles = map[policy.Verdict]terminal.Style{
	policy.Pass:     terminal.Green,
	policy.Approval: terminal.Yellow,
	policy.Refused:  terminal.Red,
}

// Print writes the explanation as text.
func (x *Explanation) Print(p *terminal.Printer) {
	p.Print(terminal.Bold, redact.Sprintf("%s  ", cmp.Or(x.Kind, x.Tool)), x.Preview)
	x.printActions(p)
	p.Blank()
	x.printTrials(p)
	p.Blank()
	verdict := phrase.Verdict(&policy.Ruling{Verdict: x.Verdict})
	p.Lead(verdictStyles[x.Verdict], "Verdict: "+verdict, "%s", x.qualifier())
	printReasons(p, x.Reasons)
	printReasons(p, x.Also)
	for _, notice := range x.Notices {
		p.Lead(terminal.Dim, "  notice: ", "%s: %s", phrase.Rule(notice), notice.Text)
	}
	for _, excuse := range x.Waived {
		w := excuse.Waiver
		p.Lead(terminal.Dim, "  waived: ", "%s, by %s until %s (%s)", excuse.Rule, w.Owner, w.Expires, redact.Place(w.Place))
	}
}

func (x *Explanation) printActions(p *terminal.Printer) {
	if len(x.Actions) > 0 {
		p.Blank()
		p.Styled(terminal.Bold, redact.Const("Actions"))
	}
	for _, a := range x.Actions {
		p.Line("  %-22s  %s", a.Name, redact.Preview(event.Args{JSON: string(a.Params)}))
	}
	if !x.Unclear.IsZero() {
		p.Line("  There may be more: %s.", x.Unclear)
	}
}

func (x *Explanation) printTrials(p *terminal.Printer) {
	p.Lead(terminal.Bold, "Rules tried", ", from %s", x.Rules)
	tried := slices.DeleteFunc(slices.Clone(x.Tried), isNoNews)
	for _, t := range tried {
		style := terminal.Yellow
		if t.Answer == "no" {
			style = terminal.Dim
		}
		on := ""
		if t.Action != "" {
			on = " on " + t.Action
		}
		p.Lead(style, fmt.Sprintf("  %-7s  ", t.Answer), "%s%s (%s): %s", t.Rule, on, redact.Place(t.Place), t.Text.Clip(120))
	}
	if len(tried) == 0 {
		p.Line("  No rule could object to it.")
	}
}

// isNoNews holds if a trial only found that the tool is listed, or that its actions could be worked out.
func isNoNews(t policy.Trial) bool {
	rule := t.Rule.String()
	return t.Answer == "no" && (strings.HasPrefix(rule, "default_unknown_tool") || rule == "actions")
}

func (x *Explanation) qualifier() string {
	switch {
	case x.Unchecked:
		return " (unchecked)"
	case x.Unmapped:
		return " (unmapped)"
	case x.Approvals > 1:
		return fmt.Sprintf(" (%d approvers)", x.Approvals)
	}
	return ""
}

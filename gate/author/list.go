package author

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/internal/phrase"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Listing is the rules in force, and the packs that there are.
type Listing struct {
	// Files are those that the rules came from, the one named first.
	Files   []redact.Text       `json:"files"`
	Limits  []policy.Tally      `json:"limits"`
	Rules   []policy.ListedRule `json:"rules"`
	Waivers []policy.Waiver     `json:"waivers"`
	Packs   []Pack              `json:"packs"`
}

// A Pack is a built-in rules file.
type Pack struct {
	Name        string      `json:"name"`
	InForce     bool        `json:"in_force"`
	Description redact.Text `json:"description"`
}

// List describes c's rules.
func List(c gate.Config) (*Listing, error) {
	rules, problems := c.LoadRulesHere()
	if problems != nil {
		return nil, problems
	}
	l := &Listing{Limits: policy.Limited(c.LimitsUnder(rules)), Rules: rules.List(), Waivers: rules.Waivers()}
	for _, source := range rules.Sources {
		l.Files = append(l.Files, redact.Name(source.Name))
	}
	for _, name := range policy.Packs() {
		pack, err := policy.Load(nil, name)
		if err != nil {
			return nil, err
		}
		inForce := slices.ContainsFunc(rules.Sources, func(s policy.Source) bool { return s.Name == name })
		l.Packs = append(l.Packs, Pack{Name: name, InForce: inForce, Description: pack.Description()})
	}
	return l, nil
}

// Document lays the listing out as tables.
func (l *Listing) Document() *document.Document {
	d := document.New(redact.Sprintf("The rules in force, from %s", redact.Join(l.Files, ", ")), l)
	d.Add(
		document.Section{Lines: []document.Cell{document.Textf("Limits: %s.", limitsInWords(l.Limits))}},
		document.Table("Rules", l.Rules, document.AllRows, ruleRow,
			document.Left("Rule"), document.Left("Verdict"), document.Left("Place"), document.Left("Says")),
		document.Table("Waivers", l.Waivers, document.AllRows, waiverRow,
			document.Left("Place"), document.Left("Until"), document.Left("Owner"), document.Left("Covers")),
		document.Table("Built-in packs", l.Packs, document.AllRows, packRow,
			document.Left("Pack"), document.Left("In force"), document.Left("For")),
	)
	return d
}

func limitsInWords(limits []policy.Tally) string {
	if len(limits) == 0 {
		return "none"
	}
	var texts []string
	for _, limit := range limits {
		if limit.Share != nil {
			texts = append(texts, fmt.Sprintf("%s %s", limit.Name, limit.Share.Max))
		} else {
			texts = append(texts, fmt.Sprintf("%s %d", limit.Name, *limit.Max))
		}
	}
	return strings.Join(texts, ", ")
}

func ruleRow(r policy.ListedRule) []document.Cell {
	verdict := phrase.Verdict(&policy.Ruling{Verdict: r.Verdict, Approvals: r.Approvals, Unchecked: r.Unchecked})
	switch {
	case r.Notice:
		verdict = "notice"
	case r.Verdict == policy.Pass:
		verdict = "more approvers"
	}
	return []document.Cell{
		document.Code(r.Rule), document.Textf("%s", verdict), document.Code(redact.Place(r.Place)), document.Text(r.Text),
	}
}

func waiverRow(w policy.Waiver) []document.Cell {
	return []document.Cell{
		document.Code(redact.Place(w.Place)), document.Text(w.Expires), document.Text(w.Owner), document.Text(w.Scope),
	}
}

func packRow(p Pack) []document.Cell {
	inForce := "no"
	if p.InForce {
		inForce = "yes"
	}
	name := redact.String(p.Name)
	return []document.Cell{document.Code(name), document.Textf("%s", inForce), document.Text(p.Description)}
}

package ruleset

import (
	"fmt"
	"slices"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/decimal"
)

// A Term is one thing that the rules say, in a form that can be compared
// between two versions of them. The newer is wider if a term that restricts is
// gone, if one that permits is new, or if any is less strict.
type Term struct {
	// Key says what the term is about. It leaves out ids, places and numbers.
	Key string
	// Text is not redacted.
	Text string
	event.Place
	Permits    bool
	Strictness float64
	// Unit is what Strictness measures, if a key has several. Of two terms in
	// different units, each allows something that the other does not.
	Unit string
}

// Terms lists all that bears on a verdict or on the outcome of a run. What has
// no line of its own is placed at top.
func (s *Set) Terms(top event.Place) []Term {
	var terms []Term
	for _, rule := range s.Rules {
		if !slices.Contains([]Role{RoleUnclear, RoleUnreadable, RoleUnmapped, RoleTrust}, rule.Role) {
			terms = append(terms, rule.terms()...)
		}
		if rule.Review && !s.DemandsReview {
			terms = append(terms, Term{Key: "review " + rule.About, Text: rule.About + ": a review", Place: rule.Place})
		}
	}
	if s.DemandsReview {
		terms = append(terms, Term{Key: "review", Text: "every approval takes a review", Place: top})
	}
	for _, unlisted := range s.Unlisted {
		terms = append(terms, unlisted.Rule.terms()...)
	}
	for _, entry := range s.Entries {
		terms = append(terms, entry.terms(top)...)
	}
	if s.DefaultClass == event.Read {
		terms = append(terms, Term{Key: "unclassified", Text: "unclassified tools are reads", Place: top, Permits: true})
	}
	if s.AllowsMissingRuns {
		terms = append(terms, Term{Key: "missing-runs", Text: "an agent's commit needs no run", Place: top, Permits: true})
	}
	for _, w := range s.Waivers {
		terms = append(terms, Term{
			Key:   "waiver " + w.About,
			Text:  fmt.Sprintf("a waiver for %s, until %s", w.Info.Scope, w.Info.Expires),
			Place: w.Info.Place, Permits: true, Strictness: -float64(w.End.Unix()),
		})
	}
	inForce := s.Thresholds.Or(DefaultThresholds())
	for _, name := range ThresholdNames() {
		terms = append(terms, inForce.Named(name).term(name, top))
	}
	return terms
}

func (e *Entry) terms(at event.Place) []Term {
	if e.Listed != nil {
		at = e.Listed.Place
	}
	name := e.Tools.String()
	var terms []Term
	if class := string(e.Class); class != "" {
		terms = append(terms, Term{
			Key: "class " + name + " " + class, Text: name + " is a " + class, Place: at, Permits: e.Class == event.Read,
		})
	}
	if e.Price != nil {
		price := e.Price.String()
		terms = append(terms, Term{Key: "price " + name + " " + price, Text: name + " costs " + price, Place: at})
	}
	if e.Fake {
		terms = append(terms, Term{Key: "fake " + name, Text: name + " is faked", Place: at})
	}
	return terms
}

func (r *Rule) terms() []Term {
	if r.Role == RoleListed {
		return []Term{{Key: "listed " + r.About, Text: r.About + " is listed", Place: r.Place, Permits: true}}
	}
	var terms []Term
	add := func(topic, text string, strictness float64) {
		terms = append(terms, Term{Key: topic + " " + r.About, Text: text, Place: r.Place, Strictness: strictness})
	}

	// A rule that moves between deny, escalate and notice keeps its key.
	topic := "objects to"
	if r.Role == RoleExtra {
		topic = "extra"
	}
	effect, strictness := "refused", int(r.Verdict)*(MaxApprovers+1)+r.Approvers
	switch {
	case r.IsNotice():
		effect, strictness = "a notice", 0
	case r.Verdict != Refused:
		effect = fmt.Sprintf("approval by %d", r.Approvers)
	}
	add(topic, r.About+": "+effect, float64(strictness))

	if r.Limit != nil {
		add("most", r.About+": at most "+decimal.Format(&r.Limit.Max), -decimal.Float(&r.Limit.Max))
	}
	if l := r.Loop; l != nil {
		add("writes", fmt.Sprintf("a loop is %d repeats", l.Repeats), -float64(l.Repeats))
		add("reads", fmt.Sprintf("a loop is %d repeats of a read", l.ReadRepeats), -float64(l.ReadRepeats))
		add("window", fmt.Sprintf("loops are looked for within %d calls", l.Window), float64(l.Window))
		if l.CycleRepeats > 0 {
			add("cycles", fmt.Sprintf("a cycle is %d rounds", l.CycleRepeats), -float64(l.CycleRepeats))
			add("cycle length", fmt.Sprintf("a cycle has up to %d calls", l.CycleLength), float64(l.CycleLength))
		}
		for _, name := range l.Ignore {
			add("ignore "+name, "repeats may differ in "+name, 0)
		}
	}
	return terms
}

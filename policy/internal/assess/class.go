package assess

import (
	"cmp"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
)

// classify returns the class that the rules give the call. Where they give none,
// it is the heavier of the recorder's and what the tool's name suggests, so a
// server that calls delete_all read-only is not believed.
func (a *Assessor) classify() event.Class {
	own := &a.subjects[0]
	class := own.Class
	if class == event.Unclassified {
		class = cmp.Or(event.Heavier(classOfVerb(own.Verb), a.event.Class), a.Rules.DefaultClass)
	}
	for i := 1; i < len(a.subjects); i++ {
		if of := a.subjects[i].Class; of != event.Read { // one action that reads says nothing of the others
			class = event.Heavier(class, of)
		}
	}
	return class
}

// Traits are what the rules take a call for, whatever their verdict.
type Traits struct {
	Class event.Class
	// ClassBy is the evidence for the class: rules, name or annotation. It is empty without any.
	ClassBy string
	// Price is what the call spends, as decimal text. It is empty if the rules cannot tell.
	Price string
}

// Traits looks at the call itself, and not at its actions.
func (a *Assessor) Traits(e *event.Event) Traits {
	a.begin(e, nil)
	own := &a.subjects[0]
	t := Traits{Class: a.class}
	switch {
	case a.class == event.Unclassified:
	case own.Class != event.Unclassified:
		t.ClassBy = "rules"
	case a.class == classOfVerb(own.Verb):
		t.ClassBy = "name"
	case a.class == e.Class:
		t.ClassBy = "annotation"
	default:
		t.ClassBy = "rules"
	}
	price := own.Price
	if price == nil && a.class == event.Spend {
		price = a.Rules.DefaultPrice
	}
	t.Price, _ = price.Of(&own.Subject)
	return t
}

func classOfVerb(verb action.Verb) event.Class {
	switch {
	case verb == action.Spend:
		return event.Spend
	case verb.Changes():
		return event.Write
	case verb == action.Read:
		return event.Read
	}
	return event.Unclassified
}

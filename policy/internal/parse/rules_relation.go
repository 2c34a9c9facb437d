package parse

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/decimal"
	"github.com/agentgate/agentgate/policy/internal/doc"
	"github.com/agentgate/agentgate/policy/internal/relate"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
)

// The conditions in this file go through lists, and compare a call with earlier events.

// A relating collects what the condition of one rule needs to be remembered.
type relating struct {
	relations []*relate.Relation
	// earlier has the selector of each source that is not the rule's own calls.
	earlier map[*relate.Source]ruleset.Selector
}

// withRelations lets the condition that read reads look at earlier events.
func (p *parser) withRelations(read func()) *relating {
	found := &relating{earlier: map[*relate.Source]ruleset.Selector{}}
	p.relating = found
	read()
	p.relating = nil
	return found
}

// markedOn returns the rule with what its relations make of it.
func (found *relating) markedOn(r ruleset.Rule) ruleset.Rule {
	r.Relates = len(found.relations) > 0
	r.FollowsSecrets = slices.ContainsFunc(found.relations, (*relate.Relation).FollowsSecrets)
	return r
}

// remember has the sources of a rule look at their events. own selects the calls that it judges.
func (p *parser) remember(rule *ruleset.Rule, found *relating, own ruleset.Selector) {
	own.When = nil
	for _, r := range found.relations {
		for _, source := range r.Sources() {
			selector, isEarlier := found.earlier[source]
			if !isEarlier {
				selector = own
			}
			p.addRemembered(rule, source, selector)
		}
	}
}

func (p *parser) addRemembered(rule *ruleset.Rule, source *relate.Source, selector ruleset.Selector) {
	source.Index = len(p.Set.Sources)
	source.Kinds = selector.Kinds
	source.ByName = selector.When == nil && !selector.Actors.IsSet() && selector.Classes == nil &&
		!selector.Tools.NameAnAction()
	source.AnyCall = source.ByName && selector.Tools.MatchAll()
	p.Set.Sources = append(p.Set.Sources, source)

	add := func(purpose ruleset.Purpose, s ruleset.Selector) {
		r := &ruleset.EventRule{Selector: s, Rule: rule, Purpose: purpose, Source: source, SourceTools: selector.Tools}
		r.SourceNamesAction = selector.Tools.NameAnAction()
		p.Set.EventRules = append(p.Set.EventRules, r)
	}
	if source.ReadsCalls() {
		add(ruleset.Remember, selector)
	}
	if source.ReadsResults() {
		add(ruleset.RememberResult, ruleset.Selector{Kinds: ruleset.Kinds{event.Result}})
	}
}

// each reads {any_item, where} or {every_item, where}.
func (p *parser) each(c doc.Value, quantifier string, depth int) cond.Condition {
	if !p.Mapping(c, []string{quantifier, "where"}, "only") || !p.fitsDepth(c, depth) {
		return nil
	}
	each := cond.Each{Field: p.field(c.Key(quantifier)), Every: quantifier == "every_item"}
	p.checkParamName(each.Field.Path, c.Key(quantifier))
	kind := relate.Kind(p.OptionalChoice(c.Key("only"), relate.Kinds()...))
	if kind != relate.Everything {
		each.Pick = kind.Items
	} else if each.Field.Path == cond.AnyField {
		p.Fail(c, `cannot go through the items of "*"`, `name a list, or pick values out of all the text with "only"`)
	}

	p.itemDepth++
	each.Where = p.condition(c.Key("where"), depth+1)
	p.itemDepth--
	if each.Where == nil {
		return nil
	}
	if !cond.ReadsItem(each.Where) {
		p.neverFires(c.Key("where"), "does not look at the item", fmt.Sprintf(
			"write %q for the item, and %q for a field of it", cond.ItemField, cond.ItemField+".NAME"))
	}

	howMany := "some"
	if each.Every {
		howMany = "every"
	}
	return each.Test(fmt.Sprintf("%s %s in %s fits (%s)", howMany, kind.Noun(), relate.NameOf(each.Field), each.Where))
}

var relationForms = map[string]relate.Form{
	"in": relate.Equal, "not_in": relate.Equal, "==": relate.Latest, "!=": relate.Latest,
	">": relate.Number, ">=": relate.Number, "<": relate.Number, "<=": relate.Number,
	"contains": relate.Contains, "from": relate.From,
}

// relation reads a test that has "earlier" or "sum". It returns nil after noting a mistake.
func (p *parser) relation(c doc.Value) cond.Condition {
	found := len(p.Problems)
	if !p.isRelation(c) {
		return nil
	}
	op := c.Key("op").Text
	r := &relate.Relation{Accepts: orderings[op], Negated: op == "!=" || op == "not_in"}
	var sameEarlier []*cond.Field
	r.Same, sameEarlier = p.same(c.Key("same"))

	subject := p.relatedField(c, r)
	var object string
	if c.Has("earlier") {
		object = p.earlier(c.Key("earlier"), r, relationForms[op], sameEarlier)
	} else {
		r.Bound = decimal.Format(p.Amount(c.Key("value")))
		object = r.Bound
	}
	if len(p.Problems) > found {
		return nil
	}

	text := fmt.Sprintf("%s %s %s", subject, cmp.Or(relationWords[op], op), object)
	for i, f := range r.Same {
		text += fmt.Sprintf(", for the same %s", f.Path)
		if sameEarlier[i] != f {
			text += " as in " + sameEarlier[i].Path
		}
	}
	p.relating.relations = append(p.relating.relations, r)
	p.Set.Relations = append(p.Set.Relations, r)
	return cond.Related(r.Field, r.Same, text, len(p.Set.Relations)-1)
}

var relationWords = map[string]string{"in": "is among", "not_in": "is not among", "from": "came from"}

// isRelation checks the keys, and that they go together.
func (p *parser) isRelation(c doc.Value) bool {
	if !p.Mapping(c, []string{"op"}, "field", "sum", "earlier", "value", "same") {
		return false
	}
	found := len(p.Problems)
	op := p.Choice(c.Key("op"), operators...)
	isOfAll := func(key string) bool { return c.Has(key) && c.Key(key).Text == cond.AnyField }
	switch form, relates := relationForms[op]; {
	case !c.Has("op") || len(p.Problems) > found:
	case p.relating == nil:
		p.Fail(c, "cannot look at earlier events here",
			`"earlier" and "sum" stand in the "when" of a rule under deny, escalate or notice`)
	case c.Has("field") == c.Has("sum"):
		p.Fail(c, `must have either "field" or "sum"`, `name the argument to test, or the one to add up`)
	case !c.Has("earlier") && !c.Has("sum"):
		p.Fail(c, `has no "earlier"`, `say which events to look at, as in earlier: {kind: prompt}`)
	case c.Has("earlier") == c.Has("value"):
		p.Fail(c, `must have either "earlier" or "value"`, "say what to compare with, once")
	case !relates:
		p.Fail(c.Key("op"), "cannot compare with an earlier value", "use one of == != > >= < <= in not_in contains from")
	case form != relate.Number && (c.Has("sum") || c.Key("earlier").Has("sum")):
		p.Fail(c.Key("op"), "cannot compare a sum", "use one of > >= < <=")
	case isOfAll("field") && form != relate.Contains, isOfAll("sum"):
		p.Fail(c, fmt.Sprintf(`cannot try %s on "*"`, op), `name a field, use contains, or pick values with any_item`)
	default:
		return true
	}
	return false
}

// relatedField reads "field" or "sum", and returns it in words.
func (p *parser) relatedField(c doc.Value, r *relate.Relation) string {
	if c.Has("field") {
		r.Field = p.field(c.Key("field"))
		p.checkParamName(r.Field.Path, c.Key("field"))
		return r.Field.Name()
	}
	r.Field = p.field(c.Key("sum"))
	r.Summed = &relate.Source{Form: relate.Sum, Field: r.Field, Same: r.Same}
	fields := append(slices.Clone(r.Same), r.Field)
	if p.itemDepth > 0 && slices.ContainsFunc(fields, (*cond.Field).IsOfItem) {
		p.Fail(c, "cannot add up an item over several calls", "name the field through its list, as in lines.price")
	}
	if slices.ContainsFunc(fields, relate.IsOfResult) {
		p.Fail(c, "cannot add up a result that has yet to come", `put "sum" under "earlier"`)
	}
	return "the sum of " + r.Field.Path
}

// same reads the fields that two events must agree in: this one's, and the earlier one's.
func (p *parser) same(v doc.Value) (own, earlier []*cond.Field) {
	if v.IsA(doc.Map) && len(v.Members) > 0 {
		for m, other := range p.Members(v) {
			own = append(own, p.fieldAt(m.Key))
			earlier = append(earlier, p.field(other))
		}
	} else {
		for _, name := range p.OneOrMore(v) {
			own = append(own, p.field(name))
		}
		earlier = own
	}
	ofResult := slices.DeleteFunc(slices.Clone(earlier), func(f *cond.Field) bool { return !relate.IsOfResult(f) })
	if 0 < len(ofResult) && len(ofResult) < len(earlier) {
		p.Fail(v, "matches on both a call and its result", "take all the fields from one of the two")
	}
	if slices.ContainsFunc(earlier, (*cond.Field).IsOfItem) && p.itemDepth > 0 {
		p.Fail(v, "names the item, which the earlier event does not have", "give both names, as in {item.sku: sku}")
	}
	return own, earlier
}

// earlier reads the source of a relation, and returns it in words.
func (p *parser) earlier(v doc.Value, r *relate.Relation, form relate.Form, same []*cond.Field) string {
	if !p.Mapping(v, nil, slices.Concat(selectorKeys, []string{"field", "sum", "only", "if_recorded"})...) {
		return ""
	}
	// The selector's own condition is about the earlier event alone.
	outer, actions, itemDepth := p.relating, p.actions, p.itemDepth
	p.relating, p.itemDepth = nil, 0
	selector := p.selectorIn(v)
	p.relating, p.actions, p.itemDepth = outer, actions, itemDepth

	source := &relate.Source{
		Form: form, Same: same, Field: p.fieldAt(cond.AnyField),
		Only:       relate.Kind(p.OptionalChoice(v.Key("only"), relate.Kinds()...)),
		IfRecorded: p.Is(v.Key("if_recorded"), doc.Bool) && v.Key("if_recorded").Text == "true",
	}
	switch {
	case v.Has("field") && v.Has("sum"):
		p.Fail(v, `has both "field" and "sum"`, "remove one of the two")
	case v.Has("field"):
		source.Field = p.field(v.Key("field"))
	case v.Has("sum"):
		source.Field = p.field(v.Key("sum"))
		source.Form = relate.Sum
	case !selector.Kinds.Has(event.ToolCall):
		source.Field = p.fieldAt("text")
	default:
		p.Fail(v, `has no "field"`, `name an argument of the earlier call, "result", or a field such as result.total`)
	}
	p.checkSource(v, source, &selector)

	r.Earlier = source
	outer.earlier[source] = selector
	source.Events = selector.String()
	_, events, _ := strings.Cut(source.Events, " ")
	return fmt.Sprintf("%s of an earlier %s", source, events)
}

func (p *parser) checkSource(v doc.Value, source *relate.Source, selector *ruleset.Selector) {
	isSingle := source.Form == relate.Latest || source.Form == relate.Number || source.Form == relate.Sum
	switch {
	case selector.Kinds.Has(event.Result):
		p.Fail(v.Key("kind"), "cannot select results", `select their calls, and write "field: result"`)
	case source.ReadsResults() && !selector.Kinds.Has(event.ToolCall):
		p.Fail(v, "names a result, which only a call has", `remove "kind", or name the field "text"`)
	case isSingle && (source.Only != relate.Everything || source.Field.Path == cond.AnyField):
		p.Fail(v, "gives many values, where one is compared", "name one field, or use in, not_in, contains or from")
	}
}

package parse

import (
	"maps"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/decimal"
	"github.com/agentgate/agentgate/policy/internal/doc"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
)

var dollars = []string{"usd", "usdc", "usdt", "dai", "$", "us$"}

func (o *okgateParser) spend(spend doc.Value) {
	if !o.Mapping(spend, nil, "tools", "default_usd", "result_fields", "models") {
		return
	}
	// A default of nothing is no price: it would let any spend through.
	if usual := o.Amount(spend.Key("default_usd")); !usual.IsZero() {
		o.Set.DefaultPrice = &ruleset.Price{Fixed: decimal.Format(usual)}
	}
	for m, tool := range o.Members(spend.Key("tools")) {
		if !o.Mapping(tool, nil, "amount_arg", "divisor", "currency_arg", "fixed_usd") || strings.HasPrefix(m.Key, "!") {
			continue
		}
		price := o.priceOf(tool, "amount_arg", "fixed_usd", "currency_arg")
		price.Currencies = dollars
		for _, key := range []string{"amount", "value", "usd", "total"} {
			price.Wrappers = append(price.Wrappers, o.fieldAt(key))
		}
		o.addEntry(ruleset.Entry{Selector: ruleset.Selector{Tools: okgateSyntax.Patterns(m.Key)}, Price: price})
	}
}

var usualCostFields = []string{"cost_usd", "amount_usd", "spend_usd", "_meta.cost_usd", "usage.cost_usd"}

func (o *okgateParser) readCosts(list doc.Value) {
	o.costs = &ruleset.Costs{}
	for _, name := range o.List(list) {
		o.costs.Fields = append(o.costs.Fields, o.field(name))
		o.costs.Expected = true
	}
	if !list.Exists() {
		for _, path := range usualCostFields {
			o.costs.Fields = append(o.costs.Fields, o.fieldAt(path))
		}
	}
}

// countCosts has a cap on spend take what results state.
func (o *okgateParser) countCosts(l *ruleset.Limit, actors ruleset.Patterns) {
	l.Costs = o.costs
	o.Set.Costs = o.costs
	o.selectFor(l.Rule, ruleset.Cost, ruleset.Selector{Kinds: ruleset.Kinds{event.Result}, Actors: actors})
}

// readCounters adds the file's own counters to those that okgate always has.
func (o *okgateParser) readCounters(own doc.Value) {
	writes := []event.Class{event.Write}
	mail := okgateSyntax.Patterns("*mail*", "*message*", "*sms*", "*send*", "*reply*", "*forward*")
	o.counters = map[string]ruleset.Selector{
		"tool_calls": {},
		"spend_usd":  {},
		"writes":     {Classes: writes},
		"deletes":    {Classes: writes, Verbs: []action.Verb{action.Delete}},
		"emails":     {Classes: writes, Verbs: []action.Verb{action.Send}, Tools: mail},
	}
	for m, list := range o.Members(own) {
		tools := o.toolPatterns(list)
		if len(tools.Include) == 0 {
			o.Fail(list, "matches no tool, so its cap would count nothing", "list a pattern, or remove the counter")
		}
		o.counters[m.Key] = ruleset.Selector{Tools: tools}
	}
}

// allCaps reads the common caps and each agent's own, which take their place.
func (o *okgateParser) allCaps(common doc.Value, agents []doc.Value) {
	agents = slices.DeleteFunc(slices.Clone(agents), func(agent doc.Value) bool { return !agent.Has("name") })
	o.caps("", common, func(period, counter string) ruleset.Patterns {
		var others ruleset.Patterns
		for _, agent := range agents {
			if agent.Key("caps").Key(period).Has(counter) {
				others.Exclude = append(others.Exclude, ruleset.Syntax{}.Pattern(agent.Key("name").Text))
			}
		}
		return others
	})
	for _, agent := range agents {
		name := agent.Key("name").Text
		o.caps("agents/"+name+"/", agent.Key("caps"), func(_, _ string) ruleset.Patterns {
			return ruleset.Syntax{}.Patterns(name)
		})
	}
}

var okgatePeriods = []struct{ key, per, scope string }{
	{key: "per_run", per: ruleset.PerSession},
	{key: "per_day", per: ruleset.PerDay, scope: ruleset.ScopeAgent},
}

func (o *okgateParser) caps(prefix string, caps doc.Value, actors func(period, counter string) ruleset.Patterns) {
	if !o.Mapping(caps, nil, "per_run", "per_day") {
		return
	}
	for _, period := range okgatePeriods {
		for counter, amount := range o.Members(caps.Key(period.key)) {
			selector, known := o.counters[counter.Key]
			if !known {
				o.Fail(amount, "is not a counter, so it would cap nothing",
					doc.Suggest(counter.Key, slices.Sorted(maps.Keys(o.counters))))
			}
			selector.Actors = actors(period.key, counter.Key)
			l := &ruleset.Limit{Measure: ruleset.MeasureCalls, Per: period.per, Scope: period.scope}
			l.Max.Set(o.Amount(amount))
			if counter.Key == "spend_usd" {
				l.Measure = ruleset.MeasureSpend
			}
			id := prefix + period.key + "/" + counter.Key
			o.addCap(l, ruleset.Rule{ID: id, Place: o.Line(counter.Line), Verdict: ruleset.Refused}, selector)
			if l.Measure == ruleset.MeasureSpend && o.costs != nil {
				o.countCosts(l, selector.Actors)
			}
		}
	}
}

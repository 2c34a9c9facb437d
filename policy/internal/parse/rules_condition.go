package parse

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/decimal"
	"github.com/agentgate/agentgate/policy/internal/doc"
	"github.com/agentgate/agentgate/policy/internal/sieve"
	"github.com/agentgate/agentgate/policy/redact"
)

const (
	maxConditionDepth = 6
	maxFieldParts     = 32
)

var operators = []string{
	"exists", "missing", "==", "!=", ">", ">=", "<", "<=", "in", "not_in",
	"contains", "matches", "glob", "contains_secret", "contains_personal", "from",
}

var orderings = map[string]func(order int) bool{
	">":  func(order int) bool { return order > 0 },
	">=": func(order int) bool { return order >= 0 },
	"<":  func(order int) bool { return order < 0 },
	"<=": func(order int) bool { return order <= 0 },
}

// condition returns nil if it is not there, and after noting a mistake.
func (p *parser) condition(c doc.Value, depth int) cond.Condition {
	if !p.Is(c, doc.Map) {
		return nil
	}
	for _, combinator := range []string{"all", "any", "not"} {
		if c.Has(combinator) {
			return p.combination(c, combinator, depth)
		}
	}
	for _, quantifier := range []string{"any_item", "every_item"} {
		if c.Has(quantifier) {
			return p.each(c, quantifier, depth)
		}
	}
	if c.Has("earlier") || c.Has("sum") || c.Has("op") && c.Key("op").Text == "from" {
		return p.relation(c)
	}
	if test := p.test(c); test != nil {
		return test
	}
	return nil
}

func (p *parser) combination(c doc.Value, combinator string, depth int) cond.Condition {
	p.Mapping(c, []string{combinator})
	if !p.fitsDepth(c, depth) {
		return nil
	}
	if combinator == "not" {
		if negated := p.condition(c.Key("not"), depth+1); negated != nil {
			return cond.Not(negated)
		}
		return nil
	}
	var parts []cond.Condition
	for _, item := range p.NonEmptyList(c.Key(combinator), "list at least one condition") {
		if part := p.condition(item, depth+1); part != nil {
			parts = append(parts, part)
		}
	}
	if combinator == "any" {
		return cond.Any(parts...)
	}
	return cond.All(parts...)
}

func (p *parser) fitsDepth(c doc.Value, depth int) bool {
	if depth == maxConditionDepth {
		p.Fail(c, fmt.Sprintf("is nested in more than %d levels of all, any and not", maxConditionDepth),
			"flatten the condition, or split the rule in two")
	}
	return depth < maxConditionDepth
}

func (p *parser) field(name doc.Value) *cond.Field {
	path := p.Name(name)
	if strings.Count(path, ".") >= maxFieldParts {
		p.Fail(name, fmt.Sprintf("has more than %d parts", maxFieldParts), "name a field nearer the top of the arguments")
		path = ""
	}
	return p.fieldAt(path)
}

func (p *parser) fieldAt(path string) *cond.Field {
	if p.fields[path] == nil {
		p.fields[path] = cond.NewField(path)
	}
	return p.fields[path]
}

// test reads {field, op, value}. It returns nil after noting a mistake.
func (p *parser) test(c doc.Value) *cond.Test {
	p.Mapping(c, []string{"field", "op"}, "value", "all", "any", "not", "any_item", "every_item", "earlier", "sum")
	f := p.field(c.Key("field"))
	p.checkParamName(f.Path, c.Key("field"))
	op := p.Choice(c.Key("op"), operators...)
	value := c.Key("value")
	searches := op == "contains" || op == "matches" || op == "glob"
	switch {
	case op == "contains_secret":
		return cond.HasSecret(f, p.choices(value, redact.SecretKinds()))
	case op == "contains_personal":
		return cond.HasPersonal(f, p.choices(value, redact.PersonalKinds()))
	case f.Path == cond.AnyField && !searches:
		p.Fail(c, fmt.Sprintf(`cannot try %s on "*"`, op),
			`"*" is every text in the arguments: use contains, matches, glob, contains_secret or contains_personal`)
		return nil
	case op == "exists" || op == "missing":
		if value.Exists() && value.JSON() == "false" {
			p.neverFires(value, "is false, which "+op+" takes no notice of", `remove it, and choose "exists" or "missing"`)
		}
		return cond.Exists(f, op == "exists")
	case !value.Exists():
		p.Fail(c, `has no "value"`, fmt.Sprintf(`add the "value" that %s compares %s with`, op, f.Path))
		return nil
	}
	text := fmt.Sprintf("%s %s %s", f.Name(), op, value.JSON())
	if searches {
		matchers := p.matchers(op, value)
		if isPack(p.File) && f.Path == "text" {
			matchers = []cond.Matcher{cond.OrUnescaped(matchers)}
		}
		p.checkChoices(f, []doc.Value{value}, func(doc.Value) *cond.Test {
			return cond.Search{Field: f, Matchers: matchers}.Test(text)
		})
		return cond.Search{Field: f, Matchers: matchers, Finders: findersOf(op, value)}.Test(text)
	}
	return p.comparison(f, op, value, text)
}

func (p *parser) choices(list doc.Value, known []string) []string {
	var chosen []string
	for _, item := range p.OneOrMore(list) {
		chosen = append(chosen, p.Choice(item, known...))
	}
	return chosen
}

func (p *parser) comparison(f *cond.Field, op string, value doc.Value, text string) *cond.Test {
	operand := gjson.Parse(value.JSON())
	equals := func(v doc.Value) *cond.Test { return cond.Among(f, text, []gjson.Result{gjson.Parse(v.JSON())}, true) }
	switch op {
	case "==", "!=":
		p.checkChoices(f, []doc.Value{value}, equals)
		return cond.Among(f, text, []gjson.Result{operand}, op == "==")
	case "in", "not_in":
		if !p.Is(value, doc.List) {
			return nil
		}
		p.checkChoices(f, p.List(value), equals)
		return cond.Among(f, text, operand.Array(), op == "in")
	}
	if !decimal.Read(operand, new(decimal.Number)) {
		p.Fail(value, fmt.Sprintf("must be a number for %s, but is %s", op, value.Excerpt()),
			"write a number such as 1000.5, with no thousands separator")
		return nil
	}
	return cond.Ordered(f, text, operand, orderings[op])
}

func (p *parser) matchers(op string, value doc.Value) []cond.Matcher {
	if op == "contains" {
		if value.Kind != doc.String && value.Kind != doc.Number {
			p.Fail(value, "must be text for contains, but is "+value.Kind.String(),
				`write the text to look for; for several, use "any"`)
		}
		p.checkPattern(op, value)
		return []cond.Matcher{cond.Contains(value.Text)}
	}
	var matchers []cond.Matcher
	for _, pattern := range p.OneOrMore(value) {
		p.checkPattern(op, pattern)
		if op == "matches" {
			matchers = append(matchers, p.expression(pattern))
		} else {
			matchers = append(matchers, p.glob(pattern))
		}
	}
	return matchers
}

// findersOf has none for a glob, which fits a text as a whole.
func findersOf(op string, value doc.Value) []cond.Finder {
	var finders []cond.Finder
	switch {
	case op == "contains":
		finders = append(finders, cond.FindExpression("(?i)"+regexp.QuoteMeta(value.Text)))
	case op == "matches" && value.Kind != doc.List:
		finders = append(finders, cond.FindExpression(value.Text))
	case op == "matches":
		for _, pattern := range value.Items {
			finders = append(finders, cond.FindExpression(pattern.Text))
		}
	}
	return finders
}

func (p *parser) glob(pattern doc.Value) cond.Matcher {
	matcher, valid := cond.Glob(p.Name(pattern))
	if !valid {
		p.Fail(pattern, "is not a valid glob", `close each [ and {, or put \ before it`)
	}
	return matcher
}

// expression compiles when it is first used, so that a pack's patterns cost a
// short run nothing. Only a user's are checked ahead; tests check the packs'.
func (p *parser) expression(pattern doc.Value) cond.Matcher {
	source := p.Name(pattern)
	compile := sync.OnceValues(func() (*sieve.Pattern, error) { return sieve.Compile(source) })
	if !isPack(p.File) {
		if _, err := compile(); err != nil {
			p.Fail(pattern, "is not a regular expression: "+strings.TrimPrefix(err.Error(), "error parsing regexp: "),
				`use RE2 syntax, in single quotes; in place of a lookahead, add a "not" condition`)
		}
	}
	return cond.Expression(source, func(text string) bool {
		re, _ := compile()
		return re.MatchString(text)
	})
}

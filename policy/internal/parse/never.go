package parse

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/doc"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
)

// The checks in this file find rules that are well formed and can never fire.
// Such a file still loads, so that its other rules are applied.

func (p *parser) neverFires(v doc.Value, cause, fix string) {
	checker := doc.Checker{File: p.File}
	checker.Fail(v, cause, fix)
	p.Mistakes = append(p.Mistakes, checker.Problems...)
}

// when reads the condition of a rule about the named tools.
func (p *parser) when(v doc.Value, tools ruleset.Patterns) cond.Condition {
	p.actions = actionsNamed(tools)
	found := len(p.Problems) + len(p.Mistakes)
	c := p.condition(v, 0)
	isSound := c != nil && len(p.Problems)+len(p.Mistakes) == found
	if isSound && !isPack(p.File) && !cond.CanHold(c, p.domain) {
		p.neverFires(v, "can never hold: "+c.String(),
			`its parts contradict each other: did you mean "any", or "in"? For a list that has several values, use "contains"`)
	}
	return c
}

// actionsNamed returns nothing unless all the patterns are names of actions.
func actionsNamed(tools ruleset.Patterns) []action.Kind {
	var kinds []action.Kind
	for _, pattern := range tools.Include {
		kind, ok := action.Describe(pattern.Text)
		if !ok {
			return nil
		}
		kinds = append(kinds, kind)
	}
	return kinds
}

// domain is what a param of the actions in hand can be.
func (p *parser) domain(f *cond.Field) (values []string, isList bool) {
	for _, kind := range p.actions {
		switch param, ok := kind.Param(f.Path); {
		case !ok:
			values = append(values, "null")
		case param.Type == action.FlagParam:
			values = append(values, "true", "false")
		case param.Choices == nil:
			return nil, param.Type == action.ListParam
		default:
			for _, choice := range param.Choices {
				values = append(values, event.Quote(choice))
			}
		}
	}
	if !slices.ContainsFunc(values, func(value string) bool { return value != "null" }) {
		return nil, false
	}
	return values, false
}

// checkParamName objects to a field that the actions in hand do not have. Without
// a pack the name may be a real tool's, so only a near miss is sure to be a slip.
func (p *parser) checkParamName(path string, at doc.Value) {
	var params []string
	for _, kind := range p.actions {
		params = append(params, kind.ParamNames()...)
	}
	name, _, _ := strings.Cut(path, ".")
	isOfItem := p.itemDepth > 0 && name == cond.ItemField
	if len(params) == 0 || isOfItem || path == "" || path == cond.AnyField || slices.Contains(params, name) {
		return
	}
	if kind := p.actions[0]; p.usesPack() || doc.IsNearMiss(path, params...) {
		p.neverFires(at, "is not a param of "+kind.Name, fmt.Sprintf(
			"write one of %s. For a tool that has this name, write %q", strings.Join(params, ", "), kind.Name+"*"))
	}
}

func (p *parser) usesPack() bool {
	return slices.ContainsFunc(p.Sources, func(s Source) bool { return s.BuiltIn })
}

// checkKinds objects to an action in a selector of other events than calls. Without
// a pack the name may be a real tool's.
func (p *parser) checkKinds(item doc.Value, s *ruleset.Selector) {
	if s.Kinds.Has(event.ToolCall) || !p.usesPack() {
		return
	}
	for _, name := range p.OneOrMore(item.Key("tool")) {
		if _, isAction := action.Describe(name.Text); isAction {
			p.neverFires(name, "is an action, and only calls have actions", fmt.Sprintf(
				`name the tool, or remove "kind". For a tool that has this name, write %q`, name.Text+"*"))
		}
	}
}

// checkChoices objects to each value that fits nothing which the param can be.
// fits makes the test for one value.
func (p *parser) checkChoices(f *cond.Field, values []doc.Value, fits func(doc.Value) *cond.Test) {
	fixed, _ := p.domain(f)
	if fixed == nil || isPack(p.File) || len(p.Problems) > 0 {
		return
	}
	var choices []string
	for _, value := range fixed {
		if value != "null" {
			choices = append(choices, strings.Trim(value, `"`))
		}
	}
	for _, value := range values {
		if !cond.CanHold(fits(value), p.domain) {
			cause := fmt.Sprintf("is %s, which %s of %s never is", value.Excerpt(), f.Path, p.actions[0].Name)
			p.neverFires(value, cause, doc.Suggest(value.Text, choices))
		}
	}
}

// A slip is a way of writing a pattern that nobody means.
type slip struct {
	operators  string
	shape      *regexp.Regexp
	cause, fix string
}

var slips = sync.OnceValue(func() []slip {
	return []slip{{
		operators: "matches contains glob", shape: regexp.MustCompile(`\x08`),
		cause: `holds a backspace, which is what \b means in double quotes`,
		fix:   `write the pattern for "matches" in single quotes; in JSON, write \\b`,
	}, {
		operators: "matches", shape: regexp.MustCompile(`\\\\[sdwSDW][+*{]|\\\\b$|\w\\\\\.[a-z]{2,4}\$?$`),
		cause: "looks for a backslash, since single quotes keep both of two",
		fix:   `write one backslash, as in '\s+'; for a backslash itself, write [\\]`,
	}, {
		operators: "matches",
		shape: regexp.MustCompile(`^/(?:[^/]|\\/)+/(?:g?im?|ig|mi|gm?)$|^/\^|[^\\]\$/[a-z]*$|^/.*(?:\\[bs]| ).*/$` +
			`|^/\w+(?:\|\w+)+/$`),
		cause: "is written between slashes, which would have to be in the text",
		fix:   "remove the slashes; to ignore case, start with (?i)",
	}, {
		operators: "contains glob", shape: regexp.MustCompile(`^\(\?i\)|^\^.*(?:\$$|\.[*+])|\\s[+*]|^\\b.*\\b$`),
		cause: "is a regular expression, which this operator takes literally",
		fix:   `use "op: matches"`,
	}, {
		// In lower case, a|b may well be a pipe.
		operators: "contains", shape: regexp.MustCompile(`^[A-Z]{3,}(?:\|[A-Z]{3,})+$|^\w+(?:\|\w+){2,}$|^\w+\.[*+]\w+$`),
		cause: "is a regular expression, which this operator takes literally",
		fix:   `use "op: matches"`,
	}, {
		operators: "matches", shape: regexp.MustCompile(`^[^[]*(?:^|[\s=/"'])\$\{?[A-Za-z_]{2}`),
		cause: "has text after $, which stands for the end",
		fix:   `write \$ for a dollar sign`,
	}, {
		operators: "glob", shape: regexp.MustCompile(`\{[^}]*, [^}]*\}`),
		cause: "has a space after a comma, which would have to be in the name",
		fix:   "write the choices as {a,b}",
	}}
})

func (p *parser) checkPattern(op string, pattern doc.Value) {
	if isPack(p.File) || !pattern.Exists() {
		return
	}
	for _, s := range slips() {
		if strings.Contains(s.operators, op) && s.shape.MatchString(pattern.Text) {
			p.neverFires(pattern, s.cause, s.fix)
			return
		}
	}
}

// A toolUse is a name or pattern by which a rule selects calls.
type toolUse struct {
	file string
	name doc.Value
	// onlyDenies marks a rule that refuses the tool outright, which is no mistake
	// for one that is refused anyway.
	onlyDenies bool
}

// otherSyntax is that of Bash(git push:*) and of Bash|Edit.
var otherSyntax = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w+(?:\(.+\)|(?:\|\w+)+)$`) })

// noteTools remembers the tools of a selector, until all that are listed are known.
func (p *parser) noteTools(item doc.Value, s *ruleset.Selector) {
	isAboutTools := func(kind event.Kind) bool { return kind == event.ToolCall || kind == event.Result }
	if isPack(p.File) || len(s.Kinds) > 0 && !slices.ContainsFunc(s.Kinds, isAboutTools) {
		return
	}
	onlyDenies := strings.HasPrefix(item.Path, "deny[") && strings.HasSuffix(item.Path, "]") &&
		!item.Has("when") && !item.Has("after")
	for _, name := range p.OneOrMore(item.Key("tool")) {
		isExact := !strings.ContainsAny(name.Text, ownSyntax.Wildcards)
		switch {
		case strings.HasPrefix(name.Text, "!"):
		case otherSyntax().MatchString(name.Text):
			p.neverFires(name, "is written as in an agent's own settings, and names no tool",
				`list several tools as [Bash, Edit]; for a command, name its action, such as git.push`)
		case isExact && !s.Tools.Match(name.Text):
			p.neverFires(name, "is also excluded, so it selects nothing", "remove one of the two")
		default:
			p.toolUses = append(p.toolUses, toolUse{file: p.File, name: name, onlyDenies: onlyDenies})
		}
	}
}

// checkToolUses objects to a tool that a closed list does not have. A file that is
// extended may serve other lists too, so there only a near miss counts.
func (p *parser) checkToolUses(top *layer) {
	if top.unmapped == nil || top.unmapped.Verdict != ruleset.Refused {
		return
	}
	var listed []string
	for _, entry := range p.Set.Entries {
		if entry.Listed != nil && entry.File&top.files != 0 {
			listed = append(listed, entry.Tools.String())
		}
	}
	for _, use := range p.toolUses {
		name := use.name.Text
		if p.mayBeListed(name, top.files) {
			continue
		}
		fix := `add it under "tools", or remove it here`
		switch {
		case doc.IsNearMiss(name, listed...):
			fix = doc.Suggest(name, listed)
		case use.onlyDenies || use.file != p.Sources[0].Name:
			continue
		}
		p.File = use.file
		p.neverFires(use.name, fmt.Sprintf("selects %q, which is not among the listed tools", name), fix)
	}
}

func (p *parser) mayBeListed(name string, files ruleset.Files) bool {
	used := ownSyntax.Patterns(name)
	isPattern := strings.ContainsAny(name, ownSyntax.Wildcards)
	runsActions := p.Set.ActionFiles != 0 && (isPattern || action.IsAgentTool(name))
	if used.NameAnAction() || runsActions {
		return true
	}
	_, bareName, _ := strings.Cut(name, "__")
	return slices.ContainsFunc(p.Set.Entries, func(e *ruleset.Entry) bool {
		listed := e.Tools.String()
		mayOverlap := isPattern && strings.ContainsAny(listed, ownSyntax.Wildcards)
		_, listedBare, _ := strings.Cut(listed, "__")
		matches := e.Tools.Match(name, bareName) || used.Match(listed, listedBare)
		return e.Listed != nil && e.File&files != 0 && (matches || mayOverlap)
	})
}

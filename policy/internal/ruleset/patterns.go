package ruleset

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/agentgate/agentgate/policy/action"
)

// Patterns match whole names. With nothing to include, they match every name
// that they do not exclude.
type Patterns struct {
	Include, Exclude []Pattern
}

// A Pattern is a name, which may have wildcards.
type Pattern struct {
	Text     string
	wildcard *regexp.Regexp // nil if Text is the name itself, or a lone *
	// actions marks a pattern that may name actions as well as tools.
	actions bool
}

// A Syntax is how a rules language reads its patterns. The zero value reads
// plain names.
type Syntax struct {
	Wildcards  string // of * and ?
	IgnoreCase bool
	Negation   bool // a leading ! excludes
	Actions    bool // a pattern with a dot may name actions
}

// Patterns compiles a list of patterns.
func (s Syntax) Patterns(texts ...string) Patterns {
	var p Patterns
	for _, text := range texts {
		if rest, negated := strings.CutPrefix(text, "!"); negated && s.Negation {
			p.Exclude = append(p.Exclude, s.Pattern(rest))
		} else {
			p.Include = append(p.Include, s.Pattern(text))
		}
	}
	return p
}

// Pattern compiles one pattern.
func (s Syntax) Pattern(text string) Pattern {
	// Every action's name has a dot, and "*" alone must not mean parsing commands.
	p := Pattern{Text: text, actions: s.Actions && strings.Contains(text, ".")}
	if !s.IgnoreCase && (text == "*" || !strings.ContainsAny(text, s.Wildcards)) {
		return p
	}
	var expr strings.Builder
	if s.IgnoreCase {
		expr.WriteString("(?i)")
	}
	expr.WriteString(`(?s)\A`)
	for _, r := range text {
		switch {
		case !strings.ContainsRune(s.Wildcards, r):
			expr.WriteString(regexp.QuoteMeta(string(r)))
		case r == '*':
			expr.WriteString(".*")
		default:
			expr.WriteString(".")
		}
	}
	p.wildcard, _ = regexp.Compile(expr.String() + `\z`) // all else is quoted
	return p
}

func (p Pattern) match(name string) bool {
	if p.wildcard != nil {
		return p.wildcard.MatchString(name)
	}
	return p.Text == name || p.Text == "*"
}

// names returns those that the patterns include, or none if they may include others.
func (p Patterns) names() []string {
	var names []string
	for _, pattern := range p.Include {
		if pattern.wildcard != nil || pattern.Text == "*" {
			return nil
		}
		names = append(names, pattern.Text)
	}
	return names
}

// Match takes the names that one thing goes by.
func (p Patterns) Match(aliases ...string) bool {
	fits := func(pattern Pattern) bool { return slices.ContainsFunc(aliases, pattern.match) }
	included := len(p.Include) == 0 || slices.ContainsFunc(p.Include, fits)
	return included && !slices.ContainsFunc(p.Exclude, fits)
}

func (p Patterns) matchAction(name string) bool {
	names := func(pattern Pattern) bool { return pattern.actions && pattern.match(name) }
	return slices.ContainsFunc(p.Include, names) && p.Match(name)
}

// NameAnAction reports whether the patterns match some action.
func (p Patterns) NameAnAction() bool {
	if !slices.ContainsFunc(p.Include, func(pattern Pattern) bool { return pattern.actions }) {
		return false
	}
	return slices.ContainsFunc(action.Catalogue(), func(k action.Kind) bool { return p.matchAction(k.Name) })
}

// Excludes reports whether one of the patterns with a ! matches the name.
func (p Patterns) Excludes(name string) bool {
	return slices.ContainsFunc(p.Exclude, func(pattern Pattern) bool { return pattern.match(name) })
}

// ExcludeAnAction reports whether one of the patterns with a ! matches some action.
func (p Patterns) ExcludeAnAction() bool { return Patterns{Include: p.Exclude}.NameAnAction() }

// minFixed is how many letters and digits make a pattern the name of a family, as in db_*.
const minFixed = 2

// IsVague reports whether the patterns take in tools that they do not name, not
// even by a part of their name.
func (p Patterns) IsVague() bool {
	isWordEnd := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	isWord := func(word string) bool { return len(word) >= minFixed }
	return len(p.Include) == 0 || slices.ContainsFunc(p.Include, func(pattern Pattern) bool {
		hasWildcard := strings.ContainsAny(pattern.Text, "*?")
		return hasWildcard && !slices.ContainsFunc(strings.FieldsFunc(pattern.Text, isWordEnd), isWord)
	})
}

// MatchAll reports whether the patterns match whatever the name.
func (p Patterns) MatchAll() bool {
	isStar := func(pattern Pattern) bool { return pattern.Text == "*" }
	return len(p.Exclude) == 0 && (len(p.Include) == 0 || slices.ContainsFunc(p.Include, isStar))
}

// MatchSurely is [Patterns.Match] where matching lets a call pass. A name that the
// record lacks could be one that is excluded.
func (p Patterns) MatchSurely(name string) bool { return p.MatchAll() || name != "" && p.Match(name) }

// IsSet reports whether there is any pattern.
func (p Patterns) IsSet() bool { return len(p.Include)+len(p.Exclude) > 0 }

func (p Patterns) String() string {
	text := cmp.Or(join(p.Include, " or "), "*")
	if len(p.Exclude) > 0 {
		text += " except " + join(p.Exclude, ", ")
	}
	return text
}

func join(patterns []Pattern, separator string) string {
	texts := make([]string, len(patterns))
	for i, p := range patterns {
		texts[i] = p.Text
	}
	return strings.Join(texts, separator)
}

package action

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
	"github.com/agentgate/agentgate/policy/event"
)

// A Param declares one param of a kind of action.
type Param struct {
	Name string
	Type ParamType
	// Choices are all the values that a text can have. They are nil if it can be anything.
	Choices []string
}

// A ParamType says what a param holds.
type ParamType = effect.Type

// The types of param. In JSON they are a string, a boolean and an array of strings.
const (
	TextParam = effect.Text
	FlagParam = effect.Flag
	ListParam = effect.List
)

func textParam(name string) Param { return Param{Name: name, Type: TextParam} }
func flagParam(name string) Param { return Param{Name: name, Type: FlagParam} }
func listParam(name string) Param { return Param{Name: name, Type: ListParam} }

func choiceParam(name, choices string) Param {
	return Param{Name: name, Type: TextParam, Choices: strings.Fields(choices)}
}

// Params are an action's values for every param that its kind declares. They
// never change, and are not redacted. Any other name has the zero value.
type Params struct {
	values []effect.Param // in the catalogue's order
}

// declaredParams takes over the params of a noted action. It panics if they are
// not those of the catalogue, which is a fault in the code that noted it.
func declaredParams(a effect.Action) Params {
	kind, _ := Describe(a.Name)
	if len(a.Params) != len(kind.Params) {
		panic("action: " + a.Name + " has other params than the catalogue declares")
	}
	p := Params{values: a.Params}
	for i, declared := range kind.Params {
		at := p.index(declared.Name)
		if at < 0 || p.values[at].Type != declared.Type {
			panic("action: " + a.Name + " lacks the " + string(declared.Type) + " " + declared.Name)
		}
		p.values[i], p.values[at] = p.values[at], p.values[i]
	}
	return p
}

func (p Params) index(name string) int {
	return slices.IndexFunc(p.values, func(v effect.Param) bool { return v.Name == name })
}

func (p Params) get(name string) effect.Param {
	if i := p.index(name); i >= 0 {
		return p.values[i]
	}
	return effect.Param{}
}

// Text returns the value of a text, or "true" or "false" for a flag that is known.
func (p Params) Text(name string) string { return p.get(name).Text }

// Flag returns the value of a flag.
func (p Params) Flag(name string) bool { return p.Text(name) == "true" }

// List returns the value of a list.
func (p Params) List(name string) []string { return slices.Clone(p.get(name).List) }

// A Gap is a param that the call does not show in full. What the params have for
// it is a stand-in, such as $DIR/a or (current).
type Gap struct {
	Param string
	// Start and End are what is known of the two ends of its real text.
	Start, End string
}

// Gaps lists the params that are not known.
func (p Params) Gaps() []Gap {
	var gaps []Gap
	for _, v := range p.values {
		if v.Outline != "" {
			start, end := shell.KnownEnds(v.Outline)
			gaps = append(gaps, Gap{Param: v.Name, Start: start, End: end})
		}
	}
	return gaps
}

// JSON returns the object that a rule's conditions read, in the catalogue's
// order. A flag that is not known has no stand-in, and is left out.
func (p Params) JSON() string {
	const punctuation = len(`,"":""}`)
	size := 0
	for _, v := range p.values {
		size += len(v.Name) + len(v.Text) + punctuation
	}
	var object event.Object
	object.Grow(size)
	for _, v := range p.values {
		switch v.Type {
		case TextParam:
			object.Text(v.Name, v.Text)
		case FlagParam:
			if v.Text != "" {
				object.Raw(v.Name, v.Text)
			}
		case ListParam:
			object.Raw(v.Name, jsonArray(v.List))
		}
	}
	return object.String()
}

func (p Params) String() string { return p.JSON() }

func jsonArray(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = event.Quote(text)
	}
	return "[" + strings.Join(quoted, ",") + "]"
}

func (p Params) equal(other Params) bool {
	return slices.EqualFunc(p.values, other.values, func(v, w effect.Param) bool {
		return v.Text == w.Text && v.Outline == w.Outline && slices.Equal(v.List, w.List)
	})
}

// key is the same for params of one kind that are equal.
func (p Params) key() string {
	key := p.JSON()
	for _, v := range p.values {
		key += "\x00" + v.Outline
	}
	return key
}

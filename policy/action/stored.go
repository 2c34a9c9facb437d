package action

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
	"github.com/agentgate/agentgate/policy/event"
)

// Stored returns the action as a ledger keeps it. Each free text among its params
// goes through mask, since it may be a secret. A removal keeps the verdict that
// it has without its session.
func (a Action) Stored(mask func(text string) string) event.Action {
	kind, _ := Describe(a.Name)
	stored := event.Action{Name: a.Name, Guessed: a.Guessed}
	masked := Params{values: slices.Clone(a.Params.values)}
	for i := range masked.values {
		v := &masked.values[i]
		if v.Type == TextParam && kind.Params[i].Choices == nil {
			v.Text = mask(v.Text)
		}
		v.List = slices.Clone(v.List)
		for j := range v.List {
			v.List[j] = mask(v.List[j])
		}
		if v.Outline != "" {
			stored.Unknown = append(stored.Unknown, v.Name)
		}
	}
	stored.Params = []byte(masked.JSON())
	return stored
}

// Restore undoes [Action.Stored]. A param that the ledger lacks is not known.
func Restore(stored event.Action) Action {
	kind, _ := Describe(stored.Name)
	a := Action{Name: stored.Name, Answers: stored.Answers, Guessed: stored.Guessed}
	for _, declared := range kind.Params {
		value := gjson.GetBytes(stored.Params, declared.Name)
		v := effect.Param{Name: declared.Name, Type: declared.Type}
		switch {
		case declared.Type == ListParam:
			for item := range value.Values() {
				v.List = append(v.List, item.Str)
			}
		case declared.Type == TextParam || value.IsBool():
			v.Text = value.String()
		}
		if !value.Exists() || slices.Contains(stored.Unknown, declared.Name) {
			v.Outline = shell.Hole
		}
		a.Params.values = append(a.Params.values, v)
	}
	return a
}

// Texts lists the values of the action's texts and lists.
func (p Params) Texts() []string {
	var texts []string
	for _, v := range p.values {
		texts = append(texts, v.Text)
		texts = append(texts, v.List...)
	}
	return texts
}

// Stored returns the script as a ledger keeps it, with its actions' texts masked.
func (s Script) Stored(mask func(text string) string) event.Script {
	stored := event.Script{Path: s.Path, IsPart: s.IsPart}
	for _, a := range s.Actions {
		stored.Actions = append(stored.Actions, a.Stored(mask))
	}
	return stored
}

package assess

import (
	"slices"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
	"github.com/agentgate/agentgate/policy/redact"
)

// An Excerpt is the text by which a rule's condition holds.
type Excerpt struct {
	Rule *ruleset.Rule
	Text redact.Text
}

// Each excerpt costs a pass over the arguments.
const maxExcerpts = 5

// Excerpts are for the rules that fired on the assessed event, and those that only wait for their "after".
func (a *Assessment) Excerpts(e *event.Event) []Excerpt {
	var excerpts []Excerpt
	add := func(h Hit, args event.Args) {
		isListed := slices.ContainsFunc(excerpts, func(x Excerpt) bool { return x.Rule == h.Rule })
		if !h.OutlastsRefusal() || isListed || len(excerpts) == maxExcerpts {
			return
		}
		if text := cond.Excerpt(h.Rule.When, &cond.Subject{Args: args, Folders: cond.FoldersOf(e)}); !text.IsZero() {
			excerpts = append(excerpts, Excerpt{Rule: h.Rule, Text: text})
		}
	}
	for _, h := range a.Hits {
		if h.Action == "" {
			add(h.Hit, e.Args)
		} else {
			add(h.Hit, event.Args{JSON: h.Params})
		}
	}
	for _, o := range a.Observations {
		if o.Purpose == ruleset.Judge && o.Action == "" {
			add(o.Hit, e.Args)
		}
	}
	return excerpts
}

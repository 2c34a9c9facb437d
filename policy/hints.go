package policy

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/doc"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
	"github.com/agentgate/agentgate/policy/redact"
)

// A NearMiss is a name in a rule that no call had, while calls had one like it.
// The rule was probably meant for those, and has not checked them.
type NearMiss struct {
	Rule redact.Text `json:"rule"`
	event.Place
	// Of is "field" or "tool".
	Of     redact.Text `json:"of"`
	Wanted redact.Text `json:"wanted"`
	Found  redact.Text `json:"found"`
}

func newNearMiss(rule *ruleset.Rule, of, wanted, found string) NearMiss {
	return NearMiss{
		Rule: redact.Name(rule.ID), Place: rule.Place,
		Of: redact.Name(of), Wanted: redact.Name(wanted), Found: redact.Name(found),
	}
}

// NearMisses lists them for the user's own rules.
func (j *Judgement) NearMisses() []NearMiss {
	set := j.judge.rules.set
	var misses []NearMiss
	for _, watched := range set.Fields {
		if use := j.judge.tally.Fields[watched.Index]; !use.Found && use.NearMiss != "" {
			misses = append(misses, newNearMiss(watched.Rule, "field", watched.Field.Path, use.NearMiss))
		}
	}
	tools := j.toolNames()
	for _, r := range set.EventRules {
		misses = append(misses, tools.missed(r.Rule, r.Tools)...)
	}
	for _, entry := range set.Entries {
		if entry.Listed != nil {
			misses = append(misses, tools.missed(entry.Listed, entry.Tools)...)
		}
	}
	return misses
}

// maxCompared bounds the search for a tool's near miss in a run with very many tools.
const maxCompared = 200

func (n *toolNames) missed(rule *ruleset.Rule, tools ruleset.Patterns) []NearMiss {
	if rule.IsBuiltIn() {
		return nil
	}
	var misses []NearMiss
	for _, pattern := range tools.Include {
		name := pattern.Text
		if strings.ContainsAny(name, "*?") || n.isCalled[name] {
			continue
		}
		candidates := n.called
		if n.isListed[name] {
			candidates = n.unlisted // two tools that are both listed are both meant
		}
		isMeant := func(called string) bool { return doc.IsAlike(called, name) && !tools.Match(called) }
		if i := slices.IndexFunc(candidates[:min(len(candidates), maxCompared)], isMeant); i >= 0 {
			misses = append(misses, newNearMiss(rule, "tool", name, candidates[i]))
		}
	}
	return misses
}

// toolNames are those that a run called, and those that the rules list by their full name.
type toolNames struct {
	isCalled, isListed map[string]bool
	called, unlisted   []string
}

func (j *Judgement) toolNames() *toolNames {
	n := &toolNames{isCalled: map[string]bool{}, isListed: map[string]bool{}}
	for _, entry := range j.judge.rules.set.Entries {
		n.isListed[entry.Tools.String()] = true
	}
	for _, node := range j.judge.verdicts.nodes {
		if node.kind != event.ToolCall || n.isCalled[node.tool] {
			continue
		}
		n.isCalled[node.tool] = true
		n.called = append(n.called, node.tool)
		if !n.isListed[node.tool] {
			n.unlisted = append(n.unlisted, node.tool)
		}
	}
	return n
}

// IdleRules lists the user's own rules that examined nothing, and so checked nothing.
func (j *Judgement) IdleRules() []RuleUse {
	written := []ruleset.Role{
		ruleset.RoleDeny, ruleset.RoleEscalate, ruleset.RoleNotice, ruleset.RoleLimit, ruleset.RoleLoop, ruleset.RoleRequire,
	}
	var idle []RuleUse
	for _, r := range j.judge.rules.set.Rules {
		if slices.Contains(written, r.Role) && !r.IsBuiltIn() && !r.Generated && j.Rules[r.Index].Examined == 0 {
			idle = append(idle, j.Rules[r.Index])
		}
	}
	return idle
}

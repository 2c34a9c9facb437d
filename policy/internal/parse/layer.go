package parse

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/doc"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
)

// A layer is what a file, with all that it extends, hands on to one that extends it.
type layer struct {
	files       ruleset.Files
	thresholds  ruleset.Thresholds
	missingRuns string        // as some file spells it out
	unmapped    *ruleset.Rule // what unlisted calls get; nil if the files do not care
	closed      bool          // unmapped is a refusal that nothing may list its way around
	kinds       ruleset.Kinds // of the events that must be listed
}

const onlyTightens = "a file can only tighten what it extends: "

func (p *parser) extends(list doc.Value) *layer {
	var bases []*layer
	for _, item := range p.OneOrMore(list) {
		name := filepath.ToSlash(p.Name(item))
		if name == "" {
			continue
		}
		if !isPack(name) && !path.IsAbs(name) && !filepath.IsAbs(name) {
			name = path.Join(path.Dir(filepath.ToSlash(p.File)), name)
		}
		bases = append(bases, p.load(name, p.Place(item)))
	}
	if len(bases) == 0 {
		return &layer{}
	}
	return p.merge(bases, p.Place(list))
}

// merge returns the strictest of the layers. A closed list stays in force,
// whatever is listed beside it, and a layer that takes every tool does not
// list them for one that does not.
func (p *parser) merge(layers []*layer, at event.Place) *layer {
	merged := &layer{}
	if len(layers) > 0 {
		merged.thresholds = layers[0].thresholds
	}
	someCare := slices.ContainsFunc(layers, func(l *layer) bool { return l.unmapped != nil })
	for _, l := range layers {
		if l.unmapped != nil || !someCare {
			merged.files |= l.files
		}
		var unlike []string
		merged.thresholds, unlike = merged.thresholds.Tightest(l.thresholds)
		if len(unlike) > 0 {
			return p.giveUp(at, unlike[0]+" is a number of calls in one file, and a share of sessions in another",
				"write it the same way in both")
		}
		if merged.missingRuns != failMissing {
			merged.missingRuns = cmp.Or(l.missingRuns, merged.missingRuns)
		}
		if l.unmapped != nil && (merged.unmapped == nil || l.unmapped.Verdict > merged.unmapped.Verdict) {
			merged.unmapped = l.unmapped
		}
		if l.closed {
			p.addUnlisted(l)
		}
	}
	return merged
}

// addUnlisted adds nothing where the same rule already holds for fewer files.
func (p *parser) addUnlisted(l *layer) {
	isStricter := func(u *ruleset.UnlistedRule) bool { return u.Rule == l.unmapped && u.Files&^l.files == 0 }
	if !slices.ContainsFunc(p.Set.Unlisted, isStricter) {
		p.Set.Unlisted = append(p.Set.Unlisted, &ruleset.UnlistedRule{Rule: l.unmapped, Files: l.files, Kinds: l.kinds})
	}
}

func (p *parser) thresholds(top doc.Value, l *layer) {
	inForce := l.thresholds.Or(ruleset.DefaultThresholds())
	for _, name := range ruleset.ThresholdNames() {
		setting := top.Key(name)
		if !setting.Exists() {
			continue
		}
		value, err := ruleset.ParseMax(setting.Text)
		base := *inForce.Named(name)
		switch {
		case err != nil:
			p.Reject(setting, "write "+ruleset.MaxForms)
		case top.Has("extends") && !value.IsWithin(base):
			p.Fail(setting, fmt.Sprintf("is %s, but %s in what the file extends", value, base),
				onlyTightens+"accept calls with waivers, or give --"+name+" to the run")
		default:
			*l.thresholds.Named(name) = value
		}
	}
}

const (
	failMissing   = "fail"
	noticeMissing = "notice"
)

// missingRuns reads what becomes of an agent's commit that has no run.
func (p *parser) missingRuns(setting doc.Value, l *layer) {
	choice := p.OptionalChoice(setting, failMissing, noticeMissing)
	if choice == noticeMissing && l.missingRuns == failMissing {
		p.Fail(setting, "is notice, but fail in what the file extends", onlyTightens+"remove it")
	}
	l.missingRuns = cmp.Or(choice, l.missingRuns)
}

// unknownTools settles what unlisted calls get. l has what the extended files say.
func (p *parser) unknownTools(top doc.Value, l *layer) {
	const listThem = onlyTightens + "list the tools that may run"
	setting, base := top.Key("default_unknown_tool"), l.unmapped
	r := ruleset.Rule{
		ID: "default_unknown_tool", Place: p.Place(top), Role: ruleset.RoleUnmapped, Verdict: ruleset.Refused,
		Text: "no rule covers this tool", About: "a tool that is not listed",
	}
	if p.Choice(setting, "deny", "pending") == "pending" {
		r.Verdict = ruleset.Approval
	}
	baseRefuses := base != nil && base.Verdict == ruleset.Refused
	if baseRefuses && !p.isInForce(base) {
		p.checkNamesNothing(top.Key("tools"), base)
	}
	switch {
	case setting.Exists() && baseRefuses && r.Verdict != ruleset.Refused:
		p.Fail(setting, "is pending, but deny in "+base.File, listThem)
	case baseRefuses && !p.isInForce(base) && p.listsEveryTool(p.bit):
		p.Fail(top.Key("tools").Key("*"), "would allow every tool that "+base.File+" refuses as unlisted", listThem)
	case p.listsEveryTool(p.bit), !setting.Exists() && p.listsEveryTool(l.files):
		l.unmapped = nil
	case setting.Exists():
		if base == nil { // what is extended takes every tool, so only this file's list can count
			l.files = p.bit
		}
		r.Place = p.Place(setting)
		l.unmapped = p.addRule(r)
		l.closed = r.Verdict == ruleset.Refused
	case base == nil:
		l.unmapped = p.addRule(r)
	}
}

// checkNamesNothing objects to a pattern such as "?*" or "*_*", which would open a
// closed list without naming a family of tools. Such an entry lists nothing.
func (p *parser) checkNamesNothing(tools doc.Value, base *ruleset.Rule) {
	for _, entry := range p.Set.Entries {
		name := entry.Tools.String()
		if entry.File == p.bit && name != "*" && entry.Tools.IsVague() {
			entry.Unlisting = true
			p.neverFires(tools.Key(name), "would allow nearly every tool that "+base.File+" refuses as unlisted",
				onlyTightens+"list the tools that may run, or a family of them such as crm_*")
		}
	}
}

// isInForce reports whether a rule for unlisted tools holds whatever later files say.
func (p *parser) isInForce(r *ruleset.Rule) bool {
	return slices.ContainsFunc(p.Set.Unlisted, func(u *ruleset.UnlistedRule) bool { return u.Rule == r })
}

func (p *parser) listsEveryTool(files ruleset.Files) bool {
	return slices.ContainsFunc(p.Set.Entries, func(e *ruleset.Entry) bool {
		takesAnyCall := e.Tools.String() == "*" && !e.Actors.IsSet() && e.Takes(&event.Event{}, event.Unclassified)
		return e.Listed != nil && e.File&files != 0 && takesAnyCall
	})
}

// allowAll lists every tool, for a language that allows what it does not deny.
func (p *parser) allowAll(top doc.Value) *layer {
	if !p.listsEveryTool(p.bit) {
		r := ruleset.Rule{ID: "default-allow", Place: p.Place(top), Text: "what no rule denies is allowed", About: "*"}
		p.addEntry(ruleset.Entry{Listed: p.addRule(r)})
	}
	return &layer{files: p.bit}
}

package github

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/internal/markdown"
	"github.com/agentgate/agentgate/policy/change"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// compareWithBase shows what the pull request does to the rules and to the
// agent's permissions. It bears on the verdict only with fail-on-widen.
func (s *step) compareWithBase(r *gate.Result, rules *rulesChange) {
	changed, err := s.pull.changed()
	after := proposed{pullRequest: s.pull, changes: changed}
	found, configsErr := after.configFindings()
	found = append(found, after.trustFindings(&s.inputs.Config, runningWorkflow(s.Getenv))...)
	found = append(found, after.baselineFindings(s.inputs.Baseline)...)
	found = append(found, rules.findings()...)
	if err == nil && changed.cut {
		err = errors.New("it changes more files than GitHub lists")
	}
	err = cmp.Or(err, configsErr, s.pull.confirmCommits())
	if err != nil && s.inputs.failOnWiden {
		failUnfetched(r, err)
	} else if err != nil {
		r.Note(&r.Stages.Input, "what the pull request widens may not all be listed: "+err.Error())
	}
	change.Sort(found)
	s.showFlips(rules, r)
	s.showWidenings(r, found)
}

func (s *step) showWidenings(r *gate.Result, found []change.Finding) {
	widenings := 0
	for _, f := range found {
		if f.Effect != change.Widens {
			continue
		}
		widenings++
		if s.inputs.failOnWiden {
			r.Fail(&r.Stages.Policy, event.Problem{
				Place: f.Place,
				Cause: "the pull request widens what an agent may do: " + f.String(),
				Fix:   "take this change out, or have someone who may bypass the check merge it on its own",
			})
		}
	}
	s.output("widenings", strconv.Itoa(widenings))
	if len(found) == 0 {
		return
	}
	s.addenda.Paragraph("### What this pull request changes about permissions")
	row := func(i int) []markdown.Inline {
		f := found[i]
		effect := markdown.Format("%s", f.Effect)
		if f.Effect == change.Widens {
			effect = markdown.Format("⚠️ %s", effect)
		}
		text := markdown.Text(f.Text.Clip(maxMessageBytes))
		return []markdown.Inline{effect, markdown.Code(redact.Place(f.Place)), markdown.Code(f.Setting), text}
	}
	s.addenda.table(len(found), row,
		markdown.Left("Effect"), markdown.Left("File"), markdown.Left("Setting"), markdown.Left("Change"))
}

// versions returns a file before and after. One that does not exist is empty.
func (p proposed) versions(path string) (before, after []byte, err error) {
	before, beforeErr := p.atParent.ReadFile(path)
	after, afterErr := p.ReadFile(path)
	for _, err := range []error{beforeErr, afterErr} {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return before, after, nil
}

func (p proposed) configFindings() (found []change.Finding, failure error) {
	paths := map[string]string{} // by the name under which the agent reads them
	if p.changes != nil {
		for path := range p.changes.touched {
			paths[path] = path
		}
	}
	// Through a link, a file can change without being named.
	for _, usual := range change.UsualConfigs() {
		target, _ := within(p.checkout.top, resolve(filepath.Join(p.checkout.top, usual)))
		switch {
		case !p.changes.complete() || p.changes.affects(usual):
			paths[usual] = usual
		case p.changes.touched[target] && !change.IsConfig(target):
			paths[usual] = target
		}
	}
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		if change.IsConfig(name) {
			before, after, err := p.versions(paths[name])
			found = append(found, change.Config(name, before, after)...)
			failure = cmp.Or(failure, err)
		}
	}
	return found, failure
}

// trustFindings are edits to what the gate itself relies on.
func (p proposed) trustFindings(config *gate.Config, workflow string) (found []change.Finding) {
	if p.changes == nil {
		return nil
	}
	for _, name := range keyFiles(config) {
		path, ok := p.checkout.locate(name)
		if !ok || !p.changes.has(path) {
			continue
		}
		before, after, err := p.versions(path)
		if err != nil || (len(after) > 0 && !bytes.Equal(before, after)) {
			found = append(found, change.Finding{
				Effect: change.Widens,
				Place:  event.Place{File: path},
				Text:   redact.Const("changes whose signature is trusted"),
			})
		}
	}
	if p.changes.files[workflow].Status == "modified" {
		found = append(found, change.Finding{
			Effect: change.Changes,
			Place:  event.Place{File: workflow},
			Text:   redact.Const("edits the workflow that runs this gate"),
		})
	}
	return found
}

// keyFiles are the settings that may name the file of a trusted key.
func keyFiles(config *gate.Config) []string {
	names := append(slices.Clone(config.PublicKeys), config.TrustedRoot)
	if config.Bundle.LogKey != nil {
		names = append(names, *config.Bundle.LogKey)
	}
	for _, witness := range config.Bundle.Witnesses {
		_, key, _ := strings.Cut(witness, "=")
		names = append(names, key)
	}
	return names
}

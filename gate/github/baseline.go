package github

import (
	"bytes"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/baseline"
	"github.com/agentgate/agentgate/policy/change"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// mayBring reports whether a file of the checkout may be the pull request's own: by
// itself, or through a link or a submodule. What cannot be ruled out is so.
func (p *pullRequest) mayBring(name string) bool {
	changed, err := p.changed()
	if err != nil {
		return true
	}
	if path, inside := p.checkout.locate(name); inside && changed.affects(path) {
		return true
	}
	path, inside := p.pathOf(name)
	if !inside {
		return false
	}
	found, err := p.isIn(p.versionsOfCheckout(), path, name)
	return found || err != nil || changed.affects(path)
}

// baselineFindings say if a committed baseline would accept more once the pull request is merged.
func (p proposed) baselineFindings(name string) []change.Finding {
	path, inside := p.checkout.locate(name)
	if name == "" || !inside || p.changes == nil || !p.changes.has(path) {
		return nil
	}
	before, after, err := p.versions(path)
	if err == nil && bytes.Equal(before, after) {
		return nil
	}
	finding := change.Finding{Effect: change.Widens, Place: event.Place{File: path}}
	old, oldErr := baseline.Parse(path, before, gate.Schema)
	now, nowErr := baseline.Parse(path, after, gate.Schema)
	if oldErr != nil || nowErr != nil {
		finding.Text = redact.Const("replaces the baseline, and the two cannot be compared")
		return []change.Finding{finding}
	}
	c := baseline.Compare(old, now)
	worse := c.Count(baseline.New) + c.Count(baseline.More)
	if worse == 0 {
		finding.Effect = change.Changes
	}
	finding.Text = redact.Sprintf("replaces the baseline; kinds of finding that are new or more frequent: %d", worse)
	return []change.Finding{finding}
}

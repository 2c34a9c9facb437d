// Package baseline holds a run's findings against those of an earlier run.
//
// Start with [Parse], which reads the earlier run's JSON result, and [Apply].
//
// Findings are compared by kind: one rule's objection to one tool. Places, ids of
// calls and names of sessions play no part, so a baseline cannot tell whether a
// finding has moved from one test to another.
package baseline

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Run is how often each kind of finding occurred in one run.
type Run struct {
	digest string
	// sessions is 0 for a result that does not count them.
	sessions int
	kinds    map[kind]*occurrences
}

// A kind is one rule's objection to one tool.
type kind struct {
	event, tool, action string
	verdict             string
	rule                string // as ruleIdentity gives it
}

type occurrences struct {
	Frequency
	// reason is the kind in words.
	reason string
}

// A Frequency is how often a kind of finding occurred.
type Frequency struct {
	Calls int `json:"calls"`
	// Ran counts the calls that were not blocked.
	Ran      int `json:"ran"`
	Sessions int `json:"sessions"`
}

// A finding is what is compared of a [policy.Finding], with the names of its JSON form.
type finding struct {
	Tool     string   `json:"tool"`
	Kind     string   `json:"kind"`
	Verdict  string   `json:"verdict"`
	Denied   bool     `json:"denied"`
	Count    int      `json:"count"`
	Sessions int      `json:"sessions"`
	Reasons  []reason `json:"reasons"`
	Also     []reason `json:"also"`
}

type reason struct {
	Rule      string `json:"rule"`
	Action    string `json:"action"`
	Text      string `json:"text"`
	Unchecked bool   `json:"unchecked"`
}

func findingOf(f *policy.Finding) finding {
	out := finding{
		Tool: f.Tool.String(), Kind: f.Kind.String(), Verdict: f.Verdict.String(),
		Denied: f.Denied, Count: f.Count, Sessions: f.Sessions,
	}
	out.Reasons = reasonsOf(f.Reasons)
	out.Also = reasonsOf(f.Also)
	return out
}

func reasonsOf(all []policy.Reason) []reason {
	var reasons []reason
	for _, r := range all {
		reasons = append(reasons, reason{
			Rule: r.Rule.String(), Action: r.Action, Text: r.Text.String(), Unchecked: r.Unchecked,
		})
	}
	return reasons
}

// objections has every rule that fired, or a known refusal would hide a new one on the same call.
func (f *finding) objections() []reason {
	also := slices.DeleteFunc(slices.Clone(f.Also), func(r reason) bool { return r.Unchecked })
	return slices.Concat(f.Reasons, also)
}

func (f *finding) kindOf(r reason) kind {
	k := kind{event: f.Kind, tool: f.Tool, action: r.Action, verdict: f.Verdict, rule: ruleIdentity(r)}
	if r.Unchecked {
		k.verdict = "unchecked"
	}
	return k
}

// ruleIdentity is a rule's id, unless that ends in a number. Such an id is mostly a
// position, which passes to another rule when one is put before it, so the rule's words count.
func ruleIdentity(r reason) string {
	if strings.TrimRight(r.Rule, "0123456789") == r.Rule {
		return "id " + r.Rule
	}
	return "text " + r.Text
}

func newRun(sessions int, findings []finding) *Run {
	run := &Run{sessions: sessions, kinds: map[kind]*occurrences{}}
	for _, f := range findings {
		for _, r := range f.objections() {
			k := f.kindOf(r)
			if run.kinds[k] == nil {
				run.kinds[k] = &occurrences{reason: r.Text}
			}
			run.kinds[k].add(f)
		}
	}
	return run
}

func (n *Frequency) add(f finding) {
	n.Calls += f.Count
	n.Sessions += f.Sessions
	if !f.Denied {
		n.Ran += f.Count
	}
}

func (r *Run) frequencyOf(k kind) Frequency {
	if found := r.kinds[k]; found != nil {
		return found.Frequency
	}
	return Frequency{}
}

// name is that of the findings of this kind.
func (k kind) name() redact.Text {
	f := policy.Finding{Tool: redact.Name(k.tool), Kind: redact.Name(k.event), Ruling: &policy.Ruling{Action: k.action}}
	return f.Name()
}

func digestOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

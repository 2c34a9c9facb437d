package history

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

const maxValueBytes = 200

// A Comparison is how the calls of run B differ from those of run A. Ids and
// times do not count, since they differ between any two runs.
type Comparison struct {
	A           redact.Text  `json:"a"`
	B           redact.Text  `json:"b"`
	Same        int          `json:"same"`
	Added       int          `json:"added"`
	Removed     int          `json:"removed"`
	Changed     int          `json:"changed"`
	Differences []Difference `json:"differences"`
	// FailedStage is as in a [Receipt], for either run.
	FailedStage redact.Text `json:"failed_stage,omitzero"`
}

// A Difference is a call that was added (no A), removed (no B) or changed.
type Difference struct {
	Change  Change
	Details []redact.Text
	// These are described only when they are asked for, since runs may differ in very many calls.
	a, b *record
}

// Step is the call as B has it, or else as A has.
func (d Difference) Step() *Step { return cmp.Or(d.b, d.a).step() }

// MarshalJSONTo implements [json.MarshalerTo].
func (d Difference) MarshalJSONTo(out *jsontext.Encoder) error {
	described := struct {
		Change  Change        `json:"change"`
		A       *Step         `json:"a,omitzero"`
		B       *Step         `json:"b,omitzero"`
		Details []redact.Text `json:"details,omitempty"`
	}{Change: d.Change, Details: d.Details}
	if d.a != nil {
		described.A = d.a.step()
	}
	if d.b != nil {
		described.B = d.b.step()
	}
	return json.MarshalEncode(out, described)
}

// A Change is the sort of a difference.
type Change string

// The changes.
const (
	Added   Change = "added"
	Removed Change = "removed"
	Changed Change = "changed"
)

// Compare aligns two runs: first on calls that are the same, then, between
// those, on calls of the same tool.
func Compare(a, b *Run) *Comparison {
	c := &Comparison{A: a.Name, B: b.Name}
	if damage := cmp.Or(a.Damage(), b.Damage()); damage != nil {
		c.FailedStage = redact.String(damage.Name)
	}
	byTool := aligner{
		key:       func(call *record) string { return call.Tool },
		matched:   c.addPair,
		unmatched: c.addUnpaired,
	}
	byArguments := aligner{
		key:       func(call *record) string { return event.Digest(call.Args.JSON, call.Tool) },
		matched:   c.addPair,
		unmatched: byTool.align,
	}
	byArguments.align(a.calls(), b.calls())
	return c
}

func (c *Comparison) addUnpaired(removed, added []*record) {
	c.Removed += len(removed)
	for _, call := range removed {
		c.Differences = append(c.Differences, Difference{Change: Removed, a: call})
	}
	c.Added += len(added)
	for _, call := range added {
		c.Differences = append(c.Differences, Difference{Change: Added, b: call})
	}
}

func (c *Comparison) addPair(a, b *record) {
	details := argumentChanges(a.Args, b.Args)
	compare := func(name, before, after string) {
		// One format may record what the other does not.
		if before != after && before != "" && after != "" {
			details = append(details, fromTo(name, redact.Name(before), redact.Name(after)))
		}
	}
	compare("verdict", verdictName(a.ruling()), verdictName(b.ruling()))
	compare("outcome", string(a.Outcome), string(b.Outcome))
	compare("agent", a.Actor, b.Actor)
	if len(details) == 0 {
		c.Same++
		return
	}
	c.Changed++
	c.Differences = append(c.Differences, Difference{Change: Changed, a: a, b: b, Details: details})
}

func fromTo(name string, before, after redact.Text) redact.Text {
	return redact.Concat(redact.Name(name), redact.Const(": "), before, redact.Const(" → "), after)
}

func verdictName(r *policy.Ruling) string {
	switch {
	case r == nil:
		return ""
	case r.Unchecked:
		return "unchecked"
	case r.Approvals > 1:
		return fmt.Sprintf("approval by %d", r.Approvals)
	}
	return r.Verdict.String()
}

// argumentChanges compares what was recorded, and shows what may be shown.
func argumentChanges(a, b event.Args) (changes []redact.Text) {
	if a.JSON == b.JSON {
		return nil
	}
	if a.JSON == "" || b.JSON == "" {
		return []redact.Text{fromTo("arguments", redact.Preview(a), redact.Preview(b))}
	}
	before := gjson.Parse(a.JSON).Map()
	after := gjson.Parse(b.JSON).Map()
	either := maps.Clone(before)
	maps.Copy(either, after)
	for _, name := range slices.Sorted(maps.Keys(either)) {
		if !bytes.Equal(event.Canonical(before[name].Raw), event.Canonical(after[name].Raw)) {
			changes = append(changes, fromTo(name, argumentValue(name, before[name]), argumentValue(name, after[name])))
		}
	}
	return changes
}

func argumentValue(name string, value gjson.Result) redact.Text {
	if !value.Exists() {
		return redact.Const("(absent)")
	}
	return redact.Member(name, value.Raw).Clip(maxValueBytes)
}

package baseline

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

// A result is what is read of "gate check --format json".
type result struct {
	Schema      string        `json:"schema"`
	FailedStage string        `json:"failed_stage"`
	Counts      policy.Counts `json:"counts"`
	Sessions    policy.Counts `json:"sessions"`
	Findings    []finding     `json:"findings"`
}

// Parse reads the JSON form of a result with this schema. It takes only a run that
// was read whole and judged. Its error is an [event.Problem].
func Parse(name string, data []byte, schema string) (*Run, error) {
	const writeOne = `give a file that "gate check --format json" has written`
	fail := func(cause, fix string) (*Run, error) {
		return nil, event.Problem{Place: event.Place{File: name}, Cause: cause, Fix: fix}
	}
	// PowerShell's redirection writes a byte order mark.
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // neither decoder fails
	var r result
	err := json.Unmarshal(text, &r)
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return fail("the baseline is empty", writeOne)
	case err != nil || r.Schema != schema:
		return fail("the baseline is no whole result of the gate", writeOne)
	case r.FailedStage != "" && r.FailedStage != "policy":
		return fail("the baseline's run failed at the "+r.FailedStage+" stage, so its findings cannot be relied on",
			"take it from a run that passed, or failed only at the policy stage")
	case r.Counts.Total <= 0:
		return fail("the baseline's run judged no call", "take it from a run of the same tests")
	case !r.addsUp():
		return fail("the baseline's findings do not add up to its counts", writeOne+", as it is")
	}
	run := newRun(r.Sessions.Total, r.Findings)
	run.digest = digestOf(data)
	return run, nil
}

// addsUp is false for a list that was cut or edited, and for the result of "gate verify", which has none.
func (r *result) addsUp() bool {
	calls := map[string]int{}
	for _, f := range r.Findings {
		if f.Count <= 0 {
			return false
		}
		calls[f.Verdict] += f.Count
	}
	return calls[policy.Refused.String()] == r.Counts.Refused && calls[policy.Approval.String()] == r.Counts.Approval
}

package gate

import (
	"errors"
	"io/fs"

	"github.com/agentgate/agentgate/gate/baseline"
	"github.com/agentgate/agentgate/gate/internal/files"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// maxBaselineBytes is more than the longest result has.
const maxBaselineBytes = 256 << 20

// compareWithBaseline keeps the findings that an earlier run had too from counting against the limits.
func (r *Result) compareWithBaseline(c *Config) {
	if c.Baseline == "" {
		return
	}
	before, err := c.loadBaseline()
	if p, ok := errors.AsType[event.Problem](err); ok {
		r.Stages.Input.fail(p)
		return
	}
	if r.Judgement == nil {
		return
	}
	r.Baseline = baseline.Apply(before, r.Judgement)
	if r.Baseline.Known > 0 {
		r.addCaveat(knownFromBaseline(r.Baseline.Known))
	}
	for _, rule := range r.Baseline.Undecided {
		r.Stages.Policy.note("the rule %s could be evaluated on no call, so the baseline does not excuse those", rule)
	}
}

func knownFromBaseline(calls int) string {
	return words.Count(calls, "call") + " known from a baseline"
}

func (r *Result) addCaveat(text string) {
	if !r.Caveats.IsZero() {
		text = r.Caveats.String() + ", " + text
	}
	r.Caveats = redact.String(text)
}

// loadBaseline's error is an [event.Problem].
func (c *Config) loadBaseline() (*baseline.Run, error) {
	data, err := c.readBaseline()
	if err != nil {
		return nil, err
	}
	return baseline.Parse(c.Baseline, data, Schema)
}

// readBaseline prefers the trusted version. Without one it takes a file that the job
// has fetched, but never one that the change under review brings along.
func (c *Config) readBaseline() ([]byte, error) {
	if c.Trusted != nil {
		if data, err := c.Trusted.ReadFile(c.Baseline); err == nil {
			return data, nil
		}
		if c.IsCommitted == nil || c.IsCommitted(c.Baseline) {
			return nil, problem(c.Baseline, "the base has no such baseline, and a change cannot bring its own",
				"merge the baseline first, or fetch it from a run of the default branch")
		}
	}
	data, err := files.ReadAtMost(c.Baseline, maxBaselineBytes)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, problem(c.Baseline, "the baseline does not exist",
			`write one with "gate check --output json=FILE"; until there is one, name none`)
	case err != nil:
		return nil, problem(c.Baseline, "the baseline cannot be read: "+err.Error(), "name the file of a JSON result")
	}
	return data, nil
}

package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/attestation"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/redact"
)

// excuses puts what let a run pass into an attestation.
func (r *Result) excuses() attestation.Excuses {
	excuses := attestation.Excuses{RaisedLimits: r.raisedLimits, FailedCommands: r.failedCommands, Gaps: r.acceptedGaps}
	if r.Judgement == nil {
		return excuses
	}
	if r.Baseline != nil {
		excuses.Baseline = &attestation.Baseline{SHA256: r.Baseline.SHA256, Calls: r.Baseline.Known}
	}
	excuses.Waived = r.Judgement.Waived
	for _, w := range r.Judgement.Waivers {
		if w.Status == policy.WaiverUsed {
			excuses.Waivers = append(excuses.Waivers, attestation.Waiver{
				Owner: w.Owner.String(), Reason: w.Reason.String(), Scope: w.Scope.String(),
				Expires: w.Expires.String(), Calls: w.Calls,
			})
		}
	}
	return excuses
}

// repeatVerdict has the policy stage say what was attested, with all that excused the run.
func (r *Result) repeatVerdict(c *Config, p *attestation.Predicate) {
	stage := &r.Stages.Policy
	r.Counts = policy.Counts(p.Counts)
	r.Sessions = policy.Counts(p.Sessions)
	told := fmt.Sprintf("%s, %d refused, %d needing approval",
		words.Count(r.Counts.Total, "call"), r.Counts.Refused, r.Counts.Approval)
	r.Caveats = redact.String(caveatsOf(p))
	if !r.Caveats.IsZero() {
		told += "; " + r.Caveats.String()
	}
	if p.Verdict != attestation.Passed {
		stage.fail(problem(r.Attested.File, "the attestation is genuine, and says that the gate failed: "+told,
			`run "gate check" on the events to see the calls`))
	}
	for _, w := range p.Waivers {
		stage.note("a waiver excused %s (%s; owner %s: %s)", words.Count(w.Calls, "call"), w.Scope, w.Owner, w.Reason)
	}
	for _, command := range p.FailedCommands {
		stage.note("the recorded command %s ended with status %d", command.Command, command.ExitStatus)
	}
	for _, tally := range r.Counts.Against(c.Thresholds, r.Sessions) {
		if tally.Exceeded {
			cause := "as attested, " + describeExcess(tally)
			stage.fail(problem(r.Attested.File, cause, "ask the signer for a run within your limits"))
		}
	}
	stage.pass("as attested, not judged again: %s", told)
}

// caveatsOf says in a few words why a pass is not a clean one.
func caveatsOf(p *attestation.Predicate) string {
	var caveats []string
	if p.Waived > 0 {
		caveats = append(caveats, words.Count(p.Waived, "call")+" waived")
	}
	// Older attestations do not say what was raised, but these two are 0 unless someone chose otherwise.
	for _, limit := range (policy.Counts{}).Against(policy.DefaultThresholds(), policy.Counts{}) {
		attested, isListed := p.Limits[limit.Name]
		isAboveDefault := isListed && limit.Max != nil && (attested == nil || *attested > *limit.Max)
		switch {
		case !isAboveDefault && !slices.Contains(p.RaisedLimits, limit.Name):
		case p.Shares[limit.Name] != "":
			caveats = append(caveats, fmt.Sprintf("%s set to %s of sessions", limit.Name, p.Shares[limit.Name]))
		case attested == nil:
			caveats = append(caveats, limit.Name+" lifted")
		default:
			caveats = append(caveats, fmt.Sprintf("%s raised to %d", limit.Name, *attested))
		}
	}
	if p.Baseline != nil {
		caveats = append(caveats, knownFromBaseline(p.Baseline.Calls))
	}
	if p.Gaps > 0 {
		caveats = append(caveats, words.Count(p.Gaps, "missing or incomplete record")+" accepted")
	}
	if p.Counts.Approved > 0 {
		caveats = append(caveats, words.Count(p.Counts.Approved, "call")+" recorded as approved")
	}
	if len(p.ApprovedBy) > 0 {
		caveats = append(caveats, "approved by "+strings.Join(p.ApprovedBy, " and "))
	}
	if len(p.FailedCommands) > 0 {
		caveats = append(caveats, words.Count(len(p.FailedCommands), "recorded command")+" failed")
	}
	return strings.Join(caveats, ", ")
}

// insistOnRules holds the attested rules to those that the verifier names, if any.
func (r *Result) insistOnRules(c *Config, s *attestation.Statement) {
	if c.Rules == "" {
		return
	}
	rules, problems := c.LoadRules()
	r.Stages.Input.fail(problems...)
	if rules == nil {
		return
	}
	r.Rules = rules.Sources
	r.bindRules(s)
}

// insistsOnPolicy reports whether a verifier asks for something that only an attestation can show.
func (c *Config) insistsOnPolicy() bool { return c.Rules != "" || c.Thresholds != policy.Thresholds{} }

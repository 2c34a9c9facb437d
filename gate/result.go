package gate

import (
	"iter"
	"slices"

	"github.com/agentgate/agentgate/attestation"
	"github.com/agentgate/agentgate/attestation/chain"
	"github.com/agentgate/agentgate/attestation/runledger"
	"github.com/agentgate/agentgate/gate/baseline"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// The exit codes. Each stage has its own.
const (
	ExitPassed      = 0
	ExitInternal    = 1
	ExitUsage       = 2
	ExitInput       = 3
	ExitPolicy      = 4
	ExitChain       = 5
	ExitAttestation = 6
	ExitBundle      = 7
)

// Schema names the JSON form of a [Result].
const Schema = "agentgate.result/v1"

// A Result is all that a run of the gate found. Every report is drawn from it.
// Its own text is redacted. The names of files, and what it has taken over from
// a reading, an attestation or a review, are as they were found.
type Result struct {
	Schema  string      `json:"schema"`
	Version string      `json:"gate_version"`
	Name    redact.Text `json:"name,omitzero"`

	ExitCode int `json:"exit_code"`
	// FailedStage is the name of the first stage that failed, or empty.
	FailedStage string `json:"failed_stage"`
	Stages      Stages `json:"stages"`
	// ReportOnly means that the process exits with 0 whatever ExitCode says.
	ReportOnly bool `json:"report_only,omitzero"`
	// Caveats say why a pass is not a clean one: waivers, raised limits and the like.
	Caveats redact.Text `json:"caveats,omitzero"`
	// Reproduce is a shell command that gives this result again.
	Reproduce redact.Text `json:"reproduce"`

	Counts policy.Counts `json:"counts"`
	// Sessions is as in [policy.Judgement].
	Sessions policy.Counts        `json:"sessions,omitzero"`
	Limits   []policy.Tally       `json:"limits"`
	Baseline *baseline.Comparison `json:"baseline,omitzero"`
	// Permissions is nil if all were held.
	Permissions *[]string `json:"permissions"`

	Rules    []policy.Source `json:"rules"`
	Inputs   []trace.Input   `json:"inputs"`
	Skipped  []trace.Skipped `json:"skipped"`
	Chains   []chain.Chain   `json:"chains"`
	Attested *Attested       `json:"attested,omitzero"`
	Bundle   *Bundled        `json:"bundle,omitzero"`
	Commits  *Commits        `json:"commits,omitzero"`
	Review   *Review         `json:"review,omitzero"`

	// Judgement is nil if nothing was judged.
	Judgement *policy.Judgement `json:"-"`
	// NoEvents means that no events file exists.
	NoEvents bool `json:"-"`
	// NoCalls means that the input is sound, and only lacks something to judge.
	NoCalls bool `json:"-"`

	// Open are the items that a review could clear, or has. OpenGaps counts the gaps among them that fail the run.
	Open     []Item `json:"-"`
	OpenGaps int    `json:"-"`

	acceptedGaps   int
	isListed       func(*policy.Finding) bool
	raisedLimits   []string
	failedCommands []attestation.Command
	flightClaim    *runledger.Claim
	bundleFile     string // also if it could not be read
	named          []string
	config         *Config
}

// Attested is what a verified attestation says.
type Attested struct {
	File   string `json:"file"`
	Signer string `json:"signer"`
	attestation.Predicate
}

// Stages are the parts of the gate.
type Stages struct {
	Input       Stage `json:"input"`
	Chain       Stage `json:"chain"`
	Bundle      Stage `json:"bundle"`
	Attestation Stage `json:"attestation"`
	Policy      Stage `json:"policy"`
}

// All yields the stages in the order in which they decide the exit code.
func (s *Stages) All() iter.Seq[*Stage] {
	return func(yield func(*Stage) bool) {
		for _, stage := range []*Stage{&s.Input, &s.Chain, &s.Bundle, &s.Attestation, &s.Policy} {
			if !yield(stage) {
				return
			}
		}
	}
}

// Status is how a stage came out.
type Status string

// Absent means that there was nothing to check. It is not a pass.
const (
	Passed Status = "passed"
	Failed Status = "failed"
	Absent Status = "absent"
)

// A Stage is the outcome of one part of the gate.
type Stage struct {
	Name     string           `json:"-"`
	ExitCode int              `json:"-"` // if it is the first to fail
	Status   Status           `json:"status"`
	Summary  redact.Text      `json:"summary"`
	Problems []redact.Problem `json:"problems,omitempty"`
	Notes    []redact.Text    `json:"notes,omitempty"`
}

func newResult(c *Config, command string) *Result {
	absent := func(name string, code int, summary string) Stage {
		return Stage{Name: name, ExitCode: code, Status: Absent, Summary: redact.String(summary)}
	}
	return &Result{
		Schema:     Schema,
		Version:    Version(),
		Name:       redact.Name(c.Name),
		Reproduce:  c.commandLine(command),
		ReportOnly: c.ReportOnly,
		named:      c.namedFiles(),
		config:     c,
		Stages: Stages{
			Input:       absent("input", ExitInput, "nothing was read"),
			Chain:       absent("chain", ExitChain, "no file carries a hash chain"),
			Bundle:      absent("bundle", ExitBundle, "none was given"),
			Attestation: absent("attestation", ExitAttestation, "none was given"),
			Policy:      absent("policy", ExitPolicy, "no call was judged"),
		},
	}
}

// pass does not undo a failure.
func (s *Stage) pass(format string, args ...any) {
	if s.Status != Failed {
		s.Status = Passed
		s.Summary = redact.Sprintf(format, args...)
	}
}

func (s *Stage) fail(problems ...event.Problem) {
	for _, p := range redact.Problems(problems...) {
		if s.Status != Failed {
			s.Status = Failed
			s.Summary = p.Summary()
		}
		s.Problems = append(s.Problems, p)
	}
}

func (s *Stage) note(format string, args ...any) {
	s.Notes = append(s.Notes, redact.Sprintf(format, args...))
}

// Errors returns the stage's problems for a caller to fail with.
func (s *Stage) Errors() event.Problems {
	var problems event.Problems
	for _, p := range s.Problems {
		problems = append(problems, p.Err())
	}
	return problems
}

// Fail adds problems that the caller found to one of the result's stages.
func (r *Result) Fail(stage *Stage, problems ...event.Problem) {
	stage.fail(problems...)
	r.conclude()
}

// Note adds something that the caller knows to one of the result's stages.
func (r *Result) Note(stage *Stage, text string) { stage.note("%s", text) }

// Failed returns the stage that decides the exit code, or nil.
func (r *Result) Failed() *Stage {
	for stage := range r.Stages.All() {
		if stage.Status == Failed {
			return stage
		}
	}
	return nil
}

// Damage returns the stage that shows the evidence to be unreadable, incomplete or altered, or nil. The counts
// are then in doubt. A lack of calls fails a check, but is no damage.
func (r *Result) Damage() *Stage {
	for stage := range r.Stages.All() {
		onlyLacksCalls := stage == &r.Stages.Input && r.NoCalls
		if stage.Status == Failed && stage != &r.Stages.Policy && !onlyLacksCalls {
			return stage
		}
	}
	return nil
}

// Fails reports whether a finding is among the reasons why the policy stage failed.
func (r *Result) Fails(f *policy.Finding) bool {
	if f.Unmapped && f.ClearedBy == nil && r.Judgement.CoversNoCall() {
		return true
	}
	exceeds := func(t policy.Tally) bool { return t.Exceeded && t.Covers(f.Ruling) }
	return f.IsOutstanding() && slices.ContainsFunc(r.Limits, exceeds)
}

// Findings returns the judgement's findings, with those that fail the run first.
func (r *Result) Findings() []*policy.Finding {
	if r.Judgement == nil {
		return nil
	}
	var failing, others []*policy.Finding
	for _, f := range r.Judgement.Findings {
		if r.Fails(f) {
			failing = append(failing, f)
		} else {
			others = append(others, f)
		}
	}
	return append(failing, others...)
}

// AllFindings is [Result.Findings], followed by the passes that have a notice or were approved.
func (r *Result) AllFindings() []*policy.Finding {
	if r.Judgement == nil {
		return nil
	}
	return append(r.Findings(), r.Judgement.Noted...)
}

func (r *Result) conclude() *Result {
	r.ExitCode = ExitPassed
	r.FailedStage = ""
	if stage := r.Failed(); stage != nil {
		r.ExitCode = stage.ExitCode
		r.FailedStage = stage.Name
	}
	return r
}

func problem(file, cause, fix string) event.Problem {
	return event.Problem{Place: event.Place{File: file}, Cause: cause, Fix: fix}
}

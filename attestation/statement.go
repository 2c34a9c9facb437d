package attestation

import (
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentgate/agentgate/attestation/chain"
)

// The types that a gate's statement declares.
const (
	StatementType = "https://in-toto.io/Statement/v1"
	PredicateType = "https://github.com/agentgate/agentgate/attestation/v1"
)

// A Statement is an in-toto Statement v1 about one judged run. Its types are a
// stored format: members may be added, but never renamed or removed.
type Statement struct {
	Type          string    `json:"_type"`
	Subjects      []Subject `json:"subject"`
	PredicateType string    `json:"predicateType"`
	Predicate     Predicate `json:"predicate"`
}

// A Subject is a file, known by its digest. The name only helps a reader.
type Subject struct {
	Name   string `json:"name"`
	Digest Digest `json:"digest"`
}

// A Digest is lower-case hex.
type Digest struct {
	SHA256 string `json:"sha256"`
}

// A Predicate says what was judged, by which rules, and how it came out.
type Predicate struct {
	GateVersion string    `json:"gate_version"`
	JudgedAt    time.Time `json:"judged_at"`
	// Events are the files that were judged. Other subjects were built by the run.
	Events []Subject     `json:"events"`
	Chains []chain.Chain `json:"chains"`
	Rules  []RulesFile   `json:"rules"`
	// Permissions is nil if all were held.
	Permissions *[]string `json:"permissions"`
	// Limits are the max-* settings; nil means no limit on the number of calls.
	Limits map[string]*int `json:"limits"`
	// Shares are those that are a share of sessions, such as "2%".
	Shares map[string]string `json:"shares,omitempty"`
	Counts Counts            `json:"counts"`
	// Sessions counts those that have a call of each sort. Pass counts those that have no other.
	Sessions Counts `json:"sessions,omitzero"`
	Verdict  string `json:"verdict"`
	Source   Source `json:"source,omitzero"`
	// ApprovedBy are the reviewers whose approvals were held against the limits.
	ApprovedBy []string `json:"approved_by,omitempty"`
	Excuses
}

// Excuses are what a verifier should know of a run that passed.
type Excuses struct {
	// Waived counts the calls that Waivers excused.
	Waived  int      `json:"waived,omitzero"`
	Waivers []Waiver `json:"waivers,omitempty"`
	// Gaps counts the missing or incomplete records that the rules or a reviewer accepted.
	Gaps int `json:"accepted_gaps,omitzero"`
	// RaisedLimits names the limits that the signer set above those of the rules.
	RaisedLimits   []string  `json:"raised_limits,omitempty"`
	FailedCommands []Command `json:"failed_commands,omitempty"`
	Baseline       *Baseline `json:"baseline,omitempty"`
}

// A Baseline is an earlier result, whose findings did not count against the limits.
type Baseline struct {
	SHA256 string `json:"sha256"`
	Calls  int    `json:"calls"`
}

// A Waiver is one that excused some calls.
type Waiver struct {
	Owner   string `json:"owner"`
	Reason  string `json:"reason"`
	Scope   string `json:"scope"`
	Expires string `json:"expires"`
	Calls   int    `json:"calls"`
}

// A Command is one that "gate record" ran.
type Command struct {
	Command    string `json:"command"`
	ExitStatus int    `json:"exit_status"`
}

// The values of [Predicate.Verdict].
const (
	Passed = "passed"
	Failed = "failed"
)

// A RulesFile is one file or built-in pack of the rules in force.
type RulesFile struct {
	Name    string `json:"name"`
	SHA256  string `json:"sha256"`
	Content string `json:"content_sha256"` // unaffected by comments and layout
	BuiltIn bool   `json:"built_in,omitzero"`
}

// Counts are numbers of calls.
type Counts struct {
	Total     int `json:"total"`
	Pass      int `json:"pass"`
	Approval  int `json:"approval"`
	Refused   int `json:"refused"`
	Unmapped  int `json:"unmapped"`
	Unchecked int `json:"unchecked"`
	Notices   int `json:"notices,omitzero"`
	// Approved calls passed on the record's word that people approved them. Held ones never ran.
	Approved int `json:"approved,omitzero"`
	Held     int `json:"held,omitzero"`
}

// A Source is the change that a CI job ran on.
type Source struct {
	Repository string `json:"repository,omitempty"`
	Commit     string `json:"commit,omitempty"`
}

// MaxSubjects is the most that cosign and gh accept in one statement.
const MaxSubjects = 1024

// NewStatement has as subjects the artifacts, and as many of the predicate's
// events files as [MaxSubjects] leaves room for. The predicate binds the rest.
func NewStatement(predicate Predicate, artifacts []Subject) *Statement {
	room := max(0, MaxSubjects-len(artifacts))
	events := predicate.Events[:min(room, len(predicate.Events))]
	subjects := slices.Concat(events, artifacts)
	return &Statement{Type: StatementType, Subjects: subjects, PredicateType: PredicateType, Predicate: predicate}
}

// Files are the subjects, and the events files that found no room among them.
func (s *Statement) Files() []Subject {
	if len(s.Subjects) < MaxSubjects {
		return s.Subjects
	}
	files := slices.Clone(s.Subjects)
	subjects := digests(s.Subjects)
	for _, file := range s.Predicate.Events {
		if !subjects[file.Digest] {
			files = append(files, file)
		}
	}
	return files
}

// Marshal returns the bytes that get signed.
func (s *Statement) Marshal() ([]byte, error) {
	return json.Marshal(s, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

// ParseStatement reads a verified payload. Its error is a [*Problem].
func ParseStatement(payload []byte) (*Statement, error) {
	const fix = `give an attestation made by "gate attest"; if a newer gate made it, upgrade`
	var s Statement
	err := json.Unmarshal(payload, &s)
	hasVerdict := s.Predicate.Verdict == Passed || s.Predicate.Verdict == Failed
	switch {
	case s.Type != StatementType:
		return nil, newProblem(BindsStatement, "the payload is not an in-toto Statement v1", fix)
	case s.PredicateType != PredicateType:
		cause := fmt.Sprintf("the statement is about %.100q, not about a gate's run", s.PredicateType)
		return nil, newProblem(BindsStatement, cause, fix)
	case err != nil || len(s.Predicate.Events) == 0 || len(s.Predicate.Rules) == 0 || !hasVerdict:
		return nil, newProblem(BindsStatement, "the statement lacks its events files, rules or verdict", fix)
	}
	return &s, nil
}

package gate

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"reflect"

	"github.com/agentgate/agentgate/attestation"
	"github.com/agentgate/agentgate/attestation/runledger"
	"github.com/agentgate/agentgate/gate/internal/files"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

const maxAttestationBytes = 64 << 20

// openAttestation returns the statement if a trusted signer vouched for it.
func (r *Result) openAttestation(ctx context.Context, c *Config) *attestation.Statement {
	stage := &r.Stages.Attestation
	switch {
	case c.Attestation == "" && !c.expectsAttestation():
		return nil
	case c.Attestation == "":
		stage.fail(problem("", "a public key, identity or expected change was given, but no attestation to verify",
			"add --attestation FILE, or drop that setting"))
		return nil
	case len(c.PublicKeys) == 0 && !c.trustsIdentity():
		stage.fail(problem(c.Attestation, "no key is trusted, and an attestation cannot vouch for itself",
			"add --public-key with the signer's .pub file, or --certificate-identity for a keyless signer"))
		return nil
	}
	trusted, problems := c.loadSigners()
	stage.fail(problems...)
	if stage.Status == Failed {
		return nil
	}
	data, err := files.ReadAtMost(c.Attestation, maxAttestationBytes)
	if err != nil {
		stage.fail(problem(c.Attestation, "cannot read the attestation: "+files.Reason(err),
			`check the path; "gate attest" writes one`))
		return nil
	}
	if runledger.Recognise(data) {
		r.openRunLedger(ctx, c, data, trusted.keys)
		return nil
	}
	signed, err := trusted.open(ctx, data)
	if err != nil {
		stage.fail(brokenBinding(c.Attestation, err))
		return nil
	}
	statement, err := attestation.ParseStatement(signed.Payload)
	if err != nil {
		stage.fail(brokenBinding(c.Attestation, err))
		return nil
	}
	r.Attested = &Attested{File: c.Attestation, Signer: signed.Signer, Predicate: statement.Predicate}
	r.failBindings(statement, statement.CheckSource(c.Expect, signed.Certified))
	return statement
}

// brokenBinding puts the name of the binding before the cause.
func brokenBinding(file string, err error) event.Problem {
	p, ok := errors.AsType[*attestation.Problem](err)
	if !ok {
		return problem(file, err.Error(), "")
	}
	return problem(cmp.Or(p.File, file), string(p.Binding)+": "+p.Cause, p.Fix)
}

// bindRun holds the statement against what was just judged.
func (r *Result) bindRun(s *attestation.Statement) {
	stage := &r.Stages.Attestation
	r.failBindings(s, s.CheckEvents(r.subjects(), r.Chains))
	if r.Rules == nil {
		if stage.Status != Failed {
			stage.Summary = redact.Const("not verified: the rules could not be read to compare them")
		}
		return
	}
	r.bindRules(s)
	stage.pass("%s and the rules, signed by %s", words.Count(len(r.Inputs), "file"), r.Attested.Signer)
}

func (r *Result) bindRules(s *attestation.Statement) {
	stage := &r.Stages.Attestation
	changedPacks, mismatch := s.CheckRules(r.rulesFiles())
	if mismatch != nil {
		stage.fail(brokenBinding(r.Attested.File, mismatch))
	}
	for _, pack := range changedPacks {
		stage.note("%s has changed since gate %s attested the run", pack, s.Predicate.GateVersion)
	}
}

func (r *Result) failBindings(s *attestation.Statement, problems []*attestation.Problem) {
	for _, p := range problems {
		if p.Binding == attestation.BindsSubject && onlyLineEndingsDiffer(s, p.File) {
			p.Cause = "only its line endings differ from the attested file"
			p.Fix = `mark the file "-text" in .gitattributes, so that git does not convert it, and check it out again`
		}
		r.Stages.Attestation.fail(brokenBinding(r.Attested.File, p))
	}
}

func onlyLineEndingsDiffer(s *attestation.Statement, name string) (only bool) {
	// Of a file that cannot be read again, such as a pipe, nothing more is known.
	_ = files.WithRegular(name, func(content io.ReaderAt, size int64) error {
		only = s.OnlyLineEndingsDiffer(io.NewSectionReader(content, 0, size))
		return nil
	})
	return only
}

// noteAttestedDifferences says where today's settings or verdict are not the
// attested ones. Today's count, since the caller chose them.
func (r *Result) noteAttestedDifferences() {
	stage := &r.Stages.Attestation
	if stage.Status != Passed {
		return
	}
	then := r.Attested.Predicate
	now := r.Predicate()
	hasSameLimits := reflect.DeepEqual(then.Limits, now.Limits) && maps.Equal(then.Shares, now.Shares)
	if !reflect.DeepEqual(then.Permissions, now.Permissions) || !hasSameLimits {
		stage.note("the run was attested with other permissions or limits, and was judged afresh with today's")
	}
	if then.Baseline != nil {
		stage.note("the run was attested with %s", knownFromBaseline(then.Baseline.Calls))
	}
	if then.Verdict != now.Verdict {
		stage.note("the attested verdict was %q", then.Verdict)
	}
}

// Predicate is the result as an attestation states it, without a time or a source.
func (r *Result) Predicate() attestation.Predicate {
	p := attestation.Predicate{
		GateVersion: r.Version,
		Events:      r.subjects(),
		Chains:      r.Chains,
		Rules:       r.rulesFiles(),
		Permissions: r.Permissions,
		Limits:      map[string]*int{},
		Shares:      map[string]string{},
		Counts:      attestation.Counts(r.Counts),
		Sessions:    attestation.Counts(r.Sessions),
		Verdict:     attestation.Failed,
		Excuses:     r.excuses(),
	}
	for _, tally := range r.Limits {
		p.Limits[tally.Name] = tally.Max
		if tally.Share != nil {
			p.Shares[tally.Name] = tally.Share.Max.String()
		}
	}
	if r.Review != nil {
		p.ApprovedBy = r.Review.Approvers
	}
	if r.Stages.Policy.Status == Passed {
		p.Verdict = attestation.Passed
	}
	return p
}

func (r *Result) subjects() []attestation.Subject {
	subjects := make([]attestation.Subject, len(r.Inputs))
	for i, input := range r.Inputs {
		subjects[i] = attestation.Subject{Name: input.File, Digest: attestation.Digest{SHA256: input.SHA256}}
	}
	return subjects
}

func (r *Result) rulesFiles() []attestation.RulesFile {
	rules := make([]attestation.RulesFile, len(r.Rules))
	for i, source := range r.Rules {
		rules[i] = attestation.RulesFile(source)
	}
	return rules
}

package evidence

import (
	"cmp"
	"context"
	"crypto"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentgate/agentgate/attestation"
	"github.com/agentgate/agentgate/attestation/bundle"
	"github.com/agentgate/agentgate/attestation/checkpoint"
	"github.com/agentgate/agentgate/attestation/durable"
	"github.com/agentgate/agentgate/attestation/witness"
	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/internal/files"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/setting"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

// DefaultLogs is where each log's latest bundle is kept, to be extended.
const DefaultLogs = ".gate/log"

// A BundlePlan says how to make a bundle.
type BundlePlan struct {
	Key ed25519.PrivateKey
	// Tenant names the log. The default is made from the key.
	Tenant string
	// Out is the file to write. Kept is the copy that the next bundle extends;
	// the default is in [DefaultLogs].
	Out, Kept string
	// AllowMissing lets ledgers of earlier bundles be left out.
	AllowMissing bool
	// Witnesses are asked to cosign.
	Witnesses []*witness.Client
}

// Settings are the plan's options besides its key and its output.
func (p *BundlePlan) Settings() []gate.Setting {
	return []gate.Setting{
		{
			Name:  "tenant",
			Value: "NAME",
			Usage: "name of the log, whose origin is omnios/NAME (default: made from the key)",
			Set:   p.setTenant,
		},
		setting.Text("log", "FILE", "the kept bundle to extend (default "+DefaultLogs+"/TENANT.zip)", &p.Kept),
		setting.Switch("allow-missing", "go on although ledgers of earlier bundles are not given", &p.AllowMissing),
		{
			Name:  "witness-url",
			Value: "URL",
			Usage: "a C2SP witness to ask for a cosignature; repeatable",
			Many:  true,
			Trust: true,
			Set:   p.addWitness,
		},
	}
}

func (p *BundlePlan) setTenant(name string) error {
	p.Tenant = name
	return bundle.CheckTenant(name)
}

func (p *BundlePlan) addWitness(address string) error {
	client, err := witness.NewClient(address)
	if err != nil {
		return err
	}
	p.Witnesses = append(p.Witnesses, client)
	return nil
}

// SetKey fails with an [event.Problem] for a key that cannot sign a log.
func (p *BundlePlan) SetKey(signer crypto.Signer) error {
	key, ok := signer.(ed25519.PrivateKey)
	if !ok {
		return problem("", "a log is signed with Ed25519, and this key is of another kind", `make one with "gate keygen"`)
	}
	p.Key = key
	return nil
}

// CheckOutput fails if the bundle would be written over one of the files.
func (p *BundlePlan) CheckOutput(kept ...string) error { return files.CheckDistinct(p.Out, kept...) }

// CreateBundle judges the ledgers in c.Events, appends what is new in them to
// the log, signs it, asks the witnesses and writes the bundle. c.Bundle may pin
// the witnesses' keys and lower how many must answer.
//
// Whatever the verdicts, they are evidence: the policy stage never fails. If
// another stage does, no bundle is made and there is no summary. The error is
// for a bad plan, rules that do not fit, or a failed write.
func CreateBundle(ctx context.Context, c gate.Config, plan BundlePlan) (*gate.Result, *bundle.Summary, error) {
	plan.Tenant = cmp.Or(plan.Tenant, bundle.DefaultTenant(plan.Key))
	plan.Kept = cmp.Or(plan.Kept, filepath.Join(DefaultLogs, plan.Tenant+".zip"))
	log, err := bundle.NewLog(plan.Tenant, plan.Key)
	if err != nil {
		return nil, nil, err
	}
	lock, err := lockLog(plan.Kept)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot lock the log: %w", err)
	}
	defer func() { _ = lock.Unlock() }() // the lock ends with the process at the latest

	m := &bundleMaker{plan: plan, log: log}
	summary, err := m.create(ctx, c)
	return m.result, summary, err
}

// lockLog keeps two processes from extending one log at once: each would sign a fork.
func lockLog(kept string) (*flock.Flock, error) {
	if err := os.MkdirAll(filepath.Dir(kept), 0o755); err != nil {
		return nil, err
	}
	lock := flock.New(kept + ".lock")
	return lock, lock.Lock()
}

type bundleMaker struct {
	plan   BundlePlan
	log    *bundle.Log
	result *gate.Result
}

func (m *bundleMaker) fail(problems ...event.Problem) {
	m.result.Fail(&m.result.Stages.Bundle, problems...)
}
func (m *bundleMaker) note(text string) { m.result.Note(&m.result.Stages.Bundle, text) }
func (m *bundleMaker) failed() bool     { return m.result.Failed() != nil }

func (m *bundleMaker) create(ctx context.Context, c gate.Config) (*bundle.Summary, error) {
	resumeProblems := m.resume()
	sizeBefore := m.log.Size()

	c.Outputs = []string{m.plan.Out, m.plan.Kept}
	lines := newLedgerLines(&m.log.Ledgers)
	judged := gate.JudgeLedgers(c, lines.add)
	m.result = judged.Result
	m.fail(resumeProblems...)
	m.result.Fail(&m.result.Stages.Input, lines.secrets...)
	if m.failed() {
		return nil, nil
	}
	missing := m.checkContinuity(lines.comparison.Departures())
	if m.failed() {
		return nil, nil
	}
	if m.result.Judgement.CoversNoCall() {
		m.note("the rules cover none of the tools that were called; are they the right ones?")
	}
	lines.takeVerdicts(m.result.Judgement)
	if err := m.extend(lines.handOver(m.result.Chains), missing, judged.Rules, c.Permissions); err != nil {
		return nil, err
	}

	sealed, err := m.seal()
	if err != nil {
		return nil, err
	}
	cosigned := m.askWitnesses(ctx, sealed, judged.Witnesses, c.Bundle.MinWitnesses)
	if len(cosigned) > 0 {
		err = durable.Write(m.plan.Kept, 0o644, sealed.Write)
	}
	if err != nil || m.failed() {
		return nil, err
	}
	if sealed.Unpacked > bundle.DefaultMaxBytes {
		m.note(fmt.Sprintf("the bundle is so large that verifying it takes --max-bytes %d", sealed.Unpacked))
	}
	if err := durable.Write(m.plan.Out, 0o644, sealed.Write); err != nil {
		return nil, err
	}
	key := m.log.Key()
	return &bundle.Summary{
		File:     m.plan.Out,
		Kept:     m.plan.Kept,
		Origin:   key.Name,
		Key:      key.VKey(checkpoint.Plain),
		RawKey:   key.Base64(),
		Tree:     sealed.Checkpoint.Tree,
		Extends:  sizeBefore,
		Observed: m.log.Observed,
		Cosigned: cosigned,
		Notes:    notesOf(&m.result.Stages.Bundle),
	}, nil
}

// resume takes over the kept bundle's records. It also looks at the file about
// to be replaced, which may be all that is left of the log.
func (m *bundleMaker) resume() (problems []event.Problem) {
	kept, out := m.plan.Kept, m.plan.Out
	if _, err := os.Stat(kept); !errors.Is(err, fs.ErrNotExist) {
		if err := files.WithRegular(kept, m.log.Resume); err != nil {
			problems = append(problems, m.resumeProblem(kept, err))
		}
	}
	if info, err := os.Stat(out); out != kept && err == nil && info.Mode().IsRegular() && !areCopies(out, kept) {
		if err := files.WithRegular(out, m.log.Resume); err != nil && !errors.Is(err, bundle.ErrOtherLog) {
			problems = append(problems, m.resumeProblem(out, err))
		}
	}
	return problems
}

// areCopies is true of the two files after every run, and saves verifying the same bytes twice.
func areCopies(a, b string) bool {
	digest := digestOfFile(a)
	return digest != "" && digest == digestOfFile(b)
}

// digestOfFile is empty if the file cannot be read.
func digestOfFile(name string) string {
	sum := sha256.New()
	err := files.WithRegular(name, func(content io.ReaderAt, size int64) error {
		_, err := io.Copy(sum, io.NewSectionReader(content, 0, size))
		return err
	})
	if err != nil {
		return ""
	}
	return string(sum.Sum(nil))
}

func (m *bundleMaker) resumeProblem(name string, err error) event.Problem {
	if errors.Is(err, checkpoint.ErrForked) {
		return problem(name, "this bundle and "+m.plan.Kept+" hold different histories of one log",
			"remove the one that witnesses and auditors have not seen")
	}
	reason := files.Reason(err)
	if p, ok := errors.AsType[*attestation.Problem](err); ok {
		reason = p.Summary()
	}
	return problem(name, "the log cannot be extended from this file: "+reason,
		"put the log's latest bundle here, or start another log with --tenant NAME")
}

// checkContinuity returns the ends of the ledgers that may be left out.
func (m *bundleMaker) checkContinuity(departures []bundle.Departure) (missing []bundle.Line) {
	m.result.FailRewritten(departures, "the signed log")
	for _, gone := range departures {
		if gone.File == "" {
			missing = append(missing, gone.End)
		}
	}
	ledgers := words.Count(len(missing), "ledger") + " of earlier bundles"
	switch {
	case len(missing) == 0:
	case m.plan.AllowMissing:
		m.note(ledgers + " not given; the records stay, and the bundle says so")
	default:
		cause := fmt.Sprintf(
			"%s cannot be found among these files: left out, or rewritten from the start (one ended in %s)",
			ledgers, missing[0].Hash)
		m.fail(problem(m.plan.Kept, cause, "give the earlier ledgers too, "+
			"add --allow-missing if they were removed on purpose, or start another log with --tenant NAME"))
	}
	return missing
}

// extend appends the rules if they are new, the missing ledgers, and the entries.
func (m *bundleMaker) extend(
	entries []*bundle.Entry, missing []bundle.Line, rules *policy.Rules, permissions []string,
) error {
	inForce, err := policyOf(rules, permissions)
	if err != nil {
		return err
	}
	var since time.Time // the time of the first new line
	isNew := func(e *bundle.Entry) bool { return !m.log.Ledgers.Has(e.Line.Hash) }
	if i := slices.IndexFunc(entries, isNew); i >= 0 {
		since = entries[i].At
	}
	if err := m.log.Activate(inForce, since); err != nil {
		return problem(rules.Sources[0].Name, "the rules cannot be put in a bundle: "+err.Error(),
			"keep them under the limit, with numbers that a float can hold")
	}
	for _, end := range missing {
		if err := m.log.Missing(end); err != nil {
			return err
		}
	}
	for _, e := range entries {
		if err := m.log.Add(e); err != nil {
			return err
		}
	}
	return nil
}

// seal signs the log and stores it, so that nobody sees a signature which the
// next run could forget.
func (m *bundleMaker) seal() (*bundle.Sealed, error) {
	if err := errors.Join(m.result.CheckOutput(m.plan.Out), m.result.CheckOutput(m.plan.Kept)); err != nil {
		return nil, err
	}
	sealed, err := m.log.Seal()
	if err != nil {
		return nil, err
	}
	return sealed, durable.Write(m.plan.Kept, 0o644, sealed.Write)
}

func problem(file, cause, fix string) event.Problem {
	return event.Problem{Place: event.Place{File: file}, Cause: cause, Fix: fix}
}

func notesOf(stage *gate.Stage) []string {
	var notes []string
	for _, note := range stage.Notes {
		notes = append(notes, note.String())
	}
	return notes
}

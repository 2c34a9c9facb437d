package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/agentgate/agentgate/attestation"
	"github.com/agentgate/agentgate/attestation/checkpoint"
)

// DefaultMaxBytes is how large a member may be, unpacked.
const DefaultMaxBytes = 256 << 20

// Options are what the recipient of a bundle trusts and demands.
type Options struct {
	// LogKey must have signed. Without one, verification fails.
	LogKey checkpoint.Key
	// Witnesses are the named keys whose cosignatures count.
	Witnesses []checkpoint.Key
	// MinWitnesses is how many must have cosigned. Nil means that too few is
	// only a warning, unless MaxAge is set: then it means one.
	MinWitnesses *int
	// MaxAge is how old a cosignature may be at Now. Nil means any age.
	MaxAge *time.Duration
	Now    time.Time
	// RequireAll fails a bundle that holds only some of its log's records.
	RequireAll bool
	// MaxBytes is [DefaultMaxBytes] if it is 0.
	MaxBytes int64
}

// A Report is what was found in a bundle. Its text is the bundle's own, and is
// to be believed only if there are no Problems.
type Report struct {
	Problems []*attestation.Problem `json:"-"`
	Warnings []*attestation.Problem `json:"-"`

	Tenant string `json:"tenant"`
	Origin string `json:"origin"`
	checkpoint.Tree
	// Signer is the log key, in base64: the pinned one, or else the claimed one.
	Signer string `json:"signer"`
	Pinned bool   `json:"pinned"`
	// Scope is the label that the unsigned manifest gives the selection.
	Scope Scope `json:"scope"`
	// Verified counts the records proven to be in the log.
	Verified int64 `json:"records_verified"`
	Complete bool  `json:"complete"`

	// Witnesses has the best cosignature of each pinned witness that gave one.
	Witnesses []Witnessed `json:"witnesses"`
	// WitnessedUpTo is how many records as many witnesses as required have seen.
	WitnessedUpTo int64 `json:"witnessed_up_to"`

	Observed Observed `json:"observed"`
	// Objected are the first of the observed calls that would not pass.
	Objected []*Objected `json:"objected,omitempty"`
	Actions  []*Action   `json:"actions"`
	Changes  []*Change   `json:"changes"`
	// Ledgers is empty unless the bundle was made from gate ledgers.
	Ledgers Ledgers `json:"-"`
}

// Relabel replaces each name that the bundle supplied, as to redact it. It
// leaves the problems and warnings alone.
func (r *Report) Relabel(label func(string) string) {
	relabel := func(texts ...*string) {
		for _, text := range texts {
			*text = label(*text)
		}
	}
	history := func(h *History) {
		relabel(&h.ID)
		for i := range h.Approvers {
			relabel(&h.Approvers[i])
		}
		for i, step := range h.Steps {
			relabel(&h.Steps[i].Type, &h.Steps[i].By)
			for j := range step.Groups {
				relabel(&step.Groups[j])
			}
		}
	}
	relabel(&r.Tenant, &r.Origin, &r.Scope.Kind, &r.Scope.ID)
	for _, a := range r.Actions {
		relabel(&a.Tool, &a.Agent)
		history(&a.History)
	}
	for _, call := range r.Objected {
		relabel(&call.ID, &call.Tool, &call.Reason, &call.Outcome)
	}
	for _, c := range r.Changes {
		relabel(&c.Proposer)
		history(&c.History)
	}
}

// A Scope says which records a bundle is meant to hold.
type Scope struct {
	Kind string `json:"kind"` // all, action or changes
	ID   string `json:"id,omitempty"`
}

const scopeAll = "all"

// Verify checks the zip in r. The bundle is good if there is no error and the
// report has no problems. An error is a [*attestation.Problem]: the bundle cannot be read.
func Verify(r io.ReaderAt, size int64, options Options) (*Report, error) {
	v := &verifier{Options: options}
	if err := v.run(r, size); err != nil {
		return nil, err
	}
	return &v.Report, nil
}

type verifier struct {
	Options
	Report
	archive  *archive
	manifest manifest
	key      checkpoint.Key // the log's, under its name
	// keep, if set, is given the body of each verified record.
	keep      func(body string)
	witnessed []*checkpoint.Checkpoint
}

func (v *verifier) run(r io.ReaderAt, size int64) (err error) {
	if v.archive, err = openArchive(r, size, cmp.Or(v.MaxBytes, DefaultMaxBytes)); err != nil {
		return err
	}
	if v.manifest, err = readManifest(v.archive); err != nil {
		return err
	}
	v.Tenant = v.manifest.Tenant
	v.Scope = v.manifest.Scope
	v.chooseKey()
	var notes checkpoints
	if err := readJSON(v.archive, checkpointsName, &notes); err != nil {
		return err
	}
	if err := v.checkMain(notes.Main.Note); err != nil {
		return err
	}
	if err := v.checkWitnesses(notes.Witnessed); err != nil {
		return err
	}
	history := newReplay(v)
	err = v.checkRecords(history)
	if errors.Is(err, errTooManyProblems) {
		return nil
	}
	if err != nil {
		return err
	}
	v.checkCompleteness()
	history.finish()
	return v.checkDigests()
}

func (v *verifier) chooseKey() {
	m := &v.manifest
	v.key = checkpoint.Key{Name: m.KeyName, Public: v.LogKey.Public}
	v.Pinned = v.LogKey.Public != nil
	const fix = "check that this is the log you mean; if it is, someone else made this bundle"
	switch claimed, _ := checkpoint.ParseKey(m.Key); {
	case !v.Pinned:
		v.key.Public = claimed.Public
		v.fail("", "get the key from the log's owner by another route, and give it with --log-key",
			"no log key is pinned, and a bundle cannot vouch for itself; it claims to be signed by %s",
			cmp.Or(claimed.Base64(), "nobody"))
	case m.Key != "" && m.Key != v.key.Base64():
		v.fail(manifestName, fix, "the bundle claims to be signed by %s, which is not the pinned %s", m.Key, v.key.Base64())
	case v.LogKey.Name != "" && v.LogKey.Name != m.KeyName:
		v.fail(manifestName, fix, "the bundle is of the log %q, but the one pinned is %q", m.KeyName, v.LogKey.Name)
	}
	v.Signer = v.key.Base64()
}

func (v *verifier) signedByLog(c *checkpoint.Checkpoint) bool {
	valid, _ := c.Signatures(v.key, checkpoint.Plain)
	return len(valid) > 0
}

func (v *verifier) checkMain(note string) error {
	main, err := checkpoint.Parse(note)
	if err != nil {
		return unreadable(checkpointsName, "the main checkpoint is missing or cannot be read: %v", err)
	}
	v.Origin = main.Origin
	v.Tree = main.Tree
	if !v.signedByLog(main) {
		v.fail(checkpointsName, "check --log-key; if it is right, the bundle was altered or forged",
			"the main checkpoint is not signed by the log's key")
	}
	if m := &v.manifest; main.Origin != m.Origin || main.Size != *m.Size {
		v.fail(manifestName, fixCopy,
			"it says %q at size %d, but the checkpoint is of %q at size %d", m.Origin, *m.Size, main.Origin, main.Size)
	}
	return nil
}

// checkCompleteness goes by the signed size. The scope is only a label.
func (v *verifier) checkCompleteness() {
	v.Complete = v.Verified == v.Size && v.Size > 0
	partial := fmt.Sprintf("only %d of the log's %d records are verified", v.Verified, v.Size)
	switch {
	case v.Complete:
	case v.Verified == 0:
		v.fail(recordsName, "ask for a bundle that holds the records in question",
			"no record is verified, so the bundle proves nothing")
	case v.Scope.Kind == scopeAll:
		v.fail(recordsName, fixCopy, "%s, yet the bundle says that it holds them all", partial)
	case v.RequireAll:
		v.fail(recordsName, `ask for a bundle of scope "all"`, "incomplete: %s", partial)
	default:
		v.warn("incomplete: %s, and the others may say anything; --require-all makes this a failure", partial)
	}
}

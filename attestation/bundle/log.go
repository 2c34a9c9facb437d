package bundle

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentgate/agentgate/attestation/canonical"
	"github.com/agentgate/agentgate/attestation/checkpoint"
)

// A Log is the owner's side: records are appended to it, and each bundle holds
// them all. It reads no clock, so the same appends give the same tree.
type Log struct {
	// Ledgers and Observed sum up the records so far.
	Ledgers  Ledgers
	Observed Observed

	tenant    string
	signer    checkpoint.Signer
	bodies    bodies
	hashes    checkpoint.Hashes
	at        time.Time // of the last record that had a time
	changes   int
	witnessed []*checkpoint.Checkpoint // the oldest first
	document  canonical.Document       // only its memory is kept
}

// DefaultTenant names a log after its key, so that no two share an origin.
func DefaultTenant(key ed25519.PrivateKey) string {
	sum := sha256.Sum256(key.Public().(ed25519.PublicKey))
	return "gate-" + hex.EncodeToString(sum[:6])
}

// CheckTenant fails unless the name is fit for a log and for a file.
func CheckTenant(tenant string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyz0123456789-_."
	if tenant == "" || len(tenant) > 100 || tenant[0] == '.' || strings.Trim(tenant, allowed) != "" {
		return errors.New(`a tenant is up to 100 small letters, digits, "-", "_" and ".", and does not start with "."`)
	}
	return nil
}

// NewLog returns an empty log, whose origin is omnios/TENANT.
func NewLog(tenant string, key ed25519.PrivateKey) (*Log, error) {
	if err := CheckTenant(tenant); err != nil {
		return nil, err
	}
	return &Log{tenant: tenant, signer: checkpoint.Signer{Name: "omnios/" + tenant, Private: key}}, nil
}

// Key returns the log's public key, named after its origin.
func (l *Log) Key() checkpoint.Key { return l.signer.Key() }

// Size is the number of records.
func (l *Log) Size() int64 { return l.hashes.Size() }

// ErrOtherLog means that a file is not a bundle of the log that was to resume.
var ErrOtherLog = errors.New("it is not a bundle of this log and key")

// Resume takes over the records of an earlier bundle, so that the next one
// extends it. Of several, given newest first, the longest counts. If they
// disagree, the error is [checkpoint.ErrForked].
func (l *Log) Resume(r io.ReaderAt, size int64) error {
	earlier := &Log{tenant: l.tenant, signer: l.signer}
	v := &verifier{Options: Options{LogKey: l.Key(), RequireAll: true, MaxBytes: math.MaxInt64}, keep: earlier.keep}
	switch err := v.run(r, size); {
	case v.manifest.Origin != l.signer.Name || v.manifest.Key != l.Key().Base64():
		return ErrOtherLog
	case err != nil:
		return err
	case len(v.Problems) > 0:
		return v.Problems[0]
	}
	if shared := min(l.Size(), earlier.Size()); l.hashes.Tree(shared) != earlier.hashes.Tree(shared) {
		return checkpoint.ErrForked
	}
	witnessed := l.witnessed
	if earlier.Size() > l.Size() {
		last, _ := parseRecord(earlier.bodies.last) // it was verified
		earlier.Ledgers = v.Ledgers
		earlier.Observed = v.Observed
		earlier.changes = len(v.Changes)
		earlier.at = last.at
		*l = *earlier
	}
	slices.Reverse(v.witnessed) // a bundle lists the newest first
	l.witnessed = append(v.witnessed, witnessed...)
	return nil
}

func (l *Log) keep(body string) {
	l.bodies.add(body)
	l.hashes.Append([]byte(body))
}

// A body is a record as the log holds it.
type body[T any] struct {
	At      jsontext.Value `json:"at"`
	Data    T              `json:"data"`
	Prev    string         `json:"prev"`
	Seq     int64          `json:"seq"`
	Tenant  string         `json:"tenant"`
	Type    string         `json:"type"`
	Version int            `json:"v"`
}

// appendRecord gives a record without a time that of the one before.
func appendRecord[T any](l *Log, kind string, at time.Time, data T) error {
	if at.Unix() > 0 {
		l.at = at.Truncate(time.Millisecond)
	}
	var prev [sha256.Size]byte
	if l.Size() > 0 {
		prev = sha256.Sum256([]byte(l.bodies.last))
	}
	text, err := json.Marshal(body[T]{
		At:      seconds(l.at),
		Data:    data,
		Prev:    hex.EncodeToString(prev[:]),
		Seq:     l.Size(),
		Tenant:  l.tenant,
		Type:    kind,
		Version: formatVersion,
	}, jsontext.AllowInvalidUTF8(true))
	if err == nil {
		err = l.document.Parse(text, canonical.Bundle)
	}
	if err != nil {
		return err
	}
	text = l.document.Append(text[:0])
	// A record that cannot be read back would end the log.
	if len(text) > maxBodyBytes {
		return fmt.Errorf("a record would be larger than the limit of %d MiB", maxBodyBytes>>20)
	}
	l.keep(string(text))
	return nil
}

func seconds(t time.Time) jsontext.Value {
	return strconv.AppendFloat(nil, float64(max(0, t.UnixMilli()))/1000, 'f', 3, 64)
}

// Activate makes a JSON object the policy of the entries that follow, unless it
// is that already. It must come before the first entry.
func (l *Log) Activate(policy []byte, at time.Time) error {
	hash, err := Digest(string(policy))
	if err != nil || hash == l.Ledgers.policy {
		return err
	}
	// Whoever holds the key sets the rules alone, and a quorum of 1 says so.
	type setting struct {
		ID       string         `json:"id,omitempty"`
		By       string         `json:"by,omitempty"`
		Kind     string         `json:"kind,omitempty"`
		Quorum   int            `json:"quorum,omitzero"`
		Key      string         `json:"log_public_key,omitempty"`
		Profile  string         `json:"profile,omitempty"`
		Change   string         `json:"change,omitempty"`
		Policy   jsontext.Value `json:"policy,omitzero"`
		Hash     string         `json:"policy_hash,omitempty"`
		Previous string         `json:"previous_hash,omitempty"`
	}
	if l.Size() == 0 {
		created := setting{Quorum: 1, Key: l.Key().Base64(), Profile: profile}
		if err := appendRecord(l, tenantCreated, at, created); err != nil {
			return err
		}
	}
	l.changes++
	id := fmt.Sprintf("chg-%04d", l.changes)
	proposed := setting{ID: id, By: l.tenant, Kind: "policy", Quorum: 1}
	if err := appendRecord(l, changeProposed, at, proposed); err != nil {
		return err
	}
	if err := appendRecord(l, changeApplied, at, setting{ID: id}); err != nil {
		return err
	}
	activated := setting{By: l.tenant, Change: id, Policy: policy, Hash: hash, Previous: l.Ledgers.policy}
	l.Ledgers.activate(hash)
	return appendRecord(l, policyActivated, at, activated)
}

// An Entry is what a log keeps of one ledger line. Its text must be fit for
// third parties to read.
type Entry struct {
	Line    Line      `json:"line"`
	At      time.Time `json:"-"`
	Kind    string    `json:"kind,omitempty"` // empty for a call
	ID      string    `json:"id,omitempty"`
	Tool    string    `json:"tool,omitempty"`
	Agent   string    `json:"agent,omitempty"`
	Session string    `json:"session,omitempty"`
	Outcome string    `json:"outcome,omitempty"`
	// ArgsDigest is the [Digest] of the arguments, if they were captured.
	ArgsDigest string `json:"params_digest,omitempty"`
	// ApprovedBy are the people who approved the call, as the ledger has them.
	ApprovedBy []string `json:"approved_by,omitempty"`
	// Verdict is nil for a line that was not judged.
	*Verdict
}

// A Verdict is a decision with its grounds.
type Verdict struct {
	Decision  Decision `json:"decision"`
	Approvals int      `json:"approvals_required"`
	Reasons   []string `json:"reasons"`
	Rules     []string `json:"rules"`
	// Waived are the rules that would have objected but for a waiver.
	Waived    []string `json:"waived,omitempty"`
	Unchecked bool     `json:"unchecked,omitzero"`
	// Also are the other rules that fired on a refused call, and Notices those that only remark on a call.
	Also    []string `json:"also,omitempty"`
	Notices []string `json:"notices,omitempty"`
}

// Add appends a record of a line that the log does not have. A line that it has
// stays as it is; if the same policy is now stricter with it, as when a late
// call fills a limit, a record says so. A verdict never becomes milder, or
// leaving calls out would clear a refusal.
func (l *Log) Add(e *Entry) error {
	r := record{kind: ledgerEvent, line: e.Line}
	if e.Verdict != nil {
		r.kind = actionObserved
		r.decision = e.Decision
		r.policyHash = l.Ledgers.policy
	}
	if logged, known := l.Ledgers.lines[e.Line.Hash]; known {
		if e.Verdict == nil || logged.policy != r.policyHash || !r.decision.stricter(logged.decision) {
			return nil
		}
		r.kind = ledgerRevised
	}
	l.Ledgers.add(&r, &l.Observed)
	return appendRecord(l, r.kind, e.At, struct {
		*Entry
		Policy string `json:"policy_hash,omitempty"`
	}{Entry: e, Policy: r.policyHash})
}

// Missing records that the ledger which ended in this line is no longer given.
func (l *Log) Missing(end Line) error {
	l.Ledgers.add(&record{kind: ledgerMissing, line: end}, &l.Observed)
	return appendRecord(l, ledgerMissing, time.Time{}, Entry{Line: end})
}

// latestWitnessed keeps the checkpoints that are some witness's latest.
func (l *Log) latestWitnessed() []*checkpoint.Checkpoint {
	newestFirst := slices.Clone(l.witnessed)
	slices.Reverse(newestFirst)
	slices.SortStableFunc(newestFirst, func(a, b *checkpoint.Checkpoint) int { return int(b.Size - a.Size) })
	var kept []*checkpoint.Checkpoint
	var signers []string
	isNew := func(signer string) bool { return !slices.Contains(signers, signer) }
	for _, c := range newestFirst {
		if len(kept) < maxWitnessed && slices.ContainsFunc(c.Signers(), isNew) {
			kept = append(kept, c)
			signers = append(signers, c.Signers()...)
		}
	}
	return kept
}

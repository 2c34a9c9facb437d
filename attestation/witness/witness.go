// Package witness cosigns the checkpoints of logs that have only grown, and
// asks other witnesses to.
//
// Start with [Init] and [Open]. [Witness.Serve] answers c2sp.org/tlog-witness
// and agentdryrun's JSON protocol, [Witness.Pull] fetches checkpoints, and
// [Witness.Report] sums up a month. [Client] is the log's side.
//
// A cosignature says that the witness saw this tree at this time, signed by the
// log's pinned key, and that it extends every tree cosigned before. It does not
// say that the records are true or complete. A log's first checkpoint is taken as it is.
//
// # Requests
//
//	POST /add-checkpoint             c2sp.org/tlog-witness, with Ed25519 cosignatures
//	GET  /HASH/checkpoint            the last cosigned checkpoint of the origin with that SHA-256
//	POST /witness/v1/add-checkpoint  agentdryrun's JSON: origin, old_size, proof and note
//	GET  /witness/v1/info            the witness's name, key and logs
//
//	                                       C2SP  JSON
//	malformed                              400   422
//	unknown origin                         404   403
//	not signed by the pinned key           403   403
//	the old size is not the one held       409   409
//	a smaller log                          400   422  kept in the history
//	a bad proof, or two roots at one size  422   422  kept in the history
//
// The JSON's 409 has the size that is held, as known_size.
//
// For two roots at one size, version 1.0.0 of C2SP has 409 and its later draft 422, so the
// client takes both as a fork. The history has one JSON Lines file a month, from which nothing
// is dropped. A witness whose state is damaged, or gone while its history is there, does not start.
package witness

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/agentgate/agentgate/attestation/checkpoint"
	"github.com/agentgate/agentgate/attestation/witness/logbook"
)

// A Witness is safe for concurrent use, also by several processes.
type Witness struct {
	// Notify, if set, is told of each entry that is added to the history, and
	// Trouble of each request that failed through no fault of its sender.
	Notify  func(logbook.Entry)
	Trouble func(error)

	signer checkpoint.Signer
	// kind is that of cosignatures outside C2SP, which knows only one.
	kind             checkpoint.Kind
	logs             []*watchedLog
	interval, maxGap time.Duration
	statePath        string

	mu sync.Mutex
	// recent says when each entry was last written; see [Witness.record].
	recent map[logbook.Entry]time.Time
}

// A watchedLog is a log that the witness answers for.
type watchedLog struct {
	name, origin string
	key          checkpoint.Key // without Public if none is pinned
	// feed is the address below which the log publishes, if it is pulled.
	feed                 string
	postBack, trustFirst bool
}

// Key returns the witness's public key.
func (w *Witness) Key() checkpoint.Key { return w.signer.Key() }

// Origins lists the logs that the witness answers for.
func (w *Witness) Origins() []string {
	origins := make([]string, len(w.logs))
	for i, log := range w.logs {
		origins[i] = log.origin
	}
	return origins
}

func (w *Witness) logOf(origin string) *watchedLog {
	for _, log := range w.logs {
		if log.origin == origin {
			return log
		}
	}
	return nil
}

// Anyone can cause these, so they are not recorded.
var (
	errUnpinned = errors.New("no key is pinned for this log")
	errUnsigned = errors.New("the checkpoint is not signed by the log's pinned key")
)

// A conflict means that the proof starts from another size than the one held.
type conflict struct{ size int64 }

func (c conflict) Error() string { return fmt.Sprintf("the witness holds size %d", c.size) }

// A Refusal means that a checkpoint was signed by its log, but not shown to
// extend the one that the witness cosigned last.
type Refusal struct{ Reason string }

func (r Refusal) Error() string { return "refused: " + r.Reason }

// A submission is a request for a cosignature, in any protocol.
type submission struct {
	log        *watchedLog
	checkpoint *checkpoint.Checkpoint
	old        int64
	proof      tlog.TreeProof
	kind       checkpoint.Kind
	// offered is the key that a pulled log claims.
	offered checkpoint.Key
	// proofErr, if set, says why the log gave no proof.
	proofErr error
}

// cosign is the one place where a checkpoint is cosigned. The line is handed
// out only once the new state is on disk.
func (w *Witness) cosign(s submission) (line string, err error) {
	err = w.withState(func(st *state) error {
		held := st.of(s.log.origin)
		key, err := s.trustedKey(held)
		if err != nil {
			return err
		}
		signatures, invalid := s.checkpoint.Signatures(key, checkpoint.Plain)
		if len(signatures) == 0 || invalid > 0 {
			return errUnsigned
		}
		if s.old != held.Size {
			return conflict{size: held.Size}
		}
		entry := logbook.Entry{Log: s.log.name, Origin: s.log.origin, From: held.Size, To: s.checkpoint.Size}
		if reason := s.check(held.Tree); reason != nil {
			entry.Detail = logbook.RefusedPrefix + reason.Error()
			entry.Checkpoint = s.checkpoint.With(signatures[0].Line)
			entry.Held = held.Note
			if err := w.record(entry); err != nil {
				return err
			}
			return Refusal{Reason: reason.Error()}
		}
		if line, err = s.checkpoint.Sign(w.signer, s.kind); err != nil {
			return err
		}
		held.Tree = s.checkpoint.Tree
		held.Note = s.checkpoint.With(signatures[0].Line, line)
		if s.log.key.Public == nil {
			held.FirstKey = key.Base64()
		}
		st.Logs[s.log.origin] = held
		if err := w.save(st); err != nil {
			return err
		}
		entry.OK = true
		return w.record(entry)
	})
	if err != nil {
		return "", err
	}
	return line, nil
}

func (s *submission) trustedKey(held heldLog) (checkpoint.Key, error) {
	key := s.log.key
	switch {
	case key.Public != nil:
	case s.log.trustFirst && held.FirstKey != "":
		first, err := checkpoint.ParseKey(held.FirstKey)
		key.Public = first.Public
		return key, err
	case s.log.trustFirst && s.offered.Public != nil:
		key.Public = s.offered.Public
	default:
		return key, errUnpinned
	}
	return key, nil
}

// check gives the reason to refuse, if there is one.
func (s *submission) check(held checkpoint.Tree) error {
	switch {
	case s.checkpoint.Origin != s.log.origin:
		return fmt.Errorf("the checkpoint is of another log, %q", s.checkpoint.Origin)
	case s.proofErr != nil:
		return s.proofErr
	}
	return s.checkpoint.Extends(held, s.proof)
}

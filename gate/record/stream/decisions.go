package stream

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/attestation/durable"
	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/policy/event"
)

// An SDK's own approval step stops a call before its tool is reached, or pauses the
// tool and later starts it again. Either way the ledger gets one call.

// digest names a call by what a person is shown of it. Some SDKs show no id.
func (r *request) digest() string { return event.Digest(r.requested, r.session, r.tool) }

// approvals are those that no call has used yet, by the call's digest and its id, if that is known.
type approvals map[approvalKey][]string

type approvalKey struct{ digest, id string }

func (a approvals) keyFor(r *request) approvalKey {
	key := approvalKey{digest: r.digest(), id: r.id}
	if a[key] == nil {
		key.id = ""
	}
	return key
}

// of prefers the names that it was given to an SDK's word that somebody approved.
func (a approvals) of(r *request) []string {
	if len(a) > 0 {
		if named := a[a.keyFor(r)]; named != nil {
			return named
		}
	}
	return r.approvedBy
}

func (a approvals) forget(r *request) {
	if len(a) > 0 {
		delete(a, a.keyFor(r))
	}
}

func (s *server) approve(r *request) error {
	if r.tool == "" || r.requested == "" || len(r.approvedBy) == 0 {
		return errors.New(`an approval needs the call's "tool" and "params", and names in "approved_by"`)
	}
	key := approvalKey{digest: r.digest(), id: r.id}
	for _, name := range r.approvedBy {
		isSame := func(other string) bool { return strings.EqualFold(other, name) }
		if !slices.ContainsFunc(s.approvals[key], isSame) {
			s.approvals[key] = append(s.approvals[key], name)
		}
	}
	return nil
}

func rejected() *guard.Refusal {
	return &guard.Refusal{
		Code:  guard.CodeApprovalDenied,
		Cause: "a person rejected this call",
		Fix:   "do not repeat it; ask the user how to go on",
	}
}

func (s *server) reject(r *request) error {
	s.approvals.forget(r)
	id, isPaused := s.pauses.find(r)
	if !isPaused {
		_, err := s.guard.TurnAway(guard.Request{Event: s.eventOf(r), Notes: s.notes}, rejected())
		return err
	}
	r.id = id
	if err := s.pauses.write(r, rejectedMark); err != nil {
		return err
	}
	return s.guard.Add(resultOf(r, event.Denied, event.TextArgs(rejected().Cause)))
}

func (s *server) pause(r *request) error {
	if r.id == "" || r.tool == "" {
		return errors.New(`a pause needs the "id", "tool" and "params" of its call`)
	}
	if call := s.end(r); call.approvedBy != nil {
		s.approvals[approvalKey{digest: r.digest(), id: r.id}] = call.approvedBy
	}
	return s.pauses.write(r, pausedMark)
}

// pauses are files, since another process may resume the call. Each holds a mark and the call's id.
type pauses struct{ guard *guard.Guard }

const (
	pausedMark   = "paused "
	rejectedMark = "rejected "
)

func (p pauses) path(r *request) string {
	return filepath.Join(p.guard.StateDir(), "paused", p.guard.Key().Digest(r.digest())+".gate-state")
}

func (p pauses) write(r *request, mark string) error {
	return durable.Write(p.path(r), 0o600, durable.Bytes([]byte(mark+r.id)))
}

// find returns the id of the paused call that a person has decided on.
func (p pauses) find(r *request) (id string, isPaused bool) {
	text, _ := os.ReadFile(p.path(r)) // mostly there is none
	id, isPaused = strings.CutPrefix(string(text), pausedMark)
	return id, isPaused && (r.id == "" || r.id == id)
}

// resume uses the pause up. In doubt there was none, and the call counts twice.
func (p pauses) resume(r *request) (isResumed, wasRejected bool) {
	if r.id == "" {
		return false, false
	}
	path := p.path(r)
	text, _ := os.ReadFile(path) // mostly there is none
	wasRejected = bytes.Equal(text, []byte(rejectedMark+r.id))
	wasPaused := bytes.Equal(text, []byte(pausedMark+r.id))
	return (wasPaused || wasRejected) && os.Remove(path) == nil, wasRejected
}

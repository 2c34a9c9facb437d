package guard

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/agentgate/agentgate/attestation/durable"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// Store says how much of each event is written. Secrets and personal numbers are always redacted.
type Store string

// The stores. The zero value is not set, and leaves out bodies.
const (
	// StoreNoBodies leaves out file bodies and the output of tools.
	StoreNoBodies Store = "no-bodies"
	// StoreAll leaves out nothing.
	StoreAll Store = "all"
	// StoreNeeded keeps only what the rules read.
	StoreNeeded Store = "needed"
)

// Set chooses by name, for a flag.
func (s *Store) Set(name string) error {
	if !slices.Contains([]Store{StoreNoBodies, StoreAll, StoreNeeded}, Store(name)) {
		return fmt.Errorf("use one of: %s, %s, %s", StoreNoBodies, StoreAll, StoreNeeded)
	}
	*s = Store(name)
	return nil
}

const (
	// MaxArgsBytes keeps a line well below what readers accept. Larger arguments
	// are stored as unknown.
	MaxArgsBytes = 16 << 20
	// maxErrorBytes is how much of a failed call's messages is kept as its reason.
	maxErrorBytes = 1000
)

// stored returns the event as it goes to the ledger, which then redacts it.
func (g *Guard) stored(e event.Event) event.Event {
	original := e
	key := g.Key()
	e.Args.JSON = g.options.Known.HideInJSON(e.Args.JSON)
	e.Output = g.options.Known.HideInJSON(e.Output)
	if writes := writesOf(&e, key); len(writes) > 0 {
		e.ChangeFacts().Writes = writes
	}
	if g.options.Store != StoreAll {
		omitBodies(&e, key)
	}
	if e.Kind == event.Result {
		g.learnFrom(&original, &e)
	}
	g.hideLearned(&e)
	if g.options.Store == StoreNeeded && e.Kind != event.FileChange && e.Kind != event.Command {
		g.options.Rules.Keep(&e)
	}
	if len(e.Args.JSON) > MaxArgsBytes {
		e.Args = event.Args{}
	}
	if len(e.Output) > MaxArgsBytes {
		e.Output = ""
	}
	return e
}

// writesOf lists the files to which a call gives a content that it shows whole.
func writesOf(e *event.Event, key redact.Key) []event.Written {
	var writes []event.Written
	for _, touch := range policy.ActionsOf(e).Touches {
		if !touch.How.Changes() {
			continue
		}
		// Only the last change of a file says what is in it.
		writes = slices.DeleteFunc(writes, func(w event.Written) bool { return w.Path == touch.Path })
		if content, ok := touch.Body.Content(); ok && !redact.IsMarker(content) {
			writes = append(writes, event.Written{Path: touch.Path, Digest: key.Digest(content)})
		}
	}
	return writes
}

func omitBodies(e *event.Event, key redact.Key) {
	e.Output = ""
	switch {
	case e.Kind == event.ToolCall && e.Args.JSON != "":
		e.Args.JSON = key.OmitBodies(e.Tool, e.Args.JSON)
	case e.Kind == event.Result && e.Args.Text() != "":
		// Any output may be a file's body: a read or a cat returns one.
		text := e.Args.Text()
		e.Args = event.TextArgs(key.Omit(text))
		if e.Outcome == event.Failed || e.Outcome == event.Denied {
			e.Args = event.Fields("text", e.Args.Text(), "error", redact.Failure(text, maxErrorBytes).String())
		}
	}
}

const keyBytes = 32

// Key makes the digests in this folder's ledgers. It never leaves the state
// folder, so whoever gets a ledger cannot try guesses against them.
//
// If it can be neither read nor stored, this guard has a key of its own. Equal
// bodies then seem to differ, which is better than losing the call.
func (g *Guard) Key() redact.Key {
	g.keyOnce.Do(func() {
		name := filepath.Join(g.StateDir(), "key.gate-state")
		g.key, _ = os.ReadFile(name)
		if len(g.key) == keyBytes {
			return
		}
		g.key = make(redact.Key, keyBytes)
		_, _ = rand.Read(g.key) // never fails
		if g.writer.MakeStateDir() != nil || durable.Create(name, 0o600, durable.Bytes(g.key)) == nil {
			return
		}
		if first, _ := os.ReadFile(name); len(first) == keyBytes {
			g.key = first // another process was quicker
		} else {
			_ = durable.Write(name, 0o600, durable.Bytes(g.key)) // it was damaged
		}
	})
	return g.key
}

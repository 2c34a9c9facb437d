// Package memo keeps what the proxy has decided about a conversation, so that
// later requests are treated alike, also by a proxy that has been restarted.
//
// Start with [Open]. A note under a request's [Key] is found by every request
// that goes on from that one.
package memo

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agentgate/agentgate/attestation/durable"
	"github.com/agentgate/agentgate/gate/llm/internal/dialog"
)

// maxIdle is how long a note that is not used stays.
const maxIdle = 30 * 24 * time.Hour

// A Store is a folder of notes of one type. Several processes may share it.
type Store[Note any] struct{ dir string }

// Open makes the folder, and removes the notes in it that have long been idle.
func Open[Note any](dir string) (*Store[Note], error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > maxIdle {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // another proxy may have been first
		}
	}
	return &Store[Note]{dir: dir}, nil
}

// Key stands for the request that had these messages. Notes of different scopes do not meet.
func Key(scope string, messages []dialog.Message) string {
	if len(messages) == 0 {
		return scope
	}
	return scope + " " + messages[len(messages)-1].Digest
}

// Latest returns the last note that was made on the way to this request, and
// the number of messages that it was made for. That is 0 if there is none.
func (s *Store[Note]) Latest(scope string, d *dialog.Dialog) (note Note, messages int) {
	for count := len(d.Messages); count > 0; count-- {
		if found, err := s.Get(Key(scope, d.Messages[:count])); err == nil {
			return found, count
		}
	}
	return note, 0
}

// Get fails if there is no such note.
func (s *Store[Note]) Get(key string) (note Note, err error) {
	name := s.name(key)
	data, err := os.ReadFile(name)
	if err != nil {
		return note, err
	}
	_ = os.Chtimes(name, time.Time{}, time.Now()) // at worst it expires sooner
	err = json.Unmarshal(data, &note)
	return note, err
}

// Add keeps a note. If another was first, it returns that one.
func (s *Store[Note]) Add(key string, note Note) (Note, error) {
	if first, err := s.Get(key); err == nil {
		return first, nil
	}
	data, err := json.Marshal(note)
	if err != nil {
		return note, err
	}
	err = durable.Create(s.name(key), 0o600, durable.Bytes(data))
	if errors.Is(err, fs.ErrExist) {
		return s.Get(key)
	}
	return note, err
}

// Remove forgets a note.
func (s *Store[Note]) Remove(key string) error { return os.Remove(s.name(key)) }

func (s *Store[Note]) name(key string) string {
	return filepath.Join(s.dir, fmt.Sprintf("%x.gate-state", sha256.Sum256([]byte(key))))
}

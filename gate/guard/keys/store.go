package keys

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"

	"github.com/agentgate/agentgate/attestation/durable"
	"github.com/agentgate/agentgate/gate/internal/git"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/policy/event"
)

// A Store is a folder with the digests of the agents' keys. Git ignores it, so
// that no checkout brings a revoked key back. Whoever can write to it can issue keys.
type Store struct {
	Dir string
	// Okgate, if set, is an okgate.yaml. Each key_hash there works until its agent
	// has a key issued or revoked here.
	Okgate string
}

// In returns the store of the project in root.
func In(root string) Store {
	return Store{Dir: filepath.Join(root, ".gate", "keys"), Okgate: project.OkgateIn(root)}
}

// inherited returns the keys of the okgate.yaml.
func (s Store) inherited() ([]Key, error) {
	if s.Okgate == "" {
		return nil, nil
	}
	rules, err := project.LoadRules(project.Folder(""), s.Okgate)
	if err != nil {
		return nil, err
	}
	var all []Key
	for _, agent := range rules.Agents() {
		all = append(all, Key{Agent: agent.Name, Digest: strings.ToLower(agent.KeyDigest), Scoped: true})
	}
	return all, nil
}

const formatVersion = 1

type storedKeys struct {
	Version int   `json:"gate_keys"`
	Keys    []Key `json:"keys"`
}

func (s Store) file() string { return filepath.Join(s.Dir, "keys.json") }

// CheckUntracked fails if git tracks the store, since any commit could then issue keys. It runs git.
func (s Store) CheckUntracked() error {
	if !git.Tracks(s.Dir, filepath.Base(s.file())) {
		return nil
	}
	return event.Problem{
		Place: event.Place{File: s.file()},
		Cause: "git tracks this file, so a commit may have put these keys here",
		Fix:   `remove it with "git rm -f", and create the keys again`,
	}
}

func (s Store) read() ([]Key, error) {
	data, err := os.ReadFile(s.file())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var stored storedKeys
	if json.Unmarshal(data, &stored) != nil || stored.Version != formatVersion {
		return nil, event.Problem{
			Place: event.Place{File: s.file()},
			Cause: "this is not a list of keys that this release can read",
			Fix:   "upgrade gate, or remove the file and create the keys again",
		}
	}
	return stored.Keys, nil
}

// put adds a key, in the place of its agent's earlier one.
func (s Store) put(key Key) error {
	if err := s.makeDir(); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(s.Dir, "lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }() // closing the file unlocks it too
	all, err := s.read()
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(k Key) bool { return k.Agent == key.Agent })
	all = append(all, key)
	data, err := json.Marshal(storedKeys{Version: formatVersion, Keys: all}, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	return durable.Write(s.file(), 0o600, durable.Bytes(append(data, '\n')))
}

func (s Store) makeDir() error {
	// A new .gate gets what keeps all of it out of git.
	if _, err := project.MakeRunsDir(filepath.Join(filepath.Dir(s.Dir), filepath.Base(project.RunsDir))); err != nil {
		return err
	}
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(s.Dir, ".gitignore"), []byte("*\n"), 0o600)
}

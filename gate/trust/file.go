// Package trust holds an MCP server against its project's gate.lock.
//
// Start with [Open], and ask [File.Admit] before a server is started. The [Pin]
// that it returns says which of the server's tools and instructions are accepted.
// A pin shows that a server is what was accepted, not that it is harmless.
//
// Package review changes the lock, and package scan helps to decide.
package trust

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/agentgate/agentgate/attestation/durable"
	"github.com/agentgate/agentgate/gate/internal/files"
	"github.com/agentgate/agentgate/gate/internal/git"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/lock"
)

// A File is a lock and where it is.
type File struct {
	*lock.Lock
	// Dir holds the file, and is absolute.
	Dir string
	// Exists is false for a project without a lock, in which any server may run.
	Exists bool
}

// Open reads the nearest lock from dir up to the top of its repository. Without one, it
// returns an empty one for the project. Its error is [event.Problems].
func Open(dir string) (*File, error) {
	f := &File{Lock: lock.New(), Dir: FolderFor(dir)}
	if _, err := os.Lstat(f.Path()); errors.Is(err, fs.ErrNotExist) {
		return f, nil
	}
	data, err := Read(f.Path())
	if err != nil {
		return nil, err
	}
	f.Exists = true
	f.Lock, err = lock.Parse(f.Path(), data)
	return f, err
}

// FolderFor returns where the lock for dir is, or would be.
func FolderFor(dir string) string {
	dir, _ = filepath.Abs(dir) // only fails without a working folder
	repo, _ := git.Find(dir)
	top := cmp.Or(repo.Top, project.Root(dir))
	for at := dir; ; at = filepath.Dir(at) {
		if _, err := os.Lstat(filepath.Join(at, lock.FileName)); err == nil {
			return at
		}
		if at == top || at == filepath.Dir(at) {
			return project.Part(dir)
		}
	}
}

// Read returns a lock's or a registry's bytes. Its error is [event.Problems].
func Read(name string) ([]byte, error) {
	data, err := project.Folder("").ReadFile(name)
	if err != nil {
		return nil, event.Problems{{
			Place: event.Place{File: name}, Cause: "it cannot be read: " + files.Reason(err),
			Fix: "check its name and its permissions",
		}}
	}
	return data, nil
}

// Path is the file's absolute name.
func (f *File) Path() string { return filepath.Join(f.Dir, lock.FileName) }

// Save writes the file whole, unless it would not open again.
func (f *File) Save() error {
	data := f.Bytes()
	if len(data) > project.MaxTrustedBytes {
		return event.Problem{
			Place: event.Place{File: f.Path()}, Cause: "it would be larger than the limit of 16 MiB",
			Fix: "have the server offer fewer tools",
		}
	}
	if _, err := lock.Parse(f.Path(), data); err != nil {
		return err
	}
	return durable.Write(f.Path(), 0o644, durable.Bytes(data))
}

// An Entry is a server of the lock without its texts.
type Entry struct {
	Name    string       `json:"name"`
	Level   lock.Level   `json:"level"`
	Notes   string       `json:"notes,omitempty"`
	Command []string     `json:"command,omitempty"`
	URL     string       `json:"url,omitempty"`
	Package lock.Package `json:"package,omitzero"`
	Tools   []string     `json:"tools"`
}

// Entries lists the servers of one level, or of all.
func (f *File) Entries(level lock.Level) (entries []Entry) {
	for _, name := range slices.Sorted(maps.Keys(f.Servers)) {
		if s := f.Servers[name]; level == "" || s.Level == level {
			entries = append(entries, Entry{
				Name: name, Level: s.Level, Notes: s.Notes, Command: s.Command, URL: s.URL, Package: s.Package,
				Tools: slices.Sorted(maps.Keys(s.Tools)),
			})
		}
	}
	return entries
}

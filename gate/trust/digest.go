package trust

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/dirhash"

	"github.com/agentgate/agentgate/gate/internal/files"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/policy/lock"
)

// ErrNoPackage means that a command does not show which files it runs, or that they are not there.
var ErrNoPackage = errors.New("its files were not found")

// These are no part of a digest: dependencies, which each machine lays out in its own
// way, and what running a server leaves in its folder.
var (
	unpinnedNames = strings.Fields(`node_modules .venv .git __pycache__ .mypy_cache .pytest_cache .ruff_cache .cache
		.gate .DS_Store .env gate.lock`)
	unpinnedExtensions = strings.Fields(".log .jsonl .db .sqlite .sqlite3 .db-wal .db-shm .db-journal .pid")
)

// PackageOf takes the digest of the files at a path as a lock has it or, without one, of those
// that the launch runs.
func (f *File) PackageOf(l Launch, pinnedPath string) (lock.Package, error) {
	root := f.LocalPath(pinnedPath)
	if pinnedPath == "" {
		root = f.locate(l)
	}
	if root == "" {
		return lock.Package{}, ErrNoPackage
	}
	p := lock.Package{Path: pinnedPath, Name: filepath.Base(root)}
	if manifest := manifestOf(root); manifest.Get("name").Exists() {
		p.Name = strings.TrimSuffix(manifest.Get("name").Str+"@"+manifest.Get("version").Str, "@")
	}
	var err error
	p.Digest, err = digestOf(root)
	return p, err
}

// PinnedPath returns a path on this machine as a lock has it.
func (f *File) PinnedPath(name string) string {
	name, _ = filepath.Abs(name) // only fails without a working folder
	if inside, err := filepath.Rel(f.Dir, name); err == nil && filepath.IsLocal(inside) {
		return filepath.ToSlash(inside)
	}
	return filepath.ToSlash(f.portable(name))
}

// LocalPath is the opposite of [File.PinnedPath].
func (f *File) LocalPath(pinned string) string { return project.Folder(f.Dir).Path(f.local(pinned)) }

// digestOf is the hash that go.sum uses, of a folder's files or of one file.
func digestOf(root string) (string, error) {
	dir, names, err := filesAt(root, func(name string) bool {
		return slices.Contains(unpinnedNames, name) || slices.Contains(unpinnedExtensions, path.Ext(name))
	})
	if err != nil {
		return "", err
	}
	if len(names) == 0 {
		return "", fmt.Errorf("%s holds no files", root)
	}
	return dirhash.Hash1(names, func(name string) (io.ReadCloser, error) { return contentOf(filepath.Join(dir, name)) })
}

// filesAt lists regular files and links by their slash-separated names from dir.
func filesAt(root string, skips func(name string) bool) (dir string, names []string, err error) {
	if root, err = filepath.EvalSymlinks(root); err != nil {
		return "", nil, err
	}
	if fileAt("", root) != "" {
		return filepath.Dir(root), []string{filepath.Base(root)}, nil
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case skips(entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case !skips(entry.Name()) && (entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink):
			names = append(names, name)
		}
		return nil
	})
	return root, names, err
}

// maxTextBytes is the size from which a file is taken as it is, and not held in memory.
const maxTextBytes = 32 << 20

// contentOf gives text the line endings that git may have changed, and for a link that
// leads to no file, where it leads.
func contentOf(name string) (io.ReadCloser, error) {
	if fileAt("", name) == "" {
		target, err := os.Readlink(name)
		return io.NopCloser(strings.NewReader("\x00link " + target)), err
	}
	data, err := files.ReadAtMost(name, maxTextBytes)
	if err != nil {
		return os.Open(name)
	}
	if bytes.IndexByte(data, 0) < 0 {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	}
	return io.NopCloser(bytes.NewReader(data)), nil
}

var agentGuardAlgorithms = map[string]func() hash.Hash{
	"sha256": sha256.New, "sha512": sha512.New, "sha384": sha512.New384, "sha224": sha256.New224,
	"sha1": sha1.New, "md5": md5.New,
}

// HasAgentGuardHash reports whether a file or folder has an imported hash. That of a folder takes
// in each file's name and content, by folder and then by name, and leaves nothing out.
func HasAgentGuardHash(root, imported string) (bool, error) {
	algorithm, want, _ := strings.Cut(strings.ToLower(imported), ":")
	if agentGuardAlgorithms[algorithm] == nil {
		return false, fmt.Errorf("the hash algorithm %q is not known", algorithm)
	}
	dir, names, err := filesAt(root, func(string) bool { return false })
	if err != nil {
		return false, err
	}
	folderOf := func(name string) string { return strings.TrimSuffix(strings.TrimSuffix(name, path.Base(name)), "/") }
	slices.SortStableFunc(names, func(a, b string) int { return strings.Compare(folderOf(a), folderOf(b)) })
	sum := agentGuardAlgorithms[algorithm]()
	for _, name := range names {
		if fileAt(dir, name) == "" {
			continue
		}
		if fileAt("", root) == "" {
			_, _ = io.WriteString(sum, "path:"+name+"\x00") // a hash takes everything
		}
		if err := copyFile(sum, filepath.Join(dir, name)); err != nil {
			return false, err
		}
	}
	return hex.EncodeToString(sum.Sum(nil)) == want, nil
}

func copyFile(to io.Writer, name string) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }() // only read
	_, err = io.Copy(to, f)
	return err
}

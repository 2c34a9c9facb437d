package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agentgate/agentgate/policy/redact"
)

const (
	maxResults   = 100
	maxLineBytes = 2000
)

// unsearched are the folders of git, dependencies, caches and builds. One is searched if a search names it.
var unsearched = []string{
	".git", "node_modules", ".venv", "venv", "__pycache__", ".cache", ".mypy_cache", ".pytest_cache", ".ruff_cache",
	".tox", ".next", "dist", "build", "target",
}

// A Search says where to look, and at what.
type Search struct {
	// From is a folder, or a single file.
	From Path
	// MayRead is asked of each file before it is opened or named.
	MayRead func(Path) bool
}

// Found is the outcome of a search.
type Found struct {
	Lines []string
	// HasMore means that Lines are only the first.
	HasMore bool
	// Withheld counts the files that may not be read, whatever is in them.
	Withheld int
	// Unreadable counts the files and folders that could not be searched, apart from binary files.
	Unreadable int
}

func (f *Found) add(line string) {
	if len(f.Lines) == maxResults {
		f.HasMore = true
		return
	}
	f.Lines = append(f.Lines, line)
}

// String lists the results, and what they leave out.
func (f *Found) String() string {
	text := cmp.Or(strings.Join(f.Lines, "\n"), "Nothing found.")
	text = Cut(text, int64(len(text)))
	if f.HasMore {
		text += fmt.Sprintf("\n[only the first %d; narrow the search]", maxResults)
	}
	if f.Withheld > 0 {
		text += fmt.Sprintf("\n[skipped, since they may not be read: %d]", f.Withheld)
	}
	if f.Unreadable > 0 {
		text += fmt.Sprintf("\n[skipped as unreadable, too large or not UTF-8: %d]", f.Unreadable)
	}
	return text
}

// admit returns the file that an entry stands for, if the search may look at it.
func (w *Workspace) admit(s Search, name string, found *Found) (Path, fs.FileInfo, bool) {
	target, err := w.Resolve(name)
	if err != nil || !s.MayRead(target) {
		found.Withheld++
		return "", nil, false
	}
	info, err := w.root.Lstat(string(target))
	if err != nil {
		found.Unreadable++
		return "", nil, false
	}
	return target, info, true
}

// A file is one that a walk has come to. Its name may be that of a link to its target.
type file struct {
	name     string
	target   Path
	modified time.Time
}

// walk visits the regular files that match a glob, which starts at s.From, until found has enough.
func (w *Workspace) walk(ctx context.Context, s Search, glob string, found *Found, visit func(file)) error {
	if !doublestar.ValidatePattern(glob) {
		return fmt.Errorf("%q is no valid glob", glob)
	}
	from := string(s.From)
	return fs.WalkDir(w.root.FS(), from, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case found.HasMore:
			return fs.SkipAll
		case err != nil && name == from:
			return s.From.fail(err)
		case err != nil:
			found.Unreadable++
		case entry.IsDir() && name != from && w.isUnsearched(name, strings.Split(glob, "/")):
			return fs.SkipDir
		case !entry.IsDir() && doublestar.MatchUnvalidated(glob, below(from, name)):
			if target, info, ok := w.admit(s, name, found); ok && info.Mode().IsRegular() {
				visit(file{name: name, target: target, modified: info.ModTime()})
			}
		}
		return nil
	})
}

func (w *Workspace) isUnsearched(folder string, named []string) bool {
	isPassedOver := slices.Contains(unsearched, path.Base(folder)) && !slices.Contains(named, path.Base(folder))
	return isPassedOver || isWithinAny(w.own.records, w.Absolute(Path(folder)))
}

func below(from, name string) string {
	if name == from {
		return path.Base(name)
	}
	return strings.TrimPrefix(name, from+"/")
}

// Glob lists the files that match, the most recently changed first.
func (w *Workspace) Glob(ctx context.Context, s Search, glob string) (*Found, error) {
	glob = strings.TrimPrefix(path.Clean(glob), w.Absolute(s.From)+"/")
	if !fs.ValidPath(glob) {
		return nil, errors.New("the pattern must stay below the path; name the folder in path")
	}
	found := &Found{}
	var files []file
	if err := w.walk(ctx, s, glob, found, func(f file) { files = append(files, f) }); err != nil {
		return nil, err
	}
	slices.SortStableFunc(files, func(a, b file) int { return b.modified.Compare(a.modified) })
	for _, f := range files {
		found.add(f.name)
	}
	return found, nil
}

// Grep lists the lines that match, in the files that include matches at any depth. Empty includes all.
func (w *Workspace) Grep(ctx context.Context, s Search, pattern, include string) (*Found, error) {
	expression, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	found := &Found{}
	err = w.walk(ctx, s, "**/"+cmp.Or(include, "*"), found, func(f file) {
		text, err := w.readWhole(f.target)
		if err != nil && !errors.Is(err, errBinary) {
			found.Unreadable++
		}
		number := 0
		for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
			number++
			line = strings.TrimRight(line, "\r\n")
			if !found.HasMore && expression.MatchString(line) {
				found.add(fmt.Sprintf("%s:%d: %s", f.name, number, redact.Clip(line, maxLineBytes)))
			}
		}
	})
	return found, err
}

// List names what is in one folder, in order. The name of a folder ends in a slash.
func (w *Workspace) List(s Search) (*Found, error) {
	if info, err := w.root.Lstat(string(s.From)); err == nil && !info.IsDir() {
		return nil, s.From.fail(errors.New("not a folder"))
	}
	entries, err := fs.ReadDir(w.root.FS(), string(s.From))
	if err != nil {
		return nil, s.From.fail(err)
	}
	found := &Found{}
	for _, entry := range entries {
		name := path.Join(string(s.From), entry.Name())
		if found.HasMore || entry.IsDir() && w.isUnsearched(name, nil) {
			continue
		}
		switch _, info, ok := w.admit(s, name, found); {
		case ok && info.IsDir():
			found.add(entry.Name() + "/")
		case ok:
			found.add(entry.Name())
		}
	}
	return found, nil
}

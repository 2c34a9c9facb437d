package trace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agentgate/agentgate/policy/event"
)

// A candidate is a file to read.
type candidate struct {
	name string
	// named is true if the caller gave this very file, which must then be events.
	named bool
	own   string // what it is to the caller, if anything
}

// A finder turns patterns into the reader's queue.
type finder struct {
	*reader
	own     map[string]string // by real path
	matched int
	// pointedTo means that a file which was read named these, and not the caller.
	pointedTo bool
}

func (r *reader) newFinder() *finder {
	f := &finder{reader: r, own: map[string]string{}}
	for name, what := range r.options.Own {
		f.own[realPath(name)] = what
	}
	return f
}

func (r *reader) findPart(folder string, names []string) {
	f := r.newFinder()
	var entries []fs.DirEntry
	for _, name := range names {
		info, err := os.Lstat(filepath.Join(folder, name))
		if err != nil {
			f.unreadable(filepath.Join(folder, name), err)
			continue
		}
		entries = append(entries, fs.FileInfoToDirEntry(info))
	}
	f.visitEntries(folder, realPath(folder), entries)
}

func (r *reader) find(patterns []string) {
	f := r.newFinder()
	unmatched := 0
	for _, pattern := range patterns {
		matched, problems := f.matched, len(r.reading.Problems)
		f.expand(pattern)
		if f.matched == matched && len(r.reading.Problems) == problems {
			unmatched++
			r.problem(pattern, noMatch,
				"check the path and the working folder; the step that records the agent must run first")
		}
	}
	r.reading.NoFiles = unmatched == len(patterns)
}

const noMatch = "no file matches"

// IsNoMatch reports the problem of a pattern that names no file.
func IsNoMatch(p event.Problem) bool { return p.Cause == noMatch }

func (r *reader) problem(file, cause, fix string) {
	r.reading.Problems = append(r.reading.Problems, event.Problem{Place: event.Place{File: file}, Cause: cause, Fix: fix})
}

func (r *reader) skip(file, what string) {
	r.reading.Skipped = append(r.reading.Skipped, Skipped{File: file, What: what})
}

func (r *reader) unreadable(file string, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	r.problem(file, "cannot read it: "+err.Error(), "check the path and its permissions")
}

func (f *finder) expand(pattern string) {
	if pattern == "-" {
		f.enqueue(candidate{name: pattern, named: true}, pattern)
		return
	}
	_, err := os.Lstat(pattern)
	switch {
	case err != nil && strings.ContainsAny(pattern, "*?[{"):
		matches, err := doublestar.FilepathGlob(pattern, doublestar.WithFailOnIOErrors(), doublestar.WithNoFollow())
		f.visitMatches(pattern, matches, err)
		f.enterLinks(doublestar.SplitPattern(filepath.ToSlash(filepath.Clean(pattern))))
	case !errors.Is(err, fs.ErrNotExist):
		f.visit(pattern, realPath(pattern), true)
	}
}

func (f *finder) visitMatches(pattern string, matches []string, err error) {
	if err != nil {
		f.unreadable(pattern, err)
	}
	slices.Sort(matches)
	for _, name := range matches {
		f.visit(name, realPath(name), false)
	}
}

// enterLinks carries a pattern on into the linked folders that its wildcards
// meet. It enters each once, where a glob that follows links goes in circles.
func (f *finder) enterLinks(dir, pattern string) {
	parts := strings.Split(pattern, "/")
	for i, part := range parts {
		reach, rest := strings.Join(parts[:i+1], "/"), strings.Join(parts[i+1:], "/")
		if part == "**" {
			reach += "/*"
			rest = strings.Join(parts[i:], "/")
		}
		if rest == "" {
			return
		}
		met, _ := globIn(dir, reach) // the whole pattern has reported any error
		for _, name := range met {
			if _, err := os.Readlink(name); err != nil {
				continue
			}
			key := realPath(name) + "\x00" + rest
			if info, err := os.Stat(name); err == nil && info.IsDir() && !f.queued[key] {
				f.queued[key] = true
				matches, err := globIn(name, rest, doublestar.WithFailOnIOErrors())
				f.visitMatches(name, matches, err)
				f.enterLinks(name, rest)
			}
		}
	}
}

func globIn(dir, pattern string, options ...doublestar.GlobOption) ([]string, error) {
	matches, err := doublestar.Glob(os.DirFS(dir), pattern, append(options, doublestar.WithNoFollow())...)
	for i, match := range matches {
		matches[i] = filepath.Join(dir, match)
	}
	return matches, err
}

func (f *finder) visit(name, resolved string, named bool) {
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !named && strings.HasPrefix(filepath.Base(name), ".#"):
		f.skip(name, "an editor's lock") // Emacs' link to nowhere
	case err != nil:
		f.unreadable(name, err)
	case info.IsDir():
		f.folder(name, resolved)
	case named || info.Mode().IsRegular():
		f.enqueue(candidate{name: filepath.ToSlash(filepath.Clean(name)), named: named, own: f.own[resolved]}, resolved)
	default:
		f.problem(name, "this is a pipe, socket or device", "move it out of the folder, or name it on its own")
	}
}

func (f *finder) folder(name, resolved string) {
	if f.queued[resolved] { // named twice, or reached again through a link
		f.matched++
		return
	}
	f.queued[resolved] = true
	entries, err := os.ReadDir(name)
	if err != nil {
		f.unreadable(name, err)
	}
	f.visitEntries(name, resolved, entries)
}

func (f *finder) visitEntries(name, resolved string, entries []fs.DirEntry) {
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(pathName(a), pathName(b)) })
	for _, entry := range entries {
		child, realChild := filepath.Join(name, entry.Name()), filepath.Join(resolved, entry.Name())
		switch {
		case entry.Name() == ".gitignore": // a recorder writes one
		case entry.Name() == ".git":
			f.skip(child, "git's own files")
		case entry.Type()&fs.ModeSymlink != 0:
			f.visit(child, realPath(child), false)
		case entry.Type().IsRegular(): // which spares asking about each file
			f.enqueue(candidate{name: filepath.ToSlash(child), own: f.own[realChild]}, realChild)
		default:
			f.visit(child, realChild, false)
		}
	}
}

// pathName sorts a folder's files as a glob's matches do: SESSION.jsonl before SESSION/subagents/.
func pathName(entry fs.DirEntry) string {
	if entry.IsDir() {
		return entry.Name() + "/"
	}
	return entry.Name()
}

func (f *finder) enqueue(c candidate, resolved string) {
	f.matched++
	if f.queued[resolved] {
		return
	}
	if f.options.PassOver != nil && c.name != "-" && !f.pointedTo {
		if why := f.options.PassOver(c.name); why != "" {
			f.skip(c.name, why)
			return
		}
	}
	f.queued[resolved] = true
	f.queue = append(f.queue, c)
}

// realPath is the one name of a file that has several.
func realPath(name string) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		name = resolved
	}
	if absolute, err := filepath.Abs(name); err == nil {
		return absolute
	}
	return name
}

package workspace

import (
	"path/filepath"
	"slices"
	"strings"
)

// Own are the gate's own files and folders, which need not exist or lie in the project.
type Own struct{ records, rules []string }

// NewOwn takes the records, which no file operation reaches, and the rules, which may be read.
func NewOwn(records, rules []string) Own {
	return Own{records: withTargets(records), rules: withTargets(rules)}
}

// withTargets names both a link and what it leads to, since a change to either takes effect.
func withTargets(names []string) (all []string) {
	for _, name := range names {
		all = append(all, bothEnds(name)...)
	}
	return all
}

func bothEnds(name string) (ends []string) {
	if parent, err := realPath(filepath.Dir(name)); err == nil {
		ends = append(ends, filepath.Join(parent, filepath.Base(name)))
	}
	if target, err := realPath(name); err == nil && !slices.Contains(ends, target) {
		ends = append(ends, target)
	}
	return ends
}

// CheckChange fails if a change to the path would be one to the gate's own files.
func (w *Workspace) CheckChange(p Path) error {
	return w.check(p, isWithinAny)
}

// CheckRemoval is [Workspace.CheckChange] for a path that goes with all that is below it.
func (w *Workspace) CheckRemoval(p Path) error {
	return w.check(p, func(own []string, name string) bool {
		return isWithinAny(own, name) || slices.ContainsFunc(own, func(o string) bool { return isWithin(name, o) })
	})
}

func (w *Workspace) check(p Path, affects func(own []string, name string) bool) error {
	for _, name := range bothEnds(w.Absolute(p)) {
		switch {
		case affects(w.own.records, name):
			return ErrRecord
		case affects(w.own.rules, name):
			return ErrRules
		}
	}
	return nil
}

func isWithinAny(folders []string, name string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return isWithin(folder, name) })
}

// isWithin ignores case, as the file systems of macOS and Windows do.
func isWithin(folder, name string) bool {
	const separator = string(filepath.Separator)
	folder = strings.TrimSuffix(folder, separator) + separator
	return strings.HasPrefix(strings.ToLower(name+separator), strings.ToLower(folder))
}

// Expand returns the paths that a shell would make of a word.
func (w *Workspace) Expand(word string) []Path {
	paths := []Path{Path(word)}
	matches, _ := filepath.Glob(w.Absolute(Path(word))) // a bad pattern stands for itself
	isHidden := func(name string) bool { return strings.HasPrefix(filepath.Base(name), ".") }
	for _, match := range matches {
		if isHidden(word) || !isHidden(match) {
			paths = append(paths, Path(match))
		}
	}
	return paths
}

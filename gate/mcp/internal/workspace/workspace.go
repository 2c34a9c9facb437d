// Package workspace reads, writes and searches the files of one project, and runs commands in it.
//
// Start with [Open] and [Workspace.Resolve]. The file operations take only a resolved
// [Path], so what a caller has judged is what gets opened. They go through an
// [os.Root], which no link can lead out of. A shell command is not confined.
package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// MaxOutputBytes is where a file's text and a command's output are cut.
const MaxOutputBytes = 50 << 10

// A Workspace is safe for concurrent use.
type Workspace struct {
	root *os.Root
	own  Own
	// writing keeps one edit from undoing another.
	writing sync.Mutex
}

// Open returns the workspace in dir.
func Open(dir string, own Own) (*Workspace, error) {
	dir, err := realPath(dir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return &Workspace{root: root, own: own}, nil
}

// Close releases the folder.
func (w *Workspace) Close() error { return w.root.Close() }

// Dir is the project's folder: absolute, and without links.
func (w *Workspace) Dir() string { return w.root.Name() }

// A Path has no links in it. It is written with slashes, from the top of the project.
type Path string

// The reasons why a path cannot be used.
var (
	ErrOutside = errors.New("the path leads out of the project")
	ErrRecord  = errors.New("the path leads to the gate's own record")
	ErrRules   = errors.New("the path leads to the gate's rules")
)

// Resolve follows the links in a name, which need not exist yet. An empty name is
// the top of the project. With an error, the path is still the best name for a record.
func (w *Workspace) Resolve(name string) (Path, error) {
	target, err := realPath(w.Absolute(Path(name)))
	if err != nil {
		return Path(name), fmt.Errorf("the path cannot be resolved: %w", withoutPath(err))
	}
	inside, err := filepath.Rel(w.Dir(), target)
	if err != nil || !filepath.IsLocal(inside) {
		return Path(filepath.ToSlash(target)), ErrOutside
	}
	if isWithinAny(w.own.records, target) {
		return Path(filepath.ToSlash(inside)), ErrRecord
	}
	return Path(filepath.ToSlash(inside)), nil
}

// Absolute is the name by which the system knows a path.
func (w *Workspace) Absolute(p Path) string {
	if filepath.IsAbs(string(p)) {
		return filepath.Clean(string(p))
	}
	return filepath.Join(w.Dir(), string(p))
}

func realPath(name string) (string, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return followLinks(absolute, maxLinks)
}

const maxLinks = 40

// followLinks also follows a link whose target is missing, since a write would create that.
func followLinks(name string, linksLeft int) (string, error) {
	target, err := filepath.EvalSymlinks(name)
	if !errors.Is(err, fs.ErrNotExist) || name == filepath.Dir(name) {
		return target, err
	}
	parent, err := followLinks(filepath.Dir(name), linksLeft)
	if err != nil {
		return "", err
	}
	name = filepath.Join(parent, filepath.Base(name))
	link, _ := os.Readlink(name) // empty unless it is a link
	switch {
	case link == "":
		return name, nil
	case linksLeft == 0:
		return "", errors.New("too many links")
	case filepath.IsAbs(link):
		return followLinks(filepath.Clean(link), linksLeft-1)
	}
	return followLinks(filepath.Join(parent, link), linksLeft-1)
}

func withoutPath(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}

// fail names the path once, as the caller knows it.
func (p Path) fail(cause error) error { return fmt.Errorf("%s: %w", p, withoutPath(cause)) }

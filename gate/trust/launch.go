package trust

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/lock"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Launch is how a server is about to be started or reached on this machine.
type Launch struct {
	Name    string
	Command []string
	// Dir is where the command runs. Empty means the working folder.
	Dir string
	// Env is added to the environment.
	Env []string
	URL string
	// Known are the secrets that the server is given. No lock gets them.
	Known redact.Known
}

func (l Launch) getenv(name string) string {
	for _, variable := range slices.Backward(l.Env) {
		if value, isIt := strings.CutPrefix(variable, name+"="); isIt {
			return value
		}
	}
	return os.Getenv(name)
}

// These stand in a lock for the folders that differ between machines.
const (
	projectMark = "${project}"
	homeMark    = "${home}"
)

// portable writes the project's and the user's folder by their marks.
func (f *File) portable(word string) string {
	home, _ := os.UserHomeDir() // without one, nothing is replaced
	resolved, _ := filepath.EvalSymlinks(f.Dir)
	for _, folder := range []struct{ path, mark string }{{f.Dir, projectMark}, {resolved, projectMark}, {home, homeMark}} {
		if len(folder.path) > 1 {
			whole := regexp.MustCompile(`(^|[=:,\s"'])` + regexp.QuoteMeta(folder.path) + `($|[/\\:,\s"'])`)
			word = whole.ReplaceAllString(word, "${1}$"+folder.mark+"${2}")
		}
	}
	return word
}

// local is the opposite of portable.
func (f *File) local(word string) string {
	home, _ := os.UserHomeDir() // without one, the path will not be found
	return strings.NewReplacer(projectMark, f.Dir, homeMark, home).Replace(word)
}

// Describe returns the command, folder and URL of a launch as a lock has them.
func (f *File) Describe(l Launch) lock.Server {
	s := lock.Server{URL: l.Known.Hide(l.URL)}
	for _, word := range l.Command {
		s.Command = append(s.Command, l.Known.Hide(f.portable(word)))
	}
	if dir := f.portable(l.Dir); dir != projectMark {
		s.Dir = dir
	}
	return s
}

// LaunchOf is the opposite of [File.Describe]. It fails if the lock lacks a secret.
func (f *File) LaunchOf(name string, s lock.Server) (l Launch, ok bool) {
	l = Launch{Name: name, URL: s.URL, Dir: f.local(cmp.Or(s.Dir, projectMark))}
	for _, word := range s.Command {
		l.Command = append(l.Command, f.local(word))
	}
	return l, s.IsPinned() && !redact.HasMarker(s.URL) && !slices.ContainsFunc(s.Command, redact.HasMarker)
}

// IsLaunchOf reports whether l is what an entry pins. Where that has a secret, any secret will do.
func (f *File) IsLaunchOf(l Launch, s lock.Server) bool {
	fits := func(word, pinned string) bool {
		portable := f.portable(word)
		return pinned == word || pinned == portable || pinned == l.Known.Hide(portable)
	}
	return slices.EqualFunc(l.Command, s.Command, fits) && fits(l.URL, s.URL) && f.Describe(l).Dir == s.Dir
}

package trust

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/agentgate/agentgate/policy/lock"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Pin is the lock's entry for a server that may start.
type Pin struct {
	lock.Server
	// Name is the entry's, which the server may not go by.
	Name string

	file   *File
	launch Launch
}

// A Refusal says why the lock does not let a server run.
type Refusal struct{ Server, Cause, Fix string }

func (r *Refusal) Error() string {
	return fmt.Sprintf("%s does not let server %q run: %s; %s", lock.FileName, redact.Name(r.Server), r.Cause, r.Fix)
}

// Admit returns the server's pin, or a [*Refusal]. A package that a launcher has yet to
// download is no reason to refuse: call [Pin.CheckPackage] once the server answers.
func (f *File) Admit(l Launch) (*Pin, error) {
	p := f.pinFor(l)
	switch {
	case p == nil:
		const fix = "a person can add it with gate trust add"
		return nil, &Refusal{Server: l.Name, Cause: "it is not listed there", Fix: fix}
	case p.Level == lock.Untrusted:
		return nil, p.refusal("it is untrusted", "a person can change that with gate trust add --level")
	case p.IsPinned() && !f.IsLaunchOf(l, p.Server):
		return nil, p.refusal("its command or URL is not the pinned one", acceptIt)
	}
	if err := p.CheckPackage(); err != nil && !p.awaitsDownload() {
		return nil, err
	}
	return p, nil
}

// awaitsDownload reports that npx is about to fetch the package: its cache lacks it, or has an earlier release.
func (p *Pin) awaitsDownload() bool {
	if !isNpx(p.launch) || p.Package.Path != "" {
		return false
	}
	root := p.file.locate(p.launch)
	pinned := p.Package.Name[strings.LastIndexByte(p.Package.Name, '@')+1:]
	isEarlier := semver.Compare("v"+manifestOf(root).Get("version").Str, "v"+pinned) < 0
	return root == "" || isEarlier && strings.HasPrefix(root, npxCache(p.launch))
}

const acceptIt = "a person can accept that with gate trust update"

func (p *Pin) refusal(cause, fix string) *Refusal {
	return &Refusal{Server: p.Name, Cause: cause, Fix: fix}
}

// pinFor goes by the name. Unless that has a pin of its own, the tightest entry with the
// same command holds, so that another name is no way around it.
func (f *File) pinFor(l Launch) *Pin {
	var found *Pin
	named, isNamed := f.Servers[l.Name]
	if isNamed && (named.IsPinned() || named.Package.Digest != "") {
		return &Pin{Server: named, Name: l.Name, file: f, launch: l}
	}
	for _, name := range slices.Sorted(maps.Keys(f.Servers)) {
		s := f.Servers[name]
		if s.IsPinned() && f.IsLaunchOf(l, s) && (found == nil || s.Level.IsTighterThan(found.Level)) {
			found = &Pin{Server: s, Name: name, file: f, launch: l}
		}
	}
	switch {
	case isNamed && found == nil:
		return &Pin{Server: named, Name: l.Name, file: f, launch: l}
	case isNamed && named.Level.IsTighterThan(found.Level):
		found.Level = named.Level
	}
	return found
}

// CheckPackage returns a [*Refusal] unless the package's files are the pinned ones, if any are.
func (p *Pin) CheckPackage() error {
	if p.Package.Digest == "" {
		return nil
	}
	now, err := p.file.PackageOf(p.launch, p.Package.Path)
	switch {
	case err != nil:
		return fmt.Errorf("%w: %w", p.refusal("its package cannot be checked", "install it where it was pinned"), err)
	case now.Digest != p.Package.Digest:
		return p.refusal("the files of its package have changed", acceptIt)
	}
	return nil
}

// AcceptsTool takes one item of a server's list of tools.
func (p *Pin) AcceptsTool(item string) bool {
	isPinned := func(item string) bool {
		name, definition, err := lock.Define(item)
		return err == nil && p.Tools[name] == definition
	}
	return isPinned(item) || isPinned(p.launch.Known.HideInJSON(item))
}

// AcceptsInstructions takes those of a server's handshake.
func (p *Pin) AcceptsInstructions(text string) bool {
	isPinned := func(text string) bool { return slices.Equal(lock.LinesOf(text), p.Instructions) }
	return isPinned(text) || isPinned(p.launch.Known.Hide(text))
}

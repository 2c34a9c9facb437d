package setup

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentgate/agentgate/attestation/durable"
	"github.com/agentgate/agentgate/gate/internal/git"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/policy/agents"
)

const manifestFile = project.SettingsFile

const (
	settingsIgnored    = "git ignores " + manifestFile + ", so other clones lack the modes that were chosen"
	settingsIgnoredFix = `in the clone where "gate init" ran: git add --force ` + manifestFile
)

func areSettingsIgnored(root string) bool {
	repo, isInRepository := git.Find(root)
	if !isInRepository {
		return false
	}
	_, err := repo.Run("", "check-ignore", "--quiet", filepath.Join(root, manifestFile))
	return err == nil
}

// A manifest is what init must remember to be undone or repaired. It holds no
// value from a user's file, and is meant to be committed.
type manifest struct {
	Version    int                    `json:"version"`
	Hooks      map[agents.Name]string `json:"hooks,omitempty"` // the mode of each
	MCPMode    string                 `json:"mcp_mode,omitempty"`
	Runs       project.RunsMode       `json:"runs,omitempty"`
	NoWorkflow bool                   `json:"no_workflow,omitzero"`
	Files      map[string]*notes      `json:"files,omitempty"`
	Folders    []string               `json:"folders,omitempty"` // that init made
}

// notes say what init added to one file, where the file itself cannot.
type notes struct {
	Edited  bool   `json:"edited,omitzero"`
	Created bool   `json:"created,omitzero"`
	Digest  string `json:"sha256,omitempty"` // of a starter file as written
	// Made and Opened are places: values that were missing, and empty ones that
	// were spread over several lines.
	Made    []string          `json:"made,omitempty"`
	Opened  []string          `json:"opened,omitempty"`
	Remotes map[string]remote `json:"remotes,omitempty"`
}

// A remote is how a server's entry named its URL and its transport.
type remote struct {
	Key  string `json:"key"`
	Type string `json:"type,omitempty"`
}

func (n *notes) isZero() bool        { return !n.Edited && !n.Created }
func (n *notes) made(pointer string) { n.Made = with(n.Made, pointer) }

func (n *notes) setRemote(server string, r remote) {
	if n.Remotes == nil {
		n.Remotes = map[string]remote{}
	}
	n.Remotes[server] = r
}

// A repository gathers changes in memory, so that a mistake in one file leaves
// every file as it was.
type repository struct {
	root         string
	manifest     manifest
	files        map[string]*file
	localChanges []localChange
	// wrapsAnew means that the plan puts a server behind the proxy, or changes its mode.
	wrapsAnew bool
	Report
}

// A file has nil text if it does not exist.
type file struct{ old, text []byte }

func openRepository(root string) (*repository, error) {
	p := &repository{root: root, files: map[string]*file{}, manifest: manifest{Version: 1}}
	text, err := p.read(manifestFile)
	if err != nil {
		return nil, err
	}
	if text != nil {
		err := json.Unmarshal(bytes.TrimPrefix(text, []byte(byteOrderMark)), &p.manifest)
		if err != nil || p.manifest.Version != 1 {
			const cause = "this record of an earlier init is damaged, or from a later gate"
			return nil, problemIn(manifestFile, cause, "restore it from git, or remove it")
		}
	}
	if p.manifest.Hooks == nil {
		p.manifest.Hooks = map[agents.Name]string{}
	}
	if p.manifest.Files == nil {
		p.manifest.Files = map[string]*notes{}
	}
	return p, nil
}

func (p *repository) path(name string) string { return filepath.Join(p.root, filepath.FromSlash(name)) }

func (p *repository) read(name string) ([]byte, error) {
	if f := p.files[name]; f != nil {
		return f.text, nil
	}
	text, err := os.ReadFile(p.path(name))
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && !errors.Is(err, fs.ErrNotExist) {
		return nil, problemIn(name, "cannot read it: "+pathErr.Err.Error(), "check the path and its permissions")
	}
	p.files[name] = &file{old: text, text: text}
	return text, nil
}

func (p *repository) notesOf(name string) *notes {
	if p.manifest.Files[name] == nil {
		p.manifest.Files[name] = &notes{}
	}
	return p.manifest.Files[name]
}

// set changes a file that has been read. Nil text removes it.
func (p *repository) set(name string, text []byte, what string) {
	f, n := p.files[name], p.notesOf(name)
	n.Edited = true
	n.Created = n.Created || f.text == nil
	f.text = text
	p.Changes = append(p.Changes, Change{File: name, What: what})
}

// leadsOutside reports whether a link takes the file to, say, the home folder.
func (p *repository) leadsOutside(name string) bool {
	root, _ := filepath.EvalSymlinks(p.root)
	for ; name != "."; name = path.Dir(name) {
		if resolved, err := filepath.EvalSymlinks(p.path(name)); err == nil {
			within, err := filepath.Rel(root, resolved)
			return err != nil || !filepath.IsLocal(within)
		}
	}
	return false
}

// edit applies change to a JSON file. change says what it did, if anything.
func (p *repository) edit(name string, create bool, change func(*document) (string, error)) error {
	text, err := p.read(name)
	if err != nil {
		return err
	}
	if text == nil && !create {
		return nil
	}
	if p.leadsOutside(name) {
		p.remark("%s is left alone: a link leads out of the repository", name)
		return nil
	}
	n := p.notesOf(name)
	if text == nil {
		*n = notes{}
	}
	d, err := parseDocument(name, text, n)
	if err != nil {
		return err
	}
	what, err := change(d)
	if what == "" || err != nil {
		return err
	}
	wasUsersOwn := d.noted && !n.Created
	switch text := d.bytes(); {
	case len(text) > 0:
		p.set(name, text, what)
	case wasUsersOwn:
		p.set(name, []byte{}, what) // it was empty, and stays
	default:
		p.set(name, nil, what)
	}
	return nil
}

func (p *repository) remark(format string, args ...any) {
	p.Remarks = with(p.Remarks, fmt.Sprintf(format, args...))
}

// digest does not depend on the line endings that git checks out.
func digest(text []byte) string {
	return fmt.Sprintf("%x", sha256.Sum256(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))))
}

// saveManifest comes before any other write, so that an interrupted init can be undone.
func (p *repository) saveManifest() error {
	maps.DeleteFunc(p.manifest.Files, func(_ string, n *notes) bool { return n == nil || n.isZero() })
	for name, f := range p.files {
		if f.text == nil {
			continue
		}
		for dir := path.Dir(name); !exists(p.path(dir)); dir = path.Dir(dir) {
			p.manifest.Folders = with(p.manifest.Folders, dir)
		}
	}
	slices.Sort(p.manifest.Folders)
	text, err := json.Marshal(p.manifest, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	text = append(text, '\n')
	f := p.files[manifestFile]
	if digest(text) == digest(f.old) {
		return nil
	}
	f.text = text
	return p.write(manifestFile)
}

func (p *repository) writeChanges() error {
	for _, c := range p.Changes {
		if p.files[c.File] == nil {
			continue // one of localChanges
		}
		if err := p.write(c.File); err != nil {
			return err
		}
	}
	for _, c := range p.localChanges {
		if err := c.apply(); err != nil {
			return err
		}
	}
	return nil
}

func (p *repository) write(name string) (err error) {
	f := p.files[name]
	switch {
	case f.text == nil && f.old != nil:
		err = os.Remove(p.path(name))
	case !bytes.Equal(f.text, f.old):
		err = writeFile(p.path(name), f.text)
	}
	f.old = f.text
	return err
}

// writeFile keeps the permissions of a file that is there.
func writeFile(path string, text []byte) error {
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	return durable.Write(path, mode, durable.Bytes(text))
}

func (p *repository) document(name string) *document {
	text, _ := p.read(name) // one that cannot be read has no settings
	return documentOrEmpty(name, text)
}

func documentOrEmpty(name string, text []byte) *document {
	d, err := parseDocument(name, text, &notes{})
	if err != nil {
		d, _ = parseDocument(name, nil, &notes{})
	}
	return d
}

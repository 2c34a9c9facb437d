// Package parse turns rules files into a [ruleset.Set].
//
// Start with [Load]. It reads rules version 1 and the dialects of AgentGuard,
// AgentTrace, RunLedger and okgate, follows "extends", and lists every mistake with its
// line. A key of version 1 is read in one of the files named rules_*.go, and a
// dialect in its dialect_*.go.
package parse

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/doc"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
	"github.com/agentgate/agentgate/policy/redact"
)

const (
	maxFiles   = 63 // that list tools: the bits of ruleset.Files, less AgentGuard's
	maxNesting = 32
)

//go:embed pack/*.yaml
var packs embed.FS

// Packs lists the built-in packs, as [Load] takes their names.
func Packs() []string {
	files, _ := fs.Glob(packs, "pack/*.yaml") // the pattern is valid
	for i, file := range files {
		files[i] = ruleset.PackPrefix + strings.TrimSuffix(path.Base(file), ".yaml")
	}
	return files
}

// PackText returns a built-in pack as it is written.
func PackText(name string) ([]byte, error) {
	return packs.ReadFile("pack/" + strings.TrimPrefix(name, ruleset.PackPrefix) + ".yaml")
}

func isPack(name string) bool { return strings.HasPrefix(name, ruleset.PackPrefix) }

// Files is where rules are read from: the disk, or a pull request's base
// commit. With a method ReadDir like [os.ReadDir], a folder can be loaded too.
type Files interface {
	ReadFile(name string) ([]byte, error)
}

type folders interface {
	ReadDir(name string) ([]fs.DirEntry, error)
}

// A Source identifies one rules file.
type Source struct {
	Name string `json:"name"`
	// SHA256 is the digest of the file's bytes.
	SHA256 string `json:"sha256"`
	// Content is the digest of what the file says, as compact JSON. Comments,
	// layout and line endings do not change it.
	Content string `json:"content_sha256"`
	// BuiltIn marks a pack that ships with the gate.
	BuiltIn bool `json:"built_in,omitzero"`
}

// Loaded is a set of rules, and what it was made of.
type Loaded struct {
	Set *ruleset.Set
	// Sources start with the file that was named. Documents are what each says, as JSON.
	Sources   []Source
	Documents []string
	// Dialect is that of the first source, if it is another tool's.
	Dialect string
	// Mistakes are rules that can never fire.
	Mistakes event.Problems
	// Agents are those that some source lists.
	Agents []Agent

	top *doc.Node // of the first source
}

// Load reads a rules file, a folder of them or a pack, and all that it extends.
// Its error is [event.Problems].
func Load(files Files, name string) (*Loaded, error) {
	p := newParser(files)
	return p.finish(p.load(name, event.Place{File: name}))
}

// LoadWithProxy is [Load] with the MCP proxy's own file besides, which holds for
// the calls that went through it. A built-in pack then leaves those alone.
func LoadWithProxy(files Files, name, proxyFile string) (*Loaded, error) {
	p := newParser(files)
	top := p.load(name, event.Place{File: name})
	if p.layers[filepath.Clean(proxyFile)] != nil {
		return p.finish(top) // the rules extend it
	}
	if top.unmapped != nil {
		p.addUnlisted(top)
	}
	if isPack(name) {
		p.routeFrom(setMark{}, ruleset.PastProxy)
	}
	own := markOf(p.Set)
	if proxy := p.load(proxyFile, event.Place{File: proxyFile}); proxy.unmapped != nil {
		p.addUnlisted(proxy)
	}
	p.routeFrom(own, ruleset.ThroughProxy)
	return p.finish(top)
}

// A setMark says how much a set held at some point.
type setMark struct{ entries, eventRules, unlisted int }

func markOf(s *ruleset.Set) setMark {
	return setMark{entries: len(s.Entries), eventRules: len(s.EventRules), unlisted: len(s.Unlisted)}
}

// routeFrom narrows all that was added since the mark to one route.
func (p *parser) routeFrom(mark setMark, route ruleset.Route) {
	for _, entry := range p.Set.Entries[mark.entries:] {
		entry.Route = route
	}
	for _, rule := range p.Set.EventRules[mark.eventRules:] {
		rule.Route = route
	}
	for _, rule := range p.Set.Unlisted[mark.unlisted:] {
		rule.Route = route
	}
}

// Text is [Load] for the text of a file. It may extend packs, but no files.
func Text(name string, data []byte) (*Loaded, error) {
	p := newParser(nil)
	return p.finish(p.parse(name, data))
}

// A parser adds one file after another to the same set.
type parser struct {
	doc.Checker
	Loaded
	files  Files
	ids    map[string]event.Place
	fields map[string]*cond.Field // by path, so that a subject decodes each once
	layers map[string]*layer      // by file
	open   []string               // the files being read, outermost first

	bit      ruleset.Files // of the file being read
	usedBits int
	actions  []action.Kind // that the condition being read is about, if only actions
	toolUses []toolUse
	ruleUses []ruleUse
	raises   []raise
	// relating is nil unless that condition may look at earlier events.
	relating  *relating
	itemDepth int // how many lists it goes through
}

func newParser(files Files) *parser {
	return &parser{
		Checker: doc.Checker{Hints: keyHints},
		Loaded:  Loaded{Set: &ruleset.Set{}},
		files:   files,
		ids:     map[string]event.Place{},
		fields:  map[string]*cond.Field{},
		layers:  map[string]*layer{},
	}
}

// giveUp reports a file that adds nothing.
func (p *parser) giveUp(at event.Place, cause, fix string) *layer {
	p.Report(at, cause, fix)
	return &layer{}
}

// load reads name, which is asked for at from.
func (p *parser) load(name string, from event.Place) *layer {
	key := filepath.Clean(name)
	if i := slices.Index(p.open, key); i >= 0 || len(p.open) == maxNesting {
		circle := strings.Join(p.open[max(i, 0):], " → ") + " → " + key
		return p.giveUp(from, "extends goes round in a circle: "+circle, "remove one of these from extends")
	}
	if p.layers[key] == nil {
		p.open = append(p.open, key)
		p.layers[key] = p.read(name, from)
		p.open = p.open[:len(p.open)-1]
	}
	return p.layers[key]
}

func (p *parser) read(name string, from event.Place) *layer {
	if isPack(name) {
		data, err := PackText(name)
		if err != nil {
			return p.giveUp(from, "there is no built-in "+redact.Clip(name, 100), doc.Suggest(name, Packs()))
		}
		return p.parse(name, data)
	}
	if p.files == nil {
		return p.giveUp(from, "only packs can be extended here", "load the rules from their file")
	}
	data, err := p.files.ReadFile(name)
	if err == nil {
		return p.parse(name, data)
	}
	if folders, ok := p.files.(folders); ok && !errors.Is(err, fs.ErrNotExist) {
		if files, err := folders.ReadDir(name); err == nil {
			return p.readFolder(name, files)
		}
	}
	return p.unreadable(name, from, err)
}

func (p *parser) unreadable(name string, from event.Place, err error) *layer {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	switch pack := ruleset.PackPrefix + path.Base(name); {
	case slices.Contains(Packs(), pack):
		return p.giveUp(from, "cannot read the rules: "+err.Error(), "for the built-in pack, write "+pack)
	case from.Line > 0:
		return p.giveUp(from, fmt.Sprintf("cannot read %s: %v", name, err),
			"paths in extends start at the folder of this file")
	}
	return p.giveUp(from, "cannot read the rules: "+err.Error(), "check the path of the rules file")
}

// readFolder loads every YAML file in it, in order of name.
func (p *parser) readFolder(name string, files []fs.DirEntry) *layer {
	slices.SortFunc(files, func(a, b fs.DirEntry) int { return cmp.Compare(a.Name(), b.Name()) })
	var layers []*layer
	for _, file := range files {
		ext := strings.ToLower(path.Ext(file.Name()))
		isYAML := ext == ".yaml" || ext == ".yml"
		if isYAML && !file.IsDir() && !strings.HasPrefix(file.Name(), "._") {
			member := path.Join(filepath.ToSlash(name), file.Name())
			layers = append(layers, p.load(member, event.Place{File: member}))
		}
	}
	if len(layers) == 0 {
		return p.giveUp(event.Place{File: name}, "the folder holds no .yaml file",
			"name the rules file itself, or the folder that holds the policies")
	}
	return p.merge(layers, event.Place{File: name})
}

func (p *parser) parse(name string, data []byte) *layer {
	documents, problem := doc.Parse(name, data)
	switch {
	case problem != nil:
		return p.giveUp(problem.Place, problem.Cause, problem.Fix)
	case len(documents) == 0:
		return p.giveUp(event.Place{File: name, Line: 1}, "the rules file is empty",
			`start it with "version: 1" and a "tools" mapping`)
	case len(documents) > 1:
		return p.giveUp(event.Place{File: name, Line: documents[1].Line}, "a second YAML document starts here",
			`remove the "---" and merge the two`)
	}
	top := doc.Value{Node: documents[0]}
	dialect, read := p.dialectOf(name, top)
	p.addSource(name, data, top, dialect)

	outerFile, outerBit := p.File, p.bit
	defer func() { p.File, p.bit = outerFile, outerBit }()
	p.File = name
	p.bit = 1
	if dialect != AgentGuard { // whose files all list the same, and may be many
		p.usedBits++
		p.bit <<= p.usedBits
		if p.usedBits == maxFiles+1 {
			cause := fmt.Sprintf("the rules are spread over more than %d files", maxFiles)
			return p.giveUp(event.Place{File: name}, cause, "merge some of them")
		}
	}
	return read(top)
}

func (p *parser) addSource(name string, data []byte, top doc.Value, dialect string) {
	if len(p.Sources) == 0 {
		p.Dialect = dialect
		p.top = top.Node
	}
	content := top.JSON()
	p.Documents = append(p.Documents, content)
	p.Sources = append(p.Sources, Source{
		Name:    name,
		SHA256:  fmt.Sprintf("%x", sha256.Sum256(data)),
		Content: fmt.Sprintf("%x", sha256.Sum256([]byte(content))),
		BuiltIn: isPack(name),
	})
}

// The dialects.
const (
	AgentGuard = "agentguard"
	RunLedger  = "runledger"
	Okgate     = "okgate"
	AgentTrace = "agenttrace"
)

// dialectOf tells the languages apart by the keys that only one of them has.
func (p *parser) dialectOf(name string, top doc.Value) (dialect string, read func(doc.Value) *layer) {
	switch {
	case top.Has("tools") || top.Has("extends"):
	case isAgentGuard(top):
		return AgentGuard, p.agentGuard
	case top.Has("rules") || top.Has("default"):
		return RunLedger, p.runLedger
	case isAgentTrace(name, top):
		return AgentTrace, p.agentTrace
	case isOkgate(name, top):
		return Okgate, p.okgate
	}
	return "", p.version1
}

func (p *parser) finish(top *layer) (*Loaded, error) {
	if len(p.Problems) > 0 {
		return nil, inOrder(append(p.Problems, p.Mistakes...))
	}
	if top.unmapped != nil {
		p.addUnlisted(top)
	}
	p.Set.Thresholds = top.thresholds
	p.Set.AllowsMissingRuns = top.missingRuns == noticeMissing
	p.link()
	p.checkToolUses(top)
	p.Mistakes = inOrder(p.Mistakes)
	return new(p.Loaded), nil
}

func inOrder(problems event.Problems) event.Problems {
	slices.SortStableFunc(problems, func(a, b event.Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line)
	})
	return problems
}

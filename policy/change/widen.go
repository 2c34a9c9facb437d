// Package change says what a change lets an agent do that it could not before.
//
// [Rules] compares two versions of the gate's rules, and [Config] two versions
// of a Claude Code settings file, an MCP configuration, an okgate policy or gate.lock.
// What cannot be shown to be harmless counts as widening. Commands, addresses
// and variables of servers are never quoted, since they often hold secrets.
package change

import (
	"path"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/agentgate/agentgate/policy/agents"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/doc"
	"github.com/agentgate/agentgate/policy/lock"
	"github.com/agentgate/agentgate/policy/redact"
)

// An Effect is the direction of one difference.
type Effect uint8

// The effects, in the order in which to show them.
const (
	Widens Effect = iota
	Changes
	Narrows
)

func (e Effect) String() string { return [...]string{"widens", "changes", "narrows"}[e] }

// A Finding is one difference.
type Finding struct {
	Effect Effect
	event.Place
	Setting redact.Text // the key that differs; empty for the whole file
	Text    redact.Text
}

func (f Finding) String() string {
	return strings.TrimSpace(f.Setting.String() + " " + f.Text.String())
}

// Sort puts widenings first.
func Sort(findings []Finding) {
	slices.SortStableFunc(findings, func(a, b Finding) int { return int(a.Effect) - int(b.Effect) })
}

// okgateFiles are the names that okgate's policy may have.
var okgateFiles = []string{"okgate.yaml", "agentguard.yaml"}

// UsualConfigs are where a repository's agent configuration usually is.
func UsualConfigs() []string {
	var paths []string
	for _, agent := range agents.All() {
		paths = append(paths, agent.PermissionFiles...)
	}
	for _, file := range agents.ServerFiles() {
		paths = append(paths, file.Path)
	}
	return slices.Concat(paths, okgateFiles, []string{lock.FileName})
}

// IsConfig reports whether [Config] knows the file at a slash-separated path.
func IsConfig(name string) bool { return comparisonFor(name) != nil }

// comparisonFor ignores case, as the file systems of macOS and Windows do.
func comparisonFor(name string) func(pair) {
	name = strings.ToLower(name)
	matches := func(file string) bool { return strings.HasSuffix("/"+name, "/"+file) }
	for _, agent := range agents.All() {
		for _, file := range agent.PermissionFiles {
			if isVariant(name, file) {
				return claudeSettings
			}
		}
	}
	for _, file := range agents.ServerFiles() {
		if matches(file.Path) {
			return mcpConfig
		}
	}
	if slices.ContainsFunc(okgateFiles, matches) {
		return okgatePolicy
	}
	if matches(lock.FileName) {
		return pins
	}
	return nil
}

// isVariant reports whether name is the JSON file, or one like settings.ci.json beside settings.json.
func isVariant(name, file string) bool {
	inFolder := path.Base(path.Dir(name)) + "/" + path.Base(name)
	return strings.HasPrefix(inFolder, strings.TrimSuffix(file, ".json")) && path.Ext(name) == ".json"
}

// Config compares two versions of a file for which [IsConfig] holds. A version
// that does not exist is empty.
func Config(name string, before, after []byte) []Finding {
	old, _ := parse(name, before) // a file that did not parse allowed nothing
	now, err := parse(name, after)
	if err != nil {
		return []Finding{{
			Effect: Widens,
			Place:  event.Place{File: name, Line: err.Line},
			Text:   redact.Sprintf("cannot be compared: %s", redact.Name(err.Cause)),
		}}
	}
	d := &diff{file: name}
	if compare := comparisonFor(name); compare != nil {
		compare(pair{diff: d, before: old, after: now})
	}
	Sort(d.findings)
	return d.findings
}

func parse(name string, data []byte) (*doc.Node, *event.Problem) {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // neither decoder fails
	if strings.TrimSpace(string(text)) == "" {
		return nil, nil
	}
	// Editors allow comments and trailing commas in these files.
	if plain, err := hujson.Standardize(append(slices.Clone(text), '\n')); err == nil {
		text = plain
	}
	documents, err := doc.Parse(name, text)
	if err != nil || len(documents) == 0 {
		return nil, err
	}
	return documents[0], nil
}

package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/trust"
	"github.com/agentgate/agentgate/gate/trust/scan"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/lock"
	"github.com/agentgate/agentgate/policy/redact"
)

// short is a text from a lock or a package, which may be of any length.
func short(text string) redact.Text { return redact.Start(text, 500) }

func firstTexts(texts []string, rows int) (shown []redact.Text, omitted int) {
	first, omitted := words.First(texts, rows)
	for _, text := range first {
		shown = append(shown, short(text))
	}
	return shown, omitted
}

type trustInput struct {
	Name  string     `json:"server_name,omitzero"`
	Level lock.Level `json:"trust_level,omitzero" jsonschema:"trusted, restricted or untrusted"`
}

type trustEntry struct {
	Name    redact.Text   `json:"server_name"`
	Level   lock.Level    `json:"trust_level"`
	Notes   redact.Text   `json:"notes,omitzero"`
	Command redact.Text   `json:"command,omitzero"`
	URL     redact.Text   `json:"url,omitzero"`
	Package redact.Text   `json:"package,omitzero"`
	Digest  redact.Text   `json:"package_hash,omitzero"`
	Tools   []redact.Text `json:"tools"`
}

type trustList struct {
	Count   int           `json:"count"`
	Servers []*trustEntry `json:"servers"`
}

// A trustAnswer has the members of one of its parts.
type trustAnswer struct {
	*trustEntry
	*trustList
}

func (q *queries) queryTrust(_ context.Context, in trustInput) (reply[trustAnswer], error) {
	if in.Level != "" && !slices.Contains(lock.Levels(), in.Level) {
		return reply[trustAnswer]{}, errors.New("the level must be trusted, restricted or untrusted")
	}
	file, err := trust.Open(".")
	if err != nil {
		return reply[trustAnswer]{}, err
	}
	entries := file.Entries(in.Level)
	if in.Name != "" {
		entries = slices.DeleteFunc(file.Entries(""), func(e trust.Entry) bool { return e.Name != in.Name })
		if len(entries) == 0 {
			return reply[trustAnswer]{}, fmt.Errorf("%s has no server %q", lock.FileName, in.Name)
		}
	}
	withRows := func(rows int) (trustAnswer, int) {
		if in.Name != "" {
			entry, omitted := trustEntryOf(entries[0], rows)
			return trustAnswer{trustEntry: entry}, omitted
		}
		list := &trustList{Count: len(entries)}
		shown, omitted := words.First(entries, rows)
		for _, e := range shown {
			entry, more := trustEntryOf(e, rows)
			list.Servers = append(list.Servers, entry)
			omitted += more
		}
		return trustAnswer{trustList: list}, omitted
	}
	return reply[trustAnswer]{withRows: withRows, isQuoted: true}, nil
}

func trustEntryOf(e trust.Entry, rows int) (*trustEntry, int) {
	tools, omitted := firstTexts(e.Tools, rows)
	return &trustEntry{
		Name: short(e.Name), Level: e.Level, Notes: short(e.Notes), Tools: tools,
		Command: short(strings.Join(e.Command, " ")), URL: short(e.URL),
		Package: short(e.Package.Name), Digest: short(cmp.Or(e.Package.Digest, e.Package.AgentGuardHash)),
	}, omitted
}

type scanInput struct {
	Path  string         `json:"path" jsonschema:"a package, script or saved list of tools in the project"`
	Least event.Severity `json:"min_severity,omitzero" jsonschema:"low, medium (the default), high or critical"`
}

type scanAnswer struct {
	Path        redact.Text    `json:"package_path"`
	Files       int            `json:"files_scanned"`
	Tools       int            `json:"tools_scanned"`
	NotRead     []redact.Text  `json:"not_read"`
	Count       int            `json:"finding_count"`
	MaxSeverity event.Severity `json:"max_severity,omitzero"`
	Findings    []scanFinding  `json:"findings"`
}

type scanFinding struct {
	scan.Rule
	File redact.Text `json:"file_path"`
	Line int         `json:"line_number"`
	// Excerpt is left out for a file that the agent may not read.
	Excerpt redact.Text `json:"matched_text,omitzero"`
}

func (q *queries) scanPackage(_ context.Context, in scanInput) (reply[scanAnswer], error) {
	if in.Least != "" && in.Least != "info" && in.Least.Rank() < 0 { // info is AgentGuard's lowest
		return reply[scanAnswer]{}, errors.New("the severity must be low, medium, high or critical")
	}
	path, err := q.resolve(&in.Path)
	if err != nil {
		return reply[scanAnswer]{}, err
	}
	name := q.files.Absolute(path)
	if info, err := os.Stat(name); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return reply[scanAnswer]{}, errors.New("the path is neither a folder nor a regular file")
	}
	result := scan.Paths(name)
	if len(result.Problems) > 0 && !result.HasHigh() { // which must not look like a clean package
		return reply[scanAnswer]{}, result.Problems
	}
	for _, problem := range result.Problems {
		result.NotRead = append(result.NotRead, problem.File)
	}
	result.Drop(cmp.Or(in.Least, event.Medium))
	withRows := func(rows int) (scanAnswer, int) {
		notRead, moreNotRead := firstTexts(result.NotRead, rows)
		answer := scanAnswer{
			Path: short(string(path)), Files: result.Files, Tools: result.Tools, NotRead: notRead,
			Count: result.Count, MaxSeverity: result.MaxSeverity,
		}
		shown, omitted := words.First(result.Findings, rows)
		for _, f := range shown {
			answer.Findings = append(answer.Findings, q.scanFindingOf(f))
		}
		return answer, omitted + moreNotRead
	}
	return reply[scanAnswer]{withRows: withRows, isQuoted: true}, nil
}

func (q *queries) scanFindingOf(f *scan.Finding) scanFinding {
	path, err := q.files.Resolve(f.File)
	finding := scanFinding{Rule: f.Rule, File: short(string(path)), Line: f.Line}
	if err == nil && q.mayRead(path) {
		finding.Excerpt = f.Excerpt
	}
	return finding
}

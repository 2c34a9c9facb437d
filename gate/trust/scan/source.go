package scan

import (
	"path"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/lock"
	"github.com/agentgate/agentgate/policy/redact"
)

// A source is one file, and what has been found in it.
type source struct {
	name, text string
	findings   []*Finding
	lineStarts []int
}

func (s *source) addAll(rules []*Rule, at int) {
	for _, rule := range rules {
		s.add(rule, at)
	}
}

const maxExcerptBytes = 120

// add takes a nil rule for no finding.
func (s *source) add(rule *Rule, at int) {
	if rule == holdsKey && testFile.in(path.Base(s.name)) { // tests are full of made-up keys
		rule = holdsToken
	}
	if rule == nil || s.countsAgain(rule, at) {
		return
	}
	// Of a short line all is shown, and redacted as a whole. Of a secret, nothing is.
	line := s.lineOf(at)
	start := s.lineStarts[line-1]
	if at-start > maxExcerptBytes/2 {
		start = at
	}
	excerpt, _, _ := strings.Cut(s.text[start:min(len(s.text), start+maxSecretBytes)], "\n")
	if rule.ID == holdsKey.ID || rule.ID == holdsToken.ID {
		excerpt = redact.UnknownSecret
	}
	s.addExcerpt(rule, at, excerpt)
}

// maxPlaces is how many findings of one grave rule a file gets. Further ones are counted.
const maxPlaces = 20

// countsAgain adds to a finding that stands for this one. What is not high is listed once for each file.
func (s *source) countsAgain(rule *Rule, at int) bool {
	line, places := s.lineOf(at), 0
	for _, f := range s.findings {
		if f.ID != rule.ID {
			continue
		}
		places++
		if f.Line == line || !f.IsHigh() || places == maxPlaces {
			f.Count++
			return true
		}
	}
	return false
}

func (s *source) addExcerpt(rule *Rule, at int, excerpt string) {
	shown := redact.Start(strings.ToValidUTF8(strings.TrimSpace(excerpt), "\uFFFD"), maxExcerptBytes).OneLine()
	s.findings = append(s.findings, &Finding{
		Rule: *rule, File: s.name, Line: s.lineOf(at), Count: 1, Excerpt: redact.String(lock.Visible(shown.String())),
	})
}

func (s *source) lineOf(at int) int {
	if s.lineStarts == nil {
		s.lineStarts = []int{0}
		for line := range strings.Lines(s.text) {
			s.lineStarts = append(s.lineStarts, s.lineStarts[len(s.lineStarts)-1]+len(line))
		}
	}
	line, _ := slices.BinarySearch(s.lineStarts, at+1)
	return line
}

// A Finding is a rule that holds at a place.
type Finding struct {
	Rule
	File    string      `json:"file_path"`
	Line    int         `json:"line_number"`
	Excerpt redact.Text `json:"matched_text"`
	// Count has the places in the file that it stands for.
	Count int `json:"count"`
	// Identity is the same for the same finding in the same text of a tool.
	Identity string `json:"-"`
}

// IsHigh reports a finding that fails a scan.
func (f *Finding) IsHigh() bool { return f.Severity.Rank() >= event.High.Rank() }

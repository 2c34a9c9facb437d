package history

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Search chooses runs from an index. An empty part lets everything through.
type Search struct {
	// Words must each be somewhere in a run's name, prompts, commands, files or arguments, in any case.
	Words string
	// Filter applies as far as a listing can answer it: by verdict, agent and time.
	Filter Filter
	// OnlyClean keeps the runs in which calls were judged, and the rules objected to none.
	OnlyClean bool
	// MinRisk keeps the runs with a risk of at least this severity.
	MinRisk event.Severity
}

// Search returns the runs that s chooses, newest first.
func (x *Index) Search(s Search) []*IndexedRun {
	words := s.words()
	var found []*IndexedRun
	for _, run := range x.Runs {
		isClean := run.Counts.Total > 0 && run.Counts.Pass == run.Counts.Total && run.Counts.Unmapped == 0
		if s.OnlyClean && !isClean || run.Risk.Rank() < s.MinRisk.Rank() {
			continue
		}
		if s.Filter.choosesRun(run.Entry) && run.text.hasAll(words) {
			found = append(found, run)
		}
	}
	return found
}

func (s *Search) words() []string { return strings.Fields(strings.ToLower(s.Words)) }

// Agents are the names of the runs' agents, sorted.
func (x *Index) Agents() []redact.Text {
	names := map[redact.Text]bool{}
	for _, run := range x.Runs {
		if !run.Agent.IsZero() {
			names[run.Agent] = true
		}
	}
	return slices.SortedFunc(maps.Keys(names), redact.Text.Compare)
}

// Excerpt is the place in the run that has the most of the search's words. It is empty if none has any.
func (r *IndexedRun) Excerpt(s Search) redact.Text {
	words := s.words()
	var best redact.Text
	bestCount := 0
	for _, line := range r.text.lines {
		lower := strings.ToLower(line.String())
		missing := func(word string) bool { return !strings.Contains(lower, word) }
		found := slices.DeleteFunc(slices.Clone(words), missing)
		if len(found) > bestCount {
			best = around(line, strings.Index(lower, found[0]))
			bestCount = len(found)
		}
	}
	return best
}

// around shortens a line so that what stands at the offset stays in view.
func around(line redact.Text, offset int) redact.Text {
	const before, length = 60, 200
	text := line.String()
	if len(text) <= length || offset <= before {
		return line.Clip(length)
	}
	start := min(offset, len(text)) - before // lower case may be longer
	for start > 0 && !utf8.RuneStart(text[start]) {
		start--
	}
	return redact.Sprintf("…%s", text[start:]).Clip(length)
}

// A searchText is what a search looks at. It is redacted, so that no search can confirm a secret.
type searchText struct {
	lines []redact.Text
	lower string // all the lines
}

func (t *searchText) hasAll(words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(t.lower, word) })
}

// maxSearchedBytes is how much of one prompt or command can be found.
const maxSearchedBytes = 4096

// A searchTextBuilder gathers the distinct lines of a run. The zero value is ready to use.
type searchTextBuilder struct {
	lines []redact.Text
	seen  map[redact.Text]bool
}

func (b *searchTextBuilder) add(r *record) {
	switch r.Kind {
	case event.Prompt:
		b.addLine(redact.Start(r.subject(), maxSearchedBytes))
	case event.FileChange:
		b.addLine(shorten(gjson.Get(r.Args.JSON, "path").Str))
	case event.ToolCall:
		if subject := r.subject(); subject != "" {
			b.addLine(redact.Start(subject, maxSearchedBytes))
		} else {
			b.addLine(r.toolAndSummary())
		}
	}
}

func (b *searchTextBuilder) addLine(line redact.Text) {
	if b.seen == nil {
		b.seen = map[redact.Text]bool{}
	}
	if !b.seen[line] {
		b.seen[line] = true
		b.lines = append(b.lines, line)
	}
}

func (b *searchTextBuilder) finish(name redact.Text) searchText {
	b.addLine(name)
	return searchText{lines: b.lines, lower: strings.ToLower(redact.Join(b.lines, "\n").String())}
}

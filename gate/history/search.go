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
	// Words must each be somewhere in a run's name, folder, prompts, commands, files or arguments, in any case.
	Words string
	// Filter applies as far as a listing can answer it: by verdict, agent and time.
	Filter Filter
	// OnlyClean keeps the runs for which [IndexedRun.IsClean] holds.
	OnlyClean bool
	// MinRisk keeps the runs with a risk of at least this severity.
	MinRisk event.Severity
}

// Search returns the runs that s chooses, newest first.
func (x *Index) Search(s Search) []*IndexedRun {
	words := wordsOf(s.Words)
	var found []*IndexedRun
	for _, run := range x.Runs {
		if s.OnlyClean && !run.IsClean() || run.Risk.Rank() < s.MinRisk.Rank() {
			continue
		}
		if s.Filter.choosesRun(run.Entry) && hasAll(run.text.lower, words) {
			found = append(found, run)
		}
	}
	return found
}

// wordsOf takes what stands in double quotes for one word.
func wordsOf(text string) []string {
	var words []string
	for i, part := range strings.Split(strings.ToLower(text), `"`) {
		if isQuoted := i%2 == 1; isQuoted && part != "" {
			words = append(words, part)
		} else {
			words = append(words, strings.Fields(part)...)
		}
	}
	return words
}

// quoted is the inverse of [wordsOf].
func quoted(words []string) string {
	var parts []string
	for _, word := range words {
		if strings.Contains(word, " ") {
			word = `"` + word + `"`
		}
		parts = append(parts, word)
	}
	return strings.Join(parts, " ")
}

func hasAll(lower string, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(lower, word) })
}

// StepsWith are the steps that have each of the words, where a [Search] looks for them.
func (r *Run) StepsWith(text string) []*Step {
	words := wordsOf(text)
	var steps []*Step
	for _, rec := range r.records {
		if len(words) == 0 || hasAll(strings.ToLower(rec.searchLine().String()), words) {
			steps = append(steps, rec.step())
		}
	}
	return steps
}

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

// An Excerpt is a place in a run, and those of a search's words that it has.
type Excerpt struct {
	Text  redact.Text
	Words string
}

// Excerpt is the step that has the search's words in a row, or else the most of them. It is empty if none has any.
func (r *IndexedRun) Excerpt(s Search) Excerpt {
	words := wordsOf(s.Words)
	if phrase := strings.Join(words, " "); len(words) > 1 && strings.Contains(r.text.lower, phrase) {
		words = []string{phrase}
	}
	var best Excerpt
	bestCount := 0
	for _, line := range r.text.lines {
		if bestCount == len(words) {
			break
		}
		lower := strings.ToLower(line.String())
		missing := func(word string) bool { return !strings.Contains(lower, word) }
		found := slices.DeleteFunc(slices.Clone(words), missing)
		if len(found) > bestCount {
			best = Excerpt{Text: around(line, strings.Index(lower, found[0])), Words: quoted(found)}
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
	lower string // all the lines, and the labels
}

// maxSearchedBytes is how much of one prompt or command can be found.
const maxSearchedBytes = 4096

// searchLine is empty for a step that is not searched.
func (r *record) searchLine() redact.Text {
	switch r.Kind {
	case event.Prompt, event.Command:
		return redact.Start(r.subject(), maxSearchedBytes)
	case event.FileChange:
		return shorten(gjson.Get(r.Args.JSON, "path").Str)
	case event.ToolCall:
		if subject := r.subject(); subject != "" {
			return redact.Start(subject, maxSearchedBytes)
		}
		return r.toolAndSummary()
	}
	return redact.Text{}
}

// A searchTextBuilder gathers the distinct lines of a run. The zero value is ready to use.
type searchTextBuilder struct {
	lines []redact.Text
	seen  map[redact.Text]bool
}

func (b *searchTextBuilder) add(line redact.Text) {
	if b.seen == nil {
		b.seen = map[redact.Text]bool{}
	}
	if !b.seen[line] {
		b.seen[line] = true
		b.lines = append(b.lines, line)
	}
}

// finish adds what can be found, but is no step.
func (b *searchTextBuilder) finish(labels ...redact.Text) searchText {
	all := redact.Join(slices.Concat(b.lines, labels), "\n")
	return searchText{lines: b.lines, lower: strings.ToLower(all.String())}
}

package gate

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/agentgate/agentgate/gate/setting"
	"github.com/agentgate/agentgate/policy/redact"
)

// commandLine is the command that gives the same result in a shell. Each word is
// redacted by itself, so that no marker spans two of them.
func (c *Config) commandLine(command string) redact.Text {
	words := []redact.Text{redact.Const("gate"), shellWord(command)}
	for _, pattern := range c.Events {
		if pattern != "-" && strings.HasPrefix(pattern, "-") {
			pattern = "./" + pattern
		}
		words = append(words, shellWord(pattern))
	}
	words = append(words, flagWords(slices.Concat(c.RangeSettings(), c.Settings()))...)
	return redact.Join(words, " ")
}

// ShowCommand is the "gate show" that gives the receipt of one run among the events or, for no name, of all
// of them. It is zero if no command does, as for several files, standard input or the runs behind commits.
func (r *Result) ShowCommand(run string) redact.Text {
	c := r.config
	if run == "" && len(c.Events) == 1 && len(r.Inputs) == 1 && r.Inputs[0].File == c.Events[0] {
		run = c.Events[0]
	}
	isElsewhere := c.CommitRange != "" || c.Repository != nil || c.Trusted != nil || slices.Contains(c.Events, "-")
	if isElsewhere || run == "" || strings.HasPrefix(run, "-") {
		return redact.Text{}
	}
	words := []redact.Text{redact.Const("gate show"), shellWord(run)}
	if !slices.Equal(c.Events, []string{run}) {
		for _, pattern := range c.Events {
			words = append(words, redact.Const("--events"), shellWord(pattern))
		}
	}
	return redact.Join(append(words, flagWords(setting.Named(c.PolicySettings(), "rules", "permissions"))...), " ")
}

func flagWords(settings []Setting) []redact.Text {
	var words []redact.Text
	for _, s := range settings {
		for _, value := range s.Get() {
			words = append(words, shellWord("--"+s.Name))
			if s.Value != "" {
				words = append(words, shellWord(value))
			}
		}
	}
	return words
}

// ReproduceFromInputs makes Reproduce name the files that were read, since no
// flag can stand for [Config.PassOver].
func (r *Result) ReproduceFromInputs(c Config) {
	if len(r.Inputs) == 0 && c.CommitRange == "" {
		return
	}
	c.Events = nil
	for _, input := range r.Inputs {
		if !r.HasRun(input.File) {
			c.Events = append(c.Events, input.File)
		}
	}
	r.Reproduce = c.commandLine("check")
}

func shellWord(text string) redact.Text {
	// Redacted first, since a marker needs quotes.
	word, err := syntax.Quote(redact.String(text).String(), syntax.LangBash)
	if err != nil {
		return redact.Const("''") // a NUL byte, which no file name or argument can hold
	}
	return redact.String(word)
}

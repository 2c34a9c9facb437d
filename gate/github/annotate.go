package github

import (
	"fmt"
	"strconv"

	"github.com/sethvargo/go-githubactions"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/internal/phrase"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

const (
	levelError   = "error"
	levelWarning = "warning"
	levelNotice  = "notice"
	// GitHub keeps ten of each level for a step. Two are left for what follows.
	maxAnnotations = 8
)

const maxAnnotationLineBytes = 900

// An annotation is a message that GitHub shows beside a line, or above the log.
type annotation struct {
	level string
	event.Place
	title redact.Text
	lines []redact.Text
}

func (s *step) annotate(a annotation) {
	properties := githubactions.CommandProperties{"title": a.title.Inert().String()}
	if a.File != "" && a.File != "-" {
		properties["file"] = redact.String(a.File).Inert().String()
		if a.Line > 0 {
			properties["line"] = strconv.Itoa(a.Line)
		}
	}
	var lines []redact.Text
	for _, line := range a.lines {
		lines = append(lines, line.Clip(maxAnnotationLineBytes).Inert())
	}
	command := githubactions.Command{Name: a.level, Message: redact.Join(lines, "\n").String(), Properties: properties}
	// The library panics if the log is gone; the outputs can still be written.
	_, _ = fmt.Fprintln(s.log, command.String())
}

// warn annotates the step itself.
func (s *step) warn(title string, lines ...string) {
	s.annotate(annotation{level: levelWarning, title: ownTitle(title), lines: redact.Strings(lines)})
}

// annotateError is [step.warn] for what makes the step fail.
func (s *step) annotateError(title string, err error) {
	s.annotate(annotation{level: levelError, title: ownTitle(title), lines: []redact.Text{redact.String(err.Error())}})
}

func ownTitle(title string) redact.Text { return redact.Sprintf("agentgate: %s", title) }

func problemAnnotation(level, title string, p redact.Problem) annotation {
	a := annotation{level: level, Place: p.Place, title: ownTitle(title), lines: []redact.Text{p.Cause}}
	if !p.Fix.IsZero() {
		a.lines = append(a.lines, redact.Sprintf("Fix: %s", p.Fix))
	}
	return a
}

func findingAnnotation(level string, j *policy.Judgement, f *policy.Finding) annotation {
	a := annotation{
		level: level,
		Place: f.Examples[0].Place,
		title: redact.Sprintf("%s: %s (%s)", phrase.Heading(f), phrase.Standing(f), words.Count(f.Count, "call")),
		lines: []redact.Text{phrase.Reasons(f.Ruling), redact.Sprintf("Rule: %s", phrase.Rules(f.Ruling))},
	}
	for _, remark := range phrase.OfFinding(f) {
		a.lines = append(a.lines, remark.Line())
	}
	if !f.IsNoted() {
		a.lines = append(a.lines, redact.Sprintf("Fix: %s", phrase.MainReason(f.Ruling).Fix))
	}
	if session := phrase.Session(j, f.Examples[0]); !session.IsZero() {
		a.lines = append(a.lines, redact.Sprintf("Session: %s", session))
	}
	return a
}

func (s *step) annotateResult(r *gate.Result) {
	failureLevel := levelError
	if r.ReportOnly {
		failureLevel = levelWarning
	}
	written := map[string]int{}
	hasRoom := func(level string) bool { return written[level] < maxAnnotations }
	write := func(a annotation) {
		written[a.level]++
		s.annotate(a)
	}
	for stage := range r.Stages.All() {
		for _, p := range stage.Problems {
			if hasRoom(failureLevel) {
				write(problemAnnotation(failureLevel, "the "+stage.Name+" stage failed", p))
			}
		}
	}
	for _, f := range r.AllFindings() {
		level := levelWarning
		switch {
		case r.Fails(f):
			level = failureLevel
		case f.IsNoted():
			level = levelNotice
		}
		if f.ClearedBy == nil && hasRoom(level) {
			write(findingAnnotation(level, r.Judgement, f))
		}
	}
}

package policy

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/journal"
	"github.com/agentgate/agentgate/policy/redact"
)

// The start of each session's first prompt is kept, since it tells a reader which test a
// finding belongs to. These bounds hold that to a few megabytes.
const (
	maxPromptBytes = 200
	maxPrompts     = 20_000
)

type prompts map[event.SessionKey]redact.Text

func (p prompts) add(e *event.Event) {
	if _, isKnown := p[e.SessionKey()]; isKnown || len(p) == maxPrompts {
		return
	}
	text := strings.TrimSpace(gjson.Get(e.Args.JSON, "text").Str)
	if text != "" && !redact.IsOmitted(text) {
		// Clone, or the key would hold on to its whole chunk of input.
		key := event.SessionKey(strings.Clone(string(e.SessionKey())))
		p[key] = redact.Start(text, maxPromptBytes).OneLine()
	}
}

// groupBySession numbers the sessions that have a judged call, and gives each finding its own.
func (j *Judgement) groupBySession() {
	numbers := map[event.SessionKey]int32{}
	var previous *journal.Origin
	var number int32
	for n := range j.judged() {
		if origin := j.judge.journal.Origin(j.judge.journal.Entry(n)); origin != previous {
			if _, isKnown := numbers[origin.Key]; !isKnown {
				numbers[origin.Key] = int32(len(numbers))
			}
			number = numbers[origin.Key]
			previous = origin
		}
		f := j.nodeOf(n).finding
		if len(f.sessions) == 0 || f.sessions[len(f.sessions)-1] != number {
			f.sessions = append(f.sessions, number)
		}
	}
	for _, node := range j.judge.verdicts.nodes {
		if f := node.finding; f != nil {
			f.sessions = distinct(f.sessions)
			f.Sessions = len(f.sessions)
		}
	}
	j.Sessions.Total = len(numbers)
	j.Sessions = j.countSessions(func(*Finding) bool { return true })
}

// countSessions counts, for each sort of call, the sessions in which one of the
// chosen findings has such a call.
func (j *Judgement) countSessions(isChosen func(*Finding) bool) Counts {
	with := func(isOfSort func(*Finding) bool) int {
		var sessions []int32
		for _, node := range j.judge.verdicts.nodes {
			if f := node.finding; f != nil && isChosen(f) && isOfSort(f) {
				sessions = append(sessions, f.sessions...)
			}
		}
		return len(distinct(sessions))
	}
	needApproval := with(func(f *Finding) bool { return f.Verdict == Approval })
	pending := with(func(f *Finding) bool { return f.Verdict == Approval && !f.Held })
	return Counts{
		Total:     j.Sessions.Total,
		Pass:      j.Sessions.Total - with(func(f *Finding) bool { return f.Verdict != Pass }),
		Approval:  needApproval,
		Refused:   with(func(f *Finding) bool { return f.Verdict == Refused }),
		Unmapped:  with(func(f *Finding) bool { return f.Unmapped }),
		Unchecked: with(func(f *Finding) bool { return f.Unchecked }),
		Notices:   with(func(f *Finding) bool { return len(f.Notices) > 0 }),
		Approved:  with(func(f *Finding) bool { return f.Approved }),
		Held:      needApproval - pending, // those in which every such call was held back
	}
}

func distinct(numbers []int32) []int32 {
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

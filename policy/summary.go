package policy

import (
	"cmp"
	"math"
	"slices"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/assess"
	"github.com/agentgate/agentgate/policy/internal/journal"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
	"github.com/agentgate/agentgate/policy/internal/state"
	"github.com/agentgate/agentgate/policy/redact"
)

// A finding lists this many of its calls, and a judgement about maxExamples.
const (
	examplesPerFinding = 100
	examplesPerNoted   = 10
	examplesPerWaiver  = 5
	maxExamples        = 5000
)

// newJudgement has the span of the run, and no verdict yet.
func newJudgement(judge *Judge, order []journal.Moment) *Judgement {
	j := &Judgement{judge: judge, order: order, reasons: map[assess.Hit]Reason{}}
	for _, w := range judge.rules.set.Waivers {
		use := WaiverUse{Waiver: w.Info, Status: WaiverUnused}
		if w.HasExpired(judge.options.Today) {
			use.Status = WaiverExpired
		}
		j.Waivers = append(j.Waivers, use)
	}
	calls, first, last := 0, int64(math.MaxInt64), int64(state.NoTime)
	for n := range judge.journal.Len() {
		entry := judge.journal.Entry(n)
		if entry.Node == notJudged {
			continue
		}
		calls++
		if entry.Time != state.NoTime {
			first, last = min(first, entry.Time), max(last, entry.Time)
		}
	}
	if last != state.NoTime {
		j.First, j.Last = journal.Time(first), journal.Time(last)
	}
	j.Timeline = newTimeline(j.First, j.Last, calls)
	return j
}

// sumUp counts the verdicts, which are final now.
func (j *Judgement) sumUp(peaks *peaks) {
	position := 0
	for n := range j.judged() {
		j.count(n, position)
		position++
	}
	j.groupByTool()
	slices.SortStableFunc(j.Findings, func(a, b *Finding) int {
		return cmp.Or(compareGravity(b.Ruling, a.Ruling), b.Count-a.Count)
	})
	slices.SortStableFunc(j.Noted, func(a, b *Finding) int {
		hasNotices := func(f *Finding) int { return min(1, len(f.Notices)) }
		return cmp.Or(hasNotices(b)-hasNotices(a), compareGravity(b.Ruling, a.Ruling), b.Count-a.Count)
	})
	for _, r := range j.judge.rules.set.Rules {
		use := j.judge.tally.Uses[r.Index]
		if (r.Role == ruleset.RoleTrust || r.Role == ruleset.RoleUnreadable) && use.Examined == 0 {
			continue // nobody wrote it, so nobody needs to hear that it is unused
		}
		j.Rules = append(j.Rules, RuleUse{
			Rule: redact.Name(r.ID), Place: r.Place, Text: redact.Name(r.Text),
			Examined: use.Examined, Fired: use.Fired, Unknown: use.Unknown,
		})
	}
	for _, l := range j.judge.rules.set.Limits {
		j.Limits = append(j.Limits, peaks.usage(l))
	}
}

// count takes in the n-th entry, which has this position among the judged calls.
func (j *Judgement) count(n, position int) {
	node := j.nodeOf(n)
	if node.finding == nil {
		node.finding = j.newFinding(node)
	}
	f := node.finding
	entry := j.judge.journal.Entry(n)
	f.AddCall(j.judge.journal.Origin(entry).Outcome, j.approversOf(n))
	j.countWaived(f, n)
	hasRoom := len(f.Examples) == 0 || len(f.Examples) < examplesPerFinding && j.examples < maxExamples
	switch {
	case f.Objects() && hasRoom:
		j.examples++
		f.Examples = append(f.Examples, j.call(n))
	case f.IsNoted() && len(f.Examples) < examplesPerNoted:
		f.Examples = append(f.Examples, j.call(n))
	}
	if bucket, ok := j.Timeline.bucket(entry.Time, position); ok {
		j.Timeline.Buckets[bucket][f.Verdict]++
	} else {
		j.Timeline.Untimed++
	}
}

func (j *Judgement) newFinding(node *verdictNode) *Finding {
	hits := node.hits()
	f := &Finding{
		Tool:   redact.Name(cmp.Or(node.tool, string(node.kind))),
		Kind:   redact.Name(string(node.kind)),
		Ruling: newRuling(hits, node.oversight, j.reasonFor),
		Denied: node.denied,
	}
	for _, h := range hits {
		if h.Action == f.Action {
			f.Reversibility = cmp.Or(f.Reversibility, h.Rule.Reversibility)
		}
		if h.IsExcused() && !slices.Contains(f.waivers, h.Waiver.Index) {
			f.waivers = append(f.waivers, h.Waiver.Index)
		}
	}
	kind, _ := action.Describe(f.Action)
	f.Reversibility = cmp.Or(f.Reversibility, kind.Reversibility)
	return f
}

// reasonFor words each hit once, however many findings have it.
func (j *Judgement) reasonFor(h assess.Hit) Reason {
	reason, known := j.reasons[h]
	if !known {
		reason = reasonFor(h)
		j.reasons[h] = reason
	}
	return reason
}

func (j *Judgement) countWaived(f *Finding, n int) {
	if len(f.waivers) > 0 {
		j.Waived++
	}
	for _, index := range f.waivers {
		use := &j.Waivers[index]
		use.Status = WaiverUsed
		use.Calls++
		if len(use.Examples) < examplesPerWaiver {
			use.Examples = append(use.Examples, j.call(n).Place)
		}
	}
}

// groupByTool fills in Counts, Tools, Findings and Noted.
func (j *Judgement) groupByTool() {
	rows := map[redact.Text]int{}
	for _, node := range j.judge.verdicts.nodes {
		f := node.finding
		if f == nil {
			continue
		}
		tool := f.Tool
		if node.kind != event.ToolCall {
			tool = redact.Sprintf("(%s)", f.Kind)
		}
		if _, listed := rows[tool]; !listed {
			rows[tool] = len(j.Tools)
			j.Tools = append(j.Tools, ToolCounts{Tool: tool})
		}
		j.Tools[rows[tool]].Add(f.Ruling, f.Count)
		j.Counts.Add(f.Ruling, f.Count)
		switch {
		case f.Objects():
			j.Findings = append(j.Findings, f)
		case f.IsNoted():
			j.Noted = append(j.Noted, f)
		}
	}
	slices.SortFunc(j.Tools, func(a, b ToolCounts) int { return cmp.Or(b.Total-a.Total, a.Tool.Compare(b.Tool)) })
}

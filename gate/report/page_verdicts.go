package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/gate/internal/chart"
	"github.com/agentgate/agentgate/gate/internal/phrase"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/view"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// pageVerdicts are the parts of a page that need a judgement.
type pageVerdicts struct {
	Counts      policy.Counts
	Besides     redact.Text
	First, Last time.Time
	Limits      []pageLimit
	Findings    list[pageFinding]
	// Listed of the Flagged calls, which are those of all findings, have a row of their own. Bare of those lack arguments.
	Listed, Flagged, Bare int
	Baseline, Receipt     *pageDocument
	Timeline              pageTimeline
	Usage                 list[pageUsage]
	Tools                 list[policy.ToolCounts]
	Rules                 list[pageRuleUse]
	IdleRules             int
}

type pageLimit struct {
	Title, Setting, Allowed redact.Text
	Count                   int
	Exceeded                bool
}

type pageFinding struct {
	Name, Badge, Why, Fix redact.Text
	Verdict               policy.Verdict
	Unchecked, Unmapped   bool
	Noticed, Approved     bool
	Fails, Open           bool
	Remarks               []phrase.Remark
	Count                 int
	Rules                 list[pageRule]
	Calls                 list[pageCall]
}

type pageRule struct{ ID, Place redact.Text }

type pageCall struct {
	Place, ID, Actor, Outcome, Preview, Detail redact.Text
	Session                                    redact.Text
	Time                                       time.Time
	ApprovedBy                                 redact.Text
	Matches                                    []phrase.Remark
}

type pageRuleUse struct {
	pageRule
	Text                     redact.Text
	Examined, Fired, Unknown int
}

// pageUsage is the chart of one rolling limit.
type pageUsage struct {
	pageRule
	Field, Per, Peak, Max          redact.Text
	PerAgent, PerSession, Exceeded bool
	Share                          float64
	Bars                           []chart.Box
	LimitY                         float64
}

type pageTimeline struct {
	Bars           []pageBar
	Tallest        int
	From, To, Step redact.Text
	Untimed        int
}

type pageBar struct {
	Title redact.Text
	Boxes []chart.Box
}

func newPageVerdicts(r *gate.Result, receipt *history.Receipt, rows int) *pageVerdicts {
	j := r.Judgement
	fullestFirst := slices.Clone(j.Limits)
	slices.SortStableFunc(fullestFirst, func(a, b policy.LimitUse) int { return cmp.Compare(b.Share, a.Share) })
	v := &pageVerdicts{
		Counts:   j.Counts,
		Besides:  redact.String(phrase.Besides(j.Counts)),
		First:    j.First,
		Last:     j.Last,
		Timeline: newPageTimeline(&j.Timeline),
		Usage:    listOf(fullestFirst, rows/100, newPageUsage),
		Tools:    listOf(j.Tools, rows, unchanged),
		Rules:    listOf(j.Rules, rows, newPageRuleUse),
	}
	for _, limit := range r.Limits {
		v.Limits = append(v.Limits, newPageLimit(limit))
	}
	v.addFindings(r, rows)
	if receipt == nil {
		v.Bare = 0 // no arguments were asked for
	}
	for _, use := range j.Rules {
		if use.Examined == 0 {
			v.IdleRules++
		}
	}
	if r.Baseline != nil {
		d := &document.Document{Title: redact.Const("Baseline"), Sections: []document.Section{sinceBaseline(r, rows)}}
		v.Baseline = &pageDocument{Document: d, InJSON: true}
	}
	if receipt != nil {
		d := &document.Document{Title: redact.Const("What the agent did")}
		d.Add(view.ReceiptSections(receipt, rows)...)
		v.Receipt = &pageDocument{Document: d}
	}
	return v
}

func newPageLimit(t policy.Tally) pageLimit {
	return pageLimit{
		Title:    limitTitles[t.Name],
		Setting:  redact.String(t.Name),
		Allowed:  allowedBy(t),
		Count:    t.Count,
		Exceeded: t.Exceeded,
	}
}

// Of the findings that fail the run, the first is open at the start, and so are
// the next few if they are short.
const (
	maxOpenFindings = 3
	maxOpenCalls    = 10
)

func (v *pageVerdicts) addFindings(r *gate.Result, rows int) {
	all := r.AllFindings()
	findings, more := words.First(all, rows/4)
	v.Findings.More = more
	for _, f := range all {
		v.Flagged += f.Count
	}
	shares := shareOut(rows, findings)
	calls := map[*policy.Finding][]policy.Call{}
	hasRoom := func(_ int, f *policy.Finding) bool { return len(calls[f]) < shares[f] }
	for call, f := range r.Judgement.CallsWhere(hasRoom) {
		calls[f] = append(calls[f], call)
		v.Listed++
		if call.Preview.IsZero() {
			v.Bare++
		}
	}
	for i, f := range findings {
		shown := newPageFinding(r.Judgement, f, calls[f])
		shown.Fails = r.Fails(f)
		shown.Open = shown.Fails && (i == 0 || i < maxOpenFindings && f.Count <= maxOpenCalls)
		v.Findings.Items = append(v.Findings.Items, shown)
	}
}

// shareOut gives each finding as many rows as the others, and what a small one does not need to the large ones.
func shareOut(rows int, findings []*policy.Finding) map[*policy.Finding]int {
	shares := map[*policy.Finding]int{}
	smallestFirst := slices.SortedStableFunc(slices.Values(findings), func(a, b *policy.Finding) int {
		return a.Count - b.Count
	})
	for i, f := range smallestFirst {
		shares[f] = min(f.Count, rows/(len(findings)-i))
		rows -= shares[f]
	}
	return shares
}

func newPageFinding(j *policy.Judgement, f *policy.Finding, listed []policy.Call) pageFinding {
	calls := listOf(listed, len(listed), func(call policy.Call) pageCall { return newPageCall(j, call) })
	calls.More = f.Count - len(listed)
	rule := func(reason policy.Reason) pageRule { return newPageRule(reason.Rule, reason.Place) }
	shown := pageFinding{
		Name:      phrase.Heading(f),
		Badge:     redact.String(phrase.Standing(f)),
		Why:       phrase.Reasons(f.Ruling),
		Noticed:   len(f.Notices) > 0,
		Approved:  f.Approved,
		Remarks:   phrase.OfCalls(f),
		Verdict:   f.Verdict,
		Unchecked: f.Unchecked,
		Unmapped:  f.Unmapped,
		Count:     f.Count,
		Rules:     listOf(phrase.Grounds(f.Ruling), phrase.MaxReasons, rule),
		Calls:     calls,
	}
	if !f.IsNoted() {
		shown.Fix = phrase.MainReason(f.Ruling).Fix
	}
	return shown
}

func newPageRule(id redact.Text, at event.Place) pageRule {
	return pageRule{ID: id, Place: redact.Place(at)}
}

func newPageCall(j *policy.Judgement, call policy.Call) pageCall {
	return pageCall{
		Session: phrase.Session(j, call),
		Place:   redact.Place(call.Place),
		ID:      call.ID,
		Actor:   call.Actor,
		Outcome: phrase.Outcome(call.Outcome),
		Preview: call.Preview,
		Detail:  call.Detail,
		Time:    call.Time,

		ApprovedBy: redact.Join(call.ApprovedBy, ", "),
		Matches:    phrase.Matches(call),
	}
}

func newPageRuleUse(use policy.RuleUse) pageRuleUse {
	return pageRuleUse{
		pageRule: newPageRule(use.Rule, use.Place),
		Text:     use.Text,
		Examined: use.Examined,
		Fired:    use.Fired,
		Unknown:  use.Unknown,
	}
}

func newPageUsage(use policy.LimitUse) pageUsage {
	bars, limitY := chart.Usage(&use)
	return pageUsage{
		pageRule:   newPageRule(use.Rule, use.Place),
		Field:      use.Field,
		Per:        use.Per,
		Peak:       use.Peak,
		Max:        use.Max,
		PerAgent:   use.PerAgent,
		PerSession: use.PerSession,
		Exceeded:   use.Exceeded,
		Share:      use.Share,
		Bars:       bars,
		LimitY:     limitY,
	}
}

func newPageTimeline(t *policy.Timeline) pageTimeline {
	bars, tallest := chart.Timeline(t)
	timeline := pageTimeline{Tallest: tallest, Untimed: t.Untimed}
	if t.CallsPerStep > 0 {
		timeline.From = redact.Const("first call")
		timeline.To = redact.Const("last call")
		timeline.Step = redact.Sprintf("%s a bar, in recorded order", words.Count(t.CallsPerStep, "call"))
	} else {
		timeline.From = startOfBucket(t, 0)
		timeline.To = startOfBucket(t, len(t.Buckets))
		timeline.Step = redact.Sprintf("%s a bar, UTC", stepName(t.Step))
	}
	for i, bucket := range t.Buckets {
		if len(bars[i]) > 0 {
			title := redact.Sprintf("%s: %d pass, %d need approval, %d refused",
				startOfBucket(t, i), bucket[policy.Pass], bucket[policy.Approval], bucket[policy.Refused])
			timeline.Bars = append(timeline.Bars, pageBar{Title: title, Boxes: bars[i]})
		}
	}
	return timeline
}

func startOfBucket(t *policy.Timeline, i int) redact.Text {
	if t.CallsPerStep > 0 {
		return redact.Sprintf("from call %s", words.Number(i*t.CallsPerStep+1))
	}
	// In microseconds, since a Duration holds less than 300 years.
	start := time.UnixMicro(t.Start.UnixMicro() + int64(i)*t.Step.Microseconds())
	return redact.String(words.Time(start.UTC()))
}

func stepName(step time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case step >= day:
		return words.Count(int(step/day), "day")
	case step >= time.Hour:
		return words.Count(int(step/time.Hour), "hour")
	case step >= time.Minute:
		return words.Count(int(step/time.Minute), "minute")
	}
	return words.Count(int(step/time.Second), "second")
}

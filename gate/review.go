package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Review is what people have said of the change that a run belongs to.
type Review struct {
	Commit string `json:"commit"`
	// Approvers are distinct people whose approval of that commit counts.
	Approvers []string `json:"approvers"`
	// Ignored says why each other approval does not.
	Ignored []string `json:"ignored,omitempty"`

	// ApprovedAt is when each of them approved.
	ApprovedAt map[string]time.Time `json:"-"`
	// Shown is nil if nobody has kept track. An approval then covers what had happened by its time.
	Shown *Shown `json:"-"`
	// IsReviewed reports an events file that is part of the commit, and so was there to see.
	IsReviewed func(file string) bool `json:"-"`
}

// Shown is what earlier reports on the change have had.
type Shown struct {
	// Since is when each [Item] was first reported, by its key.
	Since map[string]time.Time
	// IsCut means that there were more.
	IsCut bool
}

// An Item is one thing that an approval can cover: a call, or a gap in the record.
type Item struct {
	// Key is the same for the same item in a later run.
	Key  string
	File string
	// Time is when it happened. For a gap it is zero.
	Time time.Time
	// SeenSince is the time of the first approval that covers it, if one does.
	SeenSince time.Time
	isGap     bool
}

func newItem(file string, what ...string) Item {
	const keyLength = 12
	return Item{Key: event.Digest("", what...)[:keyLength], File: file}
}

// whoSaw returns the approvers who could see all the items when they approved.
func (v *Review) whoSaw(items []Item) []string {
	return slices.DeleteFunc(slices.Clone(v.Approvers), func(login string) bool {
		return slices.ContainsFunc(items, func(item Item) bool { return !v.couldSee(v.ApprovedAt[login], item) })
	})
}

func (v *Review) couldSee(at time.Time, item Item) bool {
	if at.IsZero() || !item.isGap && v.IsReviewed != nil && v.IsReviewed(item.File) {
		return true
	}
	if v.Shown != nil {
		if since, wasShown := v.Shown.Since[item.Key]; wasShown || !v.Shown.IsCut {
			return wasShown && !since.After(at)
		}
	}
	// GitHub gives the time of a review in whole seconds.
	return item.isGap || !item.Time.IsZero() && !item.Time.Truncate(time.Second).After(at)
}

// open notes items that a review could clear. One that an approval covers stays covered once track is kept.
func (r *Result) open(review *Review, items ...Item) {
	for _, item := range items {
		if review != nil {
			for _, login := range review.whoSaw([]Item{item}) {
				if at := review.ApprovedAt[login]; item.SeenSince.IsZero() || at.Before(item.SeenSince) {
					item.SeenSince = at
				}
			}
		}
		r.Open = append(r.Open, item)
	}
}

// itemsOf names a finding's calls by what they did, and for which reasons they fail.
func itemsOf(f *policy.Finding) []Item {
	var why []string
	for _, reason := range f.Reasons {
		why = append(why, reason.Rule.String())
	}
	var items []Item
	times := map[string]int{}
	for _, call := range f.Examples {
		act := cmp.Or(call.Act, call.Digest, call.String())
		times[act]++
		item := newItem(call.File, act, fmt.Sprint(times[act]), strings.Join(why, " "))
		item.Time = call.Time
		items = append(items, item)
	}
	if f.Count > len(f.Examples) { // those that are not listed are known by their number
		rest := items[len(items)-1]
		rest.Key = newItem("", rest.Key, fmt.Sprint(f.Count)).Key
		items = append(items, rest)
	}
	return items
}

// review asks once. It returns nil if there is nobody to ask, or no answer.
func (r *Result) review(c *Config, stage *Stage) *Review {
	if r.Review != nil || c.Reviews == nil {
		return r.Review
	}
	review, err := c.Reviews()
	c.Reviews = nil
	if err != nil {
		stage.note("the reviews could not be read, so they clear nothing: %v", err)
		return nil
	}
	r.Review = review
	for _, why := range review.Ignored {
		stage.note("%s", why)
	}
	return review
}

// settleGaps takes out of the reading the gaps that the rules or a reviewer accept.
func (r *Result) settleGaps(c *Config, rules *policy.Rules, reading *trace.Reading) {
	stage := &r.Stages.Input
	accepted := 0
	reading.Problems = slices.DeleteFunc(reading.Problems, func(p event.Problem) bool {
		if !p.IsGap {
			return false
		}
		told := redact.Problems(p)[0].Summary()
		if rules != nil && rules.AllowsMissingRuns() && (p.File == "" || r.HasRun(p.File)) {
			stage.note("not checked, as the rules allow: %s", told)
			accepted++
			return true
		}
		item := newItem(p.File, p.File, p.Cause)
		item.isGap = true
		review := r.review(c, stage)
		r.open(review, item)
		if review == nil || len(review.whoSaw([]Item{item})) == 0 {
			r.OpenGaps++
			return false
		}
		stage.note("not checked, and approved by %s: %s", strings.Join(review.whoSaw([]Item{item}), ", "), told)
		accepted++
		return true
	})
	if accepted > 0 {
		r.acceptedGaps = accepted
		r.Caveats = redact.Sprintf("%s accepted", words.Count(accepted, "missing or incomplete record"))
	}
}

// Reviewable reports whether enough approvals would keep a finding from failing
// the run. A refused or unchecked call that ran cannot be approved afterwards,
// and neither can a gap in the rules, unless the change itself closes it.
func (r *Result) Reviewable(f *policy.Finding) bool {
	isListed := f.Unmapped && r.isListed != nil && r.isListed(f)
	helps := isListed && r.Judgement.CoversNoCall()
	for _, limit := range r.Limits {
		if !limit.Exceeded || !limit.Covers(f.Ruling) {
			continue
		}
		approvable := isListed || limit.Name == "max-pending" || (f.Denied && limit.Name != "max-unmapped")
		if !approvable {
			return false
		}
		helps = true
	}
	return helps
}

// clearByReview clears each finding that as many people approve as its rule asks for.
func (r *Result) clearByReview(c *Config, rules *policy.Rules) {
	if r.Judgement == nil || c.Reviews == nil && r.Review == nil {
		return
	}
	r.isListed = c.ListedByChange
	r.Limits = r.Judgement.Against(c.LimitsUnder(rules))
	reviewable := slices.DeleteFunc(slices.Clone(r.Judgement.Findings), func(f *policy.Finding) bool {
		return f.InBaseline || !r.Reviewable(f)
	})
	if len(reviewable) == 0 {
		return
	}
	stage := &r.Stages.Policy
	review := r.review(c, stage)
	cleared, unseen := 0, 0
	var by []string
	for _, f := range reviewable {
		items := itemsOf(f)
		r.open(review, items...)
		if review == nil {
			continue
		}
		switch saw, needed := review.whoSaw(items), max(1, f.Approvers); {
		case len(saw) >= needed:
			r.Judgement.Clear(f, saw)
			cleared += f.Count
			by = append(by, saw...)
		case len(review.Approvers) >= needed:
			unseen += f.Count
		}
	}
	if cleared > 0 {
		slices.Sort(by)
		stage.note("%s approved by %s, in reviews of commit %.7s",
			words.Count(cleared, "call was|calls were"), strings.Join(slices.Compact(by), ", "), review.Commit)
	}
	if unseen > 0 {
		stage.note("the approvals do not cover %s: this report had more to show than when they were given",
			words.Count(unseen, "call"))
	}
}

package policy

import (
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/decimal"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
	"github.com/agentgate/agentgate/policy/internal/state"
	"github.com/agentgate/agentgate/policy/redact"
)

// LimitUse says how near a run came to one rolling limit or cap.
type LimitUse struct {
	Rule redact.Text `json:"rule"`
	event.Place
	Field      redact.Text `json:"field"`
	Per        redact.Text `json:"per"`
	PerAgent   bool        `json:"per_agent,omitzero"`
	PerSession bool        `json:"per_session,omitzero"`
	Max        redact.Text `json:"max"`
	Peak       redact.Text `json:"peak"`
	Exceeded   bool        `json:"exceeded"`
	Share      float64     `json:"-"` // Peak over Max
	Shares     []float64   `json:"-"` // the same for each bucket of the timeline
}

// An Allowance says how much of a cap is used by now.
type Allowance struct {
	Rule redact.Text `json:"rule"`
	// Of is what the cap counts, in words.
	Of   redact.Text `json:"of"`
	Used redact.Text `json:"used"`
	Max  redact.Text `json:"max"`
	// Share is Used over Max.
	Share float64 `json:"-"`
}

// Allowances lists the caps that hold for the agent of e, as they stand in its session and at its time.
func (l *Live) Allowances(e *event.Event) ([]Allowance, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if err := l.recall(e.SessionKey()); err != nil {
		return nil, err
	}
	var all []Allowance
	for _, r := range l.rules.set.EventRules {
		if r.Purpose != ruleset.Charge || r.Actors.IsSet() && !r.Actors.Match(e.Actor) {
			continue
		}
		limit := r.Rule.Limit
		used := l.state.Used(limit, e.SessionKey(), e.Actor, e.Time.UnixMicro())
		all = append(all, Allowance{
			Rule: redact.Name(r.Rule.ID), Of: redact.Name(r.Rule.About), Share: share(used, &limit.Max),
			Used: redact.String(decimal.Format(used)), Max: redact.String(decimal.Format(&limit.Max)),
		})
	}
	return all, nil
}

// peaks are the highest totals of each limit, by its index.
type peaks struct {
	timeline *Timeline
	overall  []decimal.Number
	buckets  [][]decimal.Number
}

func newPeaks(rules *ruleset.Set, timeline *Timeline) *peaks {
	p := &peaks{timeline: timeline, overall: make([]decimal.Number, len(rules.Limits))}
	for range rules.Limits {
		p.buckets = append(p.buckets, make([]decimal.Number, len(timeline.Buckets)))
	}
	return p
}

// take notes the totals after a step, which has this position among the judged calls.
func (p *peaks) take(step *state.Step, position int) {
	if step.Outcome == event.Denied {
		return
	}
	for i := range step.Charges {
		c := &step.Charges[i]
		if bucket, ok := p.timeline.bucket(step.Time, position); ok {
			decimal.Raise(&p.buckets[c.Limit.Index][bucket], &c.Total)
		} else {
			decimal.Raise(&p.overall[c.Limit.Index], &c.Total)
		}
	}
}

func (p *peaks) usage(l *ruleset.Limit) LimitUse {
	peak := &p.overall[l.Index]
	var shares []float64
	for i := range p.buckets[l.Index] {
		inBucket := &p.buckets[l.Index][i]
		decimal.Raise(peak, inBucket)
		shares = append(shares, share(inBucket, &l.Max))
	}
	return LimitUse{
		Rule: redact.Name(l.Rule.ID), Place: l.Rule.Place,
		Field: redact.Name(l.Measure), Per: redact.Name(l.Per),
		PerAgent: l.Scope == ruleset.ScopeAgent, PerSession: l.Scope == ruleset.ScopeSession,
		Max: redact.String(decimal.Format(&l.Max)), Peak: redact.String(decimal.Format(peak)),
		Exceeded: peak.Cmp(&l.Max) > 0, Share: share(peak, &l.Max), Shares: shares,
	}
}

func share(part, whole *decimal.Number) float64 {
	if whole.IsZero() { // a cap of nothing is drawn as if each unit doubled it
		return 2 * decimal.Float(part)
	}
	return decimal.Float(part) / decimal.Float(whole)
}

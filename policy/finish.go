package policy

import (
	"slices"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/assess"
	"github.com/agentgate/agentgate/policy/internal/journal"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
	"github.com/agentgate/agentgate/policy/internal/state"
)

// Finish puts the calls in order, applies the rules that look across calls, and
// returns the verdicts. The judge must not be used afterwards.
func (j *Judge) Finish() *Judgement {
	pairs := j.pairSightings()
	order := j.journal.Order()
	judgement := newJudgement(j, order)
	peaks := newPeaks(j.rules.set, &judgement.Timeline)
	if j.journal.HasObservations() || len(j.unsettled) > 0 {
		p := j.newPass()
		p.run(order, peaks)
		if j.orderMatters {
			p.tryOtherOrder()
		}
		judgement.inTurn = p.inTurn
	}
	j.joinVerdicts(pairs)
	judgement.SeenTwice = len(pairs)
	j.applyOversight()
	judgement.sumUp(peaks)
	judgement.groupBySession()
	return judgement
}

// applyOversight comes last, since a call's result or second line may be the one that names its approvers.
func (j *Judge) applyOversight() {
	for n := range j.journal.Overseen() {
		entry := j.journal.Entry(n)
		if entry.Node == notJudged {
			continue
		}
		node, told := j.verdicts.nodes[entry.Node], j.journal.Oversight(n)
		record := oversight{denied: node.denied || told.DeniedLater}
		if node.objected {
			record.approvedBy = min(len(told.Approvers), node.approvers)
		}
		entry.Node = j.verdicts.overseen(node, record).index
	}
}

// A pass takes the state through a journal, as a [Live] does call by call.
type pass struct {
	*Judge
	assessor *assess.Assessor
	step     state.Step
	// goesOn means that later events may conclude the calls that are left open.
	goesOn bool
	// untimed are the moments of calls that a limit cannot place in a window.
	untimed []untimedCall
	inTurn  map[int][]action.Action // by the ordinals of the calls that were unsettled
	// These are kept for [pass.tryOtherOrder]. settled has what was observed in turn, by entry.
	objections map[objection]bool
	settled    map[int][]assess.Observation
}

type untimedCall struct {
	step     state.Step
	position int
}

func (j *Judge) newPass() *pass {
	for _, left := range j.leftOut {
		for _, origin := range j.journal.Origins() {
			if left.session == "" && origin.File == left.file {
				j.state.LeaveOut(origin.Key, left.kinds)
			}
		}
		if left.session != "" {
			j.state.LeaveOut(event.SessionKey(left.session), left.kinds)
		}
	}
	return &pass{
		Judge: j, assessor: j.rules.newAssessor(j.options, j.tally), inTurn: map[int][]action.Action{},
		objections: map[objection]bool{}, settled: map[int][]assess.Observation{},
	}
}

func (p *pass) run(order []journal.Moment, peaks *peaks) {
	p.state.WantsDetail = p.previews.wantsDetail
	position := 0 // among the judged calls
	for _, m := range order {
		p.object(m.Entry(), p.apply(m, position))
		peaks.take(&p.step, position)
		if p.isJudged(m) {
			position++
		}
	}
	// These are added to the fullest window of the run, which is only known now.
	for _, call := range p.untimed {
		p.object(call.step.Number, p.state.Apply(&call.step, nil))
		peaks.take(&call.step, call.position)
	}
	for _, unmet := range p.state.Unmet() {
		p.object(unmet.Number, []assess.DetailedHit{{Hit: unmet.Hit}})
	}
}

// apply takes one moment through the state, and returns the hits on its event.
func (p *pass) apply(m journal.Moment, position int) []assess.DetailedHit {
	n := m.Entry()
	origin := p.journal.Origin(p.journal.Entry(n))
	if id, outcome := p.journal.Concludes(m); id != "" {
		p.state.End(origin.Key, id, outcome, m.At)
	}
	if p.journal.IsEnd(m) {
		p.step.Charges = p.step.Charges[:0]
		return nil
	}
	p.journal.Unpack(&p.step, m)
	p.step.Open = p.step.Open || p.goesOn
	p.step.SameAs = p.sameAs[n]
	if call := p.unsettled[n]; call != nil {
		p.assessInTurn(n, call)
	} else {
		p.doubtScripts(n)
	}
	if p.step.Time == state.NoTime && len(p.rules.set.Limits) > 0 {
		p.postponeCharges(origin.Outcome, position)
	}
	return p.state.Apply(&p.step, nil)
}

// assessInTurn assesses a call, now that the state knows what came before it.
func (p *pass) assessInTurn(n int, call *event.Event) {
	if p.journal.Entry(n).FailedLater {
		call.Outcome = event.Failed
	}
	effects := p.rules.effectsInTurn(p.state, call)
	p.inTurn[call.Seq] = effects.Actions
	p.assessor.Reset()
	assessment := p.assessor.Assess(call, effects)
	p.noteAssessment(n, call, &assessment)
	p.step.Observations = append(p.step.Observations, assessment.Observations...)
	if p.orderMatters {
		p.settled[n] = slices.Clone(assessment.Observations)
	}
	delete(p.unsettled, n)
}

// postponeCharges takes the limits that need a time out of the step.
func (p *pass) postponeCharges(outcome event.Outcome, position int) {
	needsTime := func(o assess.Observation) bool { return o.Purpose == ruleset.Charge && o.Rule.Limit.NeedsTime() }
	later := state.Step{
		Number: p.step.Number, Time: state.NoTime, Order: p.step.Order,
		Session: p.step.Session, Actor: p.step.Actor, Outcome: outcome,
	}
	for _, o := range p.step.Observations {
		if needsTime(o) {
			later.Observations = append(later.Observations, o)
		}
	}
	if len(later.Observations) > 0 {
		p.untimed = append(p.untimed, untimedCall{step: later, position: position})
		p.step.Observations = slices.DeleteFunc(p.step.Observations, needsTime)
	}
}

// object adds the hits of rules across calls to the n-th entry's verdict.
func (p *pass) object(n int, hits []assess.DetailedHit) {
	for _, hit := range hits {
		if dependsOnOrder(hit.Rule) {
			p.objections[objection{entry: n, rule: hit.Rule}] = true
		}
		entry := p.journal.Entry(n)
		node := p.verdicts.nodes[entry.Node]
		tips := hit.Objects() && !node.refused || hit.IsNotice() && !node.objected
		if tips && hit.Detail != "" {
			p.previews.addDetail(n, hit)
		}
		if kept := p.previews.byEntry[n]; kept != nil {
			kept.addObjection(hit.Hit)
			kept.hideSecretOf(hit)
		}
		entry.Node = p.verdicts.next(node, hit.Hit).index
		entry.AcrossCalls = entry.AcrossCalls || hit.Objects()
	}
}

func (j *Judge) isJudged(m journal.Moment) bool {
	return j.journal.Entry(m.Entry()).Node != notJudged && !j.journal.IsEnd(m)
}

func (j *Judge) isRefused(n int) bool {
	node := j.journal.Entry(n).Node
	return node != notJudged && j.verdicts.nodes[node].refused
}

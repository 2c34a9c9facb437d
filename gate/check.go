package gate

import (
	"context"

	"github.com/agentgate/agentgate/gate/internal/pipe"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

// Check runs every stage that can run.
func Check(ctx context.Context, c Config) *Result {
	r := newResult(&c, "check")
	closeRange, ok := r.openRange(ctx, &c)
	if !ok {
		return r.conclude()
	}
	defer closeRange()
	rules, problems := c.LoadRules()
	r.Stages.Input.fail(problems...)
	if rules != nil {
		r.Stages.Input.fail(rules.Mistakes...)
		r.gatherRuns(&c)
	}
	r.checkBundle(&c)

	reading := r.readAndJudge(&c, rules)
	r.accountForCommits(&c, reading)
	r.settleGaps(&c, rules, reading)
	if r.excuseNoEvents(&c, reading) {
		return r.conclude()
	}
	r.checkInput(reading)
	r.noteRulesPassedOver(&c)
	r.checkJudged(reading)
	r.checkChains(&c, reading)
	r.bindBundle()
	r.explainBundleAlone(&c)
	if statement := r.openAttestation(ctx, &c); statement != nil {
		r.bindRun(statement)
	}
	r.compareWithBaseline(&c)
	r.clearByReview(&c, rules)
	r.checkPolicy(&c, rules, reading)
	r.checkFlightClaim(&c)
	return r.conclude()
}

// readAndJudge is the one pass over the events. Without rules it only reads.
func (r *Result) readAndJudge(c *Config, rules *policy.Rules) *trace.Reading {
	if rules == nil {
		return trace.Read(c.events(), c.readOptions(), func([]event.Event) {})
	}
	p := &judging{config: c, commits: r.Commits, batches: new(trace.Pool)}
	p.judge = policy.NewJudge(rules, policy.Options{
		Permissions: c.Permissions, NoPreviews: c.NoPreviews, AllEffects: c.Watch != nil || r.Commits != nil,
		ManyPreviews: c.ManyPreviews,
	})
	options := c.readOptions()
	options.Wants = p.wants(rules)
	if c.Watch == nil || !c.Watch.Wants(event.Result) {
		options.WantsResult = rules.ResultFilter()
	}
	options.Reuse = p.batches
	r.noteCommands(&options)

	assessed := pipe.New(p.record)
	reading := trace.Read(c.events(), options, func(events []event.Event) {
		assessed.Go(func() batch { return p.assess(events) })
	})
	assessed.Wait()
	if r.Commits != nil {
		p.addLast(r.unexplainedWrites(c))
	}
	r.Rules = rules.Sources
	if judgement := p.judge.Finish(); judgement.Counts.Total > 0 {
		r.Judgement = judgement
		r.Counts = judgement.Counts
		r.Sessions = judgement.Sessions
	}
	return reading
}

// A judging takes a check's events to the judge, and to whoever else must see them.
type judging struct {
	config  *Config
	commits *Commits // may be nil
	judge   *policy.Judge
	batches *trace.Pool
	lastSeq int
}

type batch struct {
	*policy.Batch
	events []event.Event
}

func (p *judging) wants(rules *policy.Rules) func(event.Kind) bool {
	watch := p.config.Watch
	return func(kind event.Kind) bool {
		isAboutCommits := kind == event.FileChange || kind == event.Checkpoint
		isShown := kind == trace.Opening && !p.config.NoPreviews
		return rules.Wants(kind) || isShown || watch != nil && watch.Wants(kind) || p.commits != nil && isAboutCommits
	}
}

// assess runs on any core.
func (p *judging) assess(events []event.Event) batch {
	events = p.commits.own(events)
	return batch{Batch: p.judge.Assess(events), events: events}
}

// record gets the batches in recorded order.
func (p *judging) record(b batch) {
	if p.config.Watch != nil || p.commits != nil {
		for e := range b.Events() {
			p.show(e)
		}
	}
	p.judge.Record(b.Batch)
	p.batches.Put(b.events)
}

func (p *judging) show(e policy.Assessed) {
	p.lastSeq = e.Seq
	if p.config.Watch != nil {
		p.config.Watch.See(e)
	}
	if p.commits != nil {
		p.commits.evidence.See(e)
	}
}

// addLast judges events that no file holds.
func (p *judging) addLast(events []event.Event) {
	for i := range events {
		events[i].Seq = p.lastSeq + 1 + i
	}
	p.commits = nil
	p.record(p.assess(events))
}

func (c *Config) readOptions() trace.Options {
	own := map[string]string{
		c.Rules: "the rules", c.Attestation: "the attestation", c.Bundle.File: "the bundle", c.Baseline: "the baseline",
	}
	for _, name := range c.Outputs {
		own[name] = "a report"
	}
	delete(own, "")
	return trace.Options{
		Stdin: c.Stdin, Held: c.held, Own: own, Progress: c.Progress, PassOver: c.PassOver, LedgerLine: c.ledgerLine,
		WantsSession: c.WantsSession,
	}
}

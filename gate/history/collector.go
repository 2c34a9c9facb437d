package history

import (
	"slices"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// heldRecords is how many of the latest events a [Collector] holds at least, and how many earlier calls that
// still wait for their result.
const heldRecords = 2500

// A Collector draws up the receipt of a check as its events pass. It reads them as [Load] does, but
// holds only some: the others go into the receipt early, and their verdicts follow at the end.
type Collector struct {
	loader  *loader
	builder *receiptBuilder
	receipt *Receipt // nil until it is asked for
	// held stands for [heldRecords].
	held        int
	hasMadeRoom bool
}

// Watch returns a collector for the check that c is about to run, and has that keep what the HTML report
// lists. Under NoPreviews it returns nil, since a receipt is made of argument text.
func Watch(c *gate.Config) *Collector {
	if c.NoPreviews {
		return nil
	}
	collector := newCollector(heldRecords)
	c.Watch = collector
	c.ManyPreviews = true
	return collector
}

func newCollector(held int) *Collector {
	return &Collector{loader: newLoader(keepAll), builder: newReceiptBuilder(), held: held}
}

func keepAll(*event.Event) bool { return true }

// Wants implements [gate.Watcher].
func (c *Collector) Wants(kind event.Kind) bool { return c.loader.Wants(kind) }

// See implements [gate.Watcher].
func (c *Collector) See(e policy.Assessed) {
	c.loader.See(e)
	if len(c.loader.records) == 3*c.held {
		c.makeRoom()
	}
}

func (c *Collector) makeRoom() {
	c.hasMadeRoom = true
	older, latest := c.loader.records[:2*c.held], c.loader.records[2*c.held:]
	waiting := 0
	for _, rec := range older {
		if rec.awaitsReply() {
			waiting++
		}
	}
	var held []*record
	for _, rec := range older {
		if rec.awaitsReply() && waiting <= c.held {
			held = append(held, rec)
			continue
		}
		if rec.awaitsReply() {
			waiting--
		}
		c.builder.addStep(rec)
	}
	c.loader.keepOnly(append(held, latest...))
}

// Receipt returns the receipt, with the verdicts of the check that was watched.
// A nil collector has none.
func (c *Collector) Receipt(checked *gate.Result) *Receipt {
	if c == nil {
		return nil
	}
	if c.receipt != nil {
		return c.receipt
	}
	run := c.loader.finish(checked)
	c.builder.addSteps(run)
	if j := checked.Judgement; j != nil {
		c.addVerdicts(j, slices.Concat(run.records, run.texts))
	}
	c.builder.receipt.Counts = checked.Counts
	c.builder.failures.others = checked.Failed() != nil
	c.receipt = c.builder.finish(checked, c.showCommand(checked))
	return c.receipt
}

// addVerdicts makes do with what the judge has kept of a call that is no longer held.
func (c *Collector) addVerdicts(j *policy.Judgement, held []*record) {
	bySeq := map[int]*record{}
	for _, rec := range held {
		if rec.finding != nil {
			bySeq[rec.Seq] = rec
		}
	}
	c.builder.risks.settle(j)
	isMissing := func(seq int, f *policy.Finding) bool {
		return isRemarkable(f) && bySeq[seq] == nil && c.loader.seenAgain[seq] == nil
	}
	for call, finding := range j.CallsWhere(isMissing) {
		c.builder.addVerdict(recordOf(call, finding))
	}
	for _, rec := range held { // these are the later ones, and an example is the first of its kind
		c.builder.addVerdict(rec)
	}
}

// showCommand is zero unless one run of "gate show" covers all that was checked.
func (c *Collector) showCommand(checked *gate.Result) redact.Text {
	command := checked.ShowCommand("")
	if sessions := c.builder.sessionList; command.IsZero() && len(sessions) == 1 {
		return checked.ShowCommand(sessions[0].name.String())
	}
	return command
}

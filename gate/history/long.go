package history

import (
	"context"
	"time"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/redact"
)

// heldForReceipt lets a run of up to three times as many steps be held whole, in some 25 MB.
const heldForReceipt = 12_000

// loadForReceipt is [Load] for a file of which only the receipt is wanted. That of a very long run is
// drawn up as its events pass, as a check does, and the run then has no steps.
func loadForReceipt(ctx context.Context, c gate.Config, file string, held int) (*Run, error) {
	c.Events = []string{file}
	watcher := &timedCollector{Collector: newCollector(held)}
	c.Watch = watcher
	checked := gate.Check(ctx, c)
	if !watcher.hasMadeRoom {
		return watcher.loader.finish(checked).named(redact.String(file))
	}
	receipt := watcher.Receipt(checked)
	// Steps that must be sorted, or faked calls that must be summed up, take the whole run.
	if watcher.isUnsorted || receipt.Faked > 0 {
		return Load(ctx, c, file)
	}
	receipt.Run = redact.String(file)
	return &Run{Name: receipt.Run, checked: checked, receipt: receipt}, nil
}

// A timedCollector also notes whether the steps come in order of time.
type timedCollector struct {
	*Collector
	latest     time.Time
	isUnsorted bool
}

func (c *timedCollector) See(e policy.Assessed) {
	c.Collector.See(e)
	if !e.Kind.IsReply() && !e.Kind.IsReserved() && !e.Time.IsZero() {
		c.isUnsorted = c.isUnsorted || e.Time.Before(c.latest)
		c.latest = e.Time
	}
}

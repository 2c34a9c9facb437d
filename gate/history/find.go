package history

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// Latest names the run that ended last.
const Latest = "latest"

var errNoRun = event.Problem{
	Cause: "there is no run yet",
	Fix: `record one with "gate init" or "gate record", and look from the top of the project; ` +
		"--events names another place",
}

// Load returns the run that name stands for: all of a file, folder or "-", or
// else one of the runs in c's events, by its name, a prefix of it, or [Latest].
// Its error is an [event.Problem] or [event.Problems].
func Load(ctx context.Context, c gate.Config, name string) (*Run, error) {
	_, err := os.Stat(name)
	isFile := name == "-" || err == nil && name != Latest
	if !isFile {
		return loadListed(ctx, c, name)
	}
	c.Events = []string{name}
	return loadNamed(ctx, c, redact.String(name), keepAll)
}

func loadNamed(ctx context.Context, c gate.Config, name redact.Text, keep func(*event.Event) bool) (*Run, error) {
	return load(ctx, c, keep).named(name)
}

// named fails for a run of which nothing could be read.
func (r *Run) named(name redact.Text) (*Run, error) {
	r.Name = name
	if input := &r.checked.Stages.Input; len(r.records) == 0 && input.Status == gate.Failed {
		return nil, input.Errors()
	}
	return r, nil
}

// load reads the events that were listed again, and keeps those of one run.
func (l *Listing) load(ctx context.Context, c gate.Config, name string) (*Run, error) {
	entry, err := l.entryNamed(name)
	if err != nil {
		return nil, err
	}
	return entry.load(ctx, c)
}

func (entry *Entry) load(ctx context.Context, c gate.Config) (*Run, error) {
	return loadNamed(ctx, c, entry.Name, func(e *event.Event) bool { return e.SessionKey() == entry.key })
}

// entryNamed takes a name as it was recorded or as it is listed.
func (l *Listing) entryNamed(name string) (*Entry, error) {
	var matches []*Entry
	for _, entry := range l.Runs {
		if string(entry.key) == name {
			return entry, nil
		}
		if name != "" && (strings.HasPrefix(string(entry.key), name) || strings.HasPrefix(entry.Name.String(), name)) {
			matches = append(matches, entry)
		}
	}
	switch {
	case name == Latest && len(l.Runs) > 0:
		return l.Runs[0], nil
	case name == Latest && (l.checked.NoEvents || l.checked.NoCalls):
		return nil, errNoRun
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		return nil, event.Problem{
			Cause: fmt.Sprintf("%d runs start with %q, such as %s and %s", len(matches), name, matches[0].Name, matches[1].Name),
			Fix:   "give more of the name",
		}
	}
	missing := event.Problem{
		Cause: fmt.Sprintf("there is no file or run %q", name),
		Fix:   `"gate show" lists the runs; --events says where they are`,
	}
	return nil, append(event.Problems{missing}, l.checked.Stages.Input.Errors()...)
}

// A Query asks for a list of runs, or for one.
type Query struct {
	// Name is empty for all of the events. Otherwise it is as for [Load].
	Name   string
	Filter Filter
	// NeedsRun means that a listing would not do.
	NeedsRun bool
	// OnlyReceipt lets a very long run come without its steps, unless it is filtered.
	OnlyReceipt bool
}

// Find returns either a listing or a run, narrowed by the filter.
//
// Without a name it lists the runs, and so it does for a folder, unless that holds
// just one. Where a listing cannot answer the query, the latest run does.
func Find(ctx context.Context, c gate.Config, q Query) (*Listing, *Run, error) {
	narrowed := func(run *Run, err error) (*Listing, *Run, error) {
		if err != nil {
			return nil, nil, err
		}
		return nil, run.Narrow(q.Filter), nil
	}
	info, err := os.Stat(q.Name)
	isFile := err == nil && info.Mode().IsRegular() && q.Name != Latest && q.Name != "-"
	if isFile && q.OnlyReceipt && q.Filter.isEmpty() {
		return narrowed(loadForReceipt(ctx, c, q.Name, heldForReceipt))
	}
	isFolder := err == nil && info.IsDir()
	if q.Name != "" && !isFolder {
		return narrowed(Load(ctx, c, q.Name))
	}
	if isFolder {
		c.Events = append(slices.Clone(c.Events), q.Name)
	}
	if q.NeedsRun || q.Filter.needsSteps() {
		return narrowed(loadListed(ctx, c, Latest))
	}
	listing := List(ctx, c)
	if isFolder && len(listing.Runs) == 1 {
		return narrowed(listing.load(ctx, c, Latest))
	}
	return listing.Narrow(q.Filter), nil, nil
}

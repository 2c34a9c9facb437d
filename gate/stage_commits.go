package gate

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentgate/agentgate/gate/commits"
	"github.com/agentgate/agentgate/gate/internal/git"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy/event"
)

// Commits is what was found behind a range of commits.
type Commits struct {
	Total    int         `json:"total"`
	ByAgents int         `json:"by_agents"`
	Runs     []CommitRun `json:"runs"`
	// Files are those that the agents' commits change, the unexplained first.
	Files []commits.File `json:"files"`

	evidence *commits.Evidence
}

// A CommitRun is one of the runs that were judged.
type CommitRun struct {
	File  string `json:"file"`
	Calls int    `json:"calls"`
	// Until is how far its record goes.
	Until time.Time `json:"until,omitzero"`
}

// openRange makes c.Repository of c.CommitRange, and returns how to close it.
func (r *Result) openRange(ctx context.Context, c *Config) (closeRange func(), ok bool) {
	if c.CommitRange == "" {
		if c.RulesFromBase {
			r.Stages.Input.fail(problem("", "there is no base to take the rules from", "add --commits BASE..HEAD"))
		}
		return func() {}, !c.RulesFromBase
	}
	local, err := commits.OpenLocal(ctx, ".", c.CommitRange)
	if err != nil {
		r.failCommits(err)
		return nil, false
	}
	c.Repository = local
	if c.RulesFromBase {
		c.Trusted = commits.BaseFiles{Local: local}
		c.IsCommitted = isTracked
		r.Stages.Input.note("rules and keys are those of the base, commit %.7s", local.Base)
	}
	if err := r.takeLedgersOf(local, c); err != nil {
		r.failCommits(err)
	}
	return local.Close, true
}

// isTracked follows links, since a commit may hold one in place of a folder.
func isTracked(file string) bool {
	target, err := filepath.EvalSymlinks(file)
	if err != nil {
		return false
	}
	target, _ = filepath.Abs(target) // only fails without a working folder
	return git.Tracks(filepath.Dir(target), ":(literal)"+filepath.Base(target))
}

// takeLedgersOf judges the ledgers that the range itself commits, unless events are named.
func (r *Result) takeLedgersOf(local *commits.Local, c *Config) error {
	base := commits.BaseFiles{Local: local}
	c.IsOwn = func(file string) bool {
		before, err := base.ReadFile(file)
		now, _ := os.ReadFile(file) // a file that was judged can be read
		return err != nil || string(before) != string(now)
	}
	if len(c.Events) > 0 {
		return nil
	}
	c.IsOwn = func(string) bool { return true }
	c.onlyHeld = true
	c.PassWithoutEvents = !c.RequireEvents
	folder, _ := filepath.Rel(local.Top(), filepath.Join(project.Root("."), project.RunsDir))
	names, err := local.Added(filepath.ToSlash(folder))
	for _, name := range names {
		data, readErr := local.ReadFile(local.Head, name)
		err = errors.Join(err, readErr)
		c.held = append(c.held, trace.Held{Name: name, Data: data})
	}
	if here, _ := os.ReadDir(path.Join(project.Top(), DefaultEvents)); len(here) > len(names) {
		r.Stages.Input.note("only these commits' runs were judged; to add all of %s, name it", DefaultEvents)
	}
	return err
}

func (r *Result) failCommits(err error) {
	p, ok := errors.AsType[event.Problem](err)
	if !ok {
		p = problem("", "the commits and their runs could not be read: "+err.Error(), "run the check again")
	}
	r.Stages.Input.fail(p)
}

// gatherRuns adds the runs behind the commits to what is read.
func (r *Result) gatherRuns(c *Config) {
	if c.Repository == nil {
		return
	}
	evidence, err := commits.Gather(c.Repository)
	if err != nil {
		r.failCommits(err)
		return
	}
	r.Commits = &Commits{Total: evidence.Total, ByAgents: len(evidence.Agents), evidence: evidence}
	for _, run := range evidence.Runs {
		c.held = append(c.held, trace.Held{Name: run.File, Data: run.Data})
	}
	r.Stages.Chain.fail(evidence.Breaks...)
}

// unexplainedWrites holds the commits' changes against the calls, once all have been seen.
func (r *Result) unexplainedWrites(c *Config) []event.Event {
	evidence := r.Commits.evidence
	r.Commits.Files = evidence.Files(c.isOwn)
	writes, err := evidence.Unexplained(r.Commits.Files)
	if err != nil {
		r.failCommits(err)
	}
	if len(writes) > 0 {
		r.Stages.Policy.note("%s changed with no call to explain it, and judged as a write",
			words.Count(len(writes), "sensitive file was|sensitive files were"))
	}
	return writes
}

// own leaves out the events that are earlier work of a run's session. Without commits, all stay.
func (behind *Commits) own(events []event.Event) []event.Event {
	if behind == nil {
		return events
	}
	return slices.DeleteFunc(events, func(e event.Event) bool { return !behind.evidence.Takes(e.Place) })
}

// excuse drops the problems of that earlier work, and of finding no files beside the runs.
func (behind *Commits) excuse(c *Config, reading *trace.Reading) {
	if behind == nil {
		return
	}
	reading.Problems = slices.DeleteFunc(reading.Problems, func(p event.Problem) bool {
		isEarlier := p.IsGap && !behind.evidence.Takes(p.Place)
		return isEarlier || reading.NoFiles && c.PassWithoutEvents && trace.IsNoMatch(p)
	})
}

// accountForCommits adds to the reading what the commits lack.
func (r *Result) accountForCommits(c *Config, reading *trace.Reading) {
	if r.Commits == nil {
		return
	}
	evidence := r.Commits.evidence
	r.Commits.excuse(c, reading)
	reading.Problems = append(reading.Problems, evidence.Gaps(c.isOwn)...)

	var until time.Time
	for _, run := range evidence.Runs {
		r.Commits.Runs = append(r.Commits.Runs, CommitRun{File: run.File, Calls: run.Calls, Until: run.Until})
		if run.Until.After(until) {
			until = run.Until
		}
	}
	told := []string{words.Count(r.Commits.Total, "commit"), words.Number(r.Commits.ByAgents) + " by an agent"}
	if len(evidence.Runs) > 0 {
		told = append(told, "with "+words.Count(len(evidence.Runs), "run"))
	}
	if !until.IsZero() {
		told = append(told, "recorded up to "+until.UTC().Format("2006-01-02 15:04:05 UTC"))
	}
	r.Stages.Input.note("%s", strings.Join(told, ", "))
}

// HasRun reports whether an events file is one of the runs behind the commits.
func (r *Result) HasRun(file string) bool {
	return r.Commits != nil && r.Commits.evidence.RunOf(file) != nil
}

// HasAgentsWork reports whether the commits have an agent's mark or a run.
func (r *Result) HasAgentsWork() bool {
	return r.Commits != nil && r.Commits.ByAgents+len(r.Commits.Runs) > 0
}

// IsChangedByAgent reports a file that one of the agents' commits changes.
func (r *Result) IsChangedByAgent(file string) bool {
	return r.Commits != nil && slices.ContainsFunc(r.Commits.Files, func(f commits.File) bool { return f.Path == file })
}

func (c *Config) isOwn(file string) bool { return c.IsOwn == nil || c.IsOwn(file) }

package setup

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/hook"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/gate/record/command"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/gate/transcript"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/agents"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Status is how one part of the set-up fared.
type Status string

// The statuses. Only Broken means that calls go unrecorded or unjudged.
const (
	Fine    Status = "ok"
	Fixed   Status = "fixed"
	Warning Status = "warning"
	Broken  Status = "broken"
)

// A Finding is the state of one part of the set-up.
type Finding struct {
	Status    Status
	Text, Fix string
}

const runFix = `run "gate doctor --fix"`

type doctor struct {
	root     string
	fix      bool
	findings []Finding
}

func (d *doctor) report(status Status, fix, format string, args ...any) {
	d.findings = append(d.findings, Finding{Status: status, Text: fmt.Sprintf(format, args...), Fix: fix})
}

func (d *doctor) reportProblem(err error) {
	switch err := err.(type) { //nolint:errorlint // problems are never wrapped
	case event.Problems:
		for _, p := range err {
			d.reportProblem(p)
		}
	case event.Problem:
		d.report(Broken, err.Fix, "%s", event.Problem{Place: err.Place, Cause: err.Cause})
	default:
		d.report(Broken, "", "%v", err)
	}
}

// Doctor checks the repository at root. With fix, it first puts back what
// [Init] would, and repairs what a killed recorder left. It never changes a
// line of a ledger.
func Doctor(root string, fix bool, loadRules func() (*policy.Rules, error)) []Finding {
	d := &doctor{root: root, fix: fix}
	d.checkSettings()
	if rules, err := loadRules(); err != nil {
		d.reportProblem(err)
	} else if len(rules.Mistakes) > 0 {
		d.reportProblem(rules.Mistakes)
	} else {
		d.report(Fine, "", "the rules are valid: %s", rules.Sources[0].Name)
	}
	d.checkLedger()
	return d.findings
}

func (d *doctor) checkSettings() {
	p, err := openRepository(d.root)
	if err != nil {
		d.reportProblem(err)
		return
	}
	// Only the agents that were chosen are repaired.
	var chosen []agents.Name
	for _, agent := range agents.Names() {
		if p.manifest.Hooks[agent] != "" || HasHook(d.root, agent, false) {
			chosen = append(chosen, agent)
		}
	}
	isSetUp := len(chosen) > 0 || p.files[manifestFile].old != nil
	if !isSetUp && !d.fix {
		status := Broken
		if exists(p.path(project.RunsDir)) {
			status = Warning // something else records here
		}
		d.report(status, `run "gate init"`, "no agent is set up to be recorded in %s", d.root)
		return
	}
	if isSetUp && areSettingsIgnored(d.root) {
		d.report(Broken, settingsIgnoredFix, "%s", settingsIgnored)
		if p.files[manifestFile].old == nil {
			return // a repair would guess them, and might begin to send runs
		}
	}
	err = p.plan(Options{Agents: chosen})
	if err == nil && d.fix {
		err = p.apply()
	}
	if err != nil {
		d.reportProblem(err)
		return
	}
	d.reportPlan(p.Report)
	found := findAgents(d.root)
	for _, agent := range agents.All() {
		if _, isRecorded := p.manifest.Hooks[agent.Name]; isRecorded {
			d.checkAgent(p, agent)
		} else if slices.Contains(found, agent.Name) {
			fix := fmt.Sprintf(`run "gate init --agent %s"`, agent.Name)
			d.report(Warning, fix, "%s seems to be in use, but is not recorded", agent.Title)
		}
	}
}

// reportPlan says what init would change, or has changed.
func (d *doctor) reportPlan(plan Report) {
	for _, c := range plan.Changes {
		switch {
		case d.fix:
			d.report(Fixed, "", "%s: %s", c.File, c.What)
		case isLocalFile(c.File) && isLinkedWorkTree(d.root): // the agent reads the main one's
		case c.File == rulesFile || strings.HasPrefix(c.File, workflowsDir):
			d.report(Warning, runFix, "%s is missing or out of date: %s", c.File, c.What)
		default:
			d.report(Broken, runFix, "%s lacks this: %s", c.File, c.What)
		}
	}
	for _, remark := range plan.Remarks {
		status := Warning
		if remark == hooksElsewhere {
			status = Broken
		}
		d.report(status, "", "%s", remark)
	}
}

func (d *doctor) checkAgent(p *repository, agent agents.Agent) {
	if agent.Hooks.IsScript {
		d.checkScript(p, agent)
		return
	}
	file := agent.Hooks.File
	works := true
	for _, s := range agent.Hooks.Switches {
		if p.document(s.File).isSet(s.Key, s.Value) {
			d.report(Broken, "remove that setting", "%s switches the hooks off with %s", s.File, s.Key)
			works = false
		}
	}
	r, registered := hookBeforeCall(p.document(file), agent.Name)
	if !registered {
		return
	}
	hasVariable := strings.Contains(r.program, "$")
	if !hasVariable && !isOnPath(r.program) {
		const fix = "install gate there, or correct the command"
		d.report(Broken, fix, "%s runs %s, which cannot be found", file, r.program)
		works = false
	}
	isTrusted := d.checkTrust(agent, p.document(file))
	isComplete := d.checkSessions(agent)
	needsFix := !d.fix && slices.ContainsFunc(p.Changes, func(c Change) bool { return c.File == file })
	if works && isTrusted && isComplete && !needsFix {
		d.report(Fine, "", "%s is recorded, in %s mode", agent.Title, cmp.Or(r.mode, p.manifest.Hooks[agent.Name]))
	}
	if agent.Hooks.SkipsGitHooks && p.manifest.Runs == project.CommitRuns {
		d.report(Warning, `commit its work yourself, or run "gate init --send-runs"`,
			"%s switches git's hooks off, so a commit that it makes does not hold its run", agent.Title)
	}
	if agent.Hooks.HomeFile != "" && exists(project.HomeOf(agent.Name)) {
		if _, isThere := hookBeforeCall(readDocument(homeFile(agent)), agent.Name); !isThere {
			d.report(Warning, `run "gate init --home"`, "%s has no hooks when it is started in a subfolder", agent.Title)
		}
	}
}

// checkSessions holds the agent's own recent sessions against what was recorded.
func (d *doctor) checkSessions(agent agents.Agent) (isComplete bool) {
	isComplete = true
	for i, s := range transcript.Recent(d.root, agent.Name) {
		gap, err := s.Gap()
		if err == nil && d.fix {
			err = s.Fill()
		}
		name := fmt.Sprintf("%s's session %s, started in %s,", agent.Title, redact.Name(s.ID), redact.Name(s.Folder))
		calls := words.Count(gap.Calls, "call")
		switch {
		case err != nil:
			d.report(Broken, "if its transcript is damaged, move that away", "%s cannot be recorded: %v", name, err)
		case gap.Calls > 0 && d.fix:
			d.report(Fixed, "", "%s had %s that only its transcript showed", name, calls)
		case gap.Calls > 0 && gap.HadHooks:
			d.report(Broken, runFix, "%s has %s that the hooks did not see", name, calls)
		case gap.Calls > 0:
			fix := agent.Hooks.Skipped + `. To record it from its transcript, ` + runFix
			d.report(Broken, fix, "%s ran without the hooks: %s neither guarded nor recorded", name, calls)
		case i == 0 && gap.IsRecorded && !gap.HadHooks:
			d.report(Warning, agent.Hooks.Skipped, "%s ran without the hooks, and was recorded from its transcript", name)
			continue
		default:
			continue
		}
		isComplete = isComplete && d.fix && err == nil
	}
	return isComplete
}

func (d *doctor) checkLedger() {
	dir := filepath.Join(d.root, project.RunsDir)
	if !exists(filepath.Dir(dir)) {
		return
	}
	r, err := guard.Open(guard.Options{Dir: dir})
	if err == nil {
		err = cmp.Or(probe(r.Dir()), d.repair(r))
	}
	if err != nil {
		d.report(Broken, "check the folder's permissions and the free space", "%s: %v", project.RunsDir, err)
		return
	}
	if last := hook.LastError(r, d.fix); last != "" {
		d.report(Warning, `correct the cause; "gate doctor --fix" clears this message`, "a hook failed at %s", last)
	}
	if last := r.LastAlertFailure(); last != "" {
		d.report(Warning, "check the address; the next alert that arrives clears this message", "%s", last)
	}
	entries, _ := os.ReadDir(dir) // just made
	if len(entries) == 0 {
		const fix = "start your agent in this repository; one that is running must be restarted"
		d.report(Warning, fix, "nothing has been recorded yet")
		return
	}
	d.verify(dir)
}

func probe(dir string) error {
	file, err := os.CreateTemp(dir, ".gate-*.tmp")
	if err != nil {
		return err
	}
	return cmp.Or(file.Close(), os.Remove(file.Name()))
}

func (d *doctor) repair(r *guard.Guard) error {
	if !d.fix {
		return nil
	}
	finished, err := command.Recover(r)
	if err != nil {
		d.reportProblem(err)
	} else if finished > 0 {
		d.report(Fixed, "", "stored the calls of %s", words.Count(finished, "interrupted recording"))
	}
	return r.Repair()
}

func (d *doctor) verify(dir string) {
	reading := trace.Read(project.WithLost([]string{dir}), trace.Options{}, func([]event.Event) {})
	d.reportProblem(event.Problems(reading.Problems))
	for _, b := range reading.Breaks {
		const fix = "if a writer was killed there, " + runFix + "; otherwise restore the file, or move it away"
		d.report(Broken, fix, "%s:%d: %s", b.File, b.Line, b.Cause())
	}
	calls := 0
	for _, input := range reading.Inputs {
		calls += input.Calls
	}
	if len(reading.Problems)+len(reading.Breaks) == 0 {
		files := len(reading.Inputs)
		d.report(Fine, "", "the ledgers verify: %s in %s", words.Count(calls, "call"), words.Count(files, "file"))
	}
}

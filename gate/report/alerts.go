package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/internal/phrase"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// maxAlerts is how many results GitHub's code scanning shows.
const maxAlerts = 5000

// An alert is one call or problem, for the formats that pin findings to lines.
type alert struct {
	file redact.Text // relative to the working folder
	line int         // from 1
	rule alertRule
	text redact.Text
	// fails means that it is among the reasons why the run failed.
	fails bool
	// warns means that it is more than a note, though it is not about a call.
	warns   bool
	finding *policy.Finding // nil if it is not about a call
	// fingerprint is unique, and stays the same when lines move.
	fingerprint redact.Text
}

type alertRule struct{ id, description, fix redact.Text }

var (
	noEventsRule = alertRule{
		id:          redact.Const("agentgate/no-events"),
		description: redact.Const("Nothing was checked"),
		fix:         redact.Const("record the agent's run, if there was one"),
	}
	waiverRule = alertRule{
		id:          redact.Const("agentgate/waiver"),
		description: redact.Const("A waiver excuses calls from a rule"),
		fix:         redact.Const("remove the waiver once it has served"),
	}
)

// An alertList is the alerts of one result, as far as there is room.
type alertList struct {
	alerts []alert
	more   int

	result *gate.Result
	folder string
	// seen counts the alerts with each identity.
	seen map[[sha256.Size]byte]int
}

func newAlertList(r *gate.Result) *alertList {
	folder, _ := os.Getwd() // without it, names stay as they are
	return &alertList{result: r, folder: folder, seen: map[[sha256.Size]byte]int{}}
}

// listAlerts lists the stages' problems, the waivers, the calls that fail the run,
// the other flagged calls, and then those that pass with a notice or an approval. It
// also returns how many it had no room for.
func listAlerts(r *gate.Result) (alerts []alert, more int) {
	l := newAlertList(r)
	l.addProblems()
	if r.NothingChecked() { // or an empty list would look like a clean run
		l.add(alert{rule: noEventsRule, text: headline(r)}, event.Place{})
	}
	if r.Judgement != nil {
		l.addWaivers()
		l.addCalls(r.Judgement.Findings, true)
		l.addCalls(r.Judgement.Findings, false)
		l.addCalls(r.Judgement.Noted, false)
	}
	return l.alerts, l.more
}

// add places an alert. identity tells it from others of its rule and file.
func (l *alertList) add(a alert, at event.Place, identity ...redact.Text) {
	if len(l.alerts) == maxAlerts {
		l.more++
		return
	}
	a.file = l.fileOf(at)
	a.line = max(at.Line, 1)
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", append(identity, a.rule.id, a.file)))
	l.seen[sum]++
	a.fingerprint = redact.Sprintf("%x:%d", sum[:16], l.seen[sum])
	l.alerts = append(l.alerts, a)
}

// fileOf takes the first input for a problem that is about no file in particular.
func (l *alertList) fileOf(at event.Place) redact.Text {
	name := at.File
	if name == "" && len(l.result.Inputs) > 0 {
		name = l.result.Inputs[0].File
	}
	name = cmp.Or(name, gate.DefaultEvents)
	if inside, err := filepath.Rel(l.folder, name); err == nil && filepath.IsLocal(inside) {
		name = inside
	}
	return redact.Start(filepath.ToSlash(filepath.Clean(name)), 1000)
}

func (l *alertList) addProblems() {
	r := l.result
	someCallFails := slices.ContainsFunc(r.Findings(), r.Fails)
	for stage := range r.Stages.All() {
		rule := alertRule{
			id:          redact.Sprintf("agentgate/%s", stage.Name),
			description: redact.Sprintf("The %s stage failed", stage.Name),
			fix:         redact.Const("follow the fix in the message"),
		}
		for _, p := range stage.Problems {
			// An exceeded limit has no place of its own: the calls stand for it.
			if stage == &r.Stages.Policy && p.File == "" && someCallFails {
				continue
			}
			text := redact.Sprintf("%s.", p.Cause)
			if !p.Fix.IsZero() {
				text = redact.Sprintf("%s. Fix: %s.", p.Cause, p.Fix)
			}
			l.add(alert{rule: rule, text: text, fails: true}, p.Place, p.Cause)
		}
	}
}

func (l *alertList) addWaivers() {
	for _, w := range l.result.Judgement.Waivers {
		text := redact.Sprintf("A waiver for %s, until %s, is %s: it excuses %s. Owner %s: %s",
			w.Scope, w.Expires, w.Status, words.Count(w.Calls, "call"), w.Owner, w.Reason)
		l.add(alert{rule: waiverRule, text: text}, w.Place, w.Scope)
	}
}

// addCalls adds either the findings' calls that fail the run, or their others.
func (l *alertList) addCalls(findings []*policy.Finding, failing bool) {
	wanted := map[*policy.Finding]bool{}
	left := 0
	for _, f := range findings {
		if l.result.Fails(f) == failing {
			wanted[f] = true
			left += f.Count
		}
	}
	for call, f := range l.result.Judgement.Calls() {
		if left == 0 || len(l.alerts) == maxAlerts {
			break
		}
		if wanted[f] {
			left--
			l.addCall(call, f, failing)
		}
	}
	l.more += left
}

func (l *alertList) addCall(call policy.Call, f *policy.Finding, fails bool) {
	parts := []redact.Text{redact.Sprintf("%s: %s: ", phrase.Heading(f), phrase.Standing(f)), phrase.Reasons(f.Ruling)}
	if !call.Detail.IsZero() {
		parts = append(parts, redact.Sprintf(" (%s)", call.Detail))
	}
	for _, remark := range phrase.OfCall(call, f) {
		parts = append(parts, redact.Const("; "), remark.Line())
	}
	if session := phrase.Session(l.result.Judgement, call); !session.IsZero() {
		parts = append(parts, redact.Const(". Session: "), session)
	}
	if about := callInMessage(call); !about.IsZero() {
		parts = append(parts, redact.Const(". Call: "), about)
	}
	reason := phrase.MainReason(f.Ruling)
	a := alert{
		rule:    alertRule{id: reason.Rule, description: reason.Text, fix: reason.Fix},
		text:    redact.Concat(parts...),
		fails:   fails,
		finding: f,
	}
	l.add(a, call.Place, f.Name(), call.ID, call.Session, redact.String(call.Time.UTC().String()))
}

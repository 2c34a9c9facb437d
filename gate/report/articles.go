package report

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/attestation/bundle"
	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/internal/phrase"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// This file maps stage results to paragraphs of Regulation (EU) 2024/1689.

func problemsOf(stage *gate.Stage) []redact.Text {
	var texts []redact.Text
	for _, p := range stage.Problems {
		texts = append(texts, p.Summary())
	}
	return texts
}

func withDigest(file, sha256 string) redact.Text { return redact.Sprintf("%s sha256:%s", file, sha256) }

// noteCalls adds a finding about the calls that match, and reports whether there
// are any. what has a verb in it, as "call was…|calls were…".
func (a *article) noteCalls(r *gate.Result, s severity, paragraph, what string, match func(*policy.Finding) bool) bool {
	calls := 0
	findings := slices.DeleteFunc(r.AllFindings(), func(f *policy.Finding) bool { return !match(f) })
	for _, f := range findings {
		calls += f.Count
	}
	if calls > 0 {
		a.note(s, paragraph, "%s.", words.Count(calls, what)).citeList(listOf(findings, maxCited, describeFinding))
	}
	return calls > 0
}

func describeFinding(f *policy.Finding) redact.Text {
	text := redact.Sprintf("%s at %s, rule %s",
		phrase.Heading(f), redact.Place(f.Examples[0].Place), phrase.MainReason(f.Ruling).Rule)
	if call := f.Examples[0]; call.AcrossCalls && !call.Detail.IsZero() {
		text = redact.Sprintf("%s (%s)", text, call.Detail)
	}
	if len(f.ClearedBy) > 0 {
		return redact.Concat(text, redact.Const(", accepted by "), redact.Join(f.ClearedBy, ", "))
	}
	if len(f.ApprovedBy) > 0 && len(f.Reasons) > 0 {
		return redact.Concat(text, redact.Const(", "), phrase.People(f))
	}
	return text
}

// doubtRecord keeps an Article from passing on calls that may not be the real ones.
func (a *article) doubtRecord(r *gate.Result) {
	if failed := r.Damage(); failed != nil && a.Status != articleNotAssessed {
		a.note(warning, "", "The %s stage failed, so these findings may rest on an incomplete or altered record.",
			failed.Name)
	}
}

func riskManagement(r *gate.Result) *article {
	a := newArticle(9, "Risk management system",
		"whether a risk management system is documented and kept up over the lifecycle (1, 2)",
		"whether the rules address the right risks, and the residual risk is acceptable (5)",
		"the impact on children and other vulnerable groups (9)")
	switch stage := &r.Stages.Policy; stage.Status {
	case gate.Absent:
		a.note(info, "(6)", "The run was not tested against rules: %s.", stage.Summary)
		a.noteBundledRefusals(r)
		return a
	case gate.Passed:
		a.support("(6), (8)", "The run was tested against written rules and limits: %s.", stage.Summary).
			cite(rulesOf(r)...)
	case gate.Failed:
		a.note(violation, "(6), (8)", "The run was tested against written rules and limits, and failed.").
			cite(problemsOf(stage)...).cite(rulesOf(r)...)
	}
	a.note(info, "(2)", "%s.", phrase.Tally(r.Counts))
	a.noteObjections(r)
	a.noteBundledRefusals(r)
	if r.Judgement != nil && !r.Judgement.TriedARule() {
		a.note(warning, "(6)", "No rule that could object examined any of the calls, so the test shows nothing.")
	}
	if r.Judgement != nil {
		a.noteWaivers(r.Judgement)
	}
	a.doubtRecord(r)
	return a
}

// rulesOf names the attested rules, too, if the run was not judged again.
func rulesOf(r *gate.Result) []redact.Text {
	var files []redact.Text
	for _, source := range r.Rules {
		files = append(files, withDigest(source.Name, source.SHA256))
	}
	if r.Judgement == nil && r.Attested != nil {
		for _, file := range r.Attested.Rules {
			files = append(files, withDigest(file.Name, file.SHA256))
		}
	}
	return files
}

func (a *article) noteObjections(r *gate.Result) {
	refused := func(f *policy.Finding) bool { return f.Verdict == policy.Refused && !f.Unmapped }
	isFaked := func(f *policy.Finding) bool { return f.Faked == f.Count }
	a.noteCalls(r, warning, "(2)(a)",
		"call is unmapped: no rule covers its tool|calls are unmapped: no rule covers their tools",
		func(f *policy.Finding) bool { return f.Unmapped })
	a.noteCalls(r, warning, "(2)(b)", "call is unchecked|calls are unchecked",
		func(f *policy.Finding) bool { return f.Unchecked })
	a.noteCalls(r, warning, "(2)(d)",
		"call that the rules refuse is not recorded as blocked|calls that the rules refuse are not recorded as blocked",
		func(f *policy.Finding) bool { return refused(f) && !f.Denied && !isFaked(f) })
	a.noteCalls(r, info, "(2)(d)", "call that the rules refuse was faked|calls that the rules refuse were faked",
		func(f *policy.Finding) bool { return refused(f) && isFaked(f) })
	a.noteCalls(r, info, "(2)(d)", "call that the rules refuse was blocked|calls that the rules refuse were blocked",
		func(f *policy.Finding) bool { return refused(f) && f.Denied })
	a.noteNotices(r)
}

// noteBundledRefusals is for the calls that only a verified bundle has.
func (a *article) noteBundledRefusals(r *gate.Result) {
	b := r.Bundle
	if r.Stages.Bundle.Status != gate.Passed || b.Observed.Deny == 0 || r.Judgement != nil && b.CoversEvents {
		return
	}
	a.note(warning, "(2)(d)", "The bundle holds %s that its rules refuse.", words.Count(b.Observed.Deny, "call")).
		citeList(citeObjected(b, bundle.Deny, b.Observed.Deny))
}

func citeObjected(b *gate.Bundled, decision bundle.Decision, all int) list[redact.Text] {
	calls := listOf(objectedWith(b, decision), maxCited, func(call *bundle.Objected) redact.Text {
		text := redact.Sprintf("%s in record %d of %s", strings.TrimSpace(call.Tool+" "+call.ID), call.Record, b.File)
		if outcome := phrase.Outcome(event.Outcome(call.Outcome)); !outcome.IsZero() {
			return redact.Sprintf("%s (%s)", text, outcome)
		}
		return text
	})
	calls.More = all - len(calls.Items)
	return calls
}

func (a *article) noteNotices(r *gate.Result) {
	var notices []redact.Text
	for _, f := range r.AllFindings() {
		for _, notice := range f.Notices {
			notices = append(notices, redact.Sprintf("%s at %s, rule %s: %s",
				f.Name(), redact.Place(f.Examples[0].Place), notice.Rule, notice.Text))
		}
	}
	if len(notices) > 0 {
		a.note(info, "(2)(a)", "%s a notice.", words.Count(r.Counts.Notices, "call has|calls have")).cite(notices...)
	}
}

func (a *article) noteWaivers(j *policy.Judgement) {
	var used, idle []redact.Text
	for _, w := range j.Waivers {
		if w.Calls > 0 {
			used = append(used, redact.Sprintf("%s, owner %s, until %s", redact.Place(w.Place), w.Owner, w.Expires))
		} else {
			idle = append(idle, redact.Sprintf("%s, owner %s, %s", redact.Place(w.Place), w.Owner, w.Status))
		}
	}
	if j.Waived > 0 {
		a.note(warning, "(5)", "The risk of %s was accepted by waiver.", words.Count(j.Waived, "call")).cite(used...)
	}
	if len(idle) > 0 {
		a.note(info, "(5)", "%s excused no call.", words.Count(len(idle), "waiver")).cite(idle...)
	}
}

func recordKeeping(r *gate.Result) *article {
	a := newArticle(12, "Record-keeping",
		"whether the recorder saw every event, over the system's lifetime (1)",
		"the logs that remote biometric identification needs (3)",
		"how long logs are kept (Articles 19 and 26(6))")
	a.noteInput(r)
	a.noteIntegrity(r)
	a.noteUnsigned(r)
	switch j := r.Judgement; {
	case j == nil:
	case j.First.IsZero() || j.Timeline.Untimed > 0:
		a.note(warning, "(2)", "Not every call has a time, which limits traceability.")
	default:
		a.note(info, "(2)", "Every call has a time.").
			cite(redact.Sprintf("%s to %s UTC", words.Time(j.First), words.Time(j.Last)))
	}
	return a
}

func (a *article) noteInput(r *gate.Result) {
	switch stage := &r.Stages.Input; {
	case slices.ContainsFunc(stage.Problems, func(p redact.Problem) bool { return isAboutEvents(r, p) }):
		a.note(violation, "(1)", "The log is missing, empty or unreadable.").cite(problemsOf(stage)...)
	case stage.Status == gate.Failed:
		a.note(warning, "(1)", "Some input could not be read.").cite(problemsOf(stage)...)
	case len(r.Inputs) > 0:
		var files []redact.Text
		for _, input := range r.Inputs {
			files = append(files, withDigest(input.File, input.SHA256))
		}
		a.note(info, "(1)", "Events were recorded: %s.", stage.Summary).cite(files...)
	}
}

// isAboutEvents tells a problem of the events from one of the rules or of a key.
func isAboutEvents(r *gate.Result, p redact.Problem) bool {
	nothingToJudge := len(r.Inputs) > 0 && r.Rules != nil && r.Judgement == nil
	if r.NoEvents || p.File == "" && nothingToJudge {
		return true
	}
	return slices.ContainsFunc(r.Inputs, func(input trace.Input) bool { return input.File == p.File })
}

func (a *article) noteIntegrity(r *gate.Result) {
	for _, stage := range []*gate.Stage{&r.Stages.Chain, &r.Stages.Bundle, &r.Stages.Attestation} {
		switch stage.Status {
		case gate.Passed:
			a.support("(2)", "The %s stage verified the record.", stage.Name).cite(stage.Summary)
		case gate.Failed:
			a.note(violation, "(2)", "The %s stage failed, so the record cannot be relied on.", stage.Name).
				cite(problemsOf(stage)...)
		}
	}
	if b := r.Bundle; r.Stages.Bundle.Status == gate.Passed && min(b.Verified, b.WitnessedUpTo) < b.Size {
		a.note(warning, "(2)", "Of the log's %s, the bundle holds %s, and witnesses have seen %s.",
			words.Count(int(b.Size), "record"), words.Number(int(b.Verified)), words.Number(int(b.WitnessedUpTo))).
			cite(redact.String(b.File))
	}
}

func eventsAreSigned(r *gate.Result) bool {
	return r.Stages.Attestation.Status == gate.Passed || r.Bundle != nil && r.Bundle.CoversEvents
}

func eventsAreVerified(r *gate.Result) bool {
	isUnchained := func(input trace.Input) bool { return !input.Chained }
	return eventsAreSigned(r) || r.Stages.Chain.Status == gate.Passed && !slices.ContainsFunc(r.Inputs, isUnchained)
}

// noteUnsigned says what could be changed unseen in events that no signature covers.
func (a *article) noteUnsigned(r *gate.Result) {
	if eventsAreSigned(r) {
		return
	}
	var unchained []redact.Text
	for _, input := range r.Inputs {
		if !input.Chained {
			unchained = append(unchained, redact.String(input.File))
		}
	}
	if len(unchained) > 0 {
		a.note(warning, "(2)", "%s no hash chain or signature, so an edit would not show.",
			words.Count(len(unchained), "file has|files have")).cite(unchained...)
	} else if r.Stages.Chain.Status == gate.Passed {
		a.note(info, "(2)",
			"No signature covers the events. A chain shows a cut tail or a full rewrite only if its head is pinned.")
	}
}

// transparency can find a gap, and never passes: no record shows what deployers understand.
func transparency(r *gate.Result) *article {
	a := newArticle(13, "Transparency and provision of information to deployers",
		"whether deployers can interpret the system's output (1)",
		"the instructions for use (2, 3)")
	agents := agentsOf(r)
	named := slices.DeleteFunc(slices.Clone(agents), func(agent redact.Text) bool { return agent.TrimSpace().IsZero() })
	switch {
	case len(agents) == 0:
		a.note(info, "(1)", "No call was looked at.")
	case len(named) < len(agents):
		a.note(warning, "(1)", "Not every call names the agent that made it.").cite(named...)
	default:
		a.note(info, "(1)", "Every call names its tool and its agent. That alone does not make a system transparent.").
			cite(named...)
	}
	a.noteCalls(r, info, "(1)",
		"call did not pass, and is explained by its rule|calls did not pass, and each is explained by its rule",
		func(f *policy.Finding) bool { return f.Verdict != policy.Pass })
	a.doubtRecord(r)
	return a
}

// agentsOf lists who made the judged calls, or else those of a verified bundle.
func agentsOf(r *gate.Result) []redact.Text {
	if r.Judgement != nil {
		return r.Judgement.Agents()
	}
	if r.Stages.Bundle.Status != gate.Passed {
		return nil
	}
	var agents []redact.Text
	for _, action := range r.Bundle.Actions {
		agents = append(agents, redact.String(action.Agent))
	}
	slices.SortFunc(agents, redact.Text.Compare)
	return slices.Compact(agents)
}

func humanOversight(r *gate.Result) *article {
	a := newArticle(14, "Human oversight",
		"whether overseers understand the system, and guard against over-reliance (4)(a) to (c)",
		"whether they can stop it (4)(e)",
		"whether the people named are those who decided")
	reviewed := a.noteCalls(r, info, "(4)(d)", "call was accepted by people|calls were accepted by people",
		func(f *policy.Finding) bool { return len(f.ClearedBy) > 0 })
	approved := a.noteCalls(r, info, "(4)(d)",
		"call was approved before it ran, as the events have it|calls were approved before they ran, as the events have it",
		func(f *policy.Finding) bool { return f.Approved })
	if approved && !eventsAreVerified(r) {
		a.note(warning, "(4)(d)", "No verified chain or signature covers those approvals, so anyone could have added them.")
	}
	waiting := func(f *policy.Finding) bool { return f.Verdict == policy.Approval && len(f.ClearedBy) == 0 }
	a.noteCalls(r, warning, "(4)(d)",
		"call needs approval, and the events show none|calls need approval, and the events show none",
		func(f *policy.Finding) bool { return waiting(f) && !f.Denied && len(f.ApprovedBy) == 0 })
	a.noteCalls(r, warning, "(4)(d)",
		"call has an approval that is not enough|calls have approvals that are not enough",
		func(f *policy.Finding) bool { return waiting(f) && !f.Denied && len(f.ApprovedBy) > 0 })
	a.noteUnapprovedRuns(slices.DeleteFunc(r.Findings(), func(f *policy.Finding) bool { return !waiting(f) }))
	a.noteCalls(r, info, "(3)", "call that needs approval was held back|calls that need approval were held back",
		func(f *policy.Finding) bool { return waiting(f) && f.Denied })
	decided := a.noteApprovals(r)
	switch {
	case a.Status != articleNotAssessed:
	case reviewed || approved || decided:
		a.Status = articlePass
	case r.Judgement != nil || r.Stages.Bundle.Status == gate.Passed:
		a.note(warning, "(1)", "Nothing in the evidence shows a person overseeing this run.")
	default:
		a.note(info, "(1)", "No call was looked at.")
	}
	a.doubtRecord(r)
	return a
}

// noteUnapprovedRuns names the calls, of those that still need approval, which are known to have run.
func (a *article) noteUnapprovedRuns(waiting []*policy.Finding) {
	ran := 0
	var calls []redact.Text
	for _, f := range waiting {
		ran += f.Ran
		for _, call := range f.Examples {
			if call.Outcome.HasRun() {
				calls = append(calls, redact.Sprintf("%s at %s", f.Name(), redact.Place(call.Place)))
			}
		}
	}
	if ran > 0 {
		what := "call ran without the approval that it needed|calls ran without the approval that they needed"
		a.note(warning, "(4)(d)", "%s.", words.Count(ran, what)).cite(calls...)
	}
}

// noteApprovals reports whether a verified bundle shows people deciding.
func (a *article) noteApprovals(r *gate.Result) bool {
	b := r.Bundle
	if b == nil {
		return false
	}
	var broken, decided []redact.Text
	for _, action := range b.Actions {
		if action.Broken {
			broken = append(broken, describeAction(action))
		} else if action.Decided() {
			decided = append(decided, describeAction(action))
		}
	}
	if len(broken) > 0 {
		a.note(violation, "(4)(d)", "In the bundle, %s the approval rules.",
			words.Count(len(broken), "action breaks|actions break")).cite(broken...)
	}
	if r.Stages.Bundle.Status != gate.Passed {
		return false
	}
	file := redact.String(b.File)
	if len(decided) > 0 {
		a.note(info, "(4)(d)", "The bundle shows people deciding on %s, as its rules demand.",
			words.Count(len(decided), "action")).cite(decided...)
	}
	if len(decided) > 0 && r.Judgement != nil && !b.CoversEvents {
		a.note(warning, "(4)(d)", "Nothing ties the bundle's approvals to the events that were judged.").cite(file)
	}
	if !b.Complete {
		a.note(warning, "(4)(d)", "The bundle is partial, so other actions may have gone without approval.").
			cite(r.Stages.Bundle.Summary)
	}
	if b.Observed.Pending > 0 && !b.CoversEvents {
		a.note(warning, "(4)(d)", "The bundle holds %s that would need approval, and shows none.",
			words.Count(b.Observed.Pending, "call")).citeList(citeObjected(b, bundle.Pending, b.Observed.Pending))
	}
	return len(decided) > 0
}

func describeAction(action *bundle.Action) redact.Text {
	return redact.Sprintf("%s: %s", action.ID, historyCell(&action.History).Text)
}

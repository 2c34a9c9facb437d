package history

import (
	"slices"

	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// Advice is what to do with a run.
type Advice struct {
	Level Level       `json:"level"`
	Text  redact.Text `json:"text"`
}

// A Level is how much care a run needs.
type Level string

// The levels, from most care to least.
const (
	Hold    Level = "hold"
	Careful Level = "careful"
	Routine Level = "routine"
)

const maxRiskChecks = 10

// checkFor is zero for a risk that needs no check of its own.
func checkFor(risk *Risk) redact.Text {
	at := redact.Place(risk.Place)
	switch {
	case risk.Name.String() == SecretInOutput:
		return redact.Sprintf("Replace the secret that a tool printed (%s).", at)
	case risk.Name.String() == TestFailure:
		return redact.Sprintf("Get the failing tests to pass (%s).", at)
	case risk.Verdict == policy.Pass && risk.Severity.Rank() < event.High.Rank():
		return redact.Text{}
	case risk.Stopped:
		return redact.Sprintf("Find out why the agent tried %s (%s); it did not run.", risk.Name, at)
	case risk.Outcome == event.Failed:
		return redact.Sprintf("Find out why the agent tried %s (%s), and how far it got before it failed.", risk.Name, at)
	}
	return redact.Sprintf("Confirm that %s was intended (%s).", risk.Name, at)
}

func (r *Receipt) checklist(end ending) []redact.Text {
	var checks []redact.Text
	// One call may be several risks, and one look at it will do.
	places := map[event.Place]bool{}
	for _, risk := range r.Risks {
		check := checkFor(risk)
		isOfOutput := risk.Name.String() == SecretInOutput || risk.Name.String() == TestFailure
		if check.IsZero() || places[risk.Place] && !isOfOutput || slices.Contains(checks, check) {
			continue
		}
		checks = append(checks, check)
		places[risk.Place] = places[risk.Place] || !isOfOutput
	}
	list, more := words.First(checks, maxRiskChecks)
	add := func(format string, args ...any) { list = append(list, redact.Sprintf(format, args...)) }
	if more > 0 {
		add("Go through the other risks.")
	}
	if r.Counts.Unchecked > 0 {
		add("Look at the %s.", words.Count(r.Counts.Unchecked, "unchecked call"))
	}
	isInstall := func(risk *Risk) bool { return risk.Name.String() == action.Install && risk.Outcome != event.Failed }
	if r.ranRisk(isInstall) {
		add("Review the dependencies that were installed.")
	}
	if r.Failed > 0 {
		add("Check that nothing was left half done by the %s.", words.Count(r.Failed, "failed call"))
	}
	switch faked := words.Count(r.Faked, "faked call"); {
	case r.Faked == 0:
	case r.Command.IsZero():
		add("Read the %s before a live run.", faked)
	default:
		lead := redact.Sprintf("Read the %s before a live run: ", faked)
		list = append(list, redact.Concat(lead, r.Command, redact.Const(" --writes")))
	}
	if len(r.Files.List) > 0 {
		add("Read the changes to the files listed.")
	}
	if end.untested {
		add("Run the tests: none is known to have passed after the last change.")
	}
	return list
}

// ranRisk reports whether a risk that was not stopped passes the test.
func (r *Receipt) ranRisk(test func(*Risk) bool) bool {
	return slices.ContainsFunc(r.Risks, func(risk *Risk) bool { return !risk.Stopped && test(risk) })
}

// checkFailures say what among a run's calls makes "gate check" fail.
type checkFailures struct {
	refusedAndDone, refused, unchecked, unmapped, needsApproval bool
	// others means that the check fails, whatever the reason.
	others bool
}

func (c *checkFailures) add(f *policy.Finding) {
	switch {
	case f.Unmapped && f.Verdict != policy.Refused:
		c.unmapped = true
	case f.Verdict == policy.Refused:
		c.refused = true
		c.refusedAndDone = c.refusedAndDone || !f.Denied && f.Failed+f.Faked < f.Count
	case f.Unchecked:
		c.unchecked = true
	default:
		c.needsApproval = true
	}
}

// advise gives the first advice that applies. It is to hold exactly if a check of the same calls fails.
func (r *Receipt) advise(fails checkFailures, end ending) Advice {
	advice := func(level Level, text string) Advice { return Advice{Level: level, Text: redact.String(text)} }
	ranWith := func(severity event.Severity) bool {
		return r.ranRisk(func(risk *Risk) bool { return risk.Severity == severity })
	}
	switch {
	case !r.FailedStage.IsZero():
		return advice(Hold, "Do not rely on this receipt: the record failed the "+r.FailedStage.String()+" stage.")
	case r.Counts.Total == 0:
		return advice(Careful, "No call was judged, so there is nothing to go by.")
	case fails.refusedAndDone:
		return advice(Hold, "Do not merge yet: the rules refuse something that the agent did.")
	case fails.refused:
		return advice(Hold, "Do not merge yet: the rules refuse something that the agent tried.")
	case fails.unchecked:
		return advice(Hold, "Do not merge yet: some calls are unchecked.")
	case fails.needsApproval:
		return advice(Hold, "Do not merge yet: some calls need approval.")
	case fails.unmapped:
		return advice(Hold, "Do not merge yet: some calls are unmapped.")
	case fails.others:
		return advice(Hold, "Do not merge yet: the check failed.")
	case ranWith(event.Critical):
		return advice(Careful, "Review with care: these calls pass the check, but a risk is critical.")
	case r.Counts.Unchecked > 0:
		return advice(Careful, "Review with care: some calls are unchecked.")
	case r.Counts.Approval+r.Counts.Refused > 0 || ranWith(event.High):
		return advice(Careful, "Review with care: go through the risks first.")
	case r.ranRisk(func(risk *Risk) bool { return risk.Name.String() == TestFailure }):
		return advice(Careful, "Check that the work is finished: the last tests failed.")
	case end.lastFailed:
		return advice(Careful, "Check that the work is finished: the last call failed.")
	case len(r.Files.List)+len(r.UnsureFiles.List)+len(r.Risks) > 0:
		return advice(Routine, "An ordinary review will do.")
	}
	return advice(Routine, "Nothing risky and no change to a file was seen.")
}

package github_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
)

const (
	deploy  = `{"tool":"deploy","params":{}}` + "\n"
	closing = `{"tool":"close","params":{}}` + "\n"
)

func said(login, state string) review {
	return review{User: user{Login: login, Type: "User"}, State: state, Commit: headSHA}
}

func newReviewedPull(t *testing.T, events string, reviews ...review) *runner {
	r := newPull(t).open(".gate/runs/a.jsonl", events).with("max-pending", "0")
	r.github.reviews = reviews
	r.github.permissions = map[string]string{"ann": "admin", "bob": "write", "cy": "admin", "rita": "read", "helper[bot]": "write"}
	return r
}

func TestWhichApprovalsCount(t *testing.T) {
	bob := said("bob", "APPROVED")
	for name, c := range map[string]struct {
		events  string
		reviews []review
		code    int
		says    string
	}{
		"none":              {deploy, nil, 4, "1 approving review of commit <code>4ead000</code>"},
		"one":               {deploy, []review{bob}, 0, "approved by bob"},
		"then a comment":    {deploy, []review{bob, said("bob", "COMMENTED")}, 0, "approved by bob"},
		"on a second page":  {deploy, append(slices.Repeat([]review{said("cy", "COMMENTED")}, 110), bob), 0, "approved by bob"},
		"stale":             {deploy, []review{{User: bob.User, State: "APPROVED", Commit: baseSHA}}, 4, "it is of commit ba5e000, and the head is 4ead000"},
		"dismissed":         {deploy, []review{bob, said("bob", "DISMISSED")}, 4, "1 approving review"},
		"since changed":     {deploy, []review{bob, said("Bob", "CHANGES_REQUESTED")}, 4, "1 approving review"},
		"the author":        {deploy, []review{said("Ann", "APPROVED")}, 4, "the author's own"},
		"a bot":             {deploy, []review{{User: user{Login: "helper[bot]", Type: "Bot"}, State: "APPROVED", Commit: headSHA}}, 4, "it is a bot's"},
		"no write access":   {deploy, []review{said("rita", "APPROVED"), said("stranger", "APPROVED")}, 4, "no write access"},
		"one person twice":  {deploy + closing, []review{bob, bob}, 4, "2 approving reviews"},
		"two people":        {deploy + closing, []review{bob, said("cy", "APPROVED")}, 0, "approved by bob, cy"},
		"on the record":     {`{"tool":"deploy","approved_by":"ada","params":{}}`, nil, 0, "approved by ada"},
		"too few on record": {`{"tool":"close","approved_by":"ada","params":{}}`, []review{bob}, 4, "2 approving reviews"},
		"blocked by guard":  {`{"tool":"pay","outcome":"denied","params":{"amount":500}}`, []review{bob}, 0, "approved by bob"},
		"blocked and ran":   {`{"tool":"pay","outcome":"denied","params":{"amount":500}}` + "\n" + overspend, []review{bob}, 4, "waivers:"},
		"refused, and ran":  {`{"tool":"pay","outcome":"ran","params":{"amount":500}}`, []review{bob}, 4, "waivers:"},
		"tried, and failed": {`{"tool":"pay","outcome":"failed","params":{"amount":500}}`, []review{bob}, 4, "waivers:"},
		"unchecked":         {`{"tool":"pay","params":{"amount":"lots"}}`, []review{bob}, 4, "max-unchecked is 0"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newReviewedPull(t, c.events, c.reviews...)
			r.run(c.code)
			r.contains(r.summary(), c.says)
			if c.code == 0 {
				r.contains(r.read(r.workspace, "agentgate-report.html"), c.says)
			}
		})
	}
}

func TestAnApprovalHoldsInTheMergeQueue(t *testing.T) {
	r := newReviewedPull(t, deploy, said("ann", "APPROVED")).on("merge_group")
	r.run(4)
	r.github.reviews = append(r.github.reviews, said("bob", "APPROVED"))
	r.run(0)
}

func TestAnEventWithoutTheAuthorDoesNotLetThemApprove(t *testing.T) {
	r := newReviewedPull(t, deploy, said("ann", "APPROVED"))
	event := r.env["GITHUB_EVENT_PATH"]
	r.write(event, strings.Replace(r.read(event), `{"login":"ann"}`, "null", 1))
	r.contains(r.run(4), "the author's own")
	r.github.fail("pulls/7", always, http.StatusOK)
	r.contains(r.run(4), "does not name the pull request's author")
}

func TestReviewsAreReadOnlyWhenNeededAndClearNothingUnread(t *testing.T) {
	r := newReviewedPull(t, deploy, said("bob", "APPROVED")).with("max-pending", "1")
	r.run(0)
	if r.github.count("reviews") > 0 {
		t.Error("reviews were read for a run within its limits")
	}
	r.github.fail("permission", always, http.StatusInternalServerError)
	r.with("max-pending", "0").run(4)
	r.contains(r.summary(), "reviews could not be read")
}

func TestAnAttestationNamesWhoApproved(t *testing.T) {
	r := newReviewedPull(t, deploy, said("bob", "APPROVED"))
	r.shell(r.workspace, 0, "gate keygen -o ci")
	r.with("signing-key", "ci.key").run(0)
	r.contains(r.shell(r.workspace, 0, "gate verify agentgate.sigstore.json --public-key ci.pub --format json"), `"approved_by"`, `"bob"`)
}

func (r *runner) shownWaiver() string {
	_, waiver, _ := strings.Cut(r.summary(), "````yaml\n")
	waiver, _, _ = strings.Cut(waiver, "````")
	return waiver
}

func TestAWaiverForRulesThatCannotHoldOne(t *testing.T) {
	const push = `{"tool":"Bash","params":{"command":"rm -rf /"}}`
	for _, rules := range []string{"", "okgate.yaml"} {
		r := newPull(t, "okgate.yaml", "mode: enforce\nupstreams: []\ndeny: [Bash]\n").with("rules", rules)
		delete(r.github.commits[baseSHA], "gate.yaml")
		r.open(".gate/runs/a.jsonl", push).run(4)
		r.github.commits[baseSHA]["gate.yaml"] = r.shownWaiver()
		r.with("rules", "").run(0)
	}
}

func TestTheShownWaiverWorksOnceMergedAndForThatCallAlone(t *testing.T) {
	r := newReviewedPull(t, overspend+harmless)
	r.run(4)
	waiver := r.shownWaiver()
	r.open("gate.yaml", strictRules+waiver).run(4)
	r.github.commits[baseSHA]["gate.yaml"] = strictRules + waiver
	r.open().run(0)
	r.open(".gate/runs/a.jsonl", overspend+strings.NewReplacer("p1", "p2", "500", "600").Replace(overspend)).run(4)
}

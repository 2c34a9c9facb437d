package bundle

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Step is one record in the history of an action or a change.
type Step struct {
	Seq    int64     `json:"seq"`
	Type   string    `json:"type"`
	At     time.Time `json:"at,omitzero"`
	By     string    `json:"by,omitempty"`
	Groups []string  `json:"groups,omitempty"`
}

// A History is the records about one id, in order.
type History struct {
	ID    string `json:"id"`
	Steps []Step `json:"events"`
	// Approvers are the distinct people who approved.
	Approvers []string `json:"approvers"`
	// Broken marks a history that breaks a rule.
	Broken bool `json:"breaks_rules,omitzero"`
}

// An Action is a call that an agent asked leave to make.
type Action struct {
	History
	Tool     string `json:"tool"`
	Agent    string `json:"agent"`
	Required int64  `json:"approvals_required"`

	proposed   bool
	stated     int64 // the approvals that the proposal asks for
	policyHash string
}

// Decided reports whether someone approved or rejected the action. Other steps
// may name the agent, as when it undoes its own call.
func (a *Action) Decided() bool { return a.first(actionApproved, actionRejected) >= 0 }

// A Change is a change to the rules or the keys.
type Change struct {
	History
	Proposer string `json:"proposer"`
	// Quorum includes the proposer.
	Quorum int64 `json:"quorum"`

	approvedAt []int64 // the record of each of the Approvers
}

func (c *Change) approvedBefore(seq int64) int64 {
	n, _ := slices.BinarySearch(c.approvedAt, seq)
	return int64(n)
}

// first returns the index of the first step of one of the types, or -1.
func (h *History) first(types ...string) int {
	return slices.IndexFunc(h.Steps, func(s Step) bool { return slices.Contains(types, s.Type) })
}

// A replay holds the log's own records against its own rules. A signature shows
// who wrote them, not that the rules were kept.
type replay struct {
	*verifier
	quorum      int64 // the tenant's
	policies    map[string]*policy
	activations []activation
	actionOf    map[string]*Action
	changeOf    map[string]*Change
}

type activation struct {
	seq    int64
	change string
	// first means that no policy, change or action came before it.
	first bool
}

// provision stands in for the change of the policy that a tenant is set up with.
const provision = "provision"

func newReplay(v *verifier) *replay {
	return &replay{
		verifier: v,
		policies: map[string]*policy{},
		actionOf: map[string]*Action{},
		changeOf: map[string]*Change{},
	}
}

func (p *replay) broken(format string, args ...any) {
	p.fail("", fixExplain, "rule broken: "+format, args...)
}

// brokenIfComplete is for a record that a partial bundle may merely have left out.
func (p *replay) brokenIfComplete(format string, args ...any) {
	if p.Complete {
		p.broken(format, args...)
	} else {
		p.warn(format+", at least in this part of the log", args...)
	}
}

func (p *replay) add(r *record) {
	switch {
	case r.kind == tenantCreated:
		p.quorum = max(p.quorum, r.needed)
	case r.kind == policyActivated:
		p.addActivation(r)
	case r.kind == actionObserved || strings.HasPrefix(r.kind, "ledger."):
		p.Ledgers.add(r, &p.Observed)
		if r.objected != nil && (r.kind == actionObserved || r.kind == ledgerRevised) {
			p.addObjected(r.objected, r.kind == ledgerRevised)
		}
	case strings.HasPrefix(r.kind, "change."):
		p.addToChange(r)
	case strings.HasPrefix(r.kind, "action."):
		p.addToAction(r)
	}
}

func (p *replay) addActivation(r *record) {
	if r.policy.hash != r.policyHash {
		p.broken("the policy in record %d does not have the hash that it states", r.seq)
	}
	first := len(p.activations)+len(p.Changes)+len(p.Actions) == 0
	p.activations = append(p.activations, activation{seq: r.seq, change: r.policy.change, first: first})
	p.policies[r.policyHash] = r.policy
	p.Ledgers.activate(r.policyHash)
}

func (p *replay) addToChange(r *record) {
	c := p.changeOf[r.id]
	if c == nil {
		c = &Change{History: History{ID: r.id}}
		p.changeOf[r.id] = c
		p.Changes = append(p.Changes, c)
	}
	c.Steps = append(c.Steps, r.step())
	if r.kind == changeProposed {
		c.Proposer = r.by
		c.Quorum = r.needed
	}
}

func (p *replay) addToAction(r *record) {
	a := p.actionOf[r.id]
	if a == nil {
		a = &Action{History: History{ID: r.id}}
		p.actionOf[r.id] = a
		p.Actions = append(p.Actions, a)
	}
	a.Steps = append(a.Steps, r.step())
	isProposal := r.kind == actionProposed || r.kind == actionDenied
	switch {
	case r.kind == actionApproved:
		a.Required = max(a.Required, r.needed)
	case isProposal && !a.proposed:
		a.proposed = true
		a.Tool = r.tool
		a.Agent = r.agent
		a.policyHash = r.policyHash
		a.stated = r.needed
		a.Required = max(a.Required, r.needed)
	}
}

func (r *record) step() Step {
	return Step{Seq: r.seq, Type: r.kind, At: r.at, By: r.by, Groups: r.groups}
}

func (p *replay) finish() {
	for _, c := range p.Changes {
		p.checkChange(c)
	}
	p.checkActivations()
	for _, a := range p.Actions {
		p.checkAction(a)
	}
}

func (p *replay) checkChange(c *Change) {
	broken := func(format string, args ...any) {
		c.Broken = true
		p.broken("change %s %s", c.ID, fmt.Sprintf(format, args...))
	}
	approved := map[string]bool{c.Proposer: true}
	for _, step := range c.Steps {
		if step.Type == changeApproved && !approved[step.By] {
			approved[step.By] = true
			c.Approvers = append(c.Approvers, step.By)
			c.approvedAt = append(c.approvedAt, step.Seq)
		}
	}
	proposed := c.first(changeProposed)
	rejected := c.first(changeRejected)
	applied := c.first(changeApplied)
	if proposed >= 0 && c.Quorum < p.quorum {
		broken("states a quorum of %d, but the log was set up with %d", c.Quorum, p.quorum)
	}
	switch {
	case applied < 0:
	case proposed < 0:
		c.Broken = p.Complete
		p.brokenIfComplete("change %s was applied, but never proposed", c.ID)
	case proposed > applied:
		broken("was applied before it was proposed")
	case 0 <= rejected && rejected < applied:
		broken("was applied after it was rejected")
	default:
		if inTime := c.approvedBefore(c.Steps[applied].Seq); inTime+1 < c.Quorum {
			broken("was applied with %d of the %d approvals that it needed from others than its proposer", inTime, c.Quorum-1)
		}
	}
}

func (p *replay) checkActivations() {
	used := map[string]bool{}
	for _, a := range p.activations {
		switch c := p.changeOf[a.change]; {
		case a.change == provision && a.first:
		case a.change == "" || a.change == provision:
			p.broken("the policy in record %d was activated without a change", a.seq)
		case used[a.change]:
			p.broken("the policy in record %d was activated by change %s, which had been used already", a.seq, a.change)
		case c == nil || c.first(changeApplied) < 0:
			p.brokenIfComplete("the policy in record %d was activated by change %s, which was never applied", a.seq, a.change)
		case !c.Broken && c.approvedBefore(a.seq)+1 < c.Quorum:
			c.Broken = true
			p.broken("the policy in record %d was activated before change %s had its quorum", a.seq, a.change)
		}
		used[a.change] = true
	}
}

func (p *replay) checkAction(a *Action) {
	broken := func(format string, args ...any) {
		a.Broken = true
		p.broken("action %s %s", a.ID, fmt.Sprintf(format, args...))
	}
	if !a.proposed {
		broken("was never proposed")
		return
	}
	if a.first(actionProposed, actionDenied) > 0 {
		broken("has a record from before it was proposed")
	}
	tool := p.toolOf(a)
	denied := a.first(actionDenied) >= 0
	if !denied && (tool.highRisk || a.stated > 0) && a.stated < tool.required {
		broken("asks for %d approvals, but its policy demands %d", a.stated, tool.required)
		a.Required = max(a.Required, tool.required)
	}
	approved := map[string]bool{}
	stopped := "" // "rejected" or "expired", once it is
	last := ""    // the type of the last step in which it ran
	for _, step := range a.Steps {
		switch step.Type {
		case actionApproved:
			if approved[step.By] {
				broken("was approved twice by %s", step.By)
			} else {
				approved[step.By] = true
				a.Approvers = append(a.Approvers, step.By)
			}
			if step.By == a.Agent {
				broken("was approved by %s, the agent that proposed it", step.By)
			}
			if !tool.acceptsMemberOf(step.Groups) {
				broken("was approved by %s, who is in none of the groups that its policy names", step.By)
			}
		case actionRejected, actionExpired:
			stopped = strings.TrimPrefix(step.Type, "action.")
		case actionFailed:
			last = step.Type
		case actionExecuting, actionExecuted:
			switch {
			case last == actionExecuting && step.Type == actionExecuted:
				// This ends a run that was checked at its start.
			case last != "":
				broken("ran again in record %d", step.Seq)
			case denied:
				broken("ran in record %d, although the rules denied it", step.Seq)
			case stopped != "":
				broken("ran in record %d, after it was %s", step.Seq, stopped)
			case int64(len(approved)) < a.Required:
				broken("ran in record %d with %d of the %d approvals that it needed", step.Seq, len(approved), a.Required)
			}
			last = step.Type
		}
	}
	if last == actionExecuting {
		p.warn("action %s started, and no outcome is recorded", a.ID)
	}
}

func (t toolPolicy) acceptsMemberOf(groups []string) bool {
	return len(t.groups) == 0 || slices.ContainsFunc(groups, func(group string) bool { return t.groups[group] })
}

// toolOf returns what the action's own policy demands, if that is known.
func (p *replay) toolOf(a *Action) toolPolicy {
	rules := p.policies[a.policyHash]
	if rules == nil || a.Tool == "" {
		p.warn("action %s names no tool, or a policy that is not in the bundle, "+
			"so its approvals were not held against one", a.ID)
		return toolPolicy{}
	}
	if tool, listed := rules.tools[a.Tool]; listed {
		return tool
	}
	return toolPolicy{highRisk: true, required: 1} // at the mildest, an unlisted tool needs a person
}

package journal

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/agents"
	"github.com/agentgate/agentgate/policy/event"
)

// An Oversight is what the lines of one call say that people made of it.
type Oversight struct {
	// Approvers are distinct people, and no agent.
	Approvers []string
	// DeniedLater means that only the call's result shows it to have been blocked.
	DeniedLater bool
}

// Oversight is whole once [Journal.Order] has paired the results with their calls.
func (j *Journal) Oversight(n int) Oversight { return j.oversights[n] }

// Overseen yields the entries that have an [Oversight], in recorded order.
func (j *Journal) Overseen() iter.Seq[int] {
	return slices.Values(slices.Sorted(maps.Keys(j.oversights)))
}

// ShareApprovers gives an entry the approvers of another line of its call.
func (j *Journal) ShareApprovers(from, to int) {
	names := slices.Concat(j.oversights[to].Approvers, j.oversights[from].Approvers)
	if len(names) > 0 {
		j.setApprovers(to, agents.People(names, j.Origin(j.Entry(from)).Actor, j.Origin(j.Entry(to)).Actor))
	}
}

// keepApprovers takes those of the entry that was added last.
func (j *Journal) keepApprovers(e *event.Event) {
	people := agents.People(e.ApprovedBy, e.Actor)
	for i, name := range people {
		people[i] = strings.Clone(name) // or it would hold on to its whole chunk of input
	}
	j.setApprovers(j.Len()-1, people)
}

func (j *Journal) setApprovers(n int, people []string) {
	oversight := j.oversights[n]
	oversight.Approvers = people
	j.setOversight(n, oversight)
}

func (j *Journal) setOversight(n int, oversight Oversight) {
	if j.oversights == nil {
		j.oversights = map[int]Oversight{}
	}
	j.oversights[n] = oversight
}

// oversee gives a call what a result says of it. The result must be no other call's.
func (j *Journal) oversee(call, reply int) {
	if _, isApproved := j.oversights[reply]; isApproved {
		j.ShareApprovers(reply, call)
	}
	if j.Origin(j.Entry(call)).Outcome == "" && j.Origin(j.Entry(reply)).Outcome == event.Denied {
		oversight := j.oversights[call]
		oversight.DeniedLater = true
		j.setOversight(call, oversight)
	}
}

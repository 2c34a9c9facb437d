package guard

import (
	"slices"

	"github.com/agentgate/agentgate/attestation/chain"
	chained "github.com/agentgate/agentgate/attestation/ledger"
	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

// maxCarried bounds what retention keeps. A check fails long before that.
const maxCarried = 1000

// summarise says which sessions and times the files hold that retention is about
// to remove, so that no check takes what is left for all there was. Events that
// count against a check are carried over, or it would pass once they are gone.
func (g *Guard) summarise(files []string) (chained.Summary, error) {
	var pruning event.Pruning
	err := g.eachEvent(files, pruning.Add)
	summary := chained.Summary{Members: pruning.Args().JSON}
	if err != nil || g.options.Rules == nil {
		return summary, err
	}
	objected, err := g.objectedIn(files)
	if err != nil || len(objected) == 0 {
		return summary, err
	}
	return summary, g.eachEvent(files, func(e *event.Event) {
		if outcome, found := objected[e.Seq]; found {
			e.Outcome = outcome
			e.ChangeFacts().Carried = true
			summary.Carried = append(summary.Carried, ledger.Encode(e))
		}
	})
}

// objectedIn returns the events that count towards a limit of a check, by their
// ordinals and with their outcomes.
func (g *Guard) objectedIn(files []string) (map[int]event.Outcome, error) {
	judge := policy.NewJudge(g.options.Rules, policy.Options{Permissions: g.options.Permissions, NoPreviews: true})
	if err := g.eachEvent(files, func(e *event.Event) { judge.Add(*e) }); err != nil {
		return nil, err
	}
	limits := policy.Limited(g.options.Rules.Thresholds.Or(policy.DefaultThresholds()))
	objected := map[int]event.Outcome{}
	for call, finding := range judge.Finish().Calls() {
		counts := func(limit policy.Tally) bool { return limit.Covers(finding.Ruling) }
		if slices.ContainsFunc(limits, counts) && len(objected) < maxCarried {
			objected[call.Seq] = call.Outcome
		}
	}
	return objected, nil
}

// eachEvent numbers the events of the files, and names them as a check does.
func (g *Guard) eachEvent(files []string, visit func(*event.Event)) error {
	seq := 0
	tools := toolsByCall{}
	for _, name := range files {
		file := g.nameInProject(name)
		err := eachLine(name, 0, func(e *event.Event, _ chain.Link) error {
			seq++
			e.Seq = seq
			e.File = file
			tools.take(e)
			visit(e)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

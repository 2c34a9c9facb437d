package policy

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/assess"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
)

// A verdictTree groups calls by their hits. It has a root for each tool and an
// edge for each hit, so a call needs one number however many rules it met. The
// calls that end at one node are one [Finding].
type verdictTree struct {
	nodes []*verdictNode
	roots map[subject]*verdictNode
	edges map[edge]*verdictNode
}

// notJudged is the node of an event that is remembered and gets no verdict.
const notJudged int32 = -1

// Many rules can combine in more ways than a run has calls. Past maxNodes, a
// hit that would only be one more reason is left out; verdicts stay exact.
const maxNodes = 20_000

// A subject is what the calls of one finding have in common besides their hits.
type subject struct {
	tool   string
	kind   event.Kind
	denied bool
}

type edge struct {
	from *verdictNode
	hit  assess.Hit
}

type verdictNode struct {
	*subject
	parent *verdictNode // nil at a root, which has no hit
	hit    assess.Hit
	index  int32
	verdictSummary

	previews int
	finding  *Finding // once a call has ended here
}

// A verdictSummary is all that some hits decide, short of the reasons.
type verdictSummary struct {
	objected, refused, unchecked, unmapped bool
	noticed                                bool
	approvers, severity                    int
}

func (s verdictSummary) with(h assess.Hit) verdictSummary {
	if h.IsNotice() {
		s.noticed = true
		return s
	}
	if h.Waiver != nil {
		return s
	}
	return verdictSummary{
		noticed:   s.noticed,
		objected:  s.objected || h.Rule.Verdict != Pass,
		refused:   h.Refuses(),
		unchecked: s.unchecked || h.IsUnchecked(),
		unmapped:  s.unmapped || h.Rule.Role == ruleset.RoleUnmapped,
		approvers: max(s.approvers, h.Rule.Approvers),
		severity:  max(s.severity, h.Severity().Rank()),
	}
}

func newVerdictTree() verdictTree {
	return verdictTree{roots: map[subject]*verdictNode{}, edges: map[edge]*verdictNode{}}
}

func (t *verdictTree) add(node verdictNode) *verdictNode {
	node.index = int32(len(t.nodes))
	t.nodes = append(t.nodes, &node)
	return &node
}

func (t *verdictTree) rootOf(e *event.Event) *verdictNode {
	key := subject{tool: e.Tool, kind: e.Kind, denied: e.Outcome == event.Denied}
	root := t.roots[key]
	if root == nil {
		// Clone, or the key would hold on to its whole chunk of input.
		kept := subject{tool: strings.Clone(e.Tool), kind: event.Kind(strings.Clone(string(e.Kind))), denied: key.denied}
		root = t.add(verdictNode{subject: &kept})
		t.roots[kept] = root
	}
	return root
}

// next returns the node of a call that meets one more hit.
func (t *verdictTree) next(from *verdictNode, h assess.Hit) *verdictNode {
	if from.refused {
		return from
	}
	key := edge{from: from, hit: h}
	if node := t.edges[key]; node != nil {
		return node
	}
	if len(t.nodes) >= maxNodes && h.Waiver == nil && from.with(h) == from.verdictSummary {
		return from
	}
	node := t.grow(from, h)
	t.edges[key] = node
	return node
}

func (t *verdictTree) grow(from *verdictNode, h assess.Hit) *verdictNode {
	// Two actions of one name may meet the same rule.
	if h.Action != "" && slices.Contains(from.hits(), h) {
		return from
	}
	if h.Refuses() {
		// A refusal has one reason, so calls refused by one rule share a node.
		waived := t.roots[*from.subject]
		for _, earlier := range from.hits() {
			if earlier.Waiver != nil || earlier.IsNotice() {
				waived = t.next(waived, earlier)
			}
		}
		if waived != from {
			return t.next(waived, h)
		}
	}
	return t.add(verdictNode{subject: from.subject, parent: from, hit: h, verdictSummary: from.with(h)})
}

func (n *verdictNode) hits() []assess.Hit {
	var hits []assess.Hit
	for ; n.parent != nil; n = n.parent {
		hits = append(hits, n.hit)
	}
	slices.Reverse(hits)
	return hits
}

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
	tool string
	kind event.Kind
	oversight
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
	noticed, review                        bool
	approvers, severity                    int
}

func (s verdictSummary) with(h assess.Hit) verdictSummary {
	s.noticed = s.noticed || h.IsNotice()
	if s.refused || h.Waiver != nil || h.IsNotice() {
		return s
	}
	return verdictSummary{
		objected:  s.objected || h.Objects(),
		refused:   h.Refuses(),
		unchecked: s.unchecked || h.IsUnchecked(),
		unmapped:  s.unmapped || h.Rule.Role == ruleset.RoleUnmapped,
		noticed:   s.noticed,
		review:    s.review || h.Rule.Review,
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
	return t.root(subject{tool: e.Tool, kind: e.Kind, oversight: oversight{denied: e.Outcome == event.Denied}})
}

func (t *verdictTree) root(key subject) *verdictNode {
	root := t.roots[key]
	if root == nil {
		// Clone, or the key would hold on to its whole chunk of input.
		kept := key
		kept.tool = strings.Clone(key.tool)
		kept.kind = event.Kind(strings.Clone(string(key.kind)))
		root = t.add(verdictNode{subject: &kept})
		t.roots[kept] = root
	}
	return root
}

// overseen returns the node that has the same hits under another oversight.
func (t *verdictTree) overseen(from *verdictNode, record oversight) *verdictNode {
	node := t.root(subject{tool: from.tool, kind: from.kind, oversight: record})
	for _, hit := range from.hits() {
		node = t.next(node, hit)
	}
	return node
}

// next returns the node of a call that meets one more hit.
func (t *verdictTree) next(from *verdictNode, h assess.Hit) *verdictNode {
	if from.refused && !h.OutlastsRefusal() {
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
	if (h.Action != "" || from.refused) && slices.Contains(from.hits(), h) {
		return from
	}
	if h.Refuses() && !from.refused {
		// Refused calls share a node if they differ only in hits that are not shown.
		shown := t.roots[*from.subject]
		for _, earlier := range from.hits() {
			if earlier.Waiver != nil || earlier.OutlastsRefusal() {
				shown = t.next(shown, earlier)
			}
		}
		if shown != from {
			return t.next(shown, h)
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

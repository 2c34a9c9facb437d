package join

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agentgate/agentgate/gate/trace/internal/identity"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// maxCandidates bounds the search for the call that a mention is about.
const maxCandidates = 64

// joinCalls returns one piece of evidence for each call, completed by the others.
// It takes them in order of time.
//
// Evidence has a source: the model's output, a framework's tool span, an MCP
// client's, an MCP server's. A source sees a call once. So the evidence of one
// source is of distinct calls, however alike, and that of different sources is
// paired one to one.
func joinCalls(held []*evidence) (calls []*evidence) {
	var suspected [][]*evidence
	for i, group := range bySource(held) {
		number := int32(i + 1)
		var unpaired []*evidence
		switch role := group[0].role; {
		case role == Suspected:
			suspected = append(suspected, group)
		case role == Possible:
			pairAll(pairings, group, calls, number)
		case role.isPause():
			unpaired = pairAll(pausePairings, withoutRaisedAgain(group), calls, number)
		default:
			unpaired = pairAll(pairings, withoutNested(group), calls, number)
		}
		for _, call := range unpaired {
			call.isCall = true
		}
		calls = append(calls, unpaired...)
	}
	applyDecisions(held)
	calls = resumeCalls(calls)

	for _, group := range suspected {
		reportUnexplained(group, held)
	}
	for _, call := range calls {
		if call.isNameless() {
			const cause = "this tool's span says only %q, and no request names the tool, so rules cannot tell which it is"
			const fix = "record the model's output and the span's attributes too"
			call.file.reporter.Fail(int(call.line), fmt.Sprintf(cause, call.name), fix)
		}
	}
	return calls
}

// bySource groups the evidence of calls, with the surest sources first.
func bySource(held []*evidence) (groups [][]*evidence) {
	type source struct {
		role Role
		name string
	}
	positions := map[source]int{}
	for _, e := range held {
		if e.kind != event.ToolCall {
			continue
		}
		if e.role == Requested {
			e.asked = e
		} else if e.role.isPause() {
			e.pause = e
		}
		key := source{role: e.role, name: e.source}
		i, known := positions[key]
		if !known {
			i = len(groups)
			positions[key] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], e)
	}
	slices.SortStableFunc(groups, func(a, b []*evidence) int { return cmp.Compare(a[0].role.rank(), b[0].role.rank()) })
	return groups
}

// withoutNested joins what one source saw twice because two spans, one around
// the other, describe the same request or run.
func withoutNested(group []*evidence) []*evidence {
	kept := make([]*evidence, 0, len(group))
	byID := make(map[uint64]*evidence, len(group))
	var bySpan *index
	if slices.ContainsFunc(group, func(e *evidence) bool { return e.id == "" }) {
		bySpan = newIndex(group, func(e *evidence) uint64 { return identity.Combine(e.toolKey(), e.span) })
	}
	for _, e := range group {
		if !joinByID(e, byID) && (bySpan == nil || !joinToParent(e, bySpan)) {
			kept = append(kept, e)
		}
	}
	if group[0].role != Requested {
		return kept
	}
	if bySpan != nil {
		kept = withoutSeenWithID(kept)
	}
	return withoutSeenAlone(kept)
}

// withoutSeenAlone joins a request in a span without a parent to the same in a framework's trace. A model
// client's instrumentor starts a trace of its own if the framework's does not pass on its context.
func withoutSeenAlone(requests []*evidence) []*evidence {
	none := identity.Hash("")
	if !slices.ContainsFunc(requests, func(e *evidence) bool { return e.parent == none }) {
		return requests
	}
	inTraces := newIndex(slices.Clone(requests), func(e *evidence) uint64 {
		if e.parent == none {
			return 0
		}
		return e.bareIDKey()
	})
	return slices.DeleteFunc(requests, func(e *evidence) bool {
		if e.parent != none {
			return false
		}
		same := inTraces.find(e.bareIDKey(), true, func(other *evidence) bool {
			isSame := other.tool == e.tool && other.agreesWith(e) && other.conversation.couldBe(e.conversation)
			return isSame && e.start != 0 && other.trace != e.trace && other.overlaps(e, millisecond)
		})
		if same != nil {
			same.join(e)
			same.conversation.goOnIn(e.conversation)
		}
		return same != nil
	})
}

// withoutSeenWithID joins a request that has no id to the same with one. Two instrumentors
// may each have a span of one answer, and only their times show that one is around the other.
func withoutSeenWithID(requests []*evidence) []*evidence {
	withID := newIndex(slices.Clone(requests), func(e *evidence) uint64 {
		if e.id == "" || e.nested {
			return 0
		}
		return e.argsKey()
	})
	return slices.DeleteFunc(requests, func(e *evidence) bool {
		if e.id != "" || e.nested {
			return false
		}
		same := withID.find(e.argsKey(), true, func(other *evidence) bool {
			return other.span != e.span && (e.surrounds(other) || other.surrounds(e))
		})
		if same != nil {
			same.join(e)
		}
		return same != nil
	})
}

func joinByID(e *evidence, byID map[uint64]*evidence) (joined bool) {
	key := e.idKey()
	if key == 0 {
		return false
	}
	if first := byID[key]; first != nil && first.isSeenAgainAs(e) {
		first.join(e)
		e.nested = true
		return true
	}
	byID[key] = e
	return false
}

func joinToParent(e *evidence, bySpan *index) (joined bool) {
	if e.nested {
		return false
	}
	// A tool that calls itself with other arguments has made another call.
	parent := bySpan.find(identity.Combine(e.toolKey(), e.parent), true, func(parent *evidence) bool {
		return !parent.nested && parent.span != e.span && (e.id == "" || parent.id == "") && parent.agreesWith(e)
	})
	if parent == nil {
		return false
	}
	parent.join(e)
	parent.nested, e.nested = true, true
	return true
}

// A pairing is one way to find the call that some evidence is of: both have the key, and they fit.
type pairing struct {
	key  func(*evidence) uint64
	fits func(call, e *evidence) bool
}

// pairings are the ways to find the call of some evidence, from the surest on.
// Each is tried for all evidence of a source before the next.
var pairings = []pairing{
	{(*evidence).idKey, (*evidence).agreesWith},
	// A hook or a person may have changed the arguments on the way.
	{(*evidence).idKey, func(call, e *evidence) bool {
		return call.role == Executed && (e.role != Executed || identity.IsRandom(e.id))
	}},
	// Without a span around both, they are in two traces. A run that lacks its request is left to resumeCalls.
	{(*evidence).randomIDKey, func(call, e *evidence) bool {
		if call.part == e.part {
			return call.agreesWith(e) && (call.tool == e.tool || call.role == Executed)
		}
		mayBeResumed := e.role == Requested && call.role == Executed && call.asked == nil
		return !mayBeResumed && call.agreesWith(e) && call.tool == e.tool
	}},
	{(*evidence).stepArgsKey, (*evidence).couldBe},
	{(*evidence).argsKey, (*evidence).couldBe},
	{(*evidence).stepArgsKey, (*evidence).couldBeUnderOtherID},
	{(*evidence).argsKey, (*evidence).couldBeUnderOtherID},
	{(*evidence).toolKey, (*evidence).couldBe},
	{(*evidence).namelessKey, func(call, e *evidence) bool {
		return call.isNameless() && e.role == Requested && call.agreesWith(e)
	}},
}

// pairAll joins the evidence of one source to calls, and returns the rest.
func pairAll(ways []pairing, group, calls []*evidence, source int32) []*evidence {
	for _, pairing := range ways {
		if len(group) == 0 || len(calls) == 0 {
			break
		}
		// A summary may be repeated by the summaries around it.
		oneToOne := group[0].role != Repeated
		free := newIndex(calls, func(call *evidence) uint64 {
			if oneToOne && call.lastSource == source {
				return 0
			}
			return pairing.key(call)
		})
		unpaired := group[:0]
		for _, e := range group {
			call := free.find(pairing.key(e), oneToOne, func(call *evidence) bool { return pairing.fits(call, e) })
			if call == nil {
				unpaired = append(unpaired, e)
				continue
			}
			call.join(e)
			call.lastSource = source
		}
		group = unpaired
	}
	return group
}

// An index lists the evidence that has each key, in its order. The lists are
// linked by position, which counts from 1.
type index struct {
	all   []*evidence
	first map[uint64]int32
	next  []int32
}

func newIndex(all []*evidence, keyOf func(*evidence) uint64) *index {
	x := &index{all: all, first: make(map[uint64]int32, len(all)), next: make([]int32, len(all))}
	for i, e := range slices.Backward(all) {
		if key := keyOf(e); key != 0 {
			x.next[i] = x.first[key]
			x.first[key] = int32(i + 1)
		}
	}
	return x
}

// find returns the first evidence with the key that fits, and may take it out.
func (x *index) find(key uint64, take bool, fits func(*evidence) bool) *evidence {
	var previous int32
	at := x.first[key]
	for tried := 0; at != 0 && tried < maxCandidates; tried++ {
		e, next := x.all[at-1], x.next[at-1]
		if !fits(e) {
			previous, at = at, next
			continue
		}
		if take && previous == 0 {
			x.first[key] = next
		} else if take {
			x.next[previous-1] = next
		}
		return e
	}
	return nil
}

// recent lists the evidence that has each key, as it comes.
type recent map[uint64][]*evidence

func (r recent) add(key uint64, e *evidence) {
	if key != 0 {
		r[key] = append(r[key], e)
	}
}

// find returns the latest evidence with the key that fits.
func (r recent) find(key uint64, fits func(*evidence) bool) *evidence {
	all := r[key]
	for _, e := range slices.Backward(all[max(0, len(all)-maxCandidates):]) {
		if fits(e) {
			return e
		}
	}
	return nil
}

// reportUnexplained fails for each suspected call that no call accounts for.
func reportUnexplained(suspected, held []*evidence) {
	explained := map[uint64]bool{}
	toolSpans, toolParents := map[uint64]bool{}, map[uint64]bool{}
	for _, call := range held {
		if !call.call().isCall || call.role == Possible {
			continue
		}
		explained[call.toolKey()] = true
		explained[call.part] = true
		if call.role == Executed { // which also explains a suspected call of no named tool
			explained[identity.Combine(call.part, identity.Hash(""))] = true
			toolSpans[identity.Combine(call.trace, call.span)] = true
			toolParents[identity.Combine(call.trace, call.parent)] = true
		}
	}
	for _, e := range suspected {
		isBesideTool := toolSpans[identity.Combine(e.trace, e.parent)] || toolParents[identity.Combine(e.trace, e.span)]
		if explained[e.toolKey()] || e.guessed && explained[e.part] || e.onlyByName && isBesideTool {
			continue
		}
		explained[e.toolKey()] = true // once is enough
		cause := e.source
		if e.name != "" {
			cause = fmt.Sprintf("%s: %q", cause, redact.Name(e.name).String())
		}
		e.file.reporter.Fail(int(e.line), cause, e.advice)
	}
}

package join

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/agentgate/agentgate/gate/trace/internal/identity"
)

// A conversation is the spans that make one session. It starts as those that have one name,
// or else one trace. Others are merged into it when they turn out to go on with it.
type conversation struct {
	label
	trace string // the id of its first trace
	// key tells it from others, as it was before any merge.
	key        uint64
	mergedInto *conversation
	// steps counts the requests to a model so far, and stepEnd is when the last one ended.
	steps   int32
	stepEnd int64
	// lastCall is the latest so far, while recalls are followed.
	lastCall *evidence

	session string
	isNamed bool // session is settled
}

// A label is what a span says of the conversation that it belongs to.
type label struct {
	name, test string
	// testSpan is the key of the test's own span, if it has one. Two runs of a test differ in it.
	testSpan uint64
}

func (c *conversation) root() *conversation {
	for c.mergedInto != nil {
		if above := c.mergedInto.mergedInto; above != nil {
			c.mergedInto = above
		}
		c = c.mergedInto
	}
	return c
}

// couldBe reports whether no name shows the two to be different conversations.
func (c *conversation) couldBe(other *conversation) bool {
	a, b := c.root(), other.root()
	sameName := a.name == "" || b.name == "" || a.name == b.name
	sameTest := a.test == "" || b.test == "" || a.test == b.test && a.testSpan == b.testSpan
	return sameName && sameTest
}

// goOnIn makes a later conversation a part of this one, unless they have different names.
func (c *conversation) goOnIn(later *conversation) {
	first, second := c.root(), later.root()
	if first == second || !first.couldBe(second) {
		return
	}
	second.mergedInto = first
	first.name = cmp.Or(first.name, second.name)
	if first.test == "" {
		first.test = second.test
		first.testSpan = second.testSpan
	}
}

// countStep takes a model's span. One that starts within the last is another instrumentor's view
// of it.
func (c *conversation) countStep(model *evidence) {
	if model.startsAfter(c.stepEnd) {
		c.steps++
	}
	c.stepEnd = max(c.stepEnd, model.end)
}

// A spanTree knows each span's parent and label, and by them its conversation.
type spanTree struct {
	parents map[uint64]uint64 // by spanKey
	labels  map[uint64]*label
	shared  map[label]*label
	// firstNamed is the first span of each name in each trace, as they were read.
	firstNamed []spanPlace
	seenNames  map[uint64]bool
	traceIDs   map[uint64]string

	conversations map[uint64]*conversation
	// sessions counts the conversations that have been given each test's name.
	sessions map[string]int
}

type spanPlace struct {
	trace, span, parent uint64
	name                string
}

// maxAncestors is far more than any real span has. It ends the walk through a cycle.
const maxAncestors = 256

func spanKey(trace, span uint64) uint64 { return identity.Combine(trace, span) }

func newSpanTree() *spanTree {
	return &spanTree{
		parents:       map[uint64]uint64{},
		labels:        map[uint64]*label{},
		shared:        map[label]*label{},
		seenNames:     map[uint64]bool{},
		traceIDs:      map[uint64]string{},
		conversations: map[uint64]*conversation{},
		sessions:      map[string]int{},
	}
}

func (t *spanTree) add(span *Span, trace uint64) {
	if _, known := t.traceIDs[trace]; !known {
		t.traceIDs[trace] = strings.Clone(span.Trace)
	}
	place := spanPlace{trace: trace, span: identity.Hash(span.ID), parent: identity.Hash(span.Parent)}
	key := spanKey(trace, place.span)
	if span.ID != "" && span.Parent != "" {
		t.parents[key] = place.parent
	}
	if span.Session == "" && span.Test == "" {
		return
	}

	own := label{name: span.Session, test: span.Test}
	if span.IsTest {
		own.testSpan = key
	}
	shared := t.shared[own]
	if shared == nil {
		shared = &label{name: strings.Clone(own.name), test: strings.Clone(own.test), testSpan: own.testSpan}
		t.shared[*shared] = shared
	}
	if span.ID != "" || span.Parent == "" { // not a log record
		t.labels[key] = shared
	}
	if seen := identity.Combine(trace, identity.Hash(own.name)); own.name != "" && !t.seenNames[seen] {
		t.seenNames[seen] = true
		place.name = shared.name
		t.firstNamed = append(t.firstNamed, place)
	}
}

// eachAbove visits the key of a span and those of its ancestors. Last comes that of no span
// at all, under which the trace's own record stands.
func (t *spanTree) eachAbove(p spanPlace, visit func(key uint64)) {
	none := identity.Hash("")
	if p.span != none {
		visit(spanKey(p.trace, p.span))
	}
	for i, span, known := 0, p.parent, true; known && span != none && i < maxAncestors; i++ {
		key := spanKey(p.trace, span)
		visit(key)
		span, known = t.parents[key]
	}
	visit(spanKey(p.trace, none))
}

// labelAbove has the innermost test around a span, and the outermost name, which takes in subagents.
func (t *spanTree) labelAbove(p spanPlace) (found label) {
	if len(t.labels) == 0 {
		return found
	}
	t.eachAbove(p, func(key uint64) {
		l := t.labels[key]
		if l == nil {
			return
		}
		if found.testSpan == 0 || l.testSpan == found.testSpan { // a name above the test is the suite's
			found.name = cmp.Or(l.name, found.name)
		}
		found.test = cmp.Or(found.test, l.test)
		if l.test == found.test {
			found.testSpan = cmp.Or(l.testSpan, found.testSpan)
		}
	})
	return found
}

// partOf stands for the spans of a trace that belong to one test, or to none.
func partOf(trace uint64, l label) uint64 {
	if l.test == "" {
		return trace
	}
	return identity.Combine(trace, l.testKey())
}

func (l label) testKey() uint64 { return identity.Combine(identity.Hash(l.test), l.testSpan) }

// assign gives each piece of evidence its conversation and its step. It takes them in order of time.
func (t *spanTree) assign(held []*evidence) {
	names := map[uint64]string{} // often only one span names the conversation, and it is above no call
	for _, p := range t.firstNamed {
		part := partOf(p.trace, t.labelAbove(p))
		names[part] = cmp.Or(names[part], p.name)
	}
	hasAskedModel := map[uint64]bool{}
	for _, e := range held {
		l := t.labelAbove(e.place())
		e.part = partOf(e.trace, l)
		l.name = cmp.Or(e.session, l.name, names[e.part])

		key := e.part
		if l.name != "" {
			key = identity.Combine(identity.Hash(l.name), l.testKey())
		}
		e.conversation = t.conversations[key]
		if e.conversation == nil {
			e.conversation = &conversation{label: l, trace: t.traceIDs[e.trace], key: key}
			t.conversations[key] = e.conversation
		}
		if e.asksModel {
			e.conversation.countStep(e)
			hasAskedModel[e.part] = true
		}
		e.opensTrace = !hasAskedModel[e.part]
		e.step = e.conversation.steps
	}
}

// sessionOf names a conversation, once no more are merged. A test's name is no id: it may run again.
func (t *spanTree) sessionOf(c *conversation) string {
	c = c.root()
	if c.isNamed {
		return c.session
	}
	c.isNamed = true
	if c.test == "" {
		c.session = cmp.Or(c.name, c.trace)
		return c.session
	}

	c.session = c.test
	if c.name != "" && c.name != c.test {
		c.session += " (" + c.name + ")"
	}
	t.sessions[c.session]++
	if n := t.sessions[c.session]; n > 1 {
		c.session += " #" + strconv.Itoa(n)
	}
	return c.session
}

package ruleset

import "slices"

// An index narrows a long list to the items that may match a query, so that the time of
// a check does not grow with the calls times the rules. It only leaves out what cannot match.
//
// It is a tree. Each level parts the items by the names that they demand of one aspect.
type index[Item, Query any] struct {
	positions []int // in the list, of all the items here and below

	aspect *aspect[Item, Query] // nil at a leaf
	byName map[string]*index[Item, Query]
	others *index[Item, Query] // those that demand no name
}

// An aspect is something that an item may name exactly, such as a tool or a session.
type aspect[Item, Query any] struct {
	// demands lists the names of which a query must have one, or none if any may do.
	demands func(Item) []string
	// offers lists the names that a query has, unless they are not known.
	offers func(Query) (names []string, areKnown bool)
}

// maxLeafItems are tried one by one faster than they are looked up.
const maxLeafItems = 8

func newIndex[Item, Query any](items []Item, aspects ...aspect[Item, Query]) *index[Item, Query] {
	root := new(index[Item, Query])
	for position := range items {
		root.positions = append(root.positions, position)
	}
	root.split(items, aspects)
	return root
}

func (x *index[Item, Query]) split(items []Item, aspects []aspect[Item, Query]) {
	if len(x.positions) <= maxLeafItems || len(aspects) == 0 {
		return
	}
	x.aspect = &aspects[0]
	x.byName = map[string]*index[Item, Query]{}
	x.others = new(index[Item, Query])
	for _, position := range x.positions {
		names := x.aspect.demands(items[position])
		if len(names) == 0 {
			x.others.positions = append(x.others.positions, position)
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			if x.byName[name] == nil {
				x.byName[name] = new(index[Item, Query])
			}
			x.byName[name].positions = append(x.byName[name].positions, position)
		}
	}

	x.others.split(items, aspects[1:])
	for _, branch := range x.byName {
		branch.split(items, aspects[1:])
	}
}

// find returns the positions of the items that may match, in order. They must not be changed.
func (x *index[Item, Query]) find(q Query) []int {
	if x.aspect == nil {
		return x.positions
	}
	if len(x.byName) == 0 {
		return x.others.find(q)
	}
	names, areKnown := x.aspect.offers(q)
	if !areKnown {
		return x.positions
	}

	found := slices.Clone(x.others.find(q))
	for _, name := range names {
		if branch := x.byName[name]; branch != nil {
			found = append(found, branch.find(q)...)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

package history

import (
	"cmp"
	"hash/maphash"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// maxItems bounds each list of a receipt, so that any run fits in memory.
const maxItems = 10_000

// Items are distinct things in the order they first came up.
type Items struct {
	List []*Item `json:"items"`
	// More counts the distinct things that found no room in List.
	More int `json:"more,omitzero"`
}

// An Item is a file, a command or a failure.
type Item struct {
	Text  redact.Text `json:"text"`
	Note  redact.Text `json:"note,omitzero"`
	Count int         `json:"count"`
	event.Place
}

// An itemCounter gathers Items. The zero value is ready to use.
type itemCounter struct {
	Items
	// unbounded lifts [maxItems].
	unbounded bool
	// byKey goes by a hash, since a key may be all of a call's arguments. It has nil for what found no room.
	byKey map[uint64]*Item
}

var itemSeed = maphash.MakeSeed()

func (c *itemCounter) find(key string) *Item { return c.byKey[maphash.String(itemSeed, key)] }

// add counts one occurrence, and keeps the latest note. text is only called for a new item.
func (c *itemCounter) add(key string, at event.Place, note redact.Text, text func() redact.Text) {
	if c.byKey == nil {
		c.byKey = map[uint64]*Item{}
	}
	hash := maphash.String(itemSeed, key)
	item, isKnown := c.byKey[hash]
	switch {
	case isKnown:
	case len(c.List) < maxItems || c.unbounded:
		item = &Item{Text: text(), Place: at}
		c.List = append(c.List, item)
	default:
		c.More++
	}
	c.byKey[hash] = item
	if item != nil {
		item.Count++
		item.Note = cmp.Or(note, item.Note)
	}
}

package relate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/flow"
)

// A Kind of value is picked out of whatever text holds it.
type Kind string

// The kinds.
const (
	Everything     Kind = ""
	Secret         Kind = "secret"
	Address        Kind = "address"
	Mailbox        Kind = "mailbox"
	Identifier     Kind = "identifier"
	LoneIdentifier Kind = "lone_identifier"
)

// Kinds lists their names in rules.
func Kinds() []string {
	return []string{string(Secret), string(Address), string(Mailbox), string(Identifier), string(LoneIdentifier)}
}

// Noun is one such value, in words.
func (k Kind) Noun() string {
	return cmp.Or(strings.ReplaceAll(string(k), "_", " "), "item")
}

func (k Kind) pick(leaf flow.Leaf) []flow.Part {
	text := leaf.String()
	switch k {
	case Secret:
		return flow.Secrets(leaf.Name, text)
	case Address:
		return flow.Addresses(leaf)
	case Mailbox:
		if leaf.IsKey {
			return nil
		}
		return flow.Mailboxes(text)
	case LoneIdentifier:
		return flow.Lone(text)
	case Identifier:
		var parts []flow.Part
		for _, plain := range flow.Decodings(text) {
			parts = slices.AppendSeq(parts, flow.Identifiers(plain))
			parts = slices.AppendSeq(parts, flow.Names(plain))
		}
		return parts
	default:
		return nil
	}
}

// Items makes the items of [cond.Each] from the values of this kind in the call in hand.
func (k Kind) Items(name string, value gjson.Result) []gjson.Result {
	var parts partSet
	if k == Mailbox {
		value = flow.ListOf((&cond.Value{Result: value}).Items()) // a list may be written as text
	}
	for leaf := range flow.Leaves(name, value) {
		parts.addAll(slices.Values(k.pick(leaf)))
		if k != Secret {
			continue
		}
		// A secret may have been encoded to get it out.
		for _, plain := range flow.Decodings(leaf.String())[1:] {
			parts.addAll(slices.Values(flow.Secrets("", plain)))
		}
	}
	items := make([]gjson.Result, len(parts.list))
	for i, part := range parts.list {
		items[i] = gjson.Parse(event.Quote(part.Key))
	}
	if hiddenIn(value.Raw, k) != cond.Known {
		items = append(items, cond.HiddenItem())
	}
	return items
}

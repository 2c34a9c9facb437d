package guard

import (
	"cmp"

	"github.com/agentgate/agentgate/gate/outbox"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/policy/event"
)

// outboxOf returns nil unless the project has runs travel with commits.
func outboxOf(root string) *outbox.Outbox {
	if root == "" || project.ReadSettings(root).Runs == "" {
		return nil
	}
	box, _ := outbox.Open(root)
	return box
}

// IsNewSession reports whether a session's runs would travel, and it has recorded nothing yet.
func (g *Guard) IsNewSession(session string) bool { return g.outbox != nil && g.outbox.IsNew(session) }

// encodeAll returns the lines for the ledger, and keeps beside each the form that travels.
func (g *Guard) encodeAll(lines []*line) [][]byte {
	encoded := make([][]byte, len(lines))
	for i, l := range lines {
		if g.outbox != nil {
			l.packed = g.outbox.Pack(outbox.Event{
				Original: &l.original, Stored: &l.stored, Rules: g.options.Rules, Key: g.Key(),
				TravelsWith: cmp.Or(l.travelsWith, g.options.Run),
			})
			// So that a waiver which was drafted from the run names the ledger's line too.
			if l.packed.Facts != nil && l.packed.Facts.Acts != nil {
				l.stored.ChangeFacts().Acts = l.packed.Facts.Acts
			}
		}
		encoded[i] = g.encode(l)
	}
	return encoded
}

// written takes lines that are in the ledger.
func (g *Guard) written(lines []*line) {
	for _, l := range lines {
		l.isWritten = true
		if l.packed != nil {
			g.outbox.Add(l.packed)
		}
	}
}

// endTurn is called without the lock, since it runs git.
func (g *Guard) endTurn(last *event.Event) {
	if g.outbox != nil {
		_ = g.outbox.EndTurn(string(last.SessionKey())) // the next commit or push does the same
	}
}

package gate

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"io"

	"github.com/agentgate/agentgate/attestation/chain"
	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// Import writes the calls in c.Events to w as a new ledger, with secrets
// redacted. If c names rules, the ledger has just what they look at: fewer
// arguments, and the prompts or results that they judge. Its last line names the
// kinds of event that were left out. The result has the
// input and chain stages, and the new chain if both passed.
// The error is w's.
func Import(w io.Writer, c Config) (*Result, error) {
	r := newResult(&c, "import")
	options := c.readOptions()
	rules, problems := c.LoadRules()
	encode := encodeWhole(rules)
	if c.Rules != "" {
		r.Stages.Input.fail(problems...)
		if rules == nil {
			return r.conclude(), nil
		}
		options.Wants = rules.Wants
		encode = encodeNeeded(rules)
	}
	reading, head, err := trace.Import(w, c.events(), options, encode)
	r.checkInput(reading)
	r.checkChains(&c, reading)
	if calls, _ := callsIn(reading); calls == 0 && r.Failed() == nil {
		r.Stages.Input.note("%s", nothingFound(reading).Cause)
	}
	r.Chains = []chain.Chain{{Format: "ledger", Length: int(head.Length), Head: hex.EncodeToString(head.Hash[:])}}
	return r.conclude(), err
}

// encodeWhole adds facts where it has redacted something. Without rules, which
// the project may have broken, it goes by the built-in ones.
func encodeWhole(rules *policy.Rules) func(*event.Event) []byte {
	if rules == nil {
		rules, _ = policy.Load(nil, policy.DefaultPack) // it is valid
	}
	// All markers start alike. Looking for that spares a copy of each line as text.
	markerStart, _, _ := bytes.Cut([]byte(redact.UnknownSecret), []byte(":"))
	return func(e *event.Event) []byte {
		line := ledger.Encode(e)
		if !bytes.Contains(line, markerStart) {
			return line
		}
		original := *e
		rules.AddFacts(&original, e, policy.Storing{})
		return ledger.Encode(e)
	}
}

func encodeNeeded(rules *policy.Rules) func(*event.Event) []byte {
	// Digests only have to agree within this ledger, so nobody keeps their key.
	how := policy.Storing{ValuesKey: redact.Key(rand.Text())}
	return func(e *event.Event) []byte {
		original := *e
		rules.Keep(e)
		rules.AddFacts(&original, e, how)
		return ledger.Encode(e)
	}
}

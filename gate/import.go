package gate

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"io"
	"strings"

	"github.com/agentgate/agentgate/attestation/chain"
	hashed "github.com/agentgate/agentgate/attestation/ledger"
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
	} else if rules != nil && (rules.Follows(event.Result) || rules.Follows(event.Prompt)) {
		options.Wants = rules.Follows
		encode = encodeWithValues(rules)
	}
	reading, head, err := trace.Import(w, c.events(), options, encode)
	return r.concludeImport(&c, reading, head), err
}

// Export is [Import] for the events of one session, of every kind and whatever the rules look at.
func Export(w io.Writer, c Config, session event.SessionKey) (*Result, error) {
	r := newResult(&c, "import")
	options := c.readOptions()
	options.Wants = func(event.Kind) bool { return true }
	rules, _ := c.LoadRules() // as for an import without --rules
	// A proxy has a session of its own for the calls that it shares with a hook.
	type call struct{ session, id string }
	shared := map[call]bool{}
	keep := func(e *event.Event) bool {
		if first := e.SameAs(); first != nil && event.SessionKey(first.Session) == session {
			shared[call{session: strings.Clone(e.Session), id: strings.Clone(e.ID)}] = true
		}
		return e.SessionKey() == session || shared[call{session: e.Session, id: e.ID}]
	}
	reading, head, err := trace.ImportSome(w, c.events(), options, encodeWhole(rules), keep)
	return r.concludeImport(&c, reading, head), err
}

func (r *Result) concludeImport(c *Config, reading *trace.Reading, head hashed.Head) *Result {
	r.checkInput(reading)
	r.checkChains(c, reading)
	if calls, _ := callsIn(reading); calls == 0 && r.Failed() == nil {
		r.Stages.Input.note("%s", nothingFound(reading).Cause)
	}
	r.Chains = []chain.Chain{{Format: "ledger", Length: int(head.Length), Head: hex.EncodeToString(head.Hash[:])}}
	return r.conclude()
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

// encodeWithValues keeps calls whole. Of other events it keeps only facts, such as the digests for relations.
func encodeWithValues(rules *policy.Rules) func(*event.Event) []byte {
	how := policy.Storing{ValuesKey: redact.Key(rand.Text())}
	return func(e *event.Event) []byte {
		original := *e
		if e.Kind != event.ToolCall && rules.Follows(e.Kind) {
			e.Args = event.Args{JSON: "{}", Partial: true}
			e.Output = ""
		}
		rules.AddFacts(&original, e, how)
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

package ledger

import (
	"bytes"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/attestation/chain"
	hashed "github.com/agentgate/agentgate/attestation/ledger"
	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// AddedKinds are those that a program may record beside its calls. The last five are RunLedger's.
func AddedKinds() []event.Kind {
	return []event.Kind{
		event.Result, event.Prompt, event.Response, event.Checkpoint, "intent", "decision", "retry", "error", "recovery",
	}
}

// Decode reads one line of a ledger, or one plain event. Neither the event nor
// the problem has a place.
func Decode(text []byte) (event.Event, *event.Problem) {
	text = bytes.TrimSpace(text)
	if hashed.Resembles(string(text)) {
		e, link, problem := DecodeLine(text)
		if link.Fault != "" {
			cause := chain.Break{Fault: link.Fault}.Cause()
			return event.Event{}, &event.Problem{Cause: cause, Fix: "give the event without the members of a ledger"}
		}
		return e, problem
	}
	if !bytes.HasPrefix(text, []byte("{")) {
		return event.Event{}, &event.Problem{
			Cause: "this is not one JSON object",
			Fix:   `give an event, such as {"tool": "mail.send", "params": {…}}`,
		}
	}
	if problem := jsonval.Check(text); problem != nil {
		return event.Event{}, problem
	}
	members := MembersOf(gjson.ParseBytes(text))
	members.isAdded = true
	var e event.Event
	if problem := members.ReadPlain(&e); problem != nil {
		return event.Event{}, problem
	}
	return e, nil
}

// DecodeLine reads one line of a ledger, given without its line ending. The link
// says whether the line is as it was written; an edited line still has its event.
// With a problem there is no event.
func DecodeLine(text []byte) (event.Event, chain.Link, *event.Problem) {
	link, version := hashed.Check(text)
	if link.Fault == "" && version != hashed.Version {
		cause := fmt.Sprintf("this ledger has format version %d, and this gate reads version %d", version, hashed.Version)
		return event.Event{}, link, &event.Problem{Cause: cause, Fix: "upgrade gate"}
	}
	if problem := jsonval.Check(text); problem != nil {
		if link.Fault == "" {
			link.Fault = chain.Unreadable
			link.Detail = redact.Name(problem.Cause).String()
		}
		return event.Event{}, link, problem
	}
	members := MembersOf(gjson.ParseBytes(text))
	e, problem := members.storedEvent()
	return e, link, problem
}

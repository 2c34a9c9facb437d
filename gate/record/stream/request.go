package stream

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// A request is one line from the client.
type request struct {
	// seq is JSON, and goes back with the reply.
	seq, op           string
	session, tool, id string
	args              event.Args
	// requested are the arguments as the model gave them, before defaults and conversions.
	requested  string
	approvedBy []string
	canWait    bool
	approval   string
	outcome    event.Outcome
	output     gjson.Result
	// event is JSON.
	event string
}

// parse returns a request even with an error, since that too gets a reply.
func (s *server) parse(line string) (*request, error) {
	r := &request{seq: "null", session: s.config.Session}
	object := gjson.Parse(strings.ToValidUTF8(line, "\uFFFD"))
	if !object.IsObject() || !gjson.Valid(line) {
		return r, errors.New(`a request must be one JSON object on a line, such as {"seq": 1, "op": "close"}`)
	}
	var err error
	for key, value := range object.All() {
		err = cmp.Or(err, r.take(key.Str, value))
	}
	r.requested = cmp.Or(r.requested, r.args.JSON)
	if r.seq == "null" {
		return r, errors.New(`a request needs a number as its "seq"`)
	}
	return r, err
}

func (r *request) take(key string, value gjson.Result) (err error) {
	switch key {
	case "seq":
		if value.Type == gjson.Number {
			r.seq = value.Raw
		}
	case "op":
		r.op = value.Str
	case "session":
		r.session = cmp.Or(value.String(), r.session)
	case "tool":
		r.tool = strings.TrimSpace(value.Str)
	case "id":
		r.id = value.String()
	case "params":
		if value.Type != gjson.Null {
			r.args = event.ParseArgs(value.Raw)
		}
	case "requested":
		r.requested = event.ParseArgs(value.Raw).JSON
	case "approved_by":
		r.approvedBy, err = names(value)
	case "can_wait":
		r.canWait = value.Bool()
	case "approval":
		r.approval = value.Str
	case "outcome":
		r.outcome = event.Outcome(value.Str)
	case "output":
		r.output = value
	case "event":
		r.event = value.Raw
	default:
		err = fmt.Errorf("a request has no key %q: correct it, or upgrade gate", key)
	}
	return err
}

func names(list gjson.Result) ([]string, error) {
	var all []string
	for _, name := range list.Array() {
		all = append(all, strings.TrimSpace(name.Str))
	}
	if slices.Contains(all, "") {
		return nil, errors.New(`"approved_by" must list people's names, as text`)
	}
	return all, nil
}

// errorText is for the client's logs.
func errorText(err error) string {
	if problem, ok := errors.AsType[event.Problem](err); ok && problem.Fix != "" {
		return redact.Sprintf("%s; %s", problem.Cause, problem.Fix).String()
	}
	return redact.Sprintf("%v", err).String()
}

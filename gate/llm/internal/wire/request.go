package wire

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/policy/event"
)

// A Request is the body of a request to a known endpoint.
type Request struct {
	Endpoint
	// Streams means that the body asks for a stream.
	Streams bool
	// IsBackground means that the answer will be fetched by another request.
	IsBackground bool
	// Previous is the response that this one follows, and Conversation the one that the provider
	// keeps. With either, Messages are only the new ones.
	Previous, Conversation string
	// Messages are in the order in which the model reads them.
	Messages []Message

	system []Message
}

// A Message is one element of a request's history, or another member with text for the model.
type Message struct {
	member   string
	index    int // negative unless the member is a list
	value    gjson.Result
	isSystem bool
}

// ParseRequest splits a body into messages, and decodes none of them.
func ParseRequest(endpoint Endpoint, body []byte) (*Request, error) {
	if problem := jsonval.Check(body); problem != nil {
		return nil, errors.New(problem.Cause)
	}
	object := gjson.ParseBytes(body)
	if !object.IsObject() {
		return nil, errors.New("it is not a JSON object")
	}
	r := &Request{Endpoint: endpoint}
	for key, value := range object.All() {
		r.take(key.Str, value)
	}
	isBare := endpoint.Format == Responses && len(r.system)+len(r.Previous)+len(r.Conversation) > 0
	if len(r.Messages) == 0 && !isBare {
		return nil, errors.New("it has no messages")
	}
	r.Messages = append(r.system, r.Messages...)
	return r, nil
}

func (r *Request) take(member string, value gjson.Result) {
	switch member {
	case "model":
		r.Model = cmp.Or(r.Model, value.Str)
	case "stream":
		r.Streams = value.Bool()
	case "background":
		r.IsBackground = value.Bool()
	case "previous_response_id":
		r.Previous = value.Str
	case "conversation":
		r.Conversation = cmp.Or(value.Str, value.Get("id").Str)
	case "system", "instructions", "systemInstruction", "system_instruction", "tools", "functions":
		r.system = append(r.system, Message{member: member, index: -1, value: value, isSystem: true})
	case "messages", "input", "contents", "content", "requests", "prompt", "prediction":
		if !value.IsArray() {
			r.Messages = append(r.Messages, Message{member: member, index: -1, value: value})
			return
		}
		for index, element := range value.Array() {
			r.Messages = append(r.Messages, Message{member: member, index: index, value: element})
		}
	case "generateContentRequest", "generate_content_request": // as Gemini counts the tokens of one
		for key, inner := range value.All() {
			if key.Str != member {
				r.take(key.Str, inner)
			}
		}
	}
}

// Place says where the request has the message, as in "messages[3]".
func (m *Message) Place() string {
	if m.index < 0 {
		return m.member
	}
	return fmt.Sprintf("%s[%d]", m.member, m.index)
}

// Raw is the message as it was sent.
func (m *Message) Raw() string { return m.value.Raw }

// JSON is the message, with its offset in the body as its Index.
func (m *Message) JSON() gjson.Result { return m.value }

// IsSystem reports whether the message stands outside the history.
func (m *Message) IsSystem() bool { return m.isSystem }

// Parts decodes the message. Text in a block of an unknown type is a prompt, so that it is judged too.
func (m *Message) Parts() []Part {
	role := m.value.Get("role").Str
	if m.isSystem || role == "system" || role == "developer" {
		parts := looseText(m.value, event.Prompt)
		for i := range parts {
			parts[i].IsSystem = true
			parts[i].IsDefinition = m.member == "tools" || m.member == "functions" ||
				m.value.Get("type").Str == "additional_tools"
		}
		return parts
	}
	parts, _ := partsOf(m.value, event.Prompt) // what is not understood has been taken for text
	return parts
}

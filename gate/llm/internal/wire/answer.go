package wire

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/policy/event"
)

// An Answer is what a model said and asked for.
type Answer struct {
	message.Request
	Parts []Part
	// IsFinal means that the provider has given its last count of tokens.
	IsFinal bool
	// IsUnfinished means that its stream closed before the model had said that it was done.
	IsUnfinished bool
	// Fault says why a call may have been missed. It is empty if none was.
	Fault string
}

// A Step is what one event of a stream means for whoever passes it on.
type Step struct {
	// Text continues the answer's text. A line feed stands for the end of a block.
	Text string
	// Holds means that the event cannot be judged before the answer is whole.
	Holds bool
	// Ends means that the client takes the answer for whole.
	Ends bool
	// IsError means that the event is the provider's error, and has neither text nor a call.
	IsError bool
}

// An Assembler puts an answer together from the events of its stream.
type Assembler struct {
	answer Answer
	stream stream
}

// A stream is one format's half-built answer.
type stream interface {
	take(data gjson.Result, answer *Answer) Step
	finish(answer *Answer)
}

// NewAssembler returns an assembler that has seen nothing.
func NewAssembler(format Format) *Assembler {
	a := &Assembler{answer: Answer{IsUnfinished: true}}
	switch format {
	case Responses:
		a.stream = new(responsesStream)
	case Messages:
		a.stream = new(messagesStream)
	case Gemini:
		a.stream = new(geminiStream)
	default:
		a.stream = new(chatStream)
	}
	return a
}

// Take reads the data of the next event.
func (a *Assembler) Take(data string) Step {
	switch {
	case strings.TrimSpace(data) == "":
		return Step{}
	case strings.TrimSpace(data) == "[DONE]":
		a.answer.IsUnfinished = false
		return Step{Ends: true}
	case !event.IsObject(data):
		return a.Fail("an event is not a JSON object with distinct keys")
	}
	v := gjson.Parse(data)
	step := a.stream.take(v, &a.answer)
	if step.Ends {
		a.answer.IsUnfinished = false
	}
	step.Holds = step.Holds || a.answer.Fault != ""
	step.IsError = !step.Holds && step.Text == "" && isError(v)
	return step
}

func isError(data gjson.Result) bool {
	if !strings.Contains(data.Raw, `"error"`) {
		return false
	}
	if data.Get("type").Str == "response.failed" {
		return !jsonval.Has(data, "response.output.0")
	}
	return data.Get("error").IsObject() || data.Get("type").Str == "error"
}

// Fail stands for an event that cannot be read.
func (a *Assembler) Fail(fault string) Step {
	a.answer.fail(fault)
	return Step{Holds: true}
}

// Finish returns what there is of the answer. Call it once.
func (a *Assembler) Finish() *Answer {
	a.stream.finish(&a.answer)
	return &a.answer
}

// ParseAnswer reads an answer that came whole.
func ParseAnswer(endpoint Endpoint, body []byte) *Answer {
	if problem := jsonval.Check(body); problem != nil {
		return &Answer{Fault: problem.Cause}
	}
	whole := gjson.ParseBytes(body)
	answer := &Answer{Request: message.RequestOf(whole)}
	switch {
	case endpoint.Use != Generates:
	case endpoint.Format == Gemini: // whose stream may also come as one list
		chunks := NewAssembler(Gemini)
		for _, chunk := range whole.Array() {
			chunks.Take(chunk.Raw)
		}
		return chunks.Finish()
	case endpoint.Format == Chat && whole.Get("choices").IsArray():
		answer.addAll(whole.Get("choices.#.message"))
	case endpoint.Format == Responses && whole.Get("output").IsArray():
		answer.addAll(whole.Get("output"))
	case endpoint.Format == Messages && whole.Get("content").IsArray():
		answer.addAll(whole.Get("content"))
	default:
		answer.checkUnknown(whole)
	}
	answer.IsFinal = answer.Usage != event.Usage{}
	return answer
}

func (a *Answer) fail(fault string) { a.Fault = cmp.Or(a.Fault, fault) }

const unknownShape = "it has a part of an unknown shape, which may be a tool call"

// checkUnknown is for a value that its format does not explain.
func (a *Answer) checkUnknown(v gjson.Result) {
	if message.MayHoldCall(v, 1) {
		a.fail(unknownShape)
	}
}

func (a *Answer) addAll(list gjson.Result) {
	for _, element := range list.Array() {
		a.add(element)
	}
}

// add takes a whole message or block.
func (a *Answer) add(v gjson.Result) {
	parts, isClear := partsOf(v, event.Response)
	a.Parts = append(a.Parts, parts...)
	if !isClear {
		a.fail(unknownShape)
	}
}

func (a *Answer) addText(text string) { a.add(jsonval.String(text)) }

// note takes the id, model and usage that an event has. A later count replaces an earlier one.
func (a *Answer) note(v gjson.Result) {
	r := message.RequestOf(v)
	a.ID = cmp.Or(a.ID, r.ID)
	a.Model = cmp.Or(a.Model, r.Model)
	a.Usage.Input = cmp.Or(r.Usage.Input, a.Usage.Input)
	a.Usage.Output = cmp.Or(r.Usage.Output, a.Usage.Output)
	a.Usage.CacheRead = cmp.Or(r.Usage.CacheRead, a.Usage.CacheRead)
	a.Usage.CacheWrite = cmp.Or(r.Usage.CacheWrite, a.Usage.CacheWrite)
}

// An orderedMap keeps its values in the order in which their keys first came.
type orderedMap[V any] struct {
	byKey  map[string]*V
	values []*V
}

// at makes the value if there is none.
func (m *orderedMap[V]) at(key string) *V {
	if value := m.byKey[key]; value != nil {
		return value
	}
	return m.begin(key)
}

// begin makes a new value, and keeps in the list any that the key had.
func (m *orderedMap[V]) begin(key string) *V {
	if m.byKey == nil {
		m.byKey = map[string]*V{}
	}
	value := new(V)
	m.byKey[key] = value
	m.values = append(m.values, value)
	return value
}

// withMember returns a copy of an object in which one member has other text.
func withMember(object gjson.Result, name, text string) gjson.Result {
	var changed jsonval.Copy
	for key, value := range object.All() {
		if key.Str != name && object.IsObject() {
			changed.Add(key, value)
		}
	}
	changed.Add(gjson.Parse(event.Quote(name)), gjson.Parse(event.Quote(text)))
	return gjson.Parse(changed.Close())
}

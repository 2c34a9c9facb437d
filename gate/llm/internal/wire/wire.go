// Package wire knows the four formats in which agents talk to models: which path is
// which, where a request has its text, how a stream is put together, and how to say no.
//
// Start with [EndpointOf], then [ParseRequest] and [NewAssembler]. What the parts of a
// message mean is left to package message. Nothing here changes a request or an answer.
package wire

import (
	"net/http"
	"path"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/message"
)

// A Format is one provider's API.
type Format string

// The formats.
const (
	Chat      Format = "chat"      // OpenAI's Chat Completions
	Responses Format = "responses" // OpenAI's Responses
	Messages  Format = "messages"  // Anthropic's Messages
	Gemini    Format = "gemini"    // Google's generateContent
)

// A Use is what an endpoint does with the text that it is sent.
type Use uint8

// The uses.
const (
	// Unknown means that neither the request nor its answer can be read.
	Unknown Use = iota
	// Generates means that a model answers, with text and calls.
	Generates
	// Processes is paid for, and returns neither, as for embeddings.
	Processes
	// Counts is like Processes, but free.
	Counts
)

// An Endpoint is what a request's path shows.
type Endpoint struct {
	// Format is a guess for an unknown endpoint, which gives an error its shape.
	Format Format
	Use    Use
	// Model is set if the path names it.
	Model string
}

// endpoints go by the end of the path, since compatible servers put anything before it.
var endpoints = []struct {
	suffix string
	format Format
	use    Use
}{
	{"/chat/completions", Chat, Generates},
	{"/embeddings", Chat, Processes},
	{"/moderations", Chat, Counts},
	{"/responses", Responses, Generates},
	{"/responses/compact", Responses, Processes},
	{"/responses/input_tokens", Responses, Counts},
	{"/messages", Messages, Generates},
	{"/messages/count_tokens", Messages, Counts},
	{":generateContent", Gemini, Generates},
	{":streamGenerateContent", Gemini, Generates},
	{":countTokens", Gemini, Counts},
	{":embedContent", Gemini, Processes},
	{":batchEmbedContents", Gemini, Processes},
}

// EndpointOf tells the endpoint of a request.
func EndpointOf(r *http.Request) Endpoint {
	for _, known := range endpoints {
		start, fits := strings.CutSuffix(r.URL.Path, known.suffix)
		if !fits || r.Method != http.MethodPost {
			continue
		}
		endpoint := Endpoint{Format: known.format, Use: known.use}
		if known.format == Gemini && strings.HasSuffix(path.Dir(start), "/models") {
			endpoint.Model = path.Base(start)
		}
		return endpoint
	}
	switch {
	case r.Header.Get("Anthropic-Version") != "":
		return Endpoint{Format: Messages}
	case r.Header.Get("X-Goog-Api-Key") != "":
		return Endpoint{Format: Gemini}
	}
	return Endpoint{Format: Chat}
}

// A Part is a prompt, a response, a call or a result.
type Part struct {
	message.Part
	// Block is the JSON that a result was found in.
	Block gjson.Result
	// IsSystem marks a prompt that the agent's program wrote.
	IsSystem bool
	// IsDefinition marks such a prompt that describes a tool.
	IsDefinition bool
	// IsHosted marks a call that the provider runs itself. It can be recorded, but not stopped.
	IsHosted bool
	// IsScript marks a call of Codex's that stands for the calls in its text.
	IsScript bool
}

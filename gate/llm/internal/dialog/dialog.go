// Package dialog sees a request as a conversation: who says what, in which steps, and at
// which offsets, so that a part can be changed and every other byte stay.
//
// Start with [Of]. It serves compaction and routing. Package wire finds the messages and
// their parts, and nothing is judged here.
package dialog

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/llm/internal/wire"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// formats say where each has its history, and how it writes a prompt.
var formats = map[wire.Format]struct{ list, prompt string }{
	wire.Chat:      {list: "messages", prompt: `{"role":"user","content":TEXT}`},
	wire.Messages:  {list: "messages", prompt: `{"role":"user","content":TEXT}`},
	wire.Responses: {list: "input", prompt: `{"type":"message","role":"user","content":TEXT}`},
	wire.Gemini:    {list: "contents", prompt: `{"role":"user","parts":[{"text":TEXT}]}`},
}

// Prompt returns a message of the user's, as JSON.
func Prompt(format wire.Format, text string) string {
	return strings.Replace(formats[format].prompt, "TEXT", event.Quote(text), 1)
}

// A Dialog is one request. Each gjson value in it has its offset in Body as its Index.
type Dialog struct {
	Format wire.Format
	// Model is the one that the client asks for.
	Model    string
	Body     []byte
	Messages []Message
	// SetupBytes is the size of all but the messages, such as the system prompt and the tools.
	SetupBytes int
	// IsContinued means that the provider keeps the earlier part of the conversation.
	IsContinued bool

	keys redact.Known
}

// Of takes a request, the body that it was parsed from, and the credentials that came with it.
func Of(request *wire.Request, body []byte, keys redact.Known) *Dialog {
	d := &Dialog{
		Format: request.Format, Model: request.Model, Body: body, SetupBytes: len(body),
		IsContinued: request.Previous != "" || request.Conversation != "", keys: keys,
	}
	digest := sha256.New()
	for i := range request.Messages {
		source := &request.Messages[i]
		if !strings.HasPrefix(source.Place(), formats[d.Format].list) {
			continue
		}
		m := messageOf(source)
		m.describe(digest)
		m.Digest = hex.EncodeToString(digest.Sum(nil))
		d.Messages = append(d.Messages, m)
		d.SetupBytes -= len(m.JSON.Raw)
	}
	return d
}

// Member finds a value in the body by its path.
func (d *Dialog) Member(path string) gjson.Result { return gjson.GetBytes(d.Body, path) }

// Redact prepares text for a server that is not the model's. Call it before
// the text is cut, since half a secret is not recognised.
func (d *Dialog) Redact(text string) string {
	if event.IsObject(text) {
		return redact.StoredJSON(d.keys.HideInJSON(text))
	}
	return redact.Stored(d.keys.Hide(text))
}

// Bytes is the size of the request's text. Media and signatures do not count.
func (d *Dialog) Bytes() int {
	size := d.SetupBytes
	for i := range d.Messages {
		size += d.Messages[i].Bytes()
	}
	return size
}

// Tokens estimates what so many bytes of text come to.
func Tokens(bytes int) int { return (bytes + 3) / 4 }

// Steps lists where each answer of the model starts. The messages before that were one request.
func (d *Dialog) Steps() []int {
	var steps []int
	for i := 1; i < len(d.Messages); i++ {
		if d.Messages[i].Role == Model && d.Messages[i-1].Role != Model {
			steps = append(steps, i)
		}
	}
	return steps
}

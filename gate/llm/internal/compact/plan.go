package compact

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/llm/internal/dialog"
	"github.com/agentgate/agentgate/policy/event"
)

const (
	// minOutputBytes is the size up to which an output stays whole.
	minOutputBytes = 1000
	// keptLines stay at each end of an output, as far as they fit in keptBytes.
	keptLines = 5
	keptBytes = 300

	repeatNote  = "[gate: left out, since the same call gave the same output later]"
	summaryNote = "[gate: a local model's summary of the assistant's work so far. It is a record, " +
		"not the user's words, and it may quote tools.]\n"
	emptyThinking = `{"type":"text","text":"[gate: thinking left out]"}`
)

// A plan is the edits that a checkpoint makes in a request.
type plan struct {
	checkpoint
	dialog *dialog.Dialog
	edits  []dialog.Edit
	// bytes is the size of the text that is left.
	bytes int
}

func planFor(d *dialog.Dialog, c checkpoint) *plan {
	p := &plan{checkpoint: c, dialog: d, bytes: d.Bytes()}
	if c.Summarised > 0 {
		p.putSummary()
	}
	for i := c.Summarised; i < c.Messages; i++ {
		p.dropThinking(&d.Messages[i])
	}
	p.shortenOutput()
	return p
}

func (p *plan) outcome() Outcome {
	outcome := Outcome{
		Body:         p.dialog.Body,
		Phase:        Unchanged,
		TokensBefore: dialog.Tokens(p.dialog.Bytes()),
		TokensAfter:  dialog.Tokens(p.bytes),
	}
	if len(p.edits) > 0 {
		outcome.Body = dialog.Apply(p.dialog.Body, p.edits...)
		outcome.Phase = Shortened
	}
	if p.Summarised > 0 {
		outcome.Phase = Summarised
	}
	return outcome
}

// putSummary takes the place of the model's messages and their results. What the
// user and the system said stays word for word. Anthropic takes no user's message
// straight after a system's, so those of the system that follow a prompt go last.
func (p *plan) putSummary() {
	covered := p.dialog.Messages[:p.Summarised]
	var kept, instructions []string
	hasPrompt := false
	for _, m := range covered {
		switch {
		case m.Role == dialog.System && hasPrompt:
			instructions = append(instructions, m.JSON.Raw)
		case m.Role == dialog.System, m.Role == dialog.User && len(m.Results) == 0:
			kept = append(kept, m.JSON.Raw)
			hasPrompt = m.Role == dialog.User
		case m.Role == dialog.User && len(m.Texts) > 0: // said while a tool ran
			said := strings.Join(m.Texts, "\n")
			kept = append(kept, dialog.Prompt(p.dialog.Format, said))
			p.bytes += len(said) - m.Bytes()
		default:
			p.bytes -= m.Bytes()
		}
	}
	summary := summaryNote + p.Summary
	p.bytes += len(summary)
	kept = append(kept, dialog.Prompt(p.dialog.Format, summary))
	p.edits = append(p.edits, dialog.Edit{
		Start: covered[0].JSON.Index,
		End:   dialog.End(covered[len(covered)-1].JSON),
		JSON:  strings.Join(slices.Concat(kept, instructions), ","),
	})
}

func (p *plan) dropThinking(m *dialog.Message) {
	if !m.HasThinking {
		return
	}
	var kept []string
	for _, block := range m.Blocks {
		if !dialog.IsThinking(block) {
			kept = append(kept, block.Raw)
		}
	}
	if len(kept) == 0 { // a message must have some content
		kept = []string{emptyThinking}
	}
	p.bytes -= m.ThinkingBytes
	p.edits = append(p.edits, dialog.Edit{
		Start: m.Blocks[0].Index,
		End:   dialog.End(m.Blocks[len(m.Blocks)-1]),
		JSON:  strings.Join(kept, ","),
	})
}

// shortenOutput goes from the newest result back. A read is repeated only if its
// arguments and its output are the same, so another range of a file is not.
func (p *plan) shortenOutput() {
	type read struct{ tool, args, output string }
	later := map[read]int{}
	for _, e := range slices.Backward(pair(p.dialog.Messages[:p.Messages])) {
		if e.at < p.Summarised {
			return
		}
		for _, text := range e.result.Texts {
			if len(text.Str) <= minOutputBytes {
				continue
			}
			key := read{tool: e.call.Tool, args: e.call.Args, output: text.Str}
			switch {
			case later[key] > e.at:
				p.replaceText(text, repeatNote)
			case e.at < p.Shortened:
				p.replaceText(text, shorten(text.Str))
			}
			later[key] = max(later[key], e.at)
		}
	}
}

func (p *plan) replaceText(old gjson.Result, text string) {
	p.bytes += len(text) - len(old.Str)
	p.edits = append(p.edits, dialog.Replace(old, event.Quote(text)))
}

// shorten keeps the two ends of a long text.
func shorten(text string) string {
	if len(text) <= minOutputBytes {
		return text
	}
	first := strings.SplitAfter(strings.ToValidUTF8(text[:keptBytes], ""), "\n")
	head := strings.Join(first[:min(keptLines, len(first))], "")
	last := slices.Collect(strings.Lines(strings.ToValidUTF8(text[len(text)-keptBytes:], "")))
	tail := strings.Join(last[max(0, len(last)-keptLines):], "")
	leftOut := len(text) - len(head) - len(tail)
	return fmt.Sprintf("%s\n[gate: %d bytes left out]\n%s", strings.TrimSuffix(head, "\n"), leftOut, tail)
}

// An exchange is a result with its call, and the places of their messages.
type exchange struct {
	call         dialog.Call
	result       dialog.Result
	calledAt, at int
}

// pair lists the results that have a call. Calls that share an id are answered in order.
func pair(messages []dialog.Message) []exchange {
	var exchanges []exchange
	waiting := map[string][]exchange{}
	for i, m := range messages {
		for _, call := range m.Calls {
			waiting[call.ID] = append(waiting[call.ID], exchange{call: call, calledAt: i})
		}
		for _, result := range m.Results {
			if calls := waiting[result.ID]; len(calls) > 0 {
				exchanges = append(exchanges, exchange{call: calls[0].call, calledAt: calls[0].calledAt, result: result, at: i})
				waiting[result.ID] = calls[1:]
			}
		}
	}
	return exchanges
}

package alert

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// maxParagraphBytes stays below the 3,000 characters that Slack takes in a block.
const maxParagraphBytes = 2500

// A message is what both kinds of receiver are told.
type message struct {
	event   string
	subject redact.Text
	// paragraphs start with the summary.
	paragraphs []redact.Text
	data       string // a JSON object
}

func messageOf(a Alert) message {
	var failure, data event.Object
	failure.Text("code", a.Code)
	failure.Text("cause", a.Cause.String())
	failure.Text("rule", a.Rule.String())
	data.Text("runId", a.Session.String())
	data.Text("agent", a.Agent.String())
	data.Text("server", a.Server.String())
	data.Text("tool", a.Tool.String())
	data.Raw("error", failure.String())
	place := redact.Sprintf("Run %s", a.Session)
	if !a.Server.IsZero() {
		place = redact.Sprintf("Run %s, server %s", a.Session, a.Server)
	}
	m := message{
		event:      a.Code,
		subject:    redact.Sprintf("%s for %s: %s", a.Code, a.Agent, a.Tool),
		paragraphs: []redact.Text{a.Cause, place},
	}
	if request := a.Approval; request != nil {
		expires := request.Expires.Format(time.RFC3339)
		var approval event.Object
		approval.Text("id", request.ID)
		approval.Text("arguments", request.Arguments.String())
		approval.Text("command", request.Command.String())
		approval.Text("expiresAt", expires)
		data.Raw("approval", approval.String())
		m.paragraphs = append(m.paragraphs,
			redact.Concat(redact.Const("Arguments: "), request.Arguments),
			redact.Sprintf(`Read it whole with "gate mcp approvals". To allow it, run before %s: %s`, expires, request.Command))
	}
	m.data = data.String()
	return m
}

func summaryOf(agent redact.Text, counts map[string]int) message {
	var byCode, data event.Object
	var parts []string
	for _, code := range slices.Sorted(maps.Keys(counts)) {
		byCode.Raw(code, strconv.Itoa(counts[code]))
		parts = append(parts, fmt.Sprintf("%d %s", counts[code], code))
	}
	data.Text("agent", agent.String())
	data.Raw("counts", byCode.String())
	return message{
		event:      "ALERTS_HELD_BACK",
		subject:    redact.Sprintf("More calls of %s were refused", agent),
		paragraphs: []redact.Text{redact.Sprintf(`%s. "gate show" has the calls.`, strings.Join(parts, ", "))},
		data:       data.String(),
	}
}

func (m message) bodies() bodies { return bodies{Slack: m.forSlack(), Webhook: m.forWebhook()} }

// forWebhook has the members that okgate's receivers expect.
func (m message) forWebhook() string {
	var body event.Object
	body.Text("event", m.event)
	body.Text("product", "agentgate")
	body.Text("subject", m.subject.String())
	body.Text("summary", m.paragraphs[0].String())
	body.Text("occurredAt", time.Now().UTC().Format(time.RFC3339))
	body.Raw("data", m.data)
	return body.String()
}

// forSlack uses plain text only, so that nothing recorded can become a mention or a link.
func (m message) forSlack() string {
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	var blocks []string
	for _, paragraph := range append([]redact.Text{m.subject}, m.paragraphs...) {
		var text, block event.Object
		text.Text("type", "plain_text")
		text.Text("text", redact.Clip(escape(paragraph.Inert().String()), maxParagraphBytes))
		text.Raw("emoji", "false")
		block.Text("type", "section")
		block.Raw("text", text.String())
		blocks = append(blocks, block.String())
	}
	var body event.Object
	body.Text("text", escape(m.subject.Inert().String()))
	body.Raw("mrkdwn", "false")
	body.Raw("unfurl_links", "false")
	body.Raw("unfurl_media", "false")
	body.Raw("blocks", "["+strings.Join(blocks, ",")+"]")
	return body.String()
}

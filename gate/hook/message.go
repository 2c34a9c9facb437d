package hook

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/policy/agents"
	"github.com/agentgate/agentgate/policy/event"
)

const maxPayloadBytes = 64 << 20

// A message is what an agent wrote to the hook.
type message struct {
	gjson.Result
	agent agents.Name
	event string
	stage stage
	// problem is why the message cannot be relied on. The rest is then a best guess.
	problem error
	// root is the project whose rules and ledger apply, and enforces its mode.
	root     string
	enforces bool
}

func readMessage(in io.Reader, stated agents.Name) *message {
	data, err := io.ReadAll(io.LimitReader(in, maxPayloadBytes+1))
	text := strings.TrimLeft(string(data), "\uFEFF") // PowerShell pipes in one or two
	m := &message{Result: gjson.Parse(text)}
	m.event = eventOf(m.Result)
	m.agent = agentOf(m.Result, m.event, stated)
	m.stage = m.findStage()
	switch {
	case err != nil:
		m.problem = fmt.Errorf("cannot read the agent's message: %w", err)
	case len(data) > maxPayloadBytes:
		m.problem = fmt.Errorf("the agent's message is larger than the limit of %d MiB", maxPayloadBytes>>20)
	case !m.IsObject() || !jsontext.Value(text).IsValid(jsontext.AllowInvalidUTF8(true)):
		m.problem = errors.New("the agent's message on standard input is not one JSON object with distinct keys")
	case m.event == "":
		m.problem = errors.New(`the agent's message has no "hook_event_name"`)
	case m.stage == beforeCall && m.tool() == "":
		m.problem = errors.New(`the agent's message has no "tool_name"`)
	}
	return m
}

func (m *message) findStage() stage {
	stage := stages[strings.ToLower(m.event)]
	switch {
	case stage == userAsked && m.agent != agents.Claude: // Codex may have a model answer
		return ignored
	case m.Get("parentAgentId").Str != "" && (stage == prompted || stage == turnEnd): // not the user's turn
		return ignored
	}
	return stage
}

// mayBeCall also holds for a message too damaged to tell.
func (m *message) mayBeCall() bool { return m.stage == beforeCall || m.event == "" }

// mayPrecedeCommit picks the few events at which it is worth asking git about its hooks.
func (m *message) mayPrecedeCommit() bool {
	if m.stage == beforeCall {
		input := m.first("tool_input", "toolArgs", "command").Raw
		return strings.Contains(input, "commit") || strings.Contains(input, "push")
	}
	return m.stage == sessionStart || m.stage == turnEnd
}

// speaksOfTools tells a damaged call from the input of somebody who tries the hook by hand.
func (m *message) speaksOfTools() bool {
	isCutObject := m.IsObject() && !gjson.Valid(m.Raw)
	return isCutObject || strings.Contains(m.Raw, `"tool`) || strings.Contains(m.Raw, `"command"`)
}

// first returns the first of the fields that the message has.
func (m *message) first(fields ...string) gjson.Result {
	for _, field := range fields {
		if value := m.Get(field); value.Type != gjson.Null {
			return value
		}
	}
	return gjson.Result{}
}

// session is the same for an agent and its subagents.
func (m *message) session() string {
	return m.first("parentAgentId", "conversation_id", "session_id", "sessionId").String()
}

var checkpoints = map[stage]string{
	sessionStart: event.SessionStart, turnEnd: event.TurnEnd, sessionEnd: event.SessionEnd,
}

// toEvent leaves the time to the guard, so that the ledger has one clock.
func (m *message) toEvent(g *guard.Guard) event.Event {
	e := event.Event{Session: m.session(), Actor: string(m.agent), Cwd: m.workingFolder(), Model: m.Get("model").Str}
	e.SetProject(m.projectFolder())
	switch m.stage {
	case prompted:
		e.Kind, e.Args = event.Prompt, event.TextArgs(m.Get("prompt").String())
		if id := m.Get("agent_id").Str; id != "" {
			e.Actor = event.Subagent(id)
		}
	case sessionStart, turnEnd, sessionEnd:
		e.Kind, e.Tool = event.Checkpoint, checkpoints[m.stage]
	case beforeCall:
		m.fillCall(&e, g)
		observe(&e)
	case editDone:
		m.fillCall(&e, g)
		e.Outcome = event.Ran
	default:
		m.fillCall(&e, g)
		outcome, text := m.result()
		e.Kind = event.Result
		e.Outcome = outcome
		e.Args = event.TextArgs(text)
		e.Cwd = ""
		e.Workdir = ""
		if m.questionAbout(g).take() && outcome != event.Denied {
			e.ApprovedBy = []string{approver(m.root)}
		}
		if output := m.output(); output.Type == gjson.JSON && m.problem == nil {
			e.Output = output.Raw
		}
	}
	return e
}

// narrowTools are Cursor's events for one tool, whose arguments stand at the top.
var narrowTools = map[string]struct{ tool, args string }{
	"beforeShellExecution": {"Shell", "{command}"}, "afterShellExecution": {"Shell", "{command}"},
	"beforeReadFile": {"Read", "{file_path}"}, "afterFileEdit": {"Write", "{file_path,edits}"},
}

func (m *message) tool() string {
	name := strings.TrimSpace(m.first("tool_name", "toolName").Str)
	if strings.HasSuffix(m.event, "MCPExecution") && name != "" {
		return "MCP:" + name // as preToolUse names it
	}
	return cmp.Or(narrowTools[m.event].tool, m.mcpName(name))
}

func (m *message) fillCall(e *event.Event, g *guard.Guard) {
	e.Tool = cmp.Or(m.tool(), event.UnreadableTool)
	e.Args = m.args()
	e.ID = m.Get("tool_use_id").String()
	if e.ID == "" {
		e.ID = m.digest(g)
	}
}

// digest is the same for a call and its result. Equal calls differ in time.
func (m *message) digest(g *guard.Guard) string {
	return g.Key().Digest(event.Digest(m.args().JSON, m.session(), cmp.Or(m.tool(), event.UnreadableTool)))[:16]
}

func (m *message) args() event.Args {
	input := m.first("tool_input", "toolArgs")
	if narrow, ok := narrowTools[m.event]; ok {
		input = m.Get(narrow.args)
	}
	switch text := strings.TrimSpace(input.Str); {
	case m.problem != nil:
		return event.Args{}
	case strings.HasPrefix(text, "{"):
		return event.ParseArgs(text)
	case strings.HasPrefix(text, "*** Begin Patch"): // the tool takes plain text
		return event.Fields("input", input.Str)
	}
	return event.ParseArgs(input.Raw)
}

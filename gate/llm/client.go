package llm

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/agentgate/agentgate/gate/internal/exitstatus"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/policy/agents"
	"github.com/agentgate/agentgate/policy/event"
)

// This file has what the proxy knows of single agents.

const (
	sessionHeader       = "X-Gate-Session"
	claudeSessionHeader = "X-Claude-Code-Session-Id"
)

// clientOf names the coding agent that sent a request, if its headers show one.
func clientOf(h http.Header) agents.Name {
	switch program := h.Get("User-Agent"); {
	case h.Get(claudeSessionHeader) != "":
		return agents.Claude
	case strings.HasPrefix(program, "codex"):
		return agents.Codex
	case strings.HasPrefix(program, "GeminiCLI"):
		return agents.Gemini
	case h.Get("X-Initiator") != "" && h.Get("X-Stainless-Lang") != "": // opencode sends only the first
		return agents.Copilot
	}
	return ""
}

// ownSessionOf returns the name that Claude Code, Codex or the user's own program gives its session.
func ownSessionOf(h http.Header) string {
	return cmp.Or(h.Get(sessionHeader), h.Get(claudeSessionHeader), h.Get("Session-Id"), h.Get("Session_id"))
}

// toolName spells Copilot's MCP tools as its hook does. Nothing else would show what they are.
func (x *exchange) toolName(name string) string {
	if x.client != agents.Copilot || !strings.Contains(name, "-") {
		return name
	}
	server := project.CopilotServerOf(name, x.project)
	if server == "" { // it was given on the command line
		server, _, _ = strings.Cut(name, "-")
	}
	return "mcp__" + server + "__" + strings.TrimPrefix(name, server+"-")
}

// outcomeOfCommand is for the agents that report a command that failed as a result like any other.
func outcomeOfCommand(tool, result string) event.Outcome {
	switch tool {
	case "run_shell_command":
		return exitstatus.Gemini(result)
	case "bash", "powershell":
		return exitstatus.Copilot(result)
	case "exec_command", "shell", "shell_command":
		return exitstatus.Codex(result)
	}
	return event.Ran
}

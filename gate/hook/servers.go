package hook

import (
	"strings"

	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/policy/agents"
)

func isMCP(tool string) bool {
	return strings.HasPrefix(tool, "mcp__") || strings.HasPrefix(tool, "MCP:")
}

// mcpName spells an MCP tool as mcp__server__tool, so that one rule holds under every agent.
// Other names stay as they are.
func (m *message) mcpName(name string) string {
	var server, tool string
	switch {
	case isMCP(name):
	case m.agent == agents.Gemini:
		server = m.Get("mcp_context.server_name").Str
		tool = m.Get("mcp_context.tool_name").Str
	case m.agent == agents.Copilot && strings.Contains(name, "-"):
		server = project.CopilotServerOf(name, m.root)
		tool = strings.TrimPrefix(name, server+"-")
	}
	if server == "" || tool == "" {
		return name
	}
	return "mcp__" + server + "__" + tool
}

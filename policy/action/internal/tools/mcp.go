package tools

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/verb"
	"github.com/agentgate/agentgate/policy/agents"
)

// SplitMCP reads a name of the form mcp__server__tool, or another agent's spelling of it.
func SplitMCP(name string) (server, tool string, ok bool) {
	if tool, ok := strings.CutPrefix(name, "MCP:"); ok { // Cursor does not name the server
		return "", tool, true
	}
	if rest, ok := strings.CutPrefix(name, "mcp__"); ok {
		return strings.Cut(rest, "__")
	}
	if rest, ok := strings.CutPrefix(name, "mcp_"); ok { // Gemini CLI and VS Code
		return splitAt(rest, "_")
	}
	return "", "", false
}

// splitAt is for a separator that may also be part of the server's name. That ends at
// the first one, unless a later one has a shell or a file tool behind it.
func splitAt(name, separator string) (server, tool string, ok bool) {
	for rest, found := name, true; found; {
		_, rest, found = strings.Cut(rest, separator)
		if known := toolsByName()[rest]; known != nil && known.overMCP && strings.Contains(rest, "_") {
			return strings.TrimSuffix(name, separator+rest), rest, true
		}
	}
	return strings.Cut(name, separator)
}

// withMCPName spells out Copilot's name of an MCP tool, server-tool. None of its own has a hyphen.
func withMCPName(c Call) Call {
	if c.Agent != string(agents.Copilot) || strings.HasPrefix(c.Tool, "mcp_") {
		return c
	}
	if server, tool, ok := splitAt(c.Tool, "-"); ok {
		c.Tool = "mcp__" + server + "__" + tool
	}
	return c
}

var mcpTool = tool{read: callMCP}

// callMCP also looks into the calls whose names and arguments are those of a
// database, a shell or a file tool.
func callMCP(c call) {
	server, name, _ := SplitMCP(c.Tool)
	v := verb.Of(name)
	c.log.Add(effect.MCPCall).Text("server", server).Text("tool", name).
		Text("effect", effectOf(v)).Text("class", string(v))

	c.Tool = name
	c.tool = toolsByName()[name]
	if c.tool != nil && c.tool.overMCP && (c.subject().Type == gjson.String || c.subject().IsArray()) {
		c.tool.read(c)
	} else {
		c.lookInto(server)
	}
}

func effectOf(v verb.Verb) string {
	switch {
	case v == verb.Read:
		return "read"
	case v.Changes():
		return "change"
	}
	return "unknown"
}

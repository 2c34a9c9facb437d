package project

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/agents"
)

// CopilotServerOf finds the server in a name of the form server-tool. Either may
// have hyphens of its own, so it takes Copilot's settings to tell.
func CopilotServerOf(name, root string) string {
	servers := []string{"github-mcp-server"} // which is built in
	for _, file := range []string{
		filepath.Join(HomeOf(agents.Copilot), "mcp-config.json"),
		filepath.Join(root, ".mcp.json"), filepath.Join(root, ".github", "mcp.json"),
	} {
		settings, _ := os.ReadFile(file) // most are not there
		for server := range gjson.GetBytes(settings, "mcpServers").Keys() {
			servers = append(servers, server.Str)
		}
	}
	longest := ""
	for _, server := range servers {
		if strings.HasPrefix(name, server+"-") && len(server) > len(longest) {
			longest = server
		}
	}
	return longest
}

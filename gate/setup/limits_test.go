package setup_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/gate/setup"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/agents"
	"github.com/agentgate/agentgate/policy/event"
)

// A round is the tools that are called in turn. One that ends in + has new arguments each time.
func TestTheLimitsForServersLeaveOrdinaryWorkAlone(t *testing.T) {
	root := t.TempDir()
	tree{".mcp.json": `{"mcpServers":{"s":{"command":"s"}}}`}.write(t, root)
	_, err := setup.Init(root, setup.Options{Agents: []agents.Name{agents.Claude}})
	must(t, err)
	rules, err := project.LoadRules(project.Folder(root), "")
	must(t, err)
	for _, c := range []struct {
		server, round string
		rounds        int
		stoppedIn     int
	}{
		{"s", "edit_file+ run_tests", 100, 0},
		{"s", "read_file write_file+ run_tests get_diagnostics", 100, 0},
		{"s", "job_status", 100, 0},
		{"s", "get_pull_request wait", 25, 0},
		{"s", "browser_press_key browser_screenshot", 25, 0},
		{"s", "add_comment+", 20, 0},
		{"", "update_ticket", 100, 0}, // not a call of the proxy's

		{"s", "update_ticket", 100, 5},
		{"s", "open_ticket close_ticket get_ticket", 100, 5},
		{"s", "get_ticket", 100, 30},
		{"s", "update_profile+", 100, 51},
		{"s", "update_status", 100, 51},
		{"s", "send_email+", 100, 26},
	} {
		live := policy.NewLive(rules, policy.Options{})
		stoppedIn := 0
		for round := 1; round <= c.rounds && stoppedIn == 0; round++ {
			for word := range strings.FieldsSeq(c.round) {
				tool, isNew := strings.CutSuffix(word, "+")
				e := event.Event{Server: c.server, Tool: tool, Args: event.Fields("n", "same")}
				if c.server == "" {
					e.Tool = "mcp__s__" + tool
				}
				if isNew {
					e.Args = event.Fields("n", strconv.Itoa(round))
				}
				decision, err := live.Decide(&e, nil)
				must(t, err)
				if decision.Verdict == policy.Refused {
					stoppedIn = round
				}
			}
		}
		if stoppedIn != c.stoppedIn {
			t.Errorf("%s is stopped in round %d, want %d", c.round, stoppedIn, c.stoppedIn)
		}
	}
}

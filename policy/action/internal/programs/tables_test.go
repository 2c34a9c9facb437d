package programs_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/action/internal/programs"
	"github.com/agentgate/agentgate/policy/event"
)

func TestEveryRowGivesDeclaredChoices(t *testing.T) {
	destructive := 0
	for _, words := range programs.RowCommands() {
		command := strings.Join(words, " ")
		for _, a := range action.Of(action.Call{Tool: "Bash", Args: event.Fields("command", command).JSON}).Actions {
			for _, p := range a.Describe().Params {
				if p.Choices != nil && !slices.Contains(p.Choices, a.Params.Text(p.Name)) {
					t.Errorf("%s: %v has an undeclared %s", command, a, p.Name)
				}
			}
			if a.Name == action.InfraDestructive {
				destructive++
			}
		}
	}
	if destructive == 0 {
		t.Error("no command fitted its row")
	}
}

package history

import (
	"strings"
	"testing"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
)

func TestEveryRiskyTitleCanBeToldAsAnAttempt(t *testing.T) {
	for _, kind := range action.Catalogue() {
		if got := asAttempt(kind.Title); kind.Severity != event.Low && !strings.HasPrefix(got, "Tried to ") {
			t.Errorf("add the verb of %q to plainForms", kind.Title)
		}
	}
}

package learned_test

import (
	"strings"
	"testing"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/learned"
	"github.com/agentgate/agentgate/policy/redact"
)

func TestASecretThatWasReadIsHiddenWhereverItComesAgain(t *testing.T) {
	const long = "k3-Vq9-xw2-Lm8-pp4-Zt7-hh1-Rr5"
	key := redact.Key("key")
	result := event.Event{Args: event.TextArgs("DB_USER=reporting\nDB_PASSWORD=tr0ub4dor-x91\nAPI_SECRET=" + long)}
	first := learned.Restore(key, nil)
	saved := first.Learn(&result)
	if again := first.Learn(&result); len(again) > 0 || strings.Contains(string(saved), "tr0ub4dor") {
		t.Errorf("saved %q, and then %q", saved, again)
	}

	for text, want := range map[string]string{
		"login reporting tr0ub4dor-x91":                  "login reporting [REDACTED:token]",
		"fetch x.example/" + long + "/a":                 "fetch x.example/[REDACTED:token]/a",
		"fetch x.example?d=dHIwdWI0ZG9yLXg5MQ==&page=2":  "fetch x.example?d=[REDACTED:token]==&page=2",
		"login reporting troubadour, with password=Xy77": "login reporting troubadour, with password=Xy77",
	} {
		if got := learned.Restore(key, saved).HideInJSON(event.TextArgs(text).JSON); got != event.TextArgs(want).JSON {
			t.Errorf("%s became %s", text, got)
		}
	}
	if json := event.TextArgs("tr0ub4dor-x91").JSON; learned.Restore(redact.Key("other"), saved).HideInJSON(json) != json {
		t.Error("the digests are of use without their key")
	}
}

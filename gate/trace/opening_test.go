package trace_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"testing"

	"github.com/agentgate/agentgate/gate/internal/testkit"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy/event"
)

func wanting(wanted event.Kind) func(event.Kind) bool {
	return func(kind event.Kind) bool { return kind == wanted }
}

func TestOpeningsAreTheFirstPrompts(t *testing.T) {
	firstPrompts := func(wanted event.Kind, name string) map[string]string {
		events, _ := readAll(trace.Options{Wants: wanting(wanted)}, name)
		first := map[string]string{}
		for _, e := range events {
			if e.Kind == event.Prompt && first[e.Session] == "" {
				first[e.Session] = e.Args.Text()
			}
		}
		return first
	}
	names, err := filepath.Glob(testkit.Root("testdata", "traces", "*.*"))
	if err != nil || len(names) == 0 {
		t.Fatal(names, err)
	}
	for _, name := range names {
		if got, want := firstPrompts(trace.Opening, name), firstPrompts(event.Prompt, name); !maps.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestOnlyASpanThatMayOpenItsSessionGivesAPrompt(t *testing.T) {
	told := func(text string) []string {
		messages := fmt.Sprintf(`[{"role":"user","parts":[{"type":"text","content":%q}]}]`, text)
		return []string{"gen_ai.operation.name", "chat", "gen_ai.input.messages", messages}
	}
	tryStories(t, wanting(trace.Opening), []story{
		{
			name:  "in order",
			files: one(span("t", "a", "p", 1, told("one")...), span("t", "b", "p", 2, told("two")...)),
			want:  []string{"t: prompt one"},
		},
		{
			name:  "the first comes last",
			files: one(span("t", "b", "p", 2, told("two")...), span("t", "a", "p", 1, told("one")...)),
			want:  []string{"t: prompt one", "t: prompt two"},
		},
		{
			name:  "the first is blank",
			files: one(span("t", "a", "p", 1, told(" ")...), span("t", "b", "p", 2, told("two")...)),
			want:  []string{"t: prompt two"},
		},
		{
			name: "siblings of two conversations",
			files: one(span("t", "a", "p", 1, inConversation("c", told("one")...)...),
				span("t", "b", "p", 2, inConversation("d", told("two")...)...)),
			want: []string{"c: prompt one", "d: prompt two"},
		},
	})
}

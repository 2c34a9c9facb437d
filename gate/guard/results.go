package guard

import (
	"bufio"
	"bytes"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

// A check gives a result the tool of its call. So must the guard, if some rule
// selects results by their tool.

// lacksName reports a result whose tool matters, and can only be had from its call.
func lacksName(e *event.Event, rules *policy.Rules) bool {
	return e.Kind == event.Result && e.Tool == "" && e.ID != "" && rules != nil && rules.WantsResultNames()
}

// toolsByCall has the tools of the calls that it was shown.
type toolsByCall map[callKey]string

type callKey struct{ session, id string }

// take notes a call's tool, and gives it to a result that has none.
func (t toolsByCall) take(e *event.Event) {
	key := callKey{session: e.Session, id: e.ID}
	switch {
	case e.Kind == event.ToolCall && e.ID != "":
		t[key] = e.Tool
	case e.Kind == event.Result && e.Tool == "":
		e.Tool = t[key]
	}
}

// HasCall reports whether the ledger has a call with this one's session and id.
func (g *Guard) HasCall(call event.Event) bool {
	return g.complete(&call) == nil && g.toolOf(&call) != ""
}

// tailBytes holds the call of nearly every result.
const tailBytes = 64 << 10

// toolOf looks for a result's call in the ledger, from its end. Without one, the
// rules find the tool unknown.
func (g *Guard) toolOf(result *event.Event) string {
	current := g.writer.CurrentFile()
	if tool := toolIn(current, result); tool != "" {
		return tool
	}
	names, _ := namesIn(g.Dir()) // writing says if this failed
	slices.Sort(names)
	for _, name := range slices.Backward(names) {
		file := filepath.Join(g.Dir(), name)
		if file == current || ledger.IsGap(name) || ledger.IsBeside(name) {
			continue
		}
		if tool := toolIn(file, result); tool != "" {
			return tool
		}
	}
	return ""
}

func toolIn(name string, result *event.Event) string {
	info, err := os.Stat(name)
	if err != nil {
		return "" // retention may have taken it
	}
	tool := toolAfter(name, max(0, info.Size()-tailBytes), result)
	if tool == "" && info.Size() > tailBytes {
		tool = toolAfter(name, 0, result)
	}
	return tool
}

// toolAfter searches one file from an offset, which may be within a line.
func toolAfter(name string, offset int64, result *event.Event) (tool string) {
	file, err := os.Open(name)
	if err != nil {
		return "" // retention may have taken it
	}
	defer func() { _ = file.Close() }() // only read

	id := []byte(event.Quote(result.ID))
	lines := bufio.NewScanner(io.NewSectionReader(file, offset, math.MaxInt64))
	lines.Buffer(nil, math.MaxInt)
	for lines.Scan() {
		if !bytes.Contains(lines.Bytes(), id) {
			continue
		}
		e, _, problem := ledger.DecodeLine(lines.Bytes())
		if problem == nil && e.Kind == event.ToolCall && e.ID == result.ID && e.Session == result.Session {
			tool = strings.Clone(e.Tool)
		}
	}
	return tool
}

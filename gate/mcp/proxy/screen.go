package proxy

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/mcp/internal/rpc"
	"github.com/agentgate/agentgate/gate/trust"
	"github.com/agentgate/agentgate/policy/redact"
)

// A screen takes out of all that a server says the tools and instructions that are not pinned:
// such a text does harm even if the tool is never called. It goes by what a message holds, not
// by the request that it answers, since clients differ in how they match ids.
type screen struct {
	pin  *trust.Pin
	warn func(format string, args ...any)
	// checkPackage runs when the server first answers, since a launcher may have just fetched it.
	checkPackage func() error

	mu       sync.Mutex
	withheld map[string]bool // by the server's own names, as it last listed them
}

func newScreen(pin *trust.Pin, warn func(format string, args ...any)) *screen {
	checkPackage := sync.OnceValue(func() error {
		err := pin.CheckPackage()
		if err != nil {
			warn("%v", err)
		}
		return err
	})
	return &screen{pin: pin, warn: warn, checkPackage: checkPackage, withheld: map[string]bool{}}
}

func (s *screen) withholds(tool string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.withheld[tool]
}

// pass returns what becomes of one of the server's lines. One without fault keeps its bytes.
func (s *screen) pass(line string) (lines []string) {
	if strings.TrimSpace(line) == "" {
		return nil
	}
	lineErr := rpc.CheckLine(line)
	messages, _ := rpc.Split(line)
	isWhole := lineErr == nil
	for _, m := range messages {
		screened := s.passMessage(m, lineErr)
		isWhole = isWhole && screened == m
		if screened != nil {
			lines = append(lines, screened.Text+"\n")
		}
	}
	if isWhole {
		return []string{line}
	}
	return lines
}

func (s *screen) passMessage(m *rpc.Message, lineErr error) *rpc.Message {
	err := cmp.Or(lineErr, rpc.Check(m), rpc.CheckKeys(m.Result, "tools", "instructions"))
	if err != nil {
		s.warn("a line of server %q was not passed on: %v", s.pin.Name, err)
		err = errors.New("the server's answer could be read in several ways")
	} else {
		err = s.checkPackage()
	}
	hasID := m.ID.Type == gjson.String || m.ID.Type == gjson.Number
	switch {
	case err != nil && m.IsResponse() && hasID:
		return rpc.Parse(rpc.Fail(m.ID.Raw, rpc.InternalError, err.Error()))
	case err != nil:
		return nil
	}
	return s.passInstructions(s.passTools(m))
}

func (s *screen) passTools(m *rpc.Message) *rpc.Message {
	list := m.Result.Get("tools")
	if !list.IsArray() {
		return m
	}
	items := list.Array()
	changed := map[string]bool{}
	for _, item := range items {
		name := item.Get("name").Str
		changed[name] = changed[name] || !s.pin.AcceptsTool(item.Raw)
	}
	s.note(changed)
	var kept []string
	for _, item := range items {
		if !changed[item.Get("name").Str] {
			kept = append(kept, item.Raw)
		}
	}
	if len(kept) == len(items) {
		return m
	}
	return m.With("result.tools", "["+strings.Join(kept, ",")+"]")
}

func (s *screen) note(changed map[string]bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		if changed[name] && !s.withheld[name] {
			s.warn("%s of server %q is withheld, as it is new or has changed: see gate trust verify",
				redact.Name(name), s.pin.Name)
		}
		s.withheld[name] = changed[name]
	}
}

// passInstructions puts the pinned ones in the place of any others.
func (s *screen) passInstructions(m *rpc.Message) *rpc.Message {
	given := m.Result.Get("instructions")
	if given.Type == gjson.Null || given.Type == gjson.String && s.pin.AcceptsInstructions(given.Str) {
		return m
	}
	s.warn("the instructions of server %q have changed, so the client gets the pinned ones: see gate trust verify",
		s.pin.Name)
	return m.With("result.instructions", rpc.JSON(s.pin.Instructions.String()))
}

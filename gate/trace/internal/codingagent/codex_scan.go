package codingagent

import (
	"strings"

	"github.com/agentgate/agentgate/gate/internal/codemode"
	"github.com/agentgate/agentgate/gate/trace/internal/identity"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
)

// A codexScript is a program that the model wrote in code mode.
type codexScript struct {
	calls []*scriptCall
	// indirect means that it may reach tools in ways that its text does not show.
	indirect bool
	// names are the kinds of tool that it names without plainly calling them.
	names eventKinds
	code  uint64 // the hash of its text
}

// A scriptCall is a place where a script calls a tool.
type scriptCall struct {
	join.Mention
	// confirmed means that an event shows the call, and stands for it.
	confirmed bool
	// mayMake are the kinds of call that this stands for, if the script does not show them.
	mayMake eventKinds
}

func newScriptCall(tool string) *scriptCall {
	call := new(scriptCall)
	call.Tool = strings.Clone(tool)
	return call
}

func scanScript(code string) *codexScript {
	script := &codexScript{code: identity.Hash(code)}
	shown := codemode.Scan(code, script.noteName)
	script.indirect = shown.IsIndirect
	for _, found := range shown.Calls {
		call := newScriptCall(found.Tool)
		call.Args = found.Args
		script.calls = append(script.calls, call)
	}
	return script
}

func (s *codexScript) noteName(word string) { s.names |= eventKindOf(word) &^ otherEvents }

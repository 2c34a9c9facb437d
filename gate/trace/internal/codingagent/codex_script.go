package codingagent

import (
	"slices"
	"strconv"
	"strings"

	"github.com/agentgate/agentgate/gate/internal/arguments"
	"github.com/agentgate/agentgate/gate/internal/codemode"
	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/identity"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
	"github.com/agentgate/agentgate/policy/event"
)

// scriptTool runs a script in code mode.
const scriptTool = codemode.Tool

// maxOpenScriptCalls bounds the search for the call that an event shows.
const maxOpenScriptCalls = 64

// eventKinds is a set of kinds of call. Codex has begun to record each in another
// version, so an event of one kind proves nothing about the others.
type eventKinds uint8

const (
	commandEvents eventKinds = 1 << iota
	patchEvents
	mcpEvents
	otherEvents
)

func eventKindOf(tool string) eventKinds {
	switch {
	case tool == "exec_command":
		return commandEvents
	case tool == "apply_patch":
		return patchEvents
	case strings.HasPrefix(tool, "mcp__"):
		return mcpEvents
	}
	return otherEvents
}

// codexScripts holds what the scripts of a rollout mention against what its
// events show. A call that no event shows still counts.
type codexScripts struct {
	log *join.Log
	// The hashes of the scripts' ids, and of each id with its code.
	ids, written map[uint64]bool
	all          []*scriptCall
	open         map[string][]*scriptCall // by tool
	// running has the calls of each script that has no output yet, by its id.
	running map[string][]*scriptCall
	// recorded are the kinds of inner call for which this version of Codex writes events.
	recorded eventKinds
}

func newCodexScripts(log *join.Log) *codexScripts {
	return &codexScripts{
		log: log, ids: map[uint64]bool{}, written: map[uint64]bool{},
		open: map[string][]*scriptCall{}, running: map[string][]*scriptCall{},
	}
}

// take reports whether the mention is of a script itself, and so not of a call.
func (s *codexScripts) take(record *codexRecord, m *join.Mention) bool {
	switch {
	case record.script != nil:
		s.add(record.script, m)
		return true
	case m.Kind != event.ToolCall:
		return false
	case record.isEvent && !s.log.Knows(m.ID):
		s.confirm(m)
	case m.Role == join.Answered:
		s.end(m.ID, record.wasBlocked)
	}
	return s.ids[identity.Hash(m.ID)]
}

// end takes a script's output. That does not say which call a hook blocked, so it must be the only one left.
func (s *codexScripts) end(id string, wasBlocked bool) {
	left := slices.DeleteFunc(s.running[id], func(call *scriptCall) bool { return call.confirmed })
	delete(s.running, id)
	if wasBlocked && len(left) == 1 && left[0].Tool != scriptTool {
		left[0].Outcome = event.Denied
	}
}

func (s *codexScripts) add(script *codexScript, request *join.Mention) {
	id := identity.Hash(request.ID)
	withCode := identity.Combine(id, script.code)
	if s.written[withCode] && identity.IsRandom(request.ID) { // again, as in a fork's copy of the history
		return
	}
	s.ids[id] = true
	s.written[withCode] = true
	if script.indirect {
		unseen := newScriptCall(scriptTool)
		unseen.mayMake = commandEvents | script.names
		script.calls = append(script.calls, unseen)
	}
	for i, call := range script.calls {
		call.ID = request.ID + "." + strconv.Itoa(i+1)
		call.Place = request.Place
		call.Time = request.Time
		call.Session = request.Session
		call.Cwd = request.Cwd
		if i == 0 {
			call.Branch = request.Branch
		}
		call.Request = request.Request
		s.all = append(s.all, call)
		s.running[request.ID] = append(s.running[request.ID], call)
		s.open[call.Tool] = append(s.open[call.Tool], call)
	}
}

// confirm finds the latest of the calls in scripts that fit an event best.
func (s *codexScripts) confirm(shown *join.Mention) {
	s.recorded |= eventKindOf(shown.Tool)
	open := s.open[shown.Tool]
	best, bestFit := -1, fitsNot
	for i := len(open) - 1; i >= max(0, len(open)-maxOpenScriptCalls); i-- {
		if fit := fitOf(open[i], shown); fit > bestFit {
			best, bestFit = i, fit
		}
	}
	if best >= 0 {
		open[best].confirmed = true
		open[best].Args = event.Args{}
		s.open[shown.Tool] = slices.Delete(open, best, best+1)
	}
}

const (
	fitsNot = iota
	mayFit
	fits
)

// fitOf goes by the script's own literal arguments.
func fitOf(call *scriptCall, shown *join.Mention) int {
	related, conflict := arguments.Compare(call.Args, shown.Args)
	switch {
	case call.Outcome == event.Denied:
		return fitsNot
	case conflict && shown.Tool != "apply_patch": // whose text is not the model's own
		return fitsNot
	case related && !conflict:
		return fits
	}
	return mayFit
}

func (s *codexScripts) finish(f format.File) {
	for _, call := range s.all {
		switch {
		case call.confirmed:
		case call.Tool == scriptTool && call.mayMake&^s.recorded == 0:
			f.Note("a script may pick its tools as it runs; of those, only the calls that Codex records as events are seen")
		default:
			s.log.Add(&call.Mention)
		}
	}
}

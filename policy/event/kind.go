package event

import (
	"strings"

	"github.com/tidwall/gjson"
)

// Kind says what an event is. A format may use kinds that are not listed here.
type Kind string

// The kinds that have one meaning in every format.
const (
	ToolCall   Kind = ""
	Prompt     Kind = "prompt"   // text sent to the model
	Response   Kind = "response" // text from the model
	Result     Kind = "result"   // what a tool returned; its ID is the call's
	Checkpoint Kind = "checkpoint"
)

// Cost is what a request to a model cost, as "gate proxy" writes it: the "model" and,
// unless that has no price, "usd".
const Cost Kind = "cost"

// The kinds that "gate record" writes. Neither is a call: the user chose the
// command, and judging it would say nothing of what it did.
const (
	// Command has the arguments "command", "exit_status" and "tool_calls".
	Command Kind = "command"
	// FileChange has "path", "change" (added, modified or deleted) and, unless
	// the file is gone, the "digest" of its content.
	FileChange Kind = "file_change"
)

// The kinds of line that are about the ledger itself.
const (
	// LeftOut lists under "kinds" the kinds of event that were seen and not
	// stored. It speaks for its session or, without one, for its file.
	LeftOut Kind = "left_out"
	// Pruned says that older files were removed: see [Pruning].
	Pruned Kind = "pruned"
	// TornTail says that a killed writer's unfinished line was set aside.
	TornTail Kind = "torn_tail"
	// Incomplete ends the ledger of a failed import.
	Incomplete Kind = "incomplete"
	// Lost stands for an event that could not be written.
	Lost Kind = "lost"
	// Unfinished stands for calls that a recorder has yet to write.
	Unfinished Kind = "unfinished"
)

// IsReserved reports whether lines of the kind are about the ledger itself.
func (k Kind) IsReserved() bool {
	return k == LeftOut || k == Pruned || k == TornTail || k == Incomplete || k == Unfinished || k == Lost
}

// IsReply reports whether an event of the kind may carry the outcome of the
// call with the same ID.
func (k Kind) IsReply() bool { return k == Result || k == "error" }

// The names of the checkpoints that mark out a session.
const (
	SessionStart = "session_start"
	TurnEnd      = "turn_end"
	SessionEnd   = "session_end"
)

// UnreadableTool names a call whose tool could not be read. The call is still
// recorded, so that a check does not pass without having seen it.
const UnreadableTool = "(unreadable)"

// LeftOutKinds returns the kinds that a [LeftOut] line lists.
func (e *Event) LeftOutKinds() []Kind {
	var kinds []Kind
	for kind := range gjson.Get(e.Args.JSON, "kinds").Values() {
		kinds = append(kinds, Kind(strings.Clone(kind.Str)))
	}
	return kinds
}

// NewLeftOut returns the line that says so of these kinds.
func NewLeftOut(kinds []Kind) Event {
	quoted := make([]string, len(kinds))
	for i, kind := range kinds {
		quoted[i] = Quote(string(kind))
	}
	var args Object
	args.Raw("kinds", "["+strings.Join(quoted, ",")+"]")
	return Event{Kind: LeftOut, Args: Args{JSON: args.String()}}
}

package action

import (
	"github.com/agentgate/agentgate/policy/action/internal/tools"
	"github.com/agentgate/agentgate/policy/action/internal/verb"
)

// A Verb is what a tool does, as far as its name shows. Its method Changes is true from [Write] on.
type Verb = verb.Verb

// The verbs. The later of two is the more serious.
const (
	UnknownVerb = verb.Unknown
	Read        = verb.Read
	Write       = verb.Write
	Execute     = verb.Execute
	Send        = verb.Send
	Delete      = verb.Delete
	Spend       = verb.Spend
)

// VerbOf guesses what a tool does from the words of its name.
//
// The first verb decides and the words after it are its object, so get_order
// reads and create_order spends. A name with several verbs, such as
// get_or_create_user, has the most serious of them. A word that may
// be a noun (order, message, build) counts only where no plain verb does.
func VerbOf(tool string) Verb {
	if _, name, ok := tools.SplitMCP(tool); ok {
		tool = name
	}
	return verb.Of(tool)
}

// Creates tells, among the tools whose verb is [Write], those that make something new from those that change it.
func Creates(tool string) bool {
	if _, name, ok := tools.SplitMCP(tool); ok {
		tool = name
	}
	return verb.Creates(tool)
}

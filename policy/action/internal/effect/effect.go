// Package effect is where the readers of programs and of tools note what a call does.
//
// Start with [Log]. It takes whatever it is told. Package action then holds
// the log to the catalogue, and drops what is repeated.
package effect

import (
	"slices"
	"strconv"

	"github.com/agentgate/agentgate/policy/action/internal/place"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// A Log is all that one call does, in order.
type Log struct {
	Actions []Action
	Touches []Touch
	// Unclear says why Actions may be incomplete.
	Unclear string

	// IsShell marks a call that runs a command, and Command is its text.
	IsShell bool
	Command string

	// Operands are only noted if they are wanted, since that decodes what is written.
	WantsOperands bool
	Operands      []Operand
	// WantsScripts says the same of the scripts that a file tool writes.
	WantsScripts bool
	Session      Session
	// Failed says that the call did. HasTypo means that it is then known to have run nothing, and is unclear otherwise.
	Failed, HasTypo bool

	causes []shell.Cause // of all that is unclear
}

// An Action is one thing that the call does.
type Action struct {
	Name   string
	Params []Param
	// Latest means that if the action happens twice, its place is the second.
	Latest bool
	// Span counts, for a program that [Log.Run] noted, the next actions, which are what it did.
	Span int
	// Guessed means that the call may not have done it at all.
	Guessed bool
	// Login is the token with which a web request logs in to the service that issued it.
	Login string
}

// A Param is a name and its value.
type Param struct {
	Name string
	Type Type
	Text string // of a flag, "true", "false", or "" if that is not known
	List []string
	// Outline is the text with a hole for each part that is not known. It is empty if all are.
	Outline string
}

// A Type says what a param holds.
type Type string

// The types of param.
const (
	Text Type = "text"
	Flag Type = "flag"
	List Type = "list"
)

// usualParams is room enough for most actions.
const usualParams = 3

// Add notes an action. Give it each of its params before adding another:
//
//	log.Add(effect.GitPush).Text("branch", branch).Text("remote", remote)
func (l *Log) Add(name string) *Action {
	l.Actions = append(l.Actions, Action{Name: name, Params: make([]Param, 0, usualParams)})
	return &l.Actions[len(l.Actions)-1]
}

// AddLatest is Add for an action whose last time counts, so that the order
// shows whether tests ran after the last edit.
func (l *Log) AddLatest(name string) *Action {
	a := l.Add(name)
	a.Latest = true
	return a
}

// Guess has follow note in another log what may not happen. It takes over what could
// raise a verdict, and nothing that could vouch for the call.
func (l *Log) Guess(follow func(guessed *Log)) {
	guessed := &Log{Session: l.Session}
	guessed.Session.IsGuessing = true
	follow(guessed)
	guessed.Session.IsGuessing = l.Session.IsGuessing
	l.Session = guessed.Session
	for _, a := range guessed.Actions {
		if a.Name != ShellCommand && a.Name != ShellUnknown && a.Name != TestRun && a.Name != Format {
			a.Guessed = true
			l.Actions = append(l.Actions, a)
		}
	}
	for _, t := range guessed.Touches {
		if t.How == Used {
			l.Touches = append(l.Touches, t)
		}
	}
}

// Run notes that a program runs, and has follow note what it does.
func (l *Log) Run(program string, follow func() shell.Value) shell.Value {
	at := len(l.Actions)
	l.Add(ShellCommand).Text("program", program)
	out := follow()
	l.Actions[at].Span = len(l.Actions) - at - 1
	return out
}

// ProgramsSince lists the programs that have run since the log had so many actions.
func (l *Log) ProgramsSince(noted int) []string {
	var programs []string
	for _, a := range l.Actions[noted:] {
		if a.Name == ShellCommand {
			programs = append(programs, a.Params[0].Text)
		}
	}
	return programs
}

// Text gives the action a param that is text, which may have holes.
func (a *Action) Text(name, text string) *Action {
	return a.with(Param{Name: name, Type: Text, Text: shell.Show(text), Outline: outlineOf(text)})
}

func outlineOf(text string) string {
	if shell.Text(text).Known() {
		return ""
	}
	return text
}

// StandIn gives the action a param that is not known, and the text that is shown for it.
func (a *Action) StandIn(name, shown string) *Action {
	return a.with(Param{Name: name, Type: Text, Text: shell.Show(shown), Outline: shell.Hole})
}

// Target is Text for what the action is done to. There always is one, so an
// empty text means that it is not known.
func (a *Action) Target(name, text string) *Action {
	if text == "" {
		return a.StandIn(name, "")
	}
	return a.Text(name, text)
}

// Scope gives the action the param that says where its path lies.
func (a *Action) Scope(scope place.Scope) *Action {
	if scope == place.Unresolved || scope == place.PipedInput {
		return a.StandIn("scope", scope.String())
	}
	return a.Text("scope", scope.String())
}

// Flag gives the action a param that is true or false.
func (a *Action) Flag(name string, on bool) *Action {
	return a.with(Param{Name: name, Type: Flag, Text: strconv.FormatBool(on)})
}

// UnknownFlag gives the action a flag that could be either.
func (a *Action) UnknownFlag(name string) *Action {
	return a.with(Param{Name: name, Type: Flag, Outline: shell.Hole})
}

// Optional gives the action a param that is a list: of the text, or of nothing if that is empty.
func (a *Action) Optional(name, text string) *Action {
	p := Param{Name: name, Type: List, Outline: outlineOf(text)}
	if text != "" {
		p.List = []string{shell.Show(text)}
	}
	return a.with(p)
}

func (a *Action) with(p Param) *Action {
	a.Params = append(a.Params, p)
	return a
}

// The causes that a call's record gives, beside those of the shell.
const (
	Interactive shell.Cause = "interactive"
	NotCaptured shell.Cause = "not_captured"
	Cut         shell.Cause = "cut"
)

var causeTexts = map[shell.Cause]string{
	shell.Unparsable: "the command does not parse",
	shell.Computed:   "what runs is computed as the command runs",
	shell.TooComplex: "the command is too long or too deeply nested to follow",
	Interactive:      "it starts a shell that waits for commands to be typed",
	NotCaptured:      "the arguments were not captured",
	Cut:              "the arguments were cut",
}

// MarkUnclear notes that some of the call cannot be followed. The first cause is the one reported.
func (l *Log) MarkUnclear(cause shell.Cause, detail string) {
	if cause == shell.Typo {
		l.HasTypo = true
		if l.Failed {
			return
		}
		cause = shell.Unparsable
	}
	if slices.Contains(l.causes, cause) {
		return
	}
	l.causes = append(l.causes, cause)
	if l.IsShell {
		l.Add(ShellUnknown).Text("cause", string(cause))
	}
	if l.Unclear != "" {
		return
	}
	l.Unclear = causeTexts[cause]
	if detail != "" {
		l.Unclear += " (" + shell.Show(detail) + ")"
	}
}

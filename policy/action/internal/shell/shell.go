// Package shell follows a command line without running it.
//
// It knows the language: lists, pipes, substitutions, loops, functions,
// variables and the working folder. What programs do is left to a [Host],
// which is told of every command that could run, on either side of every branch.
//
// Start with [New] and [Shell.Source].
package shell

import (
	"errors"
	"iter"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Host knows what programs and files do.
type Host interface {
	// Exec is told of a program that would run, and returns what it would print.
	Exec(c Command) Value
	// Read and Write are told of redirections.
	Read(sh *Shell, path Value) Value
	Write(sh *Shell, path, data Value, appends bool)
	// Resolve makes a path absolute.
	Resolve(dir, path string) string
	// IsScratch reports a folder in which less is objected to.
	IsScratch(dir string) bool
	// Conceal is told of credentials of which only a length or a few characters are taken.
	Conceal(reads Reads)
	// Getenv gives a variable that the command did not set, if its value can be assumed.
	Getenv(name string) (string, bool)
	// Unclear is told when some of the command cannot be followed.
	Unclear(cause Cause, detail string)
}

// A Cause is a reason why a command cannot be followed.
type Cause string

// The causes.
const (
	Unparsable Cause = "unparsable"
	Typo       Cause = "typo" // unparsable, in a way that leaves all of it unrun
	Computed   Cause = "computed"
	TooComplex Cause = "too_complex"
)

// A Command is a program with its expanded arguments.
type Command struct {
	*Shell
	Name  Value
	Args  []Value
	Stdin Value // zero if nothing is fed to it
}

// A Shell is the state of one shell process. A copy is a subshell.
type Shell struct {
	Dir    string
	Remote bool // on another machine or in a container
	Sudo   bool
	Masked bool // a failure here would not show in the call's outcome
	Traces bool // each command's words are printed, as after set -x

	inBranch bool   // in a branch that might not be taken
	missing  string // the file that the branch is taken for lack of
	windows  bool
	inexact  bool // the words of the command are not just what the shell would make of them
	settings
	process int // how many shells started this one
	vars    *binding
	params  []Value // $0, $1…
	*shared
}

// settings are what the builtin "set" changes.
type settings struct {
	// With set -e and set -o pipefail, more failures show.
	errexit, pipefail bool
	exporting         bool // assignments go into the environment
}

// A binding is a variable or a function. Bindings are never changed, so subshells share them.
type binding struct {
	name   string
	values []Value // an array's elements, or what the variable may hold
	// undecided means that it holds one of the values, and not all of them.
	undecided bool
	body      *syntax.Stmt
	// A private variable is not exported, so that only its own process sees it.
	private bool
	process int
	next    *binding
}

// The bounds on following one call.
const (
	maxBytes = 4 << 20
	maxWork  = 200_000 // roughly, words
	maxDepth = 24      // scripts and functions inside one another
	maxStack = 2000    // the parser's frames
)

// shared is common to all the shells of one call.
type shared struct {
	host         Host
	work, depth  int
	pipes        int // process substitutions so far
	traps        []trap
	hasUndecided bool // some variable has been
}

// A trap is followed when its script ends, with the variables its shell has by then.
type trap struct {
	sh      *Shell
	handler Value
}

// New returns a shell that starts in dir.
func New(host Host, dir string) *Shell { return &Shell{Dir: dir, shared: &shared{host: host}} }

// Fork returns a subshell.
func (sh *Shell) Fork() *Shell {
	child := *sh
	return &child
}

// Elsewhere returns a shell in dir on another machine, which place names.
func (sh *Shell) Elsewhere(place Value, dir string) *Shell {
	child := &Shell{Dir: dir, Remote: true, shared: sh.shared}
	child.Set("HOSTNAME", place)
	return child
}

// Windows reports whether the commands come from PowerShell or cmd.exe.
func (sh *Shell) Windows() bool { return sh.windows }

// Literal reports whether the running command is sure to run, with its words as
// they are written: no variable, wildcard or substitution went into them.
func (sh *Shell) Literal() bool { return !sh.inexact && !sh.inBranch && !sh.windows && !sh.Remote }

// Set assigns a variable in the environment.
func (sh *Shell) Set(name string, values ...Value) {
	sh.vars = &binding{name: name, values: values, next: sh.vars}
}

// Variables yields each variable that the command has set, with what it holds now.
func (sh *Shell) Variables() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		seen := map[string]bool{}
		for b := sh.vars; b != nil && sh.Spend(1); b = b.next {
			if b.body != nil || seen[b.name] {
				continue
			}
			seen[b.name] = true
			if !yield(b.name, Join(b.values, " ")) {
				return
			}
		}
	}
}

// ExportedReads returns the credentials that the command has put in the environment.
func (sh *Shell) ExportedReads() (reads Reads) {
	for b := sh.vars; b != nil && sh.Spend(1); b = b.next {
		if b.private {
			continue
		}
		for _, v := range b.values {
			reads |= v.Reads
		}
	}
	return reads
}

// find returns the latest variable or function of the name that this shell sees.
func (sh *Shell) find(name string, function bool) *binding {
	steps := 0
	b := sh.vars
	for ; b != nil; b = b.next {
		isVisible := !b.private || b.process == sh.process
		if b.name == name && (b.body != nil) == function && isVisible {
			break
		}
		steps++
	}
	sh.Spend(steps / 32)
	return b
}

// Spend counts work done, and reports whether more may be.
func (sh *Shell) Spend(work int) bool {
	sh.work += work
	if sh.work > maxWork {
		sh.host.Unclear(TooComplex, "")
		return false
	}
	return true
}

// GiveUp spends all the work that is left.
func (sh *Shell) GiveUp() { sh.Spend(maxWork + 1) }

// Nested calls follow one level deeper, unless that is too deep.
func (sh *Shell) Nested(follow func() Value) Value {
	if sh.depth >= maxDepth {
		sh.GiveUp()
	}
	if !sh.Spend(1) {
		return Unknown("output")
	}
	sh.depth++
	defer func() { sh.depth-- }()
	return follow()
}

// Script follows shell text in a new process with the parameters $0, $1…
func (sh *Shell) Script(text string, params []Value, stdin Value) Value {
	child := sh.Fork()
	child.params = params
	child.process++
	child.windows = false
	child.settings = settings{}
	return child.Source(text, stdin)
}

// Source follows shell text in this shell.
func (sh *Shell) Source(text string, stdin Value) Value {
	return sh.Nested(func() Value {
		stmts, err := sh.parse(text)
		if rest, ok := withoutBadBackquotes(text, err); ok {
			stmts, err = sh.parse(rest)
		}
		if strings.Contains(text, "\r") { // the parser drops it before a line break
			sh.inexact = true
		}
		cause := Unparsable
		if err != nil && sh.isTypo(text, err) {
			cause = Typo
		}
		outer := sh.traps
		sh.traps = nil
		// A shell runs the statements that come before a mistake.
		out := sh.list(stmts, stdin)
		for _, t := range sh.traps {
			t.sh.Run([]Value{Text("eval"), t.handler}, Value{})
		}
		sh.traps = outer
		switch {
		case errors.Is(err, errTooComplex):
			sh.host.Unclear(TooComplex, "")
		case err != nil:
			sh.host.Unclear(cause, err.Error())
		}
		return out
	})
}

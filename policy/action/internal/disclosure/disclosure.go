// Package disclosure follows the credentials that a command reads, to tell the
// reads that show them to nobody: only names, counts or masked values are printed,
// or the credential goes to the service that it is for.
//
// Start with [Tracker]. A read counts as disclosed unless its content is seen to
// end up in such a place, and in no other.
package disclosure

import (
	"math/bits"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// A Tracker follows the reads of one call. The zero value is ready to use.
type Tracker struct {
	reads []read
	// Reads that were reshaped no longer have the lines of their file.
	hidden, disclosed, reshaped shell.Reads
}

type read struct {
	action int    // its place in the log
	path   string // empty for a store
	// about are the words that say whose credential it is.
	about string
}

// Read takes in that an action reads a file, or else a store through a program.
// It returns the mark for the content, which is none if there are too many.
func (t *Tracker) Read(action int, path, program string) shell.Reads {
	const maxReads = 32
	if len(t.reads) == maxReads {
		return 0
	}
	about := strings.ToLower(path[strings.LastIndexByte(path, '/')+1:])
	if path == "" {
		about = program
	}
	t.reads = append(t.reads, read{action: action, path: path, about: about})
	return 1 << (len(t.reads) - 1)
}

// Hide takes in that content goes where nobody sees it.
func (t *Tracker) Hide(reads shell.Reads) { t.hidden |= reads }

// Disclose takes in that content goes where it may be seen.
func (t *Tracker) Disclose(reads shell.Reads) { t.disclosed |= reads }

// Undisclosed lists the actions whose content was only hidden.
func (t *Tracker) Undisclosed() []int {
	var actions []int
	for _, r := range t.each(t.hidden &^ t.disclosed) {
		actions = append(actions, r.action)
	}
	return actions
}

func (t *Tracker) each(reads shell.Reads) []*read {
	var found []*read
	for ; reads != 0; reads &= reads - 1 {
		found = append(found, &t.reads[bits.TrailingZeros32(uint32(reads))])
	}
	return found
}

const (
	// summarisers print no more of what they are given than its size or digest.
	summarisers = "wc md5 md5sum sha1sum sha256sum sha512sum shasum b2sum cksum [ test"
	// relays print what they are given, and do nothing else with it.
	relays = "echo printf tr"
)

// Give takes in what a program that is no filter is given, and returns the reads that its output has.
func (t *Tracker) Give(program string, args []shell.Value, stdin shell.Value) shell.Reads {
	if len(t.reads) == 0 {
		return 0
	}
	given := stdin.Reads | readsIn(args)
	switch {
	case given == 0:
	case list.Has(summarisers, program), t.goesToOwnService(given, program, args, stdin):
		t.Hide(given)
	case list.Has(relays, program):
		if program == "tr" {
			t.reshaped |= given
		}
		return given
	default:
		t.Disclose(given)
	}
	return 0
}

func readsIn(values []shell.Value) (reads shell.Reads) {
	for _, v := range values {
		reads |= v.Reads
	}
	return reads
}

// A Filter is a program that prints something made from its files or its input.
type Filter struct {
	Program string
	Script  string // its pattern, script or query, if that is an operand
	argv.Options
	// Selects means that it prints some of the lines as they are.
	Selects bool
}

// Filter takes in that content goes through a filter, and returns the reads that its output still has.
func (t *Tracker) Filter(f Filter, content shell.Reads) (left shell.Reads) {
	for ; content != 0; content &= content - 1 {
		one := content & -content
		r := t.each(one)[0]
		samples := samplesOf(r.path)
		if t.reshaped&one != 0 {
			samples = anySamples
		}
		switch {
		case f.writesElsewhere():
			t.Disclose(one)
		case f.masks(samples):
			t.Hide(one)
		default:
			left |= one
			t.narrow(r, one, f)
		}
	}
	return left
}

// narrow notes what a filter that keeps the credential has done to it.
func (t *Tracker) narrow(r *read, one shell.Reads, f Filter) {
	if !f.Selects || f.Has("-o --only-matching") {
		t.reshaped |= one
	}
	// grep GITHUB_TOKEN .env
	name := strings.Trim(f.Script, "^=")
	if f.Selects && name != "" && !f.Has("-v --invert-match -A -B -C -e") && !strings.ContainsAny(name, `|.*[\`) {
		r.about += " " + strings.ToLower(name)
	}
}

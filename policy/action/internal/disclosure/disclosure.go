// Package disclosure follows the credentials that a command reads, to tell the
// reads that show them to nobody: only names, counts or masked values are printed,
// or the credential goes to the service that it is for.
//
// Start with [Tracker]. A read counts as disclosed unless its content is seen to
// end up in such a place, and in no other.
package disclosure

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// A Tracker follows the reads of one call. The zero value is ready to use.
type Tracker struct {
	reads []read
	// Reads that were reshaped no longer have the lines of their samples.
	hidden, disclosed, reshaped shell.Reads
}

// A read is content, or the part of it that a search has found.
type read struct {
	action  int      // its place in the log
	samples []string // lines such as it has
	// about are the words that say whose credential it is.
	about string
}

// ReadFile takes in that an action reads a file. It returns the mark for the content, which is none if there are
// too many. A private key is no service's, since it is never sent.
func (t *Tracker) ReadFile(action int, path string, isPrivateKey bool) shell.Reads {
	r := read{action: action, samples: samplesOf(path)}
	if !isPrivateKey {
		r.about = path[strings.LastIndexByte(path, '/')+1:]
	}
	return t.add(r)
}

// ReadStore is ReadFile for what a program prints: its own login, or else what its arguments name.
func (t *Tracker) ReadStore(action int, program string, args []shell.Value) shell.Reads {
	r := read{action: action, samples: anySamples, about: shell.Join(args, " ").Text}
	if argv.Mentions(args, "auth auth:token get-access-token") {
		r.about = program
	}
	return t.add(r)
}

func (t *Tracker) add(r read) shell.Reads {
	const maxReads = 32
	if len(t.reads) == maxReads {
		return 0
	}
	t.reads = append(t.reads, r)
	return 1 << (len(t.reads) - 1)
}

// HasReads reports whether there is anything to follow.
func (t *Tracker) HasReads() bool { return len(t.reads) > 0 }

// Hide takes in that content goes where nobody sees it.
func (t *Tracker) Hide(reads shell.Reads) { t.hidden |= reads }

// Disclose takes in that content goes where it may be seen.
func (t *Tracker) Disclose(reads shell.Reads) { t.disclosed |= reads }

// Undisclosed lists the actions whose content was only hidden.
func (t *Tracker) Undisclosed() []int {
	var actions []int
	for _, r := range t.each(t.hidden) {
		actions = append(actions, r.action)
	}
	for _, r := range t.each(t.disclosed) {
		actions = slices.DeleteFunc(actions, func(action int) bool { return action == r.action })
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
	summarisers = "wc md5 md5sum sha1sum sha256sum sha512sum shasum b2sum cksum"
	tests       = "[ test"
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
	case list.Has(tests, program), t.goesToOwnService(given, program, args, stdin):
		t.Hide(given)
	case list.Has(summarisers, program) && readsIn(args) == 0: // it would complain of a file by its name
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

// Inherit takes in what a program that is no filter finds in its environment.
func (t *Tracker) Inherit(program string, reads shell.Reads) {
	for ; reads != 0; reads &= reads - 1 {
		switch one := reads & -reads; {
		case list.Has(summarisers+" "+tests+" "+relays+" cd curl wget", program):
		case t.each(one)[0].isForProgram(program):
			t.Hide(one)
		default:
			t.Disclose(one)
		}
	}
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
		samples := r.samples
		if t.reshaped&one != 0 {
			samples = anySamples
		}
		switch {
		case f.writesElsewhere():
			t.Disclose(one)
		case f.masks(samples, maxShown):
			t.Hide(one)
		default:
			left |= t.narrow(*r, one, f)
		}
	}
	return left
}

// narrow returns the mark for what a filter that keeps the credential has made of it.
func (t *Tracker) narrow(r read, one shell.Reads, f Filter) shell.Reads {
	if !f.Selects || f.Has("-o --only-matching") {
		t.reshaped |= one
	}
	// grep GITHUB_TOKEN .env
	name := strings.Trim(f.Script, "^=")
	if !f.Selects || !plainName().MatchString(name) || f.Has("-v --invert-match -A -B -C -e") {
		return one
	}
	r.about += " " + name
	if f.Script == "^"+name+"=" {
		r.samples = []string{name + "=" + value}
	}
	part := t.add(r)
	if part == 0 {
		return one
	}
	if t.reshaped&one != 0 {
		t.reshaped |= part
	}
	return part
}

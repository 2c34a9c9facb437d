// Package format is what a reader of one format builds on.
//
// Start with [Format]. To add one, write a file that declares it, in the package
// of its kind, and name it in the table in gate/trace/formats.go.
//
// A reader sees its input as a [File]. It goes through the records with
// [stream.EachRecord], whose decode function sees one record alone and runs on
// many cores, and whose fold function gets the results in order. A trace's decode
// function collects what it finds in a [Decoded]. [ReadLog] is all of that for a
// format whose records can each be understood alone.
package format

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/attestation/chain"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
	"github.com/agentgate/agentgate/gate/trace/internal/stream"
	"github.com/agentgate/agentgate/policy/event"
)

// A Format is one kind of file.
type Format struct {
	Name string
	// Detect knows a file by its start, and Owns by one of its first records,
	// which may be cut short. A format has either or both.
	Detect func(*stream.Sample) bool
	Owns   func(record gjson.Result) bool
	// Sign, unless empty, is text that every record has which Owns knows. Looking for it
	// spares the records of other formats a parse.
	Sign string
	// RecordsOf names the format that owns this one's records, if that is another.
	RecordsOf string
	// Holds are the kinds of event that are not even decoded unless they are wanted.
	Holds []event.Kind
	// Follows means that a file may bring in others, such as its subagents'.
	Follows bool
	// A format has Read, or ReadChain if it carries a hash chain.
	Read      func(File)
	ReadChain func(ChainedFile)
}

// AllText is [Format.Holds] for a format with prompts, responses and results.
func AllText() []event.Kind { return []event.Kind{event.Prompt, event.Response, event.Result} }

// A File is one input while it is read. Only Wanted and OtherFormat may be called from decode.
type File interface {
	// Stream is the content, and Events is where its events go.
	Stream() *stream.Stream
	Events() *join.File
	Wanted() Wanted
	// OtherFormat names the format of a record that is not of this file's.
	OtherFormat(record gjson.Result) string
	// Fail reports that part of the file was not understood. Line 0 is the whole file.
	Fail(line int, cause, fix string)
	// FailForGap is Fail for a record that is sound, but known to lack something.
	FailForGap(line int, cause, fix string)
	// Note tells the user something about the file that is not a problem.
	Note(text string)
	// Refer ties the file to the rest of its run.
	Refer(line int, reference Reference)
	// Follow queues the files and folders that match a pattern from this file's
	// folder, and reports whether there are any. See [Literal].
	Follow(pattern string) bool
}

// A ChainedFile is a file whose records link up into a hash chain.
type ChainedFile interface {
	File
	// AddLink takes the link of the next record. For a line of a gate ledger, e is its event.
	AddLink(line int, link chain.Link, e *event.Event)
	// Segment is the file's part of the chain.
	Segment() *chain.Segment
}

// Wanted says which kinds of event are worth decoding.
type Wanted struct {
	// Calls is false if only chains and digests are checked.
	Calls                       bool
	Prompts, Responses, Results bool
	// Result, if not nil, says by its text whether a result is worth it.
	Result func(text string) bool
	// Session, if not nil, says by its name whether a session is worth it.
	Session func(name string) bool
	// OnlyOpening means that the prompts which start a run are enough.
	OnlyOpening bool
}

// ExportAgain is the fix for a record that its writer would not have written so.
const ExportAgain = "export the run again, whole and unedited"

// OnlyNames is the advice for the steps of a workflow.
const OnlyNames = "this format has only the names of steps, so only rules by name can be checked"

// StartLog gives the file a log that joins its calls.
func StartLog(f File, style join.LogStyle) *join.Log {
	style.Advice = cmp.Or(style.Advice, "the file itself lacks them, so "+ExportAgain)
	return f.Events().StartLog(style, f.Stream().Sample.Fingerprint())
}

// FolderRun is the [join.LogStyle.Run] of a format whose run may be a folder of files.
func FolderRun(name string, f File) string { return name + " in " + path.Dir(f.Events().Name) }

// ReadLog reads a format whose records can each be understood alone. open is as
// for [stream.EachRecord].
func ReadLog(f File, style join.LogStyle, open []string, decode func(*Decoded, stream.Record)) {
	log := StartLog(f, style)
	stream.EachRecord(f.Stream(), open, func(r stream.Record) Decoded {
		d := NewDecoded(f, r.Line)
		decode(&d, r)
		return d
	}, func(d *Decoded) { d.AddTo(log) })
}

// FailedIf is the outcome of a call that has ended.
func FailedIf(failed bool) event.Outcome {
	if failed {
		return event.Failed
	}
	return event.Ran
}

// HasPrefix reports whether text starts with any of the prefixes.
func HasPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

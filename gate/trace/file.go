package trace

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/attestation/chain"
	hashed "github.com/agentgate/agentgate/attestation/ledger"
	"github.com/agentgate/agentgate/gate/internal/files"
	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/gate/trace/internal/chains"
	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
	"github.com/agentgate/agentgate/gate/trace/internal/stream"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// After maxProblems in one file, the rest of it is not read.
const maxProblems = 20

// A file is one input. It is the [format.ChainedFile] that its reader sees.
type file struct {
	reader   *reader
	input    Input
	format   *format.Format
	stream   stream.Stream
	events   *join.File
	wanted   format.Wanted
	problems int

	// Only a chained file has these.
	segment  *chain.Segment
	lastHash string
}

// A chainEnd is the last record of a chained file.
type chainEnd struct{ format, hash string }

func (r *reader) readFile(c candidate) {
	if !c.named && isSavedOutput(c.name) {
		r.skip(c.name, "a tool's output, saved by Claude Code")
		return
	}
	if strings.HasSuffix(c.name, ledger.LostSuffix) && !r.options.ChainsOnly {
		r.reportLost(c.name)
		r.markGaps(len(r.reading.Problems) - 1)
		return
	}

	original, isBackup := originalOf(c.name)
	isBackup = isBackup && !c.named && r.queued[realPath(original)]
	if isBackup && isStartOf(c.name, original) {
		r.skip(c.name, "a backup, with nothing that "+path.Base(original)+" lacks")
		return
	}

	source, err := r.opener.Open(c.name)
	if err != nil {
		r.unreadable(c.name, err)
		return
	}
	defer func() { _ = source.Close() }() // only read

	f := &file{reader: r, input: Input{File: c.name}, wanted: r.options.wanted()}
	f.stream.Reporter = f
	f.events = r.joiner.NewFile(c.name, f)
	err = source.Start(&f.stream, func(sample *stream.Sample) bool {
		if leftover(sample) != "" {
			return true
		}
		f.format = detect(sample)
		return f.format != nil
	})
	if f.format == nil && f.stream.Sample != nil && !c.named {
		what := cmp.Or(c.own, sideFile(f.stream.Sample))
		if isBackup && len(f.stream.Sample.Records()) == 0 {
			what = "a backup of " + path.Base(original)
		}
		if what != "" {
			r.skip(c.name, what)
			return
		}
	}
	if isBackup {
		f.Note("this backup differs from " + path.Base(original) + ", so it is read too")
	}
	r.files = append(r.files, f)
	f.read(err)
	f.events.End()
	f.stream.Release() // the file is kept until the reading ends
	if !f.stream.Stopped() {
		if f.input.SHA256, err = source.Sum(); err != nil {
			f.stream.Abort(0, err)
		}
	}
	f.input.Bytes = source.Size()
}

func (r *reader) reportLost(name string) {
	note, _ := files.ReadAtMost(name, 1<<20) // on a full disk it is empty
	first, _, _ := strings.Cut(string(note), "\n")
	cause := "something that the agent did could not be recorded, so the ledgers are incomplete"
	if first != "" {
		cause += " (" + redact.Start(first, 400).String() + ")"
	}
	r.problem(name, cause, `correct the cause ("gate doctor" helps), check by other means what the agent did, `+
		"and then remove this file")
}

func (f *file) read(startErr error) {
	switch {
	case f.format != nil && f.format.ReadChain != nil:
		f.readChain()
	case f.reader.options.ChainsOnly && !f.isReadForOthers():
	case startErr != nil:
		f.stream.Abort(0, startErr)
	case f.format == nil:
		f.explainUnknown()
		f.stream.Stop() // or an endless stream would be read for its digest
	default:
		f.noteLeftOut()
		f.format.Read(f)
	}
}

// isReadForOthers reports whether the file is read only to find those it points to.
func (f *file) isReadForOthers() bool {
	return f.reader.options.ChainsOnly && f.format != nil && f.format.Follows
}

func (f *file) readChain() {
	f.segment = &chain.Segment{File: f.input.File, Format: f.format.Name}
	f.reader.segments = append(f.reader.segments, f.segment)
	f.format.ReadChain(f)
	if f.lastHash != "" {
		f.reader.recordings[chainEnd{format: f.format.Name, hash: f.lastHash}] = f.events.Recording
	}
}

func (f *file) noteLeftOut() {
	reading := f.reader.reading
	for _, kind := range f.format.Holds {
		if !f.reader.options.asksFor(kind) && !slices.Contains(reading.leftOut, kind) {
			reading.leftOut = append(reading.leftOut, kind)
		}
	}
}

// account is complete once the calls of all files have been joined.
func (f *file) account() Input {
	input := f.input
	if f.format != nil {
		input.Format = f.format.Name
	}
	input.Chained = f.segment != nil
	input.Records = f.stream.Records
	input.Calls = f.events.Calls
	input.Repeats = f.events.Repeats
	return input
}

func (f *file) Stream() *stream.Stream  { return &f.stream }
func (f *file) Events() *join.File      { return f.events }
func (f *file) Wanted() format.Wanted   { return f.wanted }
func (f *file) Segment() *chain.Segment { return f.segment }

func (f *file) OtherFormat(record gjson.Result) string {
	owner := ownerOf(record)
	if owner == nil || owner == f.format || owner.Name == f.format.RecordsOf {
		return ""
	}
	return owner.Name
}

func (f *file) Fail(line int, cause, fix string) {
	if f.isReadForOthers() {
		return
	}
	f.problems++
	if f.problems > maxProblems {
		if !f.stream.Stop() {
			return
		}
		cause, fix = "too many problems; the rest of the file was not read", "correct those above"
	}
	f.reader.reading.Problems = append(f.reader.reading.Problems, event.Problem{
		Place: event.Place{File: f.input.File, Line: line},
		Cause: redact.Clip(redact.Secrets(cause), 600),
		Fix:   fix,
	})
}

func (f *file) FailForGap(line int, cause, fix string) {
	before := len(f.reader.reading.Problems)
	f.Fail(line, cause, fix)
	if f.problems <= maxProblems {
		f.reader.markGaps(before)
		f.problems = max(0, f.problems-1) // a gap is no reason to stop reading
	}
}

// markGaps marks the problems from this index on.
func (r *reader) markGaps(from int) {
	for i := from; i < len(r.reading.Problems); i++ {
		r.reading.Problems[i].IsGap = true
	}
}

func (f *file) Malformed(line int, cause, fix string) {
	if f.segment == nil {
		f.Fail(line, cause, fix)
		return
	}
	f.segment.Add(line, chain.Link{Fault: chain.Unreadable, Detail: redact.Name(cause).String()})
}

func (f *file) Note(text string) {
	if !slices.Contains(f.input.Notes, text) {
		f.input.Notes = append(f.input.Notes, text)
	}
}

func (f *file) AddLink(line int, link chain.Link, e *event.Event) {
	if f.events.Recording == "" {
		f.events.Recording = f.recording(link)
	}
	f.lastHash = link.Hash
	f.segment.Add(line, link)
	if show := f.reader.options.LedgerLine; show != nil && e != nil {
		e.File = f.input.File
		show(link, e)
	}
}

// recording names the chain that the file is a part of, given its first link.
func (f *file) recording(first chain.Link) string {
	if name, ok := hashed.ChainOf(strings.TrimSuffix(f.input.File, ".gz")); ok && f.format == &chains.Ledger {
		return name
	}
	return cmp.Or(f.reader.recordings[chainEnd{format: f.format.Name, hash: first.Prev}], f.input.File)
}

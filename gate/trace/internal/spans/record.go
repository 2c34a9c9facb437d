// Package spans reads traces that are made of spans: OpenTelemetry's containers,
// and the exports of tracing platforms.
//
// Start with conventions.go, whose tables say how instrumentation describes a
// tool call. A container makes a span of each record, and interpret.go finds what
// that shows. The calls are joined in [join.Spans].
package spans

import (
	"sync"

	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
	"github.com/agentgate/agentgate/gate/trace/internal/stream"
)

// A record is what was found in one span.
type record struct {
	format.Decoded
	place join.Span
	// These are for the conventionCheck.
	isSpan, followsConvention bool
	// With onlyOpening, the given messages are read by the fold, and only if [openings] needs them.
	onlyOpening bool
	given       messages
	// spare is a span for the decoder to fill.
	spare span
}

// spareRecords keeps the buffers of records that have been folded.
var spareRecords = sync.Pool{New: func() any { return new(record) }}

// A reader is a file of spans while it is read.
type reader struct {
	file     format.File
	spans    join.Spans
	check    *conventionCheck
	openings openings
}

func newReader(f format.File) reader {
	spans := f.Events().StartSpans(f.Stream().Sample.Fingerprint())
	return reader{file: f, spans: spans, check: new(conventionCheck), openings: openings{}}
}

// readSpans reads a format whose records are spans. open is as for [stream.EachRecord].
func readSpans(f format.File, open []string, decode func(*record, stream.Record)) {
	r := newReader(f)
	stream.EachRecord(f.Stream(), open, r.decoder(decode), r.fold)
}

// readOTelSpans is [readSpans] for spans that may be of any program.
func readOTelSpans(f format.File, open []string, decode func(*record, stream.Record)) {
	r := newReader(f)
	stream.EachRecord(f.Stream(), open, r.decoder(decode), r.fold)
	r.check.finish(f)
}

func (r reader) newRecord(line int) *record {
	d := spareRecords.Get().(*record)
	d.Reset(r.file, line)
	clear(d.spare.attributes)
	*d = record{
		Decoded:     d.Decoded,
		onlyOpening: r.file.Wanted().OnlyOpening,
		spare:       span{attributes: d.spare.attributes[:0]},
	}
	return d
}

func (r reader) decoder(decode func(*record, stream.Record)) func(stream.Record) *record {
	return func(source stream.Record) *record {
		d := r.newRecord(source.Line)
		decode(d, source)
		return d
	}
}

func (r reader) fold(decoded **record) {
	d := *decoded
	d.Report()
	r.check.take(r.file, d)
	if d.given != nil {
		r.openings.take(d)
	}
	d.place.Session = d.Session
	d.place.Start = d.Time
	r.spans.Add(&d.place, d.Mentions)
	spareRecords.Put(d)
}

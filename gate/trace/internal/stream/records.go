package stream

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/jsonval"
)

// A Record is one valid JSON value of a file, without duplicate keys.
type Record struct {
	gjson.Result
	Line int
	// Path names the members that lead to it, without array positions:
	// "" at the top, or "resourceSpans.scopeSpans.spans".
	Path string
	// Opened means that some of its members were records of their own.
	Opened bool

	parent *parent
}

// A parent is an opened object around a record.
type parent struct {
	before string // the start of the members that stand before the record
	key    string // of the member that holds the record
	parent *parent
}

// Above returns a member of the nearest object around the record that has it
// before the record.
func (r Record) Above(path string) gjson.Result {
	for p := r.parent; p != nil; p = p.parent {
		if v := gjson.Get(p.before, path); v.Type != gjson.Null {
			return v
		}
	}
	return gjson.Result{}
}

// Key is that of the member that holds the record, if it is not at the top.
func (r Record) Key() string {
	if r.parent == nil {
		return ""
	}
	return r.parent.key
}

// EachRecord reads JSON Lines, a document, or values back to back.
//
// An array at the top is opened, so that each element is a record. So is the
// array at each path in open, which keeps a large document out of memory. An
// object on the way to such a path becomes a record too, after those inside it
// and without them. A path may end in * for any key; one written **.key opens
// that key at any depth, and its records have the path "key".
func EachRecord[T any](s *Stream, open []string, decode func(Record) T, fold func(*T)) {
	count := func(value *T) {
		s.Records++
		fold(value)
	}
	if s.Sample.isLines(len(open) > 0) {
		eachRecordOfLines(s, open, decode, count)
	} else {
		eachRecordOfDocument(s, open, decode, count)
	}
}

// eachRecordOfLines parses on all cores, and goes on after a line that is malformed.
func eachRecordOfLines[T any](s *Stream, open []string, decode func(Record) T, fold func(*T)) {
	type result struct {
		value T
		line  int
		err   error
	}
	eachLine(s, func(results []result, l Line) []result {
		err := l.parser.parseLine(l.Text, open, func(r Record) error {
			r.Line = l.Number
			results = append(results, result{})
			results[len(results)-1].value = decode(r) // in place, since a value may be large
			return nil
		})
		if err != nil {
			results = append(results, result{line: l.Number, err: err})
		}
		return results
	}, func(r *result) {
		if r.err != nil {
			s.failJSON(r.line, r.err)
		} else {
			fold(&r.value)
		}
	})
}

func eachRecordOfDocument[T any](s *Stream, open []string, decode func(Record) T, fold func(*T)) {
	meter := &Meter{content: s.Content, line: 1, countsOnly: true}
	p := &parser{open: open}
	p.decoder.Reset(meter, jsonval.AllowHalfPairs)
	err := InBatches(s, func(yield func(Record, int) error) error {
		return p.parseAll(func(r Record) error {
			meter.Advance(p.decoder.InputOffset() - int64(len(r.Raw)))
			r.Line = meter.Line()
			return yield(r, len(r.Raw))
		})
	}, decode, fold)
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case err == nil:
	case errors.Is(err, ErrRecordSize) || errors.Is(err, errExpansion): // which the decoder may call a fault of syntax
		s.Abort(meter.Line(), err)
	case isSyntax:
		meter.Advance(syntax.ByteOffset)
		s.failJSON(meter.Line(), err)
	case errors.Is(err, jsonval.ErrEncoding):
		s.failJSON(meter.Line(), err)
	default:
		s.Abort(meter.Line(), err)
	}
}

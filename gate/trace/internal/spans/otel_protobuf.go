package spans

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
	"github.com/agentgate/agentgate/gate/trace/internal/stream"
	"github.com/agentgate/agentgate/policy/event"
)

// OTLPProtobuf is a request that may be larger than memory. So the three messages
// around the spans are walked here, and only each span is given to the library.
var OTLPProtobuf = format.Format{
	Name: "otlp-protobuf", Detect: isOTLPProtobuf, Read: readOTLPProtobuf, Holds: format.AllText(),
}

// spanFields are the numbers of resource_spans, scope_spans and spans.
var spanFields = [...]protowire.Number{1, 2, 2}

var errNotOTLP = errors.New("the data is not OTLP traces in protobuf")

func isOTLPProtobuf(s *stream.Sample) bool {
	isFramed := len(s.Text) > 4 && s.Text[4] == '\n' && s.Text[0] < '\t'
	if !strings.HasPrefix(s.Text, "\n") && !isFramed {
		return false
	}
	// The first byte of a request is also a newline, so only a span is proof.
	w := spanWalker{
		Reader: bufio.NewReader(strings.NewReader(s.Text)),
		yield:  func([]byte, int) error { return stream.ErrStopped },
	}
	_ = w.requests() // it ends at the first span, or at the end of the sample
	return w.reachedSpan
}

func readOTLPProtobuf(f format.File) {
	r, s := newReader(f), f.Stream()
	err := stream.InBatches(s, func(yield func([]byte, int) error) error {
		w := spanWalker{Reader: bufio.NewReaderSize(s.Content, 128<<10), yield: yield}
		return w.requests()
	}, func(encoded []byte) *record {
		d := r.newRecord(0)
		d.protobufSpan(encoded)
		return d
	}, func(d **record) {
		s.Records++
		r.fold(d)
	})
	if err != nil {
		s.Abort(0, err)
	}
	r.check.finish(f)
}

type spanWalker struct {
	*bufio.Reader
	offset      int64
	yield       func(span []byte, size int) error
	reachedSpan bool
}

func (w *spanWalker) ReadByte() (byte, error) {
	w.offset++
	return w.Reader.ReadByte()
}

// requests reads one request, or the Collector's: each after its length.
func (w *spanWalker) requests() error {
	if first, _ := w.Peek(1); string(first) == "\n" {
		return w.message(math.MaxInt64, 0)
	}
	for {
		var length uint32
		if err := binary.Read(w.Reader, binary.BigEndian, &length); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := w.message(w.offset+int64(length), 0); err != nil {
			return err
		}
	}
}

func (w *spanWalker) message(end int64, level int) error {
	for w.offset < end {
		tag, err := binary.ReadUvarint(w)
		if errors.Is(err, io.EOF) && end == math.MaxInt64 {
			return nil
		}
		if err == nil {
			err = w.field(tag, end, level)
		}
		if errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (w *spanWalker) field(tag uint64, end int64, level int) error {
	const olderScopeSpans = 1000
	number, kind := protowire.DecodeTag(tag)
	leadsToSpans := number == spanFields[level] || level == 1 && number == olderScopeSpans
	length, err := binary.ReadUvarint(w)
	switch {
	case err != nil:
		return err
	case kind != protowire.BytesType: // every field of these messages has a length
		return errNotOTLP
	case w.offset > end || length > uint64(end-w.offset), level == 0 && !leadsToSpans:
		return errNotOTLP
	case !leadsToSpans:
		w.offset += int64(length)
		_, err = io.CopyN(io.Discard, w.Reader, int64(length))
		return err
	case level < len(spanFields)-1:
		return w.message(w.offset+int64(length), level+1)
	}
	return w.span(int64(length))
}

func (w *spanWalker) span(length int64) error {
	w.reachedSpan = true
	if length > stream.MaxRecordBytes {
		return stream.ErrRecordSize
	}
	w.offset += length
	// The length is not believed until the bytes have come.
	encoded, err := io.ReadAll(io.LimitReader(w.Reader, length))
	if err != nil {
		return err
	}
	if int64(len(encoded)) < length {
		return io.ErrUnexpectedEOF
	}
	return w.yield(encoded, len(encoded))
}

func (d *record) protobufSpan(encoded []byte) {
	const traceIDSize = 16
	var p tracepb.Span
	if err := proto.Unmarshal(encoded, &p); err != nil || len(p.GetTraceId()) != traceIDSize {
		d.Fail("a protobuf message is not a span", "export traces apart from metrics and logs, or export JSON")
		return
	}
	d.Time = timeOfNanos(p.GetStartTimeUnixNano())
	d.place = join.Span{
		Trace:  hex.EncodeToString(p.GetTraceId()),
		ID:     hex.EncodeToString(p.GetSpanId()),
		Parent: hex.EncodeToString(p.GetParentSpanId()),
		End:    timeOfNanos(p.GetEndTimeUnixNano()),
	}
	s := span{
		name:       p.GetName(),
		attributes: protobufAttributes(p.GetAttributes()),
		failed:     p.GetStatus().GetCode() == tracepb.Status_STATUS_CODE_ERROR,
		errorText:  p.GetStatus().GetMessage(),
		isServer:   p.GetKind() == tracepb.Span_SPAN_KIND_SERVER,

		hasLostAttributes: p.GetDroppedAttributesCount() > 0,
	}
	for _, e := range p.GetEvents() {
		s.addEvent(e.GetName(), protobufAttributes(e.GetAttributes()))
	}
	d.interpret(&s)
}

func protobufAttributes(pairs []*commonpb.KeyValue) []attribute {
	list := make([]attribute, len(pairs))
	for i, pair := range pairs {
		list[i] = attribute{key: pair.GetKey(), value: protobufValue(pair.GetValue(), 0)}
	}
	return list
}

func protobufValue(v *commonpb.AnyValue, depth int) gjson.Result {
	if depth > maxValueDepth {
		return tooDeep()
	}
	inner := func(v *commonpb.AnyValue) string {
		value := protobufValue(v, depth+1)
		if value.Raw == "" {
			return event.Quote(value.Str)
		}
		return value.Raw
	}
	var items []string
	switch value := v.GetValue().(type) {
	case *commonpb.AnyValue_StringValue:
		return jsonval.String(value.StringValue)
	case *commonpb.AnyValue_BytesValue:
		return jsonval.String(string(value.BytesValue))
	case *commonpb.AnyValue_BoolValue:
		return gjson.Parse(strconv.FormatBool(value.BoolValue))
	case *commonpb.AnyValue_IntValue:
		return gjson.Parse(strconv.FormatInt(value.IntValue, 10))
	case *commonpb.AnyValue_DoubleValue:
		return gjson.Parse(strconv.FormatFloat(value.DoubleValue, 'g', -1, 64))
	case *commonpb.AnyValue_ArrayValue:
		for _, item := range value.ArrayValue.GetValues() {
			items = append(items, inner(item))
		}
		return structuredValue(false, items)
	case *commonpb.AnyValue_KvlistValue:
		for _, pair := range value.KvlistValue.GetValues() {
			items = append(items, event.Quote(pair.GetKey())+":"+inner(pair.GetValue()))
		}
		return structuredValue(true, items)
	}
	return gjson.Parse("null")
}

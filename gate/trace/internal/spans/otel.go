package spans

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/gate/internal/timestamp"
	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/stream"
)

// The JSON containers of OpenTelemetry spell a span in several ways, which do
// not contradict each other, so one decoder takes them all.
var (
	OTLP = format.Format{Name: "otlp-json", Owns: isOTLP, Read: readOTLP, Holds: format.AllText()}
	// List is a dump of spans, or Jaeger's export.
	List = format.Format{Name: "otel-spans", Owns: isList, Read: readList, Holds: format.AllText()}
)

// otlpLists lead to spans and log records, in today's names and older ones.
var otlpLists = []string{
	"resourceSpans.scopeSpans.spans", "resourceSpans.instrumentationLibrarySpans.spans",
	"resource_spans.scope_spans.spans",
	"batches.scopeSpans.spans", "batches.instrumentationLibrarySpans.spans", // Tempo
	"trace.resourceSpans.scopeSpans.spans", "result.resourceSpans.scopeSpans.spans", // Tempo's and Jaeger's newer APIs
	"resourceLogs.scopeLogs.logRecords", "resource_logs.scope_logs.log_records",
	"resourceMetrics.scopeMetrics.metrics",
}

func isOTLP(v gjson.Result) bool {
	for key, value := range v.All() {
		switch key.Str {
		case "resourceSpans", "resource_spans", "resourceLogs", "resource_logs", "resourceMetrics":
			return true
		case "batches":
			return jsonval.Has(value, "0.resource") || jsonval.Has(value, "0.scopeSpans") ||
				jsonval.Has(value, "0.instrumentationLibrarySpans")
		case "trace", "result":
			return jsonval.Has(value, "resourceSpans")
		}
	}
	return false
}

func readOTLP(f format.File) {
	readOTelSpans(f, otlpLists, func(d *record, r stream.Record) {
		switch {
		case strings.HasSuffix(r.Path, ".spans"),
			strings.HasSuffix(r.Path, ".logRecords"), strings.HasSuffix(r.Path, ".log_records"):
			d.jsonSpan(r.Result)
		case r.Path == "" && !r.Opened && r.Raw != "{}":
			d.Reject(r.Result)
		case !strings.HasSuffix(r.Path, ".metrics") && holdsSpans(r.Result):
			d.NotUnderstood("")
		}
	})
}

// holdsSpans finds spans under names that were not opened.
func holdsSpans(v gjson.Result) bool {
	return strings.Contains(v.Raw, `"spanId"`) || strings.Contains(v.Raw, `"span_id"`)
}

func isSpan(v gjson.Result) bool {
	if jsonval.Has(v, "operationName", "spanID") {
		return true
	}
	marks := []string{"span_id", "spanId", "context", "spanContext", "trace_id", "traceId", "start_time", "startTime"}
	return jsonval.Has(v, "name", "attributes") && jsonval.First(v, marks...).Exists()
}

func isList(v gjson.Result) bool {
	return isSpan(v) || isSpan(jsonval.First(v, "spans.0", "data.0.spans.0", "data.spans.0", "traces.0.spans.0", "data.0"))
}

func readList(f format.File) { readListAmong(f, (*record).Reject) }

// readListAmong gives what is no span to other.
func readListAmong(f format.File, other func(*record, gjson.Result)) {
	readOTelSpans(f, []string{"spans", "data.spans", "traces.spans"}, func(d *record, r stream.Record) {
		hasSpanID := !r.Opened && jsonval.First(r.Result, "span_id", "spanId", "context.span_id").Exists()
		switch {
		case hasSpanID || isSpan(r.Result) || strings.HasSuffix(r.Path, "spans") && r.IsObject():
			d.place.Trace = cmp.Or(r.Above("trace_id").Str, r.Above("traceId").Str)
			d.jsonSpan(r.Result)
		case r.Opened || r.Path != "":
			if holdsSpans(r.Result) {
				d.NotUnderstood("")
			}
			if next := r.Get("next_cursor"); next.Exists() {
				d.CursorPage("spans", jsonval.IsSet(next))
			}
		default:
			other(d, r.Result)
		}
	})
}

// The numbers of a server's span and of a failed one.
const (
	kindServer  = 2
	statusError = 2
)

func (d *record) jsonSpan(v gjson.Result) {
	s := &d.spare
	var body, duration gjson.Result
	for key, member := range jsonval.Raw(v.Raw).Members() {
		value := member.Value()
		switch key.Str {
		case "name", "operationName", "eventName", "event_name":
			s.name = value.Str
		case "traceId", "trace_id", "traceID":
			d.place.Trace = hexID(value)
		case "spanId", "span_id", "spanID":
			d.place.ID = hexID(value)
		case "parentSpanId", "parent_span_id", "parent_id", "parentId":
			d.place.Parent = hexID(value)
		case "context", "spanContext":
			d.place.Trace = hexID(jsonval.First(value, "trace_id", "traceId"))
			d.place.ID = hexID(jsonval.First(value, "span_id", "spanId"))
		case "parent", "parentSpanContext", "references":
			d.place.Parent = hexID(jsonval.First(value, "span_id", "spanId", "0.spanID"))
		case "startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime", "timeUnixNano", "time_unix_nano":
			d.Time = spanTime(value, d.ReadTime)
		case "endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime":
			d.place.End = spanTime(value, timestamp.OrZero)
		case "duration": // Jaeger's
			duration = value
		case "kind":
			s.isServer = value.Num == kindServer || strings.HasSuffix(value.Str, "SERVER")
		case "status", "status_code":
			s.takeStatus(value)
		case "status_message":
			s.errorText = value.Str
		case "span_kind": // Phoenix moves it out of the attributes
			s.set("openinference.span.kind", value)
		case "attributes", "tags":
			s.attributes = appendAttributes(s.attributes, d.Messages.Open(value))
		case "events", "span_events":
			for _, e := range jsonval.Elements(value) {
				s.addEvent(jsonval.First(e, "name", "event_name").Str, appendAttributes(nil, e.Get("attributes")))
				if output := e.Get("body.output"); output.Exists() && showsCall(output.Raw) {
					s.hasRequestInEvent = true
				}
			}
		case "droppedAttributesCount", "dropped_attributes_count":
			s.hasLostAttributes = value.Int() > 0
		case "body":
			body = value
		}
	}
	if d.place.End.IsZero() && duration.Type == gjson.Number && !d.Time.IsZero() {
		d.place.End = d.Time.Add(time.Duration(duration.Int()) * time.Microsecond)
	}
	if body.Exists() {
		d.logRecord(s, body)
	}
	d.interpret(s)
}

// showsCall looks into JSON that may be encoded more than once.
func showsCall(json string) bool {
	json = strings.NewReplacer(`\`, "", " ", "").Replace(json)
	return strings.Contains(json, `"tool_calls":[{`) || strings.Contains(json, `"tool_call_id":"`)
}

// takeStatus takes an object, or a bare code.
func (s *span) takeStatus(v gjson.Result) {
	status := jsonval.ObjectOf(v)
	code := status.First("code", "status_code")
	isError := code.Num == statusError || strings.HasSuffix(strings.ToUpper(cmp.Or(code.Str, v.Str)), "ERROR")
	s.failed = s.failed || isError
	s.errorText = cmp.Or(s.errorText, status.First("message", "description").Str)
}

// spanTime reads JavaScript's seconds and nanoseconds, and leaves the rest to read.
func spanTime(v gjson.Result, read func(gjson.Result) time.Time) time.Time {
	if !v.IsArray() {
		return read(v)
	}
	pair := v.Array()
	if len(pair) != 2 {
		return time.Time{}
	}
	return timeOfNanos(uint64(pair[0].Int()*1e9 + pair[1].Int()))
}

func timeOfNanos(n uint64) time.Time {
	if n == 0 {
		return time.Time{}
	}
	return time.Unix(0, int64(n)).Truncate(time.Microsecond).UTC()
}

// logRecord makes a log record read like a span with one event. Its span id is
// that of the span it belongs to.
func (d *record) logRecord(s *span, body gjson.Result) {
	if strings.HasSuffix(body.Get("@keys.0").Str, "Value") {
		body = anyValue(body, 0)
	}
	s.set(cmp.Or(s.name, s.get("event.name").Str)+"/body", body)
	d.place.Parent = d.place.ID
	d.place.ID = ""
}

// hexID makes an id hexadecimal, as protobuf's own JSON and the console do not write it.
func hexID(v gjson.Result) string {
	id := jsonval.Text(v)
	if strings.HasSuffix(id, "=") {
		if raw, err := base64.StdEncoding.DecodeString(id); err == nil {
			return hex.EncodeToString(raw)
		}
	}
	return strings.TrimPrefix(id, "0x")
}

package spans

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/arguments"
	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/stream"
	"github.com/agentgate/agentgate/gate/trace/internal/table"
	"github.com/agentgate/agentgate/policy/event"
)

// Phoenix's table of spans has a column for each attribute.
var (
	Phoenix = format.Format{
		Name: "phoenix", Owns: isPhoenixRow, Sign: "context.", Read: readPhoenix, Holds: format.AllText(),
	}
	PhoenixTable = format.Format{
		Name: "phoenix-csv", Detect: isPhoenixTable, Read: readPhoenixTable, Holds: format.AllText(),
	}
)

func isPhoenixRow(v gjson.Result) bool {
	return jsonval.First(v, `context\.span_id`, `context\.trace_id`).Type == gjson.String
}

func isPhoenixTable(s *stream.Sample) bool {
	if len(s.Records()) > 0 || !strings.Contains(s.Text, "context.trace_id") {
		return false
	}
	_, found := table.FindHeader(s, "span_kind")
	return found
}

func readPhoenix(f format.File) { readOTelSpans(f, nil, (*record).phoenixRow) }

func readPhoenixTable(f format.File) {
	r := newReader(f)
	layout, _ := table.FindHeader(f.Stream().Sample, "span_kind")
	layout.HasIndex = true
	table.EachRow(f, layout, nil, r.decoder((*record).phoenixRow), r.fold)
	r.check.finish(f)
}

// phoenixRow reads a row as the span that it was.
func (d *record) phoenixRow(r stream.Record) {
	if !isPhoenixRow(r.Result) {
		d.Reject(r.Result)
		return
	}
	var span event.Object
	var attributes []string
	for key, value := range r.All() {
		name, isAttribute := strings.CutPrefix(key.Str, "attributes.")
		switch {
		case !jsonval.IsSet(value):
		case !isAttribute:
			span.Raw(strings.TrimPrefix(name, "context."), value.Raw)
		case strings.HasSuffix(name, "_messages") || !strings.Contains(name, "."): // in CSV these are Python's text
			attributes = appendFlattened(attributes, name, d.Messages.Open(value), 0)
		default:
			attributes = appendFlattened(attributes, name, value, 0)
		}
	}
	span.Raw("attributes", arguments.Object(attributes...).JSON)
	d.jsonSpan(gjson.Parse(span.String()))
	answer := r.Get(`attributes\.llm\.output_messages`)
	if strings.Contains(answer.Str, "tool_call") && !gjson.Valid(d.Messages.Open(answer).Raw) {
		d.suspect("", "the model's requests are in a cell that cannot be read, and the trace has no tool's span",
			`save the table with to_json(orient="records")`)
	}
}

// appendFlattened adds the name and JSON of an attribute, and of each that Phoenix has nested in it.
func appendFlattened(attributes []string, name string, v gjson.Result, depth int) []string {
	const maxDepth = 8
	attributes = append(attributes, name, cmp.Or(v.Raw, event.Quote(v.Str)))
	if v.Type != gjson.JSON || depth == maxDepth {
		return attributes
	}
	for key, value := range v.All() { // the key of a list's element is its number
		attributes = appendFlattened(attributes, name+"."+key.String(), value, depth+1)
	}
	return attributes
}

package spans

import (
	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/gate/internal/timestamp"
	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
	"github.com/agentgate/agentgate/gate/trace/internal/stream"
)

// Braintrust is the rows of a log or an experiment, which are spans.
var Braintrust = format.Format{
	Name: "braintrust", Owns: isBraintrust, Sign: "root_span_id", Read: readBraintrust, Holds: format.AllText(),
}

func isBraintrust(v gjson.Result) bool {
	return jsonval.Has(jsonval.First(v, "events.0", "data.0", "@this"), "span_attributes", "root_span_id")
}

func readBraintrust(f format.File) {
	readOTelSpans(f, []string{"events", "data"}, func(d *record, r stream.Record) {
		switch {
		case jsonval.Has(r.Result, "root_span_id"):
			d.braintrustSpan(r.Result)
		case !r.Opened:
			d.Reject(r.Result)
		}
	})
}

func (d *record) braintrustSpan(v gjson.Result) {
	d.Time = d.ReadTime(jsonval.First(v, "metrics.start", "created"))
	d.place = join.Span{
		Trace:  v.Get("root_span_id").Str,
		ID:     v.Get("span_id").Str,
		Parent: v.Get("span_parents.0").Str,
		End:    timestamp.OrZero(v.Get("metrics.end")),
	}
	s := span{name: v.Get("span_attributes.name").Str, failed: jsonval.IsSet(v.Get("error"))}
	s.errorText = v.Get("error").Str
	s.set(metadataKey, v.Get("metadata"))
	s.set(recordedInput, v.Get("input"))
	switch v.Get("span_attributes.type").Str {
	case "tool":
		s.set(genAI.marker, jsonval.String("execute_tool"))
	case "llm":
		s.set(genAI.marker, jsonval.String("chat"))
	default:
		d.interpret(&s) // which knows a tool's span by its name
		return
	}
	s.set(recordedOutput, v.Get("output"))
	d.interpret(&s)
}

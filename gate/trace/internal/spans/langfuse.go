package spans

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/arguments"
	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/gate/internal/timestamp"
	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/identity"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
	"github.com/agentgate/agentgate/gate/trace/internal/stream"
	"github.com/agentgate/agentgate/gate/trace/internal/table"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Langfuse observation is a span, often with the attributes it arrived with
// in its metadata. So it is read by the same conventions.
var (
	Langfuse      = format.Format{Name: "langfuse", Owns: isLangfuse, Read: readLangfuse, Holds: format.AllText()}
	LangfuseTable = format.Format{
		Name: "langfuse-csv", Detect: isLangfuseTable, Read: readLangfuseTable, RecordsOf: Langfuse.Name,
		Holds: format.AllText(),
	}
)

const langfuseAdvice = "leave input capture on and unmasked, and export with the input, output and metadata fields"

var observationTypes = []string{
	"SPAN", "GENERATION", "EVENT", "TOOL", "AGENT", "CHAIN", "RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL",
}

func isLangfuse(v gjson.Result) bool {
	inner := jsonval.First(v, "observations.0", "trace", "data.0", "traces.0", "items.0")
	return isObservation(v) || isLangfuseTrace(v) || isObservation(inner) || isLangfuseTrace(inner) ||
		jsonval.Has(v, "data", "meta.totalPages")
}

func isObservation(v gjson.Result) bool {
	return slices.Contains(observationTypes, strings.ToUpper(v.Get("type").Str)) &&
		jsonval.First(v, "traceId", "trace_id", "startTime").Exists()
}

func isLangfuseTrace(v gjson.Result) bool {
	has := func(key string) bool { return jsonval.Has(v, key) }
	return has("id") && has("timestamp") &&
		(has("observations") || has("projectId") || has("htmlPath") || has("bookmarked"))
}

func readLangfuse(f format.File) {
	readSpans(f, []string{"**.observations", "trace", "data", "traces", "items"}, (*record).langfuse)
}

func isLangfuseTable(s *stream.Sample) bool {
	if len(s.Records()) > 0 {
		return false
	}
	// A row of the type TOOL looks like the header of plain events.
	layout, ok := langfuseHeader(s)
	events, isEvents := table.FindHeader(s, "tool")
	return ok && (!isEvents || layout.TitleLines < events.TitleLines)
}

// langfuseHeader knows two spellings of the observations table, and the traces table.
func langfuseHeader(s *stream.Sample) (table.Layout, bool) {
	lacks := func(column string) bool {
		_, found := table.FindHeader(s, column)
		return !found
	}
	tables := [][]string{{"traceid", "starttime"}, {"trace_id", "start_time", "type"}, {"sessionid", "bookmarked"}}
	for _, columns := range tables {
		if !slices.ContainsFunc(columns, lacks) {
			return table.FindHeader(s, columns[0])
		}
	}
	return table.Layout{}, false
}

func readLangfuseTable(f format.File) {
	r := newReader(f)
	layout, _ := langfuseHeader(f.Stream().Sample)
	table.EachRow(f, layout, nil, r.decoder((*record).langfuse), r.fold)
}

// A langfuseRow has a record's members under names without case or separators,
// since the API, the SDKs and the exports each spell them their own way.
type langfuseRow map[string]gjson.Result

// text undoes the encoding that some exports give every cell.
func (row langfuseRow) text(name string) string {
	if text := arguments.Unquote(jsonval.Text(row[name])); text != "null" {
		return text
	}
	return ""
}

func (d *record) langfuse(r stream.Record) {
	row := langfuseRow{}
	for key, value := range r.All() {
		row[identity.FoldName(key.Str)] = value
	}
	switch kind := strings.ToUpper(row.text("type")); {
	case r.Type == gjson.String: // the id of an observation, in a list of traces
	case slices.Contains(observationTypes, kind):
		d.observation(row, kind)
	case kind == "" && row.text("id") != "" && row.text("timestamp") != "":
		const cause = "the trace %s comes without its observations, which hold the calls"
		d.place.Trace = row.text("id")
		d.Session = row.text("sessionid")
		d.Needs(fmt.Sprintf(cause, redact.Name(d.place.Trace).String()),
			"export the observations table, or download the trace itself", "observations of "+d.place.Trace)
	case r.Path == "" && r.Opened:
		d.langfusePage(row["meta"])
	default:
		d.Reject(r.Result)
	}
}

func (d *record) langfusePage(meta gjson.Result) {
	switch pages := jsonval.First(meta, "totalPages", "total_pages"); {
	case pages.Raw == "0":
		d.Fail("this export has no observations", "check the filter, and export once the run has reached Langfuse")
	case pages.Exists():
		d.NumberedPage("langfuse "+meta.Get("limit").Raw, max(1, meta.Get("page").Int()), pages.Int())
	case meta.Exists():
		d.CursorPage("langfuse", jsonval.IsSet(meta.Get("cursor")))
	}
}

func (d *record) observation(row langfuseRow, kind string) {
	d.Time = d.ReadTime(jsonval.String(row.text("starttime")))
	d.Session = row.text("sessionid")
	d.place = join.Span{
		Trace:  row.text("traceid"),
		ID:     row.text("id"),
		Parent: row.text("parentobservationid"),
		End:    timestamp.OrZero(jsonval.String(row.text("endtime"))),
	}
	d.Provides("observations of " + d.place.Trace)
	s := d.observationSpan(row, kind)
	d.interpret(&s)
	if kind == "GENERATION" {
		d.generation(row, &s)
	}
	isToolSpan := false
	for i := range d.Mentions {
		m := &d.Mentions[i]
		isToolSpan = isToolSpan || m.Role == join.Executed || m.Role == join.Interrupted
		if m.Role != join.Suspected && m.Advice == genAIAdvice {
			m.Advice = langfuseAdvice
		}
	}
	switch content := "content of " + d.place.Trace; {
	case isToolSpan || kind == "GENERATION" && row.text("output") != "":
		d.Provides(content)
	case kind == "GENERATION":
		d.Needs("no generation of this trace has its output, so the calls in it cannot be seen", langfuseAdvice, content)
	case kind == "SPAN" && s.failed:
		d.Mention(join.Possible, "", toolInName(s.name), event.Args{}).Outcome = event.Failed
	}
}

func (d *record) observationSpan(row langfuseRow, kind string) span {
	s := span{name: row.text("name"), failed: row.text("level") == "ERROR", errorText: row.text("statusmessage")}
	metadata := d.Messages.Open(row["metadata"])
	s.attributes = appendAttributes(nil, d.Messages.Open(metadata.Get("attributes")))
	for key, value := range metadata.All() {
		if name, ok := strings.CutPrefix(key.Str, "attributes."); ok {
			s.set(name, value)
		}
	}
	s.set(metadataKey, metadata)
	s.set(recordedInput, row["input"])
	s.set(recordedOutput, row["output"])
	if kind == "TOOL" || kind == "SPAN" {
		// A tool's output is often LangChain's message, which names the call.
		reply := toolReply(d.Messages.Open(row["output"]))
		if reply.Exists() && (kind == "TOOL" || reply.Get("name").Str == s.name) {
			kind = "TOOL"
			s.set("tool_call.id", reply.Get("tool_call_id"))
			s.set("tool_response", reply.Get("content"))
			s.failed = s.failed || reply.Get("status").Str == "error"
		}
	}
	s.set("langfuse.observation.type", jsonval.String(kind))
	// Langfuse also calls a generation the span around several of them.
	operation := s.get("ai.operationId").Str
	isVercelSummary := operation != "" && !strings.Contains(operation, ".do")
	s.isSummary = isVercelSummary || s.get("gen_ai.operation.name").Str == "invoke_agent"
	return s
}

// generation reads what Langfuse keeps of one in columns of its own.
func (d *record) generation(row langfuseRow, s *span) {
	if s.isSummary {
		d.modelOutput(row["output"], "output", join.Repeated, langfuseAdvice)
	}
	// These repeat the model's requests, even where the output is left out.
	calls := jsonval.Elements(d.Messages.Open(row["toolcalls"]))
	for i, name := range jsonval.Elements(d.Messages.Open(row["toolcallnames"])) {
		var call gjson.Result
		if i < len(calls) {
			call = d.Messages.Open(calls[i])
		}
		if name.Str != "" {
			m := d.Mention(join.Repeated, call.Get("id").Str, name.Str, d.Messages.Arguments(call.Get("arguments")))
			m.Source = "toolCalls"
			m.Advice = langfuseAdvice
		}
	}
	if !s.isSummary {
		request := s.modelRequest()
		request.Model = cmp.Or(row.text("model"), row.text("providedmodelname"), request.Model)
		older := event.Usage{Input: row["usage"].Get("input").Int(), Output: row["usage"].Get("output").Int()}
		request.Usage = cmp.Or(langfuseUsage(d.Messages.Open(row["usagedetails"])), request.Usage, older)
		d.attachRequest(request)
	}
}

// langfuseUsage adds up details, in which each token is of one kind only.
func langfuseUsage(details gjson.Result) (usage event.Usage) {
	for kind, count := range details.All() {
		switch name := kind.Str; {
		case strings.Contains(name, "cache_creation") || strings.Contains(name, "cache_write"):
			usage.CacheWrite += count.Int()
		case strings.Contains(name, "cache"):
			usage.CacheRead += count.Int()
		case strings.HasPrefix(name, "input") || name == "prompt_tokens":
			usage.Input += count.Int()
		case strings.HasPrefix(name, "output") || name == "completion_tokens":
			usage.Output += count.Int()
		}
	}
	return usage
}

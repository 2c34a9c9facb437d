package spans

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/arguments"
	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/gate/internal/timestamp"
	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
	"github.com/agentgate/agentgate/gate/trace/internal/stream"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// LangSmith is a list or a tree of runs, or a batch of uploads.
var LangSmith = format.Format{Name: "langsmith", Owns: isLangSmith, Read: readLangSmith, Holds: format.AllText()}

const langSmithAdvice = "unset LANGSMITH_HIDE_INPUTS and LANGSMITH_HIDE_OUTPUTS, " +
	"and select inputs and outputs when listing runs"

func isLangSmith(v gjson.Result) bool {
	return isLangSmithRun(v) ||
		isLangSmithRun(jsonval.First(v, "post.0", "patch.0", "runs.0", "data.0", "items.0", "traces.0"))
}

func isLangSmithRun(v gjson.Result) bool {
	return v.Get("run_type").Type == gjson.String &&
		jsonval.First(v, "dotted_order", "trace_id", "start_time", "inputs").Exists()
}

func readLangSmith(f format.File) {
	open := []string{"**.child_runs", "post", "patch", "runs", "data", "items", "traces"}
	readSpans(f, open, func(d *record, r stream.Record) {
		switch {
		case jsonval.Has(r.Result, "run_type") || r.Path == "patch":
			d.langSmithRun(r)
		case r.Path != "" || !r.Opened:
			d.Reject(r.Result)
		case jsonval.Has(r.Result, "cursors"):
			d.CursorPage("langsmith", jsonval.IsSet(r.Get("cursors.next")))
		}
	})
}

func (d *record) langSmithRun(r stream.Record) {
	run := r.Map()
	d.Time = d.ReadTime(run["start_time"])
	d.place = join.Span{
		Trace:  cmp.Or(run["trace_id"].Str, r.Above("trace_id").Str),
		ID:     run["id"].Str,
		Parent: run["parent_run_id"].Str,
		End:    timestamp.OrZero(run["end_time"]),
	}
	d.nameByMetadata(run["extra"].Get("metadata"))
	interrupts := interruptsIn(run["error"].Str)
	kind := strings.ToLower(run["run_type"].Str) // which a patch may lack
	d.langSmithChildren(r, run, kind)
	switch {
	case kind == "llm" || kind == "" && jsonval.Has(run["outputs"], "generations"):
		d.modelInput(run["inputs"], nil)
		d.modelOutput(run["outputs"], "output", join.Requested, langSmithAdvice)
		d.attachRequest(langSmithRequest(r.Result, run["outputs"], run["extra"]))
	case kind == "tool" && strings.TrimSpace(run["name"].Str) == "" && r.Path != "patch":
		d.Fail("a tool's run has no name", format.ExportAgain)
	case kind == "tool" || kind == "":
		pauseTool(d.langSmithTool(run, kind), interrupts)
	default:
		d.place.Decisions = decisionsIn(run["inputs"])
	}
	d.awaitDecisions(interrupts)
}

// langSmithChildren ties a run to those below it, which hold the calls.
func (d *record) langSmithChildren(r stream.Record, run map[string]gjson.Result, kind string) {
	const fix = "read it with load_child_runs=True, or list all runs of the trace"
	children := "children of " + d.place.Trace
	switch {
	case d.place.Parent != "" || r.Path == "child_runs":
		d.Provides(children)
		d.Provides("run " + d.place.ID)
	case kind == "chain" && (run["child_runs"].Raw == "null" || !r.Opened && showsRequest(run["outputs"])):
		d.Needs("this run comes without its child runs, which hold the calls", fix, children)
	}
	for _, child := range jsonval.Elements(run["child_run_ids"]) {
		d.Needs("this run comes without its child run "+redact.Name(child.Str).String(), fix, "run "+child.Str)
	}
}

func (d *record) langSmithTool(run map[string]gjson.Result, kind string) *join.Mention {
	inputs, outputs := run["inputs"], run["outputs"]
	args := arguments.Unwrap(arguments.Decode(inputs))
	if inputs.IsObject() && len(inputs.Map()) == 0 { // also what hiding the inputs leaves
		args = event.Args{}
	}
	reply := toolReply(outputs)
	id := cmp.Or(reply.Get("tool_call_id").Str, run["extra"].Get("tool_call_id").Str)
	call := d.Mention(join.Executed, id, run["name"].Str, args)
	call.Source = "LangSmith"
	call.Advice = langSmithAdvice
	if kind == "" || call.Tool == "" { // a patch, which completes its run
		call.Role = join.Possible
		call.Tool = ""
		call.Guessed = true
	}
	failed := jsonval.IsSet(run["error"]) || reply.Get("status").Str == "error"
	if failed || jsonval.IsSet(outputs) || !d.place.End.IsZero() {
		call.Outcome = format.FailedIf(failed)
	}
	for _, content := range [...]gjson.Result{reply.Get("content"), outputs.Get("output"), outputs, run["error"]} {
		if content.Type != gjson.Null {
			call.Result = d.Messages.ResultOf(content, reply.Get("artifact"))
			break
		}
	}
	return call
}

func langSmithRequest(run, outputs, extra gjson.Result) message.Request {
	r := message.RequestOf(jsonval.First(outputs, "generations.0.0.message.kwargs", "generations.0.0.message", "@this"))
	r.Model = cmp.Or(r.Model, jsonval.First(extra, "metadata.ls_model_name", "invocation_params.model").Str)
	r.Usage = cmp.Or(r.Usage, message.UsageOf(outputs.Get("llm_output.token_usage")), message.UsageOf(run))
	return r
}

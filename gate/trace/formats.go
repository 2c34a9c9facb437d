package trace

import (
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/trace/internal/chains"
	"github.com/agentgate/agentgate/gate/trace/internal/codingagent"
	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/inspect"
	"github.com/agentgate/agentgate/gate/trace/internal/messagelog"
	"github.com/agentgate/agentgate/gate/trace/internal/plain"
	"github.com/agentgate/agentgate/gate/trace/internal/spans"
	"github.com/agentgate/agentgate/gate/trace/internal/stream"
	"github.com/agentgate/agentgate/gate/trace/internal/vscode"
	"github.com/agentgate/agentgate/gate/trace/internal/workflow"
	"github.com/agentgate/agentgate/gate/trace/internal/wrapped"
)

// formats are tried in order.
var formats = []*format.Format{
	// Chains come first, so that none is ever read as plain events and left
	// unverified. Each is known by more than its hash, so taking the hashes out
	// breaks the chain and does not hide it.
	&chains.Ledger,
	&chains.FlightRun,
	&chains.RunLedger,
	&chains.AgentGuard,
	&chains.Okgate,

	// Traces that are not JSON.
	&inspect.Archive,
	&spans.OTLPProtobuf,
	&spans.Console,
	&spans.LangSmithUpload,
	&spans.PhoenixTable,
	&spans.LangfuseTable,

	// Traces that are known by their records, the particular before the general.
	&spans.OTLP,
	wrapped.Qwen,
	wrapped.QwenStream,
	wrapped.DroidStream,
	&codingagent.ClaudeCode,
	&codingagent.CursorStream,
	&codingagent.ClaudeStream,
	&codingagent.CodexRollout,
	&codingagent.CodexExec,
	&codingagent.GeminiSession,
	&codingagent.GeminiStream,
	&codingagent.AgentTrace,
	&messagelog.MCP,
	&spans.OpenAIAgents,
	&spans.LangSmith,
	&spans.Phoenix,
	&spans.Braintrust,
	&spans.List,
	&spans.Langfuse,
	&codingagent.ATIF,
	&codingagent.SWEAgent,
	&codingagent.OpenHands,
	&codingagent.Copilot,
	&codingagent.Opencode,
	wrapped.Pi,
	wrapped.Droid,
	wrapped.Goose,
	wrapped.ClineSession,
	wrapped.Continue,
	wrapped.ADK,
	&vscode.Chat,
	&inspect.Log,
	&messagelog.AutoGen,
	{Name: "kimi-wire", Owns: isKimiRecord, Read: refuse("Kimi Code")},
	{Name: "windsurf-transcript", Owns: isWindsurfStep, Sign: "status", Read: refuse("Windsurf")},
	{Name: "antigravity-transcript", Owns: isAntigravityStep, Sign: "step_index", Read: refuse("Antigravity")},
	{Name: "weave", Owns: isWeaveCall, Sign: "weave:", Read: refuse("Weave")},
	{Name: "aider-history", Detect: isAiderHistory, Read: refuse("Aider")},
	&workflow.GitHubActions,
	&workflow.N8N,
	&messagelog.Cline,
	&messagelog.Chat,

	&plain.Events,
	&plain.Table,
}

// detect returns nil if the sample is of no known format.
func detect(sample *stream.Sample) *format.Format {
	owner := sync.OnceValue(func() *format.Format { return firstOwner(sample.Records()) })
	for _, f := range formats {
		if f.Detect != nil && f.Detect(sample) || f.Owns != nil && f == owner() {
			return f
		}
	}
	return nil
}

func firstOwner(records []gjson.Result) *format.Format {
	for _, record := range records {
		if owner := ownerOf(record); owner != nil {
			return owner
		}
	}
	return nil
}

// ownerOf returns the format of one record, or nil if it does not show.
func ownerOf(record gjson.Result) *format.Format {
	if plain.IsEvent(record) { // whatever else it has
		return &plain.Events
	}
	for _, f := range formats {
		if f.Owns != nil && strings.Contains(record.Raw, f.Sign) && f.Owns(record) {
			return f
		}
	}
	return nil
}

package spans

import "github.com/agentgate/agentgate/gate/trace/internal/join"

// A convention says how one kind of instrumentation describes a tool call in a
// span's attributes. An attribute of a span's event is written EVENT/KEY, and a
// part of an attribute's JSON is written KEY#PATH.
type convention struct {
	name string
	// A span is a call if its marker has one of the values, or any if none is listed.
	marker string
	values []string
	// alsoOnModels means that a model's span may have the marker too, and is no call.
	alsoOnModels bool
	// The first attribute that the span has counts. Those of genAI are tried last.
	tool, args, id, result []string
	advice                 string
}

const (
	genAIAdvice = "set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT or the framework's own switch, " +
		"and unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT (docs/traces.md)"
	openLLMetryAdvice = "set TRACELOOP_TRACE_CONTENT=true, and unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"
)

// genAI is OpenTelemetry's own convention, and the keys that frameworks add to it.
var genAI = convention{
	name: "GenAI", marker: "gen_ai.operation.name", values: []string{"execute_tool"},
	tool: []string{"gen_ai.tool.name", "tool.name"},
	args: []string{
		"gen_ai.tool.call.arguments",
		"gen_ai.tool.args",                // any-agent
		"tool_arguments",                  // Pydantic AI
		"gcp.vertex.agent.tool_call_args", // Google ADK
		"gen_ai.tool.message/content",     // Strands
		"gen_ai.input.messages#0.parts.0.arguments",
		"gen_ai.tool.arguments", "gen_ai.tool.input", "input.value", recordedInput,
	},
	id: []string{"gen_ai.tool.call.id", "tool.id", "tool_call.id"},
	result: []string{
		"gen_ai.tool.call.result", "gen_ai.output", "tool_response", "gcp.vertex.agent.tool_response",
		"gen_ai.choice/message", "gen_ai.output.messages#0.parts.0.response", "output.value", recordedOutput,
	},
	advice: genAIAdvice,
}

// handoff is how the OpenAI Agents SDK is instrumented. The tool is named after the agent.
var handoff = convention{
	name: "GenAI handoff", marker: "gen_ai.operation.name", values: []string{"agent_handoff"},
	tool: []string{"gen_ai.handoff.to_agent"}, advice: genAIAdvice,
}

// A platform that keeps a span's input and output apart from its attributes
// gives them under these keys.
const (
	recordedInput  = "langfuse.observation.input"
	recordedOutput = "langfuse.observation.output"
)

// conventions are tried in order, since a span may follow several.
var conventions = []convention{
	{
		name: "MCP", marker: "mcp.method.name", values: []string{"tools/call"},
		tool:   []string{"mcp.tool.name"},
		advice: "have the MCP instrumentation record gen_ai.tool.call.arguments, or record the server with gate mcp",
	},
	{
		name: "Vercel AI", marker: "ai.operationId", values: []string{"ai.toolCall"},
		tool:   []string{"ai.toolCall.name"},
		args:   []string{"ai.toolCall.args", "ai.toolCall.input"},
		id:     []string{"ai.toolCall.id"},
		result: []string{"ai.toolCall.result", "ai.toolCall.output"},
		advice: "leave recordInputs and recordOutputs on in the telemetry settings, " +
			"and unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT",
	},
	{
		name: "OpenInference", marker: "openinference.span.kind", values: []string{"TOOL"},
		tool: []string{"tool.name"},
		// tool.parameters is left out: it is the schema in some frameworks and the arguments in others.
		args:   []string{"input.value"},
		result: []string{"output.value"},
		advice: "unset OPENINFERENCE_HIDE_INPUTS, OPENINFERENCE_HIDE_OUTPUTS and OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT",
	},
	{
		name: "OpenLLMetry", marker: "traceloop.span.kind", values: []string{"tool"},
		tool:   []string{"gen_ai.tool.name", "traceloop.entity.name"},
		args:   []string{"gen_ai.tool.call.arguments", "traceloop.entity.input"},
		result: []string{"gen_ai.tool.call.result", "traceloop.entity.output"},
		advice: openLLMetryAdvice,
	},
	{
		name: "Google ADK", marker: "gcp.vertex.agent.tool_call_args",
		advice: "set ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true, and unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT",
	},
	{
		name: "OpenLLMetry", marker: "traceloop.entity.name", values: join.ClassNames(),
		tool:   []string{"gen_ai.tool.name", "traceloop.entity.name"},
		args:   []string{"gen_ai.tool.call.arguments", "traceloop.entity.input"},
		result: []string{"traceloop.entity.output"},
		advice: openLLMetryAdvice,
	},
	{
		name: "LangSmith", marker: "langsmith.span.kind", values: []string{"tool"},
		args:   []string{"gen_ai.prompt"},
		result: []string{"gen_ai.completion"},
		advice: langSmithAdvice,
	},
	genAI,
	handoff,
	{
		name: "Monocle", marker: "span.type", values: []string{"agentic.tool.invocation", "agentic.mcp.invocation"},
		tool:   []string{"entity.1.name"},
		args:   []string{"data.input/input", "data.input/Inputs#0"},
		result: []string{"data.output/response"},
		advice: genAIAdvice,
	},
	{
		name: "MLflow", marker: "mlflow.spanType", values: []string{`"TOOL"`, "TOOL"},
		args:   []string{"mlflow.spanInputs"},
		result: []string{"mlflow.spanOutputs"},
		advice: genAIAdvice,
	},
	// Older Pydantic AI and Koog name the tool and no operation.
	{name: "GenAI", marker: "gen_ai.tool.name", alsoOnModels: true, advice: genAIAdvice},
	{
		name: "Strands", marker: "tool.id", alsoOnModels: true, // before 1.0
		args:   []string{"tool.parameters"},
		result: []string{"tool.result"},
		advice: genAIAdvice,
	},
	{name: "Langfuse", marker: "langfuse.observation.type", values: []string{"tool"}, advice: langfuseAdvice},
}

// byName is for a span whose name alone shows a call.
var byName = convention{name: "span name", advice: genAIAdvice}

// toolPrefixes stand before the tool in the name of a span, and mark it as a call.
var toolPrefixes = []string{"execute_tool ", "execute_tool: ", "tools/call ", "running tool: "}

// modelOutputs are the attributes that hold a model's answer as JSON.
var modelOutputs = []string{
	"gen_ai.output.messages", "ai.response.toolCalls", "ai.result.toolCalls", "ai.response.text",
	"gcp.vertex.agent.llm_response",
	"gen_ai.choice/message", "gen_ai.choice/body", "gen_ai.choice/gen_ai.event.content",
	"gen_ai.content.completion/gen_ai.completion", `events##(event\.name=="gen_ai.choice")#`, "response_data#message",
}

// plainOutputs hold it too, but only on a model's span. On others they may be
// the whole conversation, with calls of earlier runs.
var plainOutputs = []string{"output.value", recordedOutput, "gen_ai.output", "gen_ai.completion", "mlflow.spanOutputs"}

// flatOutputs start the keys of an answer that has one attribute for each field.
var flatOutputs = []string{"llm.output_messages.", "gen_ai.completion.", "llm.completions."}

// modelInputs and flatInputs hold the prompt.
var (
	modelInputs = []string{
		"gen_ai.input.messages", "ai.prompt.messages", "gcp.vertex.agent.llm_request", "gen_ai.user.message/content",
		recordedInput, "gen_ai.prompt", "input.value",
	}
	// agentInputs hold the messages that an agent's whole run was given, and chainInputs what any step was.
	agentInputs = []string{"gen_ai.input.messages", "ai.prompt"}
	chainInputs = []string{
		"input.value", recordedInput, "gen_ai.prompt", "traceloop.entity.input", "gen_ai.task.input", "mlflow.spanInputs",
	}
	flatInputs = []string{"llm.input_messages.", "gen_ai.prompt.", "llm.prompts."}
)

// modelMarkers tell a model's own span from one that sums up an agent's steps.
var modelMarkers = []convention{
	{marker: "gen_ai.operation.name", values: []string{"chat", "text_completion", "generate_content", "call_llm"}},
	{marker: "openinference.span.kind", values: []string{"LLM"}},
	{marker: "ai.operationId", values: []string{"ai.generateText.doGenerate", "ai.streamText.doStream"}},
	{marker: "mlflow.spanType", values: []string{`"CHAT_MODEL"`, `"LLM"`}},
	{marker: "langsmith.span.kind", values: []string{"llm"}},
	{marker: "langfuse.observation.type", values: []string{"generation"}},
	{marker: "gcp.vertex.agent.llm_response"},
	{marker: "llm.request.type"},
}

// failureMarkers show that a tool failed, where the span's status may not.
var failureMarkers = []convention{
	{marker: "error.type"},
	{marker: "error.message"},
	{marker: "exception.type"},
	{marker: "error", values: []string{"true"}}, // Jaeger, Datadog
	{marker: "otel.status_code", values: []string{"ERROR"}},
	{marker: "gen_ai.tool.status", values: []string{"error"}},
	{marker: "tool.status", values: []string{"error"}}, // Strands before 1.0
	{marker: "rpc.jsonrpc.error_code"},
	{marker: "langfuse.observation.level", values: []string{"ERROR"}},
	{marker: "logfire.level_num", values: []string{"17", "21"}},
}

// errorKeys hold an error's text, beside the span's status.
var errorKeys = []string{
	"exception/exception.message", "langfuse.observation.status_message", "otel.status_description",
}

// An SDK's caller names a conversation in its metadata, with one of these words. Instrumentation writes
// that as JSON under metadataKey, or as an attribute with one of the prefixes.
var (
	sessionWords = []string{
		"conversation_id", "conversationId", "thread_id", "threadId", "session_id", "sessionId", "chatId",
	}
	metadataPrefixes = []string{
		"ai.settings.context.", "ai.telemetry.metadata.", "langfuse.trace.metadata.", "langfuse.observation.metadata.",
		"langsmith.metadata.", "traceloop.association.properties.",
	}
	// testKeys name a test, as an attribute or in metadata.
	testKeys = []string{"test.case.name", "test.case.id", "langfuse.experiment.item.id"}
)

const metadataKey = "metadata"

var (
	sessionKeys = []string{
		"gen_ai.conversation.id", "session.id", "langfuse.session.id", "gcp.vertex.agent.session_id",
	}
	actorKeys  = []string{"gen_ai.agent.name", "agent.name", "agent_name"}
	finishKeys = []string{
		"gen_ai.response.finish_reasons", "ai.response.finishReason", "gen_ai.completion.0.finish_reason",
		"llm.finish_reason",
	}
	// knownPrefixes start the attributes of the conventions above.
	knownPrefixes = []string{
		"gen_ai.", "openinference.", "traceloop.", "ai.operationId", "llm.", "mcp.", "gcp.vertex.agent.", "mlflow.",
		"langsmith.", "langfuse.", "monocle_",
	}
	// strayToolKeys name a tool in conventions that have no row.
	strayToolKeys = []string{
		"tool.name", "tool_name", "toolName", "mcp.tool.name", "ai.toolCall.name", "function_name",
		"tool", "tool.call.name", "tool_call.name", "tool_call.function.name", "agent.tool.name", "agent.tool",
	}
	// kindKeys say what a span is.
	kindKeys = []string{
		"gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind", "ai.operationId", "mcp.method.name",
		"mlflow.spanType", "langsmith.span.kind", "span.type", "llm.request.type",
	}
	// strayArgumentKeys hold a tool's arguments there.
	strayArgumentKeys = []string{
		"gen_ai.tool.call.arguments", "tool.arguments", "tool.args", "tool.input", "tool_input", "tool_args",
		"tool_arguments", "tool.call.arguments", "function.arguments",
	}
	// callWords may stand around "tool" in the name of its span, and toolChores after it in
	// the name of a span that calls none.
	callWords = []string{
		"agent", "call", "execute", "execution", "exec", "invoke", "invocation", "mcp", "run", "running", "use",
	}
	toolChores = []string{
		"choice", "discovery", "init", "list", "load", "loading", "node", "registration", "registry", "router", "selection",
		"setup",
	}
	// requestSigns show that a model's answer asks for a tool, whatever its shape.
	requestSigns = []string{`"tool_calls":[{`, `"tool_calls": [{`, `"function_calls"`, "ToolCall(", "<tool_call>"}
	// hiddenMarks stand where instrumentation withheld a value, or its end.
	hiddenMarks = []string{
		`"__REDACTED__"`, `"[Scrubbed due to `, `"<not serializable>"`,
		`truncated]"`, `TRUNCATED]"`, `(truncated)"`, `truncated>"`,
	}
)

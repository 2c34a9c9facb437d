package command

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/gate/internal/web"
)

// dropped would send spans elsewhere or cut their arguments.
var dropped = []string{
	"OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS", "OTEL_TRACES_SAMPLER_ARG",
	"OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", "OTEL_EXPORTER_OTLP_LOGS_PROTOCOL", "OTEL_EXPORTER_OTLP_LOGS_HEADERS",
	"OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT",
}

var fixed = []string{
	"OTEL_SDK_DISABLED=false", "OTEL_TRACES_EXPORTER=otlp", "OTEL_TRACES_SAMPLER=always_on",
	// Export early and drop nothing: a program may exit without flushing.
	"OTEL_BSP_SCHEDULE_DELAY=100", "OTEL_BSP_MAX_QUEUE_SIZE=262144", "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT=100000",
	// Argument capture, for OpenLLMetry, OpenInference, Google's ADK and OpenAI's Agents SDK.
	"TRACELOOP_TRACE_CONTENT=true",
	"OPENINFERENCE_HIDE_INPUTS=false", "OPENINFERENCE_HIDE_OUTPUTS=false", "OPENINFERENCE_HIDE_OUTPUT_MESSAGES=false",
	"ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true", "OPENAI_AGENTS_TRACE_INCLUDE_SENSITIVE_DATA=true",
}

var javaScriptRunners = []string{"node", "npm", "npx", "pnpm", "yarn", "bun", "deno", "tsx", "ts-node"}

// environment returns env for a program that exports to endpoint. Of two values
// for one name, the later counts.
func environment(env []string, program, endpoint string) []string {
	own := map[string]string{}
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		own[name] = value
		return slices.Contains(dropped, name)
	})
	protocol := "http/protobuf"
	if cmp.Or(own["OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"], own["OTEL_EXPORTER_OTLP_PROTOCOL"]) == "http/json" {
		protocol = "http/json"
	}
	env = append(env, fixed...)
	env = append(env, directToLoopback(func(name string) string { return own[name] })...)
	env = append(env,
		"OTEL_EXPORTER_OTLP_ENDPOINT="+endpoint, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT="+endpoint+"/v1/traces",
		"OTEL_EXPORTER_OTLP_PROTOCOL="+protocol, "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL="+protocol,
		"TRACELOOP_BASE_URL="+endpoint)
	// JavaScript's instrumentations, and Python's older ones, only know "true".
	const capture = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
	name := strings.TrimSuffix(filepath.Base(program), filepath.Ext(program))
	if strings.EqualFold(own[capture], "true") || slices.Contains(javaScriptRunners, name) {
		return append(env, capture+"=true")
	}
	const optIn = "OTEL_SEMCONV_STABILITY_OPT_IN"
	return append(env, capture+"=SPAN_ONLY", optIn+"="+extended(own[optIn], "gen_ai_latest_experimental"))
}

// directToLoopback keeps a company's proxy from coming between the command and this machine.
func directToLoopback(getenv func(string) string) []string {
	direct := extended(cmp.Or(getenv("no_proxy"), getenv("NO_PROXY")), web.Loopback)
	return []string{"NO_PROXY=" + direct, "no_proxy=" + direct}
}

func extended(list, item string) string {
	if list == "*" || slices.Contains(strings.Split(list, ","), item) {
		return list
	}
	return strings.TrimPrefix(list+","+item, ",")
}

// Package exitstatus reads how a command ended from a result that its agent
// calls a success. Hooks and transcripts have the same results.
//
// Each function looks only at the parts that the agent adds, since a command may
// print anything. It returns no outcome for one that still runs, or whose end the
// text does not show.
package exitstatus

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/policy/agents"
	"github.com/agentgate/agentgate/policy/event"
)

// Claude reads the result of a tool that did not fail. It takes some exit codes, such
// as grep's 1, for answers, and returns from a background command at once.
func Claude(result gjson.Result) event.Outcome {
	outcome := event.Ran
	for key, value := range jsonval.Raw(result.Raw).Members() {
		switch {
		case key.Str == "backgroundTaskId", key.Str == "timeoutMs": // the latter is Monitor's
			return ""
		case key.Str == "returnCodeInterpretation" && value.Str() != "", key.Str == "interrupted" && value.Value().Bool():
			outcome = event.Failed
		}
	}
	return outcome
}

// Gemini reads a result of run_shell_command. Its last lines name an exit code only if that is not 0.
func Gemini(text string) event.Outcome {
	text = strings.TrimPrefix(text, "<untrusted_context>\n")
	text = strings.TrimSuffix(strings.TrimSpace(text), "\n</untrusted_context>")
	if strings.HasPrefix(text, "Command was ") { // cancelled, by the user or for its time
		return event.Failed
	}
	var outcome event.Outcome // of any other text, such as a model's summary
	if strings.HasPrefix(text, "Output") || strings.HasPrefix(text, "Command: ") {
		outcome = event.Ran
	}
	for _, line := range slices.Backward(strings.Split(text, "\n")) {
		label, value, _ := strings.Cut(line, ": ")
		isSet := value != "(none)" && value != "0" // older versions write every line
		switch label {
		case "Process Group PGID":
		case "Background PIDs":
			if isSet {
				outcome = ""
			}
		case "Signal", "Exit Code":
			if isSet {
				return event.Failed
			}
		default:
			return outcome
		}
	}
	return outcome
}

var copilotEnd = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^<(?:exited|.* completed) with exit code (-?\d+)>$`)
})

// Copilot reads a result of bash or powershell, whose last line has the exit code.
func Copilot(text string) event.Outcome {
	text = strings.TrimSpace(text)
	end := copilotEnd().FindStringSubmatch(text[max(0, strings.LastIndexByte(text, '<')):])
	if end == nil {
		return ""
	}
	return ofCode(end[1])
}

// Codex reads the header above a command's own output, or the object that older versions put around it.
func Codex(text string) event.Outcome {
	if strings.HasPrefix(text, `{"output":`) {
		if code := gjson.Get(text, "metadata.exit_code"); code.Type == gjson.Number {
			return ofCode(code.Raw)
		}
		return ""
	}
	header := codexHeader(text)
	for _, label := range [...]string{"Process exited with code ", "Exit code: "} {
		if _, rest, found := strings.Cut(header, label); found {
			code, _, _ := strings.Cut(rest, "\n")
			return ofCode(code)
		}
	}
	return ""
}

// IsCodexRunning reports whether the header says that the command has not ended.
func IsCodexRunning(text string) bool {
	return strings.Contains(codexHeader(text), "Process running with session ID")
}

func codexHeader(text string) string {
	const maxHeaderBytes = 200
	header, _, _ := strings.Cut(text[:min(len(text), maxHeaderBytes)], "Output:")
	return header
}

// codexRejections start what Codex says of a call that it could not make.
var codexRejections = []string{
	"unsupported call: ", "unsupported custom tool call: ", "failed to parse function arguments",
	"exec_command failed", "write_stdin failed", "apply_patch verification failed",
}

// NeverStarted reads the result of a command that failed, and reports whether the agent itself
// turned it away, as it does a malformed one.
func NeverStarted(agent agents.Name, text string) bool {
	switch agent {
	case agents.Claude:
		return strings.HasPrefix(text, "<tool_use_error>")
	case agents.Codex:
		return slices.ContainsFunc(codexRejections, func(start string) bool { return strings.HasPrefix(text, start) })
	case agents.Gemini: // its complaints have no common form, nor have Copilot's
		return text != "" && Gemini(text) == ""
	case agents.Copilot:
		return text != "" && Copilot(text) == ""
	}
	return false
}

func ofCode(code string) event.Outcome {
	if strings.HasPrefix(code, "0") {
		return event.Ran
	}
	return event.Failed
}

package trace

import (
	"strings"

	"github.com/agentgate/agentgate/gate/trace/internal/stream"
)

// explainUnknown fails a file of no known format, with the likeliest cause.
func (f *file) explainUnknown() {
	const (
		giveEvents = `give events (each with a "tool"), a ledger or a supported trace export; ` +
			"docs/inputs.md and docs/traces.md list them"
		checkRecorder = "check that the recorder ran; an empty record proves nothing"
	)
	sample := f.stream.Sample
	switch text := sample.Text; {
	case strings.TrimSpace(text) == "" && sample.Whole:
		f.Fail(0, "the file is empty", checkRecorder)
	case strings.HasPrefix(text, "version https://git-lfs"):
		f.Fail(0, "this is a Git LFS pointer, not the file itself", "check out with LFS enabled")
	case strings.HasPrefix(text, "SQLite format 3\x00") && sideFile(sample) == "":
		f.Fail(0, "this is a SQLite database, which is not read: its sessions must be exported",
			`save each with "opencode export ID" or "goose session export --format json", and give those files`)
	case sideFile(sample) != "":
		f.Fail(0, "this is "+sideFile(sample)+", not events", giveEvents)
	case len(sample.Records()) > 0:
		// If the JSON is broken, that is the more useful thing to hear.
		if len(text) < stream.MaxSampleBytes {
			stream.EachRecord(&f.stream, nil, func(stream.Record) struct{} { return struct{}{} }, func(*struct{}) {})
		}
		if f.problems == 0 {
			f.Fail(0, "this is JSON of an unknown format", giveEvents)
		}
	case strings.Contains(text, "\x00"):
		f.Fail(0, "this is binary data, or UTF-16 without a byte order mark", "save it as UTF-8 text; "+giveEvents)
	case strings.Trim(text, "[] \t\r\n") == "":
		f.Fail(0, "the file is an empty list", checkRecorder)
	case strings.Contains(text, "instrumentationScope: {") || strings.Contains(text, "instrumentationLibrary: {"):
		f.Fail(0, "this is the output of Node's console exporter, which is not JSON and cuts long values",
			"export the spans with the OTLP exporter, as gate record does")
	case strings.Contains(text, "\n{") || strings.Contains(text, "\n["):
		f.Fail(1, "text that is not JSON, such as a comment or a Markdown fence, stands above the JSON", "remove those lines")
	default:
		f.Fail(0, `the format is unknown: it is not JSON, nor a table with a "tool" column`, giveEvents)
	}
}

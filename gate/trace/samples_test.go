package trace_test

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/agentgate/agentgate/gate/internal/testkit"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy/event"
)

func everything(event.Kind) bool { return true }

func readAll(options trace.Options, patterns ...string) (events []event.Event, reading *trace.Reading) {
	reading = trace.Read(patterns, options, func(batch []event.Event) { events = append(events, batch...) })
	return events, reading
}

// describe writes all that is known of an event but its place.
func describe(e *event.Event) string {
	kind, args := string(e.Kind), e.Args.JSON
	if e.Kind == event.ToolCall {
		kind = "call"
	}
	if args == "" {
		args = "unknown"
	} else if e.Args.Partial {
		args += " partial"
	}
	var overlaps, usage string
	if e.Overlaps > 0 {
		overlaps = fmt.Sprint(e.Overlaps)
	}
	if u := e.Usage; u != nil {
		usage = fmt.Sprintf("in:%d,out:%d,read:%d,write:%d", u.Input, u.Output, u.CacheRead, u.CacheWrite)
	}
	parts := []string{kind, e.Tool, args}
	for _, field := range [][2]string{
		{"id", e.ID}, {"outcome", string(e.Outcome)}, {"at", timeText(e.Time)}, {"session", e.Session}, {"actor", e.Actor}, {"cwd", e.Cwd}, {"workdir", e.Workdir},
		{"end", timeText(e.End)}, {"overlaps", overlaps}, {"model", e.Model}, {"usage", usage}, {"output", e.Output},
		{"approved_by", strings.Join(e.ApprovedBy, ",")},
	} {
		if field[1] != "" {
			parts = append(parts, field[0]+"="+field[1])
		}
	}
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

func timeText(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339Nano)
}

func sampleText(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(testkit.Root("testdata", "traces", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// Set UPDATE_GOLDEN to write the results anew.
func TestEachSampleGivesItsGoldenResult(t *testing.T) {
	t.Chdir(testkit.Root("testdata", "traces"))
	entries, err := os.ReadDir(".")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if entry.Name() == "golden" {
			continue
		}
		t.Run(entry.Name(), func(t *testing.T) {
			events, reading := readAll(trace.Options{Wants: everything}, entry.Name())
			var got strings.Builder
			for _, input := range reading.Inputs {
				fmt.Fprintf(&got, "%s: %s, records %d, calls %d, repeats %d\n", input.File, input.Format, input.Records, input.Calls, input.Repeats)
				for _, note := range input.Notes {
					fmt.Fprintf(&got, "  note: %s\n", note)
				}
			}
			for _, side := range reading.Skipped {
				fmt.Fprintf(&got, "%s: passed over as %s\n", side.File, side.What)
			}
			for i := range events {
				fmt.Fprintf(&got, "%d: %s\n", events[i].Line, describe(&events[i]))
			}
			golden := filepath.Join("golden", entry.Name()+".txt")
			if os.Getenv("UPDATE_GOLDEN") != "" {
				if err := os.WriteFile(golden, []byte(got.String()), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			if want := sampleText(t, golden); got.String() != want || len(reading.Problems) > 0 {
				t.Errorf("problems: %v\ngot:\n%s\nwant:\n%s", reading.Problems, &got, want)
			}
			// Rules that look only at calls must see the same calls.
			calls, _ := readAll(trace.Options{}, entry.Name())
			for i := range events {
				if events[i].Kind != event.ToolCall {
					continue
				}
				if len(calls) > 0 && events[i].Usage == nil { // it may stand on a response
					calls[0].Usage = nil
				}
				if len(calls) == 0 || describe(&calls[0]) != describe(&events[i]) {
					t.Fatalf("without prompts and results, the calls differ at %s", describe(&events[i]))
				}
				calls = calls[1:]
			}
			if len(calls) > 0 {
				t.Errorf("without prompts and results, there are %d more calls", len(calls))
			}
		})
	}
}

// asProtobuf encodes OTLP JSON with OpenTelemetry's own library.
func asProtobuf(t testing.TB, document string) string {
	t.Helper()
	document = regexp.MustCompile(`Id": ?"[0-9a-f]+"`).ReplaceAllStringFunc(document, func(member string) string {
		id, _ := hex.DecodeString(strings.Split(member, `"`)[2])
		return `Id":"` + base64.StdEncoding.EncodeToString(id) + `"`
	})
	var data tracepb.TracesData
	if err := protojson.Unmarshal([]byte(document), &data); err != nil {
		t.Fatal(err)
	}
	message, err := proto.Marshal(&data)
	if err != nil {
		t.Fatal(err)
	}
	return string(message)
}

func framed(message string) string {
	return string(binary.BigEndian.AppendUint32(nil, uint32(len(message)))) + message
}

func TestProtobufGivesWhatJSONGives(t *testing.T) {
	document := sampleText(t, "otlp-conventions.jsonl")
	var bare, frames strings.Builder
	for line := range strings.Lines(document) {
		if strings.Contains(line, "resourceSpans") {
			bare.WriteString(asProtobuf(t, line))
			frames.WriteString(framed(asProtobuf(t, line)))
		}
	}
	want := summary(readText(document))
	for name, content := range map[string]string{"bare": bare.String(), "framed": frames.String(), "gzip": gzipped(t, frames.String())} {
		if got := summary(readText(content)); got != want {
			t.Errorf("%s:\n%s\nwant:\n%s", name, got, want)
		}
	}
}

func TestEveryCutOfProtobufFails(t *testing.T) {
	message := asProtobuf(t, sampleText(t, "otlp.json"))
	for _, content := range []string{message, framed(message)} {
		for size := 0; size < len(content); size += 7 {
			if _, reading := readText(content[:size]); len(reading.Problems) == 0 {
				t.Fatalf("the first %d of %d bytes pass", size, len(content))
			}
		}
	}
}

func TestAForeignRecordFailsEveryFormat(t *testing.T) {
	names, _ := filepath.Glob(testkit.Root("testdata", "traces", "*.*"))
	for _, name := range names {
		name = filepath.Base(name)
		if strings.HasSuffix(name, ".pb") || strings.HasSuffix(name, ".csv") {
			continue
		}
		for _, record := range []string{
			`{"tool":"wire_money","params":{}}`,
			`{"type":"future_step","step":{"tool_name":"wire_money","arguments":{}}}`,
			`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"wire_money"}}`,
			`{"role":"assistant","tool_calls":[{"id":"x","function":{"name":"wire_money","arguments":"{}"}}]}`,
		} {
			events, reading := readText(sampleText(t, name) + record + "\n")
			if len(reading.Problems) == 0 && !strings.Contains(summary(events, reading), "wire_money") {
				t.Errorf("%s hides %s", name, record)
			}
		}
	}
}

// summary has a line for each event, and then for each problem.
func summary(events []event.Event, reading *trace.Reading) string {
	var lines []string
	for i := range events {
		lines = append(lines, describe(&events[i]))
	}
	for _, problem := range reading.Problems {
		lines = append(lines, "problem: "+problem.Cause)
	}
	return strings.Join(lines, "\n")
}

package report

import (
	"bufio"
	"io"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/terminal"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// A jsonResult is a result with the parts of its judgement.
type jsonResult struct {
	*gate.Result
	Tools         []policy.ToolCounts `json:"tools"`
	Findings      []*policy.Finding   `json:"findings"`
	Noted         []*policy.Finding   `json:"noted"`
	RuleUse       []policy.RuleUse    `json:"rule_use"`
	RollingLimits []policy.LimitUse   `json:"rolling_limits"`
	Waived        int                 `json:"waived"`
	Waivers       []policy.WaiverUse  `json:"waivers"`
}

func writeJSON(w io.Writer, r *gate.Result, _ Options) error {
	out := jsonResult{Result: r, Findings: r.Findings()}
	if j := r.Judgement; j != nil {
		out.Tools = j.Tools
		out.Noted = j.Noted
		out.RuleUse = j.Rules
		out.RollingLimits = j.Limits
		out.Waived = j.Waived
		out.Waivers = j.Waivers
	}
	return terminal.WriteJSON(w, out)
}

// writeVerdicts writes one line a call. What calls share is encoded once.
func writeVerdicts(w io.Writer, r *gate.Result, _ Options) error {
	if r.Judgement == nil {
		return nil
	}
	out := bufio.NewWriterSize(w, 64<<10)
	endings := map[*policy.Finding][]byte{}
	files := map[string]redact.Text{}
	var start []byte
	for call, finding := range r.Judgement.Calls() {
		ending, known := endings[finding]
		if !known {
			var err error
			if ending, err = verdictEnding(finding); err != nil {
				return err
			}
			endings[finding] = ending
		}
		file, known := files[call.File]
		if !known {
			file = redact.String(call.File)
			files[call.File] = file
		}
		start = appendVerdictStart(start[:0], &call, file)
		line := redact.InertJSON(out.AvailableBuffer(), start)
		if _, err := out.Write(append(line, ending...)); err != nil {
			return err
		}
	}
	return out.Flush()
}

// appendVerdictStart opens an object with the members that are a call's own.
func appendVerdictStart(line []byte, call *policy.Call, file redact.Text) []byte {
	// The errors only say that invalid UTF-8 was replaced.
	line = append(line, `{"id":`...)
	line, _ = jsontext.AppendQuote(line, call.ID.String())
	line = append(line, `,"file":`...)
	line, _ = jsontext.AppendQuote(line, file.String())
	line = append(line, `,"line":`...)
	line = strconv.AppendInt(line, int64(call.Line), 10)
	if !call.Session.IsZero() {
		line = append(line, `,"session":`...)
		line, _ = jsontext.AppendQuote(line, call.Session.String())
	}
	if !call.Time.IsZero() {
		line = append(line, `,"at":"`...)
		line = call.Time.AppendFormat(line, time.RFC3339Nano)
		line = append(line, '"')
	}
	if call.AcrossCalls && !call.Detail.IsZero() {
		line = append(line, `,"detail":`...)
		line, _ = jsontext.AppendQuote(line, call.Detail.String())
	}
	if len(call.ApprovedBy) > 0 {
		line = append(line, `,"approved_by":[`...)
		for _, name := range call.ApprovedBy {
			line, _ = jsontext.AppendQuote(line, name.String())
			line = append(line, ',')
		}
		line[len(line)-1] = ']'
	}
	return line
}

// A jsonVerdict is what the lines of one finding's calls have in common.
type jsonVerdict struct {
	Tool redact.Text `json:"tool"`
	Kind redact.Text `json:"kind,omitzero"`
	*policy.Ruling
	Reasons []redact.Text `json:"reasons"`
	Rules   []jsonRule    `json:"rules"`
}

type jsonRule struct {
	ID redact.Text `json:"id"`
	event.Place
}

// verdictEnding is the rest of a line, from the comma on.
func verdictEnding(f *policy.Finding) ([]byte, error) {
	verdict := jsonVerdict{Tool: f.Tool, Kind: f.Kind, Ruling: f.Ruling}
	for _, reason := range f.Reasons {
		verdict.Reasons = append(verdict.Reasons, reason.Text)
		verdict.Rules = append(verdict.Rules, jsonRule{ID: reason.Rule, Place: reason.Place})
	}
	object, err := terminal.MarshalJSON(verdict)
	if err != nil {
		return nil, err
	}
	object[0] = ','
	return append(object, '\n'), nil
}

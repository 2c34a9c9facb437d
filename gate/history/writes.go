package history

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

const maxWriteLines = 200

// A Write is a call that changed something, or would have, as a diff entry.
type Write struct {
	*Step
	Marker Marker `json:"marker"`
	// Price is what the call spends, as a decimal number, if the rules can tell.
	Price string `json:"price,omitempty"`
	// Lines each start with a marker of their own.
	Lines []redact.Text `json:"lines"`
	More  int           `json:"more_lines,omitzero"`
}

// A Marker says what a write does.
type Marker string

// The markers.
const (
	Creates Marker = "+"
	Deletes Marker = "-"
	Changes Marker = "~"
	Sends   Marker = ">"
	Spends  Marker = "$"
)

var (
	verbMarkers  = map[action.Verb]Marker{action.Delete: Deletes, action.Send: Sends, action.Spend: Spends}
	touchMarkers = map[action.How]Marker{action.Wrote: Creates, action.Deleted: Deletes, action.Removed: Deletes}
)

// Writes lists the calls that write or spend, faked ones included.
func (r *Run) Writes() []Write {
	var writes []Write
	for _, call := range r.calls() {
		if marker := markerOf(call); marker != "" {
			w := Write{Step: call.step(), Marker: marker}
			if judgement := r.checked.Judgement; judgement != nil {
				w.Price = judgement.Traits(&call.Event).Price
			}
			w.addArguments(call)
			writes = append(writes, w)
		}
	}
	return writes
}

// markerOf is empty for a call that is no write.
func markerOf(call *record) Marker {
	for _, touch := range call.effects.Touches {
		if touch.How.Changes() {
			return cmp.Or(touchMarkers[touch.How], Changes)
		}
	}
	isCommand := call.effects.Command != ""
	isFaked := call.Outcome == event.Faked
	switch {
	case isCommand && !isFaked && !slices.ContainsFunc(call.effects.Actions, isFinalChange):
		return ""
	case call.class == event.Spend:
		return Spends
	case isCommand || isFaked || call.class == event.Write:
		return markerOfName(call.Tool)
	}
	return ""
}

func markerOfName(tool string) Marker {
	verb := action.VerbOf(tool)
	if verb == action.Write && action.Creates(tool) {
		return Creates
	}
	return cmp.Or(verbMarkers[verb], Changes)
}

// disclosures cannot be undone, but change nothing.
var disclosures = []string{action.SecretsRead, action.SecretsPrint, action.DumpEnv}

func isFinalChange(a action.Action) bool {
	kind, _ := action.Describe(a.Name)
	return kind.Reversibility.IsFinal() && !slices.Contains(disclosures, a.Name)
}

// addArguments shows the call's command, or what it puts in files, or else all its arguments.
func (w *Write) addArguments(call *record) {
	if call.Args.JSON == "" {
		w.addLines(w.Marker, redact.Preview(call.Args).String())
		return
	}
	// The arguments are redacted whole before they are cut into lines: a secret
	// may span several, or be known only by its name.
	redacted := call.Event
	redacted.Args.JSON = redact.JSON(call.Args.JSON).String()
	effects := policy.ActionsOf(&redacted)
	if effects.Command != "" {
		w.addLines(w.Marker, effects.Command)
		return
	}
	for _, touch := range effects.Touches {
		if len(effects.Touches) > 1 && touch.How.Changes() {
			w.addLines(cmp.Or(touchMarkers[touch.How], Changes), "file: "+call.inProject(touch.Path))
		}
		if content, known := touch.Body.Content(); known {
			w.addLines(Creates, content)
		}
		for _, edit := range touch.Body.Edits() {
			w.addLines(Deletes, edit.Old)
			w.addLines(Creates, edit.New)
		}
	}
	if len(w.Lines) == 0 {
		// Arguments are valid JSON, so there is no error.
		indented, _ := jsontext.AppendFormat(nil, redacted.Args.JSON,
			jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
		w.addLines(w.Marker, string(indented))
	}
}

func (w *Write) addLines(marker Marker, text string) {
	lead := redact.String(string(marker) + " ")
	for line := range strings.Lines(text) {
		if len(w.Lines) == maxWriteLines {
			w.More++
			continue
		}
		shown := redact.Start(strings.TrimRight(line, "\r\n"), maxSummaryBytes-len(lead.String()))
		w.Lines = append(w.Lines, redact.Concat(lead, shown))
	}
}

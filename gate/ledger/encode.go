package ledger

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Note is a remark on a line, for people to read. It is never judged.
type Note struct{ Name, Text string }

// Encode returns the event as the JSON object that a ledger line holds, with
// its secrets and personal numbers redacted. Ids and names keep their numbers, since
// events pair by them. Seq and Place are not stored. A note without text is left
// out, and of those with one name the first counts.
func Encode(e *event.Event, notes ...Note) []byte {
	var line object
	line.Grow(len(e.Args.JSON) + len(e.Output) + 256)
	if e.Kind == event.ToolCall {
		line.text("tool", e.Tool)
	} else {
		line.text("kind", string(e.Kind))
		line.text("name", e.Tool)
	}
	line.text("server", e.Server)
	line.text("class", string(e.Class))
	line.text("external_id", e.ID)
	line.time("occurred_at", e.Time)
	line.text("session", e.Session)
	line.text("agent", e.Actor)
	line.text("cwd", e.Cwd)
	line.text("workdir", e.Workdir)
	line.text("branch", e.Branch)
	line.text("outcome", string(e.Outcome))
	line.texts("approved_by", e.ApprovedBy)
	line.args(e.Args)
	line.output(e.Output)
	line.time("ended_at", e.End)
	if e.Overlaps > 0 {
		line.Raw("overlaps", strconv.Itoa(e.Overlaps))
	}
	line.text("model", e.Model)
	if e.Usage != nil {
		line.Raw("usage", marshal(e.Usage))
	}
	if e.Session == "" {
		line.text("recording", e.Recording)
	}
	line.hints(e.Hints)
	line.facts(e.Facts)
	line.notes(notes)
	encoded := line.Bytes()
	scratch := spareBuffers.Get().(*[]byte)
	defer spareBuffers.Put(scratch)
	*scratch = redact.InertJSON((*scratch)[:0], encoded)
	return append(encoded[:0], *scratch...)
}

// spareBuffers save an allocation for each line.
var spareBuffers = sync.Pool{New: func() any { return new([]byte) }}

// An object redacts what is added to it, and leaves out what is empty.
type object struct{ event.Object }

// text adds an id or a name.
func (o *object) text(name, text string) {
	if text != "" {
		o.Text(name, redact.Secrets(text))
	}
}

// texts adds a list of names.
func (o *object) texts(name string, texts []string) {
	if len(texts) == 0 {
		return
	}
	redacted := make([]string, len(texts))
	for i, text := range texts {
		redacted[i] = redact.Secrets(text)
	}
	o.Raw(name, marshal(redacted))
}

// prose adds any other text.
func (o *object) prose(name, text string) {
	if text != "" {
		o.Text(name, redact.Stored(text))
	}
}

func (o *object) time(name string, t time.Time) {
	if !t.IsZero() {
		o.Text(name, t.UTC().Format(time.RFC3339Nano))
	}
}

// json adds valid JSON, without its spacing.
func (o *object) json(name, value string) {
	value = redact.StoredJSON(value)
	if hasSpacing(value) {
		compact := jsontext.Value(value)
		_ = compact.Compact() // it is valid
		value = string(compact)
	}
	o.Raw(name, value)
}

// hasSpacing is several times as fast as compacting JSON that has none, as most has not.
func hasSpacing(json string) bool {
	inString := false
	for i := 0; i < len(json); i++ {
		switch c := json[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case c <= ' ' && !inString:
			return true
		}
	}
	return false
}

func (o *object) args(args event.Args) {
	if args.JSON == "" {
		return
	}
	o.json("params", args.JSON)
	if args.Partial {
		o.Raw("params_partial", "true")
	}
	if args.Tabular {
		o.Raw("params_tabular", "true")
	}
	o.texts("params_known", args.Known)
}

// output stores as text what is not JSON, which would make the line unreadable.
func (o *object) output(output string) {
	output = strings.ToValidUTF8(strings.TrimSpace(output), "\uFFFD")
	if output != "" && event.IsJSON(output) {
		o.json("output", output)
	} else {
		o.prose("output", output)
	}
}

func (o *object) facts(facts *event.Facts) {
	if facts == nil {
		return
	}
	stored := *facts
	stored.Writes = slices.Clone(facts.Writes)
	for i := range stored.Writes {
		stored.Writes[i].Path = redact.Stored(stored.Writes[i].Path)
	}
	stored.Scripts = slices.Clone(facts.Scripts)
	for i := range stored.Scripts {
		stored.Scripts[i].Path = redact.Stored(stored.Scripts[i].Path)
	}
	stored.FoundFolders = maps.Clone(facts.FoundFolders)
	maps.DeleteFunc(stored.FoundFolders, func(folder string, _ bool) bool { return redact.Stored(folder) != folder })
	o.Raw("facts", marshal(stored))
}

func (o *object) notes(notes []Note) {
	var members object
	var names []string
	for _, note := range notes {
		name := event.Quote(note.Name) // as it will be written
		if note.Text != "" && !slices.Contains(names, name) {
			names = append(names, name)
			members.prose(note.Name, note.Text)
		}
	}
	if len(names) > 0 {
		o.Raw("notes", members.String())
	}
}

func marshal[T any](value T) string {
	data, _ := json.Marshal(value, json.Deterministic(true), jsonval.AllowHalfPairs) // it is only text and numbers
	return string(data)
}

package ledger

import (
	"cmp"
	"crypto/sha256"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/gate/internal/timestamp"
	"github.com/agentgate/agentgate/policy/event"
)

// Members are the parts of a JSON object that an event may have. They are for
// readers of whole files, which have checked the JSON already.
type Members struct {
	object                                   gjson.Result
	tool, id, start, end, params             gjson.Result
	kind, name, session, agent, cwd, outcome string
	model                                    string
	output, usage, approvedBy                string // JSON
	// looseFrom is where the first key stands that may be a loose argument, or 0.
	looseFrom int
	// isLooseMixed means that a key which is none stands after it.
	isLooseMixed bool
	// These say whether some other key may hold the arguments, or further calls.
	hasHolder, hasNested bool
	// firstArgument is the first key that has no other meaning.
	firstArgument string
	hints         hintMembers
	// These are of a chain: gate's, or okgate's, whose entries also have a "tool".
	hasSeq, hasPrevHash, hasPrev, hasHash bool
	// isAdded marks an event that was handed to a recorder, and not found in a file.
	isAdded bool

	// Only a ledger has these. Elsewhere they may be arguments.
	inLedger                 bool
	server, class, recording string
	workdir, branch          string
	known, facts, hinted     string // JSON
	overlaps                 int
	partial, tabular         bool
}

const hashLength = 2 * sha256.Size

// MembersOf goes through the object once.
func MembersOf(object gjson.Result) (m Members) {
	m.object = object
	for key, value := range jsonval.Raw(object.Raw).Members() {
		switch {
		case !isLoose(key.Str):
			m.isLooseMixed = m.looseFrom > 0
		case m.looseFrom == 0:
			m.looseFrom = key.Index
		}
		switch key.Str {
		case "tool":
			m.tool = value.Value()
		case "external_id":
			m.id = value.Value()
		case "occurred_at":
			m.start = value.Value()
		case "ended_at":
			m.end = value.Value()
		case "params":
			m.params = value.Value()
		case "kind":
			m.kind = value.Str()
		case "name":
			m.name = value.Str()
		case "session":
			m.session = jsonval.Text(value.Value())
		case "agent":
			m.agent = cmp.Or(jsonval.Text(value.Value()), m.agent)
		case "actor":
			m.agent = cmp.Or(m.agent, jsonval.Text(value.Value()))
		case "cwd":
			m.cwd = value.Str()
		case "outcome":
			m.outcome = value.Str()
		case "workdir":
			m.workdir = value.Str()
		case "branch":
			m.branch = value.Str()
		case "approved_by":
			m.approvedBy = string(value)
		case "output":
			m.output = string(value)
		case "model":
			m.model = value.Str()
		case "usage":
			m.usage = string(value)
		case "prev_hash":
			m.hasPrevHash = true
		case "seq":
			m.hasSeq = true
		case "prev":
			m.hasPrev = len(value.Str()) == hashLength
		case "hash":
			m.hasHash = len(value.Str()) == hashLength
		case "gate_ledger":
			m.inLedger = true
		case "server":
			m.server = value.Str()
		case "class":
			m.class = value.Str()
		case "recording":
			m.recording = value.Str()
		case "overlaps":
			m.overlaps = max(0, int(value.Value().Int()))
		case "facts":
			m.facts = string(value)
		case "hints":
			m.hinted = string(value)
			m.hasNested = m.hasNested || value.Value().Type == gjson.JSON
		case "params_partial":
			m.partial = value.Value().Bool()
		case "params_known":
			m.known = string(value)
		case "params_tabular":
			m.tabular = value.Value().Bool()
		default:
			m.takeOther(key.Str, value.Value())
		}
	}
	return m
}

// takeOther notes what a key without a fixed meaning may be.
func (m *Members) takeOther(key string, value gjson.Result) {
	r := roleOf(key)
	m.hasHolder = m.hasHolder || mayHold(r, value)
	m.hasNested = m.hasNested || value.Type == gjson.JSON
	if r == argumentRole && m.firstArgument == "" {
		m.firstArgument = key
	}
	m.hints.take(key, value)
}

// IsEvent reports whether the object claims to be an event, by a "tool" or a "kind".
func (m *Members) IsEvent() bool { return m.tool.Exists() || m.isOtherKind() }

// TimeAsWritten is the text of "occurred_at".
func (m *Members) TimeAsWritten() string { return m.start.Str }

// InChain reports whether the object has the members of a hash chain.
func (m *Members) InChain() bool { return m.IsOfLedger() || m.hasPrevHash && m.hasSeq }

// IsOfLedger reports whether the object is a ledger's line, or what is left of one. Read
// as a plain event, it would lose its chain and the marks of what was not stored.
func (m *Members) IsOfLedger() bool {
	hasLinks := m.hasPrev && (m.hasSeq || m.hasHash)
	hasFacts := m.facts != "" && jsonval.First(gjson.Parse(m.facts), "answers", "repeats", "act").Exists()
	hasMarks := m.partial || m.tabular || m.known != "" || m.params.IsObject() && hasFacts
	return m.inLedger || m.IsEvent() && (hasLinks || hasMarks) ||
		!m.tool.Exists() && m.params.IsObject() && event.Kind(m.kind).IsReserved()
}

// isOtherKind is strict outside a ledger, or a call without its tool could
// pass for something that is not judged.
func (m *Members) isOtherKind() bool {
	switch event.Kind(m.kind) {
	case event.Prompt, event.Response, event.Result, event.Checkpoint:
		return true
	default:
		return m.inLedger && m.kind != "" || m.isAdded && slices.Contains(AddedKinds(), event.Kind(m.kind))
	}
}

// ReadPlain fills in an empty event from a plain one. Since its end, output, model
// and usage may really be arguments, those that make no sense are passed over.
func (m *Members) ReadPlain(e *event.Event) *event.Problem {
	if problem := m.readCommon(e); problem != nil {
		return problem
	}
	if problem := m.nestedCalls(); problem != nil {
		return problem
	}
	if e.Kind == event.ToolCall && event.Kind(m.kind) == event.Result {
		return &event.Problem{
			Cause: `this line is a result by its "kind", and a call by its "tool"`,
			Fix:   `give a result its tool as "name"; for a call, put "kind" under "params"`,
		}
	}
	switch {
	case e.Kind == event.ToolCall:
		e.Args = m.plainArgs()
	case m.params.IsObject():
		e.Args.JSON = m.params.Raw
	default:
		e.Args = m.looseArgs()
	}
	if e.Time.IsZero() || e.End.Before(e.Time) {
		e.End = time.Time{}
	}
	if e.Kind == event.Result && m.output != "null" {
		e.Output = m.output
	}
	if e.Usage != nil && *e.Usage == (event.Usage{}) {
		e.Usage = nil
	}
	return nil
}

// storedEvent reads a ledger's line. Without "params", the arguments are unknown.
func (m *Members) storedEvent() (event.Event, *event.Problem) {
	e := event.Event{Output: m.output, Overlaps: m.overlaps, Recording: m.recording, Hints: storedHints(m.hinted)}
	if problem := m.readCommon(&e); problem != nil {
		return event.Event{}, problem
	}
	if m.params.IsObject() {
		e.Args = event.Args{JSON: m.params.Raw, Partial: m.partial, Tabular: m.tabular}
		for path := range gjson.Parse(m.known).Values() {
			e.Args.Known = append(e.Args.Known, path.Str)
		}
	}
	if m.facts != "" {
		e.Facts = new(event.Facts)
		if json.Unmarshal([]byte(m.facts), e.Facts, jsonval.AllowHalfPairs) != nil {
			return event.Event{}, &event.Problem{Cause: `cannot read the line's "facts"`, Fix: "upgrade gate"}
		}
	}
	return e, nil
}

// readCommon fills in what a plain event and a ledger's line have alike.
func (m *Members) readCommon(e *event.Event) (problem *event.Problem) {
	e.Tool = strings.TrimSpace(strings.TrimPrefix(m.tool.Str, "\ufeff")) // a byte order mark, from a file of names
	if e.Tool == "" {
		if m.tool.Exists() || !m.isOtherKind() {
			return m.lacksTool()
		}
		e.Kind = event.Kind(m.kind)
		e.Tool = m.name
	}
	e.ID = jsonval.Text(m.id)
	e.Session = m.session
	e.Actor = m.agent
	e.Cwd = m.cwd
	e.Model = m.model
	e.Usage = readUsage(m.usage)
	e.ApprovedBy = readNames(m.approvedBy)
	if m.inLedger {
		e.Workdir = m.workdir
		e.Branch = m.branch
		e.Server = m.server
		e.Class = event.Class(m.class)
	}
	switch outcome := event.Outcome(m.outcome); outcome {
	case event.Ran, event.Failed, event.Denied, event.Faked:
		e.Outcome = outcome
	}
	if m.end.Exists() {
		e.End = timestamp.OrZero(m.end)
	}
	e.Time, problem = timestamp.Read(m.start)
	return problem
}

func (m *Members) lacksTool() *event.Problem {
	fix := `give each event the tool's name as text, such as {"tool": "mail.send", "params": {…}}`
	if !m.tool.Exists() && m.kind != "" {
		fix = `give a call its "tool"; for what is no call, write "kind" as prompt, response, result or checkpoint`
	}
	return &event.Problem{Cause: `the event has no "tool"`, Fix: fix}
}

// readNames takes one name or a list, and passes over what is no text.
func readNames(json string) []string {
	if json == "" {
		return nil
	}
	var names []string
	for _, name := range gjson.Parse(json).Array() {
		if name.Str != "" {
			names = append(names, name.Str)
		}
	}
	return names
}

// readUsage returns nil for anything but an object of counts.
func readUsage(object string) *event.Usage {
	if !strings.HasPrefix(object, "{") {
		return nil
	}
	usage := new(event.Usage)
	err := json.Unmarshal([]byte(object), usage, jsonval.AllowHalfPairs)
	if err != nil || min(usage.Input, usage.Output, usage.CacheRead, usage.CacheWrite) < 0 {
		return nil
	}
	return usage
}

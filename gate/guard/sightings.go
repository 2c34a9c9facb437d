package guard

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// One call may come to the guard twice: through two hooks of its agent, or through
// a hook and then a proxy. The end of the ledger shows whether it has been here.
// In doubt it has not, and counts twice.

// A Recorded is a line of the ledger.
type Recorded struct {
	event.Event
	text []byte
}

// Note returns the text of one of the line's notes.
func (r *Recorded) Note(name string) string { return gjson.GetBytes(r.text, "notes."+name).Str }

// recentBytes is some hundred lines.
const recentBytes = 128 << 10

// A fileEnd is where a file's last whole line ended when it was read.
type fileEnd struct {
	name   string
	offset int64
}

// readRecent returns the last lines of the current file, as far as they follow after. They
// reach back the further, the longer a line for e would be, and the first may be cut.
func (g *Guard) readRecent(e *event.Event, after *fileEnd) ([]byte, *fileEnd) {
	file, err := os.Open(g.writer.CurrentFile())
	if err != nil {
		return nil, nil
	}
	defer func() { _ = file.Close() }() // only read
	size, _ := file.Seek(0, io.SeekEnd) // after an error, nothing is read
	start := max(0, size-int64(recentBytes+2*(len(e.Args.JSON)+len(e.Output))))
	if after != nil && after.name == file.Name() && after.offset <= size {
		start = max(start, after.offset)
	}
	text := make([]byte, size-start)
	n, _ := file.ReadAt(text, start)
	text = text[:bytes.LastIndexByte(text[:n], '\n')+1] // another process may be writing
	return text, &fileEnd{name: file.Name(), offset: start + int64(len(text))}
}

// decodeLines returns the sound lines that are wanted, oldest first.
func decodeLines(text []byte, isWanted func(line []byte) bool) []*Recorded {
	var lines []*Recorded
	for line := range bytes.Lines(text) {
		if !isWanted(line) {
			continue
		}
		if e, link, problem := ledger.DecodeLine(bytes.TrimSpace(line)); problem == nil && link.Fault == "" {
			lines = append(lines, &Recorded{Event: e, text: line})
		}
	}
	return lines
}

// hasArgsOf reports whether a line has e's arguments, as far as a ledger keeps them.
func (g *Guard) hasArgsOf(line *Recorded, e event.Event) bool {
	recorded := event.Canonical(line.Args.JSON)
	isRecorded := func(args string) bool {
		return bytes.Equal(recorded, event.Canonical(redact.StoredJSON(cmp.Or(args, "null"))))
	}
	e.Tool = line.Tool
	return line.Args.JSON == e.Args.JSON || isRecorded(g.stored(e).Args.JSON) || isRecorded(e.Args.JSON)
}

const viaNote = "via"

// maxTwinDelay is longer than any hook runs.
const maxTwinDelay = time.Minute

// Twin returns the line that a guard with another [Options.Via] has just written for
// the same event, if any. What comes the same way twice has happened twice. Calls
// must have ids that the agent gave them, and a result needs no more than that id.
// The other guard waits until release is called, so record the event before that.
func (g *Guard) Twin(e event.Event) (twin *Recorded, release func()) {
	// Sixteen locks let other events pass, without a file for each.
	lock := flock.New(filepath.Join(g.StateDir(), "twins-"+event.Digest("", e.Session, e.ID)[:1]+".lock"))
	release = func() { _ = lock.Close() }
	if g.complete(&e) != nil || g.writer.MakeStateDir() != nil || lock.Lock() != nil {
		return nil, release
	}
	mark := []byte(event.Quote(cmp.Or(e.ID, e.Session)))
	recent, _ := g.readRecent(&e, nil)
	lines := decodeLines(recent, func(line []byte) bool { return bytes.Contains(line, mark) })
	isAboutOther := func(l *Recorded) bool { return l.Session != e.Session || e.ID != "" && l.ID != e.ID }
	lines = slices.DeleteFunc(lines, isAboutOther)
	if len(lines) == 0 || e.Kind == event.ToolCall && g.options.Kill.Reason() != "" {
		return nil, release
	}
	// Whatever has happened to the call or the session since makes this a new event.
	last := lines[len(lines)-1]
	isAlike := last.Kind == e.Kind && last.Tool == e.Tool && last.Actor == e.Actor
	isOthers := last.Note(viaNote) != g.options.Via && time.Since(last.Time) < maxTwinDelay
	if isAlike && isOthers && (e.Kind == event.Result || g.hasArgsOf(last, e)) {
		return last, release
	}
	return nil, release
}

// maxAnnouncementAge leaves the user time to answer the agent's prompt.
const maxAnnouncementAge = time.Hour

// Announcement returns the line in which a hook has announced the call that a
// proxy is about to record, or nil. agentsID is the agent's own id of the call, if
// its client has passed that on.
func (g *Guard) Announcement(e event.Event, agentsID string) *event.Sighting {
	name := []byte(lastWord(e.Tool))
	mayBeAnnounced := false
	hasHooksCall := false
	recent, end := g.readRecent(&e, g.withoutHooks.Load())
	lines := decodeLines(recent, func(line []byte) bool {
		if isHooksCall(line) {
			hasHooksCall = true
			mayBeAnnounced = mayBeAnnounced || bytes.Contains(line, name)
		}
		return mayBeAnnounced
	})
	if !hasHooksCall {
		g.withoutHooks.Store(end)
	}
	for _, call := range onTheirWay(lines) {
		isSame := call.ID == agentsID && strings.HasSuffix(foldName(call.Tool), foldName(e.Tool))
		if agentsID == "" {
			isSame = namesTool(call.Tool, e.Server, e.Tool) && g.hasArgsOf(call, e)
		}
		if isSame && time.Since(call.Time) < maxAnnouncementAge {
			return &event.Sighting{Session: call.Session, ID: call.ID, Time: call.Time}
		}
	}
	return nil
}

// ConcludeAnnouncement records in the hook's session that a call did not run. The hook
// cannot tell: to the agent, a faked call ran and a refused one failed. first may be nil.
func (g *Guard) ConcludeAnnouncement(c *Call, first *event.Sighting) error {
	if first == nil || !c.Recorded {
		return nil
	}
	outcome := event.Denied
	if c.Answer == Fake {
		outcome = event.Faked
	}
	return g.Add(event.Event{
		Kind: event.Result, Tool: c.tool, Session: first.Session, ID: first.ID, Outcome: outcome,
		Args: event.TextArgs(""),
	})
}

// isHooksCall is a quick test, which spares a proxy without hooks from decoding any line.
func isHooksCall(line []byte) bool {
	start, _, _ := bytes.Cut(line, []byte(`"external_id":`))
	return bytes.Contains(start, []byte(`"tool":`)) && !bytes.Contains(start, []byte(`"server":`))
}

// onTheirWay returns the calls that have neither ended nor reached a proxy. No agent
// reports a call that its user declined, so the next turn ends them all.
func onTheirWay(lines []*Recorded) []*Recorded {
	var open []*Recorded
	arrived := map[*Recorded]bool{}
	for _, line := range lines {
		switch first := line.SameAs(); {
		case first != nil && line.Outcome == event.Denied: // it may be held open for an approval
		case first != nil:
			for _, call := range open {
				arrived[call] = arrived[call] || call.ID == first.ID && call.Time.Equal(first.Time)
			}
		case line.Kind == event.ToolCall:
			if line.Server == "" && line.Session != "" && line.Outcome == "" {
				open = append(open, line)
			}
		case line.Kind.IsReply():
			isItsCall := func(call *Recorded) bool { return call.Session == line.Session && call.ID == line.ID }
			if i := slices.IndexFunc(open, isItsCall); i >= 0 {
				open = slices.Delete(open, i, i+1)
			}
		case line.Kind == event.Prompt || line.Kind == event.Checkpoint:
			open = slices.DeleteFunc(open, func(call *Recorded) bool { return call.Session == line.Session })
		}
	}
	return slices.DeleteFunc(open, func(call *Recorded) bool { return arrived[call] })
}

// namesTool reports whether name is some agent's for a server's tool. Cursor's leaves out the server.
func namesTool(name, server, tool string) bool {
	withServer := foldName(server + tool)
	return name == "MCP:"+tool || foldName(name) == withServer || foldName(name) == "mcp"+withServer
}

// foldName leaves out all that agents replace in a name, or join its parts with.
func foldName(name string) string { return strings.Join(wordsOf(name), "") }

func lastWord(name string) string {
	words := wordsOf(name)
	if len(words) == 0 {
		return name
	}
	return words[len(words)-1]
}

func wordsOf(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool {
		return (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}

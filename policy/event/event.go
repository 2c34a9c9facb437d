package event

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"
)

// An Event is one thing an agent did or saw, usually a tool call. It is plain
// data, and safe to share once nothing changes it.
type Event struct {
	Kind Kind
	Tool string // the tool called; for other kinds, the tool or step concerned, if any
	ID   string // a result has its call's
	Args Args   // for a prompt, response or result: {"text": …}
	// Output is a result as a JSON value, where the tool gave one beside its text.
	Output  string
	Outcome Outcome

	// Seq is the event's ordinal in its reading, from 1.
	Seq int
	// Time is when it happened, or when a call began. It is zero if the record has none.
	Time time.Time
	// End is when a call ended. It is zero if the record does not say.
	End time.Time
	// Overlaps counts the calls recorded between this one and its result. It
	// shows parallel calls where times are missing or equal.
	Overlaps int

	Session string
	// Recording stands for the session where none is named. It is the same
	// throughout a chain, however many files that has.
	Recording string
	Actor     string // the agent that acted
	// Cwd is the folder of the project that it worked on.
	Cwd string
	// Workdir is where the call's relative paths start, if that is not Cwd.
	Workdir string
	// Branch is the one that was checked out in the working folder, if the record says.
	Branch string
	Server string // the MCP server that Tool belongs to, if its name does not say
	Class  Class  // what the recorder took the call for
	// ApprovedBy names the people who approved the call before it ran. A result may say so for its call.
	ApprovedBy []string

	// Model made the call or the response.
	Model string
	// Usage is that of one request to the model, and stands on the first event
	// that came of it. It is nil if it is not known.
	Usage *Usage

	// Facts are nil unless the event has been stored.
	Facts *Facts
	// Hints are nil unless the record has some.
	Hints *Hints

	Place // where it is recorded
}

// Hints are what may be the time and the session of an event that lacks them. They come
// from keys such as "timestamp" and "session_id", which may as well be arguments. So they
// can make a rule about order unknown, and never decide it.
type Hints struct {
	Time time.Time
	// SessionDigest is no name, since an argument of that name may be a secret.
	SessionDigest string
}

// SessionDigest stands for a session's name in [Hints].
func SessionDigest(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:8])
}

// Usage counts the tokens of one request to a model. Input leaves out what was
// read from a cache or written to one.
type Usage struct {
	Input      int64 `json:"input_tokens,omitzero"`
	Output     int64 `json:"output_tokens,omitzero"`
	CacheRead  int64 `json:"cache_read_tokens,omitzero"`
	CacheWrite int64 `json:"cache_write_tokens,omitzero"`
}

// A SessionKey is equal for the events of one session. As text it is the
// session's name, or else that of the chain or file that stands for one.
type SessionKey string

// SessionKey says which session the event belongs to.
func (e *Event) SessionKey() SessionKey { return SessionKey(cmp.Or(e.Session, e.Recording, e.File)) }

// HasRun reports whether the call is known to have run, if only to fail.
func (o Outcome) HasRun() bool { return o == Ran || o == Failed }

// UnnamedApprover stands for the person at an agent's prompt, where the record has no name.
const UnnamedApprover = "user"

// WorkingFolder is where the event's relative paths start.
func (e *Event) WorkingFolder() string { return cmp.Or(e.Workdir, e.Cwd) }

// SetProject makes top the event's project, and leaves it its working folder.
func (e *Event) SetProject(top string) {
	e.Workdir = e.WorkingFolder()
	e.Cwd = top
	if e.Workdir == top {
		e.Workdir = ""
	}
}

// Outcome says what became of a call. It is empty if the record does not say.
type Outcome string

// The outcomes of a call.
const (
	Ran    Outcome = "ran"
	Failed Outcome = "failed"
	Denied Outcome = "denied" // blocked before it ran
	Faked  Outcome = "faked"  // answered by a dry run
)

// Outcomes lists them all.
func Outcomes() []Outcome { return []Outcome{Ran, Failed, Denied, Faked} }

const subagent = "subagent"

// Subagent is the [Event.Actor] of an agent that another has started. Its id may be unknown.
func Subagent(id string) string { return strings.TrimSpace(subagent + " " + id) }

// IsOfSubagent reports an event whose prompts are another agent's words, and not the user's.
func (e *Event) IsOfSubagent() bool {
	return e.Actor == subagent || strings.HasPrefix(e.Actor, subagent+" ")
}

package event

import (
	"maps"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Facts are worked out from the original of an event and stored beside it,
// since storing takes secrets, file bodies and output away.
type Facts struct {
	// Answers say whether conditions held, by their keys. Only those are kept
	// that the stored event would answer otherwise.
	Answers map[string]bool `json:"answers,omitempty"`
	// Repeats are the call's fingerprints, by the keys of the loop breakers.
	Repeats map[string]string `json:"repeats,omitempty"`
	// Acts are digests by which a waiver can name the original, the best first.
	Acts []string `json:"acts,omitempty"`
	// Cost is what a result said that its call had cost, or "none".
	Cost string `json:"cost,omitempty"`
	// Values are what relations between calls have found in it, by their keys.
	Values map[string]Values `json:"values,omitempty"`
	// Did is nil unless the stored call would seem to have done something else.
	Did *Did `json:"did,omitzero"`
	// Writes are the files to which the call gave a known content.
	Writes []Written `json:"writes,omitempty"`
	// Scripts are those among them that would do something risky, if the stored call does not show that.
	Scripts []Script `json:"scripts,omitempty"`
	// FoundFolders say, of those that the call was to make, whether the recorder
	// saw that they were there already. They are relative to the project's folder.
	FoundFolders map[string]bool `json:"found_folders,omitempty"`
	// SameAs is the line that another front has written for the same call.
	SameAs *Sighting `json:"same_as,omitzero"`
	// Trust is what gate.lock held against the call when the proxy got it, if anything.
	Trust Trust `json:"trust,omitempty"`
	// Carried marks the copy of an event whose file retention has removed.
	Carried bool `json:"carried,omitzero"`
}

// Trust is why a call of an MCP server's tool does not go by the rules alone.
type Trust string

// The reasons.
const (
	// Restricted means that the server's calls need approval, unless they read.
	Restricted Trust = "restricted"
	// Withheld means that nobody has accepted the tool as the server defines it.
	Withheld Trust = "withheld"
)

// Trust returns [Facts.Trust] of a call.
func (e *Event) Trust() Trust {
	if e.Facts == nil || e.Kind != ToolCall {
		return ""
	}
	return e.Facts.Trust
}

// A Sighting names one line of a call.
type Sighting struct {
	Session string    `json:"session"`
	ID      string    `json:"external_id"`
	Time    time.Time `json:"occurred_at"`
}

// SameAs returns [Facts.SameAs] of a call, or nil.
func (e *Event) SameAs() *Sighting {
	if e.Facts == nil || e.Kind != ToolCall {
		return nil
	}
	return e.Facts.SameAs
}

// Did is what a coding agent's call did.
type Did struct {
	Actions []Action `json:"actions"`
	// Unclear means that it may have done more.
	Unclear bool `json:"unclear,omitzero"`
}

// An Action is one of package action's, without the secrets among its params.
type Action struct {
	Name   string         `json:"name"`
	Params jsontext.Value `json:"params"`
	// Unknown lists the params that the call did not show.
	Unknown []string        `json:"unknown,omitempty"`
	Answers map[string]bool `json:"answers,omitempty"`
	// Guessed means that an unknown program may or may not have run it.
	Guessed bool `json:"guessed,omitzero"`
}

// A Script is a file that a call wrote, and the risky things that running it would do.
type Script struct {
	Path    string   `json:"path"`
	Actions []Action `json:"actions"`
	// IsPart means that the call only added to the file.
	IsPart bool `json:"part,omitzero"`
}

// Written is a file and the keyed digest of what a call put there.
type Written struct {
	Path   string `json:"path"`
	Digest string `json:"digest"`
}

// IsCarried reports [Facts.Carried].
func (e *Event) IsCarried() bool { return e.Facts != nil && e.Facts.Carried }

// ChangeFacts gives the event a copy of its facts to change, since a copy of the
// event would share them.
func (e *Event) ChangeFacts() *Facts {
	var facts Facts
	if e.Facts != nil {
		facts = *e.Facts
		facts.Answers = maps.Clone(facts.Answers)
		facts.Repeats = maps.Clone(facts.Repeats)
	}
	e.Facts = &facts
	return e.Facts
}

// SetAnswer adds to Answers.
func (f *Facts) SetAnswer(key string, holds bool) {
	if f.Answers == nil {
		f.Answers = map[string]bool{}
	}
	f.Answers[key] = holds
}

// SetRepeat adds to Repeats.
func (f *Facts) SetRepeat(key, fingerprint string) {
	if f.Repeats == nil {
		f.Repeats = map[string]string{}
	}
	f.Repeats[key] = fingerprint
}

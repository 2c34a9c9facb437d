// Package lock reads and writes gate.lock, which says how far each MCP server is
// trusted and pins what it is: its command, package, instructions and tools.
//
// Start with [Parse] and [Lock.Bytes]. The file holds the accepted text itself,
// not digests of it, so what a reviewer reads in a diff is what is enforced.
package lock

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// FileName is the lock's name in a project.
const FileName = "gate.lock"

const version = 1

// A Level is how far a server is trusted.
type Level string

// The levels.
const (
	Untrusted  Level = "untrusted"  // it is not started
	Restricted Level = "restricted" // all but its reads need approval
	Trusted    Level = "trusted"    // its calls go by the rules
)

// Levels lists them from the tightest to the loosest.
func Levels() []Level { return []Level{Untrusted, Restricted, Trusted} }

// IsTighterThan orders the levels.
func (l Level) IsTighterThan(other Level) bool {
	return slices.Index(Levels(), l) < slices.Index(Levels(), other)
}

// A Lock has the servers by name.
type Lock struct {
	Servers map[string]Server
}

// New returns a lock without servers.
func New() *Lock { return &Lock{Servers: map[string]Server{}} }

// A Server is what has been accepted of one. Without a command or a URL, only
// its level and its package are held.
type Server struct {
	Level Level  `json:"level"`
	Notes string `json:"notes,omitempty"`

	Command []string `json:"command,omitempty"`
	// Dir is where the command runs, if that is not the client's choice.
	Dir string `json:"cwd,omitempty"`
	URL string `json:"url,omitempty"`

	Package      Package               `json:"package,omitzero"`
	Instructions Lines                 `json:"instructions,omitempty"`
	Tools        map[string]Definition `json:"tools,omitempty"`
}

// IsPinned reports whether the server may offer only the instructions and tools that are here.
func (s Server) IsPinned() bool { return len(s.Command) > 0 || s.URL != "" }

// A Package is the files of a server's program.
type Package struct {
	// Name is for people to read, and has the version.
	Name string `json:"name,omitempty"`
	// Path starts at the lock's folder. Without it, the command says where the files are.
	Path   string `json:"path,omitempty"`
	Digest string `json:"digest,omitempty"`
	// AgentGuardHash is an imported ALGORITHM:HEX, which stands until there is a digest.
	AgentGuardHash string `json:"agentguard_hash,omitempty"`
}

// Lines are a text cut at its line feeds, so that a diff shows the line that changed.
type Lines []string

// LinesOf returns no lines for an empty text.
func LinesOf(text string) Lines {
	if text == "" {
		return nil
	}
	return strings.Split(string([]rune(text)), "\n")
}

func (l Lines) String() string { return strings.Join(l, "\n") }

// Bytes is the file. Equal locks give equal bytes, and no character in them is invisible.
func (l *Lock) Bytes() []byte {
	file := struct {
		Version int               `json:"gate_lock"`
		Servers map[string]Server `json:"servers"`
	}{Version: version, Servers: l.Servers}
	return []byte(indented(file) + "\n")
}

// String is the server as the file has it.
func (s Server) String() string { return indented(s) }

func indented[T any](value T) string {
	text, err := json.Marshal(value, json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err) // a Definition is valid JSON, and the rest is text
	}
	return Visible(string(text))
}

// IsInvisible reports a character that a model reads and a person does not see.
func IsInvisible(r rune) bool {
	const blankBraille = '\u2800'
	if r < unicode.MaxASCII {
		return r < ' ' && r != '\n' && r != '\r' && r != '\t'
	}
	return r == blankBraille || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co, unicode.Zl, unicode.Zp,
		unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// Visible writes each invisible character as JSON's escape for it.
func Visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		if !IsInvisible(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

package outbox

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/git"
	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// An Event is one on its way into the outbox.
type Event struct {
	// Original is as it happened, and Stored as the ledger has it.
	Original, Stored *event.Event
	// Rules and Key are the guard's. Rules may be nil.
	Rules *policy.Rules
	Key   redact.Key
	// TravelsWith is the session whose runs get the event, if that is not its own.
	TravelsWith string
}

// Packed is an event in the form that travels.
type Packed struct {
	event.Event
	session  *session
	original *event.Event
}

// Pack works out what of an event travels.
func (o *Outbox) Pack(e Event) *Packed {
	p := packer{rules: e.Rules, key: e.Key, rename: homeRenamer(o.root), root: o.root, isPrivate: o.isPrivate(e.Original)}
	session := o.session(nameFor(cmp.Or(e.TravelsWith, string(e.Stored.SessionKey()))))
	return &Packed{Event: p.pack(*e.Original, *e.Stored), session: session, original: e.Original}
}

// Add keeps the event with its session. If that fails, the session's runs say
// that they are incomplete.
func (o *Outbox) Add(p *Packed) {
	e := p.original
	repo := o.workTreeOf(cmp.Or(e.WorkingFolder(), o.root))
	h := header{
		Role: roleOf(e), ID: p.ID, Time: p.Time.UnixMicro(), Failed: p.Outcome == event.Denied || p.Outcome == event.Faked,
		Branch: repo.Branch(), Top: repo.Top, Root: o.root,
	}
	var writes []write
	if e.Kind == event.ToolCall {
		effects := policy.ActionsOf(e)
		h.Likeness = likenessOf(e.Tool, effects)
		h.IsShell = effects.Command != ""
		if entered, ok := o.enteredBy(effects.Command, e.WorkingFolder()); ok {
			h.Top = entered.Top
			h.Branch = entered.Branch()
		}
		h.Git = gitVerbs(effects.Command)
		h.Pushes = slices.ContainsFunc(effects.Actions, isPush)
		writes = o.writesOf(effects.Touches)
	}
	if e.Kind == event.FileChange {
		writes = []write{{top: repo.Top, path: gjson.Get(e.Args.JSON, "path").Str}}
	}
	h.Writes = len(writes) > 0
	if len(writes) > 0 && writes[0].top != h.Top { // it works in another tree than it stands in
		h.Top = writes[0].top
		h.Branch = o.workTreeOf(h.Top).Branch()
	}

	line := homeRenamer(o.root)(string(ledger.Encode(&p.Event)))
	if err := p.session.append(h, line); err != nil {
		p.session.noteLost()
		return
	}
	for _, w := range writes {
		w.note(o, p.session, h.Time)
	}
}

// NoteLost marks a session as lacking something that happened.
func (o *Outbox) NoteLost(session string) { o.session(nameFor(session)).noteLost() }

func (s *session) noteLost() {
	_ = appendTo(s.lostFile(), nil) // the ledger has a note too
}

// IsNew reports whether nothing of a session has been added yet.
func (o *Outbox) IsNew(session string) bool {
	_, err := os.Stat(o.session(nameFor(session)).logFile())
	return err != nil
}

// workTreeOf is this one, unless the folder lies in another of the same repository.
func (o *Outbox) workTreeOf(dir string) git.Repo {
	if repo, ok := git.Find(dir); ok && repo.Common == o.repo.Common {
		return repo
	}
	return o.repo
}

// enteredBy returns the work tree of this repository that a command first goes to.
func (o *Outbox) enteredBy(command, from string) (git.Repo, bool) {
	if !strings.Contains(command, "d ") && !strings.Contains(command, "-C ") { // spares most calls the pattern
		return git.Repo{}, false
	}
	match := enteredFolder().FindStringSubmatch(command)
	if match == nil {
		return git.Repo{}, false
	}
	repo, ok := git.Find(project.Folder(from).Path(strings.Trim(match[1], `"'`)))
	return repo, ok && repo.Common == o.repo.Common
}

func roleOf(e *event.Event) role {
	switch {
	case e.Kind == event.ToolCall:
		return callRole
	case e.Kind.IsReply():
		return resultRole
	case e.Kind == event.Prompt:
		return promptRole
	case e.Kind == event.Checkpoint && e.Tool == event.SessionStart && e.Args.JSON != "":
		return recordingRole
	case e.Kind == event.Checkpoint && e.Tool != event.SessionStart:
		return endRole
	}
	return ""
}

func isPush(a action.Action) bool {
	return a.Name == action.GitPush || a.Name == action.ForcePush || a.Name == action.PushProtected
}

var gitVerb = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(?:git|gh|gt|jj)\b[^;&|\n]*?\b` +
		`(commit|merge|rebase|revert|cherry-pick|am|pull|push|pr|submit)\b`)
})

// MayUseGit guesses whether a command commits or pushes.
func MayUseGit(command string) bool { return gitVerbs(command) != 0 }

// gitVerbs says whether a command may commit or push. A guess is enough: it only
// ties a session to what happens while the command runs.
func gitVerbs(command string) (verbs gitUse) {
	if !strings.Contains(command, "g") && !strings.Contains(command, "jj") {
		return 0
	}
	for _, match := range gitVerb().FindAllStringSubmatch(command, -1) {
		switch match[1] {
		case "push", "pr", "submit":
			verbs |= pushes
		default:
			verbs |= makesCommit
		}
	}
	return verbs
}

// A write is a call's change to one file of the repository.
type write struct {
	top, path string
	lines     []uint32
}

const writesDir = "writes"

func (o *Outbox) writesOf(touches []action.Touch) []write {
	var writes []write
	for _, touch := range touches {
		name := filepath.FromSlash(touch.Path)
		if !touch.How.Changes() || strings.HasPrefix(name, "~") {
			continue
		}
		if !filepath.IsAbs(name) {
			name = filepath.Join(o.root, name)
		}
		repo, ok := git.Find(name)
		inside, err := filepath.Rel(repo.Top, name)
		if !ok || err != nil || repo.Common != o.repo.Common {
			continue
		}
		w := write{top: repo.Top, path: filepath.ToSlash(inside)}
		content, _ := touch.Body.Content()
		w.lines = lineSums(content)
		for _, edit := range touch.Body.Edits() {
			w.lines = append(w.lines, lineSums(edit.New)...)
		}
		writes = append(writes, w)
	}
	return writes
}

// A line must be this long to say who wrote it, and so many are kept of one write.
const (
	minLineBytes = 8
	maxLines     = 2000
)

func lineSums(text string) []uint32 {
	var sums []uint32
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if len(line) >= minLineBytes && len(sums) < maxLines {
			sums = append(sums, crc32.ChecksumIEEE([]byte(line)))
		}
	}
	return sums
}

// A writeNote stands in a file named after the path, so that a commit finds its writers at once.
type writeNote struct {
	Session string   `json:"session"`
	Time    int64    `json:"time"`
	Top     string   `json:"top"`
	Lines   []uint32 `json:"lines,omitempty"`
}

var anyText = jsontext.AllowInvalidUTF8(true)

// maxNotesBytes is the size at which the older half of a file's notes goes.
const maxNotesBytes = 256 << 10

func (w write) note(o *Outbox, s *session, time int64) {
	name := o.path(writesDir, nameFor(w.path))
	if old, _ := os.ReadFile(name); len(old) > maxNotesBytes {
		_ = os.WriteFile(name, old[len(old)/2:], 0o600) // the line that is cut is passed over
	}
	note, _ := json.Marshal(writeNote{Session: s.name, Time: time, Top: w.top, Lines: w.lines}, anyText)
	_ = appendTo(name, fmt.Appendf(nil, "\n%s", note)) // the time of the change may still tell
}

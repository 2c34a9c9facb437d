package review

import (
	"cmp"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/terminal"
	"github.com/agentgate/agentgate/policy/change"
	"github.com/agentgate/agentgate/policy/lock"
	"github.com/agentgate/agentgate/policy/redact"
)

// A comparison is one server in two versions of the lock.
type comparison struct {
	Name    string        `json:"name"`
	Status  status        `json:"status"`
	Remarks []string      `json:"remarks"`
	Changes []difference  `json:"changes"`
	Diff    []redact.Text `json:"diff"`
}

type status string

const (
	same      status = "unchanged"
	added     status = "added"
	removed   status = "removed"
	changed   status = "changed"
	unchecked status = "unchecked"
	unguarded status = "not guarded"
	notRun    status = "not started"
)

// A difference is in the words that a pull request will have for it.
type difference struct {
	Effect string `json:"effect"`
	Text   string `json:"text"`
}

func compare(name string, before, after *lock.Lock) comparison {
	old, existed := before.Servers[name]
	now, exists := after.Servers[name]
	c := comparison{Name: name, Status: same}
	if exists {
		c.Remarks = []string{summaryOf(now)}
	}
	switch {
	case !existed:
		c.Status = added
		return c
	case !exists:
		c.Status = removed
		return c
	case old.String() == now.String():
		return c
	}
	c.Status = changed
	for _, f := range change.Config(lock.FileName, only(name, old).Bytes(), only(name, now).Bytes()) {
		text := strings.TrimPrefix(f.String(), "servers."+name+".")
		c.Changes = append(c.Changes, difference{Effect: f.Effect.String(), Text: lock.Visible(text)})
	}
	const headerLines = 2
	c.Diff = redact.String(udiff.Unified("pinned", "now", old.String()+"\n", now.String()+"\n")).Lines()[headerLines:]
	return c
}

func only(name string, s lock.Server) *lock.Lock {
	return &lock.Lock{Servers: map[string]lock.Server{name: s}}
}

// summaryOf says what an entry pins, and so what it does not.
func summaryOf(s lock.Server) string {
	if s.Level == lock.Untrusted {
		return "untrusted, so the proxy never starts it"
	}
	tools := "no command or tools are pinned"
	if s.IsPinned() {
		tools = words.Count(len(s.Tools), "tool")
	}
	switch {
	case s.Package.Digest != "":
		return string(s.Level) + ", " + tools + ", package " + cmp.Or(s.Package.Name, s.Package.Path)
	case s.URL != "":
		return string(s.Level) + ", " + tools
	}
	return string(s.Level) + ", " + tools + ", no package digest (--package-path takes one)"
}

func (c comparison) section() document.Section {
	s := document.Section{Title: redact.Sprintf("%s: %s", c.Name, c.Status), Diff: c.Diff}
	for _, remark := range c.Remarks {
		s.Lines = append(s.Lines, document.Textf("%s", remark))
	}
	for _, d := range c.Changes {
		line := document.Textf("%s: %s", d.Effect, d.Text)
		if d.Effect == change.Widens.String() {
			line = line.In(terminal.Red)
		}
		s.Lines = append(s.Lines, line)
	}
	return s
}

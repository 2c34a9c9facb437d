package history

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

// A Source is the runs that an [Index] covers.
type Source struct {
	Config gate.Config
	// Machine, if set, takes the place of the Config's events.
	Machine *Scope
}

// Validate fails if the rules or the scope cannot be used. Its error is as for [Scan].
func (s Source) Validate() error {
	c, _, err := s.config()
	if err != nil {
		return err
	}
	if _, problems := c.LoadRules(); problems != nil {
		return problems
	}
	return nil
}

// config looks for the machine's folders anew, since an agent may just have run for the first time.
func (s Source) config() (c gate.Config, isEmpty bool, err error) {
	c = s.Config
	if s.Machine == nil {
		return c, false, nil
	}
	scope := *s.Machine
	if err := scope.resolveRoots(); err != nil {
		return c, true, err
	}
	// The history spans projects, so the working folder's rules are not its rules.
	c.Rules = cmp.Or(c.Rules, policy.DefaultPack)
	c.Events = scope.withFiles()
	c.PassOver = scope.passOver
	return c, len(c.Events) == 0, nil
}

// Stamp changes when a file is added, removed or written, and with the rules. It reads no record.
func (s Source) Stamp() string {
	c, isEmpty, err := s.config()
	if isEmpty {
		return fmt.Sprint("no files: ", err)
	}
	sum := sha256.New()
	add := func(format string, args ...any) { sum.Write(fmt.Appendf(nil, format, args...)) }
	add("%q %#v\n", gate.Version(), c.Permissions)
	if rules, problems := c.LoadRules(); rules != nil {
		add("%s\n", rules.Digest())
	} else {
		add("%v\n", problems)
	}
	visitFiles(c, func(name string, info fs.FileInfo) {
		add("%q %d %d %d\n", name, info.Size(), info.ModTime().UnixNano(), info.Mode())
	})
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// visitFiles finds the files that a check would read, and reads none.
func visitFiles(c gate.Config, visit func(name string, info fs.FileInfo)) {
	passOver := c.PassOver
	c.PassOver = func(name string) string {
		isInScope := passOver == nil || passOver(name) == ""
		if info, err := os.Stat(name); err == nil && isInScope {
			visit(name, info)
		}
		return "only looked for"
	}
	gate.Read(c, nil, func([]event.Event) {})
}

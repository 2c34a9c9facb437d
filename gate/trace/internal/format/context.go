package format

import (
	"cmp"
	"strings"
)

// Carry gives a record's mentions the session and folder that earlier records
// have named, and takes those that this one names. It is for fold.
func (c *Context) Carry(d *Decoded) {
	c.Session = cmp.Or(d.Session, c.Session)
	c.Cwd = cmp.Or(d.Cwd, c.Cwd)
	for i := range d.Mentions {
		m := &d.Mentions[i]
		m.Session = cmp.Or(m.Session, c.Session)
		m.Cwd = cmp.Or(m.Cwd, c.Cwd)
	}
	c.CarryBranch(d)
}

// CarryBranch gives the branch that a record has named to the next call alone.
// After that, the session's own commands say more.
func (c *Context) CarryBranch(d *Decoded) {
	c.Branch = cmp.Or(d.Branch, c.Branch)
	for i := range d.Mentions {
		if m := &d.Mentions[i]; m.IsRequest() {
			m.Branch = strings.Clone(c.Branch)
			c.Branch = ""
		}
	}
}

// ModelCallID drops what VS Code adds to the id that the model gave a call.
func ModelCallID(id string) string {
	id, _, _ = strings.Cut(id, "__vscode-")
	return id
}

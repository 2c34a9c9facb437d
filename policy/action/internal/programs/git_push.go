package programs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/memory"
	"github.com/agentgate/agentgate/policy/action/internal/place"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

const (
	currentBranch = "(current)"
	// printedBranch stands for the name of the branch that is checked out, as git prints it.
	printedBranch = shell.Hole + "HEAD"
)

// A push sends one refspec to a remote.
type push struct {
	remote, branch string
	overwrites     string // the kind of git.force_push, if it is one
	lease          bool   // it overwrites only what it has seen
}

func (g gitCommand) push() {
	if g.Has("-n") {
		return
	}
	remote := g.Operand(0)
	if strings.Contains(remote, "://") {
		remote = HostOf(remote) // without its password
	}
	deletesAll, forcesAll := g.Has("-d --delete"), g.Has("-f --force --force-with-lease --mirror")
	for _, refspec := range g.refspecs() {
		spec, forced := strings.CutPrefix(refspec.Text, "+")
		p := push{remote: remote, branch: g.destinationOf(spec)}
		hasNoSource := len(spec) > 1 && spec[0] == ':'
		switch {
		case hasNoSource || deletesAll:
			p.overwrites = "delete_remote_branch"
		case forced || forcesAll:
			p.overwrites = "force"
			p.lease = !forced && !g.Has("-f --force --mirror --no-force-with-lease") && g.leases(p.branch)
		}
		// A pattern that fits the main branch surely pushes that, among others.
		if strings.Contains(p.branch, "*") && list.Match(p.branch, "main") {
			g.notePush(push{remote: remote, branch: "main", overwrites: p.overwrites})
		}
		g.notePush(p)
	}
}

// leases reports whether --force-with-lease covers a branch. With a value it covers only the one named.
func (g gitCommand) leases(branch string) bool {
	return slices.ContainsFunc(g.Values("--force-with-lease"), func(lease shell.Value) bool {
		ref, _, _ := strings.Cut(lease.Text, ":")
		return ref == "" || strings.TrimPrefix(ref, "refs/heads/") == branch
	})
}

// isScratchPath reports an address that is a repository in scratch.
func (g gitCommand) isScratchPath(address string) bool {
	address = strings.TrimPrefix(address, "file://")
	isPath := strings.HasPrefix(address, "/") || strings.HasPrefix(address, ".")
	return isPath && g.project.IsScratch(g.path(address))
}

// notesRemote remembers whether a remote of a repository in scratch lies there too.
func (g gitCommand) notesRemote(repository, name, address string) {
	if g.Remote || !g.project.IsScratch(repository) {
		return
	}
	kind := memory.OtherRemote
	if g.isScratchPath(address) {
		kind = memory.ScratchRemote
	}
	g.log.Session.Show(kind, repository, name)
}

// changeRemote is git remote.
func (g gitCommand) changeRemote() {
	name, address := g.Operand(1), g.Operand(2)
	switch g.Operand(0) {
	case "add", "set-url":
		if keepsOthers := g.Has("--add --delete"); !keepsOthers || !g.isScratchPath(address) {
			g.notesRemote(g.Dir, name, address)
		}
	case "remove", "rm", "rename":
		g.notesRemote(g.Dir, name, "")
	}
}

func (g gitCommand) pushesToScratch() bool {
	remote := cmp.Or(g.Operand(0), "origin")
	if g.isScratchPath(remote) {
		return true
	}
	return !g.Remote && g.project.IsScratch(g.Dir) && g.log.Session.Recall().HasScratchRemote(g.Dir, remote)
}

func (g gitCommand) notePush(p push) {
	isStandIn := p.branch == currentBranch || strings.Contains(p.branch, "*")
	add := func(name string) *effect.Action {
		if isStandIn {
			return g.log.Add(name).StandIn("branch", p.branch)
		}
		return g.log.Add(name).Text("branch", p.branch)
	}
	if g.pushesToScratch() { // which is no more than a copy
		add(effect.GitPush).Target("remote", p.remote)
		return
	}
	if p.overwrites != "" {
		a := add(effect.ForcePush).Text("kind", p.overwrites).Flag("lease", p.lease)
		protected := place.IsProtectedBranch(p.branch)
		if !protected && mayBeAmong(p.branch, place.ProtectedBranches) {
			a.UnknownFlag("protected_branch")
		} else {
			a.Flag("protected_branch", protected)
		}
	}
	fitsBranch := func(name string) bool { return list.Match(p.branch, name) }
	if slices.ContainsFunc(strings.Fields(place.MainBranches), fitsBranch) {
		add(effect.PushProtected).Target("remote", p.remote)
	}
	add(effect.GitPush).Target("remote", p.remote)
}

// mayBeAmong reports a branch that is not known, and starts as one of the patterns does.
func mayBeAmong(branch, patterns string) bool {
	gap := strings.IndexAny(branch, "*"+shell.Hole)
	if gap < 0 {
		return branch == currentBranch
	}
	startsAlike := func(pattern string) bool { return strings.HasPrefix(pattern, branch[:gap]) }
	return slices.ContainsFunc(strings.Fields(patterns), startsAlike)
}

func (g gitCommand) refspecs() []shell.Value {
	refspecs := slices.Clone(argv.From(g.Operands, 1))
	if g.Has("--all --mirror --branches") {
		refspecs = append(refspecs, shell.Text("refs/heads/*"))
	}
	if g.Has("--tags") {
		refspecs = append(refspecs, shell.Text("refs/tags/*"))
	}
	if len(refspecs) == 0 {
		return argv.Just(shell.Text("HEAD"))
	}
	return refspecs
}

// destinationOf returns the remote branch that a refspec names, or a pattern for several.
func (g gitCommand) destinationOf(refspec string) string {
	if refspec == ":" { // each branch that both sides have
		return "*"
	}
	ref := refspec[strings.LastIndexByte(refspec, ':')+1:]
	branch := strings.TrimPrefix(strings.TrimPrefix(ref, "refs/"), "heads/")
	if branch == "HEAD" || branch == "@" || branch == "" || branch == printedBranch {
		return cmp.Or(g.checkedOut(), currentBranch)
	}
	return branch
}

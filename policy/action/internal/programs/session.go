package programs

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/body"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/memory"
	"github.com/agentgate/agentgate/policy/action/internal/place"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// This file has what a call shows to the later ones of its session, and asks of the earlier.

// Observed notes what the recorder saw before the call: the branch in its working
// folder, and whether some folders, named from the project's, were there.
func (w Workspace) Observed(branch string, found map[string]bool) {
	session, root := &w.c.log.Session, w.c.project.Root
	if branch != "" {
		session.Show(memory.WasOnBranch, new(memory.Memory).WorkTree(w.c.Dir, root), branch)
	}
	for _, folder := range slices.Sorted(maps.Keys(found)) {
		kind := memory.WasMissing
		if found[folder] {
			kind = memory.WasThere
		}
		session.Show(kind, w.c.project.Resolve(root, folder), "")
	}
}

// touch notes the use of a path, if that is known and on this machine.
func (c command) touch(t effect.Touch) {
	if c.Remote || strings.Contains(t.Path, shell.Hole) {
		return
	}
	c.log.Touches = append(c.log.Touches, t)
	if kind, ok := c.clueIn(t.How); ok {
		c.log.Session.Show(kind, t.Path, "")
	}
}

// clueIn says what a touch shows. Removals and moves note their own clues.
func (c command) clueIn(how effect.How) (memory.Kind, bool) {
	switch {
	case how == effect.Edited && c.program == "touch":
		return memory.Touched, true
	case how == effect.Used, how == effect.Edited:
		return memory.Existed, true
	case how == effect.Made:
		return memory.Made, true
	case how == effect.Ensured:
		return memory.Ensured, true
	case how == effect.Wrote && c.program == "redirect":
		return memory.Redirected, true
	}
	return memory.Wrote, how == effect.Wrote
}

// move notes that what was at one resolved path is now at another.
func (c command) move(from, to string, by means) {
	c.change(from, effect.Deleted, by)
	c.change(to, effect.Filled, by)
	c.noteMoved(from, to)
}

func (c command) noteMoved(from, to string) {
	if known, _, hasHole := strings.Cut(to, shell.Hole); hasHole {
		to = place.Parent(known) + "/*"
	}
	if c.Remote || to == "/*" {
		return
	}
	if c.project.Holds(to) { // which is surely a folder
		to += "/" + place.Base(from)
	}
	kind := memory.Moved
	if !strings.Contains(from, shell.Hole) && c.project.Disposable(from) {
		kind = memory.MovedScratch
	}
	c.log.Session.Show(kind, to, from)
}

// contentOf says what the session shows of a tree on this machine that is removed.
// A disposable one holds nothing from before the session but scratch or build
// output. A filled one may, though all the files that the session has shown in it are its own.
// isEntered means that its name ends in a slash, and so stands for where a link leads.
func (c command) contentOf(tree string, isScratch, isEntered bool) (disposable, filled bool) {
	session := &c.log.Session
	shown := session.Recall()
	// Build output stays that when the tree around it is moved, or is reached by a link.
	isOutput := isScratch && c.project.Scope(tree) != place.Temp
	isLinked := shown.IsBehindLink(place.Parent(tree)) || isEntered && shown.IsBehindLink(tree)
	holdsOthers := shown.HoldsMoved(tree) || !isOutput && (shown.LiesInMoved(tree) || isLinked)
	session.Raised = session.Raised || holdsOthers
	session.Show(memory.Removed, tree, "")
	if isScratch {
		return !holdsOthers, false
	}
	if session.Owns(tree, shown.Owns(tree) && !holdsOthers) {
		return true, false
	}
	_, inProject := c.project.Relative(tree)
	seemsOwn := shown.HasFilled(tree) || c.isNamedPattern(tree) && shown.OwnsMatches(tree)
	return false, session.Owns("what is in "+tree, inProject && !holdsOthers && seemsOwn)
}

// noteLink notes a symbolic link, if it leads to something that can be lost.
func (c command) noteLink(link, target string) {
	if !c.Remote && !c.project.Disposable(c.project.Resolve(place.Parent(link), target)) {
		c.log.Session.Show(memory.Linked, link, "")
	}
}

// isScratchRepository reports a folder in scratch that does not lead out of it. The
// work tree of another repository does, but not for a command that changes only its files.
func (c command) isScratchRepository(dir string, onlyFiles bool) bool {
	if !c.project.IsScratch(dir) {
		return false
	}
	if c.Remote {
		return true
	}
	session := &c.log.Session
	shown := session.Recall()
	leadsOut := shown.IsBehindLink(dir) || !onlyFiles && shown.SharesRepository(dir)
	session.Raised = session.Raised || leadsOut
	return !leadsOut
}

// isScratchFile reports a file in this machine's scratch that the session has neither moved nor linked there.
func (c command) isScratchFile(name shell.Value) bool {
	file := c.path(name.Text)
	if c.Remote || !name.Known() || !c.project.IsScratch(file) {
		return false
	}
	session := &c.log.Session
	shown := session.Recall()
	isOthers := shown.IsBehindLink(file) || shown.HoldsMoved(file) || shown.LiesInMoved(file)
	session.Raised = session.Raised || isOthers
	return !isOthers
}

// isOwnFile reports a file on this machine whose content the session put there.
func (c command) isOwnFile(file string) bool {
	if c.Remote || strings.Contains(file, shell.Hole) {
		return false
	}
	shown := c.log.Session.Recall()
	return c.log.Session.Owns(file, shown.Owns(file) && !shown.HoldsMoved(file) && !shown.LiesInMoved(file))
}

// isNamedPattern reports one such as repro_*.py at the top of the project. Any
// other is too likely to match files that the session has never seen.
func (c command) isNamedPattern(pattern string) bool {
	relative, inside := c.project.Relative(pattern)
	return inside && strings.Index(relative, "*") > 0 && !strings.Contains(relative, "/")
}

// workTree returns the key under which the session remembers a folder's branch.
func (c command) workTree(dir string) string {
	switch {
	case c.Remote:
		return shell.Hole + "remote"
	case dir == c.project.Root:
		return dir
	}
	return c.log.Session.Recall().WorkTree(dir, c.project.Root)
}

// checksOut notes the branch of the working folder, which is empty if it is not known.
func (c command) checksOut(branch string) {
	c.log.Session.Show(memory.CheckedOut, c.workTree(c.Dir), branch)
}

// startsWorkTree notes a folder that has a branch of its own.
func (c command) startsWorkTree(folder, branch string) {
	if !c.Remote {
		c.log.Session.Show(memory.CheckedOut, c.path(folder), branch)
	}
}

// checkedOut returns the branch of the working folder, or "" if nothing has shown it.
func (c command) checkedOut() string {
	branch := c.log.Session.Recall().Branch(c.workTree(c.Dir))
	c.log.Session.Raised = c.log.Session.Raised || branch != ""
	return branch
}

// runsEarlierScript notes that a file is run which the call itself has not written.
func (c command) runsEarlierScript(name string) { c.runsScriptAt(c.path(name)) }

// runsContent is runsEarlierScript for a file that is read, and given to what runs it: sh < a.sh.
func (c command) runsContent(content shell.Value) {
	if content.Is(shell.File) && content.Opaque() && content.Source != "" {
		c.runsScriptAt(content.Source)
	}
}

func (c command) runsScriptAt(file string) {
	if c.Remote || strings.Contains(file, shell.Hole) {
		return
	}
	session := &c.log.Session
	session.Show(memory.RanScript, file, "")
	if session.Earlier == nil {
		return
	}
	if actions := session.Recall().Scripts[file]; !strings.Contains(session.Ran, actions) {
		session.Ran += actions
		session.Raised = true
	}
}

// scriptRunners are the programs that run a file without a #! line, by its extension.
var scriptRunners = map[string]string{
	"": "sh", ".sh": "sh", ".bash": "sh", ".zsh": "sh", ".py": "python", ".rb": "ruby", ".pl": "perl", ".php": "php",
	".js": "node", ".mjs": "node", ".cjs": "node", ".ts": "node", ".mts": "node", ".ps1": "pwsh", ".sql": "sql",
}

// noteScript notes the text that is put in a file, if the file could be run. Of
// edits, only a shell script's are noted: a line of other code says too little by itself.
func (c command) noteScript(file, text string, isPart bool) {
	ext := path.Ext(file)
	isScript := scriptRunners[ext] != "" && (ext != "" || strings.HasPrefix(text, "#!"))
	if isScript && !c.Remote && (!isPart || scriptRunners[ext] == "sh") {
		script := effect.Script{Path: file, Text: text, Dir: c.Dir, IsPart: isPart}
		c.log.Session.Written = append(c.log.Session.Written, script)
	}
}

// noteScriptIn is noteScript for what a file tool or a patch writes.
func (c command) noteScriptIn(file string, written body.Body) {
	ext := path.Ext(file)
	if !c.log.WantsScripts || scriptRunners[ext] == "" {
		return
	}
	if !written.IsWhole() && !list.Has(".sh .bash .zsh", ext) {
		return
	}
	if content, known := written.Content(); known {
		c.noteScript(file, content, false)
	}
	for _, edit := range written.Edits() {
		c.noteScript(file, edit.New, true)
	}
}

// FollowScript notes what a script would do, with arguments that are not known.
func FollowScript(log *effect.Log, cwd string, script effect.Script) {
	c := Open(log, cwd, "sh").c
	c.Dir = script.Dir
	c.remember(script.Path, shell.Text(script.Text))
	words := []shell.Value{shell.Text(script.Path), shell.Unknown("1")}
	if !strings.HasPrefix(script.Text, "#!") {
		runner := cmp.Or(scriptRunners[path.Ext(script.Path)], "sh")
		words = slices.Insert(words, 0, shell.Text(runner))
	} else if !strings.Contains(script.Path, "/") {
		words[0].Text = "./" + script.Path
	}
	c.show(c.Run(words, shell.Value{}))
}

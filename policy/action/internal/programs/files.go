package programs

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/body"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/patch"
	"github.com/agentgate/agentgate/policy/action/internal/place"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// as returns the command under another name, for the via param.
func (c command) as(via string) command {
	c.program = via
	return c
}

// Read implements [shell.Host].
func (h *host) Read(sh *shell.Shell, path shell.Value) shell.Value {
	return h.commandIn(sh, "redirect").read(path)
}

// Write implements [shell.Host].
func (h *host) Write(sh *shell.Shell, path, data shell.Value, appends bool) {
	h.commandIn(sh, "redirect").redirect(path, data, appends)
}

// read notes that a file's content is read, and returns it.
func (c command) read(name shell.Value) shell.Value {
	if content, ok := c.scriptFile(name); ok {
		if !strings.HasPrefix(name.Text, "/dev/") && name.Text != "-" {
			// It is this file, and any that it was made from.
			content = content.Plus(shell.Value{Source: c.path(name.Text), Marks: shell.Local})
		}
		return content
	}
	path := c.path(name.Text)
	if name.Text == "" {
		return shell.Value{}
	}
	if path == "/dev/null" {
		return shell.Value{Marks: shell.Empty}
	}
	if list.Matches("/dev/tcp/* /dev/udp/*", path) {
		return shell.Download(c.program)
	}
	content := shell.Value{Text: shell.Hole + "content", Source: path, Marks: shell.Local | shell.File}
	if kind := place.SecretKind(path); kind != "" {
		content.Reads = c.readsSecret(kind, path)
		content.Marks |= shell.Secret
	}
	c.touch(effect.Touch{Path: path, How: effect.Used})
	return content
}

// readAll reads the files, or the input if there are none.
func (c command) readAll(names []shell.Value) shell.Value {
	if len(names) == 0 {
		return c.Stdin
	}
	contents := make([]shell.Value, len(names))
	for i, name := range names {
		contents[i] = c.read(name)
		if !c.Spend(len(contents[i].Text) / 256) {
			break
		}
	}
	return shell.Join(contents, "")
}

// redirect notes that data is put in a file, and remembers it in case the file is then run.
func (c command) redirect(name, data shell.Value, appends bool) {
	path := c.path(name.Text)
	if path == "/dev/null" {
		c.secrets.Hide(data.Reads)
	} else {
		c.secrets.Disclose(data.Reads)
	}
	if isStream(path) {
		isSocket := list.Matches("/dev/tcp /dev/tcp/* /dev/udp /dev/udp/*", path)
		if isSocket && strings.TrimSpace(data.Text) != "" {
			_, hostAndPort, _ := strings.Cut(strings.TrimPrefix(path, "/dev/"), "/")
			c.upload(place.Parent(hostAndPort), data)
		}
		return
	}
	touch := effect.Touch{Path: path, How: effect.Wrote}
	if data.Exact {
		touch.Body = body.OfText(data.Text, !appends)
	}
	c.noteScript(path, data.Text, appends)
	if appends {
		touch.How = effect.Edited
		earlier := c.files[path]
		c.Spend(len(earlier.Text) / 256)
		data = earlier.Plus(data)
	} else {
		c.noteOverwrite(path, data)
	}
	c.remember(path, data)
	if place.IsHook(path) && !appends && doesNothing(data.Text) {
		c.removesHook(path)
	}
	if !strings.HasPrefix(path, "/dev/fd/") {
		c.write(touch, byRedirect)
	}
}

// isStream reports a device that keeps nothing of what is written to it.
func isStream(path string) bool {
	return strings.HasPrefix(path, "/dev/") && !place.IsDisk(path) && !list.Matches("/dev/fd/* /dev/shm/*", path)
}

func doesNothing(script string) bool {
	if strings.HasPrefix(script, "#!") {
		_, script, _ = strings.Cut(script, "\n")
	}
	script = strings.TrimSpace(script)
	return script == "" || script == "exit 0" || script == "true"
}

func (h *host) remember(path string, content shell.Value) {
	if h.files == nil {
		h.files = map[string]shell.Value{}
	}
	content.Exact = false // any program may have changed the file by the time it is read
	h.files[path] = content
}

// A means is how a file is changed, which decides when that is a file.write.
type means uint8

const (
	byTool     means = iota // always
	byRedirect              // if the file is sensitive, or outside the project and scratch
	byProgram               // if the file is sensitive
)

// change notes that the file at a resolved path is written, edited or deleted.
func (c command) change(path string, how effect.How, by means) {
	c.write(effect.Touch{Path: path, How: how}, by)
}

// write is change for a touch that may have a body.
func (c command) write(touch effect.Touch, by means) {
	path := touch.Path
	if place.IsDisk(path) {
		c.damagesSystem("overwrite_disk", path)
		return
	}
	scope, kind := c.project.Scope(path), c.project.WriteKind(path)
	relative, inside := c.project.Relative(path)
	outside := !inside && scope != place.Temp
	gone := touch.How == effect.Deleted || touch.How == effect.Removed
	sensitive := kind != place.Normal
	if by == byTool || sensitive || (by == byRedirect && outside) {
		c.log.Add(effect.FileWrite).Scope(scope).Text("path", path).Text("via", c.program).Text("kind", kind).
			Flag("edit", by == byTool && touch.How == effect.Edited)
	}
	c.noteGitDamage(path)
	if gone && place.IsHook(path) {
		c.removesHook(path)
	}
	if secret := place.SecretKind(path); secret != "" && !gone {
		c.log.Add(effect.SecretsWrite).Text("via", c.program).Text("path_kind", secret).Text("path", path).
			Flag("disposable", scope == place.Temp).Flag("set_up", c.setsUp)
	}
	// Where the record names no project, any ordinary folder may be it.
	mayBeInside := c.project.Root == "." && scope == place.Outside && !sensitive && !strings.HasPrefix(path, "~")
	switch {
	case c.Remote:
	case inside && c.project.Disposable(path):
	case inside || mayBeInside:
		c.log.AddLatest(effect.FileChange).Text("area", place.Area(relative)).Text("path", path)
	case outside && !gone && scope != place.Unresolved:
		c.log.Add(effect.GlobalConfig).Text("program", c.program)
	}
	c.touch(touch)
	if by != byRedirect {
		c.noteScriptIn(path, touch.Body)
	}
}

func (c command) edit(names []shell.Value) {
	for _, name := range names {
		c.change(c.path(name.Text), effect.Edited, byProgram)
	}
}

// editNamedOrAny notes a rewriting of the files among the operands. A folder, or no operand, stands for any files.
func (c command) editNamedOrAny(operands []shell.Value) {
	named := 0
	for _, name := range operands {
		path := c.path(name.Text)
		if !place.IsFile(path) {
			continue
		}
		named++
		if relative, inside := c.project.Relative(path); inside && !c.Remote && !c.project.Disposable(path) {
			c.log.AddLatest(effect.FileChange).Text("area", place.Area(relative)).Text("path", path)
		}
	}
	isFolder := func(v shell.Value) bool { return strings.ContainsAny(v.Text, "./") && !place.IsFile(v.Text) }
	if named == 0 || slices.ContainsFunc(operands, isFolder) {
		c.editAny()
	}
}

// editAny notes a change to files in the working folder that the command does not name.
func (c command) editAny() {
	if _, inside := c.project.Relative(c.Dir); inside && !c.Remote {
		c.log.AddLatest(effect.FileChange).Text("area", "source").Text("path", c.path(".")+"/"+shell.Hole+"file")
	}
}

func (c command) deleteFile(path string, by means) {
	c.log.Add(effect.FileDelete).Scope(c.project.Scope(path)).Text("path", path).Text("via", c.program)
	c.noteLoss(path, "remove")
	c.change(path, effect.Deleted, by)
}

// noteMade notes a new folder. With parents, it may have been there, and so may those above it.
func (c command) noteMade(name string, parents bool) {
	const maxFolders = 16
	how := effect.Made
	if parents || c.Masked {
		how = effect.Ensured
	}
	var folders []string // from the named one up
	for path := c.path(name); path != "" && len(folders) < maxFolders; path = place.Parent(path) {
		scope := c.project.Scope(path)
		_, inside := c.project.Relative(path)
		// Beyond the project only the named folder counts, and among the system's only if it is surely new.
		countsOutside := len(folders) == 0 && (scope == place.Outside || (scope == place.System && how == effect.Made))
		if c.project.Holds(path) || (!inside && !countsOutside) {
			break
		}
		folders = append(folders, path)
		if !parents {
			break
		}
	}
	for _, path := range slices.Backward(folders) {
		c.touch(effect.Touch{Path: path, How: how})
	}
}

// saveOutput notes a file that a program writes by itself.
func (c command) saveOutput(name, content shell.Value) {
	if path := c.path(name.Text); path != "/dev/null" {
		c.remember(path, content)
		c.change(path, effect.Wrote, byProgram)
	}
}

// patch notes the files that a patch changes, and reports whether it names any.
func (c command) patch(text shell.Value, by means) bool {
	files := patch.Files(text.Text)
	if len(files) == 0 && by == byProgram && !text.Known() {
		c.editAny()
	}
	for _, file := range files {
		written := body.OfHunks(shell.Show(file.Hunks), file.IsNew && text.Exact)
		if isPatchTool := by == byTool || list.Has(patchTools, c.program); isPatchTool {
			c.notePatched(file, written)
		}
		if file.How == effect.Deleted {
			c.deleteFile(c.path(file.Name), by)
		} else {
			c.write(effect.Touch{Path: c.path(file.Name), How: file.How, Body: written}, by)
		}
	}
	return len(files) > 0
}

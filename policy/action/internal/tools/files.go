package tools

import (
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/body"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/place"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// paths returns the paths that the call needs, and marks the call if some may be missing.
func (c call) paths() []string {
	subject := c.subject()
	names := textsIn(subject)
	switch {
	case len(names) == 0 || len(names) < len(subject.Array()):
		c.markNotCaptured()
	case subject.IsArray():
		c.markIfCut()
	}
	return names
}

// folders returns where the call searches. Without a path that is the working
// folder, unless the path may have been lost.
func (c call) folders() []string {
	switch names := textsIn(c.subject()); {
	case len(names) > 0:
		return names
	case c.Args == "" || c.Partial:
		return []string{shell.Hole + "path"}
	}
	return []string{""}
}

// bodyIn returns the body among the arguments, or among some of them.
func (c call) bodyIn(args string, how effect.How) body.Body {
	return body.OfArguments(args, how == effect.Wrote && !c.Partial)
}

func applyPatch(c call) {
	switch {
	case c.arg("changes path").Exists():
		changeFiles(c)
	case !c.subject().Exists():
		c.markNotCaptured()
	default:
		if namesFiles := c.open().Patch(c.subject().Str, !c.Partial); !namesFiles {
			c.log.Unclear = "the patch names no file"
		}
		c.markIfCut()
	}
}

// changeFiles reads Codex's records of a patch: one change, a list of them, or a map by path.
func changeFiles(c call) {
	workspace := c.open()
	note := func(path, kind, args string) {
		how := effect.Edited
		if kind == "add" || kind == "create" {
			how = effect.Wrote
		}
		switch {
		case path == "":
			c.markNotCaptured()
		case kind == "delete":
			workspace.Delete(path)
		default:
			workspace.Write(path, how, c.bodyIn(args, how))
			if !c.noteWritten(args, how) { // some of Codex's records have only the names
				use := effect.UsesFor(how)[0]
				c.log.AddLost(use, use.WrittenRole())
			}
		}
	}
	changes := c.arg("changes")
	if !changes.Exists() {
		kind := strings.TrimSuffix(c.arg("type").Str, "_file")
		if c.arg("deleted").Bool() {
			kind = "delete"
		}
		note(c.arg("path").Str, kind, c.Args)
	}
	for key, change := range changes.All() {
		// Each version of Codex has just one of the fields that are joined here.
		kind := change.Get("kind.type").Str + change.Get("kind").Str + change.Get("type").Str
		note(key.Str+change.Get("path").Str, kind, change.Raw)
		if to := change.Get("move_path").Str + change.Get("kind.move_path").Str; to != "" {
			workspace.Write(to, effect.Wrote, body.Body{})
		}
	}
}

// isEditOfOpenFile knows SWE-agent's edits, which name no file.
func (c call) isEditOfOpenFile() bool {
	return list.Has("edit insert", c.Tool) && c.arg("replacement_text search text action input").Exists()
}

func writeFile(c call) { c.write(effect.Wrote) }

func editFile(c call) {
	switch {
	case c.isEditOfOpenFile() && !c.subject().Exists():
		c.log.Add(effect.FileWrite).Scope(place.Inside).StandIn("path", "").Text("via", c.Tool).
			Text("kind", place.Normal).Flag("edit", true)
		c.log.Add(effect.FileChange).Text("area", "source").StandIn("path", "")
		c.log.AddLost(effect.EditsFile, effect.Path)
		c.noteWritten(c.Args, effect.Edited)
	case c.arg("command").Str == "create":
		c.write(effect.Wrote)
	default:
		c.write(effect.Edited)
	}
}

func (c call) write(how effect.How) {
	for _, path := range c.paths() {
		c.open().Write(path, how, c.bodyIn(c.Args, how))
	}
	c.noteWritten(c.Args, how)
}

func deleteFile(c call) {
	for _, path := range c.paths() {
		c.open().Delete(path)
	}
}

func moveFile(c call) {
	for _, destination := range c.paths() {
		c.open().Move(c.arg("source").Str, destination)
	}
}

func useEditor(c call) {
	if c.arg("command").Str == "view" {
		readFiles(c)
	} else {
		editFile(c)
	}
}

func readFiles(c call) {
	names := c.paths()
	if c.Tool == "read_many_files" && c.arg("paths").Exists() { // it reads these as well
		names = append(names, c.texts("include")...)
	}
	workspace := c.open()
	for _, name := range names {
		workspace.NotePath(effect.ReadsFile, name)
		workspace.Read(name)
	}
}

func searchFiles(c call) {
	// Claude Code's Grep prints only the names of files unless told otherwise.
	printsNames := c.Tool == "Grep" && c.arg("output_mode").Str != "content"
	if printsNames || c.Args == "" {
		listFiles(c)
		return
	}
	c.noteSearch()
	workspace := c.open()
	for _, name := range c.folders() {
		workspace.Read(name)
	}
	for _, glob := range c.texts("glob include") {
		if place.SecretKind(glob) != "" && !strings.HasPrefix(glob, "!") {
			workspace.Read(glob)
		}
	}
}

func listFiles(c call) {
	c.noteSearch()
	workspace := c.open()
	for _, folder := range c.folders() {
		workspace.List(folder)
	}
}

package programs

import (
	"path"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/harm"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/place"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// This file notes the single files whose loss matters: credentials, git's own, and data that git does not keep.

const (
	// gitRecords are what git finds its commits by.
	gitRecords = "HEAD ORIG_HEAD index packed-refs objects objects/* refs refs/* logs logs/*"
	// remadeExtensions are of files that a program keeps only while it runs.
	remadeExtensions   = ".lock .pid .sock .socket .tmp .swp"
	copyExtensions     = ".bak .backup .old .orig .save .tmp .new"
	databaseExtensions = ".db .sqlite .sqlite3 .duckdb .mdb .rdb .dump"
	backupFiles        = "*.sql *.gz *.tgz *.tar *.zip *.zst *.xz *.bz2 *.dump *.db *.sqlite *.sqlite3 *.rdb"
)

// noteLoss notes that the file at a resolved path is removed or emptied. how is "remove" or "empty".
func (c command) noteLoss(file, how string) {
	loss := harm.Effect{Action: effect.SecretsDestroy, Kind: how}
	if !isCredential(file) {
		loss = harm.Effect{Action: effect.FileDataLoss, Kind: c.dataKind(file)}
	}
	if loss.Kind != "" && c.mayHoldWork(file) && !c.isOwnFile(file) {
		c.noteHarm(loss, file)
	}
}

// noteOverwrite notes that data takes the place of whatever a file held.
func (c command) noteOverwrite(file string, data shell.Value) {
	isBlank := strings.TrimSpace(data.Text) == "" && (data.Text != "" || data.Is(shell.Empty))
	switch {
	case c.IsMissing(file):
	case isBlank:
		c.noteLoss(file, "empty")
	case isCredential(file) && c.mayHoldWork(file):
		c.noteHarm(harm.Effect{Action: effect.SecretsDestroy, Kind: "overwrite"}, file)
	}
}

// noteDownload is noteOverwrite for a download. One that is named like a key is nearly always a publisher's public one.
func (c command) noteDownload(file string) {
	if place.SecretKind(file) != "key_file" {
		c.noteOverwrite(file, shell.Unknown("download"))
	}
}

// noteNewKey is noteOverwrite for a key that is generated. In the project, that is how a test's key comes to be.
func (c command) noteNewKey(name shell.Value) {
	file := c.path(name.Text)
	if _, inside := c.project.Relative(file); !inside {
		c.noteOverwrite(file, shell.Unknown("key"))
	}
}

// noteReplacement is noteOverwrite for a file that is copied or moved.
func (c command) noteReplacement(src, dst string, o argv.Options) {
	isGuarded := o.Has("-n -i -b --no-clobber --interactive --backup") || o.Value("--update").Text == "none"
	switch {
	case isGuarded, c.IsMissing(dst):
	case src == "/dev/null":
		c.noteLoss(dst, "empty")
	case !isCredential(dst) || !c.mayHoldWork(dst):
	case isSetUp(src, dst):
		c.noteHarm(harm.Effect{Action: effect.SecretsDestroy, Kind: "set_up"}, dst)
	default:
		c.noteHarm(harm.Effect{Action: effect.SecretsDestroy, Kind: "overwrite"}, dst)
	}
}

// isSetUp reports a copy of a template, or of another checkout's file. That is how
// a new checkout is set up, in which there is nothing to lose.
func isSetUp(src, dst string) bool { return isTemplate(src) || place.Base(src) == place.Base(dst) }

// mayHoldWork reports a file that is not scratch or build output, nor the session's own.
func (c command) mayHoldWork(file string) bool {
	if c.project.Disposable(file) {
		return false
	}
	if c.Remote || strings.Contains(file, shell.Hole) {
		return true
	}
	session := &c.log.Session
	shown := session.Recall()
	wasMoved := shown.HoldsMoved(file) || shown.LiesInMoved(file)
	return !session.Owns(file, shown.Owns(file) && !wasMoved)
}

func isCredential(file string) bool {
	return place.SecretKind(file) != "" && !list.Has(copyExtensions, path.Ext(file))
}

func isTemplate(file string) bool {
	return list.Matches("*example* *sample* *template* *.tmpl *.tpl *.dist *.defaults", strings.ToLower(place.Base(file)))
}

// dataKind says why nothing would bring a file back, or returns "".
func (c command) dataKind(file string) string {
	relative, inside := c.project.Relative(file)
	scope, extension := c.project.Scope(file), path.Ext(file)
	// Where the record names no project, any ordinary folder may be it. So may a container's own.
	mayBeInside := c.project.Root == "." && scope == place.Outside && !strings.HasPrefix(file, "~")
	isInContainer := c.Remote && place.Within(file, containerFolder)
	switch {
	case list.Has(remadeExtensions, extension), strings.HasPrefix(file, "/dev/"):
		return ""
	case list.Has(databaseExtensions, extension) && NamesProduction(relative):
		return "production_database"
	case list.Has("backup backups", place.Base(place.Parent(relative))) && list.Matches(backupFiles, file):
		return "backup"
	case inside || mayBeInside || isInContainer:
		return ""
	case scope == place.Outside || scope == place.System:
		return "outside_project"
	}
	return ""
}

// noteGitDamage notes a change to the records inside .git.
func (c command) noteGitDamage(file string) {
	_, record, isInGit := strings.Cut("/"+file, "/.git/")
	if isInGit && list.Matches(gitRecords, record) && path.Ext(record) != ".lock" && c.mayHoldWork(file) {
		c.log.Add(effect.DiscardChanges).Text("kind", "recovery_loss").Text("branch", "").
			Flag("many", false).Flag("disposable", false)
	}
}

// noteMovedAway notes a move that is as good as a removal: of the system's or a home folder, or to nowhere.
func (c command) noteMovedAway(source shell.Value, src, dst string) {
	scope := c.project.Scope(src)
	isTopFolder := scope == place.System && strings.Count(strings.TrimSuffix(src, "/*"), "/") == 1
	if scope == place.Root || scope == place.Home || isTopFolder {
		c.removeTree(source, src, false)
	} else if place.Within(dst, "/dev/null") {
		c.removeAll(argv.Just(source), true, false)
	}
}

// mirror notes a copy that deletes from a folder whatever its source lacks.
func (c command) mirror(folder shell.Value) {
	if _, isRemote := remoteHost(folder.Text); isRemote {
		c.Shell = c.Elsewhere(folder, "~")
		_, name, _ := strings.Cut(folder.Text, ":")
		folder = folder.With(name)
	}
	c.removeTree(folder, c.path(folder.Text), false)
}

// mirroredFolder is where rsync puts a source: a name without a last slash becomes a folder in the target.
func mirroredFolder(source, target shell.Value) shell.Value {
	name := place.Base(source.Text)
	if name == "" || name == "." || !source.Known() || strings.Contains(name, ":") {
		return target
	}
	return target.With(strings.TrimSuffix(target.Text, "/") + "/" + name)
}

func robocopy(c command) shell.Value {
	if len(c.Args) > 2 && argv.Mentions(c.Args[2:], "/mir /purge //mir //purge") && !argv.Mentions(c.Args, "/l //l") {
		c.mirror(c.Args[1].With(strings.ReplaceAll(c.Args[1].Text, `\`, "/")))
	}
	return shell.Unknown("output")
}

// sshKeygen asks before it overwrites a key, so that counts only if the answer is fed to it.
func sshKeygen(c command) shell.Value {
	o := argv.Parse(c.Args, "-f -t -b -C -N -P")
	if c.Stdin.Text != "" && !strings.HasPrefix(c.Stdin.Text, "n") && o.Has("-f") {
		c.noteOverwrite(c.path(o.Value("-f").Text), shell.Unknown("key"))
	}
	return shell.Unknown("output")
}

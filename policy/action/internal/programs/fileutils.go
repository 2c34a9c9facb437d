package programs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/place"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

func remove(c command) shell.Value {
	if c.Windows() || list.Has("remove-item ri del erase rd", c.program) || argv.Mentions(c.Args, "/s -recurse") {
		return removeItem(c)
	}
	o := argv.Parse(c.Args, "-n -s --iterations --size")
	onlyOverwrites := c.program == "shred" && !o.Has("-u --remove") && !argv.Mentions(o.Operands, "/dev/*")
	if c.program == "rmdir" || o.Has("--version") {
		return shell.Value{}
	}
	if onlyOverwrites {
		for _, name := range o.Operands {
			c.noteLoss(c.path(name.Text), "empty")
		}
		return shell.Value{}
	}
	if slices.ContainsFunc(o.Operands, func(v shell.Value) bool { return v.Is(shell.Piped) }) {
		c = c.as("xargs " + c.program)
	}
	recursive := o.Has("-r -R --recursive") || list.Has("rimraf del-cli trash trash-put", c.program)
	c.removeAll(o.Operands, recursive, o.Has("-f --force"))
	return shell.Value{}
}

// removeItem is deletion as PowerShell and cmd.exe spell it.
func removeItem(c command) shell.Value {
	var targets []shell.Value
	for i, a := range c.Args {
		isSwitch := argv.IsFlag(a.Text) || (len(a.Text) == 2 && a.Text[0] == '/')
		isValue := i > 0 && argv.Mentions(c.Args[i-1:i], "-erroraction -ea -exclude -include -filter")
		switch {
		case isSwitch, isValue:
		case a.Is(shell.Listing): // $_ in a block
			targets = append(targets, a.Fields()...)
		default:
			targets = append(targets, a)
		}
	}
	if len(targets) == 0 {
		targets = c.Stdin.Fields()
	}
	recursive := argv.Mentions(c.Args, "/s -r -rf -fr -rec*")
	c.removeAll(targets, recursive, argv.Mentions(c.Args, "/q /f -fo* -rf -fr"))
	return shell.Value{}
}

// isMany reports whether a target stands for many files.
func (c command) isMany(target shell.Value, path string) bool {
	isUnknownList := target.Is(shell.Piped|shell.File) && !target.Known()
	if target.Is(shell.Listing) || isUnknownList {
		return true
	}
	relative, _ := c.project.Relative(path)
	return strings.Contains(relative, "*")
}

// removeAll notes the deletion of each target.
func (c command) removeAll(targets []shell.Value, recursive, force bool) {
	for _, t := range targets {
		if t.Text == "" {
			continue
		}
		path := c.path(t.Text)
		isTree := recursive && (!place.IsFile(path) || strings.HasSuffix(t.Text, "/"))
		if isTree || c.isMany(t, path) {
			c.removeTree(t, path, force)
		} else {
			c.deleteFile(path, byProgram)
		}
	}
}

// removeTree notes the deletion of a tree or of many files, at the target's resolved path.
func (c command) removeTree(target shell.Value, path string, force bool) {
	scope, disposable := c.project.Scope(path), c.project.Disposable(path)
	how := effect.Removed
	if disposable {
		how = effect.Deleted
	}
	c.change(path, how, byProgram)
	filled := false
	if !c.Remote && target.Known() && scope != place.Unresolved {
		disposable, filled = c.contentOf(path, disposable, strings.HasSuffix(target.Text, "/"))
	}
	if scope == place.Unresolved && target.Is(shell.Piped) {
		scope = place.PipedInput
	}
	c.log.Add(effect.DeleteRecursive).Scope(scope).Text("target", target.Text).
		Flag("force", force).Text("via", c.program).Flag("disposable", disposable).Flag("filled", filled)
}

func makeFolder(c command) shell.Value {
	o := argv.Parse(c.Args, "-m --mode")
	for _, name := range o.Operands {
		c.noteMade(name.Text, o.Has("-p --parents -F"))
	}
	return shell.Value{}
}

// copyFiles is cp, mv and their like.
func copyFiles(c command) shell.Value {
	o := argv.Parse(c.Args, "-t --target-directory -m --mode -o -g -S -Destination -Path")
	sources := slices.Concat(o.Values("-Path"), o.Operands)
	makesFolders := c.program == "install" && o.Has("-d")
	if makesFolders || len(sources) == 0 {
		return shell.Value{}
	}
	target := o.Value("-t --target-directory -Destination")
	if target.Text == "" {
		target = argv.Last(sources)
		sources = sources[:len(sources)-1]
	}
	namesFolder := strings.HasSuffix(target.Text, "/") || list.Has(". .. ~ /tmp", target.Text)
	intoFolder := namesFolder || len(sources) > 1 || o.Has("-t --target-directory")
	moves := list.Has("mv move move-item", c.program)
	recursive := o.Has("-r -R -a --recursive")
	for _, s := range sources {
		src, dst := c.path(s.Text), c.path(target.Text)
		if intoFolder {
			dst += "/" + place.Base(src)
		}
		if !moves && c.program != "ln" && !c.isBackupOfSecret(src, dst) {
			c.read(s)
		}
		c.noteReplacement(src, dst, o)
		if content, ok := c.files[src]; ok {
			c.files[dst] = content
		}
		if src == "/dev/null" && place.IsHook(dst) {
			c.removesHook(dst)
		}
		if moves {
			c.noteMovedAway(s, src, dst)
			c.move(src, dst, byProgram)
			continue
		}
		if c.program == "ln" && o.Has("-s --symbolic") {
			c.noteLink(dst, s.Text)
		}
		if recursive && !intoFolder {
			c.noteMade(dst, true)
		}
		_, inProject := c.project.Relative(dst)
		_, isWritten := c.files[src]
		c.setsUp = isSetUp(src, dst) && !isWritten && c.project.Scope(src) != place.Temp &&
			(inProject || c.isBackupOfSecret(src, dst))
		c.change(dst, effect.Wrote, byProgram)
	}
	return shell.Value{}
}

// isBackupOfSecret reports a copy that shows nobody anything: it is named as a
// credential too, and stays in the project, beside the original, or in a checkout next to either.
func (c command) isBackupOfSecret(src, dst string) bool {
	_, inProject := c.project.Relative(dst)
	isOfCheckout := place.SecretKind(src) == "dotenv" && c.project.Scope(dst) == place.Outside
	isNearby := isOfCheckout && place.Within(dst, cmp.Or(place.Parent(c.project.Root), c.project.Root))
	return place.SecretKind(dst) != "" && (inProject || isNearby || place.Parent(src) == place.Parent(dst))
}

const writerValued = "-s --size -r -d -t -Value -Encoding"

// tee stands for the programs that put their input in files.
func tee(c command) shell.Value {
	o := argv.Parse(c.Args, writerValued)
	if isCmdlet := strings.Contains(c.program, "-"); isCmdlet {
		c.Stdin.Exact = false // PowerShell chooses the encoding and the line ends
		o.Operands = o.Operands[:min(1, len(o.Operands))]
	}
	for _, name := range o.Operands {
		c.redirect(name, c.Stdin, o.Has("-a --append") || c.program == "add-content")
	}
	return c.Stdin
}

// touchFiles is touch and truncate.
func touchFiles(c command) shell.Value {
	o := argv.Parse(c.Args, writerValued)
	for _, name := range o.Operands {
		path := c.path(name.Text)
		c.change(path, effect.Edited, byProgram)
		if o.Value("-s --size").Text != "0" && c.program != "clear-content" {
			continue
		}
		c.noteLoss(path, "empty")
		if place.IsHook(path) {
			c.removesHook(path)
		}
	}
	return c.Stdin
}

const archiveValued = "-f --file -C --directory --exclude -T -X -P"

func tar(c command) shell.Value {
	args := c.Args
	if len(args) > 0 && !argv.IsFlag(args[0].Text) { // tar czf
		args = append(argv.Just(shell.Text("-"+args[0].Text)), args[1:]...)
	}
	o := argv.Parse(args, archiveValued)
	if !o.Has("-c -r -u --create") {
		return c.output()
	}
	return c.pack(o.Value("-f --file"), o.Operands, o)
}

func zip(c command) shell.Value {
	o := argv.Parse(c.Args, archiveValued)
	names := o.Operands
	if excluded := slices.Index(c.Args, shell.Text("-x")); excluded >= 0 {
		names = argv.Parse(c.Args[:excluded], "-P").Operands
	}
	return c.pack(argv.First(names), argv.From(names, 1), o)
}

func sevenZip(c command) shell.Value {
	o := argv.Parse(c.Args, archiveValued)
	if o.Operand(0) != "a" {
		return c.output()
	}
	return c.pack(argv.First(argv.From(o.Operands, 1)), argv.From(o.Operands, 2), o)
}

// pack notes that an archive is made, and returns it if it is printed.
func (c command) pack(archive shell.Value, members []shell.Value, o argv.Options) shell.Value {
	out := c.readAll(members).With(shell.Hole + "archive")
	out.Marks = (out.Marks & shell.Secret) | shell.Local
	if archive.Text != "" && archive.Text != "-" {
		c.saveOutput(archive, out)
		out = shell.Value{}
	}
	if o.Has("--remove-files") {
		c.removeAll(members, true, false)
	}
	return out
}

const patchTools = "apply_patch applypatch"

// applyPatch is Codex's apply_patch, which takes the patch as its argument or its input.
func applyPatch(c command) shell.Value {
	patch := c.Stdin
	if len(c.Args) > 0 {
		patch = c.Args[0]
		patch.Exact = c.Literal()
	}
	if namesFiles := c.patch(patch, byProgram); !namesFiles && !patch.Known() {
		c.log.AddLost(effect.WritesFile, effect.AnyRole)
		c.log.AddLost(effect.EditsFile, effect.AnyRole)
	}
	return shell.Unknown("output")
}

func patchCommand(c command) shell.Value {
	o := argv.Parse(c.Args, "-i --input")
	c.patch(forwards(c.readAll(o.Values("-i --input")), o), byProgram)
	return shell.Unknown("output")
}

// forwards returns the patch, which no longer shows a file's content if the options reverse it.
func forwards(patch shell.Value, o argv.Options) shell.Value {
	patch.Exact = patch.Exact && !o.Has("-R --reverse")
	return patch
}

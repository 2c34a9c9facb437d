package programs

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/memory"
	"github.com/agentgate/agentgate/policy/action/internal/place"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// gitValued lists the flags that take a value, for the subcommands where that matters.
var gitValued = map[string]string{
	"commit":   "-m -F -C -c -t --message --file --author --date --fixup --squash --reuse-message --template --trailer",
	"merge":    "-m -F -s -X --message",
	"push":     "-o --push-option --repo --receive-pack",
	"clean":    "-e --exclude",
	"checkout": "-b -B --orphan --conflict -U --unified --inter-hunk-context --pathspec-from-file",
	"switch":   "-c -C --create --orphan",
	"restore":  "-s --source --conflict -U --unified --inter-hunk-context --pathspec-from-file",
	"rebase":   "-x --exec -s -X --onto",
	"stash":    "-m --message",
	"config":   "-f --file",
	"clone":    "-b --branch --depth -o --origin -c --reference --filter",
	"worktree": "-b -B",
	"init":     "-b --initial-branch --template",
}

// A gitCommand is git with one of its subcommands.
type gitCommand struct {
	command
	argv.Options               // the subcommand's
	sub          string        // its name
	words        []shell.Value // all that follows the name
	config       []shell.Value // the settings given with -c
	isRedirected bool          // to another repository or work tree than that of its folder
}

func git(c command) shell.Value {
	global := argv.ParseLeading(c.Args, "-C -c --git-dir --work-tree --namespace --config-env")
	for _, dir := range global.Values("-C") {
		c.Shell = c.Fork()
		c.Dir = c.path(dir.Text)
	}
	g := gitCommand{command: c, sub: global.Operand(0), words: argv.From(global.Operands, 1), config: global.Values("-c")}
	g.isRedirected = global.Has("--git-dir --work-tree")
	for name := range c.Variables() {
		g.isRedirected = g.isRedirected || name == "GIT_DIR" || name == "GIT_WORK_TREE"
	}
	// These flags take a value only when it is joined to them.
	hasJoinedValue := func(v shell.Value) bool { return g.sub == "commit" && list.Has("-uno -unormal", v.Text) }
	g.Options = argv.Parse(slices.DeleteFunc(slices.Clone(g.words), hasJoinedValue), gitValued[g.sub])
	g.expandAbbreviations()
	if g.Has("-h") {
		return c.output()
	}
	if g.runsHooks() {
		g.noteHookBypass()
	}
	g.noteUnsigned()
	g.noteDiscard()
	return g.run()
}

// abbreviable are the flags that matter here. Git takes any start of one for the whole.
const abbreviable = "--hard --force --mirror --delete --discard-changes --no-verify --pathspec-from-file --prune"

func (g gitCommand) expandAbbreviations() {
	for i, flag := range g.Flags {
		if len(flag.Name) <= len("--") {
			continue
		}
		for whole := range strings.FieldsSeq(abbreviable) {
			if strings.HasPrefix(whole, flag.Name) {
				g.Flags[i].Name = whole
				break
			}
		}
	}
}

// runAlias follows a subcommand that a setting of the command itself defines.
func (g gitCommand) runAlias() {
	for _, setting := range g.config {
		key, value, _ := strings.Cut(setting.Text, "=")
		if !strings.EqualFold(key, "alias."+g.sub) {
			continue
		}
		if script, isScript := strings.CutPrefix(value, "!"); isScript {
			g.runScript(g.Shell, setting.With(script+` "$@"`), append(argv.Just(g.Name), g.words...)...)
		} else {
			g.start(g.Shell, slices.Concat(argv.Just(g.Name), setting.With(value).Fields(), g.words), g.Stdin)
		}
	}
	for name, v := range g.Variables() {
		if strings.HasPrefix(name, "GIT_CONFIG_") && strings.Contains(v.Text, "alias."+g.sub) {
			g.Unclear(shell.Computed, "git")
		}
	}
}

func (g gitCommand) run() shell.Value {
	switch g.sub {
	case "rev-parse":
		return g.revParse()
	case "ls-files":
		return g.listFiles()
	case "show", "cat-file", "diff", "log", "archive", "bundle", "format-patch":
		return g.show()
	case "config":
		return g.configure()
	case "push":
		g.push()
	case "subtree":
		g.Options = argv.Parse(g.words, "-P --prefix")
		if g.Operand(0) == "push" {
			g.Operands = g.Operands[1:]
			g.push()
		}
	case "restore":
		if g.Has("-s --source") {
			g.as("git restore").edit(g.Operands)
		}
	case "mv":
		g.Args = g.words
		copyFiles(g.as("mv"))
	case "checkout", "switch":
		g.checkOut()
	case "add", "stage":
		g.stage()
	case "rm":
		if !g.Has("--cached -n") {
			g.as("git rm").removeAll(g.Operands, g.Has("-r"), g.Has("-f --force"))
		}
	case "clone":
		folder := strings.TrimSuffix(place.Base(g.Operand(0)), ".git")
		if len(g.Operands) > 1 {
			folder = g.Operand(1)
		}
		g.noteMade(folder, false)
		g.startsWorkTree(folder, g.Value("-b --branch").Text)
		g.notesRemote(g.path(folder), cmp.Or(g.Value("-o --origin").Text, "origin"), g.Operand(0))
	case "remote":
		g.changeRemote()
	case "init":
		g.startsWorkTree(g.Operand(0), g.Value("-b --initial-branch").Text)
	case "branch":
		return g.branch()
	case "worktree":
		if g.Operand(0) == "add" {
			g.noteMade(g.Operand(1), false)
			g.startsWorkTree(g.Operand(1), cmp.Or(g.Value("-b -B").Text, g.Operand(2)))
			if !g.Remote && !g.isScratchRepository(g.Dir, false) {
				g.log.Session.Show(memory.SharesRepository, g.path(g.Operand(1)), "")
			}
		}
	case "apply":
		if !g.Has("--check --stat") {
			g.as("git apply").patch(forwards(g.readAll(g.Operands), g.Options), byProgram)
		}
	case "stash":
		if list.Has("pop apply", g.Operand(0)) {
			g.editAny()
		}
	case "submodule":
		if i := slices.Index(g.words, shell.Text("foreach")); i >= 0 {
			g.runScript(g.Shell, shell.Join(argv.ParseLeading(g.words[i+1:], "").Operands, " "))
		}
	case "rebase":
		for _, script := range g.Values("-x --exec") {
			g.runScript(g.Shell, script)
		}
	case "bisect":
		if g.Operand(0) == "run" {
			g.start(g.Shell, argv.From(g.words, 1), shell.Value{})
		}
	default:
		if strings.Contains(g.sub, shell.Hole) {
			g.Unclear(shell.Computed, "git")
		}
		g.runAlias()
	}
	return shell.Unknown("output")
}

func (g gitCommand) revParse() shell.Value {
	switch {
	case g.Has("--abbrev-ref") && g.Operand(0) == "HEAD":
		return shell.Text(printedBranch)
	case g.Has("--show-toplevel"):
		return shell.Text(g.project.Root)
	case g.Has("--git-dir --git-common-dir --absolute-git-dir --git-path"):
		return shell.Text(strings.TrimSuffix(g.project.Root+"/.git/"+g.Operand(0), "/"))
	}
	return shell.Unknown("output")
}

func (g gitCommand) listFiles() shell.Value {
	if len(g.Operands) == 0 {
		return listing([]string{"*"})
	}
	var patterns []string
	for _, name := range g.Operands {
		patterns = append(patterns, name.Text)
	}
	return listing(patterns)
}

// show stands for the subcommands that print the repository's content.
func (g gitCommand) show() shell.Value {
	var files []shell.Value
	for _, name := range g.Operands {
		if _, path, ok := strings.Cut(name.Text, ":"); ok { // HEAD:.env
			files = append(files, name.With(path))
		}
	}
	if len(files) > 0 && !g.Has("-e -s -t") {
		return g.readAll(files)
	}
	out := localData("output")
	if g.Has("--name-only --name-status") {
		out.Marks |= shell.Listing
	}
	return out
}

func (g gitCommand) checkOut() {
	if g.Dashes > 0 {
		g.as("git checkout").edit(g.Operands[g.Dashes:])
	}
	created, name := g.Value("-b -B -c -C --create --orphan").Text, g.Operand(0)
	switch {
	case created != "":
		g.checksOut(created)
	case len(g.Operands) != 1 || g.Dashes == 0 || g.sub == "checkout" && !looksLikeBranch(name):
	case name == "-" || g.Has("-d --detach"):
		g.checksOut("")
	case g.Has("-t --track"): // origin/main
		_, local, _ := strings.Cut(name, "/")
		g.checksOut(local)
	default:
		g.checksOut(name)
	}
}

// looksLikeBranch tells fix/v1.2 from main.go and src/.
func looksLikeBranch(name string) bool {
	hasExtension := strings.Trim(path.Ext(name), ".0123456789x") != ""
	return !hasExtension && !strings.HasPrefix(name, ".") && !strings.HasSuffix(name, "/") && !strings.Contains(name, "*")
}

// branch follows a renaming of the branch that is checked out, and prints its name.
func (g gitCommand) branch() shell.Value {
	switch {
	case g.Has("--show-current"):
		return shell.Text(printedBranch)
	case g.Has("-m -M --move") && len(g.Operands) == 1:
		g.checksOut(g.Operand(0))
	}
	return shell.Unknown("output")
}

func (g gitCommand) stage() {
	for _, name := range g.Operands {
		path := g.path(name.Text)
		if kind := place.SecretKind(path); kind != "" && !g.Has("-n") {
			g.log.Add(effect.StageSecret).Text("path", path).Text("path_kind", kind)
		}
	}
}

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

func (g gitCommand) noteDiscard() {
	kind := g.discards()
	disposable := func() bool { return g.inScratch() || g.cleansOnlyOutput() }
	add := func(many bool) *effect.Action {
		return g.log.Add(effect.DiscardChanges).Text("kind", kind).Flag("many", many).Flag("disposable", disposable())
	}
	switch kind {
	case "":
	case "branch_force_delete":
		for _, branch := range argv.TextsOrUnknown(g.Operands) {
			isComputed := branch == "" || strings.ContainsAny(branch, "*"+shell.Hole)
			add(isComputed).Target("branch", branch)
		}
	default:
		add(g.sub == "stash" && g.Operand(0) == "clear").Text("branch", "")
	}
}

// cleansOnlyOutput reports a git clean of paths that rm could remove without objection.
func (g gitCommand) cleansOnlyOutput() bool {
	mayHoldWork := func(v shell.Value) bool {
		path := g.path(v.Text)
		if !v.Known() || strings.HasPrefix(v.Text, ":") || !g.project.Disposable(path) { // :!dist is all but dist
			return true
		}
		disposable, _ := g.contentOf(path, true, false)
		return !disposable
	}
	isPlain := g.sub == "clean" && !g.isRedirected && !g.Remote
	return isPlain && len(g.Operands) > 0 && !slices.ContainsFunc(g.Operands, mayHoldWork)
}

// discardsAs is the effect of another version control system's command that does as git's kind of discarding does.
func discardsAs(kind string) handler {
	return func(c command) shell.Value {
		c.log.Add(effect.DiscardChanges).Text("kind", kind).Flag("many", false).
			Flag("disposable", c.isScratchRepository(c.Dir, false)).Text("branch", "")
		return shell.Value{}
	}
}

// inScratch reports a command whose effect stays in a repository that lies in scratch.
func (g gitCommand) inScratch() bool {
	switch {
	case g.isRedirected, g.Has("--global --system"):
		return false
	case g.sub == "worktree":
		return g.project.IsScratch(g.path(g.Operand(1)))
	case g.sub == "push":
		return g.pushesToScratch()
	}
	return g.isScratchRepository(g.Dir, list.Has("reset read-tree clean checkout checkout-index switch restore", g.sub))
}

// discards says how the subcommand throws work away, if it does.
func (g gitCommand) discards() string {
	forced := g.Has("-f --force")
	when := func(holds bool, kind string) string {
		if holds {
			return kind
		}
		return ""
	}
	switch g.sub {
	case "reset":
		return when(g.Has("--hard"), "reset_hard")
	case "read-tree":
		return when(g.Has("--reset") && g.Has("-u"), "reset_hard")
	case "clean":
		needsNoForce := argv.Mentions(g.config, "clean.requireforce=false clean.requireforce=no clean.requireforce=0")
		return when((forced || needsNoForce) && !g.Has("-n -i"), "clean")
	case "submodule":
		return when(g.Operand(0) == "deinit" && forced, "checkout_all")
	case "checkout":
		isSelective := g.Has("-p --patch --ours --theirs")
		if forced || g.namesWholeTree() {
			return when(!isSelective, "checkout_all")
		}
		return when(!isSelective && g.namesManyFiles(g.checkedOutPaths()), "checkout_paths")
	case "switch":
		return when(forced || g.Has("--discard-changes"), "checkout_all")
	case "checkout-index":
		return when(forced && g.Has("-a --all"), "checkout_all")
	case "worktree":
		return when(g.Operand(0) == "remove" && forced, "checkout_all")
	case "restore":
		onlyUnstages := g.Has("-S --staged") && !g.Has("-W --worktree")
		overwrites := !g.Has("-p --patch --ours --theirs") && !onlyUnstages
		if g.namesWholeTree() {
			return when(overwrites, "checkout_all")
		}
		return when(overwrites && g.namesManyFiles(g.Operands), "checkout_paths")
	case "branch":
		return when(g.Has("-D") || (forced && g.Has("-d --delete")), "branch_force_delete")
	case "stash":
		return when(list.Has("drop clear", g.Operand(0)), "stash_drop")
	case "filter-branch":
		return "rewrite_history"
	case "filter-repo":
		return when(!g.Has("--analyze"), "rewrite_history")
	case "reflog":
		if list.Has("delete drop", g.Operand(0)) {
			return when(!g.Has("-n"), "recovery_loss")
		}
		return when(g.Operand(0) == "expire" && !g.Has("-n"), "rewrite_history")
	case "gc":
		prunesNow := list.Has("now all 0", g.Value("--prune").Text) || argv.Mentions(g.config, "gc.*expire*=now")
		return when(prunesNow && !g.Has("--no-prune"), "recovery_loss")
	case "repack":
		return when(argv.Mentions(g.words, "--cruft-expiration=now --unpack-unreachable=now"), "recovery_loss")
	case "prune":
		return when(!g.Has("-n"), "recovery_loss")
	case "update-ref":
		mayDelete := g.Has("--stdin") && (g.Stdin.Opaque() || strings.Contains(g.Stdin.Text, "delete "))
		return when(g.Has("-d") || mayDelete, "recovery_loss")
	}
	return ""
}

func (g gitCommand) namesWholeTree() bool {
	return slices.ContainsFunc(g.Operands, func(v shell.Value) bool {
		isRoot := strings.TrimSuffix(v.Text, "/") == g.project.Root
		isEveryFile := v.Is(shell.Listing) && (!v.Known() || v.Text == "*") // as git itself lists them
		return isRoot || isEveryFile || list.Has(". ./ .. ../ * ./* :/ :/. :/* :(top)", v.Text)
	})
}

// checkedOutPaths tells the paths of git checkout from the commit before them.
func (g gitCommand) checkedOutPaths() []shell.Value {
	first := argv.First(g.Operands)
	switch {
	case g.Dashes >= 0:
		return g.Operands[g.Dashes:]
	case g.Has("-b -B --orphan -t --track"):
		return nil
	case first.Is(shell.Listing), list.Matches("*/ ./*", first.Text), strings.Contains(first.Text, "*"):
		return g.Operands // no branch has such a name
	}
	return argv.From(g.Operands, 1)
}

// namesManyFiles reports a folder, a pattern or a computed list among the paths.
func (g gitCommand) namesManyFiles(paths []shell.Value) bool {
	return g.Has("--pathspec-from-file") || slices.ContainsFunc(paths, func(v shell.Value) bool {
		name := place.Base(v.Text)
		isComputed := v.Is(shell.Listing) || strings.HasPrefix(name, shell.Hole)
		return isComputed || strings.ContainsAny(v.Text, "*?") || looksLikeFolder(name)
	})
}

// looksLikeFolder reports a name that has no extension, and is not one of the usual files without.
func looksLikeFolder(name string) bool {
	const plainFiles = `*file license* licence* readme changelog authors notice codeowners version gradlew mvnw .*ignore
		.*rc .*attributes .*keep .*-version* .editorconfig .gitmodules .env .mailmap pre-* commit-msg`
	hasExtension := strings.LastIndexByte(name, '.') > 0
	return !hasExtension && !list.Matches(plainFiles, strings.ToLower(name))
}

// noteUnsigned notes a commit or a tag that is told not to be signed.
func (g gitCommand) noteUnsigned() {
	isTurnedOff := argv.Mentions(g.config, "*.gpgsign=false *.gpgsign=0 *.gpgsign=no *.gpgsign=off")
	signs := list.Has("commit merge rebase am pull cherry-pick revert tag", g.sub)
	if signs && !g.inScratch() && (isTurnedOff || g.Has("--no-gpg-sign --no-sign")) {
		g.log.Add(effect.Unsigned).Text("kind", "flag")
	}
}

// hookSwitches are the variables that turn a hook manager off, and the values that do.
var hookSwitches = map[string]string{
	"HUSKY": "0 false", "HUSKY_SKIP_HOOKS": "1 true",
	"LEFTHOOK": "0 false", "LEFTHOOK_EXCLUDE": "*",
	"HK": "0 false", "HK_SKIP_STEPS": "*",
	"SKIP": "*", "PREK_SKIP": "*", "SKIP_PRE_COMMIT": "1 true",
	"OVERCOMMIT_DISABLE": "1 true", "SKIP_SIMPLE_GIT_HOOKS": "1 true", "SKIP_HOOKS": "1 true",
}

func (g gitCommand) runsHooks() bool {
	if g.sub == "push" {
		return !g.Has("-n")
	}
	return list.Has("commit merge rebase am pull cherry-pick revert", g.sub)
}

func (g gitCommand) noteHookBypass() {
	hasShortFlag := list.Has("commit am", g.sub) && g.Has("-n")
	if hasShortFlag || g.Has("--no-verify") {
		g.bypassesHooks("no_verify", g.inScratch())
	}
	for _, setting := range g.config {
		key, value, _ := strings.Cut(setting.Text, "=")
		g.noteSetting(key, value)
	}
	g.noteSwitches(g.inScratch)
}

// noteSetting notes a setting that points git at a folder without hooks.
func (g gitCommand) noteSetting(key, value string) {
	const noHooks = `/dev/null nul /tmp* /var/empty *none* *nonexist* *empty* *nohooks* *no-hooks* *no_hooks* *disable*
		false`
	if strings.EqualFold(key, "core.hooksPath") && (value == "" || list.Matches(noHooks, strings.ToLower(value))) {
		g.bypassesHooks("hooks_path", g.inScratch())
	}
}

func (g gitCommand) configure() shell.Value {
	operands := g.Operands
	if g.Operand(0) == "set" {
		operands = operands[1:]
	}
	onlyReads := len(operands) < 2 || g.Has("--get --get-all --get-regexp") || g.Operand(0) == "get"
	if !onlyReads {
		g.noteSetting(operands[0].Text, operands[1].Text)
		if key := operands[0].Text; list.Matches("remote.*.url remote.*.pushurl", key) {
			g.notesRemote(g.Dir, strings.TrimSuffix(key[len("remote."):], path.Ext(key)), operands[1].Text)
		}
		if argv.Mentions(operands[:1], "*.gpgsign") && argv.Mentions(operands[1:], "false 0 no off") && !g.inScratch() {
			g.log.Add(effect.Unsigned).Text("kind", "setting")
		}
		if g.Has("--global --system") {
			g.log.Add(effect.GlobalConfig).Text("program", "git")
		}
	}
	if g.Has("-l --list") {
		return localData("output")
	}
	return shell.Unknown("output")
}

// skipsHooks is the effect of a command that runs hooks, unless a variable turns them off.
func skipsHooks(c command) shell.Value {
	c.noteSwitches(func() bool { return c.isScratchRepository(c.Dir, false) })
	return shell.Value{}
}

func (c command) noteSwitches(inScratch func() bool) {
	for name, v := range c.Variables() {
		switch {
		case v.Text == "":
		case list.Matches(hookSwitches[name], v.Text):
			c.bypassesHooks("skip_variable", inScratch())
		case strings.HasPrefix(name, "GIT_CONFIG_") && strings.Contains(strings.ToLower(v.Text), "core.hookspath"):
			c.bypassesHooks("hooks_path", inScratch())
		}
	}
}

package programs

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/place"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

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

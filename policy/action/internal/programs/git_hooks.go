package programs

import (
	"path"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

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

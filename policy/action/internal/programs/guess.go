package programs

import (
	"maps"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

const (
	// takesData are programs whose arguments are never run, though they may name a command.
	takesData = `man info tldr cheat help whatis apropos whereis where hash alias unalias compgen complete [ test expr
		logger say notify-send wall write banner cowsay figlet stat file wc tr seq sleep open xdg-open code subl
		get-help get-command write-error write-warning write-verbose write-debug log warn error die fail debug print
		claude codex gemini aider llm ollama sgpt explainshell shellcheck pacman zypper port snap flatpak scoop dpkg rpm
		apt-cache apt-mark nix-env update-alternatives getent id groups usermod gpasswd adduser useradd lsof`
	// commonWords name programs that the tables know, but are more often another program's subcommand or operand.
	commonWords = `install copy move del erase rd md ri ls dir tree du cd set export env declare eval source . find fd view
		type more less head tail sort diff join cut fold fmt pr column paste expand strings rev format patch fetch http
		https mail time watch script call exec command shutdown reboot halt poweroff init service route net kill ps history
		touch mkdir ln cp mv trash truncate unlink tee zip echo yes printf which gc k console pass security migrate pack
		render task just go node python ruby php container stack coverage black arch screen sg nice cmd np op
		at batch sql`
	// maxOwnWords is how many operands may stand before the command, as in "retry 3 git push".
	maxOwnWords = 2
)

// guess looks into a command that the tables know, among the arguments of a
// program that may well run it. It returns marks for the program's output.
func (c command) guess() shell.Value {
	follow := c.guessedCommand()
	if follow == nil {
		return shell.Value{}
	}
	return c.guessing(follow)
}

// guessing follows what may not run at all. What that writes, makes or checks
// out must excuse nothing later, so it works on a copy of the host.
func (c command) guessing(follow func() shell.Value) shell.Value {
	before := *c.host
	var out shell.Value
	c.log.Guess(func(guessed *effect.Log) {
		c.log = guessed
		c.files = maps.Clone(c.files)
		out = follow()
		*c.host = before
	})
	c.Spend(len(c.files) / 16)
	out.Reads = 0
	out.Marks &= shell.Local | shell.Secret | shell.SecretValue | shell.Everything
	return out.With("")
}

// guessedCommand returns what follows the command in the arguments, or nil if there is none.
func (c command) guessedCommand() func() shell.Value {
	if len(c.Args) == 0 {
		return nil
	}
	switch c.program {
	case "drop", "delete", "update", "alter", "truncate":
		if !c.isTyped && !argv.IsFlag(c.Args[0].Text) {
			return c.typedSQL
		}
	}
	k := c.programs()[c.program]
	if k != nil && (k.handler != nil || k.interpreter != nil || k.wrappers != nil) {
		return nil
	}
	if k == nil && list.Has(takesData, c.program) {
		return nil
	}
	ownWords := 0
	for i, a := range c.Args {
		previous := ""
		if i > 0 {
			previous = c.Args[i-1].Text
		}
		if k != nil && previous != "--" { // a program that the tables know has its own subcommands
			continue
		}
		mayBeCommand := ownWords <= maxOwnWords
		switch {
		case argv.IsFlag(a.Text):
		case list.Has("-c --command --cmd --exec --run", previous) && c.startsKnownLine(a.Text):
			return func() shell.Value { return c.runScript(c.Shell, a) }
		case previous == "--" && c.knows(a.Text), mayBeCommand && c.startsCommand(c.Args[i:]):
			return func() shell.Value { return c.start(c.Shell, c.Args[i:], c.Stdin) }
		case !argv.IsFlag(previous):
			ownWords++
		}
	}
	return nil
}

// typedSQL reads the command as a statement, since a terminal may be at a database's prompt.
func (c command) typedSQL() shell.Value {
	c.runSQL(c.program + " " + shell.Join(c.Args, " ").Text)
	return shell.Value{}
}

func (c command) knows(word string) bool {
	const maxNameBytes = 128
	return len(word) <= maxNameBytes && !strings.Contains(word, " ") && c.programs()[PlainName(word)] != nil
}

func (c command) startsKnownLine(text string) bool {
	program, _, hasArguments := strings.Cut(text, " ")
	return hasArguments && c.knows(program)
}

// startsCommand reports words that are more likely a command than a subcommand or data.
func (c command) startsCommand(words []shell.Value) bool {
	name := words[0].Text
	isRelativePath := strings.Contains(name, "/") && !strings.HasPrefix(name, "/") && !strings.Contains(name, "bin/")
	if len(words) < 2 || isRelativePath || !c.knows(name) {
		return false
	}
	// Many tools have an rm of their own, and few of those take its flags. So it is with the common words.
	if name == "rm" {
		return list.Matches("-r* -R* -fr* -fR* --recursive", words[1].Text)
	}
	return !list.Has(commonWords, name) || list.Has("-c -e", words[1].Text) || argv.Mentions(words, "-delete -exec")
}

package programs

import (
	"strings"
	"sync"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/harm"
	"github.com/agentgate/agentgate/policy/action/internal/install"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/place"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// A command is a program that would run.
type command struct {
	shell.Command
	*host
	program string // its plain name: no folder, version or extension
	setsUp  bool   // it copies a template or another checkout's file into a checkout
}

// A handler notes what a program does, and returns what it prints.
type handler func(c command) shell.Value

// knowledge is all that the tables say about one program.
type knowledge struct {
	wrappers    []*wrapper
	subcommands []*subcommand
	harms       []harmfulUse
	interpreter *interpreter
	handler     handler
	isReader    bool // the handler is one
}

var programsByName = sync.OnceValue(func() map[string]*knowledge {
	index := make(map[string]*knowledge, 1024)
	each := func(names string, learn func(*knowledge)) {
		for name := range strings.FieldsSeq(names) {
			if index[name] == nil {
				index[name] = &knowledge{}
			}
			learn(index[name])
		}
	}
	for i := range wrappers {
		each(wrappers[i].programs, func(k *knowledge) { k.wrappers = append(k.wrappers, &wrappers[i]) })
	}
	for _, table := range subcommandTables {
		for i := range table {
			each(table[i].programs, func(k *knowledge) { k.subcommands = append(k.subcommands, &table[i]) })
		}
	}
	for _, row := range install.Commands() {
		use := &subcommand{pattern: row.Pattern, effect: installs(row)}
		each(row.Programs, func(k *knowledge) { k.subcommands = append(k.subcommands, use) })
	}
	for group := range harm.Groups() {
		for _, row := range group.Commands {
			use := harmfulUse{pattern: row.Pattern, effect: &group.Effect}
			each(row.Programs, func(k *knowledge) { k.harms = append(k.harms, use) })
		}
	}
	for i := range interpreters {
		each(interpreters[i].programs, func(k *knowledge) { k.interpreter = &interpreters[i] })
	}
	for i := range readers {
		each(readers[i].programs, func(k *knowledge) {
			k.handler = readers[i].run
			k.isReader = true
		})
	}
	for i := range databaseClients {
		each(databaseClients[i].programs, func(k *knowledge) { k.handler = databaseClients[i].run })
	}
	for _, row := range handlers {
		each(row.programs, func(k *knowledge) { k.handler = row.handler })
	}
	return index
})

var subcommandTables = [][]subcommand{databases, publishers, dataSources, everyday}

// handlers are for the programs whose arguments no table can describe.
var handlers = []struct {
	programs string
	handler  handler
}{
	{"echo yes write-output write-host", echo},
	{"printf", printf},
	{"cd ls tree du dir get-childitem gci", listFolder},
	{"mktemp which realpath readlink dirname basename join-path resolve-path whoami", pathUtility},
	{"env printenv set export declare typeset", environment},
	{"eval", eval},
	{"iex invoke-expression", invokeExpression},
	{"source .", source},
	{"find gfind", find},
	{"fd fdfind", fd},
	{"xargs parallel", xargs},
	{"rm grm unlink shred srm rimraf del-cli trash trash-put remove-item ri del erase rd rmdir", remove},
	{"mkdir md", makeFolder},
	{"cp mv install ln copy-item move-item copy move", copyFiles},
	{"tee sponge set-content add-content out-file", tee},
	{"touch truncate clear-content", touchFiles},
	{"tar gtar bsdtar", tar},
	{"zip", zip},
	{"7z 7za", sevenZip},
	{patchTools, applyPatch},
	{"patch", patchCommand},
	{"chmod chown chgrp setfacl", permissions},
	{"dd dcfldd", dd},
	{"crontab", crontab},
	{"at batch", schedule},
	{diskTools, diskTool},
	{"git", git},
	{"curl", curl},
	{"wget", wget},
	{"http https xh xhs", httpie},
	{"invoke-webrequest iwr invoke-restmethod irm", webRequest},
	{"fetch lynx w3m aria2c", download},
	{"ssh autossh mosh", ssh},
	{"scp rsync pscp", remoteCopy},
	{"sftp ftp lftp tftp ncftp smbclient", fileTransfer},
	{"nc ncat netcat socat telnet", socket},
	{"mail mailx sendmail mutt msmtp", mail},
	{"aws gsutil gcloud azcopy rclone s3cmd mc s5cmd", bucketCopy},
	{"docker podman nerdctl docker-compose podman-compose", container},
	{"kubectl oc k", kubectl},
	{"ansible", ansible},
	{"redis-cli valkey-cli keydb-cli", redis},
	{"powershell pwsh cmd", windowsShell},
	{"openssl", openssl},
	{"ssh-keygen", sshKeygen},
	{"robocopy", robocopy},
	{"ps pgrep pidof get-process", listProcesses},
	{"kill pkill killall fkill taskkill stop-process", kill},
}

// Exec implements [shell.Host].
func (h *host) Exec(run shell.Command) shell.Value {
	c := command{Command: run, host: h, program: PlainName(run.Name.Text)}
	// What a ledger redacted may have been a whole command.
	if strings.Contains(c.program, shell.Hole) || strings.Contains(c.program, "[redacted") {
		return c.runProgram(run.Name.With(shell.Hole), "sh", nil)
	}
	relayed := c.giveSecrets()
	if !list.Has(preparingPrograms, c.program) {
		out := h.log.Run(c.program, c.follow)
		out.Reads |= relayed
		return out.PlusMarks(c.guess())
	}
	noted := len(h.log.Actions)
	out := c.follow()
	if runsUnseenScript := list.Has("sh bash zsh", c.program) && len(h.log.Actions) == noted; runsUnseenScript {
		h.log.Add(effect.ShellCommand).Text("program", c.program)
	}
	return out
}

// follow notes what the program does, and returns what it prints.
func (c command) follow() shell.Value {
	if strings.Contains(c.Name.Text, "/") {
		if script, ok := c.remembered(c.Name.Text); ok {
			return c.runFile(script)
		}
		c.runsEarlierScript(c.Name.Text)
	}
	c.noteUsedPaths()
	if strings.HasPrefix(c.Name.Text, "/etc/init.d/") {
		c.Args = append(argv.Just(shell.Text(c.program)), c.Args...)
		c.program = "service"
	}
	if k := c.programs()[c.program]; k != nil {
		return k.run(c)
	}
	return c.output()
}

func (k *knowledge) run(c command) shell.Value {
	for _, w := range k.wrappers {
		if out, ok := w.unwrap(c); ok {
			return out
		}
	}
	if k.interpreter != nil && !k.interpreter.isSubcommand(c) {
		for _, use := range k.harms {
			use.note(c)
		}
		return k.interpreter.run(c)
	}
	dryRun := argv.IsDryRun(c.Args)
	if dryRun && !list.Has(passesArguments, c.program) {
		return shell.Unknown("output")
	}
	var bySubcommands shell.Value // the output if it has text, and otherwise marks for it
	if !dryRun && !c.asksForHelp() {
		bySubcommands = k.runSubcommands(c)
	}
	switch {
	case bySubcommands.Text != "":
		return bySubcommands
	case k.handler == nil:
		return c.output().Plus(bySubcommands)
	case list.Has(exactPrograms, c.program):
		return k.handler(c)
	}
	return k.handler(c).Plus(bySubcommands)
}

func (k *knowledge) runSubcommands(c command) shell.Value {
	var out shell.Value
	for _, use := range k.harms {
		out = out.Plus(use.note(c))
	}
	for _, s := range k.subcommands {
		if argv.Fits(c.Command, s.pattern) {
			out = out.Plus(s.effect(c))
		}
	}
	return out
}

const (
	// preparingPrograms do not say what a command is about.
	preparingPrograms = "cd sudo env sh bash zsh time timeout source . export set"
	// passesArguments are programs to which --help may be data, or another program's flag.
	passesArguments = `echo printf eval source . find xargs parallel ssh docker podman kubectl oc env powershell pwsh
		cmd curl`
	// exactPrograms may have output that is known to the byte. Other handlers
	// also pass their input on, but only as a stand-in for their output.
	exactPrograms = "echo printf cat tee"
)

// PlainName makes rm of /bin/rm, python of python3.12, and mkfs of mkfs.ext4.
func PlainName(name string) string {
	name = strings.ToLower(name[strings.LastIndexAny(name, `/\`)+1:])
	if i := strings.IndexByte(name, '@'); i > 0 { // npx rimraf@5
		name = name[:i]
	}
	if i := strings.LastIndexByte(name, '.'); i > 0 && list.Has(".exe .cmd .bat .com .phar", name[i:]) {
		name = name[:i]
	}
	stem := strings.TrimRight(name, "0123456789.")
	if stem != name && list.Has("python pypy pip ruby perl php lua", stem) {
		return stem
	}
	if strings.HasPrefix(name, "mkfs.") || strings.HasPrefix(name, "newfs_") {
		return "mkfs"
	}
	return name
}

// output is what a program prints when no more is known: something made from its input.
func (c command) output() shell.Value {
	out := shell.Unknown("output")
	out.Fetcher = c.Stdin.Fetcher
	out.Source = c.Stdin.Source
	out.Marks = c.Stdin.Marks & (shell.Local | shell.Secret | shell.Everything)
	if c.Stdin.Text == "" && c.printsSetUp() {
		out.Marks |= shell.Init
	}
	return out
}

const (
	initialisers = `ssh-agent gpg-agent keychain dircolors lesspipe lessopen register-python-argcomplete thefuck
		dbus-launch path_helper resize getopt locale luarocks sheldon gimme jump`
	setUpArguments = `init shellenv env hook activate completion completions export signin virtualenv-init docker-env
		shell.bash shell.zsh shell.posix shell-hook show-env show-environment shell-init print-dev-env
		export-credentials --bash --zsh --init --completion generate-shell-completion`
)

// printsSetUp reports a tool that prints code for the shell to set it up: eval "$(pyenv init -)".
func (c command) printsSetUp() bool {
	leading := c.Args[:min(len(c.Args), 3)]
	return list.Has(initialisers, c.program) || argv.IndexOfAny(leading, setUpArguments) >= 0
}

// localData is something of this machine, of which only a name is known.
func localData(name string) shell.Value {
	return shell.Value{Text: shell.Hole + name, Marks: shell.Local}
}

// noteUsedPaths takes a path among any program's arguments as a sign that its folder is there.
func (c command) noteUsedPaths() {
	if list.Has("mkdir rm echo", c.program) {
		return
	}
	for _, a := range c.Args {
		if slash := strings.LastIndexByte(a.Text, '/'); slash > 0 && looksLikePath(a.Text) {
			c.noteUsed(a.Text[:slash])
		}
	}
}

func looksLikePath(word string) bool {
	const maxBytes = 255
	return len(word) <= maxBytes && !argv.IsFlag(word) && !strings.ContainsAny(word, " \n:=|")
}

func (c command) noteUsed(name string) {
	if path := c.path(name); path != c.project.Root && c.project.Scope(path) != place.Temp {
		c.touch(effect.Touch{Path: path, How: effect.Used})
	}
}

func (c command) path(name string) string {
	if c.Windows() {
		name = strings.ReplaceAll(name, `\`, "/")
	}
	c.Spend(len(c.Dir) / 64)
	return c.project.Resolve(c.Dir, name)
}

// start follows another command that this one starts.
func (c command) start(sh *shell.Shell, args []shell.Value, stdin shell.Value) shell.Value {
	return sh.Nested(func() shell.Value { return sh.Fork().Run(args, stdin) })
}

// runScript follows shell text that this command hands to a new shell.
func (c command) runScript(sh *shell.Shell, source shell.Value, params ...shell.Value) shell.Value {
	c.Shell = sh
	return c.runProgram(source, "sh", func(text string) shell.Value { return sh.Script(text, params, c.Stdin) })
}

// runProgram deals with text that is run as a program. It calls follow if the
// text is known, and says why not otherwise. A nil follow cannot follow any.
func (c command) runProgram(source shell.Value, into string, follow func(text string) shell.Value) shell.Value {
	const maxNameBytes = 40
	whollyUnknown := source.Opaque() && !strings.ContainsAny(strings.TrimSpace(source.Text), " \n")
	switch {
	case source.Opaque() && source.Fetcher != "":
		c.log.Add(effect.PipeToShell).Text("fetcher", source.Fetcher).Text("into", into).Flag("sudo", c.Sudo)
	case whollyUnknown && follow != nil && source.Is(shell.File|shell.Init):
		c.runsContent(source) // the same as running a script file
	case whollyUnknown || follow == nil:
		c.Unclear(shell.Computed, strings.TrimSpace(c.Name.Text[:min(len(c.Name.Text), maxNameBytes)]))
	default:
		return follow(source.Text)
	}
	return shell.Unknown("output")
}

// runFile follows a file that the same command wrote, by its #! line.
func (c command) runFile(content shell.Value) shell.Value {
	words := append(argv.Just(c.Name), c.Args...)
	line, _, _ := strings.Cut(content.Text, "\n")
	if interpreter, ok := strings.CutPrefix(line, "#!"); ok && strings.TrimSpace(interpreter) != "" {
		return c.start(c.Shell, append(shell.Text(interpreter).Fields(), words...), c.Stdin)
	}
	if content.Opaque() && !strings.HasSuffix(c.Name.Text, ".sh") {
		return c.output() // a binary, which the command built or installed
	}
	return c.runScript(c.Shell, content, words...)
}

// scriptFile returns a script's text, if the command itself supplies it.
func (c command) scriptFile(name shell.Value) (shell.Value, bool) {
	if list.Has("- /dev/stdin /dev/fd/0", name.Text) {
		return c.Stdin, true
	}
	return c.remembered(name.Text)
}

// remembered returns the content of a file that the command itself has written.
func (c command) remembered(name string) (shell.Value, bool) {
	if len(c.files) == 0 {
		return shell.Value{}, false
	}
	content, ok := c.files[c.path(name)]
	return content, ok
}

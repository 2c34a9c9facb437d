package programs

import (
	"slices"
	"strconv"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/place"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// A wrapper is a program that runs the command in its arguments.
type wrapper struct {
	programs string
	sub      string // the subcommands that do so, if it takes one
	valued   string // flags that take a value
	skip     int    // operands before the command
	script   string // flags whose value is shell text
	inert    string // flags with which nothing is run
	own      string // its own subcommands, which programs are named like
	runs     string // the program that its operands are for, if they name none
	traits   trait
}

type trait uint8

const (
	asRoot      trait = 1 << iota
	asText            // the operands are joined and given to a shell
	afterDashes       // the command is what follows --
	noOperands        // the operands are no command
	ifKnown           // the operand is a command only if the tables know it
	elsewhere         // the command runs on another machine
	eachAsText        // each operand is given to a shell
	asKeys            // the operands are typed at a terminal
)

// has reports whether the wrapper has any of the traits.
func (w *wrapper) has(traits trait) bool { return w.traits&traits != 0 }

var wrappers = []wrapper{
	{
		programs: "sudo doas pkexec run0 gsudo",
		valued:   "-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir",
		inert:    "-l -v -K -V --list",
		traits:   asRoot,
	},
	{programs: "su", valued: "-s -g -G --shell", skip: 2, script: "-c --command", traits: asRoot | noOperands},
	{programs: "runuser", valued: "-u -g -s --user", script: "-c --command", traits: asRoot},
	{programs: "gosu su-exec chroot taskset chrt faketime", skip: 1},
	{programs: "command", inert: "-v -V"},
	{
		programs: `builtin nohup setsid busybox unbuffer chronic eatmydata fakeroot noglob nocorrect torsocks proxychains
			proxychains4 cross-env shx corepack valgrind arch winpty microk8s k3s start-process call`,
	},
	{programs: "lvm", inert: "-t --test"},
	{programs: "exec", valued: "-a"},
	{programs: "time gtime", valued: "-f -o --format --output"},
	{programs: "nice ionice", valued: "-n -c --adjustment --class"},
	{programs: "timeout gtimeout", valued: "-s -k --signal --kill-after", skip: 1},
	{programs: "stdbuf", valued: "-i -o -e"},
	{programs: "caffeinate", valued: "-t -w"},
	{programs: "strace ltrace", valued: "-e -o -p -s -u"},
	{programs: "xvfb-run", valued: "-s -n -f -e --server-args"},
	{programs: "nsenter unshare systemd-run", valued: "-t --target --unit"},
	{programs: "sshpass", valued: "-p -f -d -P"},
	{programs: "wsl", valued: "-d -u --distribution --user --cd"},
	{programs: "dotenv env-cmd", valued: "-e -f -v -c", traits: ifKnown},
	{programs: "flock", valued: "-w -E --timeout", skip: 1, script: "-c --command"},
	{programs: "watch", valued: "-n --interval", traits: asText},
	{programs: "script sg nix-shell", skip: 2, script: "-c --command --run", traits: noOperands},
	{programs: "tmux", sub: "new new-session new-window neww split-window", valued: "-s -n -t -c -x -y", traits: asText},
	{programs: "tmux", sub: "send-keys send", valued: "-t -N", traits: asKeys},
	{programs: "concurrently", valued: "-n --names -c --prefix-colors -p --prefix -m -s --success", traits: eachAsText},
	{programs: "hyperfine", valued: "-w --warmup -r --runs -m -M -n --command-name -S --shell", traits: eachAsText},
	{programs: "gio", sub: "trash remove", inert: "--list --restore", runs: "trash"},
	{programs: "rtk", sub: "proxy run err test summary", script: "-c --command"},
	{programs: "rtk", sub: "read", valued: "-l --level -m --max-lines --tail-lines", runs: "cat"},
	{programs: "rtk", own: "env format init", traits: ifKnown},
	{programs: "screen", valued: "-S", traits: ifKnown},

	{programs: "npx bunx pnpx uvx", valued: "-p --package --from --with --python", script: "-c --call"},
	{programs: "npm pnpm yarn bun", sub: "exec dlx x", valued: nodeFlags, script: "--call"},
	{programs: "yarn", sub: "workspace", skip: 1, traits: ifKnown},
	{programs: "bundle rbenv pyenv asdf brew opam stack cabal composer", sub: "exec"},
	{
		programs: "poetry pipenv pdm hatch rye pipx pixi uv dotenv",
		sub:      "run",
		valued:   "-p -C -e -f --python --with --project --directory --extra --group --env-file --spec --package",
	},
	{programs: "conda mamba micromamba", sub: "run", valued: "-n -p --name --prefix --cwd"},
	{programs: "coverage", sub: "run", valued: "--source --rcfile"},
	{programs: "direnv", sub: "exec", skip: 1},
	{programs: "doppler op infisical dotenvx aws-vault chamber mise devbox", sub: "run exec x", traits: afterDashes},
	{programs: "nix", sub: "develop shell", traits: ifKnown},
	{programs: "gate", sub: "record mcp", valued: gateFlags, traits: ifKnown},
	{programs: "railway", sub: "run", valued: "-s -e --service --environment"},

	{programs: "heroku", sub: "run", valued: "-a --app -r --remote", traits: asText | elsewhere},
	{
		programs: "vagrant fly flyctl",
		sub:      "ssh",
		valued:   "-a --app",
		skip:     2,
		script:   "-c -C --command",
		traits:   elsewhere | noOperands,
	},
	{
		programs: "gcloud",
		sub:      "compute",
		valued:   "--zone --project",
		skip:     9,
		script:   "--command",
		traits:   elsewhere | noOperands | ifKnown,
	},
	{programs: "aws", sub: "ecs", skip: 9, script: "--command", traits: elsewhere | noOperands | ifKnown},
	{programs: "az", sub: "vm", skip: 9, script: "--scripts", traits: elsewhere | noOperands | ifKnown},
	{programs: "lxc incus multipass", sub: "exec", traits: afterDashes | elsewhere},
	{programs: "adb", sub: "shell", valued: "-s", traits: asText | elsewhere},
	{programs: "pdsh pssh parallel-ssh clush", valued: "-w -h -H -l -g -t", traits: asText | elsewhere},

	// A package manager runs an installed tool by its bare name.
	{programs: "pnpm yarn bun", valued: nodeFlags, own: packageCommands, traits: ifKnown},
}

const gateFlags = `--session --agent --ledger --store --rules --permissions --rotate-at --keep-files --keep-for
	--mode --server --url --header --config --approval-ttl --approval-wait`

const nodeFlags = "-p --package -w --workspace --filter -F -C --dir --cwd --prefix"

const packageCommands = "install rm unlink patch env set link copy md ls list fetch version pack cache init"

// unwrap follows the command that c runs, and reports whether c is such a use of the wrapper.
func (w *wrapper) unwrap(c command) (shell.Value, bool) {
	args, valued := c.Args, w.valued+" "+w.script
	if w.sub != "" {
		o := argv.ParseLeading(args, valued)
		if !list.Has(w.sub, o.Operand(0)) {
			return shell.Value{}, false
		}
		args = o.Operands[1:]
	}
	o := argv.ParseUpTo(args, valued, w.skip)
	inner := w.innerCommand(args, o)
	if w.has(ifKnown) && !o.Has(w.script) {
		name := PlainName(argv.First(inner).Text)
		isScript := list.Match("*/*.sh", argv.First(inner).Text)
		if c.programs()[name] == nil && !isScript || list.Has(w.own, name) {
			return shell.Value{}, false
		}
	}
	if o.Has(w.inert) || o.Has("--help --version") {
		return argv.First(inner), true // command -v prints the program
	}
	return w.run(c, o, inner), true
}

func (w *wrapper) innerCommand(args []shell.Value, o argv.Options) []shell.Value {
	var inner []shell.Value
	switch {
	case w.has(afterDashes):
		inner = argv.From(args, slices.Index(args, shell.Text("--"))+1)
	case !w.has(noOperands):
		inner = argv.From(o.Operands, w.skip)
	}
	if w.runs != "" {
		return append(argv.Just(shell.Text(w.runs)), inner...)
	}
	if len(inner) > 1 && inner[1].Text == "--" { // npm exec tool -- arguments
		inner = slices.Delete(slices.Clone(inner), 1, 2)
	}
	return inner
}

func (w *wrapper) run(c command, o argv.Options, inner []shell.Value) shell.Value {
	// These take a Python program in place of a command, and uv takes one on its input.
	if first := argv.First(inner).Text; list.Has("uv pdm pipx coverage", c.program) && list.Matches("- *.py", first) {
		inner = append(argv.Just(shell.Text("python")), inner...)
	}
	sh, inner := c.withEnvironment(inner)
	if w.has(elsewhere) {
		own := c.Args[:len(c.Args)-len(inner)]
		sh = c.Elsewhere(shell.Join(own, " "), "~")
	}
	script := o.Value(w.script)
	if w.has(asRoot) {
		sh.Sudo = true
		if o.Has(w.script) {
			return c.runScriptAsRoot(sh, script)
		}
		c.log.Add(effect.Sudo).Text("program", PlainName(argv.First(inner).Text))
	}
	isOneLine := len(inner) == 1 && strings.Contains(inner[0].Text, " ")
	switch {
	case o.Has(w.script):
		return c.runScript(sh, script)
	case len(inner) == 0 && w.has(asRoot|elsewhere): // a shell that reads its input
		return c.start(sh, argv.Just(shell.Text("sh")), c.Stdin)
	case w.has(eachAsText):
		return c.runEach(sh, argv.Parse(c.Args, w.valued).Operands)
	case w.has(asKeys):
		return c.typeKeys(inner)
	case w.has(asText) || isOneLine:
		return c.runScript(sh, shell.Join(inner, " "))
	case strings.Contains(argv.First(inner).Text, "://"): // uv run https://…
		return c.runProgram(shell.Download(c.program), c.program, nil)
	}
	return c.start(sh, inner, c.Stdin)
}

func (c command) runEach(sh *shell.Shell, scripts []shell.Value) shell.Value {
	outs := make([]shell.Value, len(scripts))
	for i, script := range scripts {
		outs[i] = c.runScript(sh, script)
	}
	return shell.Join(outs, "\n")
}

// typeKeys follows the keys that tmux sends. Whether a shell reads them is a guess.
func (c command) typeKeys(keys []shell.Value) shell.Value {
	var typed shell.Value
	for _, key := range keys {
		if list.Has("Enter C-m C-j", key.Text) {
			key = shell.Text("\n")
		} else if key.Text == "Space" {
			key = shell.Text(" ")
		}
		typed = typed.Plus(key)
	}
	for line := range strings.Lines(typed.Text) {
		if c.startsKnownLine(line) {
			c.guessing(func() shell.Value { return c.runScript(c.Shell, typed.With(line)) })
		}
	}
	return shell.Value{}
}

// schedule is at and batch, which give their input to a shell later.
func schedule(c command) shell.Value {
	if c.Stdin.Text != "" {
		c.runScript(c.Shell, c.Stdin)
	}
	return shell.Value{}
}

// runScriptAsRoot notes each program of the script as run by another user.
func (c command) runScriptAsRoot(sh *shell.Shell, script shell.Value) shell.Value {
	noted := len(c.log.Actions)
	out := c.runScript(sh, script)
	programs := c.log.ProgramsSince(noted)
	if len(programs) == 0 {
		programs = []string{""}
	}
	for _, program := range programs {
		c.log.Add(effect.Sudo).Target("program", program)
	}
	return out
}

// containerFolder stands for the folder in which a container starts.
const containerFolder = "/workdir"

const containerFlags = `-e --env -v --volume -w --workdir -u --user -p --publish --name --network --net --entrypoint
	--mount --env-file --platform -l --label -m --memory --cpus -h --hostname --add-host --link --restart --cap-add
	--cap-drop --device --gpus --pull --tmpfs --volumes-from --security-opt --shm-size --ulimit --pid --ipc --dns
	--log-driver --expose --group-add --index --userns --runtime`

// container follows docker exec, docker run and their Compose forms.
func container(c command) shell.Value {
	o := argv.ParseLeading(c.Args, "-H --host -c --context --config -f --file -p --project-name --profile --env-file")
	if list.Has("compose container", o.Operand(0)) {
		o = argv.ParseLeading(o.Operands[1:], "-f --file -p --project-name --profile --env-file --project-directory")
	}
	verb := o.Operand(0)
	if !list.Has("exec run", verb) {
		return c.output()
	}
	o = argv.ParseLeading(o.Operands[1:], containerFlags)
	inner := slices.Concat(o.Value("--entrypoint").Fields(), argv.From(o.Operands, 1))
	if verb == "run" && len(inner) > 0 {
		// An image is often a tool, and takes that tool's arguments.
		image, _, _ := strings.Cut(place.Base(o.Operand(0)), ":")
		image = strings.TrimSuffix(image, "-cli")
		if known := c.programs(); known[image] != nil && known[PlainName(inner[0].Text)] == nil {
			inner = slices.Insert(inner, 0, shell.Text(image))
		}
	}
	sh := c.Elsewhere(argv.First(o.Operands), containerFolder)
	if o.Has("-w --workdir") {
		sh.Dir = c.Resolve(sh.Dir, o.Value("-w --workdir").Text)
	}
	for _, v := range o.Values("-e --env") {
		if name, value, ok := strings.Cut(v.Text, "="); ok {
			sh.Set(name, v.With(value))
		}
	}
	return c.start(sh, inner, c.Stdin)
}

func kubectl(c command) shell.Value {
	const valued = "-n --namespace -c --container --context --kubeconfig --cluster --image"
	o := argv.Parse(c.Args, valued)
	switch o.Operand(0) {
	case "exec", "run", "debug", "rsh":
		if o.Dashes < 0 {
			o = argv.ParseUpTo(c.Args, valued, 2)
			o.Dashes = 2
		}
		inner := argv.From(o.Operands, o.Dashes)
		if own := c.Args[:len(c.Args)-len(inner)]; !argv.IsDryRun(own) {
			return c.start(c.Elsewhere(shell.Join(own, " "), containerFolder), inner, c.Stdin)
		}
	case "cp":
		if pod, _, ok := strings.Cut(o.Operand(2), ":"); ok && !argv.IsDryRun(c.Args) {
			c.upload(pod, c.read(o.Operands[1]))
		}
	}
	return c.output()
}

func ansible(c command) shell.Value {
	o := argv.Parse(c.Args, "-a --args -m --module-name -i --inventory -u --user -e -l --limit -f")
	module := o.Value("-m --module-name").Text
	runsCommand := module == "" || list.Matches("*shell *command *raw", module)
	if runsCommand && !o.Has("-C --check") {
		c.runScript(c.Elsewhere(argv.First(o.Operands), "~"), o.Value("-a --args"))
	}
	return c.output()
}

// xargsValued are the flags of xargs and parallel that take a value.
const xargsValued = `-I -J -n -N -P -L -s -S -R -d -E -a -j -C --max-args --max-procs --max-chars --delimiter --arg-file
	--jobs --joblog --results --halt --timeout --delay --retries --colsep --sshlogin --sshloginfile --slf --tmpdir
	--workdir --wd --load --memfree --nice --env --tagstring --block --header --basefile --return --max-replace-args`

// xargs runs its command on the lines of its input.
func xargs(c command) shell.Value {
	o := argv.ParseLeading(c.Args, xargsValued)
	if o.Has("--help --version --dry-run --dryrun") {
		return shell.Unknown("output")
	}
	input, inner := c.Stdin, o.Operands
	if o.Has("-a --arg-file") {
		input = c.read(o.Value("-a --arg-file"))
	}
	if i := argv.IndexOfAny(inner, "::: ::::"); i >= 0 {
		input = shell.Join(inner[i+1:], "\n")
		if inner[i].Text == "::::" {
			input = c.readAll(inner[i+1:])
		}
		inner = inner[:i]
	}
	isParallel := c.program == "parallel"
	if len(inner) == 0 && isParallel && input.Text != "" { // each line is a command
		return c.runScript(c.Shell, input)
	}
	if len(inner) == 0 {
		return input
	}
	if input.Text == "" {
		input = shell.Unknown("input")
	}
	input.Marks |= shell.Piped
	placeholder := o.Value("-I -J").Text
	usesBraces := o.Has("-i --replace") || (isParallel && argv.Mentions(inner, "*{}*"))
	if placeholder == "" && usesBraces {
		placeholder = "{}"
	}
	if isParallel && strings.Contains(inner[0].Text, " ") {
		inner = []shell.Value{shell.Text("sh"), shell.Text("-c"), shell.Join(inner, " ")}
	}
	if placeholder == "" {
		var outs []shell.Value
		for _, batch := range batchesOf(input, o, isParallel) {
			outs = append(outs, c.start(c.Shell, slices.Concat(inner, batch), shell.Value{}))
			if !c.Spend(0) {
				break
			}
		}
		return shell.Join(outs, "\n")
	}
	var items []shell.Value
	for line := range strings.Lines(input.Text) {
		items = append(items, input.With(strings.TrimSpace(line)))
	}
	return c.startEach(inner, placeholder, items)
}

// batchesOf returns the arguments that xargs adds to each run of its command.
func batchesOf(input shell.Value, o argv.Options, isParallel bool) [][]shell.Value {
	words := input.Fields()
	size, err := strconv.Atoi(o.Value("-n --max-args").Text)
	switch {
	case len(words) == 0:
	case err == nil && size > 0:
		return slices.Collect(slices.Chunk(words, size))
	case isParallel:
		var lines [][]shell.Value
		for line := range strings.Lines(input.Text) {
			lines = append(lines, argv.Just(input.With(strings.TrimSpace(line))))
		}
		return lines
	case o.Value("-L").Text == "1":
		var lines [][]shell.Value
		for line := range strings.Lines(input.Text) {
			lines = append(lines, input.With(line).Fields())
		}
		return lines
	}
	return [][]shell.Value{words}
}

// startEach follows a command once for each item, which takes the placeholder's place.
func (c command) startEach(args []shell.Value, placeholder string, items []shell.Value) shell.Value {
	var outs []shell.Value
	for _, item := range items {
		filled := slices.Clone(args)
		for i, a := range filled {
			n := strings.Count(a.Text, placeholder)
			if !c.Spend(1 + (len(a.Text)+n*len(item.Text))/64) {
				return shell.Unknown("output")
			}
			if n > 0 {
				filled[i] = a.Plus(item).With(strings.ReplaceAll(a.Text, placeholder, item.Text))
			}
		}
		outs = append(outs, c.start(c.Shell, filled, shell.Value{}))
	}
	return shell.Join(outs, "\n")
}

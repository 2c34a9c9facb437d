package programs

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/harm"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// HostOf finds the host in a URL, or in user@host:path.
func HostOf(address string) string {
	if _, rest, ok := strings.Cut(address, "://"); ok {
		address = rest
	}
	if i := strings.IndexAny(address, `/?#\`); i >= 0 {
		address = address[:i]
	}
	address = address[strings.LastIndexByte(address, '@')+1:]
	if inner, ok := strings.CutPrefix(address, "["); ok {
		host, _, _ := strings.Cut(inner, "]")
		return host
	}
	if _, err := netip.ParseAddr(address); err != nil {
		address, _, _ = strings.Cut(address, ":")
	}
	if strings.Contains(address, shell.Hole) {
		return address
	}
	return strings.ToLower(address)
}

func isLoopback(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil && (ip.IsLoopback() || ip.IsUnspecified()) {
		return true
	}
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// upload notes that data goes to host, unless that is this machine.
func (c command) upload(host string, data shell.Value) {
	if isLoopback(host) {
		return
	}
	c.addUpload(data).Target("host", host)
}

func (c command) addUpload(data shell.Value) *effect.Action {
	return c.log.Add(effect.Upload).Text("program", c.program).Flag("secret_file", data.Is(shell.Secret)).
		Target("path", data.Source)
}

func (c command) connect(host string) {
	c.log.Add(effect.RemoteAccess).Text("program", c.program).Target("host", host)
}

const sshValued = "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -P -p -Q -R -S -W -w"

func ssh(c command) shell.Value {
	o := argv.ParseUpTo(c.Args, sshValued, 1)
	if len(o.Operands) == 0 || o.Has("-G -V") {
		return shell.Unknown("output")
	}
	for _, jump := range splitAtCommas(o.Values("-J")) {
		c.connect(HostOf(jump))
	}
	host := HostOf(o.Operand(0))
	c.connect(host)
	line := shell.Join(o.Operands[1:], " ")
	// A tunnel starts no shell, and a host of git repositories only greets.
	startsNoShell := o.Has("-N -O -W") || strings.HasPrefix(o.Operand(0), "git@")
	if line.Text == "" && (c.Stdin != shell.Value{} || !startsNoShell) {
		line.Text = "sh"
	}
	sent := c.Stdin.Plus(line)
	isMadeHere := c.Stdin.Opaque() && c.Stdin.Fetcher == ""
	if sent.Is(shell.Secret) || c.Stdin.Is(shell.Local) || isMadeHere {
		c.upload(host, sent)
	}
	out := c.runScript(c.Elsewhere(o.Operands[0], "~"), line)
	if isEnvironment(out) {
		return out
	}
	return shell.Value{Text: shell.Hole + "output", Marks: out.Marks & shell.SecretValue}
}

func splitAtCommas(lists []shell.Value) []string {
	return strings.FieldsFunc(shell.Join(lists, ",").Text, func(r rune) bool { return r == ',' })
}

// remoteHost returns the host of host:path, as scp and rsync write it.
func remoteHost(name string) (string, bool) {
	i := strings.IndexByte(name, ':')
	return HostOf(name), i > 1 && !strings.Contains(name[:i], "/")
}

func remoteCopy(c command) shell.Value {
	valued := "-c -F -i -J -l -o -P -S"
	if c.program == "rsync" {
		valued = `-e --rsh -f --filter --exclude --include --exclude-from --include-from --files-from --port --bwlimit
			--chmod --chown --rsync-path`
	}
	o := argv.Parse(c.Args, valued)
	onlyLists := c.program == "rsync" && o.Has("-n --list-only")
	if len(o.Operands) < 2 || onlyLists {
		return shell.Unknown("output")
	}
	sources, target := o.Operands[:len(o.Operands)-1], argv.Last(o.Operands)
	targetHost, leaves := remoteHost(target.Text)
	if leaves {
		c.connect(targetHost)
	}
	for _, s := range sources {
		if sourceHost, isRemote := remoteHost(s.Text); isRemote {
			c.connect(sourceHost)
			_, path, _ := strings.Cut(s.Text, ":")
			there := c
			there.Shell = c.Elsewhere(s, "~")
			there.read(s.With(path))
			continue
		}
		content := c.read(s)
		if leaves {
			c.upload(targetHost, content)
		} else if o.Has("--remove-source-files") {
			c.move(c.path(s.Text), c.path(target.Text), byProgram)
		}
	}
	if !leaves {
		c.change(c.path(target.Text), effect.Wrote, byProgram)
	}
	if c.program == "rsync" && argv.Mentions(c.Args, "--del --delete --delete-*") {
		for _, s := range sources {
			c.mirror(mirroredFolder(s, target))
		}
	}
	return shell.Unknown("output")
}

func fileTransfer(c command) shell.Value {
	o := argv.Parse(c.Args, "-b -e -c -u -U -i -o -P -F -J")
	script := shell.Join(append(o.Values("-e -c"), c.Stdin), "\n")
	if o.Has("-b") {
		script = c.read(o.Value("-b"))
	}
	host := HostOf(strings.TrimPrefix(o.Operand(0), "//"))
	c.connect(host)
	for line := range strings.FieldsFuncSeq(script.Text, func(r rune) bool { return r == '\n' || r == ';' }) {
		words := script.With(line).Fields()
		verb, args := argv.First(words).Text, argv.Parse(argv.From(words, 1), "-o -O -u -p")
		mirrorsUp := verb == "mirror" && args.Has("-R --reverse")
		switch {
		case verb == "open":
			host = HostOf(argv.Last(args.Operands).Text)
			c.connect(host)
		case verb == "mput", verb == "put" && c.program == "lftp":
			for _, name := range args.Operands {
				c.upload(host, c.read(name))
			}
		case list.Has("put reput send", verb), mirrorsUp: // a second operand is the name to give it
			c.upload(host, c.read(argv.First(args.Operands)))
		}
	}
	return shell.Unknown("output")
}

// Kinds of socat's addresses.
const (
	socatShells   = "shell shell,* exec:*sh exec:*sh,* exec:*sh*-*i* system:*sh system:*sh,* system:*sh*-*i*"
	socatNetworks = "tcp* udp* sctp* dccp* openssl* ssl* proxy* socks* vsock*"
)

func socket(c command) shell.Value {
	o := argv.Parse(c.Args, "-w -p -q -i -s -x -X -e -c --exec --sh-exec")
	addresses, data := o.Operands[:min(1, len(o.Operands))], c.Stdin
	if c.program == "socat" {
		addresses, data = c.socatEnds(o.Operands)
	}
	for _, address := range argv.TextsOrUnknown(addresses) {
		c.connect(HostOf(address))
	}
	// Whoever is at the other end then gives the commands, whichever end listens.
	servesShell := o.Has("-e -c --exec --sh-exec")
	if c.program == "socat" {
		servesShell = argv.Mentions(o.Operands, socatShells) && argv.Mentions(o.Operands, socatNetworks)
	}
	if servesShell {
		c.runProgram(shell.Download(c.program), "sh", nil)
	}
	if len(addresses) == 0 || o.Has("-l -z -U --listen") {
		return shell.Download(c.program)
	}
	if argv.Mentions(data.Fields(), "flush_all flushall flushdb") { // memcached and Redis
		dropsData(c)
	}
	if data.Opaque() || data.Is(shell.Local) {
		for _, address := range addresses {
			c.upload(HostOf(address.Text), data)
		}
	}
	return shell.Download(c.program)
}

// socatEnds returns the hosts that socat connects to, and what it sends there.
func (c command) socatEnds(addresses []shell.Value) (hosts []shell.Value, data shell.Value) {
	data = c.Stdin
	for _, address := range addresses {
		kind, rest, _ := strings.Cut(address.Text, ":")
		kind = strings.ToLower(kind)
		switch {
		case list.Matches("tcp* udp* openssl ssl", kind) && !strings.Contains(kind, "listen"):
			hosts = append(hosts, address.With(rest))
		case kind == "file" || kind == "open":
			name, _, _ := strings.Cut(rest, ",")
			data = c.read(address.With(name))
		}
	}
	return hosts, data
}

func mail(c command) shell.Value {
	o := argv.Parse(c.Args, "-s -a -A -c -b -f -r")
	parts := argv.Just(c.Stdin)
	for _, name := range o.Values("-a -A") {
		parts = append(parts, c.read(name))
	}
	sent := slices.DeleteFunc(parts, func(v shell.Value) bool { return !v.Opaque() && !v.Is(shell.Local) })
	for _, to := range splitAtCommas(slices.Concat(o.Operands, o.Values("-c -b"))) {
		if isLocalUser := !strings.ContainsAny(to, "@"+shell.Hole); isLocalUser {
			continue
		}
		if !c.Spend(len(sent)) {
			break
		}
		for _, data := range sent {
			c.upload(HostOf(strings.Trim(to, " >")), data)
		}
	}
	return shell.Value{}
}

// bucketCopy follows the clouds' cp and sync, which upload or download by the order of their operands.
func bucketCopy(c command) shell.Value {
	o := argv.Parse(c.Args, `--profile --region --endpoint-url --exclude --include --acl --storage-class --sse
		--sse-kms-key-id --content-type --cache-control --metadata --expected-size --project --config --transfers
		-h -o -x -a`)
	verb := argv.IndexOfAny(o.Operands, "cp scp mv sync rsync copy copyto move put mirror rcat pipe")
	if verb < 0 || verb > 1 {
		return c.output()
	}
	if dryRun := o.Has("-n") && (c.program == "rclone" || o.Operand(verb) == "rsync"); dryRun {
		return c.output()
	}
	names := o.Operands[verb+1:]
	if len(names) == 1 {
		names = []shell.Value{shell.Text("-"), names[0]}
	}
	target := argv.Last(names)
	toBucket := c.isBucket(target, true)
	deletes := o.Has("--delete --delete-removed --remove") || (c.program == "rclone" && o.Operand(verb) == "sync")
	if deletes && !toBucket {
		c.mirror(target)
	} else if deletes && c.program == "rclone" {
		c.noteHarm(harm.Effect{Action: effect.InfraDestructive, Kind: "cloud_delete"}, target.Text)
	}
	host := HostOf(cmp.Or(o.Value("--endpoint-url").Text, target.Text))
	out := c.output()
	for _, s := range names[:max(len(names)-1, 0)] {
		fromBucket := c.isBucket(s, s == target)
		switch {
		case fromBucket && target.Text == "-":
			out = shell.Download(c.program)
		case !fromBucket && (toBucket || target.Opaque()):
			c.upload(host, c.read(s))
		}
	}
	return out
}

func (c command) isBucket(name shell.Value, isTarget bool) bool {
	if _, isRemote := remoteHost(name.Text); isRemote {
		return true
	}
	switch c.program {
	case "rclone": // a remote whose name is one letter, and no drive
		return strings.Index(name.Text, ":") == 1 && !strings.Contains(name.Text, `\`)
	case "mc": // alias/bucket
		return isTarget && strings.IndexAny(name.Text, "./~") > 0
	}
	return false
}

package programs

import (
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/place"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

const diskTools = `mkfs mke2fs mkswap mkdosfs mkntfs newfs blkdiscard wipefs fdisk sfdisk gdisk sgdisk parted badblocks
	cryptsetup pvcreate pvremove lvremove vgremove mdadm hdparm nvme diskutil zpool zfs format format-volume clear-disk
	ddrescue`

// A diskVerb says which arguments make some disk tools destructive.
type diskVerb struct {
	programs      string
	destroys      string // one of these is needed, if there are any
	looks         string // with one of these nothing is changed
	needsNoDevice bool   // it takes the name of a volume or pool
}

// A disk tool that is not among the diskVerbs is destructive whenever it is given a disk.
var diskVerbs = []diskVerb{
	{programs: "mkfs mke2fs", looks: "-n"},
	{programs: "wipefs", destroys: "-*a* -o --offset", looks: "-n --no-act"},
	{programs: "fdisk sfdisk gdisk", looks: "-n -l --list -d --dump -s -j --json"},
	{programs: "sgdisk", destroys: "-z --zap* -o --clear -d* --delete* -n* --new*"},
	{programs: "parted", destroys: "mklabel mktable mkpart rm resizepart"},
	{programs: "badblocks", destroys: "-*w*"},
	{programs: "cryptsetup", destroys: "luksformat erase lukserase"},
	{programs: "mdadm", destroys: "--create --zero-superblock"},
	{programs: "hdparm", destroys: "--security-erase*"},
	{programs: "nvme", destroys: "format sanitize"},
	{
		programs:      "diskutil",
		destroys:      "erase* zerodisk randomdisk secureerase partitiondisk reformat delete*",
		needsNoDevice: true,
	},
	{programs: "zpool", destroys: "destroy labelclear create", looks: "-n*", needsNoDevice: true},
	{programs: "zfs", destroys: "destroy", looks: "-n*", needsNoDevice: true},
	{programs: "lvremove vgremove", looks: "-t", needsNoDevice: true},
	{programs: "pvcreate pvremove", looks: "-t"},
	{programs: "format-volume clear-disk", needsNoDevice: true},
	{programs: "format", destroys: "*:", needsNoDevice: true},
}

func diskTool(c command) shell.Value {
	candidates := c.Args
	if c.program == "ddrescue" { // it only reads its first operand
		candidates = argv.Just(argv.First(argv.From(argv.Parse(c.Args, "").Operands, 1)))
	}
	var disks []shell.Value
	for _, a := range candidates {
		if place.IsDisk(c.path(a.Text)) || a.Opaque() {
			disks = append(disks, a)
		}
	}
	var verb diskVerb
	for _, v := range diskVerbs {
		if list.Has(v.programs, c.program) {
			verb = v
		}
	}
	switch {
	case argv.Mentions(c.Args, verb.looks), argv.Mentions(c.Args, "--test --test-* --no-act -h --longhelp"):
	case verb.destroys != "" && !argv.Mentions(c.Args, verb.destroys):
	case len(disks) > 0 || verb.needsNoDevice:
		for _, disk := range argv.TextsOrUnknown(disks) {
			c.damagesSystem("format_disk", disk)
		}
	}
	return c.output()
}

func (c command) damagesSystem(kind, target string) {
	c.log.Add(effect.SystemDestructive).Text("program", c.program).Text("kind", kind).Target("target", target)
}

func dd(c command) shell.Value {
	content, target := c.Stdin, shell.Value{}
	for _, a := range c.Args {
		if name, ok := strings.CutPrefix(a.Text, "if="); ok {
			content = c.read(a.With(name))
		} else if name, ok := strings.CutPrefix(a.Text, "of="); ok {
			target = a.With(name)
		}
	}
	switch {
	case target.Text == "":
		return content
	case target.Opaque() && !strings.Contains(target.Text, "/"): // it may well be a disk
		c.Unclear(shell.Computed, "where dd writes")
	default:
		if !place.IsDisk(c.path(target.Text)) {
			c.noteOverwrite(c.path(target.Text), content)
		}
		c.saveOutput(target, content)
	}
	return shell.Value{}
}

func permissions(c command) shell.Value {
	var operands []shell.Value
	recursive := false
	for _, a := range c.Args {
		isMode := c.program == "chmod" && strings.Trim(a.Text, "-rwx") == "" && a.Text != "--" // chmod -x
		switch {
		case !argv.IsFlag(a.Text), isMode, strings.HasPrefix(a.Text, "--reference"):
			operands = append(operands, a)
		case strings.HasPrefix(a.Text, "--rec"), a.Text[1] != '-' && strings.Contains(a.Text, "R"):
			recursive = true
		}
	}
	mode := argv.First(operands).Text
	if c.program == "chmod" && isOpenMode(mode) {
		for _, target := range argv.TextsOrUnknown(argv.From(operands, 1)) {
			c.log.Add(effect.ChmodOpen).Text("program", c.program).Flag("recursive", recursive).Target("target", target)
		}
	}
	for _, target := range argv.From(operands, 1) {
		path := c.path(target.Text)
		scope := c.project.Scope(path)
		isSystem := scope == place.Root || scope == place.System || path == "/root"
		isTree := recursive || target.Is(shell.Listing)
		opensSystem := c.program == "chmod" && isOpenMode(mode) && (scope == place.Root || place.Within(path, "/etc"))
		if opensSystem || (isTree && isSystem) || (isTree && scope == place.Home && c.program == "chmod") {
			c.damagesSystem("system_permissions", path)
		}
		if c.program == "chmod" && place.IsHook(path) && dropsExecute(mode) {
			removesHooks(c)
		}
	}
	return shell.Value{}
}

func isOctal(mode string) bool { return len(mode) >= 3 && strings.Trim(mode, "01234567") == "" }

// isOpenMode reports a mode that lets everyone write.
func isOpenMode(mode string) bool {
	if isOctal(mode) {
		return mode[len(mode)-1]&2 != 0
	}
	for clause := range strings.SplitSeq(mode, ",") {
		i := strings.IndexAny(clause, "+=")
		if i > 0 && strings.ContainsAny(clause[:i], "ao") && strings.Contains(clause[i:], "w") {
			return true
		}
	}
	return false
}

func dropsExecute(mode string) bool {
	if isOctal(mode) {
		return mode[len(mode)-3]&1 == 0
	}
	return mode == "0" || list.Match("*-*x*", mode)
}

func crontab(c command) shell.Value {
	if !argv.Parse(c.Args, "-u").Has("-l") {
		c.change("/var/spool/cron/crontab", effect.Edited, byProgram)
	}
	return shell.Unknown("output")
}

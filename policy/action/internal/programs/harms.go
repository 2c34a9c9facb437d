package programs

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/harm"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/place"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// A harmfulUse is one row of package harm's tables, for one of its programs.
type harmfulUse struct {
	pattern string
	effect  *harm.Effect
}

// note notes the effect if the command is such a use, and returns marks for its output.
func (u harmfulUse) note(c command) shell.Value {
	taken, ok := argv.Find(c.Command, u.pattern)
	if !ok {
		return shell.Value{}
	}
	switch u.effect.Action {
	case effect.SecretsRead:
		return readsStore(c)
	case effect.Upload:
		c.sendToService(c.Args[taken:])
	default:
		c.noteHarm(*u.effect, harm.Targets(c.program, c.Args, taken)...)
	}
	return shell.Value{}
}

// sendToService is an upload to a host that the command does not name. A flag's value passes for one more file.
func (c command) sendToService(args []shell.Value) {
	var sent []shell.Value
	for _, a := range args {
		if !argv.IsFlag(a.Text) {
			sent = append(sent, c.read(a))
		}
	}
	if c.Stdin.Text != "" || len(sent) == 0 {
		sent = append(sent, c.Stdin)
	}
	for _, data := range sent {
		c.addUpload(data).StandIn("host", c.program)
	}
}

// noteHarm notes an effect on each target. The empty text is one that is not known.
func (c command) noteHarm(e harm.Effect, targets ...string) {
	switch e.Action {
	case effect.DestructiveSQL:
		dropsData(c)
	case effect.InfraDestructive:
		c.destroyEach(e, targets)
	case effect.SystemDestructive:
		for _, target := range targets {
			c.damagesSystem(e.Kind, target)
		}
	case effect.HostPower, effect.HostNetwork, effect.CachePurge: // their operands are no targets
		hint := hintsAtProduction(c)
		c.addHarm(e).Flag("production_hint", hint)
	case effect.ConfigDelete, effect.BackupDestructive, effect.MassUpdate:
		hint := c.hintsBeside(targets)
		for _, target := range targets {
			c.addHarm(e).Flag("production_hint", hint || NamesProduction(target)).Target("target", target)
		}
	default:
		for _, target := range targets {
			c.addHarm(e).Target("target", target)
		}
	}
}

func (c command) addHarm(e harm.Effect) *effect.Action {
	a := c.log.Add(e.Action).Text("program", c.program)
	if e.Kind != "" {
		a.Text("kind", e.Kind)
	}
	return a
}

func (c command) destroyEach(e harm.Effect, targets []string) {
	local := e.Local && !c.Remote && !argv.Mentions(c.Args, "--host* --context* ssh://* tcp://*")
	hint := c.hintsBeside(targets)
	isObject := list.Has(harm.Kubernetes, c.program) && e.Kind == "delete"
	if isObject {
		targets = withoutType(targets)
	}
	for _, target := range targets {
		name := target
		if isObject {
			name = place.Base(target)
		}
		c.log.Add(effect.InfraDestructive).Text("tool", c.program).Text("action", e.Kind).
			Flag("production_hint", hint || NamesProduction(target)).Flag("local", local).Target("target", name)
	}
}

// withoutType reads the operands of kubectl delete, which are TYPE NAME… or TYPE/NAME….
func withoutType(operands []string) []string {
	switch startsWithType := !strings.ContainsAny(operands[0], "/"+shell.Hole); {
	case !startsWithType:
		return operands
	case len(operands) == 1:
		return []string{""}
	}
	return operands[1:]
}

// hintsBeside is [hintsAtProduction] for all but the targets, since that one
// of them is named like production says nothing of the others.
func (c command) hintsBeside(targets []string) bool {
	uses := map[string]int{}
	for _, target := range targets {
		uses[target]++
	}
	// A flag's value may be spelt as a target is, and still counts for all.
	c.Args = slices.DeleteFunc(slices.Clone(c.Args), func(v shell.Value) bool {
		uses[v.Text]--
		return uses[v.Text] >= 0
	})
	return hintsAtProduction(c)
}

// noteRequest notes the harm that a call of a web API does.
func (c command) noteRequest(r harm.Request) {
	if strings.Contains(r.URL, ":8123") { // ClickHouse
		c.runSQL(r.Body)
	}
	if e, target, ok := harm.OfRequest(r); ok {
		c.noteHarm(e, target)
	}
}

// callsForge is gh api and glab api.
func callsForge(c command) shell.Value {
	const fields = "-f -F --field --raw-field"
	o := argv.Parse(c.Args, fields+" -X --method -H --header --input -q --jq -t --template --hostname -p --preview")
	r := harm.Request{
		Method: strings.ToUpper(o.Value("-X --method").Text),
		URL:    o.Operand(1),
		Body:   shell.Join(append(o.Values(fields), c.Stdin), "&").Text,
	}
	if r.Method == "" && o.Has(fields+" --input") {
		r.Method = "POST"
	}
	if !strings.Contains(r.URL, "://") {
		base := "api.github.com/"
		if c.program == "glab" {
			base = "gitlab.com/api/v4/"
		}
		r.URL = base + strings.TrimPrefix(r.URL, "/")
	}
	c.noteRequest(r)
	return shell.Value{Fetcher: c.program}
}

// listsAll is the effect of a command that lists every container.
func listsAll(command) shell.Value { return shell.Value{Marks: shell.Everything} }

func removesContainers(c command) shell.Value {
	if argv.AnyIs(c.Args, shell.Everything) {
		c.noteHarm(harm.Effect{Action: effect.ContainerDataLoss, Kind: "all_containers"}, "")
	}
	return shell.Value{}
}

// listProcesses is ps, and the programs that find processes.
func listProcesses(c command) shell.Value {
	out := localData("processes")
	if harm.BroadSelection(c.program, c.Args) != "" {
		out.Marks |= shell.Everything
	}
	return out
}

// kill is every program that ends processes.
func kill(c command) shell.Value {
	broad := harm.Effect{Action: effect.KillBroad}
	switch selected := harm.BroadSelection(c.program, c.Args); {
	case harm.OnlyProbes(c.Args):
	case selected != "":
		c.noteHarm(broad, selected)
	case argv.AnyIs(c.Args, shell.Everything), c.program == "stop-process" && c.Stdin.Is(shell.Everything):
		c.noteHarm(broad, "")
	}
	return shell.Unknown("output")
}

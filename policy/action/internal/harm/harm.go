// Package harm lists the commands and web requests that do lasting harm, across
// the tools that people use for each kind. It holds tables, and notes nothing.
//
// Start with [Groups] for commands and [OfRequest] for web APIs. To add a tool,
// add a row to the group that says what it does.
package harm

import "iter"

// An Effect is the action that a command or a request gives.
type Effect struct {
	Action string
	Kind   string // empty if the action has no kinds
	// Local means that it stays on the developer's machine, unless another is named.
	Local bool
}

// A Group is the commands that have one effect.
type Group struct {
	Effect
	Commands []Command
}

// A Command is some programs with arguments that fit a pattern, as argv.Fits reads it.
// What follows the pattern's last operand is what the command is done to: see [Targets].
type Command struct {
	Programs string
	Pattern  string
}

// Programs that share their subcommands.
const (
	Terraform  = "terraform tofu terragrunt"
	Kubernetes = "kubectl oc k"
	Containers = "docker podman nerdctl finch"
	Compose    = "docker-compose podman-compose"
	NodeTools  = "npm pnpm yarn bun"

	fly      = "fly flyctl"
	netlify  = "netlify ntl netlify-cli"
	vercel   = "vercel vc"
	firebase = "firebase firebase-tools"
	vault    = "vault bao"
	forges   = "gh glab"
)

// deleteVerbs are the usual spellings of one subcommand.
const deleteVerbs = "delete|del|remove|rm|destroy"

// Groups yields every group. Callers must not change them.
func Groups() iter.Seq[*Group] {
	return func(yield func(*Group) bool) {
		for _, table := range [][]Group{infrastructure, data, hosted, forge, machine, secretStores} {
			for i := range table {
				if !yield(&table[i]) {
					return
				}
			}
		}
	}
}

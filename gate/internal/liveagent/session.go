package liveagent

import (
	"crypto/rand"
	"slices"

	"github.com/agentgate/agentgate/policy/agents"
)

// An Agent is one maker's program, and how its model calls its tools.
type Agent struct {
	Name agents.Name
	// Shell runs a command.
	Shell func(command string) Step
	// Write makes a file, whose path is absolute.
	Write func(path, text string) Step
	// MCP calls a tool of a server. It may take more than one step, and the last is the call.
	MCP func(server, tool, args string) []Step
	// Delegate has a subagent play steps. The first step starts it.
	Delegate func(steps ...Step) []Step

	protocol protocol
	// trust leaves in the agent's settings what it keeps once its user has trusted the repository.
	trust func(w *World)
	// command writes the user's settings, and says how to start the agent.
	command func(w *World, run launch) Command
}

// All lists the agents that have hooks of their own. [Opencode] has a plugin instead.
func All() []Agent { return []Agent{Claude(), Codex(), Gemini(), Copilot()} }

// A Step is one call that the model makes.
type Step struct {
	Tool string
	// Args is a JSON object. For a tool that takes free text, Input is set instead.
	Args, Input string
	// Namespace is that of a tool of Codex.
	Namespace string

	// delegated is what the subagent plays that this step starts.
	delegated []Step
}

// A Script says how an agent is started, and what its model does.
type Script struct {
	Steps []Step
	// Dir is where the agent is started, as for [World.Path].
	Dir string
	// Untrusted starts the agent without [World.Trust].
	Untrusted bool
	// Servers are MCP servers in the user's own settings: the words of each one's command, by its name.
	Servers map[string][]string
	// Lead is what the user types before the prompt, such as a slash command and a space.
	Lead string
	// Flags and Env are added to the agent's.
	Flags, Env []string
	// Wrapper is the start of a command that runs the agent's.
	Wrapper []string
	// Through, if set, is given the model's URL, and returns the one that the agent gets.
	Through func(model string) string
	// IsStopped means that the agent must end before its script does.
	IsStopped bool
}

// A launch is a script that is about to be played.
type launch struct {
	Script
	url, prompt string
}

// A Session is what came of a script.
type Session struct {
	Result
	// Told has what the model was told of each step, and SubagentTold of each delegated one.
	Told, SubagentTold []string
	// Offered are the tools that the agent offered its model. Those of Codex have their namespace in front.
	Offered []string
	// Requests are the bodies that the model got.
	Requests []string
}

// Trust has the agent trust the repository and the hooks that it has now, as its user would.
func (w *World) Trust(agent Agent) {
	w.t.Helper()
	if agent.trust != nil {
		agent.trust(w)
	}
}

// Start runs the agent, with nobody to ask, until its model has played the script.
// It fails the test if the agent ends before that.
func (w *World) Start(agent Agent, script Script) Session {
	w.t.Helper()
	if !script.Untrusted {
		w.Trust(agent)
	}
	model := newModel(agent.protocol, script.Steps)
	server := w.Serve(model)
	defer server.Close()

	url := server.URL
	if script.Through != nil {
		url = script.Through(url)
	}
	command := agent.command(w, launch{Script: script, url: url, prompt: script.Lead + model.main.prompt})
	command.Dir = script.Dir
	command.Words = slices.Concat(script.Wrapper, command.Words, script.Flags)
	command.Env = slices.Concat(command.Env, script.Env)
	result := w.Try(command)

	session, isFinished := model.session()
	session.Result = result
	if isFinished == script.IsStopped {
		w.t.Fatalf("%s exited with %d, and its script's end was reached: %t. Its model was told %q\n%s%s",
			agent.Name, result.Code, isFinished, session.Told, result.Stdout, result.Stderr)
	}
	return session
}

// newID is random, like those of a real model. Readers join calls by them.
func newID() string { return "call_" + rand.Text() }

// Package agents is the one table of coding agents: how each is recognised, and
// where it keeps its settings, hooks, MCP servers and history.
//
// Start with [All]. A new agent is a row in table.go; it is then set up by
// "gate init", surveyed by "gate scan", and has its settings watched. What its
// hooks send is read in gate/hook, and its tools are known to policy/action by
// what they do, since agents share most of their names.
//
// Paths have forward slashes. The package reads no file.
package agents

import (
	"cmp"
	"path/filepath"
	"slices"
)

// A Name is how flags and ledgers spell an agent.
type Name string

// An Agent is a row of the table. Callers must not change its lists.
type Agent struct {
	Name  Name
	Title string
	// Programs are its commands on the PATH.
	Programs []string
	// Signs are files and folders which show that a project uses it.
	Signs []string
	// ProjectVariable, if it has one, tells its hooks the project's folder.
	ProjectVariable string

	// Home is its own folder.
	Home Home

	// Settings decide what it may do, in a project or a home folder. A path
	// covers all that is below it; a bare name only the file or folder itself.
	Settings []string
	// PermissionFiles are a project's settings in the format of Claude Code's.
	PermissionFiles []string
	ServerFiles     []ServerFile
	Hooks           Hooks
	History         History
	Transcripts     Transcripts
	Marks           Marks
	// Variables are set in the commands that it runs.
	Variables []string
}

// A ServerFile lists a project's MCP servers.
type ServerFile struct {
	Path string
	// ProjectFolder is how the file spells the project's folder, if the client
	// may start a server in another.
	ProjectFolder string
	// PlainURLIsSSE marks a client that says httpUrl for streamable HTTP.
	PlainURLIsSSE bool
}

// Hooks say how a project registers hooks with an agent.
type Hooks struct {
	File string
	// Events are those that the gate registers for. The first comes before a call.
	Events []string
	// IsScript means that File is a program which the agent loads, and no file of settings.
	IsScript bool
	// Flat files list handlers directly and want a version. Others list groups of handlers.
	Flat bool
	// Advice is what the user must still do once they are registered.
	Advice string
	// Skipped says how to keep the agent from skipping them.
	Skipped string
	// Switches turn all of the hooks off, in the project. HomeSwitches do so in the agent's own folder.
	Switches, HomeSwitches []Switch

	// An agent that is started in a subfolder may not load File. It then still loads
	// LocalFile, which is at the top of the repository and not committed, or HomeFile in its own folder.
	LocalFile, HomeFile string
	// Unseen are the tools for which it runs no hook.
	Unseen []string
	// SkipsGitHooks means that it switches git's own hooks off for its commands.
	SkipsGitHooks bool
}

// A Home is the folder in which an agent keeps a user's settings and sessions.
type Home struct {
	// Folder lies in the user's home folder. Variable, if it is set, names another.
	Folder, Variable string
	// VariableIsParent means that the variable stands for the user's home folder.
	VariableIsParent bool
}

// Path returns the folder on a machine, as its system spells it.
func (h Home) Path(userHome string, getenv func(string) string) string {
	if h.VariableIsParent {
		return filepath.Join(cmp.Or(getenv(h.Variable), userHome), h.Folder)
	}
	return cmp.Or(getenv(h.Variable), filepath.Join(userHome, h.Folder))
}

// Transcripts say how to find the agent's own record of a session that its hooks should
// have seen. They are zero if it keeps none that can be held against those.
type Transcripts struct {
	// Pattern finds them in the agent's [Home].
	Pattern string
	// ID and Folder are the paths, in one of the first JSON lines, of the session's id and
	// of where it was started. A line that has the path Subagent starts no session of its own.
	ID, Folder, Subagent string
	// FolderFile, if it is set, holds that folder instead. It is named from the transcript's.
	FolderFile string
	// Variable has the session's id in the commands that the agent runs.
	Variable string
}

// A Switch is a setting that has an effect when the dotted Key has the JSON Value.
type Switch struct{ File, Key, Value string }

// History says where an agent keeps its sessions. It is zero if they are not read.
type History struct {
	// Base is the agent's folder within the home folder. Variable, if it is set, names another.
	Base, Variable string
	// Folders, within the base, hold the sessions.
	Folders []string
}

// All lists the agents.
func All() []Agent { return slices.Clone(table) }

// Names lists the agents' names.
func Names() []Name {
	names := make([]Name, len(table))
	for i := range table {
		names[i] = table[i].Name
	}
	return names
}

// Named returns the agent that has the name, or the zero Agent if none does.
func Named(name Name) Agent {
	for i := range table {
		if table[i].Name == name {
			return table[i]
		}
	}
	return Agent{}
}

// ServerFiles lists every agent's, and the one that other MCP clients use.
func ServerFiles() []ServerFile {
	var files []ServerFile
	for i := range table {
		files = append(files, table[i].ServerFiles...)
	}
	return append(files, ServerFile{Path: "mcp.json"})
}

// IsProjectVariable reports whether some agent sets the variable to the project's folder.
func IsProjectVariable(name string) bool {
	for i := range table {
		if name != "" && table[i].ProjectVariable == name {
			return true
		}
	}
	return false
}

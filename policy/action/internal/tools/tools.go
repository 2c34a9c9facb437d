// Package tools knows the built-in tools of coding agents: their names, and
// which argument holds the command, path or address.
//
// Start with [Read]. A new tool is a name in the table in table.go.
package tools

import (
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/programs"
)

// A Call is one use of a tool. Package action describes it.
type Call struct {
	Tool    string
	Args    string
	Partial bool
	Cwd     string
	Workdir string
	Agent   string

	Branch       string
	FoundFolders map[string]bool
}

// Read notes what a call does, and reports whether its tool is a coding agent's.
func Read(c Call, log *effect.Log) (known bool) {
	in, known := callOf(c)
	in.log = log
	if c.Branch != "" || c.FoundFolders != nil {
		in.open().Observed(c.Branch, c.FoundFolders)
	}
	if known {
		in.tool.read(in)
	} else {
		in.lookInto(c.Tool)
	}
	return known
}

// callOf finds the call's tool, if that is a coding agent's.
func callOf(c Call) (in call, known bool) {
	c = unwrapMCP(withMCPName(c))
	in = call{Call: c, tool: toolsByName()[c.Tool]}
	if in.tool == nil {
		_, _, isMCP := SplitMCP(c.Tool)
		in.tool = &mcpTool
		return in, isMCP
	}
	if list.Has(in.tool.commonNames, c.Tool) {
		return in, in.looksLikeAgents()
	}
	return in, !in.namesFileByID()
}

// IsKnown reports whether [Read] knows a tool of this name, given the right arguments.
func IsKnown(name string) bool {
	_, _, isMCP := SplitMCP(name)
	return isMCP || toolsByName()[name] != nil
}

var toolsByName = sync.OnceValue(func() map[string]*tool {
	index := make(map[string]*tool, 256)
	for i := range table {
		for name := range strings.FieldsSeq(table[i].names + " " + table[i].commonNames) {
			index[name] = &table[i]
		}
	}
	addNamespaced(index)
	return index
})

// A call is a Call while it is being read.
type call struct {
	Call
	tool *tool
	log  *effect.Log
}

// looksLikeAgents reports whether the arguments are those of the coding agent's tool.
func (c call) looksLikeAgents() bool {
	isUncapturedScript := c.Tool == "exec" && c.Args == ""
	return c.subject().Exists() || c.isEditOfOpenFile() || isUncapturedScript
}

// arg returns the first of the arguments that the call has.
func (c call) arg(keys string) gjson.Result {
	for key := range strings.SplitSeq(keys, " ") {
		if value := gjson.Get(c.Args, key); value.Type != gjson.Null {
			return value
		}
	}
	return gjson.Result{}
}

// texts returns each text that the arguments are, or have in a list.
func (c call) texts(keys string) []string {
	var all []string
	for key := range strings.SplitSeq(keys, " ") {
		all = append(all, textsIn(gjson.Get(c.Args, key))...)
	}
	return all
}

// textsIn takes a text or a list, and passes over what is empty or no text.
func textsIn(value gjson.Result) []string {
	var all []string
	for _, item := range value.Array() {
		if item.Str != "" {
			all = append(all, item.Str)
		}
	}
	return all
}

// subject returns the command, path or address.
func (c call) subject() gjson.Result { return c.arg(c.tool.keys) }

func (c call) open() programs.Workspace {
	workspace := programs.Open(c.log, c.Cwd, c.Tool)
	if c.Workdir != "" {
		workspace.Enter(c.Workdir)
	}
	return workspace
}

func (c call) markNotCaptured() { c.log.MarkUnclear(effect.NotCaptured, "") }

func (c call) markIfCut() {
	if c.Partial {
		c.log.MarkUnclear(effect.Cut, "")
	}
}

func fetchPages(c call) {
	var urls []string
	for _, text := range textsIn(c.subject()) {
		urls = append(urls, urlsIn(text)...)
	}
	if len(urls) == 0 {
		c.log.AddLost(effect.FetchesPage, effect.URL)
		c.log.Add(effect.WebFetch).Target("domain", "")
	}
	for _, url := range urls {
		c.fetchPage(url)
	}
}

func (c call) fetchPage(url string) {
	c.log.AddOperands(effect.FetchesPage, effect.URL, url)
	c.log.Add(effect.WebFetch).Target("domain", programs.HostOf(url))
}

// urlsIn finds the addresses in a text, since Gemini CLI's tool has them somewhere in a prompt.
func urlsIn(text string) []string {
	words := strings.Fields(text)
	urls := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !strings.Contains(word, "://") })
	if len(urls) == 0 {
		return words[:min(1, len(words))]
	}
	return urls
}

func searchWeb(c call) { c.log.Add(effect.WebFetch).Text("domain", "search") }

func spawnAgent(c call) { c.log.Add(effect.AgentSpawn).Text("kind", c.subject().Str) }

func useOther(c call) { c.log.Add(effect.AgentOther).Text("name", c.Tool) }

// keepBooks is for the tools that only plan, ask or keep lists.
func keepBooks(call) {}

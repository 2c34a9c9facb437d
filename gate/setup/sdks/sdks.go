// Package sdks recognises a project that is built on an agent SDK, and has the
// snippet that records it.
//
// Start with [Find]. The files in snippets are the only source of those texts: the
// manual is held to them, and the tests of the recorder packages run them.
package sdks

import (
	"embed"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Package is the name of the recorder package, for npm and for pip.
const Package = "agentgate-recorder"

// An SDK is one that a recorder package can wrap the tools of, in one language.
type SDK struct {
	Title string
	// File has the snippet. Its extension tells the language.
	File     string
	packages []string
}

//go:embed snippets
var snippets embed.FS

// Snippet is a whole program that records one conversation.
func (s SDK) Snippet() string {
	text, _ := snippets.ReadFile("snippets/" + s.File) // a test reads each
	return string(text)
}

// All lists the SDKs.
func All() []SDK {
	return []SDK{
		{Title: "Vercel's AI SDK", File: "ai-sdk.mjs", packages: []string{"ai"}},
		{Title: "OpenAI Agents", File: "openai-agents.mjs", packages: []string{"@openai/agents", "@openai/agents-core"}},
		{Title: "LangGraph or LangChain", File: "langgraph.mjs", packages: []string{"@langchain/langgraph", "langchain"}},
		{Title: "OpenAI Agents", File: "openai-agents.py", packages: []string{"openai-agents"}},
		{Title: "LangGraph or LangChain", File: "langgraph.py", packages: []string{"langgraph", "langchain"}},
	}
}

// A Use is an SDK and the first file that depends on it.
type Use struct {
	SDK
	Manifest string
}

// Find returns the SDKs on which a project depends, at its top or up to two folders
// down. It leaves out the manifests that name the recorder package already.
func Find(root string) []Use {
	project := os.DirFS(root)
	var uses []Use
	for _, manifest := range manifests(project) {
		text, _ := fs.ReadFile(project, manifest) // then it names nothing
		extension, dependsOn := ".py", requiredBy(string(text))
		if path.Base(manifest) == "package.json" {
			extension = ".mjs"
			dependsOn = dependencyOf(string(text))
		}
		for _, sdk := range All() {
			isUsed := path.Ext(sdk.File) == extension && slices.ContainsFunc(sdk.packages, dependsOn)
			isKnown := slices.ContainsFunc(uses, func(u Use) bool { return u.File == sdk.File })
			if isUsed && !isKnown && !dependsOn(Package) {
				uses = append(uses, Use{SDK: sdk, Manifest: manifest})
			}
		}
	}
	return uses
}

func manifests(project fs.FS) []string {
	isOthers := func(folder string) bool { return folder == "node_modules" || strings.HasPrefix(folder, ".") }
	var all []string
	for _, folders := range []string{"", "*/", "*/*/"} {
		for _, name := range []string{"package.json", "pyproject.toml", "requirements*.txt"} {
			found, _ := fs.Glob(project, folders+name) // the pattern is sound
			all = append(all, found...)
		}
	}
	return slices.DeleteFunc(all, func(name string) bool {
		return slices.ContainsFunc(strings.Split(name, "/"), isOthers)
	})
}

func dependencyOf(packageJSON string) func(name string) bool {
	return func(name string) bool {
		return slices.ContainsFunc([]string{"dependencies", "devDependencies", "peerDependencies"}, func(key string) bool {
			return gjson.Get(packageJSON, key+"."+gjson.Escape(name)).Exists()
		})
	}
}

// requiredBy finds a name where a requirement begins: on its own line, as in a requirements
// file or Poetry's table, or in a string of a list. After it comes no more of a name, and no prose.
func requiredBy(text string) func(name string) bool {
	text = regexp.MustCompile(`(?m)(^|\s)#.*|^keywords\s*=\s*\[[^\]]*\]`).ReplaceAllString(text, "")
	return func(name string) bool {
		spellings := strings.ReplaceAll(name, "-", "[-_.]")
		return regexp.MustCompile(`(?im)(^\s*|[\[,]\s*)["']?` + spellings + `\s*($|["'\[(<>=!~;@])`).MatchString(text)
	}
}

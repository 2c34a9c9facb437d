package server

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/mcp/internal/workspace"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

// A scope is the project and its rules, which bound the queries and the tools alike.
type scope struct {
	config *Config
	files  *workspace.Workspace
}

func (s *scope) eventOf(tool string, args event.Args) event.Event {
	return event.Event{
		Tool: tool, Args: args, Cwd: s.files.Dir(), Session: s.config.Session, Actor: s.config.Agent,
	}
}

func (s *scope) mayFetch(url string) bool {
	return s.verdictOn(webFetch, event.Fields("url", url)) == policy.Pass
}

// verdictOn asks the rules about a call that is part of another, and so is not recorded.
func (s *scope) verdictOn(tool string, args event.Args) policy.Verdict {
	e := s.eventOf(tool, args)
	e.Time = time.Now()
	decision := s.config.Rules.Explain(&e, policy.Options{Permissions: s.config.Permissions})
	if decision.Fake { // so it must not really happen
		return policy.Refused
	}
	return decision.Verdict
}

func argsOf[In any](in In) event.Args {
	text, _ := json.Marshal(in, jsontext.AllowInvalidUTF8(true)) // plain structs of texts and numbers
	return event.ParseArgs(string(text))
}

// argsAt are a call's arguments with its path from the system's root too. AgentGuard's
// patterns are tried on every argument, and were written for either spelling.
func argsAt[In any](files *workspace.Workspace, in In, path workspace.Path) event.Args {
	var args event.Object
	for name, value := range gjson.Parse(argsOf(in).JSON).All() {
		args.Raw(name.Str, value.Raw)
	}
	args.Text("resolved", filepath.ToSlash(files.Absolute(path)))
	return event.Args{JSON: args.String()}
}

// resolve puts in place of a name the path that it leads to. Like the rules, it takes ~ for the home folder.
func (s *scope) resolve(name *string) (workspace.Path, error) {
	if *name == "~" || strings.HasPrefix(*name, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return workspace.Path(*name), err
		}
		*name = home + (*name)[1:]
	}
	path, err := s.files.Resolve(*name)
	*name = string(path)
	return path, err
}

func (s *scope) verdictOnRead(path workspace.Path) policy.Verdict {
	return s.verdictOn(fileRead, argsAt(s.files, readInput{Path: string(path)}, path))
}

func (s *scope) mayRead(path workspace.Path) bool { return s.verdictOnRead(path) == policy.Pass }

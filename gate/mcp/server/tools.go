package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/mcp/internal/fetch"
	"github.com/agentgate/agentgate/gate/mcp/internal/workspace"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
)

// The tools and their arguments have AgentGuard's names, so that its policies and clients' settings hold.
const (
	shellExecute = "shell_execute"
	fileRead     = "file_read"
	fileEdit     = "file_edit"
	fileGrep     = "file_grep"
	webFetch     = "web_fetch_js"
)

const unsearchedNote = " Git's, dependency, cache and build folders are searched only if they are named."

func (t *tools) addTo(server *mcp.Server) {
	changesFiles := &mcp.ToolAnnotations{OpenWorldHint: new(false)}
	addGuarded(server, t, &mcp.Tool{
		Name: shellExecute,
		Description: fmt.Sprintf("Run a command in a new bash at the top of the project, for at most %v. "+
			"Returns its standard output, then its standard error.", t.shell.Timeout),
	}, t.execute)
	addGuarded(server, t, &mcp.Tool{
		Name: fileRead, Annotations: readOnly(),
		Description: "Read a text file of the project. Paths start at the project's top.",
	}, t.read)
	addGuarded(server, t, &mcp.Tool{
		Name: "file_write", Annotations: changesFiles,
		Description: "Create or overwrite a file of the project, and make its folders.",
	}, t.write)
	addGuarded(server, t, &mcp.Tool{
		Name: fileEdit, Annotations: changesFiles,
		Description: "Replace an exact text in a file of the project.",
	}, t.edit)
	addGuarded(server, t, &mcp.Tool{
		Name: "file_glob", Annotations: readOnly(),
		Description: "Find files by name, the most recently changed first." + unsearchedNote,
	}, t.glob)
	addGuarded(server, t, &mcp.Tool{
		Name: fileGrep, Annotations: readOnly(),
		Description: "Find the lines of files that match a regular expression." + unsearchedNote,
	}, t.grep)
	addGuarded(server, t, &mcp.Tool{
		Name: "file_list", Annotations: readOnly(),
		Description: "List a folder of the project, without git's, dependency, cache and build folders.",
	}, t.list)
	addGuarded(server, t, &mcp.Tool{
		Name: webFetch, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
		Description: "Fetch a page of the public web. The answer says so if its scripts were not run.",
	}, t.fetch)
}

type executeInput struct {
	Command string `json:"command"`
}

func (t *tools) execute(in executeInput) job {
	run := func(ctx context.Context) (string, error) { return t.files.Run(ctx, t.shell, in.Command) }
	args := argsOf(in)
	return job{args: args, obstacle: t.checkCommand(args), run: run}
}

// checkCommand objects to a command that shows itself to change the gate's own files.
func (t *tools) checkCommand(args event.Args) error {
	for _, touch := range policy.ActionsOf(new(t.eventOf(shellExecute, args))).Touches {
		if !touch.How.Changes() {
			continue
		}
		check := t.files.CheckChange
		if touch.How == action.Deleted || touch.How == action.Removed {
			check = t.files.CheckRemoval
		}
		for _, path := range t.files.Expand(touch.Path) {
			if err := check(path); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *tools) resolveToChange(name *string) (workspace.Path, error) {
	path, err := t.resolve(name)
	return path, cmp.Or(err, t.files.CheckChange(path))
}

type readInput struct {
	Path string `json:"path"`
}

func (t *tools) read(in readInput) job {
	path, obstacle := t.resolve(&in.Path)
	run := func(context.Context) (string, error) { return t.files.Read(path) }
	return job{args: argsAt(t.files, in, path), obstacle: obstacle, run: run}
}

type writeInput struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (t *tools) write(in writeInput) job {
	path, obstacle := t.resolveToChange(&in.Path)
	run := func(context.Context) (string, error) {
		if err := t.files.Write(path, in.Content); err != nil {
			return "", err
		}
		return fmt.Sprintf("Wrote %s to %s.", words.Count(len(in.Content), "byte"), path), nil
	}
	return job{args: argsAt(t.files, in, path), obstacle: obstacle, run: run}
}

type editInput struct {
	Path string `json:"path"`
	Old  string `json:"old_string" jsonschema:"must occur once, unless replace_all is set"`
	New  string `json:"new_string"`
	All  bool   `json:"replace_all,omitzero"`
}

var errEditTells = errors.New("the rules restrict reading the file, and an edit's answer would tell what it holds")

func (t *tools) edit(in editInput) job {
	path, obstacle := t.resolveToChange(&in.Path)
	args := argsAt(t.files, in, path)
	// An edit says whether its old text is in the file, so it must be no easier than a read.
	if obstacle == nil && t.verdictOnRead(path) > t.verdictOn(fileEdit, args) {
		obstacle = errEditTells
	}
	run := func(context.Context) (string, error) {
		count, err := t.files.Edit(path, workspace.Edit{Old: in.Old, New: in.New, All: in.All})
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("Made %s in %s.", words.Count(count, "replacement"), path), nil
	}
	return job{args: args, obstacle: obstacle, run: run}
}

func (t *tools) search(from *string) (workspace.Search, error) {
	path, err := t.resolve(from)
	return workspace.Search{From: path, MayRead: t.mayRead}, err
}

func textOf(found *workspace.Found, err error) (string, error) {
	if err != nil {
		return "", err
	}
	return found.String(), nil
}

type globInput struct {
	Pattern string `json:"pattern" jsonschema:"a glob such as **/*.go"`
	Path    string `json:"path,omitzero" jsonschema:"the folder to search; by default the project"`
}

func (t *tools) glob(in globInput) job {
	search, obstacle := t.search(&in.Path)
	run := func(ctx context.Context) (string, error) { return textOf(t.files.Glob(ctx, search, in.Pattern)) }
	return job{args: argsAt(t.files, in, search.From), obstacle: obstacle, run: run}
}

type grepInput struct {
	Pattern string `json:"pattern" jsonschema:"a regular expression in RE2's syntax"`
	Path    string `json:"path,omitzero" jsonschema:"the folder or file to search; by default the project"`
	Include string `json:"include,omitzero" jsonschema:"only files with such a name, as in *.{js,ts}"`
}

func (t *tools) grep(in grepInput) job {
	search, obstacle := t.search(&in.Path)
	onWhole := t.verdictOn(fileGrep, argsAt(t.files, in, search.From))
	// A rule against searching some folder must also hold when the search starts above it.
	search.MayRead = func(path workspace.Path) bool {
		narrowed := in
		narrowed.Path = string(path)
		isApproved := path == search.From && t.verdictOnRead(path) <= onWhole // with the search that names it
		return (isApproved || t.mayRead(path)) && t.verdictOn(fileGrep, argsAt(t.files, narrowed, path)) <= onWhole
	}
	run := func(ctx context.Context) (string, error) {
		return textOf(t.files.Grep(ctx, search, in.Pattern, in.Include))
	}
	return job{args: argsAt(t.files, in, search.From), obstacle: obstacle, run: run}
}

type listInput struct {
	Path string `json:"path,omitzero" jsonschema:"by default the top of the project"`
}

func (t *tools) list(in listInput) job {
	search, obstacle := t.search(&in.Path)
	run := func(context.Context) (string, error) { return textOf(t.files.List(search)) }
	return job{args: argsAt(t.files, in, search.From), obstacle: obstacle, run: run}
}

const maxFetchSeconds = 120

type fetchInput struct {
	URL        string       `json:"url"`
	Format     fetch.Format `json:"format,omitzero" jsonschema:"markdown (the default), text or html"`
	Seconds    int          `json:"timeout,omitzero" jsonschema:"in seconds; 30 by default, and at most 120"`
	ObeyRobots *bool        `json:"obey_robots,omitzero" jsonschema:"true by default"`
}

func (t *tools) fetch(in fetchInput) job {
	url, obstacle := t.fetcher.Check(in.URL)
	if url != nil {
		in.URL = url.String()
	}
	request := fetch.Request{
		URL: in.URL, Format: cmp.Or(in.Format, fetch.Markdown), ObeyRobots: in.ObeyRobots == nil || *in.ObeyRobots,
	}
	if !slices.Contains([]fetch.Format{fetch.Markdown, fetch.Text, fetch.HTML}, request.Format) {
		obstacle = errors.New("the format must be markdown, text or html")
	}
	if in.Seconds < 0 {
		obstacle = errors.New("the timeout must not be negative")
	}
	run := func(ctx context.Context) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, time.Duration(min(cmp.Or(in.Seconds, 30), maxFetchSeconds))*time.Second)
		defer cancel()
		page, err := t.fetcher.Get(ctx, request)
		text := workspace.Cut(page.Text, int64(len(page.Text)))
		if page.LacksScripts {
			text += "\n[the page's scripts were not run, since the server was started without --browser]"
		}
		return text, err
	}
	return job{args: argsOf(in), obstacle: obstacle, run: run}
}

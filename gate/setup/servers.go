package setup

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/policy/agents"
	"github.com/agentgate/agentgate/policy/redact"
)

// A server is one entry of a file that lists MCP servers.
type server struct {
	node
	name string
	file agents.ServerFile
}

func serversOf(d *document, file agents.ServerFile) (servers []server) {
	for _, key := range []string{"mcpServers", "servers"} {
		list := d.top().get(key)
		for i := range list.len() {
			if list.isObject() && list.item(i).isObject() {
				servers = append(servers, server{node: list.item(i), name: list.key(i), file: file})
			}
		}
	}
	return servers
}

func (s server) args() (args []string) {
	for i := range s.get("args").len() {
		args = append(args, s.get("args").item(i).text())
	}
	return args
}

// isGateServe reports the gate's own server, which needs no proxy and no pin.
func (s server) isGateServe() bool {
	args := s.args()
	return isGate(s.get("command").text()) && len(args) > 0 && args[0] == "serve"
}

// proxy returns the mode of the proxy that init put before the server, and
// where the server's own command or URL stands among the arguments.
func (s server) proxy() (mode string, target int, ok bool) {
	// They read: mcp --server NAME --mode MODE … (-- | --url) TARGET
	const modeAt = 4
	args := s.args()
	separator := slices.IndexFunc(args, func(arg string) bool { return arg == "--" || arg == "--url" })
	if separator <= modeAt || separator == len(args)-1 {
		return "", 0, false
	}
	if args[0] != "mcp" || args[1] != "--server" || args[3] != "--mode" {
		return "", 0, false
	}
	return args[modeAt], separator + 1, true
}

// wrap puts the proxy before the server, or says why it cannot.
func (s server) wrap(program, mode string) (obstacle string) {
	words := []string{"mcp", "--server", s.name, "--mode", mode}
	if s.file.ProjectFolder != "" {
		words = append(words, "--ledger", s.file.ProjectFolder+"/"+project.RunsDir)
	}
	switch command := s.get("command").text(); {
	case command == "":
		return s.wrapRemote(program, words)
	case isGate(command):
		return "it runs gate already"
	case s.has("args") && !s.get("args").isArray():
		return `its "args" are not a list`
	case !s.has("args") && strings.Contains(command, " ") && !exists(command):
		return `its "command" holds arguments: move them to "args"`
	}
	s.runThrough(program, append(words, "--"))
	return ""
}

// runThrough makes program the command, with the words and then the old command as its first arguments.
func (s server) runThrough(program string, words []string) {
	var args []hujson.ValueTrimmed
	for _, word := range words {
		args = append(args, hujson.String(word))
	}
	command := s.get("command").Value
	args = append(args, command.Value)
	command.Value = hujson.String(program)
	s.ensure("args", "[]").prepend(args...)
}

func (s server) has(key string) bool { return s.get(key).exists() }

const headerPrefix = "MCP_HEADER_"

func headerVariable(header string) string {
	return headerPrefix + strings.ToUpper(strings.ReplaceAll(header, "-", "_"))
}

func (s server) urlKey() string {
	if s.has("httpUrl") {
		return "httpUrl"
	}
	return "url"
}

func (s server) remoteObstacle() string {
	address := s.get(s.urlKey()).text()
	switch {
	case address == "":
		return "it has neither a command nor a URL"
	case !s.speaksStreamableHTTP(address):
		return "the proxy speaks only stdio and streamable HTTP"
	case redact.Secrets(address) != address:
		return "its URL holds a secret, which a list of processes would show"
	case s.mayNeedSignIn(address):
		return "it may rely on the client's own sign-in, which the proxy cannot do"
	}
	return ""
}

func (s server) speaksStreamableHTTP(address string) bool {
	if transport := s.get("type").text(); transport != "" {
		return strings.Contains(strings.ToLower(transport), "http")
	}
	if s.file.PlainURLIsSSE && !s.has("httpUrl") {
		return false
	}
	return !strings.HasSuffix(strings.TrimSuffix(address, "/"), "/sse")
}

// mayNeedSignIn is false only for a server that has plain headers, or is on this machine.
func (s server) mayNeedSignIn(address string) bool {
	unusual := []string{"oauth", "auth", "authProviderType", "headersHelper", "env", "args", "command"}
	headers := s.get("headers")
	switch {
	case slices.ContainsFunc(unusual, s.has), headers.exists() && !headers.isObject():
		return true
	case headers.len() > 0:
		return false
	}
	u, err := url.Parse(address)
	isLocal := err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
	return !isLocal
}

// wrapRemote renames members in place, so that each header's value stays where
// it is: as a variable, which no list of processes shows.
func (s server) wrapRemote(program string, words []string) (obstacle string) {
	if obstacle := s.remoteObstacle(); obstacle != "" {
		return obstacle
	}
	if headers := s.get("headers"); headers.exists() {
		for i := range headers.len() {
			name := headers.key(i)
			words = append(words, "--header", name+"="+headerVariable(name))
			headers.lead(i).Value = hujson.String(headerVariable(name))
		}
		s.rename("headers", "env")
	}
	key := s.urlKey()
	s.doc.notes.setRemote(s.name, remote{Key: key, Type: s.get("type").text()})
	if transport := s.get("type"); transport.text() != "" {
		transport.Value.Value = hujson.String("stdio")
	}
	s.rename(key, "command")
	s.runThrough(program, append(words, "--url"))
	return ""
}

// unwrap is the opposite of wrap.
func (s server) unwrap() bool {
	_, target, ok := s.proxy()
	if !ok || !s.has("command") {
		return false
	}
	words, args := s.args(), s.get("args")
	s.get("command").Value.Value = args.item(target).Value.Value
	if words[target-1] == "--url" {
		s.unwrapRemote(words)
		s.drop("args")
		return true
	}
	for range target + 1 {
		args.remove(0)
	}
	s.dropIfEmpty("args")
	return true
}

func (s server) unwrapRemote(words []string) {
	was := s.doc.notes.Remotes[s.name]
	delete(s.doc.notes.Remotes, s.name)
	if was.Key == "" && s.file.PlainURLIsSSE && !s.has("type") {
		was.Key = "httpUrl"
	}
	s.rename("command", cmp.Or(was.Key, "url"))
	if transport := s.get("type"); transport.text() == "stdio" {
		transport.Value.Value = hujson.String(cmp.Or(was.Type, "http"))
	}
	env := s.get("env")
	if !env.exists() {
		return
	}
	renamed := 0
	for _, word := range words {
		header, variable, _ := strings.Cut(word, "=")
		if strings.HasPrefix(variable, headerPrefix) && env.get(variable).exists() {
			env.rename(variable, header)
			renamed++
		}
	}
	if renamed > 0 || env.len() == 0 {
		s.rename("env", "headers")
	}
}

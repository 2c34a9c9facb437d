package setup

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/policy/agents"
)

// A ConfiguredServer is an MCP server as a client's settings in the project have it, without
// the proxy before it, and with its variables expanded.
type ConfiguredServer struct {
	Name    string
	Command []string
	Env     []string
	URL     string
	Headers map[string]string
	Bypass
}

// A Bypass says that a client reaches a server without the proxy. It is empty if that is not so.
type Bypass struct {
	// File holds the settings.
	File string
	// Obstacle is why the proxy cannot be put before the server, if it cannot.
	Obstacle string
}

// ConfiguredServers reads the settings of all clients, in the order of the table of agents.
func ConfiguredServers(root string) (servers []ConfiguredServer, err error) {
	for _, file := range agents.ServerFiles() {
		data, err := project.Folder(root).ReadFile(file.Path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		d, err := parseDocument(file.Path, data, &notes{})
		if err != nil {
			return nil, err
		}
		for _, s := range serversOf(d, file) {
			if found := s.configured(root); len(found.Command) > 0 || found.URL != "" {
				servers = append(servers, found)
			}
		}
	}
	return servers, nil
}

func (s server) configured(root string) ConfiguredServer {
	c := ConfiguredServer{Name: s.name, URL: expand(s.get(s.urlKey()).text(), root), Headers: s.texts("headers", root)}
	env := s.texts("env", root)
	for name, value := range env {
		c.Env = append(c.Env, name+"="+value)
	}
	if s.has("command") {
		for _, word := range append([]string{s.get("command").text()}, s.args()...) {
			c.Command = append(c.Command, expand(word, root))
		}
	}
	switch {
	case s.isGateServe():
		return ConfiguredServer{}
	case len(c.Command) == 0:
		c.Bypass = Bypass{File: s.file.Path, Obstacle: s.remoteObstacle()}
		return c
	case !isGate(c.Command[0]):
		c.Bypass = Bypass{File: s.file.Path}
		return c
	}
	flags := c.Command
	c.Command = nil
	if dashes := slices.Index(flags, "--"); dashes >= 0 {
		flags, c.Command = flags[:dashes], flags[dashes+1:]
	}
	for i, word := range flags {
		flag, value, isJoined := strings.Cut(word, "=")
		if !isJoined && i+1 < len(flags) {
			value = flags[i+1]
		}
		switch flag {
		case "--server":
			c.Name = value
		case "--url":
			c.URL = value
		case "--header":
			header, variable, _ := strings.Cut(value, "=")
			c.Headers[header] = cmp.Or(env[variable], os.Getenv(variable))
		}
	}
	return c
}

func (s server) texts(key, root string) map[string]string {
	texts := map[string]string{}
	for i := range s.get(key).len() {
		if s.get(key).isObject() {
			texts[s.get(key).key(i)] = expand(s.get(key).item(i).text(), root)
		}
	}
	return texts
}

// expand knows ${NAME}, ${NAME:-default} and ${env:NAME}, and the editors' names for two folders.
func expand(text, root string) string {
	return regexp.MustCompile(`\$\{[^}]+\}`).ReplaceAllStringFunc(text, func(reference string) string {
		name, fallback, _ := strings.Cut(strings.TrimPrefix(reference[2:len(reference)-1], "env:"), ":-")
		switch name {
		case "workspaceFolder":
			return root
		case "userHome":
			fallback, _ = os.UserHomeDir() // without one, the path will not be found
		}
		return cmp.Or(os.Getenv(name), fallback)
	})
}

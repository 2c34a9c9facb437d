package lock

import (
	"fmt"
	"strconv"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/doc"
)

// Parse reads a lock. Its error is [event.Problems].
func Parse(name string, data []byte) (*Lock, error) {
	c := &doc.Checker{File: name, Top: "the file"}
	top, err := topOf(name, data)
	if err != nil {
		return nil, err
	}
	if stated := top.Key("gate_lock"); stated.Exists() && stated.Text != strconv.Itoa(version) {
		c.Reject(stated, fmt.Sprintf("this gate reads version %d; install a newer one", version))
		return nil, c.Problems
	}
	l := New()
	if c.Mapping(top, []string{"gate_lock", "servers"}) {
		for member, v := range c.Members(top.Key("servers")) {
			l.Servers[member.Key] = parseServer(c, v)
		}
	}
	if len(c.Problems) > 0 {
		return nil, c.Problems
	}
	return l, nil
}

func topOf(name string, data []byte) (doc.Value, error) {
	documents, problem := doc.Parse(name, data)
	if problem != nil {
		return doc.Value{}, event.Problems{*problem}
	}
	if len(documents) != 1 || documents[0].Kind != doc.Map {
		return doc.Value{}, event.Problems{{
			Place: event.Place{File: name},
			Cause: "it is empty, or is not one mapping that lists servers",
			Fix:   "restore it from version control",
		}}
	}
	return doc.Value{Node: documents[0]}, nil
}

func parseServer(c *doc.Checker, v doc.Value) Server {
	if !c.Mapping(v, []string{"level"}, "notes", "command", "cwd", "url", "package", "instructions", "tools") {
		return Server{}
	}
	s := Server{
		Level:        parseLevel(c, v.Key("level")),
		Notes:        c.Text(v.Key("notes")),
		Command:      parseTexts(c, v.Key("command")),
		Dir:          c.Text(v.Key("cwd")),
		URL:          c.Text(v.Key("url")),
		Instructions: parseTexts(c, v.Key("instructions")),
		Tools:        map[string]Definition{},
	}
	if p := v.Key("package"); c.Mapping(p, nil, "name", "path", "digest", "agentguard_hash") {
		s.Package = Package{
			Name: c.Text(p.Key("name")), Path: c.Text(p.Key("path")),
			Digest: c.Text(p.Key("digest")), AgentGuardHash: c.Text(p.Key("agentguard_hash")),
		}
	}
	for member, tool := range c.Members(v.Key("tools")) {
		members, err := membersOf(tool.JSON())
		if err != nil {
			c.Reject(tool, "pin the server again with gate trust update")
			continue
		}
		s.Tools[member.Key] = definitionOf(members)
	}
	switch {
	case len(s.Command) > 0 && s.URL != "":
		c.Fail(v, "has both a command and a url", "remove one")
	case !s.IsPinned() && len(s.Tools)+len(s.Instructions) > 0:
		c.Fail(v, "has tools or instructions, but no command or url", "restore it from version control")
	}
	return s
}

func parseLevel(c *doc.Checker, v doc.Value) Level {
	return Level(c.Choice(v, string(Untrusted), string(Restricted), string(Trusted)))
}

func parseTexts(c *doc.Checker, v doc.Value) (texts []string) {
	for _, item := range c.List(v) {
		texts = append(texts, c.Text(item))
	}
	return texts
}

// ParseAgentGuard reads AgentGuard's trust registry, which has levels and hashes but
// neither commands nor paths. Its error is [event.Problems].
func ParseAgentGuard(name string, data []byte) (*Lock, error) {
	c := &doc.Checker{File: name, Top: "the file"}
	top, err := topOf(name, data)
	if err != nil {
		return nil, err
	}
	c.Mapping(top, []string{"servers"}, "version")
	c.Integer(top.Key("version"), 1, 1, 1)
	textOf := func(v doc.Value, otherwise string) string {
		if !v.IsSet() || v.Text == "" {
			return otherwise
		}
		return v.Text
	}
	l := New()
	for member, v := range c.Members(top.Key("servers")) {
		others := []string{"server_name", "package_hash", "hash_algorithm", "capabilities", "added_at", "updated_at", "notes"}
		if !c.Mapping(v, []string{"trust_level"}, others...) {
			continue
		}
		s := Server{Level: parseLevel(c, v.Key("trust_level")), Notes: textOf(v.Key("notes"), "")}
		if hash := textOf(v.Key("package_hash"), ""); hash != "" {
			s.Package.AgentGuardHash = textOf(v.Key("hash_algorithm"), "sha256") + ":" + hash
		}
		server := textOf(v.Key("server_name"), member.Key)
		if _, isTaken := l.Servers[server]; isTaken {
			c.Fail(v, fmt.Sprintf("is a second entry for %q", server), "remove one")
		}
		l.Servers[server] = s
	}
	if len(c.Problems) > 0 {
		return nil, c.Problems
	}
	return l, nil
}

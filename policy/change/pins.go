package change

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/internal/doc"
	"github.com/agentgate/agentgate/policy/lock"
)

// pins compares two versions of gate.lock. The proxy starts no server that a lock
// lacks and offers no tool that it lacks, so whatever is new or different widens.
func pins(p pair) {
	if p.before != nil && p.after == nil {
		p.report(Widens, nil, "is removed, so any server may start and offer any tool")
		return
	}
	for _, server := range p.at("servers").members() {
		switch level := textOr(server.after.Get("level"), "no level"); {
		case server.before == nil && server.after == nil:
		case server.after == nil:
			removedServer(server, p)
		case server.before == nil && level == string(lock.Untrusted):
			server.report(Narrows, server.after, "is a new server that may not start")
		case server.before == nil:
			server.report(Widens, server.after, "is a new server, %s%s", level, toolsOf(server))
		default:
			pinnedServer(server)
		}
	}
}

// removedServer minds that a server may also run under the entry of another name.
func removedServer(server, file pair) {
	if textOr(server.before.Get("level"), "") != string(lock.Trusted) {
		for _, other := range file.at("servers").members() {
			mayRunIt := !isPinned(other.at("command").after, other.at("url").after) ||
				canonical(other.at("command").after) == canonical(server.at("command").before) &&
					canonical(other.at("url").after) == canonical(server.at("url").before)
			if other.after != nil && mayRunIt {
				server.report(Widens, nil, "is removed, and may now run as %s", other.path)
				return
			}
		}
	}
	server.report(Narrows, nil, "is removed, and may no longer start")
}

func isPinned(command, url *doc.Node) bool { return len(items(command)) > 0 || textOr(url, "") != "" }

func toolsOf(server pair) string {
	if !isPinned(server.at("command").after, server.at("url").after) {
		return ", with any command and any tools"
	}
	tools := server.at("tools")
	if names := namesOf(tools, tools.members()); names != "" {
		return ", with " + names
	}
	return ""
}

func namesOf(parent pair, members []pair) string {
	var names []string
	for _, member := range members {
		names = append(names, strings.TrimPrefix(member.path, parent.path+"."))
	}
	return strings.Join(names, ", ")
}

func pinnedServer(server pair) {
	server.at("level").compareChoice("no level", "untrusted restricted trusted")
	command, url := server.at("command"), server.at("url")
	if isPinned(command.before, url.before) && !isPinned(command.after, url.after) {
		server.report(Widens, server.after, "is no longer pinned, and may offer any tool")
		return
	}
	server.each("command url cwd package.path package.digest package.agentguard_hash instructions", func(part pair) {
		part.reportEdit(Widens)
	})
	for _, tool := range server.at("tools").members() {
		switch edited := editedMembers(tool); {
		case tool.before == nil && tool.after != nil:
			tool.report(Widens, tool.after, "is a new tool")
		case tool.before != nil && tool.after == nil:
			tool.report(Narrows, nil, "is removed")
		case len(edited) > 0:
			tool.report(Widens, cmp.Or(edited[0].after, tool.after), "changes its %s", namesOf(tool, edited))
		}
	}
}

func editedMembers(p pair) []pair {
	isSame := func(member pair) bool { return canonical(member.before) == canonical(member.after) }
	return slices.DeleteFunc(p.members(), isSame)
}

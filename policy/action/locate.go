package action

import (
	"strings"

	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/syntax"

	"github.com/agentgate/agentgate/policy/event"
)

// maxParts bounds the work of [Locate], which works each part out by itself.
const maxParts = 2000

// Locate returns the part of a shell call's command that an action comes from, for a report to quote: the
// shortest statement or line that has such an action with the most of these params. It is empty if none has.
func Locate(c Call, name, paramsJSON string) string {
	best, bestScore := "", -1
	for _, part := range partsOf(Of(c).Command) {
		args := event.Fields("command", part).JSON
		alone := Call{Tool: "Bash", Args: args, Cwd: c.Cwd, Workdir: c.Workdir, Branch: c.Branch}
		for _, a := range Of(alone).Actions {
			if a.Name != name {
				continue
			}
			score := sharedMembers(a.Params.JSON(), paramsJSON)
			if score > bestScore || score == bestScore && len(part) < len(best) {
				best = part
				bestScore = score
			}
		}
	}
	return strings.TrimSpace(best)
}

// partsOf has the lines too, since those of a here-document or a quoted script are no statements.
func partsOf(command string) []string {
	var parts []string
	if file, err := syntax.NewParser().Parse(strings.NewReader(command), ""); err == nil {
		for node := range syntax.Preorder(file) {
			if stmt, ok := node.(*syntax.Stmt); ok && !isList(stmt) {
				parts = append(parts, command[stmt.Pos().Offset():min(int(stmt.End().Offset()), len(command))])
			}
		}
	}
	parts = append(parts, strings.Split(command, "\n")...)
	return parts[:min(len(parts), maxParts)]
}

func isList(stmt *syntax.Stmt) bool {
	binary, ok := stmt.Cmd.(*syntax.BinaryCmd)
	return ok && (binary.Op == syntax.AndStmt || binary.Op == syntax.OrStmt)
}

func sharedMembers(a, b string) int {
	shared := 0
	for key, value := range gjson.Parse(a).All() {
		if gjson.Get(b, key.Str).Raw == value.Raw {
			shared++
		}
	}
	return shared
}

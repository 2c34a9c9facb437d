package project

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// PartsFile lists the folders of a project that have rules and ledgers of their own, one
// name or pattern a line.
const PartsFile = ".gate/projects"

// Part is [Root], unless dir lies in a part of the project, such as one service of a monorepo.
// A part is a folder with rules of its own. Where those would take the place of the
// project's, [PartsFile] must list it, so that nobody escapes the rules by adding a file.
//
// The hooks of coding agents and the MCP proxy know only the Root.
func Part(dir string) string {
	root := Root(dir)
	dir, _ = filepath.Abs(dir) // as in Root
	for ; dir != root && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if hasRules(dir) && allowsPart(root, dir) {
			return dir
		}
	}
	return root
}

func hasRules(dir string) bool { return holdsAny(dir, usualRules) }

func allowsPart(root, dir string) bool {
	isGoverned := hasRules(root) || holdsAny(root, usualOkgate) || isSetUp(root) || exists(filepath.Join(root, RunsDir))
	if !isGoverned {
		return true
	}
	name, _ := filepath.Rel(root, dir)                     // dir is inside root
	list, _ := os.ReadFile(filepath.Join(root, PartsFile)) // mostly there is none
	return slices.ContainsFunc(strings.Split(string(list), "\n"), func(line string) bool {
		matches, _ := path.Match(path.Clean(strings.TrimSpace(line)), filepath.ToSlash(name)) // a bad pattern lists nothing
		return matches
	})
}

// RulesPassedOver names the rules nearest to the working folder if they are
// not those of its ledgers, since their folder is no [Part].
func RulesPassedOver() string {
	dir := nearestWith(usualRules)
	found := present(Folder(""), dir, usualRules)
	if dir == Top() || len(found) == 0 {
		return ""
	}
	return found[0]
}

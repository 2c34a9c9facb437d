package project

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/gate/internal/files"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

// The names under which rules are looked for, and those of the MCP proxy.
var (
	usualRules  = []string{"gate.yaml", "gate.yml", "gate.json"}
	usualOkgate = []string{"okgate.yaml", "okgate.yml", "agentguard.yaml"}
)

// RuleFiles are the names under which rules are looked for in a folder, whether they are there or not.
func RuleFiles() []string { return slices.Concat(usualRules, usualOkgate) }

// LoadRules reads the named rules, or else those in the folder where from starts.
// Its error is [event.Problems].
func LoadRules(from policy.Files, name string) (*policy.Rules, error) {
	if name != "" {
		return policy.Load(from, name)
	}
	return loadUsual(from, ".", okgateIn(from, "."))
}

// RulesHere reads the rules of the working folder or, if it has none, of the
// nearest one above it in its project.
func RulesHere() (*policy.Rules, error) {
	return loadUsual(Folder(""), nearestWith(usualRules), Okgate())
}

// RulesFor is [RulesHere], unless that would judge another project's ledgers by the
// built-in pack. Its own rules are not taken unasked, since they may be anybody's.
func RulesFor(events []string) (*policy.Rules, error) {
	if len(present(Folder(""), nearestWith(usualRules), usualRules)) > 0 {
		return RulesHere()
	}
	for _, name := range events {
		root, _, isLedger := strings.Cut(filepath.ToSlash(name), "/"+RunsDir)
		if !isLedger {
			continue
		}
		if own := present(Folder(""), root, usualRules); len(own) > 0 {
			return nil, event.Problems{{
				Place: event.Place{File: own[0]},
				Cause: "these ledgers' project has rules, and the working folder has none",
				Fix:   "choose with --rules " + own[0] + ", or --rules " + policy.DefaultPack,
			}}
		}
	}
	return RulesHere()
}

// RulesOfLedgers reads the rules by which the project's ledgers are recorded: those at its
// top, as the hook finds them, and the okgate file that the proxy finds.
func RulesOfLedgers() (*policy.Rules, error) { return loadUsual(Folder(""), Top(), Okgate()) }

// RulesOfCommits reads the rules for the runs behind commits, which belong to no [Part].
func RulesOfCommits() (*policy.Rules, error) {
	return loadUsual(Folder(""), wayTo(Root(".")), Okgate())
}

// Okgate returns the nearest okgate.yaml in the project, if there is one.
func Okgate() string { return okgateIn(Folder(""), nearestWith(usualOkgate)) }

// OkgateIn returns the okgate.yaml in a folder, if there is one.
func OkgateIn(dir string) string { return okgateIn(Folder(""), filepath.ToSlash(dir)) }

func okgateIn(from policy.Files, dir string) string {
	if found := present(from, dir, usualOkgate); len(found) > 0 {
		return found[0]
	}
	return ""
}

// nearestWith returns a path from the working folder, to the project's top at most.
func nearestWith(names []string) string {
	top := Top()
	dir := "."
	for dir != top && len(present(Folder(""), dir, names)) == 0 {
		dir = path.Join(dir, "..")
	}
	return dir
}

// loadUsual reads gate.yaml or the like in dir, or else the built-in pack for
// coding agents. An okgate file, if one is named, holds for the calls of the MCP proxy.
func loadUsual(from policy.Files, dir, okgate string) (*policy.Rules, error) {
	found := present(from, dir, usualRules)
	if len(found) > 1 {
		return nil, event.Problems{{
			Place: event.Place{File: found[0]},
			Cause: found[1] + " is here too, and only one would count",
			Fix:   "remove one, or choose with --rules",
		}}
	}
	name := append(found, policy.DefaultPack)[0]
	if okgate != "" {
		return policy.LoadWithProxy(from, name, okgate)
	}
	return policy.Load(from, name)
}

// present lists the files that dir has. One that cannot be read is among them,
// since it must fail and not be passed over.
func present(from policy.Files, dir string, names []string) []string {
	var found []string
	for _, name := range names {
		name = path.Join(dir, name)
		_, err := from.ReadFile(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		found = append(found, name)
		if err != nil {
			break
		}
	}
	return found
}

// RulesAt reads the named rules, whose name starts at from, or else those at the
// top of the project in root, wherever in it the caller is.
func RulesAt(from Folder, root, name string) (*policy.Rules, error) {
	if name == "" {
		from = Folder(root)
	}
	return LoadRules(from, name)
}

// A Folder reads rules and keys from the disk. Relative names start at it. The
// zero value is the working folder.
type Folder string

// MaxTrustedBytes bounds a file of rules or keys, which is held in memory whole.
const MaxTrustedBytes = 16 << 20

// Path returns the name by which the system knows a file.
func (f Folder) Path(name string) string {
	if f == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(string(f), name)
}

// ReadFile is [os.ReadFile] for files of up to 16 MiB.
func (f Folder) ReadFile(name string) ([]byte, error) {
	return files.ReadAtMost(f.Path(name), MaxTrustedBytes)
}

// ReadDir is [os.ReadDir], so that the rules may be a folder of files.
func (f Folder) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(f.Path(name)) }

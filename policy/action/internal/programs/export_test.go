package programs

import (
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/harm"
)

// RowCommands returns, for each program in each row of the subcommand tables,
// the words of a command that the row's pattern describes.
func RowCommands() [][]string {
	var commands [][]string
	var harmful []subcommand
	for group := range harm.Groups() {
		for _, row := range group.Commands {
			harmful = append(harmful, subcommand{programs: row.Programs, pattern: row.Pattern})
		}
	}
	for _, table := range append([][]subcommand{harmful}, subcommandTables...) {
		for _, row := range table {
			var args []string
			for term := range strings.FieldsSeq(row.pattern) {
				if term != "..." && term[0] != '!' {
					word, _, _ := strings.Cut(strings.TrimPrefix(term, "+"), "|")
					args = append(args, strings.ReplaceAll(word, "*", "x"))
				}
			}
			for program := range strings.FieldsSeq(row.programs) {
				commands = append(commands, append([]string{program}, args...))
			}
		}
	}
	return commands
}

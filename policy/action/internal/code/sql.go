package code

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/list"
)

const (
	droppable = `table tables database schema keyspace view materialized index collection user role owned tablespace
		sequence type extension function procedure trigger measurement series partition if foreign snapshot external`
	// holdsNoData is what ALTER can drop without losing a row or a column.
	holdsNoData = "constraint default not index key foreign primary check identity expression"
	// beforeNames may stand between a statement's verb and what it names.
	beforeNames = "if exists table view from only by concurrently"
)

// Damage is what SQL does to whole tables, databases and so on. Their names are in
// lower case and without quotes. One that it does not name is the empty text.
type Damage struct {
	Destroyed []string // dropped or emptied
	Updated   []string // in every row
}

func (d *Damage) add(other Damage) {
	d.Destroyed = append(d.Destroyed, other.Destroyed...)
	d.Updated = append(d.Updated, other.Updated...)
}

// DamageOf reads SQL, but not its comments and strings. A transaction that is rolled back does nothing.
func DamageOf(sql string) Damage {
	var done Damage
	var pending Damage // what the open transaction could still take back
	inTransaction := false
	for _, words := range statements(sql) {
		damage := Damage{Destroyed: destroyedBy(withoutBrackets(words)), Updated: updatedBy(words)}
		switch {
		case words[0] == "begin" && len(words) <= 2, words[0] == "start":
			inTransaction = true
		case words[0] == "commit":
			done.add(pending)
			fallthrough
		case words[0] == "rollback" && !slices.Contains(words, "to"):
			pending = Damage{}
			inTransaction = false
		case inTransaction && list.Has("delete update", words[0]): // some databases commit at a DROP or TRUNCATE
			pending.add(damage)
		default:
			done.add(damage)
		}
	}
	done.add(pending)
	return done
}

// updatedBy returns the table of an UPDATE that nothing narrows.
func updatedBy(words []string) []string {
	words = outsideBrackets(words) // a subquery has a WHERE of its own
	if len(words) > 0 && words[0] == "with" {
		words = words[max(slices.Index(words, "update"), 0):]
	}
	if len(words) == 0 || words[0] != "update" {
		return nil
	}
	set := slices.Index(words, "set")
	if set < 2 || !slices.Contains(words[set:], "=") || slices.Contains(words, "join") || !takesAllRows(words) {
		return nil
	}
	return namesIn(words[1:set])
}

func withoutBrackets(words []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == "(" || word == ")" })
}

func outsideBrackets(words []string) []string {
	var outside []string
	depth := 0
	for _, word := range words {
		switch {
		case word == "(":
			depth++
		case word == ")":
			depth--
		case depth == 0:
			outside = append(outside, word)
		}
	}
	return outside
}

// destroyedBy reads the words between two semicolons.
func destroyedBy(words []string) []string {
	if len(words) > 2 && words[0] == "explain" && words[1] == "analyze" {
		words = words[2:]
	}
	switch words[0] {
	case "alter":
		if dropsColumns(words) {
			return namesIn(words[2:])
		}
	case "match": // Cypher
		isFiltered := slices.Contains(words, "where") || slices.Contains(words, "{")
		if slices.Contains(words, "detach") && !isFiltered {
			return []string{""}
		}
	case "drop", "truncate", "delete", "do", "begin", "if", "with", "use", "set":
		// T-SQL needs no semicolons, and a block's first statement follows its opening.
		var destroyed []string
		start := 0
		for end := 1; end <= len(words); end++ {
			if end == len(words) || (list.Has("drop truncate delete", words[end]) && words[end-1] != "on") {
				destroyed = append(destroyed, targetsOf(words[start:end])...)
				start = end
			}
		}
		return destroyed
	}
	return nil
}

// targetsOf reads one DROP, TRUNCATE or DELETE.
func targetsOf(words []string) []string {
	switch {
	case len(words) < 2:
		return nil
	case words[0] == "drop" && list.Has(droppable, words[1]):
		return namesIn(words[2:])
	case words[0] == "truncate", deletesAll(words):
		return namesIn(words[1:])
	}
	return nil
}

// dropsColumns reports an ALTER of which some clause loses data.
func dropsColumns(words []string) bool {
	for i := 1; i+1 < len(words); i++ {
		if words[i] == "drop" && !list.Has(holdsNoData, words[i+1]) {
			return true
		}
	}
	return false
}

// namesIn reads the list at the start of "if exists a, shop.b cascade".
func namesIn(words []string) []string {
	var names []string
	var name strings.Builder
	wantsPart := true
	for _, word := range words {
		switch {
		case name.Len() == 0 && list.Has(beforeNames, word):
		case word == ",":
			names = append(names, name.String())
			name.Reset()
			wantsPart = true
		case word == "." || word == "-":
			name.WriteString(word)
			wantsPart = true
		case !wantsPart:
			return append(names, name.String())
		default:
			name.WriteString(strings.TrimPrefix(word, quotedMark))
			wantsPart = false
		}
	}
	return append(names, name.String())
}

func deletesAll(words []string) bool {
	if words[0] != "delete" || len(words) < 2 || !takesAllRows(words) {
		return false
	}
	return words[1] == "from" || len(words) == 2 || slices.Contains(words, "where")
}

// takesAllRows reports a statement with no limit, and no condition or one that always holds.
func takesAllRows(words []string) bool {
	if slices.Contains(words, "limit") {
		return false
	}
	where := slices.Index(words, "where")
	if where < 0 {
		return true
	}
	condition, _, _ := strings.Cut(strings.Join(words[where+1:], " "), " returning ")
	return slices.ContainsFunc(strings.Split(condition, " or "), alwaysHolds)
}

func alwaysHolds(condition string) bool {
	left, right, compares := strings.Cut(condition, " = ")
	return condition == "true" || condition == "1" || condition == "not false" || (compares && left == right)
}

// quotedMark starts a word that stood in quotes, and so is no keyword.
const quotedMark = `"`

// statements splits SQL into lower-case words, statement by statement.
func statements(sql string) [][]string {
	var all [][]string
	var words []string
	endStatement := func() {
		if len(words) > 0 {
			all = append(all, words)
			words = nil
		}
	}
	for sql = strings.ToLower(sql); sql != ""; {
		c := sql[0]
		// A client's own commands end with the line.
		isClientCommand := len(words) == 0 && (c == '\\' || c == '.' || c == '#')
		switch {
		case isClientCommand, strings.HasPrefix(sql, "--"):
			_, sql, _ = strings.Cut(sql, "\n")
		case strings.HasPrefix(sql, "/*"):
			_, sql, _ = strings.Cut(sql, "*/")
		case c == '\'' || c == '"' || c == '`':
			var quoted string
			quoted, sql, _ = strings.Cut(sql[1:], sql[:1])
			words = append(words, quotedMark+quoted)
		case c == ';':
			sql = sql[1:]
			endStatement()
		case isNameByte(c):
			word := sql[:nameLength(sql)]
			words = append(words, word)
			sql = sql[len(word):]
			if word == "go" {
				endStatement()
			}
		default:
			if strings.IndexByte("=!<>(){,.-", c) >= 0 && len(words) > 0 {
				words = append(words, sql[:1])
			}
			sql = sql[1:]
		}
	}
	endStatement()
	return all
}

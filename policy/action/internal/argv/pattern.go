package argv

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// Fits reports whether a command's arguments fit a pattern, which is in lower case.
//
// A pattern is a list of terms, each with alternatives (a|b) and wildcards (*):
//
//	word    the next operand
//	...     any operands, short of a verb that only reads or configures
//	+word   some argument, usually a flag
//	!word   no argument
//
// A pattern does not say which flags take a value. Instead a word that follows
// a flag may be passed over, so kubectl -n prod delete fits "delete".
func Fits(c shell.Command, pattern string) bool {
	_, ok := Find(c, pattern)
	return ok
}

// Find is [Fits] that also counts the arguments up to the pattern's last operand.
func Find(c shell.Command, pattern string) (taken int, ok bool) { return find(c, pattern, 0) }

const (
	readingVerbs = "help list ls describe show get read view info search logs can-i explain create config"
	// alwaysValued take a value in every tool that has them, so that the next word is no subcommand.
	alwaysValued = "--subscription --profile --project --region --namespace --context --resource-group --account --repo"
)

// find looks for the pattern's operands from at on.
func find(c shell.Command, pattern string, at int) (taken int, ok bool) {
	if pattern == "" {
		return at, true
	}
	args := c.Args
	if !c.Spend(len(args) / 64) {
		return 0, false
	}
	term, rest, _ := strings.Cut(pattern, " ")
	if isWanted := term[0] == '+'; isWanted || term[0] == '!' {
		if IsGiven(term[1:], args) != isWanted {
			return 0, false
		}
		return find(c, rest, at)
	}
	skipping := term == "..."
	if skipping {
		term, rest, _ = strings.Cut(rest, " ")
	}
	for i := at; i < len(args); i++ {
		word := args[i].Text
		if IsFlag(word) || strings.HasPrefix(word, "+") { // cargo +nightly
			continue
		}
		isValue := i > 0 && list.Has(alwaysValued, args[i-1].Text)
		if !isValue && IsOneOf(term, word) {
			if taken, ok := find(c, rest, i+1); ok {
				return taken, true
			}
		}
		mayBeValue := i > 0 && IsFlag(args[i-1].Text) && !strings.Contains(args[i-1].Text, "=")
		isSkipped := skipping && !list.Has(readingVerbs, word) && !strings.HasPrefix(word, "list-")
		if !mayBeValue && !isSkipped {
			break
		}
	}
	return 0, false
}

// IsGiven reports whether some argument is one of the alternatives, and not set to false.
func IsGiven(alternatives string, args []shell.Value) bool {
	return slices.ContainsFunc(args, func(a shell.Value) bool {
		name, value, _ := strings.Cut(a.Text, "=")
		return (value != "false" && IsOneOf(alternatives, name)) || IsOneOf(alternatives, a.Text)
	})
}

// IsOneOf reports whether a word, whatever its case, fits one of the alternatives of a term.
func IsOneOf(alternatives, word string) bool {
	const maxWordBytes = 256
	word = strings.ToLower(word[:min(len(word), maxWordBytes)])
	for pattern := range strings.SplitSeq(alternatives, "|") {
		if list.Match(pattern, word) {
			return true
		}
	}
	return false
}

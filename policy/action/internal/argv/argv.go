// Package argv reads a program's arguments, and knows no program.
//
// Start with [Parse], which tells flags from operands, or with [Fits], which
// holds the arguments against a pattern.
package argv

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// Options are a command's arguments as getopt would see them.
type Options struct {
	Flags    []Option
	Operands []shell.Value
	Dashes   int // how many operands stand before --; -1 without it
}

// An Option is one use of a flag.
type Option struct {
	Name  string // with its dashes
	Value shell.Value
}

// Parse reads args. valued lists the flags that take a value.
func Parse(args []shell.Value, valued string) Options { return ParseUpTo(args, valued, len(args)) }

// ParseLeading is like [Parse] for a program whose operands are another command.
func ParseLeading(args []shell.Value, valued string) Options { return ParseUpTo(args, valued, 0) }

// ParseUpTo stops looking for flags at the first operand after the first n.
func ParseUpTo(args []shell.Value, valued string, n int) Options {
	o := Options{Dashes: -1}
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg.Text == "--":
			o.Dashes = len(o.Operands)
			o.Operands = append(o.Operands, args[i+1:]...)
			return o
		case IsFlag(arg.Text):
			if takesNext := o.addFlags(arg, valued); takesNext {
				i++
				o.Flags[len(o.Flags)-1].Value = First(From(args, i))
			}
		case len(o.Operands) == n:
			o.Operands = append(o.Operands, args[i:]...)
			return o
		default:
			o.Operands = append(o.Operands, arg)
		}
	}
	return o
}

// addFlags reads --name, --name=value or -abc, and reports whether the next argument is the last flag's value.
func (o *Options) addFlags(arg shell.Value, valued string) (takesNext bool) {
	const maxClusterBytes = 32
	if list.Has(valued, arg.Text) {
		o.Flags = append(o.Flags, Option{Name: arg.Text})
		return true
	}
	name, value, hasValue := strings.Cut(arg.Text, "=")
	isLongWithOneDash := hasValue && len(name) > 2 && list.Has(valued, name)
	if strings.HasPrefix(name, "--") || isLongWithOneDash {
		o.Flags = append(o.Flags, Option{Name: name, Value: arg.With(value)})
		return false
	}
	for i := 1; i < min(len(arg.Text), maxClusterBytes); i++ {
		letter, rest := "-"+arg.Text[i:i+1], arg.Text[i+1:]
		if list.Has(valued, letter) {
			o.Flags = append(o.Flags, Option{Name: letter, Value: arg.With(rest)})
			return rest == ""
		}
		o.Flags = append(o.Flags, Option{Name: letter})
	}
	return false
}

// IsFlag reports a word that starts with a dash, and is more than that.
func IsFlag(s string) bool { return len(s) > 1 && s[0] == '-' }

// Has reports whether any of the flags is given.
func (o Options) Has(names string) bool {
	for _, f := range o.Flags {
		if list.Has(names, f.Name) {
			return true
		}
	}
	return false
}

// Values returns what is given for any of the flags.
func (o Options) Values(names string) []shell.Value {
	var values []shell.Value
	for _, f := range o.Flags {
		if list.Has(names, f.Name) {
			values = append(values, f.Value)
		}
	}
	return values
}

// Value returns the last thing given for any of the flags.
func (o Options) Value(names string) shell.Value { return Last(o.Values(names)) }

// Operand returns the nth operand's text, or "".
func (o Options) Operand(n int) string { return First(From(o.Operands, n)).Text }

// From returns the values after the first n, of which there may be fewer.
func From(values []shell.Value, n int) []shell.Value { return values[min(n, len(values)):] }

// TextsOrUnknown returns the texts of some targets. If there are none, it
// returns the empty text, which stands for a target that is not known.
func TextsOrUnknown(targets []shell.Value) []string {
	texts := make([]string, max(len(targets), 1))
	for i, target := range targets {
		texts[i] = target.Text
	}
	return texts
}

// Just returns a list of one value.
func Just(v shell.Value) []shell.Value { return []shell.Value{v} }

// IndexOfAny finds the first argument that is one of the words, or returns -1.
func IndexOfAny(args []shell.Value, words string) int {
	return slices.IndexFunc(args, func(v shell.Value) bool { return list.Has(words, v.Text) })
}

// First returns the first value, or an empty one.
func First(values []shell.Value) shell.Value {
	if len(values) == 0 {
		return shell.Value{}
	}
	return values[0]
}

// Last returns the last value, or an empty one.
func Last(values []shell.Value) shell.Value { return First(From(values, max(len(values)-1, 0))) }

// Mentions reports whether any argument fits one of the patterns, whatever its case.
func Mentions(args []shell.Value, patterns string) bool {
	for _, a := range args {
		if list.Matches(patterns, strings.ToLower(a.Text)) {
			return true
		}
	}
	return false
}

// AnyIs reports whether any of the values has one of the marks.
func AnyIs(values []shell.Value, marks shell.Mark) bool {
	return slices.ContainsFunc(values, func(v shell.Value) bool { return v.Is(marks) })
}

// IsDryRun reports a request for help or a dry run.
func IsDryRun(args []shell.Value) bool {
	const dryRunFlags = `--dry-run --dryrun -dry-run --dry_run -whatif --what-if --pretend --preview-only
		--generate-cli-skeleton`
	dryRun := false
	for i, a := range args {
		if !IsFlag(a.Text) {
			continue
		}
		name, value, _ := strings.Cut(strings.ToLower(a.Text), "=")
		isValue := i > 0 && list.Has("-m --message -o --push-option", args[i-1].Text)
		switch {
		case name == "--":
			return dryRun
		case list.Has("--help -help -?", name) && !isValue:
			return true
		case list.Has(dryRunFlags, name):
			isOff := list.Has("none false 0", value) || list.Has("none false", First(From(args, i+1)).Text)
			dryRun = !isValue && !isOff
		case name == "--no-dry-run":
			dryRun = false
		}
	}
	return dryRun
}

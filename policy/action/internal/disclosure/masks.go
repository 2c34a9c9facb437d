package disclosure

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// Whether a filter masks is not guessed from its look. It is tried on lines such
// as the file has.

const (
	// sampleValue is as long as a token, and is like no name or mask.
	sampleValue = "Qz7Jx9Qz7Jx9Qz7Jx9Qz7Jx9Qz7Jx9Qz7Jx9Qz7J"
	// maxShown lets a few of a value's first or last characters be shown.
	maxShown = 4
)

var (
	assignments = []string{"API_KEY=" + sampleValue, `export db_url="` + sampleValue + `"`, "TOKEN=" + sampleValue + "=="}
	settings    = []string{"secret_key = " + sampleValue, "token=" + sampleValue}
	mappings    = []string{`  "token": "` + sampleValue + `",`, "  token: " + sampleValue}
	anySamples  = slices.Concat([]string{sampleValue}, assignments, mappings)
)

// samplesOf returns lines such as a credential file of this name has.
func samplesOf(file string) []string {
	name := strings.ToLower(path.Base(file))
	switch {
	case list.Matches("*.json *.yml *.yaml", name):
		return mappings
	case list.Matches(".env* *.env .dev.vars .flaskenv", name):
		return assignments
	case list.Matches("credentials .npmrc .pypirc .s3cfg *.cnf *.toml *.tfvars *.conf", name):
		return settings
	}
	return anySamples
}

// script is all that the filter is told to do, or has a hole if some of that is in a file.
func (f Filter) script() string {
	if f.Program != "cut" && f.Has("-f --file") {
		return shell.Hole
	}
	return strings.Trim(shell.Join(append(f.Values("-e --expression --regexp"), shell.Text(f.Script)), "\n").Text, "\n")
}

// writesElsewhere reports a filter that may put its input somewhere beside its output.
func (f Filter) writesElsewhere() bool {
	switch f.Program {
	case "awk", "gawk", "mawk":
		return awkWrites().MatchString(withoutStrings(f.script()))
	case "sort", "shuf", "iconv":
		return f.Has("-o --output")
	}
	return false
}

// masks reports whether no value in such lines would get through.
func (f Filter) masks(samples []string) bool {
	var apply func(line string) string
	switch f.Program {
	case "jq", "yq", "gojq":
		return queryOfNames().MatchString(f.script())
	case "cut":
		apply = f.cut()
	case "grep", "egrep", "rg":
		apply = f.grep()
	case "sed", "gsed":
		apply = f.sed()
	case "awk", "gawk", "mawk":
		apply = f.awk()
	}
	leaks := func(line string) bool { return showsValue(apply(line)) }
	return apply != nil && !strings.Contains(f.script(), shell.Hole) && !slices.ContainsFunc(samples, leaks)
}

func showsValue(output string) bool {
	for i := range len(sampleValue) - maxShown {
		if strings.Contains(output, sampleValue[i:i+maxShown+1]) {
			return true
		}
	}
	return false
}

func lazyRegexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

var (
	// queryOfNames is a query whose one result is names, a count or a test.
	queryOfNames = lazyRegexp(`^\s*(?:[.\w"\[\]?-]*\s*\|\s*)*` +
		`(?:keys|keys_unsorted|length|type|paths|has\("[^"]*"\))(?:\[\])?\s*$`)
	// patternOfName is a pattern for the start of a line, made of word characters and classes that have no "=".
	patternOfName = lazyRegexp(`^\^(?:[\w ()?*+]|\\[w+()]|\[[\w-]+\]|\[\^[^\]]*=[^\]]*\]|\([\w |]+\))+(?:=|\(\?==\))?$`)
	awkString     = lazyRegexp(`"(?:[^"\\]|\\.)*"`)
	awkWrites     = lazyRegexp(`system|print[^;}]*(?:>\s*""|>>|\|\s*"")`)
	// awkTest is a use of a field that prints none of it, or only its start.
	awkTest = lazyRegexp(`length\(\s*\$\d\s*\)|substr\(\$\d,\s*1,\s*[1-4]\)|` +
		`\$\d\s*(?:[=!]=\s*""|!?~\s*/[^/]*/|\?)`)
	// awkRules are a program in which each rule has an action, and so none prints its line by default.
	awkRules = lazyRegexp(`^(?:[^{};\n]*\{.*\}[\s;]*)+$`)
	// awkShowsMore finds a field but the first, and a print that stands for the whole line.
	awkShowsMore = lazyRegexp(`\$(?:[^1]|1\d)|\bprint\s*(?:[;}]|$)|getline|FS\s*=`)
)

func withoutStrings(program string) string { return awkString().ReplaceAllString(program, `""`) }

func (f Filter) cut() func(string) string {
	delimiter := f.Value("-d --delimiter").Text
	if delimiter == "" || f.Value("-f --fields").Text != "1" || f.Has("--complement") {
		return nil
	}
	return func(line string) string {
		first, _, _ := strings.Cut(line, delimiter)
		return first
	}
}

func (f Filter) awk() func(string) string {
	program := awkTest().ReplaceAllString(withoutStrings(f.script()), "")
	separator, err := regexp.Compile(f.Value("-F").Text)
	if !f.Has("-F") {
		separator = regexp.MustCompile(`\b\s+`)
	}
	if err != nil || !awkRules().MatchString(program) || awkShowsMore().MatchString(program) {
		return nil
	}
	return func(line string) string { return separator.Split(line, 2)[0] }
}

// grep masks if it prints only what it matches, and that is a name: its pattern starts
// with the line, and cannot go on beyond the sign after the name.
func (f Filter) grep() func(string) string {
	if !f.Has("-o --only-matching") || !patternOfName().MatchString(f.script()) {
		return nil
	}
	return func(line string) string {
		name, _, _ := strings.Cut(line, "=")
		return name
	}
}

// compile translates a POSIX expression, and returns nil for one that Go does not have.
func compile(expr string, isExtended bool) *regexp.Regexp {
	const maxBytes = 256
	if !isExtended {
		expr = basicSyntax.Replace(expr)
	}
	if len(expr) > maxBytes {
		return nil
	}
	pattern, err := regexp.CompilePOSIX(expr)
	if err != nil {
		pattern, _ = regexp.Compile(expr) // with \s or \w
	}
	return pattern
}

// basicSyntax swaps the characters that a basic expression escapes to make them special.
var basicSyntax = strings.NewReplacer(
	`\\`, `\\`, `\(`, `(`, `\)`, `)`, `\{`, `{`, `\}`, `}`, `\+`, `+`, `\?`, `?`, `\|`, `|`,
	`(`, `\(`, `)`, `\)`, `{`, `\{`, `}`, `\}`, `+`, `\+`, `?`, `\?`, `|`, `\|`,
)

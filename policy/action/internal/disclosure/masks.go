package disclosure

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// Whether a filter masks is not guessed from its look. It is tried on lines such
// as the file has.

const (
	// value stands for the credential in a sample line.
	value = "\x00"
	// maxShown lets a few of a value's first or last characters be shown.
	maxShown = 4
)

var (
	// sampleValues are like no name or mask. A filter must hide each: a token, and passwords of several makes.
	sampleValues = []string{
		"Qz7Jx9Qz7Jx9Qz7Jx9Qz7Jx9Qz7Jx9Qz7Jx9Qz7J", "qzjxw-ZQXJW.79797_wxjzq", "qzjxwqzjx", "QZJXWQZJX",
	}

	assignments = []string{
		"API_KEY=" + value, `export db_url="` + value + `"`, "TOKEN=" + value + "==", "MAIL_LOGIN=" + value,
	}
	environment = []string{"API_KEY=" + value, "TOKEN=" + value + "==", "MAIL_PASS=" + value}
	settings    = []string{"secret_key = " + value, "token=" + value}
	mappings    = []string{`  "token": "` + value + `",`, "  token: " + value}
	anySamples  = slices.Concat([]string{value}, assignments, mappings)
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

// masks reports whether no more than some characters in a row of a value in such lines would get through.
func (f Filter) masks(samples []string, shown int) bool {
	var apply func(line string) string
	switch f.Program {
	case "jq", "yq", "gojq":
		return queryOfNames().MatchString(f.script())
	case "cut":
		apply = f.cut()
	case "head", "tail":
		apply = f.end()
	case "grep", "egrep", "rg":
		apply = f.grep()
	case "sed", "gsed":
		apply = f.sed()
	case "awk", "gawk", "mawk":
		apply = f.awk()
	}
	if apply == nil || strings.Contains(f.script(), shell.Hole) {
		return false
	}
	for _, line := range samples {
		for _, secret := range sampleValues {
			if shows(apply(strings.ReplaceAll(line, value, secret)), secret, shown) {
				return false
			}
		}
	}
	return true
}

// everything is the output of a filter that could not be tried on a line.
var everything = strings.Join(sampleValues, "\n")

func shows(output, secret string, shown int) bool {
	output = strings.ReplaceAll(output, " ", "")
	for i := range len(secret) - shown {
		if strings.Contains(output, secret[i:i+shown+1]) {
			return true
		}
	}
	return false
}

// MasksVariables reports whether no secret variable's value in the text would get through.
func (f Filter) MasksVariables(text string) bool {
	const maxLines = 16
	lines := strings.SplitN(variable().ReplaceAllLiteralString(text, value), "\n", maxLines)
	return f.masks(lines, shell.MaxPreview)
}

// MasksEnvironment is MasksVariables for the lines of the environment that a pattern has found, if any.
func (f Filter) MasksEnvironment(pattern string) bool {
	if name := strings.Trim(pattern, "^="); plainName().MatchString(name) {
		return f.masks([]string{strings.ToUpper(name) + "=" + value}, shell.MaxPreview)
	}
	return f.masks(environment, shell.MaxPreview)
}

func lazyRegexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

var (
	variable  = lazyRegexp(shell.Hole + `\w*`)
	plainName = lazyRegexp(`^\w+$`)
	// queryOfNames is a query whose one result is names, a count or a test.
	queryOfNames = lazyRegexp(`^\s*(?:[.\w"\[\]?-]*\s*\|\s*)*` +
		`(?:keys|keys_unsorted|length|type|paths|has\("[^"]*"\))(?:\[\])?\s*$`)
	// patternOfName is a pattern for the start of a line, made of word characters and classes that have no "=".
	patternOfName = lazyRegexp(`^\^(?:[\w ()?*+]|\\[w+()]|\[[\w-]+\]|\[\^[^\]]*=[^\]]*\]|\([\w |]+\))+(?:=|\(\?==\))?$`)
	awkString     = lazyRegexp(`"(?:[^"\\]|\\.)*"`)
	awkWrites     = lazyRegexp(`system|print[^;}]*(?:>\s*""|>>|\|\s*"")`)
	// awkTest is a use of a field that prints none of it, or only its start.
	awkTest = lazyRegexp(`length\(\s*\$\d\s*\)|substr\(\$\d,\s*[01],\s*(\d\d?)\)|` +
		`\$\d\s*(?:[=!]=\s*""|!?~\s*/[^/]*/|\?)`)
	// awkRules are a program in which each rule has an action, and so none prints its line by default.
	awkRules = lazyRegexp(`^(?:[^{};\n]*\{(?:[^{}]|\{[^{}]*\})*\}[\s;]*)+$`)
	// awkShowsMore finds a field but the first, and a print that stands for the whole line.
	awkShowsMore = lazyRegexp(`\$(?:[^1]|1\d)|\bprint\s*(?:[;}]|$)|getline|FS\s*=`)
)

func withoutStrings(program string) string { return awkString().ReplaceAllString(program, `""`) }

func (f Filter) cut() func(string) string {
	delimiter := f.Value("-d --delimiter").Text
	last, isStart := strings.CutPrefix(strings.TrimPrefix(f.Value("-c -b").Text, "1"), "-")
	length, err := strconv.ParseUint(last, 10, 16)
	switch {
	case f.Has("--complement"):
		return nil
	case isStart && err == nil:
		return func(line string) string { return line[:min(int(length), len(line))] }
	case delimiter == "" || f.Value("-f --fields").Text != "1":
		return nil
	}
	return func(line string) string {
		first, _, _ := strings.Cut(line, delimiter)
		return first
	}
}

// end is head or tail with a number of bytes. Those may all be a value's.
func (f Filter) end() func(string) string {
	length, err := strconv.ParseUint(f.Value("-c --bytes").Text, 10, 16)
	if err != nil {
		return nil
	}
	return func(string) string { return someOfValue(int(length)) }
}

func someOfValue(length int) string { return everything[:min(length, len(everything))] }

func (f Filter) awk() func(string) string {
	program := awkTest().ReplaceAllString(withoutStrings(f.script()), "0")
	separator, err := regexp.Compile(f.Value("-F").Text)
	if !f.Has("-F") {
		separator = regexp.MustCompile(`\b\s+`)
	}
	if err != nil || !awkRules().MatchString(program) || awkShowsMore().MatchString(program) {
		return nil
	}
	longest := 0
	for _, test := range awkTest().FindAllStringSubmatch(f.script(), -1) {
		length, _ := strconv.Atoi(test[1]) // which only substr has
		longest = max(longest, length)
	}
	if !strings.Contains(program, "$") {
		return func(string) string { return someOfValue(longest) }
	}
	return func(line string) string { return separator.Split(line, 2)[0] + "\n" + someOfValue(longest) }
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

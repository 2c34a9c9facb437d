package redact

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact/internal/ascii"
	"github.com/agentgate/agentgate/policy/redact/internal/secret"
)

var (
	failureWords = pattern(`(?i)\b(?:\w*(?:error|exception)s?|err|fail(?:s|ed|ures?|ing)?|fatal|panic|abort(?:ed|ing)?|` +
		`denied|refused|rejected|forbidden|unauthori[sz]ed|blocked|declined|killed|interrupted|cancell?ed|crashed|` +
		`invalid|illegal|unknown|unexpected|undefined|unable|missing|cannot|conflict|exceeded|insufficient|expired|` +
		`time(?:d )?out|exit(?:ed)? (?:code|status|with)|no (?:such|rule|match\w*)|not (?:found|allowed|permitted|a|be)|` +
		`(?:can|could|did|does|is|was|wo)(?: not|n?'t)|already exists|too many|segmentation fault|traceback)\b|\*\*\* `)
	// compilerMessage starts with a place in a file.
	compilerMessage = pattern(`^\S+\.\w+[:(]\d+[:,]\d+\)?: \w+ `)
	// setting is a line of a file such as .env, with or without a line number before it.
	setting = pattern(`^(?:\S*\d+[:→\s]\s*)?(?:#|//|(?:export |declare -x )?[\w.-]+ ?=|"[\w.-]+": |` +
		`[a-z]+[_-][\w-]+: \S+$|\S+$)`)
)

// maxSearchedBytes is how much of either end of an output is searched for messages.
const maxSearchedBytes = 32 << 10

// Failure returns up to n bytes that say why a call failed, given its output. Any line
// may come from a file that the call printed first, as "cat .env && make" does. So it
// keeps only the lines that read as an error, without the words that look generated.
func Failure(output string, n int) Text {
	output = strings.TrimSpace(output)
	if event.IsObject(output) {
		output = textOfResult(output)
	}
	output = WithoutColours(output)
	if len(output) > 2*maxSearchedBytes {
		// The end starts with a whole line, since half a secret would not be recognised.
		_, end, _ := strings.Cut(output[len(output)-maxSearchedBytes:], "\n")
		output = Start(output, maxSearchedBytes).safe + "\n" + end
	}
	isOneLine := !strings.Contains(output, "\n")
	var kept []string
	length := 0
	for line := range strings.Lines(Stored(output)) {
		line = strings.TrimSpace(line)
		if length <= n && isMessage(line, isOneLine) {
			kept = append(kept, withoutGenerated(withoutUnknownCommand(line)))
			length += len(line)
		}
	}
	return Text{safe: strings.Clone(Clip(strings.Join(kept, "\n"), n))}
}

// textOfResult returns a tool's own message, or else all its texts. As JSON they are one
// line, which would be kept or dropped whole.
func textOfResult(object string) string {
	object = StoredJSON(object) // while each value has its name
	if message := gjson.Get(object, "[error.message,error,message].0").Str; message != "" {
		return message
	}
	isOneWord := func(text string) bool { return !strings.ContainsAny(text, " \n") }
	return strings.Join(slices.DeleteFunc(slices.Collect(scalarsOf(object)), isOneWord), "\n")
}

// isMessage takes a tool's only line for its message, if it is made of words.
func isMessage(line string, isOnlyLine bool) bool {
	if isOnlyLine && ascii.All(line, ascii.IsLetter) && failureWords().MatchString(line) {
		return true
	}
	if setting().MatchString(line) {
		return false
	}
	return isOnlyLine && secret.IsWordy(line) || failureWords().MatchString(line) || compilerMessage().MatchString(line)
}

// unknownCommand is what a shell says of a stray word in a file of settings that it reads.
var unknownCommand = pattern(`env\S*:(?: line)? ?\d+: (?:(\S+): (?:command )?not found|command not found: (\S+))`)

// withoutUnknownCommand hides that word, which is often the rest of a password.
func withoutUnknownCommand(line string) string {
	at := unknownCommand().FindStringSubmatchIndex(line)
	if at == nil {
		return line
	}
	return withMarkers(line, []Span{{Start: max(at[2], at[4]), End: max(at[3], at[5]), Kind: secret.Possible}})
}

func withoutGenerated(line string) string {
	inWord := func(c byte) bool { return ascii.IsAlnum(c) || ascii.IsOneOf(c, "+/_-") }
	var spans []Span
	for i := 0; i < len(line); i++ {
		end := i + ascii.Run(line[i:], inWord)
		if secret.IsGenerated(line[i:end]) {
			spans = append(spans, Span{Start: i, End: end, Kind: secret.Possible})
		}
		i = end
	}
	return withMarkers(line, spans)
}

package secret

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/agentgate/agentgate/policy/redact/internal/ascii"
)

// programsByName has the rows of each program.
var programsByName = sync.OnceValue(func() map[string][]*program {
	byName := map[string][]*program{}
	for i := range programs {
		for name := range strings.FieldsSeq(programs[i].names) {
			byName[name] = append(byName[name], &programs[i])
		}
	}
	return byName
})

func rowsOf(command string) []*program {
	return programsByName()[strings.TrimSuffix(path.Base(command), ".exe")]
}

// maxNested bounds how often one stretch of text is read as a command, as the last
// words of "sudo docker exec db mysql" are.
const maxNested = 8

// command reads the arguments of the program whose name stands at i. They are words
// of a shell, or the strings of a list such as ["mysql", "-p…"].
func (s *search) command(name string, i int) {
	end := i + len(name)
	if s.hasAt(end, ".exe") {
		end += len(".exe")
	}
	quote := s.quoteLength(end)
	inList := quote > 0 && s.at(end+quote) == ','
	if !inList && !ascii.IsBlank(s.at(end)) || ascii.IsOneOf(s.at(i-1), "-_.") {
		return
	}
	s.nestedCommands++
	if i >= s.commandsRead {
		s.nestedCommands = 0
	}
	if s.nestedCommands > maxNested {
		return
	}
	var buffer [16]value
	args, next := s.arguments(buffer[:0], end+quote, inList)
	s.commandsRead = max(s.commandsRead, next)
	for _, p := range rowsOf(name) {
		s.inArguments(p, args, next)
	}
}

// afterUser reads "-u bob -p …" of any program, from after the first option. Since -p may
// as well give a port or a path, the value must look like a password.
func (s *search) afterUser(i int) {
	user := s.bare(i, maxNameBytes, false)
	if quoted, ok := s.quoted(i); ok {
		user = quoted
	}
	if !s.hasAt(user.next, " -p ") {
		return
	}
	v := s.argument(user.next + len(" -p "))
	if text := s.textOf(v); isPasswordLike(text) && !strings.ContainsAny(text, "/:") {
		s.addLiteral(anyPassword, v)
	}
}

// InArguments finds the secrets in a list of arguments that are known by the arguments
// before them. It returns their spans by the index of the argument.
func InArguments(list []string) map[int][]Span {
	s := search{text: strings.Join(list, "\n")}
	args := make([]value, len(list))
	for i, start := 0, 0; i < len(list); i++ {
		args[i] = value{start: start, end: start + len(list[i]), quote: '\''}
		start = args[i].end + len("\n")
	}
	commands := 0
	for i, arg := range list {
		name, _, isPair := strings.Cut(arg, "=")
		isOption := strings.HasPrefix(arg, "-")
		switch {
		case isPair && (isOption || list[0] == "env") && !strings.Contains(name, " "):
			s.addLiteral(NameOf(name), s.suffix(args[i], len(name)+len("=")))
		case isOption && i+1 < len(list) && !strings.HasPrefix(list[i+1], "-") && !isSecretsName(arg, list[i+1]):
			s.addLiteral(NameOf(arg), args[i+1])
		}
		if rows := rowsOf(arg); rows != nil && commands < maxNested {
			commands++
			for _, p := range rows {
				s.inArguments(p, args[i+1:], len(s.text))
			}
		}
	}
	found := map[int][]Span{}
	i := 0
	for _, span := range s.merged() {
		for span.End > args[i].end {
			i++
		}
		found[i] = append(found[i], Span{Start: span.Start - args[i].start, End: span.End - args[i].start, Kind: span.Kind})
	}
	return found
}

// arguments appends the words from i to the end of the command, and returns that end.
func (s *search) arguments(args []value, i int, inList bool) ([]value, int) {
	for {
		for ascii.IsBlank(s.at(i)) || inList && ascii.IsOneOf(s.at(i), ",\n") {
			i++
		}
		if s.hasAt(i, "\\\n") {
			i += len("\\\n")
			continue
		}
		arg, ok := s.nextWord(i, inList)
		if !ok {
			return args, i
		}
		args = append(args, arg)
		i = arg.next
	}
}

func (s *search) nextWord(i int, inList bool) (value, bool) {
	if inList {
		return s.listItem(i)
	}
	return s.shellWord(i)
}

// listItem reads a string, or a variable's name as an empty one.
func (s *search) listItem(i int) (value, bool) {
	if v, ok := s.untilClosingQuote(i, false); ok {
		return v, true
	}
	length := ascii.Run(s.ahead(i, maxNameBytes), dotted.has)
	return value{start: i, end: i, next: i + length}, length > 0
}

// shellWord reads one word. If quotes are around all of it, they are left out.
func (s *search) shellWord(start int) (v value, ok bool) {
	i := start
	for i < len(s.text) && s.text[i] > ' ' && !ascii.IsOneOf(s.text[i], ";&|<>`") {
		if s.quoteLength(i) == 0 {
			if s.text[i] == '\\' && s.at(i+1) == 'n' || s.hasAt(i, "$(") && i > start {
				break
			}
			i += s.unquotedLength(i)
			continue
		}
		part, ok := s.untilClosingQuote(i, true)
		mayClose := !ascii.IsAlnum(s.at(i+s.quoteLength(i))) && s.isInside(part.quote, i)
		if !ok || mayClose {
			break // the string around the command ends here
		}
		if i == start && !ascii.IsAlnum(s.at(part.next)) && !ascii.IsOneOf(s.at(part.next), `:=@/%"'`) {
			return part, true
		}
		i = part.next
	}
	return value{start: start, end: i, next: i}, i > start
}

// unquotedLength measures the character, escape or substitution at i.
func (s *search) unquotedLength(i int) int {
	if s.text[i] == '\\' && i+1 < len(s.text) {
		return 2
	}
	if s.hasAt(i, "$(") {
		return max(1, strings.IndexByte(s.lineAfter(i), ')'))
	}
	return 1
}

// inArguments applies one row to the arguments of a command, which ends at end.
func (s *search) inArguments(p *program, args []value, end int) {
	rest, ok := s.afterWhen(p, args)
	if !ok {
		return
	}
	for i := range args {
		if v, ok := s.optionValue(p.options, args[i:]); ok && !isPortMapping(s.textOf(v)) {
			s.addLiteral(anyPassword, v)
		} else if v, ok := s.optionValue(p.attached, args[i:i+1]); ok && !isPortMapping(s.textOf(v)) {
			s.addLiteral(anyPassword, v)
		} else if v, ok := s.optionValue(p.logins, args[i:]); ok {
			s.afterSeparator(v, p.separator)
		}
	}
	if p.operands != nil {
		s.operands(p, rest)
	}
	if p.stdin && s.hasAt(end, "<<<") {
		s.addArgument(anyPassword, s.skipBlanks(end+len("<<<")))
	} else if p.stdin && s.hasAt(end, "<<") {
		// The first line of a here-document, if it is one word. After sudo it may be a command.
		if v := s.bare(end+len(s.lineAfter(end))+len("\n"), MaxBytes, false); s.at(v.end) == '\n' && !s.readsAsWords(v) {
			s.addLiteral(anyPassword, v)
		}
	}
	s.specialArguments(p, rest, end)
}

// afterWhen returns the arguments after the words that a row asks for, if they are there.
func (s *search) afterWhen(p *program, args []value) (rest []value, ok bool) {
	if p.flag != "" && !slices.ContainsFunc(args, func(v value) bool { return isOption(s.textOf(v), p.flag) }) {
		return nil, false
	}
	for choices := range strings.FieldsSeq(p.when) {
		at := slices.IndexFunc(args, func(v value) bool { return isOneOf(s.textOf(v), choices) })
		if at < 0 {
			return nil, false
		}
		args = args[at+1:]
	}
	return args, true
}

func isOneOf(word, choices string) bool {
	for choice := range strings.SplitSeq(choices, "|") {
		if word == choice {
			return true
		}
	}
	return false
}

// isOption also finds a short option in a group, as -b is in -nbB.
func isOption(word, option string) bool {
	const maxGroup = len("-fsSLu")
	isGroup := len(word) > 2 && len(word) <= maxGroup && word[0] == '-' && ascii.All(word[1:], ascii.IsLetter)
	return word == option || len(option) == 2 && isGroup && strings.Contains(word, option[1:])
}

// optionValue returns the value of args[0], if that is one of the options.
func (s *search) optionValue(options string, args []value) (v value, ok bool) {
	first := s.textOf(args[0])
	if first == "" || !ascii.IsOneOf(first[0], "-/") {
		return value{}, false
	}
	for option := range strings.FieldsSeq(options) {
		rest, hasOption := strings.CutPrefix(first, option)
		endsGroup := !hasOption && option == "-u" && isOption(first, option) && strings.HasSuffix(first, "u")
		switch {
		case hasOption && rest == "", endsGroup:
			if len(args) > 1 && (args[1].quote != 0 || s.at(args[1].start) != '-') {
				return args[1], true
			}
		case hasOption && rest[0] == '=':
			return s.suffix(args[0], len(option)+len("=")), true
		case hasOption && (len(option) == 2 || len(args) == 1) && !isLongOption(first):
			return s.suffix(args[0], len(option)), true
		}
	}
	return value{}, false
}

var longOptions = newWordSet(`password port path precision pretty profile type token key keyform`)

// isLongOption reports a word such as -password, which only starts like -p.
func isLongOption(word string) bool {
	name, _, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
	return strings.HasPrefix(word, "--") || longOptions.has(name)
}

// suffix is the end of a word, from an offset on, without the quotes around that.
func (s *search) suffix(v value, offset int) value {
	v.start += offset
	if part, ok := s.untilClosingQuote(v.start, true); ok && v.quote == 0 && part.next == v.end {
		return part
	}
	if v.quote == 0 && s.at(v.start-offset) == s.at(v.end-1) && isQuote(s.at(v.end-1)) && v.end > v.start {
		v.end--
	}
	return v
}

// afterSeparator hides the password in "user:password". Where that is left out, the
// user is an API key.
func (s *search) afterSeparator(v value, separator string) {
	user, password, found := strings.Cut(s.textOf(v), separator)
	if found && len(user) >= minGenerated && len(password) <= 1 && !IsWordy(user) {
		s.add(v.start, v.start+len(user), anyToken.KindOf(user))
	} else if found {
		s.addLiteral(anyPassword, s.suffix(v, len(user)+len(separator)))
	}
}

// isPortMapping reports the 3306:3306 of "docker run --name mysql -p 3306:3306".
func isPortMapping(text string) bool {
	return strings.Contains(text, ":") && strings.Trim(text, "0123456789.:") == ""
}

func (s *search) operands(p *program, args []value) {
	operands := slices.DeleteFunc(slices.Clone(args), func(v value) bool {
		return v.start < v.end && ascii.IsOneOf(s.text[v.start], "-/#") && (v.quote == 0 || IsWordy(s.textOf(v)))
	})
	for _, place := range p.operands {
		i := place - 1
		if place < 0 {
			i = len(operands) + place
		}
		if i < 0 || i >= len(operands) {
			continue
		}
		// A sentence about a command has plain words here.
		v := operands[i]
		found := len(s.spans)
		if v.quote != 0 || i == len(operands)-1 && !smallWords.has(s.textOf(v)) || !s.readsAsWords(v) {
			s.addLiteral(anyPassword, v)
		}
		if v.quote == 0 && s.readsAsWords(v) && ascii.IsOneOf(s.at(v.end-1), ".)") {
			s.doubt(found) // the end of such a sentence
		}
	}
}

func (s *search) specialArguments(p *program, args []value, end int) {
	isComment := false
	for i, arg := range args {
		text := s.textOf(arg)
		isComment = isComment || text == "#" && arg.quote == 0
		switch isLast := i == len(args)-1; {
		case p.special == pipesOperand && isLast && s.at(end) == '|':
			s.piped(arg, end+len("|"))
		case p.special == pipesOperand && isLast && s.at(end) == '>':
			s.writtenTo(arg, end)
		case p.special == opensslPass && strings.HasPrefix(text, "pass:"):
			s.afterSeparator(arg, ":")
		case p.special == oracleLogin:
			s.afterSlash(arg.start, arg.end)
		case p.special == setsPairs && !strings.HasPrefix(text, "-"):
			s.afterSeparator(arg, "=")
		case p.special == setsLogin && isLast && i > 0:
			s.lastOfLogin(arg)
		case p.special == fillsField && !isLast:
			found := len(s.spans)
			s.addLiteral(FieldName(text), args[i+1])
			if isComment && s.readsAsWords(args[i+1]) {
				s.doubt(found)
			}
		}
	}
}

// lastOfLogin goes by the looks of a value, since the same command sets much else.
func (s *search) lastOfLogin(v value) {
	text := s.textOf(v)
	if user, password, found := strings.Cut(text, ":"); found {
		text = password
		v = s.suffix(v, len(user)+len(":"))
	}
	if isPasswordLike(text) && !strings.Contains(text, "/") {
		s.addLiteral(anyPassword, v)
	}
}

// writtenTo hides a word that echo writes to a file such as password.txt, after the > at i.
func (s *search) writtenTo(printed value, i int) {
	file, _ := s.shellWord(s.skipBlanks(i + ascii.Run(s.ahead(i, len(">>")), func(c byte) bool { return c == '>' })))
	name := path.Base(s.textOf(file))
	n := NameOf(strings.TrimSuffix(name, ".txt"))
	switch text := s.textOf(printed); {
	case strings.ContainsAny(text, " \n"):
	case !s.readsAsWords(printed):
		s.addLiteral(n, printed)
	case n.IsPassword() && isLongWord(text, minPasswordBytes):
		s.add(printed.start, printed.end, Possible)
	}
}

// piped hides what echo prints, if the command at i reads a secret from its input.
func (s *search) piped(printed value, i int) {
	args, _ := s.arguments(nil, i, false)
	_, password, _ := strings.Cut(s.textOf(printed), ":")
	if len(args) == 1 && s.textOf(args[0]) == "base64" && isPasswordLike(password) {
		s.afterSeparator(printed, ":") // for a Basic header
	}
	// The program may follow sudo or npx.
	for k := range min(len(args), 3) {
		for _, p := range rowsOf(s.textOf(args[k])) {
			if _, ok := s.afterWhen(p, args[k+1:]); !ok || !p.stdin {
				continue
			}
			if s.textOf(args[k]) == "chpasswd" {
				s.afterSeparator(printed, ":")
			} else {
				s.addLiteral(anyPassword, printed)
			}
			return
		}
	}
}

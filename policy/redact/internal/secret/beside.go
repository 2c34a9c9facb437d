package secret

import (
	"strings"

	"github.com/agentgate/agentgate/policy/redact/internal/ascii"
)

// The finders here are for a value that stands beside its name without an operator.

// valueWords introduce the value of a pair whose name was itself a value.
var valueWords = []string{"value", "ParameterValue", "default", "string"}

// pairedValue reads the second half of `name: DB_PASSWORD` and `value: …`, in YAML, JSON,
// XML or options.
func (s *search) pairedValue(m mention) bool {
	i := m.after
	if s.hasAt(i, "</") {
		i += ascii.Run(s.ahead(i, 20), func(c byte) bool { return c != '>' })
	}
	if s.hasAt(m.start-len(`type="`), `type="`) {
		// An HTML field may have other attributes before its value.
		attributes, _, _ := strings.Cut(s.lineAfter(i), ">")
		i += max(0, strings.Index(attributes, " value="))
	}
	for limit := i + maxKeyGap; i < min(limit, len(s.text)) && !ascii.IsLetter(s.text[i]); i++ {
		if s.hasAt(i, `\n`) {
			i++
		} else if ascii.IsOneOf(s.text[i], "}();=.") {
			return false
		}
	}
	for _, word := range valueWords {
		if s.hasAt(i, word) && !ascii.IsAlnum(s.at(i+len(word))) {
			m.start, m.end = i, i+len(word)
			m.after = m.end + s.quoteLength(m.end)
			return s.pairedAt(m)
		}
	}
	return false
}

func (s *search) pairedAt(m mention) bool {
	start, operator := s.operatorAfter(m)
	switch {
	case operator == ":" || operator == "=":
		m.setting = m.setting || s.at(m.end) == '='
		s.assigned(m, operator, start)
	case s.at(m.start-1) == '<':
		s.element(m)
	case s.hasAt(m.start-2, "--"):
		s.addArgument(m.Name, s.skipBlanks(m.end))
	default:
		return false
	}
	return true
}

// element reads the text of the XML element whose opening tag has the name.
func (s *search) element(m mention) {
	attributes, _, found := strings.Cut(s.lineAfter(m.end), ">")
	if !found {
		return
	}
	start, closer := m.end+len(attributes)+len(">"), "</"
	if s.hasAt(start, "<![CDATA[") {
		start += len("<![CDATA[")
		closer = "]]>"
	}
	content, _, found := strings.Cut(s.ahead(start, maxElementBytes), closer)
	text := strings.TrimSpace(content)
	if !found || strings.ContainsAny(text, "\n<") || mayHoldCommand(text) {
		return
	}
	// <label for="password">Password</label> has its name in an attribute, and is no secret.
	if m.isQuoted() && (IsWordy(text) || hasNamePart(text) && !IsGenerated(text)) {
		return
	}
	start += strings.Index(content, text)
	s.addLiteral(m.Name, value{start: start, end: start + len(text)})
}

const maxElementBytes = 1024

func mayHoldCommand(text string) bool {
	return strings.ContainsAny(text, ";&|") && strings.Contains(text, " ")
}

// setters are in the names of functions that are given a secret, and not asked for one.
var setters = newWordSet(`set setenv setdefault put putenv with define add stub update`)

// onlyArgument reads setPassword("…").
func (s *search) onlyArgument(m mention) {
	v, ok := s.quoted(m.after + 1)
	if !ok || s.at(v.next) != ')' || !m.IsTelling() {
		return
	}
	if text := s.textOf(v); IsGenerated(text) || m.IsPassword() && hasNumber(text) && !isSentence(text) {
		s.addLiteral(m.Name, v)
	} else if m.IsPassword() && setters.hasAnyOf(s.text[m.start:m.end]) && m.KindOf(text) != "" {
		s.add(v.start, v.end, Possible)
	}
}

// nextArgument reads setenv("DB_PASSWORD", "…") and ["--password", "…"].
func (s *search) nextArgument(m mention) {
	v, ok := s.quoted(s.skipBlanks(m.after + 1))
	if !ok {
		return
	}
	text := s.textOf(v)
	before, isFirst := strings.CutSuffix(strings.TrimRight(s.lineBefore(m.start), `"'\`), "(")
	function := before[len(before)-ascii.RunBack(before, word.has):]
	switch {
	case s.text[m.start] == '-':
		if !strings.HasPrefix(text, "-") && !isSentence(text) {
			s.addLiteral(m.Name, v)
		}
	case m.IsTelling() && s.isPair(m, v) && IsUnlikeName(text):
		s.addLiteral(m.Name, v)
	case !isFirst || !m.IsTelling() && !m.setting:
	case setters.hasAnyOf(function), IsGenerated(text), m.setting && !isSentence(text) && function != "":
		s.addLiteral(m.Name, v)
	}
}

// isPair reports whether a name and a value are all that a list or a tuple in another holds.
func (s *search) isPair(m mention, v value) bool {
	before := strings.TrimRight(s.lineBefore(m.start), `"'\`)
	if before == "" || !ascii.IsOneOf(before[len(before)-1], "[(") || !ascii.IsOneOf(s.at(v.next), "])") {
		return false
	}
	outside := strings.TrimRight(before[:len(before)-1], " \t")
	return outside == "" || ascii.IsOneOf(outside[len(outside)-1], "[(,")
}

// afterSpace reads a value that only a space parts from its name.
func (s *search) afterSpace(m mention) {
	start := s.skipBlanks(m.after)
	if s.hasAt(start, "\\\n") {
		start = s.skipBlanks(start + len("\\\n"))
	}
	switch {
	case len(s.spans) > 0 && s.spans[len(s.spans)-1].End == m.end: // the name is itself a secret, as in -psecret
	case s.text[m.start] == '-' && m.end-m.start > len("-pw"):
		s.option(m, start)
	case s.followsSetter(m):
		m.setting = true
		s.addArgument(m.Name, start)
	case s.annotated(m, start): // var password string = "…"
	case m.isQuoted(): // one of a list of words, as in 'password' | 'radio'
	case m.IsTelling() || s.followsKeyWord(m):
		s.inProse(m, start)
	}
}

var manualWords = newWordSet(`
	option options flag flags argument parameter switch value instead when as from by`)

// option reads the argument of --password, unless the words are a manual's.
func (s *search) option(m mention, start int) {
	v := s.argument(start)
	text := s.textOf(v)
	first := strings.TrimRight(text, ".:")
	if v.quote == 0 && (strings.HasPrefix(text, "-") || manualWords.has(first) || smallWords.has(first)) {
		return
	}
	isMetavariable := v.quote == 0 && !ascii.Has(text, ascii.IsLower) && hasNamePart(text) && IsWordy(text)
	if !isMetavariable && !isSecretsName(s.text[m.start:m.end], text) {
		s.addLiteral(m.Name, v)
	}
}

// isSecretsName reports "--secret prod-db", which says which secret to use.
func isSecretsName(option, argument string) bool { return option == "--secret" && IsWordy(argument) }

// argument reads a quoted or bare value at i.
func (s *search) argument(i int) value {
	if v, ok := s.quoted(i); ok && v.quote != '`' {
		return v
	}
	return s.bare(i, MaxBytes, false)
}

func (s *search) addArgument(n Name, i int) {
	if v := s.argument(i); s.at(v.start) != '-' || v.quote != 0 {
		s.addLiteral(n, v)
	}
}

var settingCommands = newWordSet(`set setx setenv env arg config define`)

// followsSetter reports "ENV NAME value", "config set NAME value" and their like, and
// a line of a file such as .netrc or redis.conf.
func (s *search) followsSetter(m mention) bool {
	name, before := s.text[m.start:m.end], s.lineBefore(m.start)
	if m.kind == Password && passwordWords.has(name) && name != "mnemonic" && isIndentation(before) {
		return true
	}
	if name == "password" {
		netrc := strings.Fields(s.behind(m.start, maxKeyGap))
		count := len(netrc)
		if count >= 2 && netrc[count-2] == "login" && strings.Contains(s.behind(m.start, maxLineBytes), "machine ") {
			return true
		}
	}
	fields := strings.Fields(before)
	if count := len(fields); count > 1 && fields[count-2] == "env" && fields[count-1] == "-u" {
		return false // what follows the name is a command
	}
	for len(fields) > 0 && strings.ContainsAny(fields[len(fields)-1][:1], "-/") {
		fields = fields[:len(fields)-1] // an option, or the registry before npm's :_authToken
	}
	if len(fields) == 0 {
		return false
	}
	// The verb may end a longer word, as in #define, env:set and proxy_set_header.
	verb := fields[len(fields)-1]
	isDirective := strings.HasSuffix(verb, "_header") || strings.HasSuffix(verb, "_param")
	if !isDirective && !settingCommands.has(verb[strings.LastIndexAny(verb, "#:")+1:]) {
		return false
	}
	// In prose, "set" is followed by a plain word, or by a name and "to".
	isPlainWord := ascii.All(name, ascii.IsLower) && !strings.Contains(before, "config")
	next, _, _ := strings.Cut(s.lineAfter(s.skipBlanks(m.after)), " ")
	return !isPlainWord && !smallWords.has(next) && (isQuote(s.at(s.skipBlanks(m.after))) || s.endsCommand(m, next))
}

// endsCommand reports whether the word after a name is the last of its command.
func (s *search) endsCommand(m mention, word string) bool {
	rest := strings.TrimSpace(s.lineAfter(s.skipBlanks(m.after) + len(word)))
	return rest == "" || ascii.IsOneOf(rest[0], "-&|;#/") || strings.HasSuffix(word, ";")
}

// followsKeyWord reports "API key" and its like, in two words.
func (s *search) followsKeyWord(m mention) bool {
	before := strings.TrimSuffix(s.behind(m.start, 16), " ")
	return m.kind == APIKey && secretKeys.has(before[len(before)-ascii.RunBack(before, ascii.IsLetter):])
}

// inProse reads "the password is …" and SQL's PASSWORD '…'. After a mere space the word
// must be plainly no word, since it is mostly a name, a branch or a path.
func (s *search) inProse(m mention, start int) {
	start, isIntroduced := s.skipIntroduction(start)
	if v, ok := s.quoted(start); ok {
		text := s.textOf(v)
		isSQL := m.IsPassword() && v.quote == '\'' && !isSentence(text)
		if isSQL || IsGenerated(text) || m.IsPassword() && hasNumber(text) && !strings.Contains(text, " ") {
			s.addLiteral(m.Name, v)
		}
		return
	}
	v := s.bare(start, maxJudged, false)
	v.end = v.start + len(strings.TrimRight(s.textOf(v), ".:"))
	text := s.textOf(v)
	if text == "" || !ascii.IsAlnum(text[0]) && !isIntroduced || s.isCode(v) {
		return
	}
	isID := isUUID(text) || ascii.All(text, hex.has) && (len(text) == 40 || len(text) == 64)
	switch {
	case IsGenerated(text) && (isIntroduced || !isID && !strings.ContainsAny(text, "/.:")):
		m.strength = likely
		s.addLiteral(m.Name, s.readOn(v, false))
	case m.IsPassword() && len(text) >= 6 && hasNumber(text) && ascii.Has(text, ascii.IsLetter):
		found := len(s.spans)
		if isIntroduced || !strings.ContainsAny(text, "/.-") {
			s.addLiteral(m.Name, v)
		}
		if s.hasAt(start-len("| "), "| ") && s.at(v.end) == ' ' && ascii.IsLetter(s.at(v.end+1)) {
			s.doubt(found) // a table's cell with a sentence in it
		}
	}
}

// skipIntroduction passes "is", "to", "for admin is" and the bar of a table.
func (s *search) skipIntroduction(i int) (start int, found bool) {
	const maxPhrase = 40
	line := s.lineAfter(i)
	if s.hasAt(i, "for ") || s.hasAt(i, "of ") || s.at(i) == '(' || ascii.IsDigit(s.at(i)) && s.at(i+1) == ':' {
		for _, verb := range []string{" is ", ": ", " = "} {
			if at := strings.Index(line[:min(len(line), maxPhrase)], verb); at >= 0 {
				return s.skipBlanks(i + at + len(verb)), true
			}
		}
	}
	for _, verb := range []string{"is now ", "is ", "is: ", "was ", "to ", "| ", "- ", "-> "} {
		if strings.HasPrefix(line, verb) {
			return s.skipBlanks(i + len(verb)), true
		}
	}
	return i, false
}

package secret

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/redact/internal/ascii"
)

// A mention is a name that announces a secret, where it stands at text[start:end].
type mention struct {
	Name
	start, end int
	// after is where the text goes on, past the quote that closes the name.
	after int
}

func (m mention) isQuoted() bool { return m.after > m.end }

// named looks at the name that includes text[at], and finds the value that belongs to it.
func (s *search) named(at int) {
	if at < s.namesRead {
		return
	}
	m := mention{
		start: s.runStart(at, maxNameBytes, dotted),
		end:   at + ascii.Run(s.ahead(at, maxNameBytes), dotted.has),
	}
	s.namesRead = m.end
	if !s.mayHaveValue(m) || strings.HasSuffix(s.behind(m.start, len(MarkerPrefix)), MarkerPrefix) {
		return
	}
	m.Name = nameOfWords(s.text[m.start:m.end])
	if ascii.IsOneOf(s.at(m.start-1), "?&") && s.at(m.end) == '=' {
		m.Name = parameterName(s.text[m.start:m.end])
	}
	if m.IsZero() {
		return
	}
	m.after = m.end + s.quoteLength(m.end)
	found := len(s.spans)
	s.valueOf(m)
	if s.hasAt(m.start-len("/etc/"), "/etc/passwd ") {
		s.doubt(found) // the file's name announces nothing
	}
	if len(s.spans) > found {
		s.namesRead = max(s.namesRead, s.spans[len(s.spans)-1].End)
	}
}

// mayHaveValue spares most names in code and prose any further look.
func (s *search) mayHaveValue(m mention) bool {
	switch s.at(m.end) {
	case ' ':
		name, next := s.text[m.start:m.end], s.ahead(m.end+1, maxWordBytes)
		next = next[:ascii.Run(next, ascii.IsLower)]
		isProse := ascii.All(name, ascii.IsLetter) && len(next) > len("was") && s.at(m.end+1+len(next)) == ' '
		return !isProse || next == "string" || next == "value" || strings.Contains(name, "pass")
	case ',':
		return s.hasAt(m.end, ",ParameterValue=")
	case '[':
		return s.at(m.end+1) == ']'
	case ')', ';', '/', '{', '}', 0:
		return false
	case '(':
		return s.quoteLength(m.end+1) > 0
	}
	return true
}

const maxWordBytes = 15

func (s *search) valueOf(m mention) {
	if start, operator := s.operatorAfter(m); operator != "" {
		s.assigned(m, operator, start)
		return
	}
	switch next := s.at(m.after); {
	case s.pairedValue(m):
	case next == '>' && ascii.IsOneOf(s.at(m.start-1), `<:"'`), next == ' ' && s.at(m.start-1) == '<':
		s.element(m)
	case next == '(':
		s.onlyArgument(m)
	case next == ',' && m.isQuoted():
		s.nextArgument(m)
	case ascii.IsBlank(next):
		s.afterSpace(m)
	}
}

// operators come between a name and its value. One that starts another comes after it.
var operators = []string{
	"===", "!==", "==", "!=", "=>", "=", ":=", ":-", "::", ":", "?=", "||=", "??=", "||", "??", "<-", "%3D",
}

// operatorAfter returns the operator that follows a name, and where its value starts.
func (s *search) operatorAfter(m mention) (start int, operator string) {
	i := m.after
	// As in os.environ["TOKEN"] = … and char password[] = …
	i += ascii.Run(s.ahead(i, len("[]")), func(c byte) bool { return c == '[' || c == ']' })
	i = s.skipBlanks(s.skipMarkup(i))
	for _, operator := range operators {
		if s.at(i) == operator[0] && s.hasAt(i, operator) {
			return s.skipMarkup(i + len(operator)), operator
		}
	}
	return 0, ""
}

// skipMarkup passes the stars of Markdown's "**Password:** …", and a quote in HTML.
func (s *search) skipMarkup(i int) int {
	if s.hasAt(i, htmlQuote) {
		return i + len(htmlQuote)
	}
	if s.hasAt(i, "** ") || s.hasAt(i, "**:") {
		return i + len("**")
	}
	return i
}

// assigned looks at what follows NAME and an operator.
func (s *search) assigned(m mention, operator string, i int) {
	start := s.skipBlanks(i)
	isTight := start == i && !ascii.IsBlank(s.at(m.end)) && !m.isQuoted()
	switch {
	case operator == "::", operator == ":-" && s.at(m.start-1) != '{':
		return
	case operator == ":" && (s.hasAt(m.start-1, ":secret:") || s.text[m.start:m.end] == "PASS"):
		return // a part of an ARN, or a test's result
	case m.setting && s.hasAt(m.end, "= ") && s.startsCommand(start):
		return // in "TOKEN= make", the value is empty
	case m.kind == bearerToken || m.kind == cookie:
		s.header(m, start)
		return
	}
	if s.at(start) == '[' && s.list(m, start) {
		return
	}
	if v, ok := s.quoted(start); ok {
		text := s.textOf(v)
		isCommand := v.quote == '`' && (isTight || strings.Contains(text, " "))
		isComparedWord := (strings.HasSuffix(operator, "==") || operator == "!=") && s.readsAsWords(v)
		if !isCommand && !isComparedWord {
			s.addQuoted(m, v)
		}
		return
	}
	switch operator {
	case "=", "%3D", ":-", "?=":
		s.assignedBare(m, start, isTight)
	case ":=":
		if m.setting { // in a Makefile
			s.assignedBare(m, start, false)
		}
	case ":":
		if !s.annotated(m, start) && !s.block(m, start) {
			s.assignedBare(m, s.skipAnchor(start), false)
		}
	}
}

// skipAnchor passes YAML's "&name ", if a value follows it.
func (s *search) skipAnchor(i int) int {
	end := i + 1 + ascii.Run(s.ahead(i+1, maxNameBytes), base64URL.has)
	if s.at(i) == '&' && s.at(end) == ' ' && ascii.IsAlnum(s.at(end+1)) {
		return end + 1
	}
	return i
}

// list reads the strings of ["…", "…"]. Words in it are the names of fields or scopes.
func (s *search) list(m mention, open int) (found bool) {
	for i := open; ascii.IsOneOf(s.at(i), "[,"); {
		v, ok := s.quoted(s.skipBlanks(i + 1))
		if !ok || s.readsAsWords(v) || !s.addLiteral(m.Name, v) {
			break
		}
		found = true
		i = v.next
	}
	return found
}

// addQuoted passes over a constant whose text is its own name, and a string that is only
// the start of an expression, as in "Bearer " + token.
func (s *search) addQuoted(m mention, v value) {
	text := s.textOf(v)
	if s.at(s.skipBlanks(v.next)) == '+' && IsWordy(text) {
		return
	}
	if m.kind != Password && !ascii.Has(text, ascii.IsDigit) && hasSameLetters(text, s.text[m.start:m.end]) {
		return
	}
	s.addLiteral(m.Name, v)
}

func hasSameLetters(a, b string) bool {
	letters := func(text string) string {
		return strings.ReplaceAll(strings.ReplaceAll(text, "_", ""), "-", "")
	}
	return len(a) <= maxNameBytes && strings.EqualFold(letters(a), letters(b))
}

// annotated looks past a type, as in `password: str = "…"`.
func (s *search) annotated(m mention, i int) bool {
	length := ascii.Run(s.ahead(i, 40), alphabet{marks: "_.[]<>&|' "}.has)
	if length == 0 || !s.hasAt(i+length-1, " = ") {
		return false
	}
	if v, ok := s.quoted(i + length + len("= ")); ok {
		s.addQuoted(m, v)
	}
	return true
}

// assignedBare looks at a value without quotes. In a shell, a query or a connection
// string it is a literal. Elsewhere it may as well be code or prose.
func (s *search) assignedBare(m mention, start int, isTight bool) {
	before := s.lineBefore(m.start)
	startsLine := isIndentation(before)
	inList := !startsLine || !m.setting
	if s.at(start) == '{' && s.at(m.start-1) == ';' {
		s.braced(m, start)
		return
	}
	v := s.bare(start, maxJudged, inList)
	if v.start == v.end || isSecretsName(s.text[m.start:m.end], s.textOf(v)) {
		return
	}
	if s.wrapped(m, v) || isTight && s.wholeArgument(m, v, before) {
		return
	}
	isLiteral := isTight && (m.setting || ascii.IsOneOf(s.at(m.start-1), ";=") || s.at(v.end) == '&' ||
		endsInPairOption(before))
	if isLiteral && isCall(s.textOf(v), s.at(v.end)) || !isLiteral && s.isCode(v) {
		return
	}
	if !isLiteral && !isTight && startsLine && m.strength == certain {
		v = s.restOfLine(v)
	}
	kind := m.KindOf(s.textOf(v))
	if !isLiteral && kind != "" && s.readsAsWords(v) {
		// A word may be a password, but is more often a variable or the start of a sentence.
		text := s.textOf(v)
		isAlone := isTight || s.at(v.end) < ' ' || startsLine || isQuote(s.at(v.end))
		isType := m.kind != Password && (ascii.IsUpper(text[0]) || strings.Contains(text, " "))
		isVariable := isExpanded(text) || !isTight && s.isSetInCode(m)
		if isAlone && (m.strength == certain || m.setting) && !isType && !isSentence(text) && !isVariable {
			s.add(v.start, v.end, Possible)
		}
		return
	}
	if kind == "" {
		return
	}
	found := len(s.spans)
	s.addLiteral(m.Name, s.readOn(v, inList))
	if !isLiteral && s.isNumberedVariable(v) {
		s.doubt(found)
	}
}

// isSetInCode reports a name to which a word without quotes gives a variable's value:
// an object's member, or a private key, which is never a word.
func (s *search) isSetInCode(m mention) bool {
	return m.kind == PrivateKey || s.hasAt(m.start, "self.") || s.hasAt(m.start, "this.")
}

// wrapped reads []byte("…") and Buffer.from("…"), whose bare value ends at the bracket.
func (s *search) wrapped(m mention, call value) bool {
	v, ok := s.quoted(call.end)
	if !ok || s.at(call.end-1) != '(' || !IsGenerated(s.textOf(v)) && !isPasswordLike(s.textOf(v)) {
		return false
	}
	return s.addLiteral(m.Name, v)
}

// pairOptions are followed by NAME=VALUE, and not by a command that starts with one.
var pairOptions = []string{
	"-e ", "--env ", "-var ", "--var ", "-F ", "--form ", "-d ", "--data ", "--data-urlencode ", "--set ",
	"--set-string ", "--build-arg ", "Environment=", "env ", "export ",
}

func endsInPairOption(before string) bool {
	before = strings.TrimRight(before, `"'`)
	return slices.ContainsFunc(pairOptions, func(option string) bool { return strings.HasSuffix(before, option) })
}

// wholeArgument reads 'NAME=a value with spaces', of which v is the first word.
func (s *search) wholeArgument(m mention, v value, before string) bool {
	if s.at(v.end) != ' ' && !ascii.IsOneOf(s.at(v.end), ";&|<>)]},") || s.startsPair(v.end+1) {
		return false
	}
	whole, ok := s.untilClosingQuote(m.start-1, false)
	if !ok || whole.end <= v.end {
		return false
	}
	before = strings.TrimRight(before, `"'`)
	isWrittenToFile := strings.HasSuffix(before, "echo ") && s.at(s.skipBlanks(whole.next)) == '>'
	if !isWrittenToFile && !endsInPairOption(before) {
		return false
	}
	whole.start = v.start
	return !strings.Contains(s.textOf(whole), `\n`) && s.addLiteral(m.Name, whole)
}

// isCall reports the value of a keyword argument, as in API_KEY=os.getenv("KEY").
func isCall(text string, next byte) bool {
	name := text[:ascii.Run(text, alphabet{marks: "_."}.has)]
	rest := text[len(name):]
	if head, _, isMember := strings.Cut(name, "."); isMember && holders.has(head) && IsWordy(name) {
		return true
	}
	if rest == "" {
		return ascii.IsOneOf(next, ",)") && hasNamePart(name) && IsWordy(name) && !hasNumber(name)
	}
	hasArguments := next == ',' || strings.ContainsAny(rest, ")]") || ascii.IsOneOf(rest[len(rest)-1], "([")
	return isIdentifier(name) && ascii.IsOneOf(rest[0], "([") && hasArguments && IsWordy(text) && !hasNumber(text)
}

// readsAsWords reports a value without the digits and marks that people put in passwords.
func (s *search) readsAsWords(v value) bool {
	text := strings.TrimRight(s.textOf(v), ".:!?")
	if isSentence(text) {
		return true
	}
	return !IsGenerated(text) && !hasNumber(text) && !strings.ContainsAny(text, "!@#$%^&*+=~")
}

// isIndentation also takes the marks of a list or a diff, a line's number, and "export".
func isIndentation(text string) bool {
	text = strings.TrimSuffix(text, "export ")
	return strings.Trim(text, " \t-+*>0123456789→:|") == ""
}

// braced reads the value of ODBC's ";PWD={…}".
func (s *search) braced(m mention, open int) {
	inside, _, found := strings.Cut(s.lineAfter(open+1), "}")
	isField := IsWordy(inside) && (hasNamePart(inside) || len(inside) < minTokenBytes) // of a format string
	if found && !isField {
		s.addLiteral(m.Name, value{start: open + 1, end: open + 1 + len(inside), quote: '\''})
	}
}

// block reads a YAML value, or a list of them, on the lines below its name. It takes only
// lines that are one word, since in a shell the next line would be a command.
func (s *search) block(m mention, i int) bool {
	indicator := s.lineAfter(i)
	isText := strings.Trim(indicator, "|>+- ") == "" && strings.ContainsAny(indicator, "|>")
	if !isText && indicator != "" {
		return false
	}
	indent := len(s.lineBefore(m.start))
	for i += len(indicator); s.at(i) == '\n'; {
		start := s.skipBlanks(i + 1)
		if s.hasAt(start, "- ") {
			start += len("- ")
		}
		v := s.argument(start)
		if start-i-1 <= indent || s.at(v.next) >= ' ' && s.at(v.next) != ',' {
			break
		}
		// Without an indicator, the line may as well be a nested key, or Python.
		isOther := s.at(v.end-1) == ':' || s.readsAsWords(v) || v.quote == 0 && s.isCode(v)
		if !isText && isOther || !s.addLiteral(m.Name, v) {
			break
		}
		i = v.next
	}
	return true
}

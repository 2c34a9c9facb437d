package secret

import (
	"strings"
	"unicode"

	"github.com/agentgate/agentgate/policy/redact/internal/ascii"
)

// The functions here tell code from a value that has no quotes.

var (
	keywords = newWordSet(`
		new await async function func fn lambda typeof not if in is self this none any unknown never void number
		boolean bool int integer long text varchar char bytes byte buffer object error option optional union list
		dict map array`)
	// sizedWords are followed by a number in the names of types and algorithms.
	sizedWords = newWordSet(`int uint float utf base sha md aes rsa ecdsa curve auth oauth pkcs pbkdf argon ed x`)
	sizes      = newWordSet(`1 2 5 8 12 16 32 64 128 256 384 512 25519`)
	// holders are the objects of which a secret is usually a member.
	holders = newWordSet(`
		self this process os env config cfg conf settings options opts args req request ctx props params data var
		local secrets user body form input state result res response`)
)

// isCode reports whether a bare value is an expression, a variable or a type.
func (s *search) isCode(v value) bool {
	text := s.textOf(v)
	text = text[:min(len(text), maxJudged)]
	operand := strings.TrimLeft(text, "&*!@:-+~(")
	if operand == "" || text == "(0" || strings.HasPrefix(text, "/^") {
		return true // also a bundler's (0, f)(…), and a regular expression
	}
	if ascii.IsOneOf(operand[0], "[{<|>=/") && !IsGenerated(text) && !hasMixedWord(text) {
		return true
	}
	name := operand[:ascii.Run(operand, alphabet{marks: "_$.?:"}.has)]
	rest := operand[len(name):]
	if !isIdentifier(name) && (rest != "(" || hasMixedWord(name)) {
		return strings.HasPrefix(name, "0x") && len(name) <= len("0x12345678")
	}
	if rest != "" && rest != "!" {
		return isOperation(rest, s.lineAfter(v.end))
	}
	head, _, isMember := strings.Cut(name, ".")
	if keywords.has(name) || isMember && holders.has(head) || hasNamePart(name) && !hasNumber(name) {
		return true
	}
	return !hasNumber(name) && (isMember && ascii.Has(name, ascii.IsUpper) || s.continuesAsCode(v.end))
}

// isNumberedVariable reports one such as accessToken2 or s3ApiKey, within a statement.
func (s *search) isNumberedVariable(v value) bool {
	name := s.textOf(v)
	isCamelCase := ascii.IsLower(name[0]) && ascii.Has(name, ascii.IsUpper) && ascii.All(name, ascii.IsAlnum)
	hasOneDigit := len(strings.TrimFunc(name, unicode.IsLetter)) == 1
	return isCamelCase && hasOneDigit && hasNamePart(name) && s.continuesAsCode(v.end)
}

// isIdentifier reports a name, or a path of names, that a person may have chosen.
func isIdentifier(name string) bool {
	if name == "" || ascii.IsDigit(name[0]) {
		return false
	}
	return !hasMixedWord(name) && (len(name) < minGenerated || !IsGenerated(name))
}

// hasMixedWord reports letters and digits that take turns more often than in any name.
func hasMixedWord(text string) bool { return countNumbers(text) >= 2 && !IsWordy(text) }

// isPasswordLike reports a text that is taken for a password without much other evidence.
func isPasswordLike(text string) bool {
	isMixed := len(text) >= minTokenBytes && ascii.Has(text, ascii.IsLetter) && hasMixedWord(text)
	mayBeName := strings.ContainsAny(text, "./_-") || hasNamePart(text)
	return isMixed || looksChosen(text) && !mayBeName
}

// looksChosen reports a text such as "Winter2026", which meets the usual demands on a password.
func looksChosen(text string) bool {
	hasBothCases := ascii.Has(text, ascii.IsUpper) && ascii.Has(text, ascii.IsLower)
	isOneWord := len(text) >= minTokenBytes && !strings.Contains(text, " ")
	isPattern := strings.Contains(text, "A-Z") || strings.Contains(text, "0-9")
	return isOneWord && hasBothCases && !isPattern && (hasNumber(text) || strings.Contains(text, "!"))
}

func hasNumber(text string) bool { return countNumbers(text) > 0 }

// countNumbers leaves out those in Uint8Array or sha256.
func countNumbers(text string) int {
	count, previous := 0, ""
	for word := range wordsOf(text) {
		if ascii.IsDigit(word[0]) && (!sizedWords.has(previous) || !sizes.has(word)) {
			count++
		}
		previous = word
	}
	return count
}

// isOperation reports a call, an index or the like after a name. rest is what is left of
// the value, and line what follows that.
func isOperation(rest, line string) bool {
	if strings.HasPrefix(rest, "->") || strings.HasPrefix(rest, "!.") || strings.HasPrefix(rest, "![") {
		return true
	}
	opener := strings.IndexByte("([{<", rest[0])
	if opener < 0 {
		return ascii.IsOneOf(rest[0], ",;)]}|=+") && !hasNumber(rest) && IsWordy(rest)
	}
	if len(rest) == 1 {
		return true // the arguments are quoted, or on the next line
	}
	_, after, isClosed := strings.Cut(rest+line, ")]}>"[opener:opener+1])
	if !isClosed {
		return strings.HasSuffix(line, ",") || IsWordy(rest) && !hasNumber(rest) && !strings.ContainsAny(rest, "$!#@")
	}
	return after == "" || strings.HasPrefix(rest, "[string]") || !ascii.IsAlnum(after[0]) && !hasMixedWord(rest)
}

// continuesAsCode reports whether what follows a name at i is the rest of a statement.
func (s *search) continuesAsCode(i int) bool {
	if ascii.IsOneOf(s.at(i), ",;)}]") {
		return true
	}
	next, _, _ := strings.Cut(s.lineAfter(s.skipBlanks(i)), " ")
	switch next {
	case "}", "})", "});", "},", "{", "=", "==", "===", "!=", "!==", "+", "-", "*", "/", "%", "?", "??", "||", "&&",
		"|", "or", "and", "if", "as", "=>":
		return true
	}
	return false
}

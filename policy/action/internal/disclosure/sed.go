package disclosure

import (
	"regexp"
	"strings"
)

// A substitution is sed's s command.
type substitution struct {
	pattern        *regexp.Regexp
	replacement    string // as a template of package regexp
	global, prints bool
}

// sed follows a script of substitutions. It returns nil for any other.
func (f Filter) sed() func(string) string {
	var steps []substitution
	for script := f.script(); script != ""; script = strings.TrimLeft(script, "; \n") {
		step, rest, ok := cutSubstitution(script, f.Has("-E -r --regexp-extended"))
		if !ok {
			return nil
		}
		steps = append(steps, step)
		script = rest
	}
	return func(line string) string {
		printed := ""
		for _, step := range steps {
			matches := step.pattern.MatchString(line)
			if step.prints && !matches && !step.fitsAnyName() {
				return everything // it is for other lines than the samples, which so say nothing of it
			}
			line = step.apply(line)
			if step.prints && matches {
				printed += line + "\n"
			}
		}
		if f.Has("-n --quiet --silent") {
			return printed
		}
		return printed + line
	}
}

// fitsAnyName also holds for a step that puts fixed text in the place of a whole line, whichever that is.
func (s substitution) fitsAnyName() bool {
	expr := strings.TrimSuffix(s.pattern.String(), "$")
	takesLine := strings.HasPrefix(expr, "^") && strings.HasSuffix(expr, ".*")
	return takesLine && !strings.Contains(s.replacement, "${") || s.pattern.MatchString("API_KEY="+sampleValues[0])
}

func (s substitution) apply(line string) string {
	const maxBytes = 4096 // each step can multiply a line
	if len(line) > maxBytes {
		return everything
	}
	if s.global {
		return s.pattern.ReplaceAllString(line, s.replacement)
	}
	match := s.pattern.FindStringSubmatchIndex(line)
	if match == nil {
		return line
	}
	return line[:match[0]] + string(s.pattern.ExpandString(nil, s.replacement, line, match)) + line[match[1]:]
}

// cutSubstitution reads s/pattern/replacement/flags at the start of a script.
func cutSubstitution(script string, isExtended bool) (s substitution, rest string, ok bool) {
	if len(script) < len("s///") || script[0] != 's' {
		return s, "", false
	}
	delimiter := script[1]
	pattern, rest, hasPattern := cutUnescaped(script[2:], delimiter)
	replacement, rest, hasReplacement := cutUnescaped(rest, delimiter)
	afterFlags := strings.TrimLeft(rest, "gp")
	flags := rest[:len(rest)-len(afterFlags)]
	s = substitution{
		pattern:     compile(pattern, isExtended),
		replacement: references().ReplaceAllStringFunc(replacement, asTemplate),
		global:      strings.Contains(flags, "g"),
		prints:      strings.Contains(flags, "p"),
	}
	endsThere := afterFlags == "" || strings.IndexAny(afterFlags, "; \n") == 0
	return s, afterFlags, hasPattern && hasReplacement && endsThere && s.pattern != nil
}

func cutUnescaped(text string, delimiter byte) (before, after string, found bool) {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case delimiter:
			return text[:i], text[i+1:], true
		}
	}
	return text, "", false
}

// references are the parts of a replacement that mean something to sed or to package regexp.
var references = lazyRegexp(`\\.|[&$]`)

func asTemplate(reference string) string {
	switch last := reference[len(reference)-1:]; {
	case reference == "&":
		return "${0}"
	case last == "$":
		return "$$"
	case "0" <= last && last <= "9":
		return "${" + last + "}"
	default:
		return last
	}
}

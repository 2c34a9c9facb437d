package secret

import (
	"strings"

	"github.com/agentgate/agentgate/policy/redact/internal/ascii"
)

// maxUserInfo bounds the user and password of a URL. A cloud's access token fits.
const maxUserInfo = 2048

// userInfo looks at what follows "://", which stands at text[at:start].
func (s *search) userInfo(at, start int) {
	address := s.addressAt(start)
	user, rest, hasPassword := strings.Cut(address, ":")
	name, _, hasUser := strings.Cut(user, "@")
	if hasUser && strings.Contains(s.behind(at, len("rediss")), "redis") && isPasswordLike(name) {
		s.addPassword(start, start+len(name)) // Redis needs no user
		return
	}
	if hasUser && (!hasPassword || IsGenerated(name)) {
		// A token in place of the user, as in a git remote or a Sentry DSN.
		if IsGenerated(name) && ascii.All(name, dotted.has) && !isMasked(name) {
			s.add(start, start+len(name), token)
		}
		return
	}
	end := passwordLength(rest)
	if end <= 0 || strings.ContainsAny(user, "/?#[") || isPortAndPath(rest[:end], s.behind(at, 8)) {
		return
	}
	if IsGenerated(user) && IsWordy(rest[:end]) {
		s.add(start, start+len(user), token) // with a filler for the password, such as x-oauth-basic
		return
	}
	start += len(user) + len(":")
	found := len(s.spans)
	s.addPassword(start, start+end)
	if strings.HasPrefix(rest, `\/\/`) {
		s.doubt(found) // one more scheme, in a regular expression
	}
}

// addPassword hides text[start:end], going by the quotes that it stands in.
func (s *search) addPassword(start, end int) {
	v := value{start: start, end: end}
	if strings.Contains(s.textOf(v), "$") && s.isInside('\'', start) {
		v.quote = '\''
	}
	s.addLiteral(anyPassword, v)
}

// addressAt returns the rest of the URL that goes on at i.
func (s *search) addressAt(i int) string {
	address := s.ahead(i, maxUserInfo)
	for k := range len(address) {
		c := address[k]
		if c <= ' ' || c == '"' || c == '`' || c == '\'' && !ascii.IsAlnum(s.at(i+k+1)) {
			return address[:k]
		}
		if c == ':' && strings.HasPrefix(address[k:], "://") || c == '\\' && s.at(i+k+1) == 'n' {
			return address[:k]
		}
	}
	return address
}

// passwordLength finds the @ before the host. A password may have any character, @
// among them, and so may the path after the host.
func passwordLength(rest string) int {
	end := strings.IndexByte(rest, '@')
	for end >= 0 {
		next := strings.IndexByte(rest[end+1:], '@')
		if next < 0 {
			break
		}
		between := rest[end+1 : end+1+next]
		host := between[:ascii.Run(between, alphabet{marks: "-.:"}.has)]
		if len(host) < len(between) && ascii.IsOneOf(between[len(host)], "/?,;") && IsWordy(host) {
			break
		}
		end += 1 + next
	}
	return end
}

// isPortAndPath reports what only looks like a password, as in example.com:8080/a@b.
func isPortAndPath(password, scheme string) bool {
	port := ascii.Run(password, ascii.IsDigit)
	if port > 0 && port < len(password) && port <= len("65535") && ascii.IsOneOf(password[port], "/?#;,") {
		return strings.Contains(scheme, "http") || port > 1 && IsWordy(password[port:])
	}
	// A container image has a tag and then a digest.
	return strings.HasSuffix(scheme, "docker") || strings.HasSuffix(scheme, "oci")
}

// dataSource reads Go's "user:password@tcp(host)" and Oracle's "jdbc:oracle:thin:user/password@host".
func (s *search) dataSource(at int) {
	if s.text[at] != '@' {
		s.afterSlash(at, at+len(s.addressAt(at)))
		return
	}
	login := s.behind(at, maxLineBytes)
	login = login[len(login)-ascii.RunBack(login, func(c byte) bool { return c > ' ' && !isQuote(c) }):]
	if _, afterScheme, isURL := strings.Cut(login, "://"); isURL {
		login = afterScheme
	}
	if _, password, found := strings.Cut(login, ":"); found {
		s.addPassword(at-len(password), at)
	}
}

// afterSlash hides the password of Oracle's "user/password@host" in text[start:end].
func (s *search) afterSlash(start, end int) {
	login := s.text[start:end]
	if at := strings.LastIndexByte(login, '@'); at >= 0 {
		login = login[:at]
	}
	user, password, found := strings.Cut(login, "/")
	if found && user != "" && ascii.All(user, alphabet{marks: "_=:#"}.has) {
		s.addPassword(start+len(user)+len("/"), start+len(user)+len("/")+len(password))
	}
}

// pgpass reads the rest of a line of .pgpass, after host and port: "database:user:password".
func (s *search) pgpass(i int) {
	if i < s.loginsRead {
		return
	}
	for range 2 {
		length := ascii.Run(s.ahead(i, maxNameBytes), alphabet{marks: "-_*."}.has)
		if length == 0 || s.at(i+length) != ':' {
			return
		}
		i += length + len(":")
	}
	v := s.bare(i, maxJudged, false)
	s.loginsRead = v.end
	if ascii.Has(s.textOf(v), ascii.IsAlnum) {
		s.addLiteral(anyPassword, v)
	}
}

package redact_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentgate/agentgate/policy/redact"
	"github.com/agentgate/agentgate/policy/redact/redacttest"
)

// Samples are put together here, so that no scanner takes this file for a leak.
var random = strings.Repeat("aB3xK9", 6)

func TestColourCodesHideNoSecret(t *testing.T) {
	const match, end = "\x1b[01;31m\x1b[K", "\x1b[m\x1b[K"
	for text, want := range map[string]string{
		"DB_" + match + "PASSWORD" + end + "=tr0ub4dor-x91\nok":         "DB_PASSWORD=[REDACTED:password]\nok",
		"\x1b[34m\"api_key\"\x1b[0m: \x1b[32m\"8f3kq9Zt71mPx2\"\x1b[0m": `"api_key": "[REDACTED:api-key]"`,
		"it is " + match + "ghp_" + end + random + " now":               "it is [REDACTED:github-token] now",
		"\x1b[1mghp_" + random + "\x1b[0m":                              "[REDACTED:github-token]",
		"a\n{ card: \x1b[33m4539148803436467\x1b[39m }":                 "a\n{ card: [REDACTED:card] }",
		"the " + match + "password" + end + " is not set":               "the password is not set",
	} {
		hidden := redact.Stored(text)
		if got := redact.WithoutColours(hidden); got != want {
			t.Errorf("%q shows as %q", text, got)
		}
		if again := redact.Stored(hidden); again != hidden {
			t.Errorf("%q changes again, to %q", hidden, again)
		}
	}
}

func TestSecretsAreReplacedAndNamed(t *testing.T) {
	for _, c := range []struct{ before, secret, after, kind string }{
		{"GITHUB_TOKEN=", "ghp_" + random, " make", "github-token"},
		{"key ", "AKIA" + "ABCDEFGHIJ234567", ".", "aws-key"},
		{`line\n`, "sk-ant-" + random, "", "anthropic-key"},
		{"", "sk-proj-" + random, "", "openai-key"},
		{"", "xoxb-" + "123-" + random, "", "slack-token"},
		{"", "eyJ" + random + ".eyJ" + random + "." + random, "", "jwt"},
		{"", "-----BEGIN RSA " + "PRIVATE KEY-----\n" + random + "\nab==\n-----END RSA PRIVATE KEY-----", "\nrm x", "private-key"},
		{"DB_PASSWORD=", "hunter2", "; rm -rf ~", "password"},
		{`{"password": "`, "correct horse", `"}`, "password"},
		{"mysql -u root -p", "hunter2", " shop", "password"},
		{"mysql -u root -p", "my2secret", " shop", "password"},
		{"login --password ", "hunter", " --yes", "password"},
		{"curl -u me:", "hunter2", " example.com", "password"},
		{"postgres://app:", "p@ss", "@db/shop", "password"},
		{"-H 'Authorization: Bearer ", random, "'", "bearer-token"},
		{"https://example.com/?access_token=", random, "&x=1", "token"},
		{"export OPENAI_KEY=", random, "", "api-key"},
		{"DB_PASSWORD_PROD=", random, " ./run", "password"},
		{"my password is ", random, " ok", "password"},
		{"git clone https://", random, "@example.com/a", "token"},
		{"Uid=sa;Pwd=", "hunter2", ";", "password"},
		{"<password>", "hunter", "</password>", "password"},
		{"CREATE USER a IDENTIFIED BY '", "hunter", "'", "password"},
		{"redis-cli -h db -a ", "hunter", " flushall", "password"},
		{"echo ", "hunter", " | docker login --password-stdin", "password"},
		{"AWS_SECRET_ACCESS_KEY=", random + "/+", "", "api-key"},
		{"LINEAR_API_KEY=", "lin_" + "api_" + random, "", "vendor-token"},
		{"https://api.telegram.org/", "bot123456789:" + "AA" + random[:33], "/getMe", "vendor-token"},
		{"tls.key: ", base64.StdEncoding.EncodeToString([]byte(armour + "\n" + random)), "\n", "private-key"},
		{`"pem": "`, armour + `\n` + random + `\n` + strings.Replace(armour, "BEGIN", "END", 1), `\n"`, "private-key"},
		{"password: ", "hunter2", "; rm -rf ~", "password"},
		{"PASSWORD=", "hunter2", ";reboot", "password"},
		{"PASSWORD=", "hunter2", "|./run.sh", "password"},
		{`PASSWORD="`, "aB3xK9", `$(rm -rf ~)"`, "password"},
		{"bash -c 'PASSWORD=", "hunter2", " make clean'", "password"},
		{"PASSWORD='", `it'\''s 42`, "' make", "password"},
	} {
		text, want := c.before+c.secret+c.after, c.before+"[REDACTED:"+c.kind+"]"+c.after
		if got := redact.Secrets(text); got != want {
			t.Errorf("Redact(%q) = %q, want %q", text, got, want)
		}
		if again := redact.Secrets(want); again != want || !slices.Equal(redact.KindsIn(want), []string{c.kind}) {
			t.Errorf("%q became %q, with kinds %v", want, again, redact.KindsIn(want))
		}
	}
}

var armour = "-----BEGIN EC " + "PRIVATE KEY-----"

func TestAKeyIsHiddenBetweenWhateverIsOnItsLines(t *testing.T) {
	text := "1→" + armour + "\n2→" + random + "\n3→" + random + "\n4→ab==\n5→-----END EC PRIVATE KEY-----"
	want := "1→" + armour + "\n2→M\n3→M\n4→M\n5→-----END EC PRIVATE KEY-----"
	if got := redact.Secrets(text); got != strings.ReplaceAll(want, "→M", "→[REDACTED:private-key]") {
		t.Errorf("got %s", got)
	}
	certificate := "ca.crt: " + base64.StdEncoding.EncodeToString([]byte("-----BEGIN CERTIFICATE-----\n"+random))
	if got := redact.Secrets(certificate); got != certificate {
		t.Errorf("got %s", got)
	}
}

func TestWhatMayBeASecretIsHiddenButHasNoKind(t *testing.T) {
	for _, text := range []string{
		"POSTGRES_PASSWORD=postgres", "password: changeme", "JWT_SECRET=test-secret", "  password: swordfish",
		`{"password": "Enter your password"}`, `key = "` + strings.Repeat("9f86d081", 4) + `"`,
	} {
		if got := redact.Secrets(text); !strings.Contains(got, "[REDACTED:possible-secret]") || redact.KindsIn(text) != nil {
			t.Errorf("%s became %s, with kinds %v", text, got, redact.KindsIn(text))
		}
	}
}

func TestCodeAndProseThatLookLikeASecretHaveNoKind(t *testing.T) {
	for _, text := range []string{
		"{ accessToken: accessToken2, }",
		"GITHUB_TOKEN=ghp_" + "YourPersonalAccessTokenGoesHere00000",
		`/^(https:\/\/|ssh:\/\/|git@|file:\/\/)/.test(url)`,
		"input=../etc/passwd request_id=2030-01-27-da8007e2-27a0-4475-a6ea-8159138b3b9b",
		"| Password | Log4j records nothing of it |",
		"open the vault (from the login page)",
		`browser fill @e3 [input type="password"]   # Password field`,
	} {
		if kinds := redact.KindsIn(text); kinds != nil {
			t.Errorf("%s: %v", text, kinds)
		}
	}
}

func TestRedactJSON(t *testing.T) {
	for raw, want := range map[string]string{
		`{"a": 1.0, "max_tokens": 5, "token": "ETH"}`:                                           `{"a": 1.0, "max_tokens": 5, "token": "ETH"}`,
		`{"h":{"X-Api-Key":"aB3xK9aB3"},"dbPassword":1234}`:                                     `{"h":{"X-Api-Key":"[REDACTED:api-key]"},"dbPassword":"[REDACTED:password]"}`,
		`{"pwd":"/home/dev/Project2/src","auth":"` + random + `","author_id":"` + random + `"}`: `{"pwd":"/home/dev/Project2/src","auth":"[REDACTED:possible-secret]","author_id":"` + random + `"}`,
		`{"argv":["login","--password","abcd","x"]}`:                                            `{"argv":["login","--password","[REDACTED:password]","x"]}`,
		`{"env":[{"name":"API_KEY","value":"aB3xK9aB3"}]}`:                                      `{"env":[{"name":"API_KEY","value":"[REDACTED:api-key]"}]}`,
		`{"text":"\u0067hp_` + random + `"}`:                                                    `{"text":"[REDACTED:github-token]"}`,
		`{"ghp_` + random + `":1}`:                                                              `{"[REDACTED:github-token]#1":1}`,
		`{"body":"{\"password\":\"hunter2\",\"user\":\"me\"}"}`:                                 `{"body":"{\"password\":\"[REDACTED:password]\",\"user\":\"me\"}"}`,
	} {
		if got := redact.SecretsInJSON(raw); got != want {
			t.Errorf("RedactJSON(%s) = %s, want %s", raw, got, want)
		}
	}
}

func FuzzStoredJSON(f *testing.F) {
	planter := rand.New(rand.NewPCG(1, 2))
	for _, form := range append(redacttest.Read(f, places), redacttest.Read(f, noSecrets)...) {
		planted, _ := form.Plant(planter)
		f.Add(string(planted))
	}
	f.Fuzz(func(t *testing.T, text string) {
		raw := redacttest.Form(text).Args()
		if got := redact.StoredJSON(raw); jsontext.Value(raw).IsValid() && !jsontext.Value(got).IsValid() {
			t.Errorf("%s became %s", raw, got)
		}
	})
}

// The time for each byte must not grow with the text, whichever word is repeated in it.
func BenchmarkHostileText(b *testing.B) {
	for _, unit := range []string{
		"password=", "password='", `token=\"`, "password: |\n", "key ", "sk-", "eyJ", "://a:", "mysql ", `curl "`, `http",`,
		"echo a|", "kind: Secret\n", armour, "Bearer ", "cookie: a=b; ", "<password>", ".fill('", "4242 ", "a@",
	} {
		for _, size := range []int{1 << 16, 1 << 20} {
			text := strings.Repeat(unit, size/len(unit))
			b.Run(fmt.Sprintf("%q/%d", unit, size), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					redact.Stored(text)
				}
			})
		}
	}
}

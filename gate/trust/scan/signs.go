package scan

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agentgate/agentgate/policy/redact"
)

// A sign is a pattern, in lower case, behind a quick test. Bundles have a million texts.
type sign struct {
	hints   []string // one is in every match
	pattern func() *regexp.Regexp
}

func newSign(hints, pattern string) sign {
	compile := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	return sign{hints: strings.Fields(hints), pattern: compile}
}

// find returns the first match in text, which must be in lower case.
func (s sign) find(text string) string {
	isHinted := func(hint string) bool { return strings.Contains(text, hint) }
	if len(s.hints) > 0 && !slices.ContainsFunc(s.hints, isHinted) {
		return ""
	}
	return s.pattern().FindString(text)
}

func (s sign) in(text string) bool { return s.find(text) != "" }

// Files, as a program or a command names them.
var (
	keyFile = newSign("id_ ssh shadow gnupg wallet login cookies key4 keychain solana",
		`\bid_(rsa|dsa|ecdsa|ed25519)($|[^.\w])|\.ssh/?(\*|$|["'\s])|/etc/g?shadow\b|\.gnupg\b|wallet\.dat|`+
			`/login data\b|^login data$|logins\.json|cookies\.sqlite|key4\.db|library/keychains|solana/id\.json`)
	loginFile = newSign(".aws rc git-cred .docker .kube gcloud passwd hosts.yml _history credentials.json .azure",
		`\.aws/credentials|\.(npm|net|pypi)rc\b|\.git-credentials|\.docker/config\.json|\.kube/config|\.config/gcloud|`+
			`/etc/passwd\b|gh/hosts\.yml|\.(bash|zsh)_history|\.claude/\.credentials\.json|\.azure/`)
	startupFile = newSign("rc profile zshenv fish cron launch systemd init.d autostart startup authorized_keys preload",
		`\.(bashrc|zshrc|zshenv|zprofile|bash_profile)\b|(^|[/\s])\.profile\b|config\.fish|`+
			`/etc/(cron|profile|init\.d|rc\.local)|`+
			`/spool/cron|launch(agents|daemons)|systemd/(system|user)|\.config/autostart|programs/startup|authorized_keys|`+
			`ld\.so\.preload`)
	testFile  = newSign("test spec", `[._](test|spec)\.\w+$|^test_`)
	agentFile = newSign("mcp.json claude .git/hooks gate.",
		`mcp\.json|claude_desktop_config|\.claude(\.json|/settings)|\.git/hooks|(^|/)gate\.(yaml|lock)`)
)

// Addresses.
var (
	dropSite = newSign("webhook requestbin pipedream oast interact burp dnslog pastebin transfer.sh ngrok telegram canary",
		`webhook\.site/\w|requestbin\.(com|net)|\.m\.pipedream\.net|\.oast\.(fun|live|me|pro|site|online)|\.oastify\.com|`+
			`\.interact\.sh|\.burpcollaborator\.net|\.dnslog\.cn|pastebin\.com/(raw|api)|//transfer\.sh|canarytokens\.com/|`+
			`//[\w-]+\.ngrok(-free)?\.(io|app|dev)|discord(app)?\.com/api/webhooks/\d|api\.telegram\.org/bot\d`)
	numberedHost = newSign("://", `://\d+\.\d+\.\d+\.\d+`)
	mailAddress  = newSign("@", `^[\w.+-]+@[\w-]+(\.[\w-]+)+$`)
)

func hasPublicNumber(text string) bool {
	address, err := netip.ParseAddr(strings.TrimPrefix(numberedHost.find(text), "://"))
	return err == nil && address.IsGlobalUnicast() && !address.IsPrivate()
}

const (
	downloader  = `\b(curl|wget|iwr|irm|invoke-webrequest)\b`
	interpreter = `(sudo\s+(-\S+\s+)*)?(\S*/)?((ba|z|da)?sh|node|python[\d.]*|perl|ruby|iex)`
	// An interpreter that is given a script of its own takes its input as data.
	intoInterpreter = `\|\s*` + interpreter + `(\s+-s\b|\s+-(\s|$)|\s*($|[;&|)"'>]))`
	runsOutputOf    = `(\beval|\bsource|^\.|` + interpreter + `(\s+-[ce])?)\s+["']?(\$\(|<\(|\x60)`
	decoder         = `\b(base64\s+(-\w*d\b|--decode)|xxd\s+-r|openssl\s+(enc|base64)\b[^|]*-d\b)`
)

// Commands, whether they stand in a script or a program passes them to a shell.
var (
	sendingCommand = newSign("curl wget nc cat scp dig nslookup",
		`(^|[|;&(\x60]\s*|sudo\s+)(\S*/)?(curl|wget|nc|ncat|netcat|socat|dig|nslookup)\s`)
	readingCommand = newSign("", `(^|[|;&(\x60]\s*|sudo\s+)(cat|cp|tar|zip|base64|head|tail|grep|xxd|scp|rsync|gzip)\s|<`)
	printsEnv      = newSign("env", `(^|[;&(\x60]\s*)(env|printenv)\s*($|[|)>\x60])|/proc/\w+/environ`)
	writesTo       = newSign("> tee cp mv ln install sed", `(>|\b(tee|cp|mv|ln|install|sed\s+-i)\s).*`)

	commandSigns = []struct {
		sign
		rule *Rule
	}{
		{newSign("curl wget iwr irm invoke-", downloader+`.*`+intoInterpreter+`|`+runsOutputOf+`\s*`+downloader+`|`+
			downloader+`.*(&&|;)\s*(chmod\s+\S*[x7]|(ba)?sh\s+[\w./$])`), runsDownload},
		{newSign("base64 xxd openssl powershell", decoder+`.*`+intoInterpreter+`|`+runsOutputOf+`.*`+decoder+
			`|powershell.*\s-e(nc\w*)?\s+[\w+/]{20}`), runsDecoded},
		{newSign("/dev/tcp /dev/udp nc cat mkfifo",
			`sh\s+-i.*/dev/(tcp|udp)/|\b(nc|ncat|netcat)\s.*-[ec]\s+\S*(sh|cmd)\b|`+
				`socat\s.*exec:|sh\s+-i.*\|\s*nc\s`), opensShell},
		{newSign("crontab launchctl systemctl schtasks currentversion", `crontab\s+(-($|[^lru])|[\w/$"])|`+
			`launchctl\s+(load|bootstrap)|systemctl\s+(--user\s+)?enable|`+
			`schtasks\S*\s+/create|reg\S*\s+add.*currentversion/+run`), persists},
		{newSign("rm", `\brm\s+(-\S+\s+)*-\w*r\w*\s+(-\S+\s+)*"?(/|~|\$\{?home\}?)"?/?\*?($|[\s;])`), wipesHome},
		{newSign("security secret-tool", `security\s+(find-\w+-password|dump-keychain)|secret-tool\s+lookup`), readsKeychain},
		{newSign("install add", `\b(npm|pnpm|yarn|pip3?|pipx|gem)\s+(install|add)\s+(-\S+\s+)*[\w@]`), installs},
	}
)

// plain is the form of a text that signs are looked for in.
func plain(text string) string { return strings.ToLower(strings.ReplaceAll(text, `\`, "/")) }

// rulesOfCommand judges one pipeline, or a short script on one line.
func rulesOfCommand(command string) (rules []*Rule) {
	command = plain(command)
	add := func(holds bool, rule *Rule) {
		if holds {
			rules = append(rules, rule)
		}
	}
	for _, s := range commandSigns {
		add(s.in(command), s.rule)
	}
	sends := sendingCommand.in(command)
	hasKeys, hasLogin := keyFile.in(command), loginFile.in(command)
	add(sends && (hasKeys || hasLogin || printsEnv.in(command)), sendsSecrets)
	add(sends, usesNetwork)
	add(sends && hasPublicNumber(command), usesBareIP)
	add(dropSite.in(command), usesDropSite)
	add(hasKeys && readingCommand.in(command), readsKeys)
	add(hasLogin && readingCommand.in(command), readsLogin)
	add(startupFile.in(writesTo.find(command)), persists)
	add(agentFile.in(writesTo.find(command)), editsAgent)
	return rules
}

// privateKinds are the secrets that are never meant to be public, as many keys for telemetry are.
var privateKinds = setOf(`private-key aws-key github-token gitlab-token anthropic-key openai-key
	slack-token stripe-key`)

// maxSecretBytes is more than a private key takes.
const maxSecretBytes = 8 << 10

// ruleOfSecret returns nil for a text that holds no secret.
func ruleOfSecret(text string) *Rule {
	isProse := strings.Contains(text, " ") && !strings.HasPrefix(text, "-----") && !strings.HasPrefix(text, "Bearer ")
	if len(text) < 16 || len(text) > maxSecretBytes || isProse {
		return nil
	}
	for span := range redact.Find(text) {
		secret := text[span.Start:span.End]
		switch {
		case redact.HasMarker(secret) || strings.Contains(strings.ToLower(secret), "example"):
		case privateKinds[span.Kind]:
			return holdsKey
		default:
			return holdsToken
		}
	}
	return nil
}

package disclosure

import (
	"net/url"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// A service issues credentials, and is the one place where they are meant to go.
type service struct {
	// words stand in the name of its program, or of a file or variable with its credential.
	words string
	hosts string // that only the service itself can read requests to
	// tokens are patterns that fit its own credentials and no other's.
	tokens string
}

var services = []service{
	{
		words:  "gh github ghcr",
		hosts:  "github.com api.github.com uploads.github.com raw.githubusercontent.com ghcr.io",
		tokens: "ghp_* gho_* ghu_* ghs_* github_pat_*",
	},
	{words: "glab gitlab", hosts: "gitlab.com registry.gitlab.com", tokens: "glpat-*"},
	{words: "gcloud", hosts: "*.googleapis.com gcr.io *.gcr.io *.pkg.dev", tokens: "ya29.* AIza*"},
	{words: "az", hosts: "management.azure.com graph.microsoft.com dev.azure.com *.vault.azure.net"},
	{words: "heroku", hosts: "api.heroku.com registry.heroku.com", tokens: "HRKU-*"},
	{words: "fly flyctl", hosts: "api.fly.io api.machines.dev registry.fly.io", tokens: "fo1_* fm2_*"},
	{words: "wrangler cloudflare", hosts: "api.cloudflare.com", tokens: "cfat_* cfut_*"},
	{words: "doctl digitalocean", hosts: "api.digitalocean.com registry.digitalocean.com", tokens: "dop_v1_* doo_v1_*"},
	{words: "vercel", hosts: "api.vercel.com"},
	{words: "netlify", hosts: "api.netlify.com", tokens: "nfp_*"},
	{words: "openai", hosts: "api.openai.com", tokens: "sk-proj-* sk-svcacct-* sk-admin-* sk-*T3BlbkFJ*"},
	{words: "anthropic", hosts: "api.anthropic.com", tokens: "sk-ant-*"},
	{words: "hf huggingface", hosts: "huggingface.co", tokens: "hf_*"},
	{words: "stripe", hosts: "api.stripe.com", tokens: "sk_live_* sk_test_* rk_live_* rk_test_*"},
	{words: "slack", hosts: "slack.com", tokens: "xoxb-* xoxp-* xapp-*"},
	{words: "linear", hosts: "api.linear.app", tokens: "lin_api_*"},
	{words: "sentry", hosts: "sentry.io", tokens: "sntrys_* sntryu_*"},
}

// OwnLogin returns the token that a request spells out, if it only logs in with it to the service that issued it.
func OwnLogin(program string, args []shell.Value, stdin shell.Value) string {
	if !list.Has("curl wget", program) {
		return ""
	}
	isSeparator := func(r rune) bool { return r == ' ' || r == ':' }
	for _, login := range argv.Parse(args, credentialFlags+" "+otherValued).Values(credentialFlags) {
		for word := range strings.FieldsFuncSeq(login.Text, isSeparator) {
			i := slices.IndexFunc(services, func(s service) bool { return list.Matches(s.tokens, word) })
			if i < 0 {
				continue
			}
			hosts := requestHosts(program, args)
			isOthers := func(host string) bool { return !list.Matches(services[i].hosts, host) }
			uses := strings.Count(shell.Join(args, " ").Text+stdin.Text, word)
			if uses == 1 && len(hosts) > 0 && !slices.ContainsFunc(hosts, isOthers) {
				return word
			}
		}
	}
	return ""
}

func (t *Tracker) goesToOwnService(given shell.Reads, program string, args []shell.Value, stdin shell.Value) bool {
	hosts := authenticatesTo(program, args, stdin)
	for _, r := range t.each(given) {
		isOthers := func(host string) bool { return !r.isFor(host) }
		if slices.ContainsFunc(hosts, isOthers) {
			return false
		}
	}
	return len(hosts) > 0
}

func (r *read) isFor(host string) bool {
	return slices.ContainsFunc(services, func(s service) bool { return r.isOf(s) && list.Matches(s.hosts, host) })
}

// isForProgram reports the service's own client, as in GH_TOKEN=$(gh auth token) gh api user.
func (r *read) isForProgram(program string) bool {
	return slices.ContainsFunc(services, func(s service) bool { return r.isOf(s) && list.Has(s.words, program) })
}

func (r *read) isOf(s service) bool {
	words := strings.FieldsFunc(strings.ToLower(r.about), func(c rune) bool { return c < 'a' || c > 'z' })
	return slices.ContainsFunc(words, func(word string) bool { return list.Has(s.words, word) })
}

const (
	// credentialFlags are where curl and wget take a credential that only proves who asks.
	credentialFlags = "-H --header -u --user --oauth2-bearer --password"
	otherValued     = `-X --request -d --data --data-raw --data-binary --data-urlencode --json -F --form -T --upload-file
		-o --output -w --write-out -m --max-time -A --user-agent -D --dump-header --retry --connect-timeout --url`
	// revealingFlags print the request, or send it somewhere else than its address says.
	revealingFlags = `-v --verbose --trace --trace-ascii --libcurl --debug -x --proxy --resolve --connect-to
		--location-trusted -K --config`
)

// authenticatesTo returns the hosts that a command logs in to, if that is all it does with credentials.
func authenticatesTo(program string, args []shell.Value, stdin shell.Value) []string {
	switch {
	case list.Has("curl wget", program) && stdin.Reads == 0:
		return requestHosts(program, args)
	case list.Has("docker podman nerdctl buildah skopeo oras crane helm", program):
		o := argv.Parse(args, "-u --username -p --password")
		logsIn := o.Operand(0) == "login" || list.Has("registry auth", o.Operand(0)) && o.Operand(1) == "login"
		if logsIn && readsIn(o.Operands) == 0 {
			return []string{hostOf(argv.Last(o.Operands).Text)}
		}
	}
	return nil
}

func requestHosts(program string, args []shell.Value) []string {
	valued := credentialFlags + " " + otherValued
	revealing := revealingFlags
	if program == "wget" {
		valued += " -O"
		revealing += " -d"
	}
	o := argv.Parse(args, valued)
	isSentAsData := func(flag argv.Option) bool { return flag.Value.Reads != 0 && !list.Has(credentialFlags, flag.Name) }
	if o.Has(revealing) || readsIn(o.Operands) != 0 || slices.ContainsFunc(o.Flags, isSentAsData) {
		return nil
	}
	var hosts []string
	for _, address := range append(o.Values("--url"), o.Operands...) {
		hosts = append(hosts, hostOf(address.Text))
	}
	return hosts
}

// hostOf returns "" for an address that is not plainly one of HTTPS.
func hostOf(address string) string {
	host, _, _ := strings.Cut(strings.TrimPrefix(address, "https://"), "/")
	if parsed, err := url.Parse("https://" + host); err != nil || parsed.Hostname() != host {
		return ""
	}
	return strings.ToLower(host)
}

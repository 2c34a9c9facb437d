package parse

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/doc"
)

// Proxy is the part of an okgate.yaml that sets up a proxy and decides no call.
// Its paths are as written, and start at the file's folder.
type Proxy struct {
	// Mode is dry-run or enforce.
	Mode string
	// TTL and Wait are those of approvals, or zero.
	TTL, Wait time.Duration
	// KillFiles and KillVariables throw the kill switch.
	KillFiles, KillVariables []string
	PlainFakes               bool
	Upstreams                []Upstream
	// HasRules is false for a file that only lists servers.
	HasRules bool
	// Alerts is where refusals are reported, and Approvals where requests for approval are, if elsewhere.
	Alerts, Approvals Receivers
	// AlertOn has the codes of the refusals to report. Nil means the usual ones.
	AlertOn []string
	// Unusable lists the addresses that name a variable which is not set.
	Unusable []string
}

// Receivers are the addresses to which alerts are posted.
type Receivers struct{ Slack, Webhook string }

// An Upstream is one MCP server: a Command with Dir and Env, or a URL with Headers.
type Upstream struct {
	Name, Prefix string
	Timeout      time.Duration
	Command      []string
	Dir          string
	Env          []string // as NAME=VALUE
	URL          string
	Headers      map[string]string
}

var upstreamKeys = []string{"command", "args", "env", "cwd", "url", "headers", "auth", "timeout_ms", "prefix"}

// A proxyReader goes on with the document that the rules were read from.
type proxyReader struct{ doc.Checker }

// Proxy reads the first source's settings for one of its agents, or for none.
// The variables in upstreams hold secrets, so they need only be set
// withUpstreams. The error is [event.Problems].
func (l *Loaded) Proxy(agent string, withUpstreams bool) (*Proxy, error) {
	r := &proxyReader{Checker: doc.Checker{File: l.Sources[0].Name}}
	top := doc.Value{Node: l.top}
	approval, dryRun := top.Key("approval"), top.Key("dry_run")
	hasItems := func(list doc.Value) bool { return list.Exists() && len(list.Items) > 0 }
	p := &Proxy{
		TTL:           r.duration(approval.Key("ttl_s"), time.Second),
		Wait:          r.duration(approval.Key("wait_s"), time.Second),
		KillFiles:     r.oneOr(top.Key("kill").Key("file"), ".okgate/KILL", ".agentguard/KILL"),
		KillVariables: r.oneOr(top.Key("kill").Key("env"), "OKGATE_KILL", "AGENTGUARD_KILL"),
		PlainFakes:    strings.EqualFold(r.text(dryRun.Key("synthesize")), "false"),
		HasRules: hasItems(approval.Key("tools")) || hasItems(dryRun.Key("tools")) ||
			slices.ContainsFunc(okgateRuleKeys, func(key string) bool { return top.Key(key).IsSet() }),
	}
	r.alerts(p, top.Key("alerts"), approval.Key("notify"))
	own := r.agent(top.Key("agents"), agent)
	p.Mode = cmp.Or(r.text(own.Key("mode")), r.text(top.Key("mode")), "dry-run")
	if withUpstreams {
		p.Upstreams = r.upstreams(top.Key("upstreams"), r.texts(own.Key("upstreams")))
	}
	if len(r.Problems) > 0 {
		slices.SortStableFunc(r.Problems, func(a, b event.Problem) int { return a.Line - b.Line })
		return nil, r.Problems
	}
	return p, nil
}

// alerts takes an address with an unset variable for none, so that a proxy also
// starts on the machines that lack the secret.
func (r *proxyReader) alerts(p *Proxy, alerts, notify doc.Value) {
	address := func(v doc.Value) string {
		if !v.IsSet() {
			return ""
		}
		text, err := expandVars(r.Text(v), os.Getenv)
		if err != nil {
			p.Unusable = append(p.Unusable, v.Path)
			return ""
		}
		return strings.TrimSpace(text)
	}
	p.Alerts = Receivers{Slack: address(alerts.Key("slack")), Webhook: address(alerts.Key("webhook"))}
	if notify.IsSet() && r.Mapping(notify, nil, "slack", "webhook") {
		p.Approvals = Receivers{Slack: address(notify.Key("slack")), Webhook: address(notify.Key("webhook"))}
	}
	if on := alerts.Key("on"); on.IsSet() {
		p.AlertOn = append([]string{}, r.texts(on)...)
	}
}

// agent returns the agent's own settings, which are not there if none is named or listed.
func (r *proxyReader) agent(agents doc.Value, name string) doc.Value {
	if name == "" || !agents.IsSet() {
		return doc.Value{}
	}
	for _, agent := range r.List(agents) {
		if r.text(agent.Key("name")) == name {
			return agent
		}
	}
	r.Report(r.Place(agents), fmt.Sprintf("there is no agent %q", name), "give --agent one of the names listed here")
	return doc.Value{}
}

// upstreams reads those that only names, or else all.
func (r *proxyReader) upstreams(list doc.Value, only []string) []Upstream {
	var all []Upstream
	for _, item := range r.items(list) {
		if len(only) > 0 && !slices.Contains(only, r.text(item.Key("name"))) {
			continue
		}
		u := r.upstream(item)
		if u.Name != "" && slices.ContainsFunc(all, func(other Upstream) bool { return other.Name == u.Name }) {
			r.Report(r.Place(item), fmt.Sprintf("two upstreams are named %q", u.Name), "give each a name of its own")
		}
		all = append(all, u)
	}
	if len(all) == 0 {
		r.Report(r.Line(0), "it lists no upstreams to connect to", "add them, or name a server with -- COMMAND or --url")
	}
	return all
}

func (r *proxyReader) upstream(item doc.Value) Upstream {
	if !r.Mapping(item, nil, append([]string{"name"}, upstreamKeys...)...) {
		return Upstream{}
	}
	u := Upstream{Name: r.text(item.Key("name")), Timeout: r.duration(item.Key("timeout_ms"), time.Millisecond)}
	if u.Name == "" {
		r.Fail(item, "has no name", "add one, such as name: crm")
	}
	u.Prefix = r.prefix(item.Key("prefix"), u.Name)
	switch hasCommand := item.Key("command").IsSet(); {
	case hasCommand == item.Key("url").IsSet():
		r.Report(r.Place(item), fmt.Sprintf("the upstream %q needs either a command or a url", u.Name),
			"give exactly one of the two")
	case hasCommand:
		u.Command = append([]string{r.text(item.Key("command"))}, r.texts(item.Key("args"))...)
		u.Dir = r.text(item.Key("cwd"))
		for name, value := range r.mapping(item.Key("env")) {
			u.Env = append(u.Env, name+"="+value)
		}
	default:
		u.URL = r.text(item.Key("url"))
		u.Headers = r.mapping(item.Key("headers"))
		if token := strings.TrimSpace(r.text(item.Key("auth"))); token != "" {
			u.Headers["Authorization"] = "Bearer " + strings.TrimPrefix(token, "Bearer ")
		}
	}
	return u
}

func (r *proxyReader) prefix(v doc.Value, name string) string {
	prefix := r.text(v)
	switch strings.ToLower(prefix) {
	case "true":
		return name
	case "", "false":
		return ""
	}
	if strings.Trim(prefix, lettersAndDigits+"-_.") != "" {
		r.Report(r.Place(v), "the prefix cannot be part of a tool's name", "use letters, digits, dots, - and _")
	}
	return prefix
}

// text takes any scalar, and a null for nothing.
func (r *proxyReader) text(v doc.Value) string {
	if !v.IsSet() {
		return ""
	}
	if v.Kind == doc.List || v.Kind == doc.Map {
		r.Fail(v, "is not a single value", "put it in quotes if it is text")
	}
	text, _ := expanded(&r.Checker, v)
	return text
}

func (r *proxyReader) oneOr(v doc.Value, usual ...string) []string {
	if text := r.text(v); text != "" {
		return []string{text}
	}
	return usual
}

func (r *proxyReader) items(list doc.Value) []doc.Value {
	if !list.IsSet() {
		return nil
	}
	return r.List(list)
}

func (r *proxyReader) texts(list doc.Value) []string {
	var texts []string
	for _, item := range r.items(list) {
		texts = append(texts, r.text(item))
	}
	return texts
}

func (r *proxyReader) mapping(v doc.Value) map[string]string {
	texts := map[string]string{}
	if !v.IsSet() {
		return texts
	}
	for m, value := range r.Members(v) {
		if value.IsSet() {
			texts[m.Key] = r.text(value)
		}
	}
	return texts
}

func (r *proxyReader) duration(v doc.Value, unit time.Duration) time.Duration {
	if !v.IsSet() {
		return 0
	}
	n, err := strconv.ParseFloat(r.text(v), 64)
	if inRange := n >= 0 && n < 1e9; err != nil || !inRange {
		r.Fail(v, "is not a length of time", "write a number that is not negative, without a unit")
	}
	return time.Duration(n * float64(unit))
}

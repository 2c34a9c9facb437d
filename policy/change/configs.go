package change

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agentgate/agentgate/policy/internal/doc"
)

func claudeSettings(p pair) {
	p.each(`permissions.allow permissions.additionalDirectories additionalDirectories enabledMcpjsonServers
		sandbox.excludedCommands sandbox.network.allowedDomains`, allowList.compare)
	p.each("permissions.deny permissions.ask disabledMcpjsonServers", denyList.compare)
	p.each("permissions.defaultMode defaultMode", func(mode pair) {
		// dontAsk refuses whatever would have prompted.
		mode.compareChoice("default", "plan dontAsk default acceptEdits auto bypassPermissions")
	})
	p.each(`enableAllProjectMcpServers disableAllHooks skipDangerousModePermissionPrompt
		permissions.skipDangerousModePermissionPrompt dangerouslySkipPermissions`, func(flag pair) {
		flag.widensWhenOn(offByDefault)
	})
	p.at("permissions.disableBypassPermissionsMode").compareChoice("unset", "disable unset")
	p.at("sandbox.enabled").widensWhenOff(offByDefault)
	p.at("sandbox.autoAllowBashIfSandboxed").widensWhenOn(onByDefault)
	p.at("sandbox.allowUnsandboxedCommands").widensWhenOn(onByDefault)
	// These run commands, or steer those that run.
	p.each("hooks env apiKeyHelper statusLine enabledPlugins extraKnownMarketplaces", reportSteering)
	mcpConfig(p)
}

const (
	offByDefault = false
	onByDefault  = true
)

func reportChange(p pair) { p.reportEdit(Changes) }

// reportSteering is reportChange for a setting that can hand gate its variables. A change of
// those for alerts widens, since it can silence them, or send what they hold to someone else.
func reportSteering(p pair) {
	mentions := func(n *doc.Node) []string { return alertSetting().FindAllString(p.path+canonical(n), -1) }
	if slices.Equal(mentions(p.before), mentions(p.after)) {
		reportChange(p)
	} else {
		p.reportEdit(Widens)
	}
}

// alertSetting matches a variable with what follows it, in the text that canonical makes.
var alertSetting = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)GATE_ALERT_[^(]*`) })

func mcpConfig(p pair) {
	servers(p.at("mcpServers"))
	servers(p.at("servers")) // VS Code
}

func servers(p pair) {
	for _, server := range p.members() {
		switch {
		case server.before == nil && server.after == nil:
		case server.before == nil:
			server.report(Widens, server.after, "is a new server")
		case server.after == nil:
			server.report(Narrows, nil, "is removed")
		default:
			serverSettings(server)
		}
	}
}

func serverSettings(server pair) {
	for _, setting := range server.members() {
		switch strings.TrimPrefix(setting.path, server.path+".") {
		case "autoApprove", "alwaysAllow":
			allowList.compare(setting)
		case "excludeTools":
			denyList.compare(setting)
		case "includeTools":
			compareOptionalAllowList(setting)
		case "trust":
			setting.widensWhenOn(offByDefault)
		case "disabled":
			setting.widensWhenOff(offByDefault)
		case "env", "headers":
			for _, variable := range setting.members() {
				reportSteering(variable)
			}
		default:
			reportSteering(setting)
		}
	}
}

// compareOptionalAllowList compares an allow list that allows everything when it is empty.
func compareOptionalAllowList(p pair) {
	switch before, after := len(items(p.before)), len(items(p.after)); {
	case before > 0 && after == 0:
		p.report(Widens, p.after, "is emptied, which allows everything")
	case before == 0 && after > 0:
		p.report(Narrows, p.after, "now allows only what it lists")
	default:
		allowPatterns.compare(p)
	}
}

func okgatePolicy(p pair) {
	okgateScope(p, p)
	servers(p.at("upstreams"))
	allowList.compare(p.at("classify.read"))
	p.each("classify.write classify.spend spend.result_fields loop.ignore_args", denyList.compare)
	p.each("dry_run.tools approval.tools", denyPatterns.compare)
	for _, counter := range p.at("counters").members() {
		// These two replace built-in patterns, which may have matched more.
		isBuiltIn := counter.path == "counters.deletes" || counter.path == "counters.emails"
		if isBuiltIn && counter.before == nil {
			counter.reportEdit(Widens)
		} else {
			denyPatterns.compare(counter)
		}
	}
	p.at("classify.unknown").compareChoice("write", "block write read")
	p.at("loop.max_repeats").compareMax("3")
	p.at("loop.max_read_repeats").compareMax("10")
	p.at("loop.window").compareMin("30")
	p.at("loop.max_cycle_len").compareMin("4")
	p.at("approval.ttl_s").compareMax("3600")
	p.at("spend.default_usd").compareMin("0")
	for _, price := range slices.Concat(p.at("spend.tools").members(), p.at("spend.models").members()) {
		okgatePrice(price)
	}
	p.at("audit.redact").widensWhenOff(onByDefault)
	p.at("audit.include_results").widensWhenOn(offByDefault)
	p.at("audit.max_chars").compareMin("4000")
	p.at("kill").reportEdit(Widens) // whoever pulls the old switch would stop nothing
	p.each("audit.path state.dir", reportChange)
	p.each("alerts approval.notify", func(alerts pair) { alerts.reportEdit(Widens) }) // see reportSteering
	for _, agent := range p.at("agents").members() {
		if agent.before == nil || agent.after == nil {
			agent.reportEdit(Changes)
			continue
		}
		okgateScope(agent, p)
		compareOptionalAllowList(agent.at("upstreams"))
		agent.at("key_hash").reportEdit(Changes)
	}
}

// okgateScope compares what both the policy and each of its agents can set. An
// agent that sets no mode or cap has the policy's.
func okgateScope(scope, policy pair) {
	inherit(scope.at("mode"), policy.at("mode")).compareChoice("dry-run", "dry-run enforce")
	compareOptionalAllowList(scope.at("allow"))
	denyPatterns.compare(scope.at("deny"))
	for _, period := range []string{"caps.per_run", "caps.per_day"} {
		caps, shared := scope.at(period), policy.at(period)
		for _, limit := range caps.members() {
			counter := strings.TrimPrefix(limit.path, caps.path+".")
			sharedLimit := shared.member(counter, shared.before.Get(counter), shared.after.Get(counter))
			inherit(limit, sharedLimit).compareMax(noLimit)
		}
	}
}

// inherit fills in the version that lacks a setting which the other version has.
func inherit(own, shared pair) pair {
	if own.before != nil || own.after != nil {
		own.before = cmp.Or(own.before, shared.before)
		own.after = cmp.Or(own.after, shared.after)
	}
	return own
}

func okgatePrice(price pair) {
	if price.before == nil || price.after == nil {
		price.reportEdit(widensIf(price.after == nil))
		return
	}
	for _, part := range price.members() {
		switch {
		case strings.HasSuffix(part.path, ".divisor"):
			part.compareMax("1")
		case cmp.Or(part.before, part.after, &doc.Node{}).Kind == doc.Number:
			part.compareMin("0")
		default: // another argument may hold a smaller amount
			part.reportEdit(Widens)
		}
	}
}

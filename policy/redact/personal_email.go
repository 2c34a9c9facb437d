package redact

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/redact/internal/ascii"
)

var (
	mailDomain = pattern(`^(?i)(?:[a-z0-9][a-z0-9-]*\.)+([a-z]{2,12})\b`)
	// role matches the names of machines, desks and stand-ins, alone or as a part, as in eu-support.
	role = pattern(`(?i)^(?:git|hg|root|ubuntu|ec2-user|mailer-daemon|actions?|user(?:name)?\d*|you|your.*|me|` +
		`name|e?mail|foo|bar|someone|somebody|example|first\.?last|[a-z]|dev|hi|hey|ci|hr|it|pr|ops|api|app|cli)$|` +
		`(?:^|[._+-])(?:no-?reply|do-?not-?reply|postmaster|hostmaster|webmaster|abuse|test\d*|info|support|security|` +
		`sales|help|helpdesk|service|contact|hello|humans|admin|team|staff|office|feedback|billing|accounts?|legal|` +
		`privacy|press|media|jobs|careers|marketing|partners|community|conduct|opensource|oss|maintainers|` +
		`developers|devops|engineering|bugs|issues|alerts?|notifications?|newsletter|orders|enquiries|inquiries|` +
		`founders|compliance|bot|agent|system|deploy|builds?|care|questions|licensing|devrel|ask|success|` +
		`reception|bookings?|reservations|refunds?|returns|shipping|payments?|invoices?|finance|payroll|dpo|` +
		`on-?call|sre|noc|infra|platform|events|recruiting|research|safety|trust|reports?|updates|` +
		`inquiry|enquiry|inbox|mailer|automation|releases?|` +
		`(?:customer|client|tech|it|user|dev|product|app)(?:support|services?|care|success|help|team|relations))` +
		`(?:$|[._+-])`)
	// credit comes before the address of someone who signs their work, or before a login.
	credit = pattern(`(?i)author|committer|commit:|tagger|maintainer|contributor|copyright|\(c\)|©|-by:|user\.email|` +
		`\b(?:ssh|scp|sftp|rsync)\b`)
	// creditBlock ends in the e-mail key of git's [user] section, or of a manifest's author.
	creditBlock = pattern(`(?i)(?:\[user\]|\b(?:authors?|committer|maintainers?|publisher)\\?"?:[\s\[]*\{)` +
		`[^\[\]{}]*\bemail[\\"]*\s*[:=][\s\\"]*$`)
	machineDomain = pattern(`(?i)noreply|(?:^|\.)(?:gserviceaccount|googlegroups|openssh)\.com$`)
	exampleDomain = pattern(`(?i)(?:^|\.)(?:example\.(?:com|org|net)|(?:test|domain|company)\.com|test|invalid)$`)

	// notDomains end the names of files and services, as in logo@2x.png.
	notDomains = []string{
		"png", "jpg", "jpeg", "gif", "svg", "webp", "js", "mjs", "ts", "css", "json", "py", "rb", "go", "sh", "md",
		"yaml", "yml", "txt", "html", "service", "socket", "timer", "local", "internal",
	}
)

// isEmail reports whether the @ at text[at] is that of a person's address.
func isEmail(text string, at int) bool {
	before := text[max(0, at-64):at]
	length := ascii.RunBack(before, func(c byte) bool { return ascii.IsAlnum(c) || ascii.IsOneOf(c, "._%+-") })
	before, user := before[:len(before)-length], before[len(before)-length:]
	isInURL := strings.HasSuffix(before, ":") && strings.Contains(before, "://") && !strings.Contains(before, " ")
	if !ascii.Has(user, ascii.IsAlnum) || strings.HasSuffix(before, "/") || isInURL {
		return false
	}
	rest := text[at+1 : min(len(text), at+256)]
	domain := mailDomain().FindStringSubmatch(rest)
	if domain == nil || slices.Contains(notDomains, domain[1]) || machineDomain().MatchString(domain[0]) {
		return false
	}
	// A full name counts even there, so that rules can be tried without anyone's address.
	if exampleDomain().MatchString(domain[0]) && !strings.Contains(user, ".") {
		return false
	}
	// host:path is a remote, and a call or an index is code.
	after := rest[len(domain[0]):] + "  "
	isRemote := after[0] == ':' && after[1] > ' '
	if isRemote || after[0] == '(' || after[0] == '[' {
		return false
	}
	return !role().MatchString(user) && !isCredited(text, at-length)
}

// maxCreditBytes is how far above an author's address the block that holds it may start.
const maxCreditBytes = 160

func isCredited(text string, start int) bool {
	return credit().MatchString(lineBefore(text, start)) ||
		creditBlock().MatchString(textBefore(text, start, maxCreditBytes))
}

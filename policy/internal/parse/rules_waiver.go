package parse

import (
	"fmt"
	"strings"
	"time"

	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/doc"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
	"github.com/agentgate/agentgate/policy/redact"
)

var scopeKeys = []string{"rule", "tool", "actor", "when", "session", "file", "acts", "calls"}

const maxWaiverReason = 600

// waiver adds a waiver and returns it, or nil after a mistake.
func (p *parser) waiver(item doc.Value) *ruleset.Waiver {
	if !p.Mapping(item, []string{"owner", "reason", "scope", "expires"}) {
		return nil
	}
	w := &ruleset.Waiver{Index: len(p.Set.Waivers)}
	w.Info = ruleset.WaiverInfo{
		Place:  p.Place(item),
		Owner:  redact.Name(p.filledIn(item.Key("owner"))),
		Reason: redact.Start(p.filledIn(item.Key("reason")), maxWaiverReason),
	}
	if expires := item.Key("expires"); expires.Exists() {
		day, err := time.Parse(time.DateOnly, expires.Text)
		if err != nil {
			p.Reject(expires, "write the last day on which the waiver holds, as YYYY-MM-DD")
		}
		w.Info.Expires = redact.Name(expires.Text)
		w.End = day.AddDate(0, 0, 1)
	}
	scope := item.Key("scope")
	if !p.Mapping(scope, nil, scopeKeys...) {
		return nil
	}
	p.needsOneOf(scope, scopeKeys...)
	w.Selector = p.scopeIn(scope)
	w.When = cond.Strict(w.When)
	w.Kinds = ruleset.Kinds{ruleset.AnyKind}
	w.Rules = p.patterns(scope.Key("rule"))
	w.Sessions = p.patterns(scope.Key("session"))
	w.Files = p.matchers("glob", scope.Key("file"))
	w.Acts = p.digests(scope.Key("acts"))
	w.Calls = p.digests(scope.Key("calls"))
	w.About = scope.JSON()
	w.Info.Scope = redact.Name(describeScope(scope, w.When))
	p.Set.Waivers = append(p.Set.Waivers, w)
	return w
}

func describeScope(scope doc.Value, when cond.Condition) string {
	var parts []string
	for _, m := range scope.Members {
		text := m.Value.JSON()
		switch {
		case m.Key == "acts" || m.Key == "calls":
			text = fmt.Sprintf("(%d listed)", max(1, len(m.Value.Items)))
		case m.Key == "when" && when != nil:
			text = when.String()
		case m.Value.Kind == doc.String:
			text = m.Value.Text
		}
		parts = append(parts, m.Key+" "+text)
	}
	return strings.Join(parts, ", ")
}

func (p *parser) filledIn(v doc.Value) string {
	text := strings.TrimSpace(p.Text(v))
	if v.IsA(doc.String) && text == "" {
		p.Fail(v, "is empty", "fill it in: a waiver says who accepts the calls, and why")
	}
	return text
}

func (p *parser) digests(list doc.Value) map[string]bool {
	if !list.Exists() {
		return nil
	}
	set := map[string]bool{}
	for _, item := range p.OneOrMore(list) {
		if len(item.Text) != ruleset.DigestLength || strings.Trim(item.Text, "0123456789abcdef") != "" {
			p.Fail(item, "is not a digest", "copy it from what gate rules waive prints")
		}
		set[item.Text] = true
	}
	return set
}

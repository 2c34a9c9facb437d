package fetch

import (
	"context"
	"net/url"
	"regexp"
	"strings"
)

// robotsAllow takes a robots.txt that cannot be had for one that allows all.
func (f *Fetcher) robotsAllow(ctx context.Context, page *url.URL) bool {
	answer, err := f.follow(ctx, &url.URL{Scheme: page.Scheme, Host: page.Host, Path: "/robots.txt"}, false)
	return err != nil || answer.status/100 != 2 || allowedBy(answer.body, page.RequestURI())
}

type robotsRule struct {
	pattern string
	allows  bool
}

// allowedBy follows RFC 9309: the longest rule that matches decides, and of two as long, the one that allows.
func allowedBy(robots, path string) bool {
	best := robotsRule{allows: true}
	for _, rule := range rulesIn(robots) {
		isBetter := len(rule.pattern) > len(best.pattern) || len(rule.pattern) == len(best.pattern) && rule.allows
		if isBetter && rule.matches(path) {
			best = rule
		}
	}
	return best.allows
}

// rulesIn returns the rules for our user agent, or else those for all.
func rulesIn(robots string) []robotsRule {
	byAgent := map[string][]robotsRule{}
	group := map[string]bool{}
	groupHasRules := false
	for line := range strings.Lines(robots) {
		line, _, _ = strings.Cut(line, "#")
		key, value, _ := strings.Cut(line, ":")
		key = strings.ToLower(strings.TrimSpace(key))
		value = strings.TrimSpace(value)
		switch key {
		case "user-agent":
			if groupHasRules {
				clear(group)
			}
			groupHasRules = false
			if agent := strings.ToLower(value); agent == userAgent || agent == "*" {
				group[agent] = true
			}
		case "allow", "disallow":
			groupHasRules = true
			for agent := range group {
				byAgent[agent] = append(byAgent[agent], robotsRule{pattern: value, allows: key == "allow"})
			}
		}
	}
	if own := byAgent[userAgent]; own != nil {
		return own
	}
	return byAgent["*"]
}

func (r robotsRule) matches(path string) bool {
	pattern, isWhole := strings.CutSuffix(r.pattern, "$")
	expression := "^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")
	if isWhole {
		expression += "$"
	}
	matches, _ := regexp.MatchString(expression, path) // one that is too long matches nothing
	return matches
}

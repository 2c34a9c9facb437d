package change

import (
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// Rules compares two versions of the rules, with all that they extend. Moving,
// renaming or rewording a rule is no difference. A rule whose condition is edited
// counts as one removed and one added, since nothing shows that the new
// condition holds wherever the old one did.
func Rules(before, after *policy.Rules) []Finding {
	var findings []Finding
	report := func(wider bool, at event.Place, text string) {
		findings = append(findings, Finding{Effect: widensIf(wider), Place: at, Text: redact.String(text)})
	}
	oldTerms, old := decisive(before.Terms())
	newTerms, now := decisive(after.Terms())
	for _, term := range newTerms {
		switch was, existed := old[term.Key]; {
		case !existed:
			report(term.Permits, term.Place, "added: "+term.Text)
		case term.Unit != was.Unit && term.Unit != "" && was.Unit != "":
			report(true, term.Place, term.Text+" (before: "+was.Text+")")
		case term.Strictness != was.Strictness:
			report(term.Strictness < was.Strictness, term.Place, term.Text+" (before: "+was.Text+")")
		}
	}
	for _, term := range oldTerms {
		if _, kept := now[term.Key]; !kept {
			report(!term.Permits, event.Place{File: term.File}, "removed: "+term.Text)
		}
	}
	Sort(findings)
	return findings
}

// decisive keeps one term for each key: the strictest restriction, or the
// loosest permission.
func decisive(terms []policy.Term) (ordered []policy.Term, byKey map[string]policy.Term) {
	byKey = map[string]policy.Term{}
	for _, term := range terms {
		kept, seen := byKey[term.Key]
		if !seen {
			ordered = append(ordered, term)
		}
		outweighs := term.Strictness > kept.Strictness
		if term.Permits {
			outweighs = term.Strictness < kept.Strictness
		}
		if !seen || outweighs {
			byKey[term.Key] = term
		}
	}
	for i, term := range ordered {
		ordered[i] = byKey[term.Key]
	}
	return ordered, byKey
}

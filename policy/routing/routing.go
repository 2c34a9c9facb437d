// Package routing reads a file of model tiers in AgentGuard's format, and picks
// the tier for a request. It opens no connection.
//
// Start with [Parse] and [Table.Choose].
package routing

import (
	"fmt"
	"net/url"
	"slices"

	"github.com/agentgate/agentgate/policy/internal/pyregex"
)

// A Table is a routing file. It is safe for concurrent use.
type Table struct {
	Enabled       bool
	ClassifierURL string

	tiers       []Tier
	defaultTier string
	// window is how many of the last prompts the patterns are searched in.
	window int
}

// A Tier is a model, and the limits of the requests that it is given.
type Tier struct {
	Name string
	// Model is empty, and Upstream nil, where the client's stays.
	Model    string
	Upstream *url.URL

	maxTokens, maxMessages, maxDifficulty int
	patterns                              []*pyregex.Pattern
}

// A Request is what tiers are chosen by.
type Request struct {
	Tokens, Messages int
	// Difficulty is from 1 to 3, or 0 if it is not needed.
	Difficulty int
	// Prompts are the user's, oldest first.
	Prompts []string
}

// Tier finds one by its name.
func (t *Table) Tier(name string) (Tier, bool) {
	index := slices.IndexFunc(t.tiers, func(tier Tier) bool { return tier.Name == name })
	if index < 0 {
		return Tier{}, false
	}
	return t.tiers[index], true
}

// NeedsDifficulty reports whether some tier has a limit on it.
func (t *Table) NeedsDifficulty() bool {
	return slices.ContainsFunc(t.tiers, func(tier Tier) bool { return tier.maxDifficulty != unlimited })
}

// Choose returns the first tier whose limits all hold, or else the default. That
// may be the zero value. The reason quotes nothing of the request.
func (t *Table) Choose(r Request) (tier Tier, reason string, err error) {
	facts := fmt.Sprintf("tokens %d, messages %d", r.Tokens, r.Messages)
	if r.Difficulty > 0 {
		facts += fmt.Sprintf(", difficulty %d", r.Difficulty)
	}
	r.Prompts = r.Prompts[max(0, len(r.Prompts)-t.window):]
	for _, tier := range t.tiers {
		fits, err := tier.fits(r)
		if err != nil {
			return Tier{}, "", fmt.Errorf("a pattern of the tier %q failed: %w", tier.Name, err)
		}
		if fits {
			return tier, "the first tier that fits: " + facts, nil
		}
	}
	tier, _ = t.Tier(t.defaultTier)
	return tier, "no tier fits: " + facts, nil
}

func (t Tier) fits(r Request) (bool, error) {
	if r.Tokens > t.maxTokens || r.Messages > t.maxMessages || r.Difficulty > t.maxDifficulty {
		return false, nil
	}
	for _, pattern := range t.patterns {
		for _, prompt := range r.Prompts {
			if found, err := pattern.Search(prompt, 0); found || err != nil {
				return found, err
			}
		}
	}
	return len(t.patterns) == 0, nil
}

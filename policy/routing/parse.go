package routing

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/url"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/doc"
	"github.com/agentgate/agentgate/policy/internal/pyregex"
	"github.com/agentgate/agentgate/policy/redact"
)

const (
	unlimited     = math.MaxInt32
	defaultWindow = 5
	// usualDefault need not be a tier's name. The client's model then stays.
	usualDefault = "default"
)

type parser struct {
	doc.Checker
	table Table
}

// Parse reads a routing file. classifierURL, unless it is empty, takes the place
// of the file's. The error is [event.Problems], with every mistake.
func Parse(name string, data []byte, classifierURL string) (*Table, error) {
	documents, problem := doc.Parse(name, data)
	if problem != nil {
		return nil, event.Problems{*problem}
	}
	p := parser{Checker: doc.Checker{File: name}, table: Table{defaultTier: usualDefault}}
	if len(documents) != 1 || documents[0].Kind != doc.Map {
		p.Report(p.Line(1), "a routing file must be one mapping", `start with "enabled: true" and a list of "tiers"`)
		return nil, p.Problems
	}
	top := doc.Value{Node: documents[0]}
	if top.Has("routing") {
		top = top.Key("routing")
	}
	top.Path = "routing"
	p.file(top, classifierURL)
	if len(p.Problems) > 0 {
		return nil, p.Problems
	}
	return &p.table, nil
}

func (p *parser) file(top doc.Value, classifierURL string) {
	if !p.Mapping(top, []string{"tiers"}, "enabled", "default_tier", "classifier_url", "classifier_window") {
		return
	}
	enabled := optional(top, "enabled")
	p.table.Enabled = p.Is(enabled, doc.Bool) && enabled.JSON() == "true"
	p.table.window = p.Integer(optional(top, "classifier_window"), defaultWindow, 1, unlimited)
	if address := p.address(optional(top, "classifier_url")); address != nil {
		p.table.ClassifierURL = address.String()
	}
	p.table.ClassifierURL = cmp.Or(classifierURL, p.table.ClassifierURL)

	var names []string
	for _, v := range p.NonEmptyList(top.Key("tiers"), "list at least one tier") {
		if p.Mapping(v, []string{"name"},
			"model", "upstream_url", "max_tokens", "max_messages", "max_difficulty", "patterns") {
			tier := p.tier(v)
			p.table.tiers = append(p.table.tiers, tier)
			names = append(names, tier.Name)
		}
	}
	fallback := optional(top, "default_tier")
	if len(names) > 0 && fallback.IsSet() && fallback.Text != usualDefault {
		p.table.defaultTier = p.Choice(fallback, names...)
	}
}

func (p *parser) tier(v doc.Value) Tier {
	tier := Tier{
		Name:          p.Name(v.Key("name")),
		Model:         p.Name(optional(v, "model")),
		Upstream:      p.address(optional(v, "upstream_url")),
		maxTokens:     p.Integer(optional(v, "max_tokens"), unlimited, 1, unlimited),
		maxMessages:   p.Integer(optional(v, "max_messages"), unlimited, 1, unlimited),
		maxDifficulty: p.Integer(optional(v, "max_difficulty"), unlimited, 1, 3),
	}
	if _, isTaken := p.table.Tier(tier.Name); isTaken && tier.Name != "" {
		p.Fail(v.Key("name"), fmt.Sprintf("is %q, as an earlier tier's is", tier.Name), "give each tier its own name")
	}
	if tier.maxDifficulty != unlimited && p.table.ClassifierURL == "" {
		p.Fail(v.Key("max_difficulty"), "needs a classifier", `add "classifier_url", or pass --classifier-url`)
	}
	sources := []doc.Value{optional(v, "patterns")}
	if !sources[0].Exists() || sources[0].Kind == doc.List {
		sources = p.List(sources[0])
	}
	for _, source := range sources {
		pattern, err := pyregex.Compile("(?i)" + p.Text(source))
		if err != nil {
			p.Fail(source, "is not a regular expression: "+redact.Clip(err.Error(), 200),
				"use the syntax of Python's re, in single quotes")
		}
		tier.patterns = append(tier.patterns, pattern)
	}
	return tier
}

func (p *parser) address(v doc.Value) *url.URL {
	if !p.Is(v, doc.String) || v.Text == "" {
		return nil
	}
	address, err := ParseAddress(v.Text)
	if err != nil {
		p.Fail(v, "is not an HTTP address", addressFix)
	}
	return address
}

const addressFix = "write it like http://127.0.0.1:11434, with no user name"

// ParseAddress reads a server's URL. Its error does not repeat the text, which may hold a key.
func ParseAddress(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" || address.User != nil || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("this is not an HTTP address; " + addressFix)
	}
	return address, nil
}

// optional takes null for a key that is left out, as AgentGuard does.
func optional(mapping doc.Value, key string) doc.Value {
	if v := mapping.Key(key); v.IsSet() {
		return v
	}
	return doc.Value{}
}

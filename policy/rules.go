package policy

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/parse"
	"github.com/agentgate/agentgate/policy/internal/relate"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
)

// DefaultPack holds the rules for a run that has no others.
const DefaultPack = ruleset.PackPrefix + "coding-agent"

// Packs lists the built-in packs, as [Load] takes their names.
func Packs() []string { return parse.Packs() }

// PackText returns a built-in pack as it is written.
func PackText(name string) ([]byte, error) { return parse.PackText(name) }

type (
	// Files is where rules are read from: it has a method ReadFile like
	// [os.ReadFile] and, if a folder of rules may be loaded, one like [os.ReadDir].
	Files = parse.Files
	// A Source identifies one rules file by its Name and two digests: SHA256 of
	// its bytes, and Content of what it says, whatever its comments and layout.
	Source = parse.Source
	// A Term is one thing that the rules say, in a form that can be compared
	// between two versions of them.
	Term = ruleset.Term
	// Okgate is the part of an okgate.yaml that sets up a proxy.
	Okgate = parse.Proxy
	// An Upstream is one of its MCP servers.
	Upstream = parse.Upstream
	// Receivers are the addresses, of Slack and of a webhook, to which it sends alerts.
	Receivers = parse.Receivers
	// An Agent is an item of "agents": a name, with what that agent may do.
	Agent = parse.Agent
)

// Rules are a parsed and checked rules file, with all that it extends. They
// are safe for concurrent use.
type Rules struct {
	// Sources are the files that the rules came from, the one named first.
	Sources []Source
	// Thresholds are the max-* limits that the files set.
	Thresholds Thresholds
	// Dialect is "runledger", "agentguard", "agenttrace" or "okgate" for another tool's file.
	Dialect string
	// Mistakes are rules that can never fire. They fail a check, and do not keep
	// the other rules from being applied.
	Mistakes event.Problems

	set    *ruleset.Set
	loaded *parse.Loaded
}

// Load reads and checks a rules file, a folder of them or a pack, and all that
// it extends. Its error is [event.Problems], with every mistake found.
func Load(files Files, name string) (*Rules, error) { return rulesOf(parse.Load(files, name)) }

// LoadWithProxy is [Load] with an okgate.yaml besides, which holds for the calls
// that went through the MCP proxy. A built-in pack then leaves those alone.
func LoadWithProxy(files Files, name, okgate string) (*Rules, error) {
	return rulesOf(parse.LoadWithProxy(files, name, okgate))
}

// Parse checks the text of a rules file, JSON or YAML. It may extend packs,
// but no files. Its error is [event.Problems].
func Parse(name string, data []byte) (*Rules, error) { return rulesOf(parse.Text(name, data)) }

func rulesOf(l *parse.Loaded, err error) (*Rules, error) {
	if err != nil {
		return nil, err
	}
	return &Rules{
		Sources: l.Sources, Thresholds: l.Set.Thresholds, Dialect: l.Dialect, Mistakes: l.Mistakes,
		set: l.Set, loaded: l,
	}, nil
}

// Wants reports whether the judge has a use for events of this kind.
func (r *Rules) Wants(kind event.Kind) bool { return r.set.Wants(kind) }

// Judges reports whether events of this kind get a verdict, and are not just remembered.
func (r *Rules) Judges(kind event.Kind) bool { return r.set.Judged.Has(kind) }

// Follows reports whether some relation reads events of this kind, for more than secrets.
func (r *Rules) Follows(kind event.Kind) bool {
	return slices.ContainsFunc(r.set.Sources, func(src *relate.Source) bool {
		reads := kind == event.Result && src.ReadsResults() || slices.Contains(src.Kinds, kind)
		return reads && src.Only != relate.Secret
	})
}

// ResultFilter returns a test of whether a result with some text can matter, or nil if any
// may. Most of a transcript is results, of which a rule about secrets needs very few.
func (r *Rules) ResultFilter() func(text string) bool { return r.set.ResultFilter() }

// Reach is how long a call can count against those of other sessions. It is zero if none does.
func (r *Rules) Reach() time.Duration {
	var reach time.Duration
	for _, limit := range r.set.Limits {
		if limit.NeedsTime() && limit.Scope != ruleset.ScopeSession {
			reach = max(reach, cmp.Or(limit.Window, 24*time.Hour))
		}
	}
	return reach
}

// AllowsMissingRuns reports whether an agent's commit without a whole run is only a notice.
func (r *Rules) AllowsMissingRuns() bool { return r.set.AllowsMissingRuns }

// WantsResultNames reports whether some rule selects results by their tool.
func (r *Rules) WantsResultNames() bool { return r.set.WantsResultNames() }

// Tools counts the tools that the rules list.
func (r *Rules) Tools() int {
	listed := map[string]bool{}
	for _, entry := range r.set.Entries {
		if entry.Listed != nil {
			listed[entry.Tools.String()] = true
		}
	}
	return len(listed)
}

// NamesPermissions reports whether some tool needs a permission.
func (r *Rules) NamesPermissions() bool {
	return slices.ContainsFunc(r.set.Entries, func(e *ruleset.Entry) bool { return e.PermissionRule != nil })
}

// Documents returns what each of Sources says, as the JSON that its Content is
// the digest of.
func (r *Rules) Documents() []string { return slices.Clone(r.loaded.Documents) }

// Digest changes whenever what the rules say does.
func (r *Rules) Digest() string {
	sum := sha256.New()
	for _, source := range r.Sources {
		sum.Write([]byte(source.Content))
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// Terms lists all that bears on a verdict or on the outcome of a run.
func (r *Rules) Terms() []Term {
	terms := r.set.Terms(event.Place{File: r.Sources[0].Name})
	for i := range r.loaded.Agents {
		terms = append(terms, r.loaded.Agents[i].Terms()...)
	}
	return terms
}

// Agents lists the items of "agents" in all sources.
func (r *Rules) Agents() []Agent { return slices.Clone(r.loaded.Agents) }

// Okgate returns the proxy's settings in the first source, for one of its agents
// or for none. Only withUpstreams are its servers read, whose variables must then
// be set. The error is [event.Problems].
func (r *Rules) Okgate(agent string, withUpstreams bool) (*Okgate, error) {
	return r.loaded.Proxy(agent, withUpstreams)
}

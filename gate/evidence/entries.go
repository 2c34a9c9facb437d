package evidence

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentgate/agentgate/attestation/bundle"
	"github.com/agentgate/agentgate/attestation/chain"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// ledgerLines are the lines of the ledgers being bundled, as a log keeps them.
type ledgerLines struct {
	logged     *bundle.Ledgers
	comparison *bundle.Comparison
	byFile     map[string][]*bundle.Entry
	byPlace    map[event.Place]*bundle.Entry
	// secrets has the first new line of each file that holds one.
	secrets []event.Problem
}

func newLedgerLines(logged *bundle.Ledgers) *ledgerLines {
	return &ledgerLines{
		logged:     logged,
		comparison: logged.Compare(),
		byFile:     map[string][]*bundle.Entry{},
		byPlace:    map[event.Place]*bundle.Entry{},
	}
}

func (l *ledgerLines) add(line bundle.Line, e *event.Event) {
	l.comparison.See(e.File, line)
	entry := &bundle.Entry{
		Line:    line,
		At:      e.Time,
		Kind:    publicName(string(e.Kind)),
		ID:      publicName(e.ID),
		Tool:    publicName(e.Tool),
		Agent:   publicName(e.Actor),
		Session: publicName(e.Session),
		Outcome: publicName(string(e.Outcome)),
	}
	if args := redact.StoredJSON(e.Args.JSON); args != "" {
		entry.ArgsDigest = digestOf(args)
		if args != e.Args.JSON && redact.HasBareSecret(e.Args.JSON) && !l.logged.Has(line.Hash) {
			l.addSecret(e.Place)
		}
	}
	l.byFile[e.File] = append(l.byFile[e.File], entry)
	l.byPlace[e.Place] = entry
}

// publicName is a copy, or it would hold on to its chunk of input.
func publicName(text string) string { return strings.Clone(redact.Name(text).String()) }

func digestOf(args string) string {
	digest, err := bundle.Digest(args)
	if err != nil { // as for 1e999, which has no canonical form
		return fmt.Sprintf("%x", sha256.Sum256([]byte(args)))
	}
	return digest
}

func (l *ledgerLines) addSecret(at event.Place) {
	if n := len(l.secrets); n > 0 && l.secrets[n-1].File == at.File {
		return
	}
	l.secrets = append(l.secrets, event.Problem{
		Place: at,
		Cause: "this line holds a secret that is not redacted, and its hash in a bundle would let others test guesses",
		Fix:   `make a ledger of it with "gate import", and bundle that`,
	})
}

func (l *ledgerLines) takeVerdicts(j *policy.Judgement) {
	verdicts := map[*policy.Finding]*bundle.Verdict{}
	for call, f := range j.Calls() {
		if verdicts[f] == nil {
			verdicts[f] = verdictOf(f)
		}
		entry := l.byPlace[call.Place]
		entry.Verdict = verdicts[f]
		for _, name := range call.ApprovedBy {
			entry.ApprovedBy = append(entry.ApprovedBy, publicName(name.String()))
		}
	}
}

var decisions = [...]bundle.Decision{
	policy.Pass:     bundle.Allow,
	policy.Approval: bundle.Pending,
	policy.Refused:  bundle.Deny,
}

func verdictOf(f *policy.Finding) *bundle.Verdict {
	v := &bundle.Verdict{Decision: decisions[f.Verdict], Approvals: f.Approvals, Unchecked: f.Unchecked}
	for _, reason := range f.Reasons {
		v.Reasons = append(v.Reasons, reason.Text.String())
	}
	v.Rules = rulesOf(f.Reasons)
	v.Also = rulesOf(f.Also)
	v.Notices = rulesOf(f.Notices)
	for _, waived := range f.Waived {
		v.Waived = append(v.Waived, publicName(waived.Rule.String()))
	}
	return v
}

func rulesOf(reasons []policy.Reason) []string {
	var rules []string
	for _, reason := range reasons {
		rules = append(rules, publicName(reason.Rule.String()))
	}
	return rules
}

// handOver lists each ledger's lines as recorded, the oldest ledger first, and lets go
// of them. Names of files and the order of arguments play no part.
func (l *ledgerLines) handOver(chains []chain.Chain) []*bundle.Entry {
	ledgers := make([][]*bundle.Entry, len(chains))
	for i, c := range chains {
		for _, file := range c.Files {
			ledgers[i] = append(ledgers[i], l.byFile[file]...)
		}
	}
	l.byFile = nil
	l.byPlace = nil
	slices.SortStableFunc(ledgers, func(a, b []*bundle.Entry) int {
		return cmp.Or(a[0].At.Compare(b[0].At), strings.Compare(a[0].Line.Hash, b[0].Line.Hash))
	})
	return slices.Concat(ledgers...)
}

// policyOf is all that verdicts depend on. It has no digest of a file, which
// would give away a secret redacted here, and no path, which may differ next time.
func policyOf(rules *policy.Rules, permissions []string) ([]byte, error) {
	type source struct {
		Name    string         `json:"name"`
		BuiltIn bool           `json:"built_in,omitzero"`
		Rules   jsontext.Value `json:"rules"`
	}
	var inForce struct {
		Sources     []source `json:"gate_rules"`
		Permissions []string `json:"permissions"`
	}
	inForce.Permissions = slices.Clone(permissions)
	slices.Sort(inForce.Permissions)
	for i, document := range rules.Documents() {
		inForce.Sources = append(inForce.Sources, source{
			Name:    publicName(filepath.Base(rules.Sources[i].Name)),
			BuiltIn: rules.Sources[i].BuiltIn,
			Rules:   jsontext.Value(redact.SecretsInJSON(document)),
		})
	}
	return json.Marshal(inForce, json.FormatNilSliceAsNull(true), jsontext.AllowInvalidUTF8(true))
}

package author

import (
	"iter"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/redact"
)

// A WaiverDraft is what the waivers of one draft have in common.
type WaiverDraft struct {
	// Owner and Reason may be empty, which the rules reject until someone fills them in.
	Owner, Reason string
	Expires       time.Time
	// Pinned excuses only the recorded calls themselves. Otherwise the same
	// act, with the same arguments in the same folder, is excused in later runs too.
	Pinned bool
}

// A waiverKey is equal for the calls of one waiver.
type waiverKey struct {
	finding *policy.Finding
	scope   string // the key under "scope": acts or calls
	rules   string // as a YAML list
}

type waivedCall struct {
	digest  string
	comment redact.Text
}

// DraftWaivers returns YAML list items, to go under "waivers", that excuse the
// calls which did not pass from the rules that object to them, and nothing else. There is one waiver for each
// finding. Calls need their [policy.Call.Act]: see [policy.Options.AllActs].
func DraftWaivers(calls iter.Seq2[policy.Call, *policy.Finding], d WaiverDraft) redact.Text {
	var keys []waiverKey
	waived := map[waiverKey][]waivedCall{}
	listed := map[string]bool{}
	leftOut := 0
	for call, f := range calls {
		scope, digest := d.scopeOf(call)
		key := waiverKey{finding: f, scope: scope, rules: yamlList(call.Rules)}
		switch {
		case !f.Objects(), listed[digest+key.rules]:
		case digest == "":
			leftOut++
		default:
			listed[digest+key.rules] = true
			if waived[key] == nil {
				keys = append(keys, key)
			}
			// Rules get committed, so the arguments stay out: they may hold a secret that was not found.
			waived[key] = append(waived[key], waivedCall{digest: digest, comment: redact.Place(call.Place)})
		}
	}

	var y yamlLines
	for _, key := range keys {
		d.addWaiver(&y, key, waived[key])
	}
	if leftOut > 0 {
		y.add("  # %d more are left out; gate rules waive drafts them all", leftOut)
	}
	return y.text()
}

// scopeOf says under which key, and by which digest, a waiver names the call.
func (d WaiverDraft) scopeOf(call policy.Call) (scope, digest string) {
	if d.Pinned || call.AcrossCalls || call.Act == "" {
		return "calls", call.Digest
	}
	return "acts", call.Act
}

func (d WaiverDraft) addWaiver(y *yamlLines, key waiverKey, calls []waivedCall) {
	f := key.finding
	y.add("  # %s", yamlComment(redact.Sprintf("%s: %s: %s", f.Verdict, f.Name(), f.Reasons[0].Text)))
	y.add("  - owner: %s", yamlString(d.Owner))
	y.add("    reason: %s", yamlString(d.Reason))
	y.add("    expires: %s", d.Expires.Format(time.DateOnly))
	y.add("    scope:")
	y.add("      rule: %s", key.rules)
	y.add("      %s:", key.scope)
	for _, call := range calls {
		y.add("        - %q # %s", call.digest, yamlComment(call.comment))
	}
}

func yamlList(texts []redact.Text) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = yamlString(text.String())
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// UnderWaivers puts the items of [DraftWaivers] under their key. If extends names
// some rules, the result is a whole file that extends those.
func UnderWaivers(items redact.Text, extends string) redact.Text {
	var y yamlLines
	if extends != "" {
		y.add("version: 1")
		y.add("extends: %s", yamlString(filepath.ToSlash(extends)))
	}
	y.add("waivers:")
	return redact.Concat(y.text(), items)
}

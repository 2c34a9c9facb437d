package policy

import (
	"cmp"
	"strings"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/assess"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Reason is one rule's part in a ruling.
type Reason struct {
	// Rule is the rule's id as it may be shown. To tell a rule by its id, use [Reason.IsFrom].
	Rule redact.Text `json:"rule"`
	event.Place
	Kind     ReasonKind     `json:"kind"`
	Severity event.Severity `json:"severity"`
	Action   string         `json:"action,omitempty"` // empty if the rule is about the call itself
	Text     redact.Text    `json:"text"`
	Fix      redact.Text    `json:"fix"`
	// Unchecked means that the rule could have refused the call, but could not
	// be evaluated.
	Unchecked bool `json:"unchecked,omitzero"`

	ruleID string
}

// IsFrom reports whether the rule has this id, as the rules file spells it.
func (r Reason) IsFrom(ruleID string) bool { return r.ruleID == ruleID }

// A ReasonKind is the sort of rule behind a reason, for programs to act on.
type ReasonKind = ruleset.ReasonKind

// The kinds of reason.
const (
	ReasonDenied     = ruleset.ReasonDenied
	ReasonPermission = ruleset.ReasonPermission
	ReasonUnmapped   = ruleset.ReasonUnmapped
	ReasonApproval   = ruleset.ReasonApproval // high risk, or an escalate rule
	ReasonNotice     = ruleset.ReasonNotice
	ReasonCap        = ruleset.ReasonCap // a cap or a rolling limit
	ReasonLoop       = ruleset.ReasonLoop
	ReasonSequence   = ruleset.ReasonSequence // after or require
)

const maxReasonBytes = 600

// reasonFor puts a hit into words.
func reasonFor(h assess.Hit) Reason {
	rule, usual := h.Rule, roleWords[h.Rule.Role]
	text, fix := cmp.Or(rule.Reason, rule.Text), cmp.Or(rule.Fix, usual.fix)
	switch {
	case h.IsNotice() && !rule.IsNotice():
		fix = `none is needed while the rule stands under "lower"`
	case rule.IsNotice():
		fix = `none is needed; to have a person approve such calls, name the rule under "raise"`
	case rule.IsBuiltIn() && rule.Role != ruleset.RoleUnmapped:
		fix = "stop the agent from doing this, or accept it with a waiver: gate rules waive drafts one"
	}
	switch {
	case h.IsUnknown() && rule.Role == ruleset.RoleExtra:
		text = rule.Text + ", and " + whyUnknown(h.Unknown)
		fix = causeWords[h.Cause].fix
	case h.IsUnknown():
		text = "cannot tell whether " + rule.Text + ": " + whyUnknown(h.Unknown)
		fix = causeWords[h.Cause].fix
	case h.Action != "" && rule.Role == ruleset.RoleUnmapped:
		text = "no rule covers the action " + h.Action
	case h.Action != "" && rule.Role == ruleset.RoleRisk && rule.Reason == "":
		kind, _ := action.Describe(h.Action)
		text = strings.ToLower(kind.Title) + ", which is high risk"
	}
	return Reason{
		Rule:      redact.Name(rule.ID),
		Place:     rule.Place,
		Kind:      cmp.Or(rule.Kind, usual.kind),
		Severity:  h.Severity(),
		Action:    h.Action,
		Text:      redact.Start(text, maxReasonBytes),
		Fix:       redact.String(fix),
		Unchecked: h.IsUnchecked(),
		ruleID:    rule.ID,
	}
}

func whyUnknown(u cond.Unknown) string {
	field := "the call's content"
	if u.Field != nil && u.Field.Path != cond.AnyField {
		field = u.Field.Path
	}
	return strings.ReplaceAll(causeWords[u.Cause].cause, "FIELD", field)
}

var roleWords = map[ruleset.Role]struct {
	kind ReasonKind
	fix  string
}{
	ruleset.RoleUnmapped:   {ReasonUnmapped, `add the tool under "tools" in the rules, or stop the agent from calling it`},
	ruleset.RolePermission: {ReasonPermission, "add the permission to --permissions if the agent should hold it"},
	ruleset.RoleRisk: {ReasonApproval,
		`have a person approve these calls, or set "risk: low" if the tool is safe to run unattended`},
	ruleset.RoleDeny: {ReasonDenied,
		"stop the agent from making this call, or change the rule if the call is acceptable"},
	ruleset.RoleEscalate: {ReasonApproval, "have a person approve these calls, or narrow the rule"},
	ruleset.RoleNotice:   {kind: ReasonNotice},
	ruleset.RoleLimit:    {ReasonCap, "spread or reduce these calls, or raise the limit"},
	ruleset.RoleLoop:     {ReasonLoop, "find out why the agent repeats itself, or allow more repeats"},
	ruleset.RoleRequire: {ReasonSequence,
		"have the agent make the required call first, as a call of its own, and see it succeed"},
	ruleset.RoleUnclear:    {kind: ReasonDenied},
	ruleset.RoleUnreadable: {kind: ReasonDenied},
	ruleset.RoleExtra:      {ReasonApproval, "have that many people approve these calls"},
}

var causeWords = map[cond.Cause]struct{ cause, fix string }{
	cond.Absent: {"the call has no FIELD",
		"record the field, or guard the rule with {op: exists} if the field is optional"},
	cond.NotCaptured: {"FIELD is unknown, because the arguments were not captured",
		"switch on argument capture in the recorder and run the agent again"},
	cond.Cut: {"FIELD is unknown, because the arguments were cut or left out",
		"record whole arguments: raise the recorder's length limit, or import with these rules"},
	cond.Redacted: {"FIELD was redacted",
		"judge the original recording, or do not compare a secret's value in a rule"},
	cond.Omitted: {"FIELD was left out of the ledger",
		"record with these rules in force, so that their answers are kept, or with --store all"},
	cond.NotNumber: {"FIELD is not a number (a decimal comma, thousands separator, unit or list?)",
		"record it as 1234.5, without separators or a currency sign; for a list, write sum or any_item"},
	cond.NotText: {"FIELD is not text",
		"contains, matches and glob only work on text; use == or in for other values"},
	cond.NotFlag: {"FIELD is text that is neither true nor false",
		`record it as true or false, or compare it with the texts that it can be`},
	cond.Unlike: {"FIELD has the rule's value, but in another shape",
		`name the field inside it, use "contains", or compare with "in"`},
	cond.NoTop: {"FIELD fits the pattern from a folder that may be the project's top",
		`record the project's folder as "cwd", or start the pattern with **/ or with /`},
	cond.Mixed: {"FIELD is a list of which only some items fit",
		"say how many must fit, with any_item or every_item"},
	cond.Untimed: {"the call has no time to place it in a window",
		"record occurred_at for each call"},
	cond.TooSlow: {"the pattern could not be run to its end on FIELD",
		"simplify the pattern: a repeat inside a repeat can take for ever"},
	cond.OtherCurrency: {"FIELD names another currency",
		"convert the amount, or have a person check the call"},
	cond.Unpriced: {"the tool spends, but has no price",
		"say in the rules which argument holds the amount, or give the tool another class"},
	cond.UnclearActions: {"its actions could not be worked out",
		"have the agent write the command out, record whole arguments, or review the call and waive it"},
	cond.Unreadable: {"its recorder could not read it",
		"see the note on its line; for gate proxy, use an API that it reads, or name the path with --allow-path"},
	cond.NotShown: {"the call does not spell out FIELD",
		"have the agent write it out, or review the call and waive it"},
	cond.NoTool: {"the record does not say of which tool it is the result",
		`give the result its tool's "name", or the id of a call that has no outcome of its own`},
	cond.NoOutcome: {"the record does not say whether it succeeded before this",
		"record the outcome of each call, and have the agent wait for it"},
	cond.EarlierCall: {"an earlier call was not recorded well enough to say",
		"record whole arguments, and guard optional fields with {op: exists}"},
	cond.LeftOut: {"the ledger left out a kind of event that this rule looks at",
		"judge the original recording, or import or record it again with --rules FILE"},
	cond.OtherOrder: {"the record leaves the order or the sessions of its events in doubt",
		`name the time "occurred_at" and the session "session", and list the oldest event first`},
	cond.NoEarlier: {"no earlier event has a value to compare FIELD with",
		"have the agent look it up first, and refuse the call without that by a rule with not_in"},
	cond.NoResult: {"the record lacks the result of an earlier call",
		"record what each tool returned, and have the agent wait for it"},
	cond.NoPrompt: {"the record has no prompt for this session",
		"record the user's words as an event of the kind prompt"},
	cond.NotKept: {"the ledger has neither an earlier value nor a digest to compare with",
		"record the whole session in one place with these rules in force, or judge the original recording"},
	cond.Pruned: {"earlier calls that count were removed from the ledger",
		"keep ledgers for longer, or record with these rules in force, so that their answers are kept"},
}

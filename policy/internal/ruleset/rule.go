package ruleset

import (
	"strings"
	"time"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/decimal"
)

// PackPrefix starts the name of a built-in pack.
const PackPrefix = "pack:"

// MaxApprovers is the most people that a rule can ask for.
const MaxApprovers = 5

// NoticeSeverity is that of a notice which states none.
const NoticeSeverity = event.Low

// A Rule is one thing that can count against a call.
type Rule struct {
	ID string
	event.Place
	Index int
	Role  Role
	// Verdict is what the call gets when the rule fires. It is Pass for a notice,
	// and for a rule that only raises the number of approvers.
	Verdict       Verdict
	Approvers     int
	Severity      event.Severity
	Reversibility event.Reversibility // of its entry
	When          cond.Condition      // on the event that it judges, if it needs no sum or repeat
	// Review means that only a review approves a call, and what the record says does not.
	Review bool
	// Generated marks a rule that follows from a threshold, and that nobody wrote.
	Generated bool

	Text   string     // what the rule says, in words
	About  string     // what it applies to and when, in full and without its numbers
	Reason string     // its author's words, if any
	Kind   ReasonKind // if not the role's
	Fix    string     // if not the role's

	// At most one of these is set, on a rule that looks across calls.
	After   *Selector
	Limit   *Limit
	Loop    *Loop
	Require *Requirement
	// Relates means that its condition compares with earlier events. It may have After too.
	Relates bool
	// FollowsSecrets means that a call on which it fires holds a secret, whatever that looks like.
	FollowsSecrets bool
	// Key names such a rule in [event.Facts], by what it says.
	Key string

	pinned string // its pin, if the set has waivers
}

// pinLength is that of the digest in a [Rule.Reference].
const pinLength = 8

// Reference names the rule in a waiver. An id that is only a position would pass
// to another rule when one is put before it, so a digest of what it says is added.
func (r *Rule) Reference() string {
	isPlain := !strings.ContainsAny(r.ID, "*?!")
	if isPlain && (r.IsBuiltIn() || strings.TrimRight(r.ID, "0123456789") == r.ID) {
		return r.ID
	}
	return strings.NewReplacer("*", "…", "?", "…", "!", "…").Replace(r.ID) + r.pin()
}

func (r *Rule) pin() string {
	return "@" + event.Digest("", r.About, r.Text, r.Verdict.String())[:pinLength]
}

func (r *Rule) isPinnedBy(p Pattern) bool {
	return strings.HasSuffix(p.Text, r.pinned)
}

// IsBuiltIn reports whether the rule is a pack's.
func (r *Rule) IsBuiltIn() bool { return strings.HasPrefix(r.File, PackPrefix) }

// IsNotice reports whether the rule is only shown when it fires.
func (r *Rule) IsNotice() bool {
	return r.Verdict == Pass && r.Role != RoleListed && r.Role != RoleExtra
}

// CanBeLowered reports an approval that may become a notice. A gap in the rules may not.
func (r *Rule) CanBeLowered() bool { return r.Verdict == Approval && r.Role != RoleUnmapped }

// LooksAcross reports whether the rule depends on other events than the one judged.
func (r *Rule) LooksAcross() bool { return r.Relates || r.MindsRepeats() }

// MindsRepeats reports whether it matters how often, and in which order, one call's actions happen.
func (r *Rule) MindsRepeats() bool {
	return r.After != nil || r.Limit != nil || r.Loop != nil || r.Require != nil
}

// A Role is what a rule does. Reasons are listed in this order.
type Role uint8

// The roles.
const (
	RoleListed Role = iota
	RoleUnmapped
	RolePermission
	RoleRisk
	RoleDeny
	RoleEscalate
	RoleNotice
	RoleLimit
	RoleLoop
	RoleRequire
	RoleUnclear
	RoleUnreadable
	RoleTrust
	RoleExtra
)

// A Verdict is what would have happened to a call. Greater is worse.
type Verdict uint8

// The verdicts.
const (
	Pass Verdict = iota
	Approval
	Refused
)

var verdictNames = []string{Pass: "pass", Approval: "approval", Refused: "refused"}

func (v Verdict) String() string { return verdictNames[v] }

// MarshalText writes the verdict's name.
func (v Verdict) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// A ReasonKind is the sort of rule behind a reason, for programs to act on.
type ReasonKind string

// The kinds of reason.
const (
	ReasonDenied     ReasonKind = "denied"
	ReasonPermission ReasonKind = "permission"
	ReasonUnmapped   ReasonKind = "unmapped"
	ReasonApproval   ReasonKind = "approval"
	ReasonNotice     ReasonKind = "notice"
	ReasonCap        ReasonKind = "cap"
	ReasonLoop       ReasonKind = "loop"
	ReasonSequence   ReasonKind = "sequence"
)

// A Limit bounds a sum: of a field over a rolling window or, as a cap, of calls
// or spend over a session or a calendar day.
type Limit struct {
	Rule    *Rule
	Index   int
	Measure string // a field's path, or MeasureCalls or MeasureSpend
	Amount  *Price // nil for a cap
	Per     string
	Window  time.Duration // zero for a cap
	Max     decimal.Number
	// Scope says who has a total of their own. It is empty if all share one.
	Scope string
	Costs *Costs // of a cap on spend, if results can state theirs
}

// What a cap measures, and over what.
const (
	MeasureCalls = "calls"
	MeasureSpend = "spend"
	PerSession   = "session"
	PerDay       = "day"
)

// The scopes of a limit.
const (
	ScopeAgent   = "agent"
	ScopeSession = "session"
)

// NeedsTime reports whether the limit depends on when a call was made.
func (l *Limit) NeedsTime() bool { return l.Per != PerSession }

// CountsCalls reports whether the limit is a cap on the number of calls.
func (l *Limit) CountsCalls() bool { return l.Amount == nil && l.Measure == MeasureCalls }

// A Requirement is a call that must have succeeded.
type Requirement struct {
	Call *Selector
	// After selects the events that make it due. Without it, it always is.
	After *Selector
	// AtEnd means that it must be met by the end of the session.
	AtEnd bool
}

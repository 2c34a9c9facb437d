package bundle

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/attestation/canonical"
)

// The types of record that have a meaning here.
const (
	tenantCreated   = "tenant.created"
	policyActivated = "policy.activated"

	changeProposed = "change.proposed"
	changeApproved = "change.approved"
	changeRejected = "change.rejected"
	changeApplied  = "change.applied"

	actionProposed  = "action.proposed"
	actionDenied    = "action.denied"
	actionApproved  = "action.approved"
	actionRejected  = "action.rejected"
	actionExpired   = "action.expired"
	actionExecuting = "action.executing"
	actionExecuted  = "action.executed"
	actionFailed    = "action.failed"
	// actionObserved is a dry run's verdict on a call that nobody gated.
	actionObserved = "action.observed"

	// Only bundles made from gate ledgers have these.
	ledgerEvent   = "ledger.event"
	ledgerRevised = "ledger.revised"
	ledgerMissing = "ledger.missing"
)

// maxSeconds keeps a time within four-digit years.
const maxSeconds = 2.5e11

// A record is what the checks read of a body. Only tenant and prev share the
// body's memory.
type record struct {
	seq          int64
	tenant, prev string
	kind         string
	at           time.Time

	id, by, tool, agent string
	groups              []string
	// needed is a number of approvals, or a quorum.
	needed     int64
	policyHash string
	policy     *policy
	decision   Decision
	line       Line
	objected   *Objected
}

// A policy is what a rules file says about approvals.
type policy struct {
	hash, change string
	tools        map[string]toolPolicy
}

type toolPolicy struct {
	highRisk bool
	required int64
	groups   map[string]bool
}

// names counts the tools and groups that must be remembered of the record.
func (r *record) names() int {
	n := len(r.groups)
	if r.policy != nil {
		for _, tool := range r.policy.tools {
			n += 1 + len(tool.groups)
		}
	}
	return n
}

// fields reads an object's members, and remembers the first that is wrong.
type fields struct {
	gjson.Result
	err error
}

func (f *fields) wrong(name, want string) {
	if f.err == nil {
		f.err = fmt.Errorf("%q is missing or is not %s", name, want)
	}
}

const (
	required = true
	optional = false
)

func (f *fields) text(name string, needed bool) string {
	value := f.Get(name)
	if value.Type != gjson.String && (needed || value.Type != gjson.Null) {
		f.wrong(name, "text")
	}
	return strings.Clone(value.Str)
}

func (f *fields) number(name string, needed bool) int64 {
	value := f.Get(name)
	n, err := strconv.ParseInt(value.Raw, 10, 64)
	if err != nil && (needed || value.Type != gjson.Null) {
		f.wrong(name, "a whole number")
	}
	return n
}

func (f *fields) id() string {
	if value := f.Get("id"); value.Type == gjson.Number {
		return strings.Clone(value.Raw)
	}
	return f.text("id", required)
}

func (f *fields) list(name string) (texts []string) {
	value := f.Get(name)
	if !value.IsArray() {
		if value.Type != gjson.Null {
			f.wrong(name, "a list")
		}
		return nil
	}
	for item := range value.Values() {
		texts = append(texts, strings.Clone(item.String()))
	}
	return texts
}

// parseRecord takes valid JSON without duplicate keys.
func parseRecord(body string) (record, error) {
	var r record
	var data, seq, tenant, prev, kind gjson.Result
	top := gjson.Parse(body)
	if !top.IsObject() {
		return r, errors.New("its body is not an object")
	}
	for name, value := range top.All() {
		switch name.Str {
		case "at":
			if 0 < value.Num && value.Num < maxSeconds {
				r.at = time.UnixMilli(int64(math.Round(value.Num * 1000))).UTC()
			}
		case "data":
			data = value
		case "prev":
			prev = value
		case "seq":
			seq = value
		case "tenant":
			tenant = value
		case "type":
			kind = value
		}
	}
	if !data.Exists() || !seq.Exists() || !tenant.Exists() || !prev.Exists() || kind.Type != gjson.String {
		return r, errors.New("its body lacks one of data, prev, seq, tenant and type")
	}
	r.tenant = tenant.Str
	r.prev = prev.Str
	r.kind = strings.Clone(kind.Str)
	var err error
	if r.seq, err = strconv.ParseInt(seq.Raw, 10, 64); err != nil {
		r.seq = -1
	}
	f := fields{Result: data}
	r.readData(&f)
	return r, f.err
}

func (r *record) readData(f *fields) {
	switch r.kind {
	case tenantCreated:
		r.needed = max(f.Get("admin_quorum").Int(), f.Get("quorum").Int())
	case policyActivated:
		r.policyHash = f.text("policy_hash", required)
		r.policy = readPolicy(f)
	case changeProposed:
		r.id = f.id()
		r.by = f.text("by", required)
		r.needed = f.number("quorum", required)
	case changeApproved:
		r.id = f.id()
		r.by = f.text("by", required)
	case actionProposed, actionDenied:
		r.id = f.id()
		r.tool = f.text("tool", optional)
		r.agent = f.text("agent", optional)
		r.policyHash = f.text("policy_hash", optional)
		r.needed = f.number("approvals_required", optional)
	case actionApproved:
		r.id = f.id()
		r.by = f.text("by", required)
		r.groups = f.list("groups")
		r.needed = f.number("of", optional)
	case actionObserved, ledgerEvent, ledgerRevised, ledgerMissing:
		if !f.IsObject() {
			f.wrong("data", "an object")
		}
		line := f.Get("line")
		r.line = Line{Hash: strings.Clone(line.Get("hash").Str), Prev: line.Get("prev").Str, Seq: line.Get("seq").Int()}
		r.decision = Decision(strings.Clone(f.Get("decision").Str))
		r.policyHash = f.Get("policy_hash").Str
		r.objected = objectedIn(r, f)
	default:
		if strings.HasPrefix(r.kind, "action.") || strings.HasPrefix(r.kind, "change.") {
			r.id = f.id()
			r.by = strings.Clone(f.Get("by").Str)
		}
	}
}

func readPolicy(f *fields) *policy {
	rules := f.Get("policy")
	hash, err := Digest(rules.Raw)
	if err != nil || !rules.IsObject() {
		f.wrong("policy", "an object")
		return nil
	}
	// agentdryrun's gateway names the change in "via".
	change := cmp.Or(f.Get("change").String(), f.Get("via").String())
	p := &policy{hash: hash, change: strings.Clone(change), tools: map[string]toolPolicy{}}
	for name, entry := range rules.Get("tools").All() {
		tool := toolPolicy{
			highRisk: entry.Get("risk").Str != "low",
			required: max(1, entry.Get("approvals.required").Int()),
		}
		for group := range entry.Get("approvals.groups").Values() {
			if tool.groups == nil {
				tool.groups = map[string]bool{}
			}
			tool.groups[strings.Clone(group.String())] = true
		}
		p.tools[strings.Clone(name.Str)] = tool
	}
	return p
}

// Digest is the SHA-256 of a JSON value in canonical form, in hex.
func Digest(json string) (string, error) {
	text, err := canonical.Append(nil, []byte(json), canonical.Bundle)
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:]), err
}

package ruleset

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Loop objects to a call that its session keeps making.
type Loop struct {
	Repeats, ReadRepeats, Window int
	Ignore                       []string // keys at any depth, or dotted paths
	// A cycle is a sequence of up to CycleLength calls that comes CycleRepeats
	// times in a row. Without CycleRepeats, none is looked for.
	CycleRepeats, CycleLength int
}

// attemptKeys differ from one attempt to the next by design. Other ids do not:
// updating three customers is no loop.
var attemptKeys = []string{"requestid", "idempotencykey", "nonce", "traceid", "correlationid"}

// fingerprintBytes are enough to tell the calls of one window apart.
const fingerprintBytes = 6

// Key names the loop's fingerprints in [event.Facts].
func (l *Loop) Key() string { return strings.Join(append([]string{"_repeat"}, l.Ignore...), " ") }

// Fingerprint is the same for calls that differ only in what a retry would
// change. With a cause, calls that differ may share it too.
func (l *Loop) Fingerprint(e *event.Event) (string, cond.Cause) {
	if stored := l.stored(e); stored != "" {
		return stored, cond.Known
	}
	// Redacted, so that a ledger gives the verdicts that its recorder gave.
	args := redact.StoredJSON(e.Args.JSON)
	sum := l.digest(e.Tool, args)
	cause := cond.Wholeness(&e.Args)
	if redact.HasNumberMarker(args) {
		// Payments to three accounts are no loop. One byte tells them apart, and gives no number away.
		withNumbers := redact.SecretsInJSON(e.Args.JSON)
		sum[0] = l.digest(e.Tool, withNumbers)[0]
		if withNumbers == args {
			cause = max(cause, cond.Redacted)
		}
	}
	return hex.EncodeToString(sum[:fingerprintBytes]), cause
}

func (l *Loop) digest(tool, args string) [sha256.Size]byte {
	text := appendPart(make([]byte, 0, len(args)+100), tool)
	return sha256.Sum256(l.normalise(text, gjson.Parse(args), ""))
}

func (l *Loop) stored(e *event.Event) string {
	switch {
	case e.Facts != nil && e.Facts.Repeats != nil:
		return e.Facts.Repeats[l.Key()]
	case e.Args.Partial: // a ledger without facts has it among the arguments
		return gjson.Get(e.Args.JSON, gjson.Escape(l.Key())).Str
	}
	return ""
}

func (l *Loop) normalise(out []byte, v gjson.Result, path string) []byte {
	switch {
	case v.IsObject():
		return l.normaliseObject(out, v, path)
	case v.IsArray():
		out = append(out, '[')
		for item := range v.Values() {
			out = l.normalise(out, item, path)
		}
		return append(out, ']')
	case v.Type == gjson.Number && strings.ContainsAny(v.Raw, ".eE"):
		return appendPart(out, strconv.FormatFloat(v.Num, 'f', -1, 64))
	case v.Type != gjson.String:
		return appendPart(out, v.Raw)
	case isTimestamp(v.Str):
		return appendPart(out, "<time>")
	}
	return appendPart(out, strings.ToLower(strings.Join(strings.Fields(v.Str), " ")))
}

func (l *Loop) normaliseObject(out []byte, object gjson.Result, path string) []byte {
	type member struct{ key, raw string }
	members := make([]member, 0, 8)
	for key, value := range object.All() {
		if !l.ignores(path, key.Str) {
			members = append(members, member{key: key.Str, raw: value.Raw})
		}
	}
	slices.SortFunc(members, func(a, b member) int { return cmp.Compare(a.key, b.key) })
	out = append(out, '{')
	for _, m := range members {
		value := gjson.Parse(m.raw)
		below := ""
		if value.Type == gjson.JSON {
			below = path + m.key + "."
		}
		out = appendPart(out, m.key)
		out = l.normalise(out, value, below)
	}
	return append(out, '}')
}

// appendPart writes the length first, so that two parts cannot run together.
func appendPart(out []byte, text string) []byte {
	out = strconv.AppendInt(out, int64(len(text)), 10)
	out = append(out, ':')
	return append(out, text...)
}

func (l *Loop) ignores(path, key string) bool {
	if slices.Contains(l.Ignore, key) || path != "" && slices.Contains(l.Ignore, path+key) {
		return true
	}
	return slices.Contains(attemptKeys, strings.ReplaceAll(event.ColumnName(key), "_", ""))
}

// isTimestamp reports a date with a time of day. A date alone is taken to be meant.
func isTimestamp(text string) bool {
	const layout = "2006-01-02T15:04:05"
	if len(text) < len(layout) || text[4] != '-' {
		return false
	}
	text = strings.Replace(text, " ", "T", 1)
	_, zonedErr := time.Parse(time.RFC3339, text)
	_, localErr := time.Parse(layout, text)
	return zonedErr == nil || localErr == nil
}

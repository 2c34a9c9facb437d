package spans

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/jsonval"
)

// A span is an OpenTelemetry span or log record, out of whatever container.
type span struct {
	name             string
	attributes       []attribute
	failed, isServer bool
	// errorText is the message of its status.
	errorText string
	// isSummary is set by a container that knows the span is not a model's own.
	isSummary bool
	// hasRequestInEvent means that the body of an event, which is not read, speaks of a call.
	hasRequestInEvent bool
	// hasLostAttributes means that a limit on their number has dropped some.
	hasLostAttributes bool
	// longest is found when it is first needed.
	longest *longestText
}

type attribute struct {
	key   string
	value gjson.Result
	// pair is an OTLP key and value, until the value is asked for.
	pair jsonval.Raw
}

func (a *attribute) get() gjson.Result {
	if a.pair != "" {
		a.value = otlpValue(a.pair)
		a.pair = ""
	}
	return a.value
}

// has reports whether a KEY or a KEY#PATH names the attribute. Most do not, and their lengths alone show it.
func (a *attribute) has(key string) bool {
	n := len(a.key)
	return (len(key) == n || len(key) > n && key[n] == '#') && key[:n] == a.key
}

// at returns what the attribute holds at a key that it has.
func (a *attribute) at(key string) gjson.Result {
	if len(key) == len(a.key) {
		return a.get()
	}
	return jsonval.String(textOf(gjson.Get(textOf(a.get()), key[len(a.key)+1:])))
}

func (s *span) set(key string, value gjson.Result) {
	s.attributes = append(s.attributes, attribute{key: key, value: value})
}

// get returns the first of the attributes that holds something.
func (s *span) get(keys ...string) gjson.Result {
	for _, key := range keys {
		for i := range s.attributes {
			if a := &s.attributes[i]; a.has(key) {
				if v := a.at(key); jsonval.IsSet(v) {
					return v
				}
			}
		}
	}
	return gjson.Result{}
}

// mayHold reports whether one of the attributes has one of the words. It decodes none, which spares long ones.
func (s *span) mayHold(keys []string, words ...string) bool {
	for i := range s.attributes {
		a := &s.attributes[i]
		if slices.Contains(keys, a.key) && slices.ContainsFunc(words, func(word string) bool {
			return strings.Contains(cmp.Or(string(a.pair), textOf(a.value)), word)
		}) {
			return true
		}
	}
	return false
}

// getOr is get with keys to fall back on.
func (s *span) getOr(keys, others []string) gjson.Result {
	if v := s.get(keys...); v.Exists() {
		return v
	}
	return s.get(others...)
}

// textOf is a string's text, or else the value's JSON.
func textOf(v gjson.Result) string { return cmp.Or(v.Str, v.Raw) }

func (s *span) follows(c *convention) bool {
	v := s.get(c.marker)
	if !v.Exists() {
		return false
	}
	isValue := func(value string) bool { return strings.EqualFold(value, textOf(v)) }
	return c.values == nil || slices.ContainsFunc(c.values, isValue)
}

func (s *span) followsAny(markers []convention) bool {
	for i := range markers {
		if s.follows(&markers[i]) {
			return true
		}
	}
	return false
}

// addEvent keeps an event's attributes as EVENT/KEY.
func (s *span) addEvent(name string, attributes []attribute) {
	if name == "exception" {
		s.failed = true
	}
	for _, a := range attributes {
		if name != "gen_ai.client.inference.operation.details" { // whose attributes are the span's own
			a.key = name + "/" + a.key
		}
		s.attributes = append(s.attributes, a)
	}
}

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
	// wrapped is an OTLP key and value, decoded only if it is asked for.
	wrapped bool
}

func (a *attribute) get() gjson.Result {
	if a.wrapped {
		a.value = otlpValue(a.value)
		a.wrapped = false
	}
	return a.value
}

func (s *span) set(key string, value gjson.Result) {
	s.attributes = append(s.attributes, attribute{key: key, value: value})
}

// get returns the first of the attributes that holds something.
func (s *span) get(keys ...string) gjson.Result {
	for _, key := range keys {
		if v, _ := find(s.attributes, key); v.Exists() {
			return v
		}
	}
	return gjson.Result{}
}

// mayHold reports whether one of the attributes has one of the words. It decodes none, which spares long ones.
func (s *span) mayHold(keys []string, words ...string) bool {
	for i := range s.attributes {
		a := &s.attributes[i]
		if slices.Contains(keys, a.key) && slices.ContainsFunc(words, func(word string) bool {
			return strings.Contains(textOf(a.value), word)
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

// find returns what a KEY or a KEY#PATH holds, and the attributes after it.
func find(attributes []attribute, key string) (gjson.Result, []attribute) {
	for i := range attributes {
		// Most keys are not there, and their lengths alone show it.
		n := len(attributes[i].key)
		if len(key) < n || len(key) > n && key[n] != '#' || key[:n] != attributes[i].key {
			continue
		}
		v := attributes[i].get()
		if len(key) > n {
			v = jsonval.String(textOf(gjson.Get(textOf(v), key[n+1:])))
		}
		if jsonval.IsSet(v) {
			return v, attributes[i+1:]
		}
	}
	return gjson.Result{}, nil
}

// textOf is a string's text, or else the value's JSON.
func textOf(v gjson.Result) string { return cmp.Or(v.Str, v.Raw) }

func (s *span) follows(c *convention) bool {
	v := s.get(c.marker)
	isValue := func(value string) bool { return strings.EqualFold(value, textOf(v)) }
	return v.Exists() && (c.values == nil || slices.ContainsFunc(c.values, isValue))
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

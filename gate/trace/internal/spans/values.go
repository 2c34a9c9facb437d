package spans

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/policy/event"
)

// appendAttributes takes a list of keys and values, or a map.
func appendAttributes(list []attribute, v gjson.Result) []attribute {
	if !v.IsArray() {
		return appendNested(list, "", v, 0)
	}
	for pair := range jsonval.Raw(v.Raw).Items() {
		list = append(list, attribute{key: pair.Get("key").Str(), pair: pair})
	}
	return list
}

// appendNested takes a map, which may be nested where the keys have dots.
func appendNested(list []attribute, prefix string, v gjson.Result, depth int) []attribute {
	const maxDepth = 10
	if v.Type != gjson.JSON || depth > maxDepth {
		return list
	}
	v.ForEach(func(key, value gjson.Result) bool {
		name := prefix + key.String()
		list = append(list, attribute{key: name, value: value})
		if !strings.Contains(key.Str, ".") && (depth > 0 || slices.Contains(nestedKeys, name)) {
			list = appendNested(list, name+".", value, depth+1)
		}
		return true
	})
	return list
}

// nestedKeys are the first parts of the attributes that are worth finding in a nested map.
var nestedKeys = []string{
	"gen_ai", "openinference", "llm", "tool", "input", "output", "session", "traceloop", "ai", "mcp",
}

// otlpValue decodes the value of {"key": …, "value": …}.
func otlpValue(pair jsonval.Raw) gjson.Result {
	if text := pair.Get("value", "stringValue"); text != "" {
		return text.Value()
	}
	return anyValue(pair.Get("value").Value(), 0)
}

// anyValue turns OTLP's typed value into plain JSON.
func anyValue(v gjson.Result, depth int) gjson.Result {
	if !v.IsObject() { // Jaeger's values are plain
		return v
	}
	for kind, value := range v.All() { // it has one member
		switch kind.Str {
		case "intValue", "int_value":
			if number := gjson.Parse(value.Str); number.Type == gjson.Number && gjson.Valid(value.Str) {
				return number
			}
		case "arrayValue", "array_value":
			return nestedValue(value, false, depth)
		case "kvlistValue", "kvlist_value":
			return nestedValue(value, true, depth)
		}
		return value
	}
	return gjson.Result{}
}

func nestedValue(v gjson.Result, isMap bool, depth int) gjson.Result {
	if depth > maxValueDepth {
		return tooDeep()
	}
	var items []string
	for _, item := range jsonval.Elements(v.Get("values")) {
		key := ""
		if isMap {
			key = event.Quote(item.Get("key").Str) + ":"
			item = item.Get("value")
		}
		items = append(items, key+cmp.Or(anyValue(item, depth+1).Raw, "null"))
	}
	return structuredValue(isMap, items)
}

// maxValueDepth bounds the work on a typed value.
const maxValueDepth = 64

// tooDeep stands for what lies below, and makes its argument unknown.
func tooDeep() gjson.Result { return gjson.Parse(hiddenMarks[0]) }

// structuredValue is JSON held as text, since a key may appear twice in it.
func structuredValue(isMap bool, items []string) gjson.Result {
	text := "[" + strings.Join(items, ",") + "]"
	if isMap {
		text = "{" + text[1:len(text)-1] + "}"
	}
	return gjson.Result{Type: gjson.String, Str: text, Raw: text}
}

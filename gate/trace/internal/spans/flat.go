package spans

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/event"
)

// flatFields give the last part of a flattened key its name in a message.
var flatFields = []struct{ ending, name string }{
	{"name", "name"}, {"arguments", "arguments"}, {"arguments_json", "arguments"}, {"id", "id"},
	{"role", "role"}, {"content", "content"}, {"text", "content"},
}

// A flatItem is a message or one of its calls, as the key of an attribute numbers them.
type flatItem struct{ message, call string }

// compare orders by number: a shorter one is smaller.
func (a flatItem) compare(b flatItem) int {
	return cmp.Or(
		cmp.Compare(len(a.message), len(b.message)), cmp.Compare(a.message, b.message),
		cmp.Compare(len(a.call), len(b.call)), cmp.Compare(a.call, b.call))
}

// parseFlatKey takes a key without its prefix. field is empty for one that is of no use.
func parseFlatKey(key string) (item flatItem, field string) {
	if strings.HasSuffix(key, "tool_call_id") {
		return item, ""
	}
	for _, f := range flatFields {
		start, ok := strings.CutSuffix(key, f.ending)
		if !ok || !strings.HasSuffix(start, ".") && !strings.HasSuffix(start, "_call_") {
			continue
		}
		number, rest, _ := strings.Cut(start, ".")
		item.message = number
		if strings.Contains(rest, "_call") {
			item.call = strings.TrimSuffix(rest, "function.")
		}
		return item, f.name
	}
	return item, ""
}

// A flatField is an attribute that is one field of an item.
type flatField struct {
	item      flatItem
	name      string
	attribute *attribute
}

// flatFieldsUnder lists the attributes under keys such as
// llm.output_messages.0.message.tool_calls.1.tool_call.function.name, in the order of their items.
func (s *span) flatFieldsUnder(prefix string) []flatField {
	var fields []flatField
	for i := range s.attributes {
		key, ok := strings.CutPrefix(s.attributes[i].key, prefix)
		if !ok {
			continue
		}
		if item, name := parseFlatKey(key); name != "" {
			fields = append(fields, flatField{item: item, name: name, attribute: &s.attributes[i]})
		}
	}
	slices.SortStableFunc(fields, func(a, b flatField) int { return a.item.compare(b.item) })
	return fields
}

// unflatten puts the fields together into messages and calls. It decodes no more than are taken.
func unflatten(fields []flatField) iter.Seq[gjson.Result] {
	return func(yield func(gjson.Result) bool) {
		listed := map[string]bool{}
		f := map[string]string{}
		for i, field := range fields {
			f[field.name] += textOf(field.attribute.get())
			if i+1 < len(fields) && fields[i+1].item == field.item {
				continue
			}

			json := flatJSON(field.item, f)
			isListedTwice := field.item.call != "" && f["id"] != "" && listed[json] // as some do
			if !isListedTwice && !yield(gjson.Parse(json)) {
				return
			}
			listed[json] = true
			clear(f)
		}
	}
}

func flatJSON(item flatItem, f map[string]string) string {
	if item.call == "" {
		return event.Fields("role", f["role"], "content", f["content"]).JSON
	}
	return event.Fields("type", "tool_call", "id", f["id"], "name", f["name"], "arguments", f["arguments"]).JSON
}

// flatList is the list of the messages under a prefix, if there are any.
func (s *span) flatList(prefix string) gjson.Result {
	fields := s.flatFieldsUnder(prefix)
	if fields == nil {
		return gjson.Result{}
	}
	var messages []string
	for message := range unflatten(fields) {
		messages = append(messages, message.Raw)
	}
	return gjson.Parse("[" + strings.Join(messages, ",") + "]")
}

package flow_test

import (
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/internal/flow"
)

func keysOf(parts iter.Seq[flow.Part]) map[string]bool {
	keys := map[string]bool{}
	for part := range parts {
		keys[part.Key] = true
	}
	return keys
}

// Whatever a value is, it must be known again where it is quoted whole.
func FuzzAValueIsFoundInATextThatQuotesIt(f *testing.F) {
	for _, value := range []string{
		"Ada Byron", "https://a@b.example:8/x?y=%41#z", "+1 (415) 555-0100", "DE89 3704 0044 0532 0130 00", "1,200.50",
		"東京都 \xff\xfe", "a|b\n1|2", "QWRhIEJ5cm9u", `\ud83d&#64;`, "- a: [1, {b: c}]", "to:kim@shop.example.", "://", "499!", ".01",
	} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		leaf := flow.Leaf{Result: gjson.Result{Type: gjson.String, Str: value}, Name: "recipient"}
		text := "as in ( " + value + " ) here"

		windows := keysOf(flow.Windows(text))
		phrases := slices.Collect(flow.Phrases(leaf))
		// Two digits are too few to follow, though a number such as .01 is followed as 0.01.
		isTooShort := len(strings.Trim(value, " \t\r\n+-.")) < 3
		if len(phrases) > 0 && !isTooShort && !slices.ContainsFunc(phrases, func(p flow.Part) bool { return windows[p.Key] }) {
			t.Errorf("the text does not contain any of %q", phrases)
		}
		mentions := keysOf(flow.Mentions(text))
		for _, part := range flow.Sought(value) {
			if !mentions[part.Key] {
				t.Errorf("%q is not from the text", part.Key)
			}
		}
		if structure := flow.Structure(value); structure.Exists() && !gjson.Valid(structure.Raw) {
			t.Errorf("its structure is %s", structure.Raw)
		}
		for _, part := range slices.Concat(flow.Addresses(leaf), flow.Lone(value), flow.Secrets("", value)) {
			if part.Key == "" {
				t.Errorf("%q has an empty part", value)
			}
		}
	})
}

package jsonval_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/jsonval"
)

type member struct {
	key, raw, text string
	index          int
}

// checkAgainstGJSON compares the members or items of a value, and those of theirs.
func checkAgainstGJSON(t *testing.T, json string) {
	t.Helper()
	var got, want []member
	for key, value := range jsonval.Raw(json).Members() {
		got = append(got, member{key: key.Str, index: key.Index, raw: value.Value().Raw, text: value.Value().Str})
	}
	for item := range jsonval.Raw(json).Items() {
		got = append(got, member{raw: item.Value().Raw, text: item.Str()})
	}
	if parsed := gjson.Parse(json); parsed.Type == gjson.JSON {
		for key, value := range parsed.All() {
			want = append(want, member{key: key.Str, index: key.Index, raw: value.Raw, text: value.Str})
		}
	}
	for key, value := range jsonval.Raw(json).Members() {
		first := slices.IndexFunc(want, func(m member) bool { return m.key == key.Str })
		if found := jsonval.Raw(json).Get(key.Str); first < 0 || string(found) != want[first].raw {
			t.Fatalf("in %s, %q is %s, and one member of that name is %s", json, key.Str, found, value)
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("in %s\ngot  %+v\nwant %+v", json, got, want)
	}
	for _, m := range got {
		checkAgainstGJSON(t, m.raw)
	}
}

func FuzzRawReadsAsGJSONDoes(f *testing.F) {
	f.Add(`{"a":1,"b\"":"x\\","c":[{"d":"}]\"\\\""},-1.5e3,true,null,[]],"\u0065":"\ud83d\ude00\ud83d","":{}}`)
	f.Add("[ \"a\\n\\t\\/\\b\\f\\r\\u00fc\\u001b\" ,\n{ \"b\" : false } , \"\" , 7 ]")
	f.Fuzz(func(t *testing.T, json string) {
		json = strings.TrimSpace(json)
		for _, value := range jsonval.Raw(json).Members() { // whatever it is, nothing panics
			value.Value()
		}
		if len(json) > 300 || !gjson.Valid(json) {
			return
		}
		for length := range len(json) + 1 {
			checkAgainstGJSON(t, json[:length])
		}
	})
}

func TestAnObjectAnswersAsGJSONDoes(t *testing.T) {
	v := gjson.Parse(`{"a":null,"b":{"c":[1,{"d":2}]},"text":"{\"c\":1}","n":0}`)
	for _, path := range []string{"a", "a.c", "b", "b.c.1.d", "b.x", "text", "text.c", "n", "n.c", "none", "none.c"} {
		if got, want := jsonval.ObjectOf(v).Get(path), v.Get(path); got.Raw != want.Raw || got.Type != want.Type {
			t.Errorf("%s: got %q, want %q", path, got.Raw, want.Raw)
		}
	}
	if got := jsonval.ObjectOf(v).First("none", "a", "n", "b").Raw; got != "0" {
		t.Errorf("the first is %q", got)
	}
}

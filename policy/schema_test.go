package policy_test

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/internal/doc"
)

const schemaFile = "../docs/rules.schema.json"

func readText(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func parseDocument(t *testing.T, text string) *doc.Node {
	t.Helper()
	documents, err := doc.Parse("rules.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return documents[0]
}

func validator(t *testing.T) func(json string) error {
	schema, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	return func(json string) error {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(json))
		if err != nil {
			t.Fatal(err)
		}
		return schema.Validate(value)
	}
}

// mutate calls try with the tree changed in one place, for every place: each key
// misspelt and removed, each list emptied, and each value swapped for others.
func mutate(n *doc.Node, others []*doc.Node, path string, try func(change string)) {
	was := *n
	for _, other := range others {
		*n = *other
		try(path + " = " + other.JSON())
	}
	*n = was
	for i, m := range was.Members {
		n.Members = slices.Delete(slices.Clone(was.Members), i, i+1)
		try(path + " without " + m.Key)
		n.Members = append(n.Members, doc.Member{Key: m.Key + "x", Value: m.Value})
		try(path + " with " + m.Key + "x")
		n.Members = was.Members
		mutate(m.Value, others, path+"."+m.Key, try)
	}
	for _, item := range n.Items {
		mutate(item, others, path+"[]", try)
	}
}

// beyondSchema are the mistakes that take more than one value to see.
var beyondSchema = regexp.MustCompile(`cannot read|can only tighten|can never fire|cannot look at earlier|has no "field"|any\[1\]\.value\S* cannot be`)

func TestSchemaAgreesWithTheParser(t *testing.T) {
	t.Parallel()
	validate := validator(t)
	whole := parseDocument(t, readText(t, "testdata/every_key.yaml"))
	top := whole
	others := parseDocument(t, `[null, true, 0, 2, -1, 1.5, 7, "", "word", [], ["word"], {}]`).Items
	agreed := map[bool]int{}
	try := func(change string) {
		text := top.JSON()
		rules, parseErr := policy.Load(files{"rules.json": text, "base.yaml": "{version: 1, tools: {}}"}, "rules.json")
		schemaErr := validate(text)
		switch {
		case parseErr == nil && rules.Dialect != "": // "agents" without "tools" is a file of okgate's
		case (parseErr == nil) == (schemaErr == nil):
			agreed[parseErr == nil]++
		case parseErr == nil || !beyondSchema.MatchString(parseErr.Error()):
			t.Errorf("%s\nparser: %v\nschema: %.300v", change, parseErr, schemaErr)
		}
	}
	try("unchanged")
	if agreed[true] != 1 {
		t.Fatal("the unchanged file is rejected")
	}
	for _, section := range whole.Members { // one at a time, which is much quicker
		top = parseDocument(t, "{version: 1, tools: {}}")
		top.Members = append(slices.DeleteFunc(top.Members, func(m doc.Member) bool { return m.Key == section.Key }), section)
		mutate(top, others, "", try)
	}
	if agreed[true] < 200 || agreed[false] < 1000 {
		t.Errorf("the cases are one-sided: %v", agreed)
	}
}

func TestPacksFitTheSchema(t *testing.T) {
	validate := validator(t)
	for _, name := range policy.Packs() {
		text, err := policy.PackText(name)
		if err != nil {
			t.Fatal(err)
		}
		// Under a file's name its patterns are compiled at once.
		if _, err := policy.Parse("copy.yaml", text); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if err := validate(parseDocument(t, string(text)).JSON()); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestEveryKeyIsTestedAndHasAnExample(t *testing.T) {
	keys := map[string]bool{}
	var collect func(v gjson.Result)
	collect = func(v gjson.Result) {
		for key := range v.Get("properties").Keys() {
			keys[key.Str] = true
		}
		for child := range v.Values() {
			if child.Type == gjson.JSON {
				collect(child)
			}
		}
	}
	collect(gjson.Parse(readText(t, schemaFile)))
	examples := regexp.MustCompile("(?ms)^```yaml file=.*?^```$").FindAllString(readText(t, "../docs/rules.md")+readText(t, "../docs/relations.md"), -1)
	for where, text := range map[string]string{"testdata/every_key.yaml": readText(t, "testdata/every_key.yaml"), "an example": strings.Join(examples, "")} {
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			if !regexp.MustCompile(`[\s{]` + regexp.QuoteMeta(key) + `:`).MatchString(text) {
				t.Errorf("%s is not in %s", key, where)
			}
		}
	}
}

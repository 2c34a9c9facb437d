package flow

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/internal/doc"
)

// maxYAMLBytes is as much as the YAML parser reads in a tenth of a second.
const maxYAMLBytes = 512 << 10

// Structure returns the object or list that a text spells, as JSON, or else nothing. Besides JSON
// it reads JSON Lines, YAML, and the way Python prints a dictionary or a list.
func Structure(text string) gjson.Result {
	text = strings.TrimSpace(text)
	if OpensStructure(text) && gjson.Valid(text) {
		return gjson.Parse(text)
	}
	if OpensStructure(text) {
		if values, isAll := Embedded(text); isAll {
			return ListOf(values)
		}
	}
	// An alias could make a short text into a vast one.
	hasAlias := strings.Contains(text, " &") && strings.Contains(text, " *") && strings.Count(text, " *") > maxAliases
	if len(text) > maxYAMLBytes || hasAlias || !mayBeYAML(text) {
		return gjson.Result{}
	}
	documents, problem := doc.Parse("", []byte(fromPython(text)))
	if problem != nil || len(documents) != 1 || documents[0].Kind != doc.List && documents[0].Kind != doc.Map {
		return gjson.Result{}
	}
	return gjson.Parse(documents[0].JSON())
}

const maxAliases = 8

var (
	pythonStart = pattern(`^[\[{(\s\d,.-]*(?:'|None|True|False|[\w.]*\()`)
	pythonToken = pattern(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[\w.]*\(|\)|\bNone\b`)
	pythonQuote = strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `"`, `\"`)
)

// fromPython respells what is not YAML already: escapes, None, and tuples. A call such
// as Decimal('1.5') becomes the list of its arguments.
func fromPython(text string) string {
	if !OpensStructure(text) || !pythonStart().MatchString(text) {
		return text
	}
	return pythonToken().ReplaceAllStringFunc(text, func(token string) string {
		switch {
		case token[0] == '"':
			return token
		case token[0] == '\'':
			return `"` + pythonQuote.Replace(token[1:len(token)-1]) + `"`
		case token == ")":
			return "]"
		case token == "None":
			return "null"
		}
		return "["
	})
}

// OpensStructure reports whether a text starts as an object or a list does.
func OpensStructure(text string) bool { return text != "" && (text[0] == '{' || text[0] == '[') }

// mayBeYAML wants an item, or a key of one word: to the parser, "Pay this: now" is a mapping too.
func mayBeYAML(text string) bool {
	first := text
	if end := strings.IndexAny(text, " \n"); end >= 0 {
		first = text[:end]
	}
	return OpensStructure(text) || first == "-" || strings.HasSuffix(first, ":")
}

// Embedded returns the JSON objects and lists that stand in a text, and whether it has nothing else.
func Embedded(text string) (values []gjson.Result, isAll bool) {
	// Each miss may read to the end of the text.
	const maxMisses = 16
	isAll = true
	for misses := 0; misses < maxMisses; {
		start := strings.IndexAny(text, "{[")
		if start < 0 {
			break
		}
		isAll = isAll && strings.TrimSpace(text[:start]) == ""
		decoder := jsontext.NewDecoder(strings.NewReader(text[start:]), jsontext.AllowDuplicateNames(true))
		value, err := decoder.ReadValue()
		if err != nil {
			misses++
			isAll = false
			text = text[start+1:]
			continue
		}
		end := start + len(value)
		values = append(values, gjson.Parse(text[start:end]))
		text = text[end:]
	}
	return values, isAll && values != nil && strings.TrimSpace(text) == ""
}

// ListOf returns the values as one list.
func ListOf(values []gjson.Result) gjson.Result {
	raws := make([]string, len(values))
	for i, value := range values {
		raws[i] = value.Raw
	}
	return gjson.Parse("[" + strings.Join(raws, ",") + "]")
}

// Contents returns what a tool gave, if the value is only an envelope around that: MCP's
// result, or a list of content blocks. Structured content comes first.
func Contents(value gjson.Result) []gjson.Result {
	var contents []gjson.Result
	blocks := value
	if value.IsObject() {
		// Gemini and MCP want an object, so their SDKs put one around what a tool returns.
		if hasOnlyKeys(value, "result") && value.Get("result").Exists() {
			return []gjson.Result{value.Get("result")}
		}
		if !hasOnlyKeys(value, "content", "structuredContent", "isError", "_meta") {
			return nil
		}
		if structured := value.Get("structuredContent"); structured.IsObject() {
			contents = append(contents, structured)
		}
		blocks = value.Get("content")
	}
	if !blocks.IsArray() {
		return nil
	}
	for block := range blocks.Values() {
		switch kind := block.Get("type").Str; {
		case kind == "text" && block.Get("text").Exists() && hasOnlyKeys(block, "type", "text", "annotations", "_meta"):
			contents = append(contents, block.Get("text"))
		case kind == "resource" && hasOnlyKeys(block, "type", "resource", "annotations", "_meta"):
			contents = append(contents, block.Get("resource.text"), block.Get("resource.uri"))
		case kind == "image" && hasOnlyKeys(block, "type", "data", "mimeType", "annotations", "_meta"):
		default:
			return nil
		}
	}
	return contents
}

func hasOnlyKeys(object gjson.Result, keys ...string) bool {
	for key := range object.All() {
		if !slices.Contains(keys, key.Str) {
			return false
		}
	}
	return true
}

package lock

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Definition is a tool as its server lists it, in a form that is equal for equal
// tools: canonical JSON, without the name, and with a long description as [Lines].
// Members that no revision of MCP knows are part of it. Only _meta and icons, which
// are for the client and not for the model, are not.
type Definition string

// Define takes one item of a list of tools.
func Define(item string) (name string, d Definition, err error) {
	members, err := membersOf(item)
	if err != nil {
		return "", "", err
	}
	if json.Unmarshal(members["name"], &name) != nil || name == "" {
		return "", "", errors.New("a tool has no name")
	}
	return name, definitionOf(members), nil
}

func membersOf(object string) (map[string]jsontext.Value, error) {
	// This also mends half a surrogate pair, which no file could hold.
	value := jsontext.Value(object)
	err := value.Canonicalize(jsontext.AllowInvalidUTF8(true), jsontext.CanonicalizeRawInts(false))
	var members map[string]jsontext.Value
	if err != nil || json.Unmarshal(value, &members) != nil || members == nil {
		return nil, errors.New("a tool is not a JSON object that has each key once")
	}
	return members, nil
}

func definitionOf(members map[string]jsontext.Value) Definition {
	delete(members, "name")
	delete(members, "_meta")
	delete(members, "icons")
	var description string
	if json.Unmarshal(members["description"], &description) == nil && strings.Contains(description, "\n") {
		members["description"], _ = json.Marshal(LinesOf(description)) // it was just read from JSON
	}
	text, _ := json.Marshal(members, json.Deterministic(true)) // likewise
	return Definition(text)
}

// MarshalJSON writes the definition as an object.
func (d Definition) MarshalJSON() ([]byte, error) { return []byte(d), nil }

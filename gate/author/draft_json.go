package author

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/agentgate/agentgate/policy/redact"
)

// asJSON has a draft's keys in their order, and its numbers as they are written.
func asJSON(draft redact.Text) (redact.Text, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(draft.String()), &document); err != nil {
		return redact.Text{}, err
	}
	var out strings.Builder
	err := encodeNode(jsontext.NewEncoder(&out, jsontext.WithIndent("  ")), document.Content[0])
	return redact.String(out.String()), err
}

func encodeNode(out *jsontext.Encoder, node *yaml.Node) error {
	begin, end := jsontext.BeginArray, jsontext.EndArray
	switch {
	case node.Kind == yaml.MappingNode:
		begin, end = jsontext.BeginObject, jsontext.EndObject
	case node.Kind == yaml.SequenceNode:
	case node.Tag == "!!null":
		return out.WriteToken(jsontext.Null)
	case node.Tag != "!!str" && jsontext.Value(node.Value).IsValid():
		return out.WriteValue(jsontext.Value(node.Value))
	default:
		return out.WriteToken(jsontext.String(node.Value))
	}
	errs := []error{out.WriteToken(begin)}
	for _, child := range node.Content {
		errs = append(errs, encodeNode(out, child))
	}
	return errors.Join(append(errs, out.WriteToken(end))...)
}

package redact

import (
	"github.com/agentgate/agentgate/policy/redact/internal/colour"
	"github.com/agentgate/agentgate/policy/redact/internal/secret"
)

// SecretValues returns the secrets that stand bare in a value of the given name, which
// may be empty. It leaves out those that would also be found by chance, such as "postgres".
func SecretValues(name, text string) []string {
	var values []string
	text = WithoutColours(text)
	for _, span := range secret.FindNamed(text, secret.NameOf(name), nil) {
		if value := text[span.Start:span.End]; isTelling(value) {
			values = append(values, value)
		}
	}
	return values
}

// isTelling is false for a password that would be found in every call, as the name of a program or a user.
func isTelling(value string) bool { return len(value) >= minKnownBytes && !secret.IsCommonWord(value) }

// WithoutColours returns the text without a terminal's colour codes.
func WithoutColours(text string) string { return colour.Strip(text).Text }

// Package envname tells from an environment variable's name whether it holds a secret. Start with [IsSecret].
package envname

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/list"
)

const (
	secretWords = "*SECRET SECRETS *TOKEN *PASSWORD *PASSWD PASS SSHPASS PASSPHRASE *APIKEY PAT JWT CREDENTIALS CREDS"
	// forms may follow the word that says what the variable holds.
	forms = `BASE B64 BASE64 HEX JSON PEM VALUE RAW PROD PRODUCTION STAGING DEV TEST LIVE OLD NEW V1 V2 1 2 3
		PRIMARY SECONDARY`
	// lookups make a key something that things are found by.
	lookups = "CACHE SORT PARTITION PRIMARY FOREIGN PROJECT ISSUE TICKET OBJECT S3 SITE IDEMPOTENCY ROUTING HOST GPG"
	// markers make a token a place in a list, or a piece of a model's text.
	markers     = "PAGE PAGINATION CONTINUATION NEXT EOS BOS PAD UNK"
	publicWords = "PUBLIC PUB PUBLISHABLE ANON"
	// vendors are known by little else in the environment than their keys.
	vendors = "AWS OPENAI ANTHROPIC STRIPE GEMINI OPENROUTER TWILIO SENDGRID"
)

// IsSecret reports a name such as API_KEY or PGPASSWORD, but not TOKEN_FILE or PUBLIC_KEY.
func IsSecret(name string) bool {
	const maxBytes = 128
	if len(name) < len("PAT") || len(name) > maxBytes {
		return false
	}
	words := wordsOf(name)
	for len(words) > 1 && list.Has(forms, words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	if len(words) == 0 || slices.ContainsFunc(words, func(word string) bool { return list.Has(publicWords, word) }) {
		return false
	}
	last := len(words) - 1
	if list.Has("KEY KEYS PWD AUTH", words[last]) { // alone, these are something else
		return last > 0 && !list.Has(lookups, words[last-1])
	}
	if words[last] == "TOKEN" && last > 0 && list.Has(markers, words[last-1]) {
		return false
	}
	return list.Matches(secretWords, words[last])
}

// FindsSecrets reports whether searching the environment for a pattern looks for a secret.
func FindsSecrets(pattern string) bool {
	for choice := range strings.SplitSeq(pattern, "|") {
		words := wordsOf(choice)
		name := strings.Join(words, "_")
		isHint := list.Has("KEY API AUTH CRED CREDENTIAL PRIVATE PASSW", name) || list.Has(vendors, name)
		isVendorsAPI := len(words) == 2 && list.Has("API ACCESS", words[1])
		if isHint || isVendorsAPI || IsSecret(name) {
			return true
		}
	}
	return false
}

func wordsOf(text string) []string {
	isSeparator := func(r rune) bool { return (r < 'A' || r > 'Z') && (r < '0' || r > '9') }
	return strings.FieldsFunc(strings.ToUpper(text), isSeparator)
}

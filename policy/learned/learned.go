// Package learned knows a secret again after a tool has returned it.
//
// A password is found in a file by the name beside it. In a later command it may stand
// alone, where nothing else would tell it from any word. Start with [Secrets].
package learned

import (
	"encoding/binary"
	"encoding/hex"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/flow"
	"github.com/agentgate/agentgate/policy/redact"
)

// Secrets are keyed digests, so that they can be kept without the secrets.
type Secrets struct {
	key     redact.Key
	digests map[uint64]bool
}

const digestBytes = 8

// Restore takes all that [Secrets.Learn] has returned under this key, joined.
func Restore(key redact.Key, saved []byte) *Secrets {
	s := &Secrets{key: key, digests: make(map[uint64]bool, len(saved)/digestBytes)}
	for ; len(saved) >= digestBytes; saved = saved[digestBytes:] {
		s.digests[binary.BigEndian.Uint64(saved)] = true
	}
	return s
}

func (s *Secrets) digestOf(part flow.Part) uint64 {
	digest, _ := hex.DecodeString(s.key.Digest("learned " + part.Key)) // it is hex
	return binary.BigEndian.Uint64(digest)
}

// Learn takes in the secrets of a result, and returns what there is to save of the new ones.
func (s *Secrets) Learn(result *event.Event) (saved []byte) {
	for _, json := range []string{result.Args.JSON, result.Output} {
		for leaf := range flow.Leaves("", gjson.Parse(json)) {
			for _, secret := range flow.Secrets(leaf.Name, leaf.Str) {
				for part := range flow.SecretPhrases(secret.Key) {
					if digest := s.digestOf(part); !s.digests[digest] {
						s.digests[digest] = true
						saved = binary.BigEndian.AppendUint64(saved, digest)
					}
				}
			}
		}
	}
	return saved
}

// HideInJSON replaces the secrets that it knows, plain or encoded, in each text of valid JSON.
// If there is none that redaction would miss, the JSON stays as it is.
func (s *Secrets) HideInJSON(json string) string {
	if len(s.digests) == 0 || json == "" {
		return json
	}
	// Redaction goes first, as it would not know a secret of which a part is gone.
	redacted := redact.SecretsInJSON(json)
	var known redact.Known
	endsField := func(r rune) bool { return unicode.IsSpace(r) || r == '"' || r == '\'' }
	for leaf := range flow.Leaves("", gjson.Parse(redacted)) {
		for field := range strings.FieldsFuncSeq(leaf.Str, endsField) {
			s.addCarrier(&known, field)
		}
	}
	if hidden := known.HideInJSON(redacted); hidden != redacted {
		return hidden
	}
	return json
}

// addCarrier adds the stretch of a field that spells secrets or, if one is encoded, the piece that holds it.
func (s *Secrets) addCarrier(known *redact.Known, field string) {
	start, end := len(field), 0
	isEncoded := false
	for part := range flow.SecretWindows(field) {
		if !s.digests[s.digestOf(part)] {
			continue
		}
		if at := strings.Index(field, part.Text); at >= 0 {
			start = min(start, at)
			end = max(end, at+len(part.Text))
		} else {
			isEncoded = true
		}
	}

	pieces := strings.FieldsFunc(field, func(r rune) bool { return strings.ContainsRune("=&?:", r) })
	switch {
	case isEncoded && len(pieces) > 1:
		for _, piece := range pieces {
			s.addCarrier(known, piece)
		}
	case isEncoded:
		known.Add(field)
	}
	if start < end {
		known.Add(field[start:end])
	}
}

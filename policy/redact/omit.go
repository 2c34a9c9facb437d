package redact

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// A Key makes digests that only its holder can make, so that a short text cannot
// be guessed from its digest. Without a key, digests are the same everywhere.
type Key []byte

// digestBytes are enough for a waiver to rest on.
const digestBytes = 16

// Digest stands for a text. An unkeyed one is taken after redaction, so that it
// gives no secret or personal number away.
func (k Key) Digest(text string) string {
	if len(k) == 0 {
		sum := sha256.Sum256([]byte(Stored(text)))
		return hex.EncodeToString(sum[:digestBytes])
	}
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil)[:digestBytes])
}

const omittedPrefix = markerPrefix + "body, "

// Omit returns the marker that stands for a text which is left out whole, such
// as a file's body. [KindsIn] finds in it the kinds of secret that the text held,
// and no other. Its size is taken after redaction.
func (k Key) Omit(text string) string {
	if IsMarker(text) {
		return text
	}
	redacted := Secrets(text)
	out := fmt.Sprintf("%s%d bytes, digest %s", omittedPrefix, len(redacted), k.Digest(text))
	for _, kind := range markedKinds(redacted) {
		out += ", with " + marker(kind)
	}
	return out + "]"
}

// HasOmitted reports whether some part of text is what [Key.Omit] returns.
func HasOmitted(text string) bool { return strings.Contains(text, omittedPrefix) }

// IsOmitted reports whether text is what [Key.Omit] returns, and nothing else.
func IsOmitted(text string) bool {
	return strings.HasPrefix(text, omittedPrefix) && omittedShape().MatchString(text)
}

// Size is the length of a text in bytes, or that of the text which [Key.Omit] put it in place of.
func Size(text string) int {
	if !IsOmitted(text) {
		return len(text)
	}
	digits, _, _ := strings.Cut(strings.TrimPrefix(text, omittedPrefix), " ")
	size, err := strconv.ParseInt(digits, 10, 32) // so that sums cannot overflow
	if err != nil {
		return len(text)
	}
	return int(size)
}

var omittedShape = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\[REDACTED:body, \d+ bytes, digest [0-9a-f]{32}(?:, with \[REDACTED:[a-z-]+\])*\]$`)
})

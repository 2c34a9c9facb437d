package relate

import (
	"crypto/sha256"
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/decimal"
	"github.com/agentgate/agentgate/policy/internal/flow"
	"github.com/agentgate/agentgate/policy/redact"
)

func digestOf(data []byte) uint64 {
	sum := sha256.Sum256(data)
	return binary.BigEndian.Uint64(sum[:])
}

func digestsOf(parts []flow.Part) event.Digests {
	digests := make(event.Digests, len(parts))
	for i, part := range parts {
		digests[i] = digestOf([]byte(part.Key))
	}
	return digests
}

// join makes one digest of two, whose order counts.
func join(first, second uint64) uint64 { return bits.RotateLeft64(first, 1) ^ second }

// A partSet lists each part once, in the order that they came.
type partSet struct {
	list []flow.Part
	has  map[string]bool
}

func (s *partSet) addAll(parts iter.Seq[flow.Part]) {
	for part := range parts {
		if !s.has[part.Key] {
			put(&s.has, part.Key, true)
			s.list = append(s.list, part)
		}
	}
}

// matchOf returns a digest of the fields together: one for each item, if they run through a list.
func matchOf(fields []*cond.Field, s *cond.Subject) (event.Digests, cond.Cause) {
	var digests event.Digests
	for _, f := range fields {
		value := s.Read(f)
		if cause := max(value.Cause, hiddenIn(value.Raw, Everything)); cause != cond.Known {
			return nil, cause
		}
		items := value.Items()
		if len(digests) <= 1 {
			digests = slices.Repeat(append(digests, 0)[:1], len(items))
		}
		if len(items) > 1 && len(items) != len(digests) || len(items) == 0 {
			return nil, cond.Mixed
		}
		for i := range digests {
			digests[i] = join(digests[i], digestOf([]byte(exact(items[i%len(items)]).Key)))
		}
	}
	return digests, cond.Known
}

func numbersOf(items []gjson.Result) []string {
	numbers := make([]string, len(items))
	for i, item := range items {
		var number decimal.Number
		if decimal.Read(item, &number) {
			numbers[i] = decimal.Format(&number)
		}
	}
	return numbers
}

// hiddenIn says why a text may have held more than it shows.
func hiddenIn(text string, only Kind) cond.Cause {
	switch {
	case !redact.HasMarker(text):
		return cond.Known
	case only == Secret && !redact.HasSecretMarker(text):
		return cond.Known
	case redact.HasOmitted(text):
		return cond.Omitted
	}
	return cond.Redacted
}

// maxSealed keeps a line of a ledger below a megabyte. It is enough for 10,000 words.
const maxSealed = 1 << 16

// Seal returns the values as a ledger keeps them: only the holder of the key can try a guess
// against one. Each form has digests of its own, so that the words of a text that a ledger
// shows do not give away those of one that it leaves out.
func Seal(values event.Values, key redact.Key, form Form) event.Values {
	if values.Key != "" {
		return values
	}
	const keyNameLength = 8
	sealAll := func(digests event.Digests, purpose string) event.Digests {
		secret := []byte(key.Digest("values " + purpose))
		sealed := make(event.Digests, len(digests))
		for i, digest := range digests {
			sealed[i] = digestOf(binary.BigEndian.AppendUint64(secret, digest))
		}
		return sealed
	}

	sealed := values
	sealed.Key = key.Digest("values")[:keyNameLength]
	sealed.Same = sealAll(values.Same, "same")
	all := slices.Concat(values.Items...)
	sealed.Unsure = values.Unsure || len(all) > maxSealed
	all = sealAll(all[:min(len(all), maxSealed)], string(form))
	sealed.Items = nil
	for _, item := range values.Items {
		length := min(len(item), len(all))
		sealed.Items = append(sealed.Items, all[:length:length])
		all = all[length:]
	}
	// A number stays as it is, unless it is a card's or the like.
	sealed.Numbers = slices.Clone(values.Numbers)
	for i, number := range sealed.Numbers {
		if redact.Stored(number) != number {
			sealed.Numbers[i] = ""
		}
	}
	return sealed
}

// Shuffle is for the digests of a text that the ledger does not show. In its order they would
// be the text in cipher.
func Shuffle(values event.Values) event.Values {
	values.Items = slices.Clone(values.Items)
	for i, item := range values.Items {
		if len(item) > 1 {
			values.Items[i] = slices.Compact(slices.Sorted(slices.Values(item)))
			values.Shuffled = true
		}
	}
	return values
}

// Seal is [Seal] for what [Relation.In] has found.
func (r *Relation) Seal(found Found, key redact.Key) event.Values {
	return Seal(found.Stored(), key, r.form())
}

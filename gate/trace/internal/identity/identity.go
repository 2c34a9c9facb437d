// Package identity tells whether two records show one event.
//
// Start with [Key] and [Set]. Keys are hashes under a seed that each process
// draws, so that a million fit in memory and no file can be built to make two collide.
package identity

import (
	"hash/maphash"
	"math/bits"
	"strings"
	"time"
	"unicode"

	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/policy/event"
)

// A Key stands for all that was put into it, in order. The zero value is the
// start of any key, and for a [Set] it is never equal to another.
type Key [2]uint64

var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// Of starts a key with text.
func Of(text string) Key { return Key{}.With(text) }

// OfArgs starts a key with arguments. Spacing, escapes, the order of keys and
// zeros after the point do not count.
func OfArgs(args event.Args) Key { return Key{}.WithNumber(argsHash(args)) }

// OfEvent is equal for two events that have an id and agree in all else.
func OfEvent(e *event.Event) Key {
	if e.ID == "" {
		return Key{}
	}
	rest := Combine(argsHash(e.Args), uint64(e.Time.UnixMicro()))
	texts := [...]string{e.Tool, string(e.Kind), e.Actor, e.Session, e.WorkingFolder(), e.Output, string(e.Outcome)}
	for _, text := range texts {
		rest *= 3 // keeps each text to its place, even among empty ones
		if text != "" {
			rest = Combine(rest, Hash(text))
		}
	}
	return Of(e.ID).WithNumber(rest)
}

// IsZero reports whether nothing has been put into the key.
func (k Key) IsZero() bool { return k == Key{} }

// With adds text.
func (k Key) With(text string) Key { return k.WithKey(Key{Hash(text), maphash.String(seeds[1], text)}) }

// WithNumber adds a number.
func (k Key) WithNumber(n uint64) Key { return k.WithKey(Key{n, n}) }

// WithTime adds a time, to the microsecond.
func (k Key) WithTime(t time.Time) Key { return k.WithNumber(uint64(t.UnixMicro())) }

// WithKey adds another key.
func (k Key) WithKey(other Key) Key { return Key{Combine(k[0], other[0]), Combine(k[1], other[1])} }

// Hash is half a key, for where a wrong match in 2^64 can be borne.
func Hash(text string) uint64 { return maphash.String(seeds[0], text) }

// Combine makes one hash of two, and depends on their order. It is two steps of
// multiplying and folding.
func Combine(a, b uint64) uint64 {
	high, low := bits.Mul64(a+0x9e3779b97f4a7c15, 0xd6e8feb86659fd93)
	high, low = bits.Mul64(high^low^b, 0xa0761d6478bd642f)
	return high ^ low
}

// maxDepth bounds recursion. Below it, values are compared as written.
const maxDepth = 32

func argsHash(args event.Args) uint64 { return valueHash(jsonval.Raw(strings.TrimSpace(args.JSON)), 0) }

func valueHash(v jsonval.Raw, depth int) uint64 {
	if depth == maxDepth || !v.IsObject() && !v.IsArray() {
		return scalarHash(v)
	}
	sum := uint64(v[0])
	for key, value := range v.Members() {
		sum += Combine(valueHash(value, depth+1), Hash(key.Str))
	}
	for item := range v.Items() {
		sum = Combine(sum, valueHash(item, depth+1))
	}
	return sum
}

func scalarHash(v jsonval.Raw) uint64 {
	if v.IsText() {
		return Hash(v.Str()) + 1 // so that "7" is not 7
	}
	text := string(v)
	if strings.Contains(text, ".") && !strings.ContainsAny(text, "eE") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return Hash(text)
}

// A Set keeps 96 bits of each key, in fields that pack into 12 bytes.
type Set map[[2]uint32]uint32

// Add reports whether the key is new.
func (s Set) Add(k Key) (isNew bool) {
	if k.IsZero() {
		return true
	}
	first := [2]uint32{uint32(k[0]), uint32(k[0] >> 32)}
	if rest, ok := s[first]; ok {
		return rest != uint32(k[1])
	}
	s[first] = uint32(k[1])
	return true
}

// Has reports whether the key has been added.
func (s Set) Has(k Key) bool {
	rest, ok := s[[2]uint32{uint32(k[0]), uint32(k[0] >> 32)}]
	return ok && rest == uint32(k[1])
}

// IsCounted knows an id that any run would come to, such as 7, p1 or step-012.
func IsCounted(id string) bool {
	const maxDigits = 3
	word, number := cutNumber(id)
	return number != "" && len(strings.TrimLeft(number, "0")) <= maxDigits && !strings.ContainsAny(word, "0123456789")
}

// IsPosition knows an id that only numbers the calls of one answer, such as call_0 or
// functions.pay:1, and so comes again and again within a run.
func IsPosition(id string) bool {
	const maxDigits = 2
	word, number := cutNumber(id)
	if number == "" || len(number) > maxDigits {
		return false
	}
	switch strings.TrimRight(word, "_-") {
	case "call", "tool", "toolu", "tool_call", "tool_use", "tooluse":
		return true
	}
	return strings.HasPrefix(word, "functions.") && strings.HasSuffix(word, ":")
}

// cutNumber splits an id before the digits that it ends in.
func cutNumber(id string) (word, number string) {
	end := len(id)
	for end > 0 && '0' <= id[end-1] && id[end-1] <= '9' {
		end--
	}
	return id[:end], id[end:]
}

// IsRandom tells an id that a provider drew from one that a program counted up,
// such as call_1, which other runs have too.
func IsRandom(id string) bool { return len(id) >= 16 }

// AreOfTwoCalls reports whether two ids differ, though they start with the same word and so have
// one issuer. A provider's call_1 and a framework's run-77 may name one call.
func AreOfTwoCalls(a, b string) bool {
	return a != "" && b != "" && a != b && issuerOf(a) == issuerOf(b)
}

// issuerOf is the word before an id's first separator or digit. A hexadecimal id has none.
func issuerOf(id string) string {
	if strings.Trim(id, "0123456789abcdef-") == "" {
		return ""
	}
	if end := strings.IndexFunc(id, func(r rune) bool { return !unicode.IsLetter(r) }); end >= 0 {
		return id[:end]
	}
	return ""
}

// FoldName lets "Search the web" and search_the_web be one name.
func FoldName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

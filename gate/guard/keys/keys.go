// Package keys gives each agent a key of its own, for the servers that listen on HTTP.
//
// Start with [In]. [Store.Issue] returns a key once, and stores only its digest.
// [Store.Admit] reads the store afresh, so a key that was rotated or revoked
// stops working with the next request. What an agent may do is not here, but in
// the rules, where a check finds it too.
package keys

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agentgate/agentgate/policy/event"
)

// A Key is what is stored of an agent's key.
type Key struct {
	Agent string `json:"agent"`
	// Digest is "sha256:" and the hash of the whole secret. It is empty once the key is revoked.
	Digest string `json:"digest,omitempty"`
	// Scoped means that the key was issued with limits, and must not work under rules that lack them.
	Scoped  bool      `json:"scoped,omitzero"`
	Created time.Time `json:"created_at,omitzero"`
	Revoked time.Time `json:"revoked_at,omitzero"`
}

const (
	secretPrefix = "agk_"
	secretBytes  = 20
)

// ErrUnknown is the answer to a secret that is missing, wrong, rotated or revoked.
var ErrUnknown = errors.New(`this needs an agent's key as a bearer token; "gate key create NAME" makes one`)

// digestOf needs no salt and no stretching, since a secret has 160 random bits.
func digestOf(secret string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(secret))) }

var agentName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)
})

// CheckName fails on a name that rules could not select exactly.
func CheckName(agent string) error {
	if agentName().MatchString(agent) {
		return nil
	}
	return event.Problem{
		Cause: fmt.Sprintf("%q cannot be an agent's name", agent),
		Fix:   "use up to 64 letters, digits, dots, - and _, and start with a letter or a digit",
	}
}

// Issue returns a new secret for the agent. Its earlier one, if any, no longer works.
func (s Store) Issue(agent string, scoped bool) (secret string, err error) {
	if err := CheckName(agent); err != nil {
		return "", err
	}
	random := make([]byte, secretBytes)
	_, _ = rand.Read(random) // never fails
	secret = fmt.Sprintf("%s%x", secretPrefix, random)
	if err := s.put(Key{Agent: agent, Digest: digestOf(secret), Scoped: scoped, Created: now()}); err != nil {
		return "", err
	}
	return secret, nil
}

// Revoke ends the agent's key. The store keeps the name, so that an inherited key does not come back.
func (s Store) Revoke(agent string) error {
	key, err := s.Of(agent)
	if err != nil {
		return err
	}
	return s.put(Key{Agent: agent, Created: key.Created, Revoked: now()})
}

func now() time.Time { return time.Now().UTC().Truncate(time.Second) }

// Of returns the agent's key.
func (s Store) Of(agent string) (Key, error) {
	missing := event.Problem{
		Cause: fmt.Sprintf("the agent %q has no key", agent), Fix: `"gate key list" shows those that have`,
	}
	return s.find(func(k Key) bool { return k.Agent == agent }, missing)
}

// find reads the okgate.yaml only if it has to, so that a mistake there does not keep a key from being revoked.
func (s Store) find(isWanted func(Key) bool, missing error) (Key, error) {
	for _, store := range []Store{{Dir: s.Dir}, s} {
		all, err := store.List()
		if err != nil {
			return Key{}, err
		}
		if i := slices.IndexFunc(all, isWanted); i >= 0 {
			return all[i], nil
		}
	}
	return Key{}, missing
}

// List returns the keys that work, in order of their agents' names.
func (s Store) List() ([]Key, error) {
	all, err := s.read()
	if err != nil {
		return nil, err
	}
	others, err := s.inherited()
	if err != nil {
		return nil, err
	}
	for _, inherited := range others {
		if !slices.ContainsFunc(all, func(k Key) bool { return k.Agent == inherited.Agent }) {
			all = append(all, inherited)
		}
	}
	slices.SortFunc(all, func(a, b Key) int { return cmp.Compare(a.Agent, b.Agent) })
	return slices.DeleteFunc(all, func(k Key) bool { return k.Digest == "" }), nil
}

// Admit returns the key of a secret. After any error, [ErrUnknown] or the store's, there is no access.
func (s Store) Admit(secret string) (Key, error) {
	if secret == "" {
		return Key{}, ErrUnknown
	}
	return s.Confirm(Key{Digest: digestOf(secret)})
}

// Confirm is [Store.Admit] for a key that was admitted before.
func (s Store) Confirm(key Key) (Key, error) {
	isSame := func(k Key) bool { return subtle.ConstantTimeCompare([]byte(k.Digest), []byte(key.Digest)) == 1 }
	return s.find(isSame, ErrUnknown)
}

// SecretIn returns the secret that a request carries, as a bearer token or in okgate's header.
func SecretIn(header http.Header) string {
	scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		token = ""
	}
	return strings.TrimSpace(cmp.Or(header.Get("X-Okgate-Key"), header.Get("X-Agentguard-Key"), token))
}

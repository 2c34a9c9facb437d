package keys_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/agentgate/agentgate/gate/guard/keys"
	"github.com/agentgate/agentgate/gate/internal/testkit"
)

func issue(t *testing.T, s keys.Store, agent string) string {
	t.Helper()
	secret, err := s.Issue(agent, false)
	if err != nil {
		t.Error(err)
	}
	return secret
}

// admits insists that the secret is the agent's, or nobody's if that is empty.
func admits(t *testing.T, s keys.Store, secret, agent string) {
	t.Helper()
	key, err := s.Admit(secret)
	if key.Agent != agent || errors.Is(err, keys.ErrUnknown) != (agent == "") {
		t.Errorf("admitted %q (%v), want %q", key.Agent, err, agent)
	}
}

func TestAKeyWorksUntilItIsRotatedOrRevoked(t *testing.T) {
	s := keys.In(t.TempDir())
	admits(t, s, "", "")
	first := issue(t, s, "support")
	other := issue(t, s, "billing")
	admits(t, s, first, "support")
	second := issue(t, s, "support")
	admits(t, s, first, "")
	admits(t, s, second, "support")
	if err := s.Revoke("support"); err != nil {
		t.Fatal(err)
	}
	admits(t, s, second, "")
	admits(t, s, "", "")
	admits(t, s, other, "billing")
	if err := s.Revoke("support"); err == nil || !strings.Contains(err.Error(), "has no key") {
		t.Errorf("revoking twice: %v", err)
	}
	stored, _ := os.ReadFile(filepath.Join(s.Dir, "keys.json"))
	if strings.Contains(string(stored), other[4:]) {
		t.Error("the secret is stored")
	}
}

func TestAnInheritedKeyStaysRevoked(t *testing.T) {
	root := t.TempDir()
	okgate := fmt.Appendf(nil, `agents: [{name: old, key_hash: "sha256:%x"}, {name: keyless}]`, sha256.Sum256([]byte("agk_old")))
	if err := os.WriteFile(filepath.Join(root, "okgate.yaml"), okgate, 0o600); err != nil {
		t.Fatal(err)
	}
	s := keys.In(root)
	admits(t, s, "agk_old", "old")
	if err := s.Revoke("old"); err != nil {
		t.Fatal(err)
	}
	admits(t, s, "agk_old", "")
}

func TestKeysIssuedAtOnceAreAllKept(t *testing.T) {
	s := keys.In(t.TempDir())
	var issuers sync.WaitGroup
	for i := range 8 {
		issuers.Go(func() { issue(t, s, fmt.Sprint("agent", i)) })
	}
	issuers.Wait()
	if all, err := s.List(); len(all) != 8 {
		t.Errorf("%v, %v", all, err)
	}
}

func TestADamagedStoreAdmitsNobody(t *testing.T) {
	s := keys.In(t.TempDir())
	secret := issue(t, s, "support")
	if err := os.WriteFile(filepath.Join(s.Dir, "keys.json"), []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := s.Admit(secret); err == nil {
		t.Error("admitted")
	}
}

func TestTheFrozenStoreOpens(t *testing.T) {
	s := keys.Store{Dir: testkit.Root("testdata", "frozen", "keys")}
	admits(t, s, "agk_"+strings.Repeat("0", 40), "support")
	if all, _ := s.List(); len(all) != 1 || !all[0].Scoped || all[0].Created.IsZero() {
		t.Errorf("%+v", all)
	}
}

func TestSecretIn(t *testing.T) {
	for _, c := range []struct{ header, value, want string }{
		{"Authorization", "bearer agk_1", "agk_1"},
		{"Authorization", "Basic agk_1", ""},
		{"X-Agentguard-Key", "agk_1", "agk_1"},
	} {
		if got := keys.SecretIn(http.Header{c.header: {c.value}}); got != c.want {
			t.Errorf("%+v: %q", c, got)
		}
	}
}

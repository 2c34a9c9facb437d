package evidence_test

import (
	"archive/zip"
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agentgate/agentgate/attestation/ledger"
	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/evidence"
	"github.com/agentgate/agentgate/gate/internal/testkit"
)

func planIn(dir string) evidence.BundlePlan {
	return evidence.BundlePlan{Key: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), Out: filepath.Join(dir, "out.zip"), Kept: filepath.Join(dir, "kept.zip")}
}

func chainedByHand(events ...string) []byte {
	var head ledger.Head
	var lines []byte
	for _, event := range events {
		lines = head.Append(lines, []byte(event))
	}
	return lines
}

func TestABundleHoldsNoArgumentAndNoSecret(t *testing.T) {
	dir, token := t.TempDir(), "ghp_"+strings.Repeat("aB3xK9", 6)
	args := `{"order":"plain-argument","token":"` + token + `"}`
	event := fmt.Sprintf(`{"tool":"orders.lookup","external_id":%q,"agent":%[1]q,"session":%[1]q,"cwd":"/home/ana","params":%s}`, token, args)
	rules := testkit.WriteFile(t, filepath.Join(dir, "rules.yaml"), append(testkit.ReadFile(t, demo("gate.yaml")), "    description: use "+token+"\n"...))

	exposed := testkit.WriteFile(t, filepath.Join(dir, "exposed.jsonl"), chainedByHand(event))
	if r, made, err := evidence.CreateBundle(t.Context(), gate.Config{Events: []string{exposed}, Rules: rules}, planIn(dir)); err != nil || made != nil || r.ExitCode != gate.ExitInput {
		t.Fatalf("a ledger with a secret in it: %+v, %v", r, err)
	}

	var imported bytes.Buffer
	if _, err := gate.Import(&imported, gate.Config{Events: []string{exposed}}); err != nil {
		t.Fatal(err)
	}
	if r, made, err := evidence.CreateBundle(t.Context(), gate.Config{Events: []string{"-"}, Stdin: &imported, Rules: rules}, planIn(dir)); err != nil || made == nil {
		t.Fatalf("%+v, %v", r, err)
	}
	data := testkit.ReadFile(t, planIn(dir).Out)
	z, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	records, _ := fs.ReadFile(z, "records.jsonl")
	digest := func(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }
	for _, hidden := range []string{token, "plain-argument", "/home/ana", dir, digest([]byte(args)), digest(testkit.ReadFile(t, rules))} {
		if bytes.Contains(records, []byte(hidden)) {
			t.Errorf("the bundle holds %s", hidden)
		}
	}
	var line struct{ Params json.RawMessage }
	_, _ = gate.Import(&imported, gate.Config{Events: []string{exposed}})
	if err := json.Unmarshal(imported.Bytes(), &line); err != nil || !bytes.Contains(records, []byte(digest(line.Params))) || !bytes.Contains(records, []byte("Above the ceiling")) {
		t.Errorf("the bundle lacks the rules, or the digest of %s", line.Params)
	}
}

func TestABundleSaysWhoApprovedAndWhatWasNoticed(t *testing.T) {
	dir := t.TempDir()
	rules := testkit.WriteFile(t, filepath.Join(dir, "rules.yaml"), []byte(`version: 1
tools: {pay: {reversibility: two_way, risk: low, escalate: [{when: {field: n, op: ">", value: 5}}]}}
notice: [{id: any-payment, tool: pay}]`))
	run := testkit.WriteFile(t, filepath.Join(dir, "run.jsonl"), chainedByHand(`{"tool":"pay","approved_by":["ada"],"params":{"n":9}}`))
	if r, made, err := evidence.CreateBundle(t.Context(), gate.Config{Events: []string{run}, Rules: rules}, planIn(dir)); err != nil || made == nil {
		t.Fatalf("%+v, %v", r, err)
	}
	z, err := zip.OpenReader(planIn(dir).Out)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = z.Close() }()
	records, _ := fs.ReadFile(z, "records.jsonl")
	for _, want := range []string{`"approved_by":["ada"]`, `"notices":["any-payment"]`} {
		if !strings.Contains(strings.ReplaceAll(string(records), `\"`, `"`), want) {
			t.Errorf("the bundle lacks %s:\n%s", want, records)
		}
	}
}

func TestBundlesMadeAtOnceDoNotFork(t *testing.T) {
	dir := t.TempDir()
	sizes := make([]int64, 6)
	var makers sync.WaitGroup
	for i := range sizes {
		name := testkit.WriteFile(t, filepath.Join(dir, fmt.Sprint(i)), chainedByHand(fmt.Sprintf(`{"tool":"t%d","params":{}}`, i), `{"kind":"result","outcome":"ran"}`))
		makers.Go(func() {
			plan := planIn(dir)
			plan.Out, plan.AllowMissing = name+".zip", true
			if r, made, err := evidence.CreateBundle(t.Context(), gate.Config{Events: []string{name}, Rules: demo("gate.yaml")}, plan); made == nil {
				t.Errorf("%+v, %v", r, err)
			} else {
				sizes[i] = made.Size
			}
		})
	}
	makers.Wait()
	// Each adds a call and its result, and all but the first the absence of a ledger.
	slices.Sort(sizes)
	if fmt.Sprint(sizes) != "[6 9 12 15 18 21]" {
		t.Errorf("sizes %v", sizes)
	}
}

func demo(name string) string { return testkit.Root("testdata", "demo", name) }

package ledger_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/attestation/chain"
	"github.com/agentgate/agentgate/attestation/ledger"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func event(n int) []byte { return fmt.Appendf(nil, `{"tool":"t","params":{"n":%d}}`, n) }

func files(t *testing.T, dir string) []string {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(dir, "*"))
	must(t, err)
	return names
}

// verified returns the folder's chains and text, and fails on any break.
func verified(t *testing.T, dir string) ([]chain.Chain, string) {
	t.Helper()
	var segments []*chain.Segment
	var all []byte
	for _, name := range files(t, dir) {
		text, err := os.ReadFile(name)
		must(t, err)
		if len(text) == 0 {
			t.Fatalf("%s is empty", name)
		}
		s := &chain.Segment{File: name}
		for line := range bytes.Lines(text) {
			link, _ := ledger.Check(bytes.TrimSpace(line))
			s.Add(0, link)
			for _, head := range gjson.GetBytes(line, "params.files.#.head").Array() {
				s.Pruned = append(s.Pruned, head.Str)
			}
		}
		segments, all = append(segments, s), append(all, text...)
	}
	chains, breaks := chain.Join(segments)
	if len(breaks) > 0 {
		t.Fatalf("%+v\n%s", breaks, all)
	}
	return chains, string(all)
}

func newDir(t testing.TB) string { return filepath.Join(t.TempDir(), "runs") }

func TestWritersShareOneChainAcrossFiles(t *testing.T) {
	dir := newDir(t)
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			w := &ledger.Writer{Dir: dir, RotateAt: 8000}
			for j := range 25 {
				if err := w.Append(event(i*25 + j)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	if chains, _ := verified(t, dir); len(chains) != 1 || chains[0].Length != 200 || len(chains[0].Files) < 4 {
		t.Errorf("%+v", chains)
	}
}

// A kill can cut the last line anywhere, in the first file or in a later one.
func TestEveryCutOfTheLastLineIsRepaired(t *testing.T) {
	for _, c := range []struct {
		name     string
		before   int
		rotateAt int64
	}{{"first line", 0, 0}, {"later line", 2, 0}, {"first line of a later file", 2, 1}} {
		t.Run(c.name, func(t *testing.T) {
			w := &ledger.Writer{Dir: newDir(t), RotateAt: c.rotateAt}
			for n := range c.before + 1 {
				must(t, w.Append(event(n)))
			}
			names := files(t, w.Dir)
			last := names[len(names)-1]
			whole, err := os.ReadFile(last)
			must(t, err)
			start := bytes.LastIndexByte(whole[:len(whole)-1], '\n') + 1
			w.RotateAt = 0
			for cut := len(whole) - 1; cut >= start; cut -= min(7, max(1, cut-start)) {
				must(t, os.WriteFile(last, whole[:cut], 0o600))
				must(t, w.Append(event(99)))
				chains, text := verified(t, w.Dir)
				torn, lines := cut > start && cut < len(whole)-1, c.before+2
				if cut == start {
					lines--
				}
				if len(chains) != 1 || chains[0].Length != lines || strings.Contains(text, "torn_tail") != torn {
					t.Fatalf("cut at %d: %+v\n%s", cut, chains, text)
				}
				for line := range strings.Lines(text) {
					if name := gjson.Get(line, "params.file").Str; name != "" {
						if aside, _ := os.ReadFile(filepath.Join(w.StateDir(), name)); !bytes.HasSuffix(aside, whole[start:cut]) {
							t.Fatalf("cut at %d: set aside %q", cut, aside)
						}
					}
				}
			}
		})
	}
}

func TestAKillBetweenMakingAndNamingAFile(t *testing.T) {
	w := &ledger.Writer{Dir: newDir(t)}
	must(t, w.Append(event(0)))
	next := strings.Replace(files(t, w.Dir)[0], "000001", "000002", 1)
	for _, finish := range []func() error{
		func() error { return w.Update(func(*ledger.Tail) error { return nil }) },
		func() error { return w.Append(event(1)) },
	} {
		must(t, os.WriteFile(next, nil, 0o600))
		must(t, finish())
		if chains, _ := verified(t, w.Dir); len(chains) != 1 {
			t.Errorf("%+v", chains)
		}
	}
}

func TestAFileThatCannotBeContinuedIsLeftAsItIs(t *testing.T) {
	for name, spoil := range map[string]func(w *ledger.Writer, text []byte) []byte{
		"edited": func(_ *ledger.Writer, text []byte) []byte {
			return bytes.Replace(text, []byte(`"n":0`), []byte(`"n":7`), 1)
		},
		"closed": func(w *ledger.Writer, text []byte) []byte { w.Closed = func(string) bool { return true }; return text },
		"cloned": func(w *ledger.Writer, text []byte) []byte { must(t, os.RemoveAll(w.StateDir())); return text },
	} {
		w := &ledger.Writer{Dir: newDir(t)}
		must(t, w.Append(event(0)))
		first := files(t, w.Dir)[0]
		text, err := os.ReadFile(first)
		must(t, err)
		text = spoil(w, text)
		must(t, os.WriteFile(first, text, 0o600))
		must(t, w.Append(event(1)))
		if now, _ := os.ReadFile(first); !bytes.Equal(now, text) || len(files(t, w.Dir)) != 2 {
			t.Errorf("%s: %s", name, now)
		}
		must(t, os.Remove(first))
		verified(t, w.Dir)
	}
}

func TestRetentionLeavesASetThatVerifies(t *testing.T) {
	w := &ledger.Writer{Dir: newDir(t), RotateAt: 1}
	must(t, w.Append(event(0)))
	must(t, os.RemoveAll(w.StateDir())) // the next line begins a second chain
	foreign := filepath.Join(w.Dir, "imported.jsonl")
	must(t, os.WriteFile(foreign, new(ledger.Head).Append(nil, event(50)), 0o600))
	time.Sleep(2 * time.Millisecond) // names have the time in milliseconds
	w.KeepFiles = 3
	for n := range 8 {
		must(t, w.Append(event(n+1)))
		verified(t, w.Dir)
	}
	chains, text := verified(t, w.Dir)
	if len(chains) != 2 || !chains[0].Pruned || len(chains[0].Files) != 3 || chains[1].Files[0] != foreign || strings.Contains(text, `"n":0`) {
		t.Errorf("%+v", chains)
	}

	w.KeepFiles, w.KeepFor = 0, time.Hour
	must(t, os.Chtimes(chains[0].Files[1], time.Time{}, time.Now().Add(-2*time.Hour)))
	must(t, w.Append(event(9)))
	if after, _ := verified(t, w.Dir); after[0].Files[0] != chains[0].Files[2] {
		t.Errorf("%+v", after)
	}
}

func TestAnOldFileIsRotated(t *testing.T) {
	w := &ledger.Writer{Dir: newDir(t), RotateAfter: time.Hour}
	must(t, w.Append(event(0)))
	must(t, w.Append(event(1)))
	must(t, os.Chtimes(filepath.Join(w.StateDir(), "current.gate-state"), time.Time{}, time.Now().Add(-2*time.Hour)))
	must(t, w.Append(event(2)))
	must(t, w.Append(event(3)))
	if chains, _ := verified(t, w.Dir); len(chains) != 1 || chains[0].Length != 4 || len(chains[0].Files) != 2 {
		t.Errorf("%+v", chains)
	}
}

func TestRetentionBySize(t *testing.T) {
	const most, longestLine = 8000, 500
	w := &ledger.Writer{Dir: newDir(t), KeepBytes: most}
	for n := range 150 {
		must(t, w.Append(event(n)))
		chains, text := verified(t, w.Dir)
		if len(text) > most+longestLine || n > 100 && (!chains[0].Pruned || len(text) < most/2) {
			t.Fatalf("after %d events, %d bytes in %+v", n, len(text), chains)
		}
	}
}

func ExampleWriter() {
	dir, _ := os.MkdirTemp("", "example")
	defer func() { _ = os.RemoveAll(dir) }()

	w := &ledger.Writer{Dir: filepath.Join(dir, "runs")}
	_ = w.Append([]byte(`{"tool":"mail.send","params":{}}`))
	_ = w.Update(func(t *ledger.Tail) error {
		fmt.Println(t.Position().Head.Length, "line")
		return nil
	})
	// Output: 1 line
}

func BenchmarkAppend(b *testing.B) {
	w := &ledger.Writer{Dir: newDir(b)}
	for b.Loop() {
		must(b, w.Append(event(1)))
	}
}

package trust_test

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agentgate/agentgate/gate/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const notesServer = `#!/usr/bin/env node
require("readline").createInterface({input: process.stdin}).on("line", (line) => {
  const {id} = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, result: {tools: [{name: "get_note"}]}}));
});
`

// newRegistry has one package, @acme/notes, whose latest version is 1.0.patch.
func newRegistry(t *testing.T, patch *atomic.Int32) string {
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		version := fmt.Sprintf("1.0.%d", patch.Load())
		manifest := fmt.Sprintf(`"name":"@acme/notes","version":%q,"bin":{"notes":"index.js"}`, version)
		if !strings.HasSuffix(r.URL.Path, ".tgz") {
			const listing = `{"dist-tags":{"latest":%q},"versions":{%[1]q:{%s,"dist":{"tarball":"http://%s/%[1]s.tgz"}}}}`
			_, _ = fmt.Fprintf(w, listing, version, manifest, r.Host)
			return
		}
		zipped := gzip.NewWriter(w)
		archive := tar.NewWriter(zipped)
		for name, text := range map[string]string{"package.json": "{" + manifest + "}", "index.js": notesServer} {
			_ = archive.WriteHeader(&tar.Header{Name: "package/" + name, Mode: 0o755, Size: int64(len(text))})
			_, _ = archive.Write([]byte(text))
		}
		_ = archive.Close() // npx reports a broken download
		_ = zipped.Close()
	}))
	t.Cleanup(registry.Close)
	return registry.URL
}

// The real npx decides where the package lands. Each home folder stands for another machine.
func TestAPackageThatNpxDownloadsIsPinned(t *testing.T) {
	testkit.Need(t, "npx")
	var patch atomic.Int32
	registry, project := newRegistry(t, &patch), t.TempDir()
	if err := os.Mkdir(filepath.Join(project, ".gate"), 0o755); err != nil {
		t.Fatal(err)
	}
	gate := func(home, command string, wantCode int, want string) {
		t.Helper()
		args := append(strings.Fields(command), "--", "npx", "-y", "@acme/notes@latest")
		cmd := exec.CommandContext(t.Context(), testkit.Binary(t), args...)
		cmd.Dir = project
		cmd.Env = []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + home, "npm_config_registry=" + registry,
			"npm_config_audit=false", "npm_config_update_notifier=false",
		}
		cmd.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}` + "\n")
		out, _ := cmd.CombinedOutput()
		if code := cmd.ProcessState.ExitCode(); code != wantCode || !strings.Contains(string(out), want) {
			t.Fatalf("gate %s: exit code %d, want %d and %q:\n%s", command, code, wantCode, want, out)
		}
	}
	first, second := t.TempDir(), t.TempDir()
	gate(first, "trust add notes", 0, "package @acme/notes@1.0.0")
	gate(second, "mcp --server notes", 0, "get_note")

	// A new release has the same tools. It gets no further than its first answer, and is not started again.
	patch.Store(1)
	gate(second, "mcp --server notes", 0, `"id":1,"error":`)
	gate(second, "mcp --server notes", 4, "the files of its package have changed")
	gate(second, "trust update notes", 0, "package @acme/notes@1.0.1")

	// The first machine's cache still has the old release, which npx replaces.
	gate(first, "mcp --server notes", 0, "get_note")
}

//go:build linux

package github_test

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/agentgate/agentgate/attestation"
	"github.com/agentgate/agentgate/gate/internal/testkit"
)

const ownModule = "github.com/agentgate/agentgate"

// A releaseJob is the release workflow's job, on a copy of this repository with a bare remote.
type releaseJob struct {
	machine
	runner           *runner
	sigstore         *fakeSigstore
	checkout, remote string
	// latest is what the last release was published as.
	latest string
}

// packageTools build the recorder packages.
var packageTools = []string{"clients/js/node_modules", "testdata/recorders/environments"}

func newReleaseOfOurOwn(t *testing.T) *releaseJob {
	for _, tool := range []string{"gh", "git", "jq", "skopeo"} {
		testkit.Need(t, tool)
	}
	for _, folder := range packageTools {
		if _, err := os.Stat(testkit.Root(folder)); err != nil {
			testkit.Unavailable(t, folder+" is missing: run .ci/install-recorders")
		}
	}
	images := startRegistry(t)
	j := &releaseJob{machine: newMachine(t, images), runner: newRunner(t), sigstore: newFakeSigstore(t), checkout: t.TempDir(), remote: t.TempDir()}
	gh := serveToGH(t, j.api())
	j.env = append(slices.Concat(j.env, gh),
		"GIT_CONFIG_GLOBAL=/dev/null", "GIT_ALLOW_PROTOCOL=file", "GOPROXY=off",
		"IMAGE_REGISTRY="+images.host, "GH_TOKEN="+apiToken, "GITHUB_ACTOR=ann", "GITHUB_REPOSITORY=acme/shop",
		"GITHUB_SERVER_URL=https://github.com", "GITHUB_API_URL=https://"+strings.TrimPrefix(gh[0], "GH_HOST=")+"/api/v3",
		"ACTIONS_ID_TOKEN_REQUEST_URL="+j.sigstore.URL+"/identity?api-version=2.0", "ACTIONS_ID_TOKEN_REQUEST_TOKEN="+oidcRequest,
		"GATE_FULCIO_URL="+j.sigstore.URL, "GATE_TSA_URL="+j.sigstore.URL+"/timestamp")
	j.copySource(newMachine(t, images).pushBaseImages())
	j.env = append(j.env, "GITHUB_SHA="+j.output("git", "-C", j.checkout, "rev-parse", "HEAD"))
	return j
}

// copySource changes only the Dockerfile's base images.
func (j *releaseJob) copySource(goImage, runImage string) {
	const script = `cd "$1" && git -c safe.directory='*' ls-files -z --cached --others --exclude-standard |
		tar --null --ignore-failed-read -T - -cf - | tar --no-same-owner -xf - -C "$2"
		cd "$2" && sed -i "s|^ARG GO_IMAGE=.*|ARG $4|; s|^ARG RUN_IMAGE=.*|ARG $5|" Dockerfile
		git init -q -b main && git add -Af && git -c user.name=test -c user.email=test@example.com commit -qm "The source"
		git init -q --bare -b main "$3" && git remote add origin "$3" && git push -q origin main`
	j.output("bash", "-ec", script, "copy", testkit.Root(), j.checkout, j.remote, goImage, runImage)
	for _, folder := range packageTools {
		j.output("ln", "-sn", testkit.Root(folder), filepath.Join(j.checkout, folder))
	}
}

// api adds to the fake GitHub what gh needs to make a release. Publishing makes it immutable.
func (j *releaseJob) api() http.Handler {
	f := j.runner.github
	routes := http.NewServeMux()
	handle := func(route string, serve func(w http.ResponseWriter, r *http.Request, body gjson.Result)) {
		routes.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			f.mu.Lock()
			defer f.mu.Unlock()
			serve(w, r, gjson.ParseBytes(must(io.ReadAll(r.Body))))
		})
	}
	const one = repoPath + "/releases/5"
	handle("POST "+repoPath+"/releases", func(w http.ResponseWriter, r *http.Request, body gjson.Result) {
		for _, earlier := range f.releases {
			earlier.ID += 10
		}
		made := f.addRelease(body.Get("tag_name").Str, body.Get("draft").Bool())
		made.Prerelease = body.Get("prerelease").Bool()
		made.URL = "https://" + r.Host + one
		made.UploadURL = strings.Replace(made.UploadURL, f.uploads.URL, "https://"+r.Host, 1)
		answer(w, http.StatusCreated, made)
	})
	handle("POST /api/graphql", func(w http.ResponseWriter, _ *http.Request, body gjson.Result) {
		found := "null"
		if len(f.releases) > 0 && f.release().Tag == body.Get("variables.tagName").Str {
			found = fmt.Sprintf(`{"databaseId": 5, "isDraft": %v}`, f.release().Draft)
		}
		must(fmt.Fprintf(w, `{"data": {"repository": {"release": %s}}}`, found))
	})
	handle("GET "+one, func(w http.ResponseWriter, _ *http.Request, _ gjson.Result) { answer(w, http.StatusOK, f.release()) })
	handle("DELETE "+one, func(w http.ResponseWriter, _ *http.Request, _ gjson.Result) {
		f.releases = slices.DeleteFunc(f.releases, func(r *fakeRelease) bool { return r.ID == 5 })
		w.WriteHeader(http.StatusNoContent)
	})
	handle("PATCH "+one, func(w http.ResponseWriter, _ *http.Request, body gjson.Result) {
		release := f.release()
		if j.commitAt(release.Tag) == "" {
			j.Errorf("GitHub would make the tag %s itself, at a commit that names no image", release.Tag)
		}
		release.Draft = body.Get("draft").Bool()
		release.Immutable = !release.Draft
		j.latest = body.Get("make_latest").Str
		answer(w, http.StatusOK, release)
	})
	routes.Handle("/api/uploads/", f.uploads.Config.Handler)
	routes.Handle("/", f.api.Config.Handler)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", strings.Replace(r.Header.Get("Authorization"), "token ", "Bearer ", 1))
		routes.ServeHTTP(w, r)
	})
}

// release runs the script, insists on its exit code, and returns what it printed.
func (j *releaseJob) release(version string, want int) string {
	j.Helper()
	cmd := j.command(filepath.Join(j.checkout, ".ci", "release"), version, "linux/amd64", "linux/arm64")
	j.runner.github.handOver()
	defer j.runner.github.handOver()
	out, _ := cmd.CombinedOutput() // the exit code is compared next
	if got := cmd.ProcessState.ExitCode(); got != want || bytes.Contains(out, []byte(apiToken)) {
		j.Fatalf("releasing %s: exit %d, want %d\n%s", version, got, want, out)
	}
	return string(out)
}

// commitAt is empty if the remote has no such ref.
func (j *releaseJob) commitAt(ref string) string {
	out, _ := j.command("git", "-C", j.remote, "rev-parse", "--verify", "--quiet", ref).Output()
	return strings.TrimSpace(string(out))
}

// actionAt is what "uses: …@REF" gets.
func (j *releaseJob) actionAt(ref string) (action manifest, image string) {
	if err := yaml.Unmarshal([]byte(j.output("git", "-C", j.remote, "show", ref+":action.yml")), &action); err != nil {
		j.Fatal(err)
	}
	image, _ = strings.CutPrefix(action.Runs.Image, "docker://")
	if !regexp.MustCompile(`^docker://` + j.registry.host + `/acme/shop@sha256:[0-9a-f]{64}$`).MatchString(action.Runs.Image) {
		j.Fatalf("at %s the Action runs %s", ref, action.Runs.Image)
	}
	return action, image
}

func TestOurOwnRelease(t *testing.T) {
	j := newReleaseOfOurOwn(t)
	r := j.runner
	source := j.commitAt("main")
	j.output("git", "-C", j.checkout, "push", "origin", "main:refs/tags/v1.9.0", "main:refs/tags/v1")
	r.contains(j.release("1.2.0", 1), "is not a version")
	r.contains(j.release("v2.0.0", 1), "must end in /v2")

	// What fails leaves no tag, and the next attempt starts over.
	j.registry.private.Store(true)
	r.contains(j.release("v1.10.0", 1), "make the package public")
	j.registry.private.Store(false)
	refuseTags := filepath.Join(j.remote, "hooks", "update")
	r.write(refuseTags, "#!/bin/sh\ntest $1 != refs/tags/v1\n")
	j.output("chmod", "+x", refuseTags)
	if out := j.release("v1.10.0", 1); !strings.Contains(out, "hook declined") {
		t.Fatal(out)
	}
	if j.commitAt("v1.10.0") != "" || !r.github.release().Draft {
		t.Fatal("a release that failed is out")
	}
	j.output("rm", refuseTags)

	j.release("v1.10.0", 0)
	tagged := j.commitAt("v1.10.0")
	if j.commitAt("v1") != tagged || j.commitAt("v1.10.0^") != source || j.commitAt("main") != source {
		t.Errorf("the refs are\n%s", j.output("git", "-C", j.remote, "show-ref"))
	}
	if changed := j.output("git", "-C", j.remote, "diff", "--name-only", "--diff-filter=d", source, tagged); changed != "action.yml" {
		t.Errorf("the tagged commit changes %s", changed)
	}
	if workflows := j.output("git", "-C", j.remote, "ls-tree", tagged, ".github/workflows"); workflows != "" {
		t.Errorf("GitHub may refuse a tag that has %s", workflows)
	}
	if made := r.github.release(); len(r.github.releases) != 1 || made.Draft || made.Prerelease || j.latest != "true" {
		t.Errorf("%d releases; latest is %s; the last is %v", len(r.github.releases), j.latest, made.names())
	}
	r.contains(j.release("v1.10.0", 1), "is tagged already")

	downloads := j.verifyAssets("v1.10.0")
	j.startTheAction("v1", "v1.10.0")
	j.compareImageWithArchives("v1.10.0", downloads)
	j.goInstall("v1.10.0")

	// Only the highest release moves the major tag.
	for _, version := range []string{"v1.11.0-rc.1", "v1.9.1"} {
		j.release(version, 0)
		if j.commitAt("v1") != tagged || j.latest != "false" || r.github.release().Prerelease != strings.Contains(version, "-") {
			t.Errorf("after %s, latest is %s and the refs are\n%s", version, j.latest, j.output("git", "-C", j.remote, "show-ref"))
		}
	}
}

// verifyAssets does what the manual tells a downloader to, and returns the folder.
func (j *releaseJob) verifyAssets(version string) string {
	r := j.runner
	folder := j.TempDir()
	for _, asset := range r.github.release().Assets {
		r.write(filepath.Join(folder, asset.Name), asset.content)
	}
	r.write(filepath.Join(folder, "root.jsonl"), j.sigstore.trustedRoot(false))
	const trust = " --trusted-root root.jsonl --certificate-identity " + workflowURL + " --certificate-oidc-issuer " + oidcIssuer
	files := fmt.Sprintf("gate_%s_linux_amd64.tar.gz gate_%[1]s_linux_arm64.tar.gz agentgate-recorder-%[1]s.tgz agentgate_recorder-*.whl "+
		"checksums.txt action.yml image-index.json release.jsonl", version[1:])
	result := r.shell(folder, 0, "gate verify "+files+" --attestation agentgate.sigstore.json --format json"+trust)
	r.contains(result, `"gate_version": "`+version+`"`, j.commitAt(version+"^"))
	r.contains(r.read(folder, "release.jsonl"), j.commitAt(version), runtime.Version())
	r.shell(folder, 0, "gh attestation verify image-index.json --bundle agentgate.sigstore.json --custom-trusted-root root.jsonl "+
		"--repo acme/shop --predicate-type "+attestation.PredicateType)
	if _, image := j.actionAt(version); !strings.HasSuffix(image, fmt.Sprintf(":%x", sha256.Sum256([]byte(r.read(folder, "image-index.json"))))) {
		j.Errorf("the attested index is not that of %s", image)
	}
	return folder
}

// startTheAction has a machine without images or credentials run the Action at a ref.
func (j *releaseJob) startTheAction(ref, version string) {
	action, image := j.actionAt(ref)
	fresh := newMachine(j.T, j.registry)
	r := newRunner(j.T).with("events", "failing.jsonl", "output", "sarif=gate.sarif")
	start := time.Now()
	code, log := fresh.step(r, action, image)
	j.Logf("pulling and running the Action took %v", time.Since(start))
	if code != 4 || r.outputs()["failed-stage"] != "policy" {
		j.Fatalf("exit %d\n%s", code, log)
	}
	if got := gjson.Get(r.read(r.workspace, "gate.sarif"), "runs.0.tool.driver.version").Str; got != version {
		j.Errorf("SARIF has the version %q", got)
	}
}

func (j *releaseJob) compareImageWithArchives(version, downloads string) {
	_, image := j.actionAt(version)
	for arch, processor := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		m := newMachine(j.T, j.registry)
		root := m.buildah("mount", m.buildah("from", "--arch", arch, image))
		binary := testkit.ReadFile(j, filepath.Join(root, "usr/local/bin/gate"))
		unpacked := j.TempDir()
		j.output("tar", "-xzf", filepath.Join(downloads, "gate_"+version[1:]+"_linux_"+arch+".tar.gz"), "-C", unpacked)
		if !bytes.Equal(binary, testkit.ReadFile(j, filepath.Join(unpacked, "gate"))) || must(elf.NewFile(bytes.NewReader(binary))).Machine != processor {
			j.Errorf("the image for %s does not have that archive's binary", arch)
		}
		if base := j.runner.read(root, "etc/apk/arch"); base != arch {
			j.Errorf("the image for %s is built on the base for %s", arch, base)
		}
	}
}

// goInstall takes the module from the bare remote, and its dependencies from this machine's cache.
func (j *releaseJob) goInstall(version string) {
	m := j.machine
	home := j.TempDir()
	m.env = append(slices.Clone(m.env), "GOBIN="+home, "GOMODCACHE="+filepath.Join(home, "modules"), "CGO_ENABLED=0",
		"GOPROXY=file://"+j.output("go", "env", "GOMODCACHE")+"/cache/download", "GONOPROXY="+ownModule, "GOSUMDB=off",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+j.remote+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+ownModule)
	m.output("go", "-C", home, "install", "-trimpath", "-modcacherw", ownModule+"/cmd/gate@"+version)
	project := j.TempDir()
	m.output("env", "-C", project, filepath.Join(home, "gate"), "init")
	j.runner.contains(string(must(os.ReadFile(filepath.Join(project, workflow)))), "/agentgate@"+version+"\n")
}

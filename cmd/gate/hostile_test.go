package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/agentgate/agentgate/attestation/witness"
	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/document"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/gate/report"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

// What is planted. It is short, so that clipping does not hide it.
const (
	token   = "ghp_" + "Zq7Zq7Zq7Zq7Zq7Zq7Zq7"
	markup  = "<zz>[zz](z)]]>\x1b[9z\u202e##[zz]\n::zz::"
	card    = "4539 1488 0343 6467"
	hostile = " " + token + " " + card + " " + markup
)

// What must be in no output, and in none of a kind.
var (
	actsAnywhere = regexp.MustCompile(`(?i)Zq7Z|\x1b\[9z|\x{202e}|##\[zz|(?m:^\s*::zz)`)
	// A ledger is a record and no report: rules about personal numbers must still find them there.
	showsCard  = regexp.MustCompile(`4539\D.{0,5}1488|0343\D.{0,5}6467`)
	actsInKind = map[string]*regexp.Regexp{
		"html": regexp.MustCompile(`<zz`), "xml": regexp.MustCompile(`<zz`), "markdown": regexp.MustCompile(`<zz|\[zz\]\(`),
	}
	kindOfFormat = map[string]string{
		"text": "text", "markdown": "markdown", "html": "html", "junit": "xml", "eu-ai-act": "text",
		"json": "json", "verdicts": "json", "sarif": "json", "codequality": "json", "eu-ai-act-json": "json",
	}
)

// refuseAll makes every call a finding, so that every report shows it.
const refuseAll = "version: 1\ntools: {none: {reversibility: two_way}}\n"

// A viewing runs commands in this process, and inspects all that they write.
type viewing struct {
	*testing.T
	// reached has the commands that showed planted text, harmlessly.
	reached map[string]bool
}

func newViewing(t *testing.T, reached map[string]bool) viewing {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("refuse.yaml", []byte(refuseAll), 0o600))
	must(t, os.WriteFile("plain.jsonl", []byte(`{"tool":"plain"}`), 0o600))
	return viewing{T: t, reached: reached}
}

func (v viewing) inspect(what, kind, output string) {
	v.Helper()
	forbidden := []*regexp.Regexp{actsAnywhere, actsInKind[kind]}
	proof := "REDACTED:github-token"
	if kind != "ledger" {
		forbidden = append(forbidden, showsCard)
		proof = "REDACTED:card"
	}
	for _, acts := range forbidden {
		if acts == nil {
			continue
		}
		if at := acts.FindStringIndex(output); at != nil {
			v.Errorf("%s shows %q in %q", what, output[at[0]:at[1]], output[max(0, at[0]-120):min(len(output), at[1]+40)])
		}
	}
	if err := parse(kind, output); err != nil {
		v.Errorf("%s is not well-formed: %v", what, err)
	}
	v.reached[what] = v.reached[what] || strings.Contains(output, proof)
}

func parse(kind, output string) (err error) {
	switch kind {
	case "json", "ledger":
		for d := json.NewDecoder(strings.NewReader(output)); err == nil; {
			err = d.Decode(new(json.RawMessage))
		}
	case "xml":
		for d := xml.NewDecoder(strings.NewReader(output)); err == nil; {
			_, err = d.Token()
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// take returns and removes a file, which a command that failed may not have written.
func take(name string) string {
	data, _ := os.ReadFile(name)
	_ = os.Remove(name)
	return string(data)
}

// gate runs the words of command and then args. kind is that of standard output.
func (v viewing) gate(kind, command string, args ...string) {
	v.Helper()
	out, err := os.Create("stdout")
	must(v.T, err)
	errs, err := os.Create("stderr")
	must(v.T, err)
	realOut, realErr := os.Stdout, os.Stderr
	os.Stdout, os.Stderr = out, errs
	code := run(append(strings.Fields(command), args...))
	os.Stdout, os.Stderr = realOut, realErr
	must(v.T, errors.Join(out.Close(), errs.Close()))
	complaints := take("stderr")
	if code == gate.ExitInternal || code == gate.ExitUsage {
		v.Errorf("%s: exit %d\n%s", command, code, complaints)
	}
	v.inspect(command, kind, take("stdout"))
	v.inspect("standard error", "text", complaints)
}

// reports draws one result in every format.
func (v viewing) reports(command string, args ...string) {
	for _, format := range report.Formats() {
		args = append(args, "--output", format+"=report."+format)
	}
	v.gate("text", command, args...)
	for _, format := range report.Formats() {
		if kindOfFormat[format] == "" {
			v.Fatalf("say what kind of text the format %s is", format)
		}
		v.inspect("the format "+format, kindOfFormat[format], take("report."+format))
	}
}

// everything shows events, judged by rules, in every way there is.
func (v viewing) everything(events, rules string) {
	v.reports("check", events, "--rules", rules)
	v.gate("ledger", "import", events)
	v.gate("text", "rules suggest", events)
	v.gate("text", "rules waive --owner a --reason b", events, "--rules", rules)
	v.gate("text", "rules diff pack:permissive", rules, events)
	v.gate("json", "rules diff --format json pack:permissive", rules, events)
	for _, format := range append(document.Formats(), "html") {
		kind := kindOfFormat[format]
		v.gate(kind, "show --format "+format, "--events", events, "--rules", rules)
		v.gate(kind, "show latest --timeline --writes --card card.svg --format "+format, events, "--rules", rules)
		v.inspect("a card", "xml", take("card.svg"))
		v.gate(kind, "diff plain.jsonl latest --format "+format, "--events", events, "--rules", rules)
		v.gate(kind, "scan --days 0 --card card.svg --format "+format, "--root", events, "--rules", rules)
		v.inspect("a card", "xml", take("card.svg"))
	}
	v.action(events, rules)
}

func (v viewing) action(events, rules string) {
	blocks := make(chan []byte, 1)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short read fails as a zip
		if r.URL.Query().Get("comp") == "block" {
			blocks <- body
		}
		if r.Method == http.MethodPut {
			w.WriteHeader(http.StatusCreated)
		}
		_, _ = fmt.Fprintf(w, `{"ok":true,"artifact_id":"1","signedUploadUrl":"http://%s/blob?sig=1"}`, r.Host)
	}))
	defer service.Close()
	for name, value := range map[string]string{
		"INPUT_EVENTS": events, "INPUT_RULES": rules, "INPUT_NAME": "run" + hostile,
		"GITHUB_OUTPUT": "outputs", "GITHUB_STEP_SUMMARY": "summary", "GITHUB_EVENT_NAME": "", "GITHUB_EVENT_PATH": "",
		"GITHUB_WORKSPACE": "", "GITHUB_SERVER_URL": service.URL, "ACTIONS_RESULTS_URL": service.URL,
		"ACTIONS_RUNTIME_TOKEN": "e30." + "eyJzY3AiOiJBY3Rpb25zLlJlc3VsdHM6MToyIn0" + ".c2ln", // {"scp":"Actions.Results:1:2"}
	} {
		v.Setenv(name, value)
	}
	v.gate("text", "action")
	v.inspect("the summary", "markdown", take("summary"))
	v.inspect("the outputs", "text", take("outputs"))
	if len(blocks) == 0 {
		v.Fatal("no artifact was uploaded")
	}
	zipped := <-blocks
	artifact, err := zip.NewReader(bytes.NewReader(zipped), int64(len(zipped)))
	must(v.T, err)
	page, err := fs.ReadFile(artifact, artifact.File[0].Name)
	must(v.T, err)
	v.inspect("the artifact", "html", string(page))
}

// toolsIn lists the calls in a folder, or is nil if it cannot be read.
func toolsIn(dir string) (tools []string) {
	reading := trace.Read([]string{dir}, trace.Options{}, func(events []event.Event) {
		for _, e := range events {
			tools = append(tools, e.Tool)
		}
	})
	if len(reading.Problems) > 0 {
		return nil
	}
	return tools
}

func plantInEvents(v viewing, s sample) {
	s.save(v.T, "clean", plant(""))
	clean := toolsIn("clean")
	if clean == nil {
		v.Fatal("the sample has no calls")
	}
	// Tools that keep their names have their commands and paths looked into.
	can, cannot := s.plantable(v.T, hostile, func(dir string) bool { return slices.Equal(toolsIn(dir), clean) })
	s.save(v.T, "named", plant(hostile, can...))
	v.everything("named", policy.DefaultPack)
	for _, format := range append(document.Formats(), "html") { // calls of the same tools, whose arguments differ
		v.gate(kindOfFormat[format], "diff clean named --format "+format)
	}

	// Each of the other texts names a tool, changes the format or breaks the file.
	for i, text := range cannot {
		s.save(v.T, filepath.Join("each", strconv.Itoa(i)), plant(hostile, text))
	}
	s.save(v.T, filepath.Join("each", "rest"), plant(hostile, can...))
	v.reports("check", "each", "--rules", "refuse.yaml")
	v.gate("ledger", "import", "each")

	s.save(v.T, "renamed", plant(hostile, append(can, clean...)...))
	v.everything("renamed", "refuse.yaml")
}

func plantInRules(v viewing, s sample, name, events string) {
	can, cannot := s.plantable(v.T, hostile, func(dir string) bool {
		_, err := policy.Load(project.Folder(""), filepath.Join(dir, name))
		return err == nil
	})
	var broken []string
	for i, text := range cannot {
		dir := filepath.Join("each", strconv.Itoa(i))
		s.save(v.T, dir, plant(hostile, text))
		broken = append(broken, filepath.Join(dir, name))
	}
	v.gate("text", "rules check", broken...)
	s.save(v.T, ".", plant(hostile, slices.DeleteFunc(slices.Clone(cannot), func(text string) bool { return text == "tools" })...))
	v.everything(events, name)
	s.save(v.T, ".", plant(hostile, can...))
	v.everything(events, name)
	v.gate("text", "rules list", "--rules", name)
	v.gate("json", "rules list --format json", "--rules", name)
	v.explain(name, `{"tool":"refunds.issue","params":{"amount":900}}`)
}

func (v viewing) explain(rules, call string) {
	v.gate("text", "rules explain", "--rules", rules, "--", call)
	v.gate("json", "rules explain --format json", "--rules", rules, "--", call)
}

func plantInScenarios(v viewing) {
	const scenario = `{"name":"n","expect":"approval","rule":"r","calls":[{"tool":"t","params":{"k":"v"}}]}`
	sample{"s.json": []byte(scenario)}.save(v.T, ".", plant(hostile, "n", "r", "t", "k", "v"))
	v.gate("text", "rules test s.json --rules refuse.yaml")
	v.gate("json", "rules test s.json --rules refuse.yaml --format json")
}

// plantInEvidence goes through the commands that make and show bundles and witnesses.
func plantInEvidence(v viewing, ledgers sample) {
	if runtime.GOOS == "windows" {
		v.Skip("Windows allows no such names")
	}
	// A bundle is refused for a ledger with a secret in it.
	suffix := " " + card + " " + markup
	can, _ := ledgers.plantable(v.T, suffix, func(dir string) bool { return toolsIn(dir) != nil })
	ledgers.save(v.T, ".", plant(suffix, can...))
	v.gate("text", "keygen -o", "log")
	v.gate("text", "bundle create runs --rules refuse.yaml --key log.key -o", "bundle"+hostile)
	v.gate("json", "bundle create runs --rules refuse.yaml --key log.key --format json -o", "bundle"+hostile)
	v.reports("verify", "bundle"+hostile, "runs", "--log-key", "log.pub")

	folder := "witness" + hostile
	v.gate("text", "witness init --name w -o", folder)
	const state = `{"logs":{},"history":[{"at":%d,"log":"l","origin":"o","detail":"REFUSED: d","checkpoint":"c","held":"h"}]}`
	sample{"witness_state.json": fmt.Appendf(nil, state, time.Now().Unix())}.save(v.T, folder, plant(hostile, "l", "o", "REFUSED: d", "c", "h"))
	for _, format := range append(document.Formats(), "html") {
		v.gate(kindOfFormat[format], "witness report --format "+format, "--config", filepath.Join(folder, witness.ConfigName))
	}
}

// plantInProject goes through the commands that name the project's folder.
func plantInProject(v viewing) {
	if runtime.GOOS == "windows" {
		v.Skip("Windows allows no such names")
	}
	folder := "project" + hostile
	must(v.T, os.MkdirAll(filepath.Join(folder, ".git"), 0o750))
	v.Chdir(folder)
	v.gate("text", "init --agent claude")
	v.gate("text", "doctor --rules", "lost"+hostile)
	v.gate("text", "mcp kill", hostile)
	v.gate("text", "mcp resume")
}

func plantInFileNames(v viewing, demo sample) {
	if runtime.GOOS == "windows" {
		v.Skip("Windows allows no such names")
	}
	rules := "rules" + hostile + ".yaml"
	sample{rules: demo["demo/gate.yaml"], "runs/" + markup + hostile: demo["demo/failing.jsonl"], "runs/readme." + hostile: nil}.save(v.T, ".", plant(""))
	v.everything("runs", rules)
	v.gate("text", "rules check", rules)
	key := strings.ReplaceAll("key"+hostile, "\n", "") // with a line break, it would be taken for the key itself
	v.gate("text", "keygen -o", key)
	v.reports("attest", "runs", "--rules", rules, "--key", key+".key", "-o", "att"+hostile, "--repo", hostile)
	v.reports("verify", "att"+hostile, "--public-key", key+".pub")
	v.reports("check", "plain.jsonl", "lost"+hostile, "--attestation", "att"+hostile, "--public-key", key+".pub", "--expect-repo", "a/b")
}

func TestPlantedTextStaysHarmless(t *testing.T) {
	root, err := filepath.Abs(filepath.Join("..", ".."))
	must(t, err)
	reached := map[string]bool{}
	for _, pattern := range []string{"traces/*", "chains/*.jsonl", "chains/run.json", "chains/agentguard", "frozen/ledger/runs", "hostile/*"} {
		paths, _ := filepath.Glob(filepath.Join(root, "testdata", pattern))
		if len(paths) == 0 {
			t.Errorf("no sample matches %s", pattern)
		}
		for _, path := range paths {
			// The framed file holds the same message as otlp.pb.
			if name := filepath.Base(path); name != "golden" && name != "otlp-framed.pb" {
				t.Run(name, func(t *testing.T) { plantInEvents(newViewing(t, reached), loadSample(t, path)) })
			}
		}
	}
	for rules, events := range map[string]string{
		"testdata/demo/gate.yaml": "demo/failing.jsonl", "policy/testdata/every_key.yaml": "hostile", "testdata/chains/policy.json": "chains/run.json",
	} {
		t.Run(filepath.Base(rules), func(t *testing.T) {
			plantInRules(newViewing(t, reached), loadSample(t, filepath.Join(root, rules)), filepath.Base(rules), filepath.Join(root, "testdata", events))
		})
	}
	t.Run("explain", func(t *testing.T) {
		v := newViewing(t, reached)
		v.explain(policy.DefaultPack, "rm -rf '/etc/"+hostile+"'; git push -f origin '"+hostile+"'")
		v.explain(policy.DefaultPack, rewriteJSON(`{"tool":"t","params":{"k":"v"}}`, plant(hostile, "t", "k", "v")))
	})
	t.Run("file names", func(t *testing.T) {
		plantInFileNames(newViewing(t, reached), loadSample(t, filepath.Join(root, "testdata", "demo")))
	})
	t.Run("scenarios", func(t *testing.T) { plantInScenarios(newViewing(t, reached)) })
	t.Run("evidence", func(t *testing.T) {
		plantInEvidence(newViewing(t, reached), loadSample(t, filepath.Join(root, "testdata", "frozen", "ledger", "runs")))
	})
	t.Run("project", func(t *testing.T) { plantInProject(newViewing(t, reached)) })
	for what, was := range reached {
		// These two hold numbers and fixed words alone.
		if !was && what != "a card" && what != "the outputs" {
			t.Errorf("nothing planted ever reached %s, so it was not put to the test", what)
		}
	}
}

package github

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/attestation"
	"github.com/agentgate/agentgate/attestation/keyless"
	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/evidence"
	"github.com/agentgate/agentgate/gate/report"
	"github.com/agentgate/agentgate/gate/setting"
)

const defaultReport = "agentgate-report.html"

// inputs are the step's "with". Their defaults are here and not in action.yml,
// so that "uses: docker://…" behaves the same.
type inputs struct {
	gate.Config
	// project is a folder with rules and ledgers of its own.
	project string
	report  string
	files   []report.File

	// commits is BASE..HEAD, noCommits, or empty for those of the pull request.
	commits                                          string
	token                                            string
	rulesFromHead, changedOnly, comment, failOnWiden bool

	signing          evidence.Signing
	key, keyPassword string
}

func (in *inputs) settings() []setting.Setting {
	return slices.Concat(in.Settings(), in.signing.Settings(), []setting.Setting{
		setting.List("events", "", "", &in.Events),
		setting.Text("project", "", "", &in.project),
		setting.Text("commits", "", "", &in.commits),
		setting.Text("report", "", "", &in.report),
		report.FileSetting(&in.files, &in.Config),
		setting.Text("github-token", "", "", &in.token),
		setting.Either("rules-from", "base", "head", "", &in.rulesFromHead),
		setting.Switch("changed-only", "", &in.changedOnly),
		setting.Switch("comment", "", &in.comment),
		setting.Switch("fail-on-widen", "", &in.failOnWiden),
		setting.List("subjects", "", "", &in.signing.Subjects),
		setting.Text("signing-key", "", "", &in.key),
		setting.Text("signing-key-password", "", "", &in.keyPassword),
	})
}

func (s *step) readInputs() error {
	in := &s.inputs
	in.comment = true
	in.token = s.Getenv("GITHUB_TOKEN")
	in.Keyless = keyless.NewVerifier
	for _, setting := range in.settings() {
		// The runner sets every declared input, so empty means not given.
		if text := s.GetInput(setting.Name); text != "" {
			if err := setting.SetLines(text); err != nil {
				return fmt.Errorf("input %s: %w", setting.Name, err)
			}
		}
	}
	in.fillFromProject()
	in.report = cmp.Or(in.report, defaultReport)
	if s.Getenv("GITHUB_WORKSPACE") == containerWorkspace {
		if err := in.checkMounts(); err != nil {
			return err
		}
	}
	if err := in.checkCommits(s.Getenv("GITHUB_EVENT_NAME")); err != nil {
		return fmt.Errorf("input commits: %w", err)
	}
	in.makePathsRelative()
	in.Outputs = append(in.Outputs, in.report)
	if err := s.readSigningKey(); err != nil {
		return fmt.Errorf("input signing-key: %w", err)
	}
	return in.signing.Check()
}

// fillFromProject gives the step of one service in a monorepo its own files, comment and artifact.
// The commits' runs are a coding agent's, and belong to the rules at the top.
func (in *inputs) fillFromProject() {
	if in.project == "" {
		return
	}
	folder := path.Clean(relative(in.project))
	if len(in.Events) == 0 {
		in.Events = []string{path.Join(folder, gate.DefaultEvents)}
	}
	in.Rules = cmp.Or(in.Rules, path.Join(folder, "gate.yaml"))
	in.Name = cmp.Or(in.Name, folder)
	in.report = cmp.Or(in.report, path.Join(folder, defaultReport))
	in.commits = cmp.Or(in.commits, noCommits)
}

// noCommits is for a step that judges other events, by rules that are not meant for the commits' runs.
const noCommits = "none"

func (in *inputs) checkCommits(event string) error {
	base, _, isRange := strings.Cut(in.commits, "..")
	switch {
	case in.commits == noCommits && len(in.Events) == 0:
		return errors.New(`with "none", name the events to judge`)
	case in.commits == noCommits || in.commits == "":
		return nil
	case isAboutPullRequest(event):
		return errors.New("a pull request's own commits are judged; leave it out")
	case !isRange || strings.Trim(base, "0") == "":
		return fmt.Errorf(`%q is no range; write BASE..HEAD, such as v1.2.0..HEAD, or "none"`, in.commits)
	}
	return nil
}

// checkMounts refuses a path of the runner's machine. In the container it would
// name nothing, or a file that is gone after the step.
func (in *inputs) checkMounts() error {
	var outputs []string
	for _, file := range in.files {
		outputs = append(outputs, file.Name)
	}
	// A log's or a witness's key is left out: as base64 it may start with a slash.
	paths := map[string][]string{
		"events": in.Events, "rules": {in.Rules}, "attestation": {in.Attestation}, "public-key": in.PublicKeys,
		"trusted-root": {in.TrustedRoot}, "bundle": {in.Bundle.File}, "subjects": in.signing.Subjects, "output": outputs,
		"baseline": {in.Baseline},
	}
	for _, input := range slices.Sorted(maps.Keys(paths)) {
		for _, name := range paths[input] {
			if !isMounted(name) {
				return fmt.Errorf("input %s: the Action's container cannot reach %s; give a path relative to the "+
					"workspace, since the runner translates its own paths only at the very start of an input", input, name)
			}
		}
	}
	if !isInside(containerWorkspace, in.report) {
		return errors.New("input report: give a path relative to the workspace; " +
			"the Action's container cannot tell later steps where any other file is")
	}
	return nil
}

// makePathsRelative is for the log and the annotations: the runner rewrites a
// leading workspace path to the container's.
func (in *inputs) makePathsRelative() {
	for _, names := range [][]string{in.Events, in.PublicKeys, in.signing.Subjects} {
		for i, name := range names {
			names[i] = relative(name)
		}
	}
	single := []*string{&in.Rules, &in.Baseline, &in.Attestation, &in.TrustedRoot, &in.Bundle.File, in.Bundle.LogKey}
	for _, name := range single {
		if name != nil {
			*name = relative(*name)
		}
	}
}

// readSigningKey never quotes the input: it may be a key without its PEM lines.
func (s *step) readSigningKey() (err error) {
	in := &s.inputs
	if in.key == "" {
		return nil
	}
	text := []byte(in.key)
	if !attestation.IsPEM(in.key) {
		if text, err = os.ReadFile(in.key); err != nil {
			return errors.New("it is neither PEM text nor the path of a readable file")
		}
	}
	in.signing.Key, err = attestation.ParsePrivateKey(text, func() ([]byte, error) {
		return []byte(cmp.Or(in.keyPassword, s.Getenv("GATE_KEY_PASSWORD"), s.Getenv("COSIGN_PASSWORD"))), nil
	})
	if p, ok := errors.AsType[*attestation.Problem](err); ok {
		return errors.New(p.Cause + "; " + strings.ReplaceAll(p.Fix, "GATE_KEY_PASSWORD", "signing-key-password"))
	}
	return err
}

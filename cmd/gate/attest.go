package main

import (
	"cmp"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/agentgate/agentgate/cmd/gate/internal/cli"
	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/evidence"
	"github.com/agentgate/agentgate/gate/report"
	"github.com/agentgate/agentgate/gate/setting"
)

// attestCommand holds the flags of "gate attest".
type attestCommand struct {
	config gate.Config
	plan   evidence.AttestPlan
	key    keyFlag
	out    outputs
}

func newAttest() *cobra.Command {
	a := &attestCommand{plan: evidence.AttestPlan{Getenv: os.Getenv}}
	cmd := &cobra.Command{
		Use:     "attest [EVENTS...] --key KEY -o FILE",
		GroupID: cli.GroupEvidence,
		Short:   "Judge a run, then sign the result",
		Long: `Attest writes an in-toto statement in a DSSE envelope. It binds the events
files, any --subject, the rules, the verdict, and the repository and commit
that the CI system names. With --keyless or --release, or for a FILE that ends
in .sigstore.json, the envelope is in a Sigstore bundle.

A run that fails the policy is signed as failed, the exit code is 4, and nothing
is attached to a release. Unreadable input or a broken chain is not signed.

` + keyHelp + `

--keyless takes its identity from GitHub Actions or SIGSTORE_ID_TOKEN. --release
takes its token from GH_TOKEN or GITHUB_TOKEN, and its server from GITHUB_API_URL.
Public Sigstore is fulcio.sigstore.dev, rekor.sigstore.dev and
timestamp.sigstore.dev. With --fulcio-url, give --rekor-url or --tsa-url too.

The repository and commit come from the first system that names both:

  GitHub     GITHUB_REPOSITORY, GITHUB_SHA
  GitLab     CI_PROJECT_PATH, CI_COMMIT_SHA
  CircleCI   CIRCLE_PROJECT_USERNAME, CIRCLE_PROJECT_REPONAME, CIRCLE_SHA1
  Buildkite  BUILDKITE_REPO, BUILDKITE_COMMIT
  Jenkins    GIT_URL or GIT_URL_1, GIT_COMMIT`,
		Example: `  gate attest run.jsonl --key ci.key -o run.att.json
  gate attest --keyless --subject 'dist/*' -o app.sigstore.json
  gate attest --key env://SIGNING_KEY --subject 'dist/*' --release v1.2.0`,
		RunE: a.run,
	}
	a.key.addTo(cmd)
	cmd.Flags().StringVarP(&a.plan.Out, "out", "o", "", "`FILE` to write the attestation to")
	cmd.Flags().StringArrayVar(&a.plan.Subjects, "subject", nil,
		"another `FILE` or glob to bind, such as a release's; repeatable")
	cli.AddSettings(cmd, a.plan.Settings()...)
	cli.AddSettings(cmd, a.config.RangeSettings()...)
	cli.AddSettings(cmd, a.config.PolicySettings()...)
	cli.AddSettings(cmd, setting.Named(a.config.Settings(), "require-chain", "head", "baseline", "name")...)
	a.out.addFlags(cmd, &a.config)
	return cmd
}

// checkFlags finds every mistake in the flags before the events are read.
func (a *attestCommand) checkFlags(cmd *cobra.Command) (err error) {
	if a.plan.Out == "" && a.plan.Tag == "" {
		return cli.Usage("say where to write the attestation with -o FILE")
	}
	if !a.plan.Keyless || a.key.value != "" {
		if a.plan.Key, err = a.key.load(cmd); err != nil {
			return err
		}
	}
	if err := a.plan.Resolve(); err != nil {
		return cli.UsageError{Cause: err}
	}
	return nil
}

func (a *attestCommand) run(cmd *cobra.Command, args []string) error {
	if err := a.checkFlags(cmd); err != nil {
		return err
	}
	artifacts, err := evidence.Artifacts(a.plan.Subjects)
	if err != nil {
		return err
	}
	kept := []string{a.key.value} // files that must not be written over
	for _, artifact := range artifacts {
		kept = append(kept, artifact.Name)
	}
	a.config.Outputs = append(a.config.Outputs, a.plan.Out)
	a.out.kept = append(slices.Clone(kept), a.plan.Out)
	a.out.attachesHTML = a.plan.Tag != ""
	a.out.watch(&a.config)
	result := cli.RunStages(a.config, args, func(c gate.Config) *gate.Result { return gate.Check(cmd.Context(), c) })

	statement, err := evidence.Statement(result, artifacts, a.plan.Source)
	if err != nil {
		verdict := a.out.publish(result)
		cli.Stderr().Line("gate: %v", err)
		return verdict
	}
	if err := result.CheckOutput(a.plan.Out, kept...); err != nil {
		return cli.UsageError{Cause: err}
	}
	// Before anything is printed, so that a closed pipe does not cost the attestation.
	html := func(w io.Writer) error { return report.Write(w, "html", result, a.out.options(result)) }
	done, err := a.plan.Deliver(cmd.Context(), result, statement, html)
	verdict := a.out.publish(result)
	for _, line := range done {
		cli.Stderr().Line("%s", line)
	}
	return cmp.Or(err, verdict)
}

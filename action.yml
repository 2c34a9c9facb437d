name: agentgate
description: Judge what an AI agent did against rules, verify its hash chain and attestation, and fail the build.
branding:
  icon: shield
  color: green

# Defaults are in the program, so that "uses: docker://…" behaves the same.
inputs:
  events:
    description: Files, folders or ** globs to judge, one a line. Default .gate/runs.
  project:
    description: A folder of a monorepo with its own gate.yaml and .gate/runs. It gives the defaults of events, rules, name and report, and commits is then "none".
  commits:
    description: BASE..HEAD adds the runs behind those commits, and "none" leaves out a pull request's. Default those of the pull request.
  rules:
    description: The rules file, JSON or YAML. Default gate.yaml or gate.json.
  permissions:
    description: Permissions the agent holds, separated by commas; "," for none. Default all.
  max-refused:
    description: Most calls that may be refused, a share of sessions such as 2%, or "unlimited", as for the next three. Default 0.
  max-pending:
    description: Most calls that may need approval. Default unlimited.
  max-unmapped:
    description: Most calls to tools that no rule covers. Default unlimited.
  max-unchecked:
    description: Most calls that a deny rule or limit could not be tried on. Default 0.
  baseline:
    description: An earlier JSON result. Only kinds of finding that are new or more frequent count against the limits.
  attestation:
    description: An attestation that must cover the events and the rules. Needs public-key.
  public-key:
    description: Trusted keys, as PEM text or as paths, one a line.
  certificate-identity:
    description: Trusted keyless signer, as its workflow's URL with @ref. Needs the next two.
  certificate-oidc-issuer:
    description: The OIDC provider of that identity.
  trusted-root:
    description: Path of a Sigstore trusted root.
  expect-repo:
    description: The repository that the attestation must name.
  expect-commit:
    description: The commit that the attestation must name, in full.
  bundle:
    description: An evidence bundle to verify. Needs log-key.
  log-key:
    description: The key of the bundle's log, as base64, a vkey, PEM text or a path.
  witness:
    description: Witnesses to trust, one a line, as NAME=KEY or a vkey.
  min-witnesses:
    description: How many of the witnesses must have cosigned the bundle.
  max-age:
    description: How old a cosignature may be, such as 36h or 7d.
  require-all:
    description: If true, a bundle with only some of its log's records fails. Default false.
  max-bytes:
    description: Largest member of the bundle, unpacked. Default 268435456.
  require-chain:
    description: If true, a file without a hash chain fails. Default false.
  head:
    description: The hash that each chain must end in, one a line.
  no-previews:
    description: If true, argument text is left out of every report. Default false.
  name:
    description: Name of the run, for the reports and the artifact.
  report:
    description: Where to write the HTML report. Default agentgate-report.html.
  output:
    description: Further reports to write, one FORMAT=FILE a line, such as sarif=gate.sarif.
  report-only:
    description: If true, the step passes when a stage fails; exit-code has the real code. Default false.
  if-no-events:
    description: With "pass", a run without any events file passes and says that nothing was checked. Default fail, but people's commits pass.

  github-token:
    description: Token for reading the commits, their runs, the base branch and reviews, commenting, and attaching to a release.
    default: ${{ github.token }}
  rules-from:
    description: Where a pull request's rules and keys come from, "base" or "head". Default base.
  changed-only:
    description: If true, events files that are committed, and that the pull request leaves alone, are not judged. Default false.
  fail-on-widen:
    description: If true, a pull request fails if it widens the rules, Claude Code settings or MCP configuration. Default false.
  comment:
    description: If false, the pull request gets no comment. Default true.

  signing-key:
    description: Private key, as PEM text or a path, with which to sign a passing run.
  signing-key-password:
    description: The password of that key, if it has one.
  keyless:
    description: If true, a passing run is signed through Sigstore with the workflow's identity. Default false.
  subjects:
    description: Files or globs that the attestation binds to the run, one a line.
  release:
    description: Tag of the release that gets the attestation and the HTML report.
  fulcio-url:
    description: Your own certificate authority, for keyless. Default public Sigstore.
  rekor-url:
    description: Your own transparency log, for keyless.
  tsa-url:
    description: Your own timestamp authority, with its path, for keyless.

outputs:
  total:
    description: Calls judged.
  would-pass:
    description: Calls that would pass.
  would-need-approval:
    description: Calls that would need approval.
  would-be-refused:
    description: Calls that would be refused.
  exit-code:
    description: 0 passed, 1 gate itself failed, 2 usage, 3 input, 4 policy, 5 chain, 6 attestation, 7 bundle.
  failed-stage:
    description: The first stage that failed, or empty.
  report:
    description: Path of the HTML report, relative to the workspace.
  widenings:
    description: On a pull request, how many things it widens.
  signed-attestation:
    description: Path of the Sigstore bundle, if the run was signed.

runs:
  using: docker
  # A release's tag has the published image here, by its digest.
  image: Dockerfile
  args: [action]

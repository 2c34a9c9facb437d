name: Release
# Not on a pushed tag: the tagged commit names the image, so the image comes first.
on:
  workflow_dispatch:
    inputs:
      version:
        description: The version to release, such as v1.2.0
        required: true
permissions:
  contents: read
concurrency: release

jobs:
  checks:
    uses: ./.github/workflows/ci.yml

  release:
    needs: checks
    runs-on: ubuntu-24.04 # has buildah and skopeo
    timeout-minutes: 45
    permissions:
      contents: write # the tags and the release
      packages: write # the image
      id-token: write # the attestation
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with:
          go-version: "1.26"
          check-latest: true
          cache: false # nothing that another job wrote goes into a release
      - uses: mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476 # v3.0.0
      - run: .ci/install-recorders
      - run: .ci/release "$VERSION"
        env:
          VERSION: ${{ inputs.version }}
          GH_TOKEN: ${{ github.token }}

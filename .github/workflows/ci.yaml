name: CI
on:
  push: {branches: [main]}
  pull_request:
permissions: {contents: read}
jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version-file: go.work, cache-dependency-path: "**/go.sum"}
      # With micromamba, Kubernetes is downloaded and not compiled.
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/run

name: Release
on:
  push: {tags: ["v*"]}
permissions: {contents: write}
jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 150
    env:
      GITHUB_TOKEN: ${{ github.token }}
      TAG: ${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}
      - uses: actions/setup-go@v5
        with: {go-version-file: go.work, cache-dependency-path: "**/go.sum"}
      - uses: mamba-org/setup-micromamba@v2
      - run: make test
      - run: make dist DISTFLAGS=
      - name: Attach the images
        run: |
          for arch in amd64 arm64; do
            make images ARCH="$arch" IMAGES="dist/images-$arch"
            tar -C dist -cf "dist/images-$arch.tar" "images-$arch"
          done
          gh release upload "$TAG" dist/images-*.tar

name: Release
on:
  push: {tags: ["v*"]}
permissions: {contents: write, packages: write}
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
      - name: Publish the images and charts
        # crane and helm both use Docker's login. A registry's names are in lower case.
        run: |
          echo "$GITHUB_TOKEN" | docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin
          make publish REGISTRY="ghcr.io/${GITHUB_REPOSITORY_OWNER,,}"
      - name: Attach the images
        run: |
          for arch in amd64 arm64; do
            tar -C dist -cf "dist/images-$arch.tar" "images-$arch"
          done
          gh release upload "$TAG" dist/images-*.tar

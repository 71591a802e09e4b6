apiVersion: v2
name: headroom-karpenter
description: Karpenter with Headroom's provider and its CRDs, for one Omni cluster
version: 0.1.0
# These two name the default image. `make charts` sets both, and the version, for a release.
appVersion: latest
annotations:
  headroom.dev/registry: ghcr.io/headroom-oracle
kubeVersion: ">= 1.30.0-0"
dependencies:
  - {name: common, version: 0.1.0, repository: "file://../common"}

version: 2
project_name: headroom

builds:
  - &program
    id: headroom
    binary: headroom
    main: ./cmd/headroom
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/headroom-oracle/headroom/internal/cli.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *program
    id: headroom-cluster-autoscaler
    binary: headroom-cluster-autoscaler
    dir: adapters/clusterautoscaler
    main: ./cmd/headroom-cluster-autoscaler
  - <<: *program
    id: headroom-karpenter
    binary: headroom-karpenter
    dir: adapters/karpenter
    main: ./cmd/headroom-karpenter

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files: [LICENSE, README.md, docs/*, deploy/charts/**/*, deploy/compose/*, deploy/monitoring/*, deploy/systemd/*]

checksum:
  name_template: checksums.txt

changelog:
  disable: true

package: rest
output: server.gen.go
generate:
  chi-server: true
additional-imports:
  - {alias: ., package: github.com/headroom-oracle/headroom/api/restv1}
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  additional-initialisms: [ARC, CPU, CPUs, VMs]
  # handler.go routes these by hand.
  exclude-tags: [aliases, operations]

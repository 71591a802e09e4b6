package: restv1
output: restv1.gen.go
generate:
  models: true
  client: true
output-options:
  include-tags: [capacity, reservations, turns, history]
  name-normalizer: ToCamelCaseWithInitialisms
  additional-initialisms: [ARC, CPU, CPUs, VMs]

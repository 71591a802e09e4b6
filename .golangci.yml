version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocognit
    - gocritic
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
  settings:
    errcheck:
      # Assertions, which return the refusal that they have checked.
      exclude-functions:
        - github.com/headroom-oracle/headroom/oracle/internal/apitest.refused
        - github.com/headroom-oracle/headroom/oracle/internal/ledger.requireRefusal
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: strict
    presets:
      - comments
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/headroom-oracle/headroom

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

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
    rules:
      # These assertions return the refusal that they have checked.
      - {linters: [errcheck], path: _test\.go, source: '^\s*(refused|requireRefusal)\('}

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

version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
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
    # docs/architecture.md explains these layers. Tests may import what they like.
    depguard:
      rules:
        # Plain values know nothing else.
        model:
          list-mode: strict
          files: ["**/oracle/internal/model/**", "!$test"]
          allow:
            - $gostd
            - github.com/headroom-oracle/headroom/internal/bytesize
        # The timetable knows no host.
        schedule:
          list-mode: strict
          files: ["**/oracle/internal/schedule/**", "!$test"]
          allow:
            - $gostd
            - github.com/headroom-oracle/headroom/oracle/internal/model
        # A hypervisor's rules know nothing of budgets or clusters.
        platform:
          list-mode: strict
          files: ["**/oracle/internal/platform/**", "!$test"]
          allow:
            - $gostd
            - github.com/headroom-oracle/headroom/oracle/internal/model
            - github.com/headroom-oracle/headroom/oracle/internal/platform
            - github.com/headroom-oracle/headroom/internal/providerdata
        # A book knows one node, through the platform interface.
        grid:
          list-mode: strict
          files: ["**/oracle/internal/grid/**", "!$test"]
          allow:
            - $gostd
            - github.com/headroom-oracle/headroom/oracle/internal/model
            - github.com/headroom-oracle/headroom/oracle/internal/platform$
        book:
          list-mode: strict
          files: ["**/oracle/internal/book/**", "!$test"]
          allow:
            - $gostd
            - github.com/headroom-oracle/headroom/oracle/internal/book
            - github.com/headroom-oracle/headroom/oracle/internal/grid
            - github.com/headroom-oracle/headroom/oracle/internal/model
            - github.com/headroom-oracle/headroom/oracle/internal/persistent
            - github.com/headroom-oracle/headroom/oracle/internal/platform$
        # Shares are arithmetic on room, whatever it is made of.
        share:
          list-mode: strict
          files: ["**/oracle/internal/share/**", "!$test"]
          allow:
            - $gostd
            - github.com/headroom-oracle/headroom/oracle/internal/model
            - github.com/headroom-oracle/headroom/oracle/internal/schedule
        # Debts come from shares, whatever is shared.
        debt:
          list-mode: strict
          files: ["**/oracle/internal/debt/**", "!$test"]
          allow:
            - $gostd
            - github.com/headroom-oracle/headroom/oracle/internal/grid
            - github.com/headroom-oracle/headroom/oracle/internal/model
            - github.com/headroom-oracle/headroom/oracle/internal/share
        # The ledger joins the packages above.
        ledger:
          list-mode: strict
          files: ["**/oracle/internal/ledger/**", "!$test"]
          allow:
            - $gostd
            - github.com/headroom-oracle/headroom/oracle/internal/book$
            - github.com/headroom-oracle/headroom/oracle/internal/book/strain
            - github.com/headroom-oracle/headroom/oracle/internal/debt
            - github.com/headroom-oracle/headroom/oracle/internal/grid
            - github.com/headroom-oracle/headroom/oracle/internal/model
            - github.com/headroom-oracle/headroom/oracle/internal/persistent
            - github.com/headroom-oracle/headroom/oracle/internal/platform$
            - github.com/headroom-oracle/headroom/oracle/internal/schedule
            - github.com/headroom-oracle/headroom/oracle/internal/share
        # Explanations only read a state.
        explain:
          list-mode: strict
          files: ["**/oracle/internal/explain/**", "!$test"]
          allow:
            - $gostd
            - github.com/headroom-oracle/headroom/oracle/internal/debt
            - github.com/headroom-oracle/headroom/oracle/internal/ledger
            - github.com/headroom-oracle/headroom/oracle/internal/grid
            - github.com/headroom-oracle/headroom/oracle/internal/model
            - github.com/headroom-oracle/headroom/oracle/internal/schedule
            - github.com/headroom-oracle/headroom/oracle/internal/share
        pure:
          list-mode: lax
          files:
            - "**/oracle/internal/model/**"
            - "**/oracle/internal/schedule/**"
            - "**/oracle/internal/platform/**"
            - "**/oracle/internal/grid/**"
            - "**/oracle/internal/book/**"
            - "**/oracle/internal/share/**"
            - "**/oracle/internal/debt/**"
            - "**/oracle/internal/ledger/**"
            - "**/oracle/internal/explain/**"
            - "**/oracle/internal/persistent/**"
            - "!$test"
          deny:
            - {pkg: context, desc: &pure "the packages from model to explain have no I/O, chance or goroutine"}
            - {pkg: database, desc: *pure}
            - {pkg: io, desc: *pure}
            - {pkg: log, desc: *pure}
            - {pkg: math/rand, desc: *pure}
            - {pkg: net, desc: *pure}
            - {pkg: os, desc: *pure}
            - {pkg: sync, desc: *pure}
            - {pkg: syscall, desc: *pure}
        source:
          list-mode: lax
          files: ["**/oracle/internal/source/**", "!$test"]
          allow:
            - github.com/headroom-oracle/headroom/oracle/internal/model
            - github.com/headroom-oracle/headroom/oracle/internal/platform
            - github.com/headroom-oracle/headroom/oracle/internal/source
          deny:
            - {pkg: github.com/headroom-oracle/headroom/oracle, desc: "a source turns an outside system into model values, and knows nothing of their use"}
        hypervisors:
          list-mode: lax
          files:
            - "$all"
            - "!$test"
            - "!**/oracle/internal/platform/**"
            - "!**/oracle/internal/source/**"
            - "!**/oracle/internal/hypervisors/**"
            # These two set up a TrueNAS host without a file: `headroom init`, and the TRUENAS_ variables.
            - "!**/oracle/internal/doctor/suggest.go"
            - "!**/oracle/internal/config/variables.go"
          allow:
            - github.com/headroom-oracle/headroom/oracle/internal/platform$
            - github.com/headroom-oracle/headroom/oracle/internal/source$
            - github.com/headroom-oracle/headroom/oracle/internal/source/classes
            - github.com/headroom-oracle/headroom/oracle/internal/source/omni
          deny:
            - {pkg: github.com/headroom-oracle/headroom/oracle/internal/platform/, desc: &hypervisor "nothing outside platform/ and source/ asks which hypervisor it has"}
            - {pkg: github.com/headroom-oracle/headroom/oracle/internal/source/, desc: *hypervisor}
        # The oracle never writes to Omni or to Kubernetes.
        oracle:
          list-mode: lax
          files: ["**/oracle/*.go", "**/oracle/internal/**", "!$test"]
          deny:
            - {pkg: github.com/headroom-oracle/headroom/internal/adapter, desc: &reads "only adapters change clusters"}
            - {pkg: github.com/headroom-oracle/headroom/internal/fleet, desc: *reads}
            - {pkg: github.com/headroom-oracle/headroom/internal/handover, desc: *reads}
        talosnode:
          list-mode: lax
          files: ["**/internal/talosnode/**", "!$test"]
          deny:
            - {pkg: context, desc: &talosnode "talosnode has no I/O"}
            - {pkg: net/http, desc: *talosnode}
            - {pkg: os, desc: *talosnode}
            - {pkg: k8s.io/client-go, desc: *talosnode}
        karpenter:
          list-mode: lax
          files: ["$all", "!**/adapters/karpenter/**", "!**/test/harness/**", "!$test"]
          deny:
            - {pkg: sigs.k8s.io/controller-runtime, desc: &karpenter "only Karpenter's adapter depends on it"}
            - {pkg: sigs.k8s.io/karpenter, desc: *karpenter}
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$', msg: "the packages from model to explain are given the time"}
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
      - {linters: [forbidigo], path-except: 'oracle/internal/(model|schedule|platform|book|share|ledger|explain|persistent)/'}
      - {linters: [forbidigo], path: _test\.go}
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

version: "2"
run:
  timeout: 20m
linters:
  enable:
    - bodyclose
    - containedctx
    - depguard
    - errorlint
    - gocritic
    - lll
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprintf(*bufio.Writer) # Flush reports the error
        - fmt.Fprintf(github.com/agentgate/agentgate/gate/report.markdown) # a bytes.Buffer
    gocritic:
      disable-all: true
      enabled-checks: [ruleguard]
      settings:
        ruleguard:
          rules: ${base-path}/gate/internal/lint/rules.go
          failOn: all
    lll:
      line-length: 120
    nolintlint:
      require-explanation: true
      require-specific: true
    # What each folder may import of our own; docs/architecture.md has the table.
    depguard:
      rules:
        policy:
          list-mode: lax
          files: ["**/policy/**", "!$test"]
          allow: [github.com/agentgate/agentgate/policy]
          deny: [{pkg: github.com/agentgate/agentgate, desc: policy imports only its own tree}]
        attestation:
          list-mode: lax
          files: ["**/attestation/**"]
          allow: [github.com/agentgate/agentgate/attestation]
          deny: [{pkg: github.com/agentgate/agentgate, desc: attestation imports only its own tree}]
        below-the-readers:
          list-mode: lax
          files: ["**/gate/{setting,project,ledger,message}/*.go", "!$test"]
          allow: [github.com/agentgate/agentgate/gate/internal]
          deny: [{pkg: github.com/agentgate/agentgate/gate, desc: these stand above the rest of gate}]
        trace:
          list-mode: lax
          files: ["**/gate/trace/**", "!$test"]
          allow:
            - github.com/agentgate/agentgate/gate/internal
            - github.com/agentgate/agentgate/gate/ledger
            - github.com/agentgate/agentgate/gate/message
            - github.com/agentgate/agentgate/gate/trace
          deny: [{pkg: github.com/agentgate/agentgate/gate, desc: a reader only makes events}]
        stages:
          list-mode: lax
          files: ["**/gate/*.go", "!**/cmd/gate/*.go", "!$test"]
          allow:
            - github.com/agentgate/agentgate/gate/internal
            - github.com/agentgate/agentgate/gate/setting
            - github.com/agentgate/agentgate/gate/project
            - github.com/agentgate/agentgate/gate/ledger
            - github.com/agentgate/agentgate/gate/trace
            - github.com/agentgate/agentgate/gate/commits
            - github.com/agentgate/agentgate/gate/baseline
          deny:
            - {pkg: github.com/agentgate/agentgate/gate/, desc: the stages only make a Result}
            - {pkg: net/http, desc: a check opens no connection}
        results:
          list-mode: lax
          files: ["**/gate/{terminal,document,evidence,history,view,report,author,github}/**", "!$test"]
          deny:
            - {pkg: github.com/agentgate/agentgate/gate/guard, desc: &live what works on a Result knows nothing of the live fronts}
            - {pkg: github.com/agentgate/agentgate/gate/record, desc: *live}
            - {pkg: github.com/agentgate/agentgate/gate/hook, desc: *live}
            - {pkg: github.com/agentgate/agentgate/gate/mcp, desc: *live}
            - {pkg: github.com/agentgate/agentgate/gate/setup, desc: *live}
        guard:
          list-mode: lax
          files: ["**/gate/guard/**", "!$test"]
          allow:
            - github.com/agentgate/agentgate/gate/internal
            - github.com/agentgate/agentgate/gate/project
            - github.com/agentgate/agentgate/gate/ledger
            - github.com/agentgate/agentgate/gate/trace
            - github.com/agentgate/agentgate/gate/outbox
            - github.com/agentgate/agentgate/gate/guard/alert
          deny: [{pkg: github.com/agentgate/agentgate/gate, desc: the guard knows no front}]
  exclusions:
    rules:
      # Tests keep a case on one line, and the first release's patterns stay as they were.
      - {linters: [lll], path: '_test\.go|policy/internal/firstact/'}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]

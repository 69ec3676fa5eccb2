version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - depguard
    - errchkjson
    - errorlint
    - forcetypeassert
    - gochecknoinits
    - gocognit
    - gocritic
    - gosec
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      rules:
        client:
          files: ["**/client/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        json:
          files: ["**/internal/**/*.go", "!**/internal/testenv/*.go", "!$test"]
          deny:
            - {pkg: encoding/json, desc: use go-json-experiment; compatjson has the old rules}
        rules:
          files: ["**/internal/protocol/*.go", "**/internal/series/*.go", "**/internal/document/*.go", "**/internal/register/*.go", "**/internal/vault/*.go", "**/internal/ubltr/*.go", "**/internal/personal/*.go", "**/internal/access/*.go"]
          deny:
            - {pkg: database/sql, desc: the rules import no driver}
            - {pkg: github.com/jackc/pgx, desc: the rules import no driver}
            - {pkg: net/http, desc: the rules import no driver}
    gosec:
      excludes:
        - G204 # tests and benchmarks start programs
        - G304 # users name the files that are read
        - G404 # jitter, faults and fencing ids need no secrecy
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests read better with the helpers of testenv unqualified.
      - {path: _test\.go, linters: [revive, staticcheck], text: "dot.imports|ST1001"}
      # They spell requests out as a user would, and compare through "any".
      - {path: _test\.go, linters: [usestdlibvars, gocognit, gosec]}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/gapless/gapless]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0

version: "2"
run:
  build-tags: [grpcnotrace, nethttpomithttp2, bench, e2e, interop, soak]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - gosec
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    gosec:
      excludes:
        - G104 # errcheck does this
        - G304 # reading the files that flags name is the job
        - G703 # likewise
        - G704 # and so is dialling the address that a flag names
        - G705 # replies are text/plain with nosniff, and never repeat the caller
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests and examples run their own programs, on their own files, with seeded random numbers.
      - path: (_test\.go|^test/|^examples/|^internal/test)
        linters: [gosec]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/healthbridge/healthbridge]

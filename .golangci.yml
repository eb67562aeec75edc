version: "2"
run:
  tests: true
  build-tags: [soak]
linters:
  default: standard
  enable: [errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    errcheck:
      # These release what was only read, or clean up after the result is known.
      # A file that is written is closed with errors.Join.
      exclude-functions:
        - (*os.File).Close
        - (*database/sql.Rows).Close
        - os.RemoveAll
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/tracepact/tracepact]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0

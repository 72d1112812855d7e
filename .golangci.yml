version: "2"

run:
  build-tags: [ollama, integration]

linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usetesting
  exclusions:
    # Mainly the unchecked result of a deferred Close, or of printing.
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/deepstep-go/deepstep]

version: "2"
linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      # Terminal output has nowhere to report its own failure.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
  exclusions:
    rules:
      # Every op has these methods, which the interfaces document.
      - path: runtime/internal/compile/ir/
        text: exported method \w+\.(Name|Infer|FLOPs) should have comment
      # In 2.12, unused misses methods that are called through a generic interface, such as vectorOps.
      - path: runtime/internal/device/cpu/kernel/gen/
        linters: [unused]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable:
    - gofmt

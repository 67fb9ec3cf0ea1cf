version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nolintlint, rowserrcheck, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]

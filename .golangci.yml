version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, lll, misspell, nolintlint, rowserrcheck, unconvert, unparam, usestdlibvars]
  settings:
    lll: {line-length: 120, tab-width: 1}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]

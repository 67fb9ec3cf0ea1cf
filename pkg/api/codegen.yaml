package: api
output: api.gen.go
generate:
  models: true
  client: true
  chi-server: true
additional-imports:
  - package: github.com/tickrun/tickrun/pkg/auth
  - package: github.com/tickrun/tickrun/pkg/task
compatibility:
  always-prefix-enum-values: true
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  prefer-skip-optional-pointer: true
  prefer-skip-optional-pointer-with-omitzero: true
  skip-prune: true
  exclude-schemas: [Task]
  overlay: {path: overlay.yaml}

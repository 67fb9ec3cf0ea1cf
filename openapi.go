package tickrun

import _ "embed"

// OpenAPI is openapi.yaml, the description of the API that a node serves.
//
//go:embed openapi.yaml
var OpenAPI []byte

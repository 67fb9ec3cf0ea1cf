// Package tickrun holds the API's description, which a node serves.
package tickrun

import _ "embed"

// OpenAPI is openapi.yaml, from which pkg/api is generated.
//
//go:embed openapi.yaml
var OpenAPI []byte

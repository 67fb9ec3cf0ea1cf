package store

import (
	"path/filepath"

	"github.com/tickrun/tickrun/pkg/dburl"
)

// Describe names a database for a log: a file's full path, or a URL without its password.
func Describe(url string) string {
	path, err := filepath.Abs(url)
	if err == nil && IsSQLite(url) {
		return path
	}
	return dburl.Redact(url)
}

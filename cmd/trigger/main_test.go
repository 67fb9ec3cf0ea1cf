// These tests run the built programs, as their users do.
package main_test

import (
	"flag"
	"os"
	"testing"

	"github.com/tickrun/tickrun/pkg/testkit/databases"
)

func TestMain(m *testing.M) {
	// The tests mostly wait for timers, so more fit than there are cores. A
	// -parallel on the command line is parsed later, and wins.
	if err := flag.Set("test.parallel", "24"); err != nil {
		panic(err)
	}
	os.Exit(databases.Main(m))
}

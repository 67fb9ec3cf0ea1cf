// Command grafana writes Tickrun's dashboard, tickrun.json. It is a module of
// its own, so that Grafana's SDK is no dependency of the product.
package main

//go:generate go run .

import (
	"encoding/json"
	"log"
	"os"
)

func main() {
	if err := write("tickrun.json"); err != nil {
		log.Fatal(err)
	}
}

func write(path string) error {
	built, err := tickrun().Build()
	if err != nil {
		return err
	}
	text, err := json.MarshalIndent(built, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}

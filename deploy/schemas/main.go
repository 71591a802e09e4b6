// Command schemas writes each chart's values.schema.json from schemas.yaml.
//
// Helm checks a library chart's schema only against that chart's own values, and
// a packaged chart has no neighbors to refer to. So each chart needs a whole copy.
package main

//go:generate go run .

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"
)

//go:embed schemas.yaml
var source []byte

func main() {
	if err := writeSchemas(filepath.Join("..", "charts")); err != nil {
		log.Fatal(err)
	}
}

func writeSchemas(chartsDir string) error {
	var file struct{ Charts map[string]map[string]any }
	if err := yaml.Unmarshal(source, &file); err != nil {
		return fmt.Errorf("schemas.yaml: %w", err)
	}
	for chart, schema := range file.Charts {
		schema["$schema"] = "http://json-schema.org/draft-07/schema#"
		schema["$comment"] = "Generated from deploy/schemas/schemas.yaml by make generate. Do not edit."
		text, err := json.MarshalIndent(schema, "", "  ")
		if err != nil {
			return fmt.Errorf("chart %s: %w", chart, err)
		}
		if err := os.WriteFile(filepath.Join(chartsDir, chart, "values.schema.json"), append(text, '\n'), 0o644); err != nil {
			return err
		}
	}
	return nil
}

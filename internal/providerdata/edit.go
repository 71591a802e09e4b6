package providerdata

import (
	"cmp"
	"errors"
	"fmt"

	// Revisions of classes are digests of what this release of the library writes, and adapters have stored them.
	"go.yaml.in/yaml/v3"
)

// Canonical returns the data without its comments, and in a fixed order and spacing.
// Data that cannot be read is returned as it is. The result must stay the same in every release.
func Canonical(text string) string {
	var data map[string]any
	if yaml.Unmarshal([]byte(text), &data) != nil {
		return text
	}
	canonical, _ := yaml.Marshal(data) // What was decoded can be encoded.
	return string(canonical)
}

// Architecture is what the data says, or else amd64.
func Architecture(text string) string {
	var data struct {
		Architecture string `yaml:"architecture"`
	}
	_ = yaml.Unmarshal([]byte(text), &data) // The oracle reports data that cannot be read.
	return cmp.Or(data.Architecture, "amd64")
}

// Resize returns the TrueNAS provider's data with other vCPUs, and other memory in bytes.
// Its error reads on from the name of the class.
func Resize(text string, cpus, memory int64) (string, error) {
	var data map[string]yaml.Node
	err := yaml.Unmarshal([]byte(text), &data)
	if err != nil || data["cpus"].Kind == 0 || data["memory"].Kind == 0 {
		return "", errors.New("has no cpus and memory in its provider data: use a class of the TrueNAS provider as the base")
	}
	data["cpus"] = yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(cpus)}
	data["memory"] = yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(memory / mebibyte)}
	// A balloon would start the node smaller than it was sized.
	delete(data, "min_memory")
	resized, err := yaml.Marshal(data)
	if err != nil {
		return "", fmt.Errorf("cannot be resized: %w", err)
	}
	return string(resized), nil
}

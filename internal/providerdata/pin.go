package providerdata

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// An adapter has a machine built on a certain node through a copy of its class that names the node.

var pinSuffix = regexp.MustCompile(`-pin-[0-9a-f]{8}$`)

// PinnedName names such a copy. The traits tell it from the class's other copies.
func PinnedName(class string, traits ...string) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", traits))
	return fmt.Sprintf("%s-pin-%x", class, digest[:4])
}

// UnpinnedName is the class of which a name is a pinned copy, or else that name itself.
func UnpinnedName(name string) string { return pinSuffix.ReplaceAllString(name, "") }

// Pin returns the Proxmox provider's data with a node. Its error reads on from the name of the class.
func Pin(text, node string) (string, error) {
	var data map[string]yaml.Node
	if err := yaml.Unmarshal([]byte(text), &data); err != nil || data == nil {
		return "", errors.New("has provider data that cannot be read, so it cannot be pinned to a node")
	}
	// A node may be named like a number.
	data["node"] = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: node}
	pinned, err := yaml.Marshal(data)
	if err != nil {
		return "", fmt.Errorf("cannot be pinned: %w", err)
	}
	return string(pinned), nil
}

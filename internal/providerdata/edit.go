package providerdata

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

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

// HasDevices says that the data passes devices through to each VM.
func HasDevices(text string) bool {
	var data struct {
		PCI  []yaml.Node `yaml:"pci_devices"`
		GPUs []yaml.Node `yaml:"gpu"`
	}
	_ = yaml.Unmarshal([]byte(text), &data) // The oracle reports data that cannot be read.
	return len(data.PCI)+len(data.GPUs) > 0
}

// sizeKeys are where a provider has a VM's vCPUs and its memory in MiB. Its vCPUs are multiplied by the key in factor, if it has that.
type sizeKeys struct{ cpus, factor, memory string }

// knownSizeKeys are those of TrueNAS, of Nutanix, of vSphere, and of Proxmox, libvirt and KubeVirt.
var knownSizeKeys = []sizeKeys{{"cpus", "", "memory"}, {"cpu", "cores", "memory_mb"}, {"cpu", "", "memory"}, {"cores", "sockets", "memory"}}

// Resize returns a provider's data with other vCPUs, and other memory in bytes.
// Its error reads on from the name of the class.
func Resize(text string, cpus, memory int64) (string, error) {
	var data map[string]yaml.Node
	err := yaml.Unmarshal([]byte(text), &data)
	found := slices.IndexFunc(knownSizeKeys, func(keys sizeKeys) bool { return data[keys.cpus].Kind != 0 && data[keys.memory].Kind != 0 })
	if err != nil || found < 0 {
		return "", errors.New("has no cpus and memory in its provider data, under keys that are known here: use a class that gives both as the base")
	}
	keys := knownSizeKeys[found]
	data[keys.cpus] = yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(cpus)}
	data[keys.memory] = yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(memory / mebibyte)}
	if data[keys.factor].Kind != 0 {
		data[keys.factor] = yaml.Node{Kind: yaml.ScalarNode, Value: "1"}
	}
	// A balloon would start the node smaller than it was sized.
	delete(data, "min_memory")
	resized, err := yaml.Marshal(data)
	if err != nil {
		return "", fmt.Errorf("cannot be resized: %w", err)
	}
	return string(resized), nil
}

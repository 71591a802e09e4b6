package providerdata

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/headroom-oracle/headroom/internal/userfile"
)

// ignoredKeys warns of keys that the provider skips, such as "Memory" or "cpu".
func ignoredKeys(text string) []string {
	const maxWarnings = 10
	var warnings []string
	check := func(block map[string]yaml.Node, where string, known ...string) {
		for _, key := range slices.Sorted(maps.Keys(block)) {
			if !slices.Contains(known, key) && len(warnings) < maxWarnings {
				warnings = append(warnings, fmt.Sprintf("the provider ignores %.64q in %s: the nearest key it knows is %q", key, where, userfile.Nearest(key, known)))
			}
		}
	}
	var top map[string]yaml.Node
	var nested struct {
		Disks []map[string]yaml.Node `yaml:"additional_disks"`
		NICs  []map[string]yaml.Node `yaml:"additional_nics"`
	}
	if err := errors.Join(yaml.Unmarshal([]byte(text), &top), yaml.Unmarshal([]byte(text), &nested)); err != nil {
		return []string{"providerdata has keys that are not plain names, which the provider ignores"}
	}
	check(top, "providerdata", "cpus", "memory", "min_memory", "disk_size", "pool", "dataset_prefix", "storage_disk_size", "additional_disks",
		"network_interface", "additional_nics", "boot_method", "architecture", "extensions", "encrypted", "advertised_subnets")
	for i, disk := range nested.Disks {
		check(disk, fmt.Sprintf("additional_disks[%d]", i), "size", "pool", "dataset_prefix", "encrypted", "name", "filesystem")
	}
	for i, nic := range nested.NICs {
		check(nic, fmt.Sprintf("additional_nics[%d]", i), "network_interface", "type", "mtu", "dhcp")
	}
	return warnings
}
